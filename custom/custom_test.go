package custom_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/custom"
	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type tensors = []graph.Tensor

var oneFloat = []tensor.Spec{{DType: tensor.Float32}}

func open(t *testing.T, s *op.Scope) *session.Session {
	t.Helper()
	g, err := s.Finalize()
	if err != nil {
		t.Fatal(err)
	}
	sess, err := session.New(g)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sess.Close() })
	return sess
}

func expect(t *testing.T, sess *session.Session, feeds session.Feeds, fetches tensors, want ...[]float32) {
	t.Helper()
	out, err := sess.Run(t.Context(), feeds, fetches)
	if err != nil {
		t.Fatal(err)
	}
	var got [][]float32
	for _, value := range out {
		got = append(got, tensor.MustData[float32](value))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func expectError(t *testing.T, err error, code status.Code, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if status.CodeOf(err) != code || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v; want %v with %q", err, code, part)
		}
	}
}

func register(t *testing.T, token string, c custom.Closure) {
	t.Helper()
	unregister, err := custom.Register(token, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(unregister)
}

// elementwise returns a kernel that sets each element of its output from those of its inputs, in place if it can.
func elementwise(f func(in ...float32) float32) kernel.Func {
	return func(c *kernel.Call) error {
		out, err := c.Reuse(0, c.In(0).Dims(), 0)
		if err != nil {
			return err
		}
		in := make([]float32, c.NumIn())
		for i := range out.Len() {
			for j := range in {
				in[j] = kernel.In[float32](c, j)[i]
			}
			tensor.MustData[float32](out)[i] = f(in...)
		}
		return nil
	}
}

var defineScale = sync.OnceValue(func() error {
	return custom.Define(custom.Op{
		Name: "TestScale", Inputs: []string{"x: float"}, Outputs: []string{"y: float"}, Attrs: []string{"by: float = 2"},
		Shape: shapeinfer.Unchanged,
		New: func(n *kernel.Node) (kernel.Func, error) {
			by := n.Float("by")
			return elementwise(func(in ...float32) float32 { return by * in[0] }), nil
		},
		Gradient: func(s *op.Scope, o *graph.Operation, dys tensors) tensors {
			return custom.Apply(s, "TestScale", map[string]any{"by": o.Attrs().Float("by")}, dys[0])
		},
	})
})

func TestImportedGraphUsesDefinedOp(t *testing.T) {
	if err := defineScale(); err != nil {
		t.Fatal(err)
	}
	g, err := importer.FromBytes(t.Context(), []byte(`
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
			attr { key: "shape" value { shape { dim { size: 2 } } } } }
		node { name: "twice" op: "TestScale" input: "x" }
		node { name: "y" op: "TestScale" input: "twice" attr { key: "by" value { f: 5 } } }`))
	if err != nil {
		t.Fatal(err)
	}
	s, x, y := op.NewScopeWithGraph(g), g.Operation("x").Output(0), g.Operation("y").Output(0)
	if !y.Shape().Equal(tensor.ShapeOf(2)) {
		t.Errorf("y is %v", y)
	}
	dx := grad.Of(s, tensors{y}, tensors{x})[0]
	expect(t, open(t, s), session.Feeds{x: tensor.Vector[float32](1, 2)}, tensors{y, dx}, []float32{10, 20}, []float32{10, 10})
}

func TestDefineRefuses(t *testing.T) {
	if err := defineScale(); err != nil {
		t.Fatal(err)
	}
	run := elementwise(nil)
	none := func(*op.Scope, *graph.Operation, tensors) tensors { return nil }
	for _, c := range []struct {
		op   custom.Op
		code status.Code
		want string
	}{
		{custom.Op{Name: "TestIdle"}, status.InvalidArgument, "one of Kernel and New"},
		{custom.Op{Name: "TestScale", Kernel: run}, status.AlreadyExists, "already defined"},
		{custom.Op{Name: "lower", Kernel: run}, status.InvalidArgument, "lower"},
		{custom.Op{Name: "TestBad", Inputs: []string{"x: T"}, Kernel: run}, status.InvalidArgument, "T"},
		{custom.Op{Name: "TestBad", Kernel: run, Types: []kernel.Constraint{{Attr: "U"}}}, status.InvalidArgument, `"U"`},
		{custom.Op{Name: "Relu", Inputs: []string{"x: float"}, Kernel: run}, status.AlreadyExists, "another signature"},
		{custom.Op{Name: "Relu", Kernel: run, Gradient: none}, status.AlreadyExists, "gradient"},
		{custom.Op{Name: "Relu", Kernel: run, Shape: shapeinfer.Unchanged}, status.AlreadyExists, "shape function"},
	} {
		expectError(t, custom.Define(c.op), c.code, c.want)
	}
}

func TestClosureGradient(t *testing.T) {
	product := elementwise(func(in ...float32) float32 { return in[0] * in[1] })
	both := func(c *kernel.Call) error { // is given a, b, y and dy
		for o := range 2 {
			if err := kernel.SetScalar(c, o, kernel.In[float32](c, 1-o)[0]*kernel.In[float32](c, 3)[0]); err != nil {
				return err
			}
		}
		return nil
	}
	for name, c := range map[string]struct {
		gradient custom.Gradient
		want     [][]float32
	}{
		"all": {custom.Gradient{Run: both}, [][]float32{{25}, {30}}},
		"subsets": {
			custom.Gradient{Run: product, Inputs: []int{0}, Outputs: []int{}, InputGradients: []int{1}},
			[][]float32{{0}, {15}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			register(t, "product", custom.Closure{Run: product, Gradient: &c.gradient})
			s := op.NewScope()
			a, b := op.Const(s, float32(3)), op.Const(s, float32(5))
			scalar := []tensor.Spec{{DType: tensor.Float32, Shape: tensor.ShapeOf()}}
			var y tensors
			if name == "all" { // a·b·b, by way of a loop
				y = op.While(s, tensors{a, op.Const(s, 0)},
					func(s *op.Scope, v tensors) graph.Tensor { return op.Less(s, v[1], op.Const(s, 2)) },
					func(s *op.Scope, v tensors) tensors {
						return append(custom.Node(s, "product", scalar, v[0], b), op.AddV2(s, v[1], op.Const(s, 1)))
					})[:1]
			} else {
				y = tensors{op.Mul(s, custom.Node(s, "product", scalar, a, b)[0], op.Const(s, float32(5)))}
			}
			dxs := grad.Of(s, y, tensors{a, b}, grad.ZerosIfUnconnected())
			expect(t, open(t, s), nil, dxs, c.want...)
		})
	}
}

func TestClosureGradientRefuses(t *testing.T) {
	run := elementwise(nil)
	for _, c := range []struct {
		gradient *custom.Gradient
		code     status.Code
		want     string
	}{
		{nil, status.NotFound, `"f" has no gradient`},
		{&custom.Gradient{Run: run, Outputs: []int{1}}, status.InvalidArgument, "Outputs names position 1"},
		{&custom.Gradient{Run: run, InputGradients: []int{-1}}, status.InvalidArgument, "InputGradients names position -1"},
	} {
		t.Run(c.want, func(t *testing.T) {
			register(t, "f", custom.Closure{Run: run, Gradient: c.gradient})
			s := op.NewScope()
			x := op.Const(s, float32(1))
			grad.Of(s, custom.Node(s, "f", oneFloat, x), tensors{x})
			expectError(t, s.Err(), c.code, c.want)
		})
	}
}

func TestFailureIsConfinedToTheRun(t *testing.T) {
	register(t, "moody", custom.Closure{Run: func(c *kernel.Call) error {
		switch kernel.In[float32](c, 0)[0] {
		case 1:
			return status.Errorf(status.Aborted, "refused")
		case 2:
			panic("lost")
		case 3:
			return errors.New("plain")
		case 4:
			return nil
		case 5:
			return c.Set(0, tensor.Scalar(int32(1)))
		}
		return c.Set(0, c.In(0))
	}})
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	y := custom.Node(s.WithName("callback"), "moody", oneFloat, x)
	sess := open(t, s)
	for i, c := range []struct {
		code status.Code
		want string
	}{
		{status.Aborted, "refused"}, {status.Internal, "lost"}, {status.Unknown, "plain"}, {status.Internal, "output 0"},
		{status.InvalidArgument, "int32"},
	} {
		_, err := sess.Run(t.Context(), session.Feeds{x: tensor.Scalar(float32(i + 1))}, y)
		expectError(t, err, c.code, c.want, `"callback"`)
		expect(t, sess, session.Feeds{x: tensor.Scalar(float32(9))}, y, []float32{9})
	}
}

func TestTokenIsResolvedAtEachRun(t *testing.T) {
	s := op.NewScope()
	custom.Node(s.WithName("y"), "late", []tensor.Spec{{DType: tensor.Float32, Shape: tensor.ShapeOf()}}, op.Const(s, float32(1)))
	data, err := s.Graph().MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	g, err := importer.FromBytes(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	sess, y := open(t, op.NewScopeWithGraph(g)), g.Operation("y").Outputs()
	if y[0].Shape().Rank() != 0 {
		t.Errorf("y is %v after import", y[0])
	}
	_, err = sess.Run(t.Context(), nil, y)
	expectError(t, err, status.NotFound, `token "late" in this process`, `"y"`)

	calls := float32(0)
	count := custom.Closure{Run: func(c *kernel.Call) error { calls++; return kernel.SetScalar(c, 0, calls) }}
	unregister, err := custom.Register("late", count)
	if err != nil {
		t.Fatal(err)
	}
	_, err = custom.Register("late", count)
	expectError(t, err, status.AlreadyExists, "late")
	expect(t, sess, nil, y, []float32{1})
	expect(t, sess, nil, y, []float32{2})
	unregister()
	_, err = sess.Run(t.Context(), nil, y)
	expectError(t, err, status.NotFound, "late")
}

func TestInPlaceSparesFeeds(t *testing.T) {
	var seen []*float32
	increment := elementwise(func(in ...float32) float32 { return in[0] + 1 })
	register(t, "increment", custom.Closure{Pure: true, Run: func(c *kernel.Call) error {
		seen = append(seen, &kernel.In[float32](c, 0)[0])
		return increment(c)
	}})
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	y := tensors{x}
	for range 3 {
		y = custom.Node(s, "increment", oneFloat, y...)
	}
	fed := tensor.Vector[float32](1, 2)
	expect(t, open(t, s), session.Feeds{x: fed}, y, []float32{4, 5})
	if got := fmt.Sprint(tensor.MustData[float32](fed), seen[0] == seen[1], seen[1] == seen[2]); got != "[1 2] false true" {
		t.Errorf("the feed, and whether the first and second calls worked in place: %s", got)
	}
}

func TestEffect(t *testing.T) {
	var got float32
	register(t, "note", custom.Closure{Run: func(c *kernel.Call) error { got = kernel.In[float32](c, 0)[0]; return nil }})
	s := op.NewScope()
	note := custom.Effect(s, "note", op.Const(s, float32(7)))
	if _, err := open(t, s).Run(t.Context(), nil, nil, session.Targets(note)); err != nil || got != 7 {
		t.Errorf("got %v, %v", got, err)
	}
}
