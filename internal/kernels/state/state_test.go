package state_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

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

func run(t testing.TB, sess *session.Session, fetches []graph.Tensor, targets ...*graph.Operation) []*tensor.Dense {
	t.Helper()
	out, err := sess.Run(t.Context(), nil, fetches, session.Targets(targets...))
	must(t, err)
	return out
}

func randoms(seed uint64, n int) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range values {
		values[i] = 0.5 + float32(random.IntN(64))/64 // Exact in every dtype.
	}
	return values
}

// An optimizer updates three variables from a gradient. Its reference does so for one element.
type optimizer struct {
	build     func(s *op.Scope, v []graph.Tensor, g graph.Tensor, scalar func(float32) graph.Tensor) *graph.Operation
	reference func(w, m, v, g float64) float64
}

func optimizers() map[string]optimizer {
	type scalar = func(float32) graph.Tensor
	return map[string]optimizer{
		"AssignSub": {
			func(s *op.Scope, v []graph.Tensor, g graph.Tensor, _ scalar) *graph.Operation {
				return op.AssignSubVariableOp(s, v[0], g)
			},
			func(w, _, _, g float64) float64 { return w - g },
		},
		"GradientDescent": {
			func(s *op.Scope, v []graph.Tensor, g graph.Tensor, k scalar) *graph.Operation {
				return op.ResourceApplyGradientDescent(s, v[0], k(0.5), g)
			},
			func(w, _, _, g float64) float64 { return w - 0.5*g },
		},
		"Momentum": {
			func(s *op.Scope, v []graph.Tensor, g graph.Tensor, k scalar) *graph.Operation {
				return op.ResourceApplyMomentum(s, v[0], v[1], k(0.5), g, k(0.75))
			},
			func(w, m, _, g float64) float64 { return w - 0.5*(0.75*m+g) },
		},
		"Adam": {
			func(s *op.Scope, v []graph.Tensor, g graph.Tensor, k scalar) *graph.Operation {
				return op.ResourceApplyAdam(s, v[0], v[1], v[2], k(0.5), k(0.75), k(0.25), k(0.5), k(0.75), k(0.125), g)
			},
			func(w, m, v, g float64) float64 { return w - 0.25*(m+g)/2/(math.Sqrt(0.75*v+0.25*g*g)+0.125) },
		},
	}
}

// prepare returns a session whose variables are initialized, the update, and the weights as float32.
func (o optimizer) prepare(t testing.TB, dtype tensor.DType, n int) (*session.Session, *graph.Operation, graph.Tensor) {
	s := op.NewScope()
	var vars []graph.Tensor
	var inits []*graph.Operation
	for seed := range uint64(3) {
		v := op.VarHandleOp(s, dtype, tensor.ShapeOf(n))
		vars, inits = append(vars, v), append(inits,
			op.AssignVariableOp(s, v, op.Cast(s, op.Const(s, randoms(seed, n)), dtype)))
	}
	update := o.build(s, vars, op.Cast(s, op.Const(s, randoms(3, n)), dtype), func(x float32) graph.Tensor {
		return op.Cast(s, op.Const(s, x), dtype)
	})
	weights := op.Cast(s, op.ReadVariableOp(s, vars[0], dtype), tensor.Float32)
	sess := open(t, s)
	run(t, sess, nil, inits...)
	return sess, update, weights
}

func TestLargeUpdatesMatchTheFormula(t *testing.T) {
	const n = 200_003
	w, m, v, g := randoms(0, n), randoms(1, n), randoms(2, n), randoms(3, n)
	for name, o := range optimizers() {
		for dtype, margin := range map[tensor.DType]float64{
			tensor.Float32: 1e-6, tensor.Float64: 1e-6, tensor.Float16: 1e-3, tensor.BFloat16: 1e-2,
		} {
			sess, update, weights := o.prepare(t, dtype, n)
			run(t, sess, nil, update)
			for i, got := range tensor.MustData[float32](run(t, sess, []graph.Tensor{weights})[0]) {
				want := o.reference(float64(w[i]), float64(m[i]), float64(v[i]), float64(g[i]))
				if !(math.Abs(float64(got)-want) <= margin) {
					t.Fatalf("%s of %v: element %d is %v, want %v", name, dtype, i, got, want)
				}
			}
		}
	}
}

func (o optimizer) callable(t testing.TB, n int) func() {
	sess, update, _ := o.prepare(t, tensor.Float32, n)
	c, err := sess.NewCallable(t.Context(), session.Signature{Targets: []*graph.Operation{update}})
	must(t, err)
	return func() { must(t, c.RunInto(t.Context(), nil, nil)) }
}

func TestWarmUpdatesAllocateNothing(t *testing.T) {
	for name, o := range optimizers() {
		step := o.callable(t, 100)
		for range 10 {
			step()
		}
		if n := testing.AllocsPerRun(20, step); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	for name, o := range optimizers() {
		b.Run(name, func(b *testing.B) {
			for step := o.callable(b, 1<<20); b.Loop(); {
				step()
			}
		})
	}
}

func TestMutexExcludesAndOutlivesAFailedRun(t *testing.T) {
	s := op.NewScope()
	v := op.VarHandleOp(s, tensor.Float32, tensor.ShapeOf())
	init := op.AssignVariableOp(s, v, op.Const(s, float32(0)))
	step := op.Placeholder(s, tensor.Float32)
	lock := op.MutexLock(s, op.MutexV2(s))
	locked := s.WithControlDependencies(lock.Op)
	sum := op.CheckNumerics(s, op.AddV2(s, op.ReadVariableOp(locked, v, tensor.Float32), step), "sum")
	unlock := op.ConsumeMutexLock(s.WithControlDependencies(op.AssignVariableOp(s, v, sum)), lock)
	read := op.ReadVariableOp(s, v, tensor.Float32)
	sess := open(t, s)
	run(t, sess, nil, init)
	add := func(x float32) error {
		_, err := sess.Run(t.Context(), session.Feeds{step: tensor.Scalar(x)}, nil, session.Targets(unlock))
		return err
	}
	if err := add(float32(math.NaN())); !errors.Is(err, status.InvalidArgument) {
		t.Fatalf("adding NaN gave %v", err)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 50 {
				if err := add(1); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if diff := cmp.Diff(tensor.Scalar[float32](200), run(t, sess, []graph.Tensor{read})[0]); diff != "" {
		t.Error(diff)
	}
}

func TestSessionTensorLastsUntilDeleted(t *testing.T) {
	s := op.NewScope()
	store, handle := op.GetSessionHandle(s, op.Const(s, []float32{1, 2})), op.Placeholder(s, tensor.String)
	load, remove := op.GetSessionTensor(s, handle, tensor.Float32), op.DeleteSessionTensor(s, handle)
	sess := open(t, s)
	feeds := session.Feeds{handle: run(t, sess, []graph.Tensor{store})[0]}
	got, err := sess.Run(t.Context(), feeds, []graph.Tensor{load})
	must(t, err)
	if diff := cmp.Diff(tensor.Vector[float32](1, 2), got[0]); diff != "" {
		t.Error(diff)
	}
	for _, want := range []error{nil, status.InvalidArgument} {
		_, err := sess.Run(t.Context(), feeds, nil, session.Targets(remove))
		if diff := cmp.Diff(want, err, cmpopts.EquateErrors()); diff != "" {
			t.Error(diff)
		}
	}
}
