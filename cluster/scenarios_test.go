package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/clustertest"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A stage is a session on a cluster, with scopes on its master and on two other tasks.
type stage struct {
	*testing.T
	cluster  *clustertest.Cluster
	master   clustertest.Task
	a, b     clustertest.Task
	ctx      context.Context
	s        *op.Scope
	onA, onB *op.Scope
	sess     *session.Session
}

func newStage(t *testing.T, c *clustertest.Cluster, master, a, b clustertest.Task) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := op.NewScope()
	st := &stage{
		T: t, cluster: c, master: master, a: a, b: b, ctx: ctx,
		s: s, onA: s.WithDevice(a.String()), onB: s.WithDevice(b.String()),
	}
	st.connect()
	return st
}

// connect replaces the stage's session with a new one.
func (st *stage) connect(options ...session.Option) {
	sess, err := session.New(st.s.Graph(), append(options, cluster.Connect(st.cluster.Target(st.master)))...)
	st.check(err)
	st.Cleanup(func() { st.check(sess.Close()) })
	st.sess = sess
}

func (st *stage) check(err error) {
	st.Helper()
	if err != nil {
		st.Fatal(err)
	}
}

func (st *stage) fails(err error, codes ...status.Code) {
	st.Helper()
	if !slices.ContainsFunc(codes, func(code status.Code) bool { return errors.Is(err, code) }) {
		st.Fatalf("got %v (%v), want one of %v", status.CodeOf(err), err, codes)
	}
}

func (st *stage) try(feeds session.Feeds, fetches ...graph.Tensor) ([]*tensor.Dense, error) {
	st.Helper()
	st.check(st.s.Err())
	return st.sess.Run(st.ctx, feeds, fetches)
}

func (st *stage) same(got []*tensor.Dense, want ...float32) {
	st.Helper()
	var values []float32
	for _, t := range got {
		values = append(values, tensor.MustData[float32](t)...)
	}
	if diff := cmp.Diff(want, values); diff != "" {
		st.Fatalf("results (-want +got):\n%s", diff)
	}
}

func (st *stage) gives(feeds session.Feeds, fetch graph.Tensor, want ...float32) {
	st.Helper()
	got, err := st.try(feeds, fetch)
	st.check(err)
	st.same(got, want...)
}

func (st *stage) do(targets ...*graph.Operation) {
	st.Helper()
	st.check(st.s.Err())
	_, err := st.sess.Run(st.ctx, nil, nil, session.Targets(targets...))
	st.check(err)
}

// variable makes a scalar variable that no other test shares, and gives it a value.
func (st *stage) variable(s *op.Scope, name string, value float32) graph.Tensor {
	st.Helper()
	v := op.VarHandleOp(s, tensor.Float32, tensor.ShapeOf(), op.VarHandleOpSharedName(st.Name()+name))
	st.do(op.AssignVariableOp(s, v, number(s, value)))
	return v
}

func (st *stage) input() graph.Tensor { return op.Placeholder(st.s, tensor.Float32) }

func number(s *op.Scope, x float32) graph.Tensor      { return op.Const(s, x) }
func read(s *op.Scope, v graph.Tensor) graph.Tensor   { return op.ReadVariableOp(s, v, tensor.Float32) }
func feed(t graph.Tensor, x float32) session.Feeds    { return session.Feeds{t: tensor.Scalar(x)} }
func list(tensors ...graph.Tensor) []graph.Tensor     { return tensors }
func on(s *op.Scope, t clustertest.Task) *op.Scope    { return s.WithDevice(t.String()) }
func after(s *op.Scope, o *graph.Operation) *op.Scope { return s.WithControlDependencies(o) }

// blocked returns a value on task b that waits for ever for an empty queue on task a.
func (st *stage) blocked() graph.Tensor {
	floats := []tensor.DType{tensor.Float32}
	return op.Neg(st.onB, op.QueueDequeueV2(st.onA, op.FIFOQueueV2(st.onA, floats), floats)[0])
}

// bothForms runs f with functional control flow, and with Switch and Merge.
func bothForms(f func(*stage, *op.Scope)) func(*stage) {
	return func(st *stage) {
		f(st, st.s.SubScope("functional"))
		f(st, st.s.SubScope("dataflow").WithSwitchMerge())
	}
}

func below(limit graph.Tensor) op.Condition {
	return func(s *op.Scope, v []graph.Tensor) graph.Tensor { return op.Less(s, v[0], limit) }
}

// scenarios are what every mix of masters and workers must do.
var scenarios = map[string]func(*stage){
	"values cross tasks": func(st *stage) {
		x := st.input()
		y := op.Mul(st.onA, x, number(st.s, 3))
		z := op.AddV2(st.s, op.Sub(st.onB, y, x), y)
		for range 2 {
			got, err := st.try(feed(x, 2), z, y, z, x)
			st.check(err)
			st.same(got, 10, 6, 10, 2)
		}
		st.gives(session.Feeds{x: tensor.Scalar[float32](1), y: tensor.Scalar[float32](5)}, z, 9)
	},
	"dtypes and sizes": func(st *stage) {
		large, err := tensor.New(tensor.Float32, 3, 1<<19)
		st.check(err)
		tensor.MustData[float32](large)[large.Len()-1] = 1
		for _, value := range []*tensor.Dense{
			tensor.Vector("a", "", "\xff"), tensor.Vector[int64](), tensor.Scalar(true), tensor.Scalar(tensor.NewF16(2)), large,
		} {
			x := op.Placeholder(st.s, value.DType())
			got, err := st.try(session.Feeds{x: value}, op.Identity(st.onB, op.Identity(st.onA, x)))
			if st.check(err); !got[0].Equal(value) {
				st.Errorf("sent %v, and got %v back", value, got[0])
			}
		}
	},
	"control edges order effects": func(st *stage) {
		v, w := st.variable(st.onA, "v", 1), st.variable(st.onB, "w", 0)
		add := op.AssignAddVariableOp(st.s, v, op.Neg(st.onB, number(st.s, -2)))
		copied := op.AssignVariableOp(st.s, w, read(after(st.s, op.NoOp(after(st.onB, add))), v))
		st.gives(nil, read(after(st.s, copied), w), 3)
	},
	"ref variables": func(st *stage) {
		v := op.VariableV2(st.onA, tensor.ShapeOf(), tensor.Float32, op.VariableV2SharedName(st.Name()))
		st.gives(nil, op.Assign(st.s, v, op.Neg(st.onB, number(st.s, 2))), -2)
		st.gives(nil, op.Square(st.onB, op.AssignAdd(st.s, v, number(st.s, 5))), 9)
		st.gives(nil, op.Neg(st.onB, v), -3)
	},
	"variables outlive sessions until Reset": func(st *stage) {
		value := read(st.s, st.variable(st.onA, "v", 7))
		st.check(st.sess.Close())
		st.connect(session.WithConfig(&tfpb.ConfigProto{IsolateSessionState: true}))
		_, err := st.try(nil, value)
		st.fails(err, status.NotFound, status.FailedPrecondition)
		st.connect()
		st.check(st.sess.Reset(st.ctx, "another"))
		st.gives(nil, value, 7)
		st.check(st.sess.Reset(st.ctx))
		_, err = st.try(nil, value)
		st.fails(err, status.NotFound, status.FailedPrecondition)
	},
	"a private queue serves all runs of its session": func(st *stage) {
		floats := []tensor.DType{tensor.Float32}
		q := op.FIFOQueueV2(st.onA, floats)
		st.do(op.QueueEnqueueV2(st.s, q, list(op.Neg(st.onB, number(st.s, 4)))))
		st.gives(nil, op.QueueDequeueV2(st.s, q, floats)[0], -4)
	},
	"edits": func(st *stage) {
		v := st.variable(st.onA, "v", 2)
		y := op.Mul(st.onB, read(st.s, v), number(st.s, 3))
		st.gives(nil, y, 6)
		st.check(y.Op.SetInput(1, number(st.s, 4)))
		st.gives(nil, y, 8)
	},
	"conditionals": bothForms(func(st *stage, s *op.Scope) {
		x, v := st.input(), st.variable(st.onB, "v", 0)
		y := op.If(s, op.Greater(s, x, number(s, 0)), func(s *op.Scope) []graph.Tensor {
			return list(op.Square(on(after(s, op.AssignAddVariableOp(s, v, x)), st.a), x))
		}, func(s *op.Scope) []graph.Tensor { return list(op.Neg(on(s, st.b), op.Abs(on(s, st.a), x))) })[0]
		st.gives(feed(x, 3), y, 9)
		st.gives(feed(x, -5), y, -5)
		st.gives(nil, read(st.s, v), 3)
	}),
	"cases": func(st *stage) {
		v, index := st.variable(st.onA, "v", 4), op.Placeholder(st.s, tensor.Int32)
		y := op.Case(st.s, index,
			func(s *op.Scope) []graph.Tensor { return list(read(s, v)) },
			func(s *op.Scope) []graph.Tensor { return list(number(s, 1)) },
			func(s *op.Scope) []graph.Tensor { return list(op.Neg(on(s, st.b), read(s, v))) })[0]
		for i, want := range map[int32]float32{0: 4, 1: 1, 2: -4, 9: -4} {
			st.gives(session.Feeds{index: tensor.Scalar(i)}, y, want)
		}
	},
	"loops": bothForms(func(st *stage, s *op.Scope) {
		n, v := st.input(), st.variable(st.onB, "v", 0)
		sum := op.While(s, list(number(s, 0), number(s, 0)), below(n), func(s *op.Scope, x []graph.Tensor) []graph.Tensor {
			square := op.Square(on(s, st.a), x[0])
			return list(op.AddV2(after(s, op.AssignAddVariableOp(s, v, square)), x[0], number(s, 1)), op.AddV2(s, x[1], square))
		})[1]
		st.gives(feed(n, 0), sum, 0)
		st.gives(feed(n, 25), sum, 4900)
		st.gives(nil, read(st.s, v), 4900)
	}),
	"loops in loops and branches": bothForms(func(st *stage, s *op.Scope) {
		n := st.input()
		count := func(s *op.Scope, limit, sum graph.Tensor) graph.Tensor {
			return op.While(s, list(number(s, 0), sum), below(limit), func(s *op.Scope, x []graph.Tensor) []graph.Tensor {
				return list(op.AddV2(on(s, st.a), x[0], number(s, 1)), op.AddV2(on(s, st.b), x[1], x[0]))
			})[1]
		}
		sum := op.While(s, list(number(s, 0), number(s, 0)), below(n), func(s *op.Scope, x []graph.Tensor) []graph.Tensor {
			next := op.If(s, op.NotEqual(s, x[0], number(s, 3)),
				func(s *op.Scope) []graph.Tensor { return list(count(s, x[0], x[1])) },
				func(*op.Scope) []graph.Tensor { return x[1:] })
			return list(op.AddV2(s, x[0], number(s, 1)), next[0])
		})[1]
		st.gives(feed(n, 6), sum, 0+0+1+6+10)
		st.gives(feed(n, 0), sum, 0)
	}),
	"calls with variables on two tasks": func(st *stage) {
		v, w := st.variable(st.onA, "v", 2), st.variable(st.onB, "w", 5)
		handle := tensor.Spec{DType: tensor.Resource, Shape: tensor.ShapeOf()}
		inner := op.Function(st.s, "inner", []tensor.Spec{handle, handle}, func(s *op.Scope, h []graph.Tensor) []graph.Tensor {
			return list(read(after(s, op.AssignAddVariableOp(s, h[1], read(s, h[0]))), h[1]))
		})
		outer := op.Function(st.s, "outer", []tensor.Spec{handle, handle}, func(s *op.Scope, h []graph.Tensor) []graph.Tensor {
			return list(op.Neg(s, op.Call(s, inner, h[0], h[1])[0]))
		})
		y := op.StatefulPartitionedCall(st.s, list(v, w), []tensor.DType{tensor.Float32}, &tfpb.NameAttrList{Name: "outer"})[0]
		st.gives(nil, y, -7)
		st.do(y.Op)
		st.gives(nil, read(st.s, w), 9)
		st.gives(nil, op.Call(st.onA, outer, v, v)[0], -4)
	},
	"callables with connections": func(st *stage) {
		x, z := st.input(), st.input()
		y, other := op.Neg(st.onA, x), op.Square(st.onB, z)
		c, err := st.sess.NewCallable(st.ctx, session.Signature{
			Feeds: list(z), Fetches: list(y), Connections: map[graph.Tensor]graph.Tensor{x: other},
		})
		st.check(err)
		got, err := c.Run(st.ctx, []*tensor.Dense{tensor.Scalar[float32](3)})
		st.check(err)
		st.same(got, -9)
		st.check(c.Close())
	},
	"partial runs": func(st *stage) {
		x, y := st.input(), st.input()
		first := op.Square(st.onB, op.Neg(st.onA, x))
		second := op.AddV2(st.onA, first, y)
		p, err := st.sess.NewPartialRun(st.ctx, session.Signature{Feeds: list(x, y), Fetches: list(first, second)})
		st.check(err)
		got, err := p.Run(st.ctx, feed(x, 3), list(first))
		st.check(err)
		st.same(got, 9)
		_, err = p.Run(st.ctx, nil, list(second))
		st.fails(err, status.InvalidArgument)
		got, err = p.Run(st.ctx, feed(y, 1), list(second))
		st.check(err)
		st.same(got, 10)
		_, err = p.Run(st.ctx, nil, list(first))
		st.fails(err, status.InvalidArgument)
	},
	"an error keeps its code and message": func(st *stage) {
		x := st.input()
		y := op.Neg(st.s, op.Neg(st.onB, op.CheckNumerics(st.onA, op.Sqrt(st.s, x), "the root")))
		_, err := st.try(feed(x, -1), y)
		if st.fails(err, status.InvalidArgument); !strings.Contains(err.Error(), "the root") {
			st.Errorf("the error is %q", err)
		}
		_, err = st.try(nil, y)
		st.fails(err, status.InvalidArgument)
		st.gives(feed(x, 4), y, 2)
	},
	"deadlines, cancellation and Close": func(st *stage) {
		y := st.blocked()
		st.gives(nil, number(st.onA, 1), 1)
		ctx, cancel := context.WithTimeout(st.ctx, 50*time.Millisecond)
		defer cancel()
		_, err := st.sess.Run(ctx, nil, list(y))
		st.fails(err, status.DeadlineExceeded)
		ctx, cancel = context.WithCancel(st.ctx)
		time.AfterFunc(50*time.Millisecond, cancel)
		_, err = st.sess.Run(ctx, nil, list(y))
		st.fails(err, status.Cancelled)
		st.gives(nil, number(st.onB, 2), 2)
		time.AfterFunc(50*time.Millisecond, func() { _ = st.sess.Close() })
		_, err = st.try(nil, y)
		st.fails(err, status.Cancelled)
	},
	"devices and filters": func(st *stage) {
		tasks := func() (names []string) {
			devices, err := st.sess.Devices(st.ctx)
			st.check(err)
			for _, d := range devices {
				names = append(names, fmt.Sprintf("/job:%s/task:%v", d.Name.Job, d.Name.Task))
			}
			return slices.Compact(slices.Sorted(slices.Values(names)))
		}
		if got := tasks(); len(got) != len(st.cluster.Addresses["ps"])+len(st.cluster.Addresses["worker"]) {
			st.Errorf("the devices are on %v", got)
		}
		st.connect(session.WithConfig(&tfpb.ConfigProto{DeviceFilters: []string{st.a.String()}}))
		if diff := cmp.Diff(slices.Sorted(slices.Values([]string{st.a.String(), st.master.String()})), tasks()); diff != "" {
			st.Errorf("filtered tasks (-want +got):\n%s", diff)
		}
		_, err := st.try(nil, op.Neg(st.onB, number(st.s, 1)))
		st.fails(err, status.InvalidArgument)
	},
	"a cluster that the client names": func(st *stage) {
		address := func(t clustertest.Task) string { return st.cluster.Addresses[t.Job][t.Index] }
		st.connect(session.WithConfig(&tfpb.ConfigProto{ClusterDef: &tfpb.ClusterDef{Job: []*tfpb.JobDef{
			{Name: "renamed", Tasks: map[int32]string{0: address(st.master), 1: address(st.a), 2: address(st.b)}},
		}}}))
		x := st.input()
		y := op.Square(st.s.WithDevice("/job:renamed/task:2"), op.Neg(st.s.WithDevice("/job:renamed/task:1"), x))
		st.gives(feed(x, 3), y, 9)
	},
	"metadata": func(st *stage) {
		x, m := st.input(), new(tfpb.RunMetadata)
		y := op.Square(st.onB.WithName("last"), op.Exp(st.onA, x))
		options := &tfpb.RunOptions{TraceLevel: tfpb.RunOptions_FULL_TRACE, OutputPartitionGraphs: true}
		_, err := st.sess.Run(st.ctx, feed(x, 0), list(y), session.WithRunOptions(options), session.WithMetadata(m))
		st.check(err)
		if len(m.PartitionGraphs) < 2 || !strings.Contains(m.StepStats.String(), `"last"`) {
			st.Errorf("%d partitions, and the statistics %v", len(m.PartitionGraphs), m.StepStats)
		}
	},
	"concurrent steps": func(st *stage) {
		v := st.variable(st.onA, "v", 0)
		add := op.AssignAddVariableOp(st.s, v, op.Neg(st.onB, number(st.s, -1)))
		var steps sync.WaitGroup
		for range 32 {
			steps.Go(func() {
				if _, err := st.sess.Run(st.ctx, nil, nil, session.Targets(add)); err != nil {
					st.Error(err)
				}
			})
		}
		steps.Wait()
		st.gives(nil, read(st.s, v), 32)
	},
}

func runScenarios(t *testing.T, c *clustertest.Cluster, master, a, b clustertest.Task) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { scenario(newStage(t, c, master, a, b)) })
	}
}

// killMidStep kills a task while a step waits on task a, and restarts it.
func (st *stage) killMidStep(victim clustertest.Task) {
	x := st.input()
	y := op.Neg(st.onB, op.Square(st.onA, x))
	st.gives(feed(x, 2), y, -4)

	// The step enqueues a sign of life before it blocks.
	floats := []tensor.DType{tensor.Float32}
	q := op.FIFOQueueV2(st.onB, floats)
	begun, sign, stuck := op.QueueEnqueueV2(st.s, q, list(number(st.s, 1))), op.QueueDequeueV2(st.s, q, floats)[0], st.blocked()
	failed := make(chan error, 1)
	go func() {
		_, err := st.sess.Run(st.ctx, nil, list(stuck), session.Targets(begun))
		failed <- err
	}()
	st.gives(nil, sign, 1)
	st.cluster.Kill(victim)
	st.fails(<-failed, status.Unavailable, status.Aborted)
	_, err := st.try(feed(x, 2), y)
	st.fails(err, status.Unavailable, status.Aborted)

	st.cluster.Restart(victim)
	_, err = st.try(feed(x, 2), y)
	st.fails(err, status.Aborted, status.Unavailable)
	st.connect()
	st.gives(feed(x, 3), y, -9)
}
