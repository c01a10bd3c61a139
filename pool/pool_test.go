package pool_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/pool"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const moduleDir = "../savedmodel/testdata/module"

type values = map[string]*tensor.Dense

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, name string, options ...pool.Option) *pool.Pool {
	t.Helper()
	p, err := pool.Open(t.Context(), name, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func acquire(t *testing.T, p *pool.Pool, n int) []*pool.Instance {
	all := make([]*pool.Instance, n)
	for i := range all {
		all[i] = must(p.Acquire(t.Context()))
	}
	return all
}

func release(all []*pool.Instance) {
	for _, in := range all {
		in.Release()
	}
}

// add raises an instance's counter, and returns it.
func add(in *pool.Instance, by int32) int32 {
	return tensor.MustData[int32](must(in.CallFunction(context.Background(), "add", nil, values{"by": tensor.Scalar(by)}))[0])[0]
}

func wantCounts(t *testing.T, p *pool.Pool, want ...int32) {
	t.Helper()
	all, got := acquire(t, p, len(want)), make([]int32, len(want))
	defer release(all)
	for _, in := range all {
		got[in.Index()] = add(in, 0)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStateIsEachInstancesOwn(t *testing.T) {
	p := open(t, moduleDir, pool.WithInstances(3))
	all := acquire(t, p, 3)
	add(all[0], 5)
	add(all[1], 7)
	snapshot := must(all[1].Snapshot())
	add(all[1], 1)
	release(all)
	wantCounts(t, p, 5, 8, 0)

	held := must(p.Acquire(t.Context()))
	if err := p.Replicate(snapshot); err != nil {
		t.Fatal(err)
	}
	if got := add(held, 0); got != 5 {
		t.Errorf("an instance changed while it was held, to %d", got)
	}
	held.Release()
	wantCounts(t, p, 7, 7, 7)

	all = acquire(t, p, 2)
	add(all[0], 1)
	add(all[1], 1)
	all[0].Close()
	release(all)
	wantCounts(t, p, 7, 8, 7)
}

func TestLoadsLazilyAndLendsTheLeastBusy(t *testing.T) {
	p := open(t, moduleDir, pool.WithInstances(2), pool.WithConcurrency(2))
	check := func(want pool.Stats) {
		t.Helper()
		if got := p.Stats(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	check(pool.Stats{})
	release(acquire(t, p, 1))
	release(acquire(t, p, 1))
	check(pool.Stats{Loaded: 1})
	all := acquire(t, p, 4)
	for i, in := range all {
		if in.Index() != i%2 {
			t.Errorf("user %d got instance %d", i, in.Index())
		}
	}
	check(pool.Stats{Loaded: 2, Busy: 4})
	release(all)
	p.Unload()
	check(pool.Stats{})
}

func TestQueue(t *testing.T) {
	p := open(t, moduleDir, pool.WithInstances(1), pool.WithQueue(3))
	held := must(p.Acquire(t.Context()))
	impatient, giveUp := context.WithCancel(t.Context())
	var results [3]chan error
	for i, ctx := range []context.Context{impatient, t.Context(), t.Context()} {
		results[i] = make(chan error, 1)
		go func() {
			_, err := p.Acquire(ctx)
			results[i] <- err
		}()
		for p.Stats().Waiting <= i {
			runtime.Gosched()
		}
	}
	if _, err := p.Acquire(t.Context()); !errors.Is(err, pool.ErrFull) || !errors.Is(err, status.ResourceExhausted) {
		t.Errorf("a full queue gave %v", err)
	}
	var got []status.Code
	for i, event := range []func(){giveUp, held.Release, func() { p.Close() }} {
		event()
		got = append(got, status.CodeOf(<-results[i]))
	}
	if diff := cmp.Diff([]status.Code{status.Cancelled, status.OK, status.Cancelled}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailureLeavesTheRestWorking(t *testing.T) {
	p := open(t, moduleDir, pool.WithInstances(2))
	other := must(p.Acquire(t.Context()))
	add(other, 3)
	func() {
		defer func() { _ = recover() }()
		_ = p.Do(t.Context(), func(in *pool.Instance) error {
			add(in, 9)
			panic("halfway")
		})
	}()
	other.Release()
	wantCounts(t, p, 3, 0)
}

func TestConcurrentUse(t *testing.T) {
	p := open(t, moduleDir, pool.WithInstances(3), pool.WithConcurrency(2))
	var users sync.WaitGroup
	for range 12 {
		users.Go(func() {
			for i := range 40 {
				err := p.Do(t.Context(), func(in *pool.Instance) error {
					switch add(in, 1); i % 10 {
					case 3:
						in.Unload()
					case 7:
						return p.Replicate(must(in.Snapshot()))
					}
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	users.Wait()
	if stats := p.Stats(); stats.Busy+stats.Waiting != 0 {
		t.Errorf("%+v", stats)
	}
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// large saves 100 MB of dense layers. Their scales make the optimiser compute new weights.
func large(t *testing.T) (dir string, input *tensor.Dense) {
	const width, depth = 1024, 25
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1, width)))
	y, feeds, weights := x, session.Feeds{}, must(tensor.New(tensor.Float32, width, width))
	for i := range weights.Len() {
		tensor.MustData[float32](weights)[i] = rand.Float32()/16 - 1.0/32
	}
	var initialisers []*graph.Operation
	for layer := range depth {
		w, value := op.VarHandleOp(s, tensor.Float32, weights.Shape()), op.Placeholder(s, tensor.Float32)
		feeds[value], initialisers = weights, append(initialisers, op.AssignVariableOp(s, w, value))
		y = op.Relu(s, op.Mul(s, op.MatMul(s, y, op.ReadVariableOp(s, w, tensor.Float32)), op.Const(s, 2+float32(layer)/64)))
	}
	sess := must(session.New(must(s.Finalize())))
	defer sess.Close()
	must(sess.Run(t.Context(), feeds, nil, session.Targets(initialisers...)))
	dir = t.TempDir()
	if err := savedmodel.Save(t.Context(), dir, &savedmodel.Export{Session: sess, Signatures: []*savedmodel.Signature{{
		Key: "serving_default", Inputs: []savedmodel.Port{{Name: "x", Tensor: x}}, Outputs: []savedmodel.Port{{Name: "y", Tensor: y}},
	}}}); err != nil {
		t.Fatal(err)
	}
	return dir, must(must(weights.Slice(0, 8)).Clone())
}

func TestInstancesShareWeights(t *testing.T) {
	dir, x := large(t)
	empty := heap()
	p := open(t, dir, pool.WithInstances(8))
	var used []float64
	for _, in := range acquire(t, p, 8) {
		must(in.Call(t.Context(), "", values{"x": x}))
		used = append(used, heap()-empty)
	}
	t.Logf("one instance takes %.0f MB, and eight %.0f MB", used[0]/1e6, used[7]/1e6)
	if used[0] < 100e6 || used[7] > 1.1*used[0] {
		t.Errorf("one instance takes %.0f bytes, and eight %.0f", used[0], used[7])
	}
}
