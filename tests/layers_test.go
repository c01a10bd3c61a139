package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/weft/weft/"

// packageOrder lists every package. One may import only those that come after it. An entry also covers the packages in
// the folders below it, unless they have their own; those that share an entry may import each other.
var packageOrder = []string{
	// programs that nothing imports
	"tests", "examples", "internal/clustertest", "internal/opgen",
	// front ends
	"cmd", "c", "tf/op", "tf",
	// services
	"serve", "cluster",
	// hosts
	"pool", "caffe2",
	// formats
	"onnx", "savedmodel",
	// extension
	"plugin", "internal/plugins", "custom", "train",
	// execution
	"internal/eager", "session",
	// engine
	"internal/exec", "internal/optimize", "internal/ir", "internal/unfuse", "internal/place",
	// building
	"grad", "op", "funcdef", "importer",
	// the graph and its shapes
	"graph", "shapeinfer",
	// kernels
	"internal/kernels", "internal/features", "internal/kernels/args", "internal/variant", "internal/closures",
	// contracts
	"kernel", "checkpoint", "internal/sstable", "internal/invoke", "internal/fnbody", "opdef", "device", "files",
	// arithmetic
	"internal/einsum", "internal/jpeg", "internal/conv", "internal/gemm", "internal/move", "internal/vec", "internal/par",
	"internal/shapes", "internal/text", "internal/philox", "internal/special", "internal/num", "internal/isa",
	// base
	"tensor", "internal/wire", "internal/mem", "internal/budget", "internal/topo", "internal/suggest", "internal/refcache",
	"internal/callsite", "internal/sniff", "status",
	"proto",
}

// confined lists the imports that would cost every user something, and the entries that may have them.
var confined = []struct {
	prefix, cost string
	allowed      []string
}{
	{"github.com/ebitengine/purego", "dynamic linking", []string{"plugin", "tests"}},
	{"C", "cgo", []string{"c", "tests"}},
	{"google.golang.org/grpc", "linking gRPC", []string{"serve", "cluster", "cmd", "proto", "tests", "examples"}},
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// rank returns the position of the longest entry that covers a package, or -1.
func rank(pkg string) int {
	best := -1
	for i, entry := range packageOrder {
		if within(pkg, entry) && (best < 0 || len(entry) > len(packageOrder[best])) {
			best = i
		}
	}
	return best
}

// moduleImports returns the imports of each package under every build constraint, without those of tests.
func moduleImports(root fs.FS) (map[string][]string, error) {
	imports := map[string][]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			_, notModule := fs.Stat(root, name+"/go.mod")
			if notModule == nil || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		paths := imports[path.Dir(name)]
		for _, spec := range file.Imports {
			if imported, err := strconv.Unquote(spec.Path.Value); err == nil && !slices.Contains(paths, imported) {
				paths = append(paths, imported)
			}
		}
		imports[path.Dir(name)] = paths
		return nil
	})
	return imports, err
}

func TestPackageOrder(t *testing.T) {
	imports, err := moduleImports(os.DirFS(".."))
	if err != nil || len(imports["graph"]) == 0 {
		t.Fatalf("reading the module: %v", err)
	}
	for pkg, paths := range imports {
		own := rank(pkg)
		if own < 0 {
			if pkg != "." || len(paths) > 0 { // the root may hold the module's documentation
				t.Errorf("%s has no place in packageOrder", pkg)
			}
			continue
		}
		for _, imported := range paths {
			if other, ours := strings.CutPrefix(imported, modulePath); ours && rank(other) >= 0 && rank(other) < own {
				t.Errorf("%s imports %s, which comes before it", pkg, other)
			}
			for _, c := range confined {
				if within(imported, c.prefix) && !slices.Contains(c.allowed, packageOrder[own]) {
					t.Errorf("%s imports %s, but only %v may need %s", pkg, imported, c.allowed, c.cost)
				}
			}
		}
	}
}
