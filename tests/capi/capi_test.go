//go:build linux

// Package capi tests the C library from C. Each program in testdata prints a transcript, and for most the .txt file
// holds what it prints with the real libtensorflow. To record those again:
//
//	WEFT_TF_PREFIX=/where/tensorflow/is go test ./tests/capi -run TestTensorFlow -update
package capi

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/weft/weft/proto/apidefpb" // for decoding
	"github.com/weft/weft/proto/tfpb"
)

var update = flag.Bool("update", false, "record the transcripts from TensorFlow")

// shared lists the programs that print the same on both libraries.
var shared = []string{
	"values", "build", "attributes", "edit", "import", "functions", "loops", "gradients", "sessions", "eager", "catalog",
}

// weftOnly lists those whose transcripts are written by hand.
var weftOnly = []string{"differences", "dlpack", "server", "threads"}

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "weft-capi"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// An install is the prefix of a library and its headers.
type install string

var installWeft = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("../../scripts/install_c.sh", scratch).CombinedOutput()
})

func weft(t *testing.T) install {
	t.Helper()
	needCompiler(t)
	if out, err := installWeft(); err != nil {
		t.Fatalf("install_c.sh: %v\n%s", err, out)
	}
	return install(scratch)
}

func tensorflow(t *testing.T) install {
	t.Helper()
	needCompiler(t)
	prefix := os.Getenv("WEFT_TF_PREFIX")
	if prefix == "" {
		t.Skip("set WEFT_TF_PREFIX to a folder that has TensorFlow's lib and include")
	}
	return install(prefix)
}

func needCompiler(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil || os.Getenv("CGO_ENABLED") == "0" {
		t.Skip("the C library needs cgo and a C compiler")
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s\n%s", cmd, err, out[max(0, len(out)-1000):], stderr.Bytes())
	}
	return string(out)
}

// compile builds a file of testdata against the install, and returns the result's path.
func (i install) compile(t *testing.T, name string, flags ...string) string {
	t.Helper()
	result := filepath.Join(t.TempDir(), name)
	output(t, exec.CommandContext(t.Context(), "cc", append([]string{
		"-Wall", "-Werror", "-o", result, "testdata/" + name + ".c", "-I" + string(i) + "/include",
		"-L" + string(i) + "/lib", "-Wl,--allow-shlib-undefined", "-ltensorflow", "-ltensorflow_framework", "-pthread",
	}, flags...)...))
	return result
}

// run runs a program on the install's library, whichever it was built against. The dynamic linker binds every symbol
// up front, and checks its version.
func (i install) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+string(i)+"/lib", "LD_BIND_NOW=1")
	lines := strings.Split(output(t, cmd), "\n")
	for n, line := range lines {
		if label, message, ok := strings.Cut(line, " proto "); ok {
			lines[n] = label + " " + decode(t, message)
		}
	}
	return strings.Join(lines, "\n")
}

// decode turns "TYPE HEX" into JSON that does not depend on the order of fields, with a line for each operation.
func decode(t *testing.T, text string) string {
	t.Helper()
	name, digits, _ := strings.Cut(text, " ")
	messageType, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("weft." + name))
	check(t, err)
	data, err := hex.DecodeString(digits)
	check(t, err)
	message := messageType.New().Interface()
	check(t, proto.Unmarshal(data, message))
	if def, ok := message.(*tfpb.NodeDef); ok {
		for i, input := range def.Input {
			def.Input[i] = strings.TrimSuffix(input, ":0") // TensorFlow keeps whichever spelling it was given.
		}
	}
	data, err = protojson.Marshal(message)
	check(t, err)
	var compact bytes.Buffer
	check(t, json.Compact(&compact, data))
	return strings.NewReplacer(`"node":[{`, "node:[\n  {", `"nodeDef":[{`, "nodeDef:[\n  {", `},{"name"`, "},\n  {name", `"`, "").
		Replace(compact.String())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compareTranscript(t *testing.T, name, got string) {
	t.Helper()
	want, err := os.ReadFile("testdata/" + name + ".txt")
	check(t, err)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("transcript (-want +got):\n%s", diff)
	}
}

// TestTensorFlow builds each program against the real library, and runs that same binary on both.
func TestTensorFlow(t *testing.T) {
	peer := tensorflow(t)
	for _, name := range shared {
		t.Run(name, func(t *testing.T) {
			program := peer.compile(t, name)
			transcript := peer.run(t, program)
			if *update {
				check(t, os.WriteFile("testdata/"+name+".txt", []byte(transcript), 0o644))
			}
			compareTranscript(t, name, transcript)
			compareTranscript(t, name, weft(t).run(t, program))
		})
	}
}

func TestTranscripts(t *testing.T) {
	w := weft(t)
	for _, name := range slices.Concat(shared, weftOnly) {
		t.Run(name, func(t *testing.T) { compareTranscript(t, name, w.run(t, w.compile(t, name))) })
	}
}
