package structures_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, s *op.Scope) *session.Session {
	t.Helper()
	g, err := s.Finalize()
	must(t, err)
	sess, err := session.New(g)
	must(t, err)
	t.Cleanup(func() { must(t, sess.Close()) })
	return sess
}

func upTo(n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i)
	}
	return values
}

// copyByLoop copies x's n rows from one list to another, as a recurrent network does.
func copyByLoop(s *op.Scope, x graph.Tensor, n int) graph.Tensor {
	unknown := op.Const(s, -1)
	from := op.TensorListFromTensor(s, x, unknown)
	final := op.While(s, []graph.Tensor{op.Const(s, 0), op.TensorListReserve(s, unknown, op.Const(s, n), tensor.Int32)},
		func(s *op.Scope, v []graph.Tensor) graph.Tensor { return op.Less(s, v[0], op.Const(s, n)) },
		func(s *op.Scope, v []graph.Tensor) []graph.Tensor {
			item := op.TensorListGetItem(s, from, v[0], unknown, tensor.Int32)
			return []graph.Tensor{op.AddV2(s, v[0], op.Const(s, 1)), op.TensorListSetItem(s, v[1], v[0], item)}
		})
	return op.TensorListStack(s, final[1], unknown, tensor.Int32)
}

func TestLongLoopOverLists(t *testing.T) {
	const n = 100_000
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Int32)
	y := copyByLoop(s, x, n)
	got, err := open(t, s).Run(t.Context(), session.Feeds{x: tensor.Vector(upTo(n)...)}, []graph.Tensor{y})
	must(t, err)
	if !slices.Equal(upTo(n), tensor.MustData[int32](got[0])) {
		t.Errorf("got %v, want the numbers up to %d", got[0], n)
	}
}

func BenchmarkListStep(b *testing.B) {
	const n = 100
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Int32)
	y := copyByLoop(s, x, n)
	sess := open(b, s)
	rows, err := tensor.New(tensor.Int32, n, 128)
	must(b, err)
	for b.Loop() {
		_, err := sess.Run(b.Context(), session.Feeds{x: rows}, []graph.Tensor{y})
		must(b, err)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/step")
}

// A queueRig has a queue of capacity 2, with ops to put 5 numbers in it and to take 5.
type queueRig struct {
	*session.Session
	t                  *testing.T
	take, size         graph.Tensor
	put, close, cancel *graph.Operation
}

func newQueueRig(t *testing.T) *queueRig {
	s, types := op.NewScope(), []tensor.DType{tensor.Int32}
	q := op.FIFOQueueV2(s, types, op.FIFOQueueV2Capacity(2), op.FIFOQueueV2Shapes([]tensor.Shape{tensor.ShapeOf()}))
	r := &queueRig{
		t: t, take: op.QueueDequeueManyV2(s, q, op.Const(s, 5), types)[0], size: op.QueueSizeV2(s, q),
		put:   op.QueueEnqueueManyV2(s, q, []graph.Tensor{op.Const(s, upTo(5))}),
		close: op.QueueCloseV2(s, q), cancel: op.QueueCloseV2(s, q, op.QueueCloseV2CancelPendingEnqueues(true)),
	}
	r.Session = open(t, s)
	return r
}

func (r *queueRig) start(ctx context.Context, target *graph.Operation) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := r.Run(ctx, nil, nil, session.Targets(target))
		done <- err
	}()
	return done
}

func (r *queueRig) fetch(x graph.Tensor) []int32 {
	out, err := r.Run(r.t.Context(), nil, []graph.Tensor{x})
	must(r.t, err)
	return tensor.MustData[int32](out[0])
}

func (r *queueRig) awaitSize(n int32) {
	for r.fetch(r.size)[0] != n {
		runtime.Gosched()
	}
}

func TestBatchesLargerThanTheQueuePassInOrder(t *testing.T) {
	r := newQueueRig(t)
	put := r.start(t.Context(), r.put)
	r.awaitSize(2)
	closed := r.start(t.Context(), r.close)
	if diff := cmp.Diff(upTo(5), r.fetch(r.take)); diff != "" {
		t.Error(diff)
	}
	must(t, errors.Join(<-put, <-closed))
}

func TestWaitingEnqueueIsCancelled(t *testing.T) {
	for name, end := range map[string]func(*queueRig, context.CancelFunc) error{
		"context": func(_ *queueRig, cancel context.CancelFunc) error { cancel(); return nil },
		"close":   func(r *queueRig, _ context.CancelFunc) error { return <-r.start(t.Context(), r.cancel) },
		"reset":   func(r *queueRig, _ context.CancelFunc) error { return r.Reset(t.Context()) },
		"session": func(r *queueRig, _ context.CancelFunc) error { return r.Close() },
	} {
		r := newQueueRig(t)
		ctx, cancel := context.WithCancel(t.Context())
		put := r.start(ctx, r.put)
		r.awaitSize(2)
		must(t, end(r, cancel))
		if err := <-put; !errors.Is(err, status.Cancelled) {
			t.Errorf("%s: got %v, want Cancelled", name, err)
		}
		cancel()
	}
}

func TestCancelledDequeueGivesItsElementsBack(t *testing.T) {
	r := newQueueRig(t)
	for _, step := range []struct {
		target *graph.Operation
		size   int32
	}{{r.put, 2}, {r.take.Op, 0}} {
		ctx, cancel := context.WithCancel(t.Context())
		done := r.start(ctx, step.target)
		r.awaitSize(step.size)
		if cancel(); !errors.Is(<-done, status.Cancelled) {
			t.Fatalf("%s was not cancelled", step.target.Type())
		}
	}
	put := r.start(t.Context(), r.put)
	if diff := cmp.Diff([]int32{0, 1, 0, 1, 2}, r.fetch(r.take)); diff != "" {
		t.Error(diff)
	}
	must(t, <-put)
}

func TestLargeTables(t *testing.T) {
	const n = 50_001
	keys, want := upTo(2*n), upTo(2*n)
	for i := range keys {
		if keys[i] *= 7; i >= n {
			want[i] = -1
		}
	}
	for name, table := range map[string]func(*op.Scope) graph.Tensor{
		"hash": func(s *op.Scope) graph.Tensor { return op.MutableHashTableV2(s, tensor.Int32, tensor.Int32) },
		"dense": func(s *op.Scope) graph.Tensor {
			return op.MutableDenseHashTableV2(s, op.Const(s, -1), op.Const(s, -2), tensor.Int32,
				op.MutableDenseHashTableV2InitialNumBuckets(4))
		},
	} {
		s := op.NewScope()
		h := table(s)
		for lo := 0; lo < 2*n; lo += n {
			s = s.WithControlDependencies(op.LookupTableInsertV2(s, h, op.Const(s, keys[lo:lo+n]),
				op.Const(s, want[lo:lo+n])))
		}
		s = s.WithControlDependencies(op.LookupTableRemoveV2(s, h, op.Const(s, keys[n:])))
		fetches := []graph.Tensor{op.LookupTableFindV2(s, h, op.Const(s, keys), op.Const(s, -1)), op.LookupTableSizeV2(s, h)}
		got, err := open(t, s).Run(t.Context(), nil, fetches)
		must(t, err)
		if !slices.Equal(want, tensor.MustData[int32](got[0])) || got[1].At(0) != int64(n) {
			t.Errorf("%s: found %v in a table of size %v", name, got[0], got[1])
		}
	}
}
