package session_test

import (
	"testing"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestCallable(t *testing.T) {
	s := op.NewScope()
	x, y := op.Placeholder(s, tensor.Float32), op.Placeholder(s, tensor.Float32)
	negated, doubled := op.Neg(s, x), op.AddV2(s, y, y)
	sess := open(t, s)
	c, err := sess.NewCallable(t.Context(), session.Signature{
		Feeds: tensors{x}, Fetches: tensors{doubled}, Connections: map[graph.Tensor]graph.Tensor{y: negated},
	})
	must(t, err)
	must(t, c.Check(t.Context()))
	feeds := []*tensor.Dense{floats(1, 2)}
	if out, err := c.Run(t.Context(), feeds); err != nil || !out[0].Equal(floats(-2, -4)) {
		t.Fatalf("got %v, %v", out, err)
	}
	expectError(t, c.RunInto(t.Context(), feeds, []*tensor.Dense{floats(0)}), status.InvalidArgument, "float32[2]")
	_, err = c.Run(t.Context(), nil)
	expectError(t, err, status.InvalidArgument, "1 feeds")
	must(t, c.Close())
	_, err = c.Run(t.Context(), feeds)
	expectError(t, err, status.InvalidArgument, "closed")

	c, err = sess.NewCallable(t.Context(), session.Signature{
		Fetches: tensors{doubled}, Connections: map[graph.Tensor]graph.Tensor{y: doubled},
	})
	must(t, err)
	expectError(t, c.Check(t.Context()), status.InvalidArgument, "cycle")
}

// smallNetwork returns a callable with its feeds and outputs.
func smallNetwork(t testing.TB) (c *session.Callable, buffers func() (feeds, out []*tensor.Dense)) {
	s := op.NewScope()
	zeros := func(dims ...int) *tensor.Dense {
		value, err := tensor.New(tensor.Float32, dims...)
		must(t, err)
		return value
	}
	x := op.Placeholder(s, tensor.Float32)
	y := op.Relu(s, op.Conv2D(s, x, op.Const(s, zeros(3, 3, 2, 8)), []int64{1, 1, 1, 1}, "VALID"))
	y = op.Reshape(s, op.MaxPool(s, y, []int64{1, 2, 2, 1}, []int64{1, 2, 2, 1}, "VALID"), op.Const(s, []int32{-1, 8}))
	for _, size := range [][2]int{{8, 64}, {64, 64}, {64, 4}} {
		y = op.Tanh(s, op.BiasAdd(s, op.MatMul(s, y, op.Const(s, zeros(size[:]...))), op.Const(s, zeros(size[1]))))
	}
	c, err := open(t, s).NewCallable(t.Context(), session.Signature{Feeds: tensors{x}, Fetches: tensors{op.Softmax(s, y)}})
	must(t, err)
	return c, func() (feeds, out []*tensor.Dense) {
		return []*tensor.Dense{zeros(1, 4, 4, 2)}, []*tensor.Dense{zeros(1, 4)}
	}
}

func TestWarmCallableAllocatesNothing(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector makes pools forget")
	}
	c, buffers := smallNetwork(t)
	feeds, out := buffers()
	if n := testing.AllocsPerRun(100, func() { must(t, c.RunInto(t.Context(), feeds, out)) }); n > 0 {
		t.Errorf("a warm run allocates %v times", n)
	}
	if got := tensor.MustData[float32](out[0])[0]; got != 0.25 {
		t.Errorf("got %v, want 0.25", got)
	}
}

// BenchmarkCallable shows, with -cpu 1,2, how throughput grows with callers.
func BenchmarkCallable(b *testing.B) {
	c, buffers := smallNetwork(b)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		feeds, out := buffers()
		for ctx := b.Context(); pb.Next(); {
			if err := c.RunInto(ctx, feeds, out); err != nil {
				b.Error(err)
			}
		}
	})
}

func TestPartialRun(t *testing.T) {
	s := op.NewScope()
	handle, read, value, assign := variable(s, "v")
	a, b := op.Placeholder(s, tensor.Float32), op.Placeholder(s.WithName("b"), tensor.Float32)
	first := op.Neg(s, a)
	second := op.AddV2(s, first, b)
	bump := op.AssignAddVariableOp(s, handle, b)
	sess := open(t, s)
	perform(t, sess, session.Feeds{value: floats(100)}, assign)
	run, err := sess.NewPartialRun(t.Context(), session.Signature{
		Feeds: tensors{a, b}, Fetches: tensors{first, second}, Targets: []*graph.Operation{bump},
	})
	must(t, err)
	reused := floats(1)
	for _, c := range []struct {
		feeds   session.Feeds
		fetch   graph.Tensor
		want    *tensor.Dense
		mistake string
	}{
		{session.Feeds{a: reused}, second, nil, `needs the feed "b:0"`},
		{session.Feeds{value: reused}, first, nil, "not set up"},
		{session.Feeds{a: reused}, first, floats(-1), ""},
		{nil, first, nil, "already been fetched"},
		{session.Feeds{a: reused, b: reused}, second, nil, "already been fed"},
		{session.Feeds{b: floats(5)}, second, floats(4), ""},
		{nil, second, nil, "is over"},
	} {
		out, err := run.Run(t.Context(), c.feeds, tensors{c.fetch})
		if c.mistake != "" {
			expectError(t, err, status.InvalidArgument, c.mistake)
		} else if err != nil || !out[0].Equal(c.want) {
			t.Fatalf("%s is %v, %v; want %v", c.fetch.Name(), out, err, c.want)
		}
	}
	expect(t, sess, nil, read, floats(105))
	must(t, run.Close())
}
