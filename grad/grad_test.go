package grad_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var (
	oneDouble = []tensor.DType{tensor.Float64}
	anyDouble = []tensor.Spec{{DType: tensor.Float64}}
)

func expectError(t *testing.T, err error, code status.Code, want string) {
	t.Helper()
	if status.CodeOf(err) != code || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %v with %q", err, code, want)
	}
}

// evaluate returns the elements of each tensor as text, or "none" for the zero Tensor.
func evaluate(t *testing.T, s *op.Scope, fetches ...graph.Tensor) (all []string) {
	t.Helper()
	p := newProblem(t, s, nil, nil)
	for _, x := range fetches {
		if x.Op == nil {
			all = append(all, "none")
			continue
		}
		value := p.run(nil, tensors{x})[0]
		elements := make([]any, value.Len())
		for i := range elements {
			elements[i] = value.At(i)
		}
		all = append(all, fmt.Sprint(elements))
	}
	return all
}

func TestOptions(t *testing.T) {
	s := op.NewScope()
	x, unused, count := op.Const(s, []float64{1, 2}), op.Const(s, 5.0), op.Const(s, 3)
	a := op.Square(s, x)
	y := op.Mul(s, op.Mul(s, a, x), op.Cast(s, count, tensor.Float64))
	xs := tensors{x, a, unused, count}
	for name, c := range map[string]struct {
		ys      tensors
		options []grad.Option
		want    []string
	}{
		"plain":   {tensors{y}, nil, []string{"[9 36]", "[3 6]", "none", "none"}},
		"no ys":   {nil, nil, []string{"none", "none", "none", "none"}},
		"y is x":  {tensors{x, x}, nil, []string{"[2 2]", "none", "none", "none"}},
		"stop":    {tensors{y}, []grad.Option{grad.StopAt(a)}, []string{"[3 12]", "[3 6]", "none", "none"}},
		"zeros":   {tensors{y}, []grad.Option{grad.ZerosIfUnconnected()}, []string{"[9 36]", "[3 6]", "[0]", "[0]"}},
		"seeds":   {tensors{y, a}, []grad.Option{grad.Seeds(x, graph.Tensor{})}, []string{"[11 76]", "[4 13]", "none", "none"}},
		"stopped": {tensors{op.StopGradient(s, y)}, nil, []string{"none", "none", "none", "none"}},
	} {
		if diff := cmp.Diff(c.want, evaluate(t, s, grad.Of(s, c.ys, xs, c.options...)...)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestGatherStaysSparse(t *testing.T) {
	s := op.NewScope()
	table := op.Const(s, [][]float64{{1}, {2}, {3}, {4}})
	lookup := op.Function(s, "lookup", anyDouble, func(s *op.Scope, args tensors) tensors {
		return tensors{op.Square(s, op.Gather(s, args[0], op.Const(s, [][]int{{3}, {1}})))}
	})
	ys := append(op.PartitionedCall(s, tensors{table}, oneDouble, funcdef.Ref(lookup, nil)),
		op.GatherV2(s, op.Identity(s, table), op.Const(s, int64(3)), op.Const(s, 0)))
	g := grad.Sparse(s, ys, tensors{table})[0]
	want := []string{"[1 8 4]", "[3 3 1]", "[4 1]", "[0 4 0 9]"}
	if diff := cmp.Diff(want, evaluate(t, s, g.Values, g.Indices, g.Shape, g.Dense(s))); diff != "" {
		t.Error(diff)
	}
}

// With y = x·r for a random r, the gradient at x = 1 equals y only if it has the draws of the forward pass.
func TestRandomDrawsAreNotRepeated(t *testing.T) {
	noisy := func(s *op.Scope, args tensors) tensors {
		return tensors{op.Mul(s, args[0], op.RandomUniform(s, op.Const(s, []int{4}), tensor.Float64))}
	}
	branch := func(s *op.Scope, x tensors) tensors {
		taken := op.PlaceholderWithDefault(s, op.Const(s, true), tensor.ShapeOf())
		return op.If(s, taken, func(s *op.Scope) tensors { return noisy(s, x) }, func(*op.Scope) tensors { return x })
	}
	loop := func(s *op.Scope, x tensors) tensors {
		return op.While(s, append(x, op.Const(s, 0)),
			func(s *op.Scope, v tensors) graph.Tensor { return op.Less(s, v[1], op.Const(s, 2)) },
			func(s *op.Scope, v tensors) tensors {
				return append(branch(s, v[:1:1]), op.AddV2(s, v[1], op.Const(s, 1)))
			})[:1]
	}
	for name, build := range map[string]op.Body{
		"call": func(s *op.Scope, x tensors) tensors {
			return op.StatefulPartitionedCall(s, x, oneDouble, funcdef.Ref(op.Function(s, "f", anyDouble, noisy), nil))
		},
		"If":    branch,
		"While": loop,
		"frame": func(s *op.Scope, x tensors) tensors { return loop(s.WithSwitchMerge(), x) },
	} {
		s := op.NewScope()
		x := tensors{op.Const(s, []float64{1, 1, 1, 1})}
		y := build(s, x)
		out := newProblem(t, s, nil, nil).run(nil, append(grad.Of(s, y, x), y[0]))
		if !out[0].Equal(out[1]) {
			t.Errorf("%s: the gradient is %v, and the result %v", name, out[0], out[1])
		}
	}
}

func TestOwnGradientOfAFunction(t *testing.T) {
	s := op.NewScope()
	f := op.Function(op.NewScope(), "f", anyDouble, func(_ *op.Scope, args tensors) tensors { return args })
	df := op.Function(op.NewScope(), "df", slices.Repeat(anyDouble, 2), func(s *op.Scope, args tensors) tensors {
		return tensors{op.Mul(s, op.Square(s, args[0]), args[1])}
	})
	s.Fail(s.Graph().AddFunction(f, df))
	x := tensors{op.Const(s, 3.0)}
	for _, y := range []tensors{op.Call(s, f, x[0]), op.PartitionedCall(s, x, oneDouble, funcdef.Ref(f, nil))} {
		first := grad.Of(s, y, x)
		if diff := cmp.Diff([]string{"[9]", "[6]"}, evaluate(t, s, first[0], grad.Of(s, first, x)[0])); diff != "" {
			t.Error(diff)
		}
	}
}

var registerTestRules = sync.OnceFunc(func() {
	must(0, grad.Register("TestReversed", func(s *op.Scope, _ *graph.Operation, dys tensors) tensors {
		return tensors{op.Neg(s, dys[0])}
	}))
	must(0, grad.Register("TestConstant", nil))
	must(0, grad.Register("TestPanics", func(*op.Scope, *graph.Operation, tensors) tensors { panic("lost") }))
	must(0, grad.Register("TestTooFew", func(*op.Scope, *graph.Operation, tensors) tensors { return nil }))
	must(0, grad.Register("TestMisshapen", func(s *op.Scope, _ *graph.Operation, _ tensors) tensors {
		return tensors{op.Const(s, []float64{1, 2, 3})}
	}))
})

func overridden(s *op.Scope, x graph.Tensor, name string) graph.Tensor {
	registerTestRules()
	return op.Identity(s.WithAttr("_gradient_op_type", name), x)
}

func TestRegister(t *testing.T) {
	s := op.NewScope()
	x := op.Const(s, 2.0)
	y := op.AddV2(s, overridden(s, x, "TestReversed"), overridden(s, x, "TestConstant"))
	if diff := cmp.Diff([]string{"[-1]"}, evaluate(t, s, grad.Of(s, tensors{y}, tensors{x})...)); diff != "" {
		t.Error(diff)
	}
	y = op.Mul(s, y, overridden(s, x, "CustomGradient-7"))
	dxs := grad.Of(s, tensors{y}, tensors{x}, grad.IgnoreCustomGradients())
	if diff := cmp.Diff([]string{"[2]"}, evaluate(t, s, dxs...)); diff != "" {
		t.Error(diff)
	}
	expectError(t, grad.Register("TestReversed", nil), status.AlreadyExists, "TestReversed")
	expectError(t, grad.Register("MatMul", nil), status.AlreadyExists, "MatMul")
}

func TestRefuses(t *testing.T) {
	through := func(f func(s *op.Scope, x graph.Tensor) graph.Tensor) func(*op.Scope, graph.Tensor) {
		return func(s *op.Scope, x graph.Tensor) { grad.Of(s, tensors{f(s, x)}, tensors{x}) }
	}
	named := func(name string) func(*op.Scope, graph.Tensor) {
		return through(func(s *op.Scope, x graph.Tensor) graph.Tensor { return overridden(s, x, name) })
	}
	calling := func(body op.Body) func(*op.Scope, graph.Tensor) {
		return through(func(s *op.Scope, x graph.Tensor) graph.Tensor {
			return op.Call(s, op.Function(s, "f", anyDouble, body), x)[0]
		})
	}
	for _, c := range []struct {
		code  status.Code
		want  string
		build func(s *op.Scope, x graph.Tensor)
	}{
		{status.NotFound, "No gradient defined for op: Mod", through(func(s *op.Scope, x graph.Tensor) graph.Tensor {
			return op.Mod(s, x, x)
		})},
		{status.NotFound, "op: Mod", calling(func(s *op.Scope, x tensors) tensors { return tensors{op.Mod(s, x[0], x[0])} })},
		{status.InvalidArgument, "prevented: why", through(func(s *op.Scope, x graph.Tensor) graph.Tensor {
			return op.PreventGradient(s, x, op.PreventGradientMessage("why"))
		})},
		{status.Unimplemented, "StatefulPartitionedCall", calling(func(s *op.Scope, x tensors) tensors {
			return tensors{op.Mul(s, x[0], op.RandomUniform(s, op.Const(s, []int{2}), tensor.Float64))}
		})},
		{status.NotFound, "CustomGradient-7", named("CustomGradient-7")},
		{status.Internal, "panicked: lost", named("TestPanics")},
		{status.InvalidArgument, "0 tensors for 1 inputs", named("TestTooFew")},
		{status.InvalidArgument, "does not suit input 0", named("TestMisshapen")},
		{status.InvalidArgument, "2 seeds for 1 ys", func(s *op.Scope, x graph.Tensor) {
			grad.Of(s, tensors{x}, nil, grad.Seeds(x, x))
		}},
		{status.InvalidArgument, "does not suit", func(s *op.Scope, x graph.Tensor) {
			grad.Of(s, tensors{x}, nil, grad.Seeds(op.Const(s, 1.0)))
		}},
		{status.InvalidArgument, "gradients", func(s *op.Scope, x graph.Tensor) { grad.Of(s, tensors{x}, tensors{{}}) }},
		{status.InvalidArgument, "gradients", func(s *op.Scope, x graph.Tensor) { grad.Of(s, tensors{x.Op.Output(4)}, nil) }},
		{status.InvalidArgument, "graph", func(s *op.Scope, x graph.Tensor) {
			grad.Of(s, tensors{x}, tensors{op.Const(op.NewScope(), 1.0)})
		}},
	} {
		s := op.NewScope()
		c.build(s, op.Const(s, []float64{1, 2}))
		expectError(t, s.Err(), c.code, c.want)
	}
}

// Each function calls the next twice, so the last is called 2⁴⁰ times unless the chain is a cycle.
func callChain(t *testing.T, cycle int) *graph.Library {
	var text strings.Builder
	for i := range 41 {
		callee := fmt.Sprint("f", (i+1)%cycle)
		if i == 40 {
			callee = "Neg"
		}
		fmt.Fprintf(&text, `function {
			signature { name: "f%d" input_arg { name: "x" type: DT_DOUBLE } output_arg { name: "y" type: DT_DOUBLE } }
			node_def { name: "a" op: %[2]q input: "x" attr { key: "T" value { type: DT_DOUBLE } } }
			node_def { name: "b" op: %[2]q input: "a:y:0" attr { key: "T" value { type: DT_DOUBLE } } }
			ret { key: "y" value: "b:y:0" } }`, i, callee)
	}
	return must(importer.FromBytes(t.Context(), []byte("library {"+text.String()+"}"))).Library()
}

func TestFunctionRefuses(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	derive := func(ctx context.Context, lib *graph.Library, name string, in int) error {
		_, _, err := grad.Function(ctx, lib, &tfpb.NameAttrList{Name: name}, slices.Repeat(oneDouble, in), oneDouble)
		return err
	}
	expectError(t, derive(t.Context(), callChain(t, 2), "f0", 2), status.InvalidArgument, "recursive")
	expectError(t, derive(t.Context(), callChain(t, 99), "f0", 2), status.ResourceExhausted, "operations")
	expectError(t, derive(t.Context(), callChain(t, 99), "f40", 3), status.InvalidArgument, "needs 2 and 1")
	expectError(t, derive(ended, callChain(t, 99), "f0", 2), status.Cancelled, "cancel")
	expectError(t, derive(t.Context(), nil, "Tanhh", 2), status.NotFound, `"Tanh"`)
}

func TestAddToGraph(t *testing.T) {
	s := op.NewScope()
	x, count, unused := op.Const(s.WithName("x"), 3.0), op.Const(s, 4), op.Const(s.WithName("unused"), 1.0)
	y := op.Mul(s, x, op.Const(s, 2.0))
	var names []string
	for _, prefix := range []string{"", "", "mine", "min", "a/b"} {
		dxs := must(grad.AddToGraph(s.Graph(), prefix, tensors{y}, tensors{x}, nil))
		names = append(names, dxs[0].Op.Name())
	}
	if diff := cmp.Diff(strings.Fields("gradients/Mul gradients_1/Mul mine/Mul min/Mul a/b/Mul"), names); diff != "" {
		t.Error(diff)
	}
	dxs := must(grad.AddToGraph(s.Graph(), "", tensors{op.Square(s, count), op.StopGradient(s, y)}, tensors{count, x}, nil))
	if diff := cmp.Diff([]string{"[8]", "none"}, evaluate(t, s, dxs...)); diff != "" {
		t.Error(diff)
	}
	for prefix, want := range map[string]string{"mine": "conflicts", "x": "conflicts", "a": "conflicts", "": `"unused"`} {
		_, err := grad.AddToGraph(s.Graph(), prefix, tensors{y}, tensors{unused}, nil)
		expectError(t, err, status.InvalidArgument, want)
	}
}

// BenchmarkChain shows that the cost of building is linear in the graph.
func BenchmarkChain(b *testing.B) {
	for _, length := range []int{1000, 10000} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for b.Loop() {
				s := op.NewScope()
				x := op.Placeholder(s, tensor.Float32)
				y := x
				for range length / 2 {
					y = op.Tanh(s, op.Mul(s, y, x))
				}
				grad.Of(s, tensors{y}, tensors{x})
				must(s.Finalize())
			}
		})
	}
}
