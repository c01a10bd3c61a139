package funcdef_test

import (
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Package tests compares FromGraph's results and errors with TensorFlow's.

type tensors = []graph.Tensor

func Example() {
	body := op.NewScope()
	x := op.Placeholder(body.WithName("x"), tensor.Float32)
	y := op.Mul(body, x, x)
	square, _ := funcdef.FromGraph(body.Graph(), funcdef.Spec{
		Name: "square", Inputs: []graph.Tensor{x}, Outputs: []graph.Tensor{y}, OutputNames: []string{"y"},
	})
	fmt.Println(square.NodeDef[0].Input, square.Ret)

	s := op.NewScope()
	fmt.Println(op.Call(s, square, op.Const(s, []float32{1, 2, 3}))[0])
	// Output:
	// [x x] map[y:Mul:z:0]
	// square:0 float32[3]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRoundTripThroughBytesAndAGraph(t *testing.T) {
	s := op.NewScope()
	double := op.Function(s, "double", []tensor.Spec{{DType: tensor.Int32}}, func(s *op.Scope, x tensors) tensors {
		return tensors{op.AddV2(s, x[0], x[0])}
	})
	x := op.Placeholder(s.WithName("x"), tensor.Int32, op.PlaceholderShape(tensor.ShapeOf()))
	y := op.While(s.WithSwitchMerge(), tensors{x},
		func(s *op.Scope, v tensors) graph.Tensor { return op.Less(s, v[0], op.Const(s, 100)) },
		func(s *op.Scope, v tensors) tensors { return op.Call(s, double, v[0]) })
	clock := op.Timestamp(s.WithControlDependencies(x.Op)).Op
	g := must(s.Finalize())
	want := must(funcdef.FromGraph(g, funcdef.Spec{
		Name: "f", Inputs: tensors{x}, Outputs: y, ControlOutputs: []*graph.Operation{clock},
	}))

	body := must(funcdef.ToGraph(must(funcdef.Unmarshal(must(funcdef.Marshal(want)))), nil, g.Library()))
	got := must(funcdef.FromGraph(body.Graph, funcdef.Spec{
		Name: "f", Inputs: body.Inputs, Outputs: body.Outputs, ControlOutputs: body.ControlOutputs,
	}))
	if diff := (graph.DiffOptions{}).Function(want, got); diff != "" {
		t.Error(diff)
	}
	if _, err := funcdef.ToGraph(want, nil, nil); !errors.Is(err, status.NotFound) {
		t.Errorf("without the library: %v", err)
	}
	if _, err := funcdef.Unmarshal([]byte{0x0a, 0x7f}); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("a truncated function: %v", err)
	}
}

// leaky returns a function with a hashed name whose slope is the given attribute value.
func leaky(slope any) *tfpb.FunctionDef {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	y := s.AddOperation(graph.OpSpec{Type: "LeakyRelu", Input: []graph.Input{x}, Attrs: map[string]any{"alpha": slope}})
	return must(funcdef.FromGraph(s.Graph(), funcdef.Spec{
		Name: "leaky", AppendHash: true, Inputs: tensors{x}, Outputs: y.Outputs(),
	}))
}

func TestHashedNames(t *testing.T) {
	a, same, other := leaky(0.5).Signature.Name, leaky(0.5).Signature.Name, leaky(0.25).Signature.Name
	if a != same || a == other || !regexp.MustCompile(`^leaky_[[:alnum:]]{11}$`).MatchString(a) {
		t.Errorf("got %s, %s and %s", a, same, other)
	}
}

func TestToGraphSubstitutesAttributes(t *testing.T) {
	fn := leaky(opdef.Placeholder("slope"))
	body := must(funcdef.ToGraph(fn, must(opdef.Values(map[string]any{"slope": 0.75})), nil))
	if got := body.Outputs[0].Op.Attrs().Float("alpha"); got != 0.75 {
		t.Errorf("alpha is %v", got)
	}
	if _, err := funcdef.ToGraph(fn, nil, nil); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("without a slope: %v", err)
	}
}

func TestAttributes(t *testing.T) {
	fn := leaky(0.5)
	if err := funcdef.SetAttr(fn, "_noinline", true); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(any(true), must(funcdef.Attr(fn, "_noinline")), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
	if _, err := funcdef.Attr(fn, "noinline"); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("an absent attribute: %v", err)
	}
}
