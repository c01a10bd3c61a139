//go:build linux && (amd64 || arm64)

package plugin_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/custom"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/plugin"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The library is testdata/ops.c, compiled.
func ExampleLoad() {
	ops, err := plugin.Load("./ops.so")
	if err != nil {
		log.Fatal(err)
	}
	s := op.NewScope()
	y := custom.Apply(s, ops.GetOp()[0].GetName(), map[string]any{"factor": 3.0}, op.Const(s, []float32{1, 2}))
	fmt.Println(y[0])
}

// build compiles testdata/ops.c, with each old text replaced by a new one.
func build(t *testing.T, oldNew ...string) string {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("there is no C compiler")
	}
	source, err := os.ReadFile("testdata/ops.c")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "ops.so")
	cmd := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-I../c/include", "-o", path, "-xc", "-")
	cmd.Stdin = strings.NewReader(strings.NewReplacer(oldNew...).Replace(string(source)))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

func TestLoadRefuses(t *testing.T) {
	for name, test := range map[string]struct {
		old, new string
		want     status.Code
	}{
		"no plug-in":     {"weft_plugin =", "other =", status.InvalidArgument},
		"later version":  {"{WEFT_PLUGIN_VERSION", "{2", status.FailedPrecondition},
		"bad signature":  {"y: int32", "y: nonesuch", status.InvalidArgument},
		"no function":    {"without_shape, without}", "without_shape, NULL}", status.InvalidArgument},
		"attribute kind": {"values: list(int)", "values: shape", status.InvalidArgument},
		"name taken":     {`"Without"`, `"Add"`, status.AlreadyExists},
		"name twice":     {`"Without"`, `"Refused"`, status.AlreadyExists},
	} {
		if _, err := plugin.Load(build(t, test.old, test.new, `"Scale"`, `"Refused"`)); status.CodeOf(err) != test.want {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	if _, err := graph.New().OpDef("Refused"); err == nil {
		t.Error("a library that was refused has added an op")
	}
	if _, err := plugin.Load("./nonesuch.so"); status.CodeOf(err) != status.NotFound {
		t.Errorf("a missing file: got %v, want NotFound", err)
	}
}

var runs int // so that the names are new under -count

func TestOpsRun(t *testing.T) {
	runs++
	name := fmt.Sprint("Without", runs)
	ops, err := plugin.Load(build(t, `"Without"`, `"`+name+`"`, `"Scale"`, `"Scale`+name+`"`))
	if err != nil || len(ops.GetOp()) != 2 {
		t.Fatalf("got %v, %v; want two ops", ops, err)
	}
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Int32, op.PlaceholderShape(tensor.ShapeOf(3)))
	y := custom.Apply(s, name, map[string]any{"values": []int{5, 7}}, x)[0]
	g, err := s.Finalize()
	if err != nil || !y.Shape().Equal(tensor.ShapeOf(-1)) {
		t.Fatalf("got %v, %v; want a vector of unknown size", y, err)
	}
	sess, err := session.New(g)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	for _, test := range []struct{ x, want *tensor.Dense }{
		{tensor.Vector[int32](4, 5, 6), tensor.Vector[int32](4, 6)},
		{tensor.Vector[int32](7), tensor.Vector[int32]()},
		{tensor.Vector[int32](), tensor.Vector[int32]()},
	} {
		got, err := sess.Run(t.Context(), session.Feeds{x: test.x}, []graph.Tensor{y})
		if err != nil || !got[0].Equal(test.want) {
			t.Errorf("%v: got %v, %v; want %v", test.x, got, err, test.want)
		}
	}
	_, err = sess.Run(t.Context(), session.Feeds{x: tensor.Scalar[int32](1)}, []graph.Tensor{y})
	if status.CodeOf(err) != status.InvalidArgument || !strings.Contains(err.Error(), "x must be a vector") {
		t.Errorf("a scalar: got %v, want the plug-in's error", err)
	}
}
