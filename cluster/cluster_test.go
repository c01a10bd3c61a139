package cluster_test

import (
	"testing"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/clustertest"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var (
	worker0 = clustertest.Task{Job: "worker"}
	worker1 = clustertest.Task{Job: "worker", Index: 1}
	ps0     = clustertest.Task{Job: "ps"}
	ps1     = clustertest.Task{Job: "ps", Index: 1}
)

func startWeft(t testing.TB, options ...cluster.Option) *clustertest.Cluster {
	return clustertest.Start(t, map[string][]clustertest.Kind{
		"worker": {clustertest.Weft}, "ps": {clustertest.Weft, clustertest.Weft},
	}, options...)
}

func weftStage(t *testing.T, options ...cluster.Option) *stage {
	return newStage(t, startWeft(t, options...), worker0, ps0, ps1)
}

func TestScenarios(t *testing.T) { runScenarios(t, startWeft(t), worker0, ps0, ps1) }

func TestKill(t *testing.T) {
	for name, victim := range map[string]clustertest.Task{"sender": ps0, "receiver": ps1, "master": worker0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			weftStage(t).killMidStep(victim)
		})
	}
}

func TestFilesNeedARoot(t *testing.T) {
	write := func(st *stage, name string) error {
		w := op.WriteFile(st.onA, op.Const(st.s, name), op.Const(st.s, "text"))
		_, err := st.sess.Run(st.ctx, nil, nil, session.Targets(w))
		return err
	}
	folder := t.TempDir()
	st := weftStage(t)
	st.fails(write(st, folder+"/a"), status.PermissionDenied)
	st = weftStage(t, cluster.WithFiles(files.Dir(t.TempDir())))
	st.check(write(st, "a"))
	st.fails(write(st, "../a"), status.PermissionDenied)
}

func TestRunsThatCannotWork(t *testing.T) {
	c := startWeft(t)
	handle := []tensor.Spec{{DType: tensor.Resource, Shape: tensor.ShapeOf()}}
	tests := map[string]struct {
		build func(*stage) graph.Tensor
		code  status.Code
	}{
		"unknown task": {func(st *stage) graph.Tensor {
			return op.Neg(st.s.WithDevice("/job:ps/task:7"), number(st.s, 1))
		}, status.InvalidArgument},
		"unknown task in a function": {func(st *stage) graph.Tensor {
			return op.Call(st.s, op.Function(st.s, "f", nil, func(s *op.Scope, _ []graph.Tensor) []graph.Tensor {
				return list(number(s.WithDevice("/job:none"), 1))
			}))[0]
		}, status.InvalidArgument},
		"a branch that was not taken": {func(st *stage) graph.Tensor {
			dead, _ := op.Switch(st.onA, number(st.s, 1), op.Const(st.s, true))
			return op.Neg(st.onB, dead)
		}, status.InvalidArgument},
		"inside a loop": {func(st *stage) (inside graph.Tensor) {
			op.While(st.s.WithSwitchMerge(), list(number(st.s, 0)), below(number(st.s, 2)),
				func(s *op.Scope, x []graph.Tensor) []graph.Tensor {
					inside = op.AddV2(on(s, st.a), x[0], number(s, 1))
					return list(inside)
				})
			return inside
		}, status.InvalidArgument},
		"recursion across tasks": {func(st *stage) graph.Tensor {
			fn := op.Function(op.NewScope(), "f", handle, func(s *op.Scope, h []graph.Tensor) []graph.Tensor {
				return list(read(s, h[0]))
			})
			fn.NodeDef = append(fn.NodeDef, &tfpb.NodeDef{Name: "again", Op: "f", Input: []string{fn.Signature.InputArg[0].Name}})
			st.s.AddFunction(fn)
			return op.Call(st.s, fn, st.variable(st.onA, "v", 1))[0]
		}, status.Unimplemented},
		"a handle that is fed to the wrong task": {func(st *stage) graph.Tensor {
			got, err := st.try(nil, st.variable(st.onA, "v", 1))
			st.check(err)
			st.variable(st.onB, "v", 2)
			h := op.Placeholder(st.onB, tensor.Resource)
			_, err = st.try(session.Feeds{h: got[0]}, read(st.s, h))
			st.fails(err, status.InvalidArgument)
			return read(st.s, h)
		}, status.InvalidArgument},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			st := newStage(t, c, worker0, ps0, ps1)
			_, err := st.try(nil, test.build(st))
			st.fails(err, test.code)
		})
	}
}

// BenchmarkStep is a step that reads a variable on one task and computes on another.
func BenchmarkStep(b *testing.B) {
	c, s := startWeft(b), op.NewScope()
	v := op.VarHandleOp(on(s, ps0), tensor.Float32, tensor.ShapeOf())
	start, y := op.AssignVariableOp(s, v, number(s, 1)), op.Neg(s, read(s, v))
	sess, err := session.New(s.Graph(), cluster.Connect(c.Target(worker0)))
	if err != nil {
		b.Fatal(err)
	}
	defer sess.Close()
	_, err = sess.Run(b.Context(), nil, nil, session.Targets(start))
	for err == nil && b.Loop() {
		_, err = sess.Run(b.Context(), nil, list(y))
	}
	if err != nil {
		b.Fatal(err)
	}
}
