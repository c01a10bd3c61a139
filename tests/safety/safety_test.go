// Package safety_test checks that no input, load or cancellation takes the process down. See docs/safety.md.
package safety_test

import (
	"flag"
	"runtime"
	"testing"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

var count = flag.Int("length", 20_000, "the length of the long chain, and the number of runs that must leave nothing behind")

type tensors = []graph.Tensor

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, s *op.Scope, options ...session.Option) *session.Session {
	t.Helper()
	g, err := s.Finalize()
	if err != nil {
		t.Fatal(err)
	}
	sess := must(session.New(g, options...))
	t.Cleanup(func() { sess.Close() })
	return sess
}

// liveBytes returns the size of the heap without its garbage.
func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// limitMemory leaves the test so many bytes.
func limitMemory(t testing.TB, bytes int64) {
	old := budget.SetLimit(liveBytes() + bytes)
	t.Cleanup(func() { budget.SetLimit(old) })
}

// forever returns a loop that counts without end, and replaces its state with what step makes of the count and state.
func forever(s *op.Scope, state graph.Tensor, step func(s *op.Scope, i, state graph.Tensor) graph.Tensor) graph.Tensor {
	return op.While(s, tensors{op.Const(s, 0), state},
		func(s *op.Scope, v tensors) graph.Tensor { return op.GreaterEqual(s, v[0], op.Const(s, 0)) },
		func(s *op.Scope, v tensors) tensors {
			return tensors{op.AddV2(s, v[0], op.Const(s, 1)), step(s, v[0], v[1])}
		})[1]
}

func TestALongChainRuns(t *testing.T) {
	s := op.NewScope()
	x, one := op.Placeholder(s, tensor.Int32), op.Const(s, 1)
	y := x
	for range *count {
		y = op.AddV2(s, y, one)
	}
	out := must(open(t, s).Run(t.Context(), session.Feeds{x: tensor.Scalar[int32](0)}, tensors{y}))
	if got := out[0].At(0); got != int32(*count) {
		t.Errorf("got %v, want %d", got, *count)
	}
}
