// Generate compiles .proto files to Go with nothing but the Go toolchain. It is a module of its own, so that the
// compiler is not among Weft's dependencies.
//
// Usage, from any folder under proto:
//
//	go run -C ../generate . PATTERN...
//
// Each pattern matches files under the proto folder, such as weft/tf/*.proto. The output goes where each file's
// go_package option says.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

const (
	module     = "github.com/weft/weft"
	protoRoot  = ".."
	moduleRoot = "../.."
)

func main() {
	log.SetFlags(0)
	request, err := compile(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	if err := write(request); err != nil {
		log.Fatal(err)
	}
}

// compile parses the files that the patterns match into the request that protoc would hand to a plugin.
func compile(patterns []string) (*pluginpb.CodeGeneratorRequest, error) {
	request := &pluginpb.CodeGeneratorRequest{}
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(protoRoot), pattern)
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		request.FileToGenerate = append(request.FileToGenerate, names...)
	}
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{protoRoot}}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), request.FileToGenerate...)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	var add func(protoreflect.FileDescriptor) // a request lists a file after its imports
	add = func(file protoreflect.FileDescriptor) {
		if seen[file.Path()] {
			return
		}
		seen[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i))
		}
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
	}
	for _, file := range files {
		add(file)
	}
	return request, nil
}

func write(request *pluginpb.CodeGeneratorRequest) error {
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return err
	}
	for _, file := range plugin.Files {
		if file.Generate {
			gengo.GenerateFile(plugin, file)
		}
	}
	response := plugin.Response()
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.File {
		path := filepath.Join(moduleRoot, strings.TrimPrefix(file.GetName(), module))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
