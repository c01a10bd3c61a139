package split

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/place"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

// TestParts checks what goes where. That the parts compute the right values is tested on running clusters.
func TestParts(t *testing.T) {
	count := func(s *op.Scope, x graph.Tensor, step func(*op.Scope) graph.Tensor) graph.Tensor {
		return op.While(s, []graph.Tensor{x},
			func(s *op.Scope, v []graph.Tensor) graph.Tensor { return op.Less(s, v[0], x) },
			func(s *op.Scope, v []graph.Tensor) []graph.Tensor { return []graph.Tensor{op.Sub(s, v[0], step(s))} })[0]
	}
	tests := map[string]struct {
		build func(a, b *op.Scope, x graph.Tensor) graph.Tensor
		want  map[string][]string // the ops on each job, sorted
	}{
		"feeds, constants and fetches go straight to a task": {
			func(a, b *op.Scope, x graph.Tensor) graph.Tensor { return op.Mul(b, x, op.Const(a, float32(2))) },
			map[string][]string{"b": {"Const", "Mul", "_Recv", "_Send"}},
		},
		"a value crosses once": {
			func(a, b *op.Scope, x graph.Tensor) graph.Tensor {
				y := op.Neg(a, x)
				return op.Mul(b, y, op.Abs(b, y))
			},
			map[string][]string{"a": {"Neg", "_Recv", "_Send"}, "b": {"Abs", "Mul", "_Recv", "_Send"}},
		},
		"a control edge is an empty value": {
			func(a, b *op.Scope, x graph.Tensor) graph.Tensor {
				return op.Neg(b.WithControlDependencies(op.NoOp(a)), x)
			},
			map[string][]string{"a": {"Const", "NoOp", "_Send"}, "b": {"Identity", "Neg", "_Recv", "_Recv", "_Send"}},
		},
		"a loop on one task stays whole": {
			func(_, b *op.Scope, x graph.Tensor) graph.Tensor {
				v := op.VarHandleOp(b, tensor.Float32, tensor.ShapeOf())
				return count(b, x, func(s *op.Scope) graph.Tensor { return op.ReadVariableOp(s, v, tensor.Float32) })
			},
			map[string][]string{"b": {"While"}},
		},
	}
	placer := new(place.Placer)
	for _, job := range []string{"a", "b"} {
		name := rpc.TaskName(job, 0)
		name.Type, name.ID = device.CPU, device.At(0)
		placer.Devices = append(placer.Devices, device.NewInfo(name, 1))
	}
	for name, test := range tests {
		s := op.NewScope()
		x := op.Placeholder(s, tensor.Float32)
		y := test.build(s.WithDevice("/job:a"), s.WithDevice("/job:b"), x)
		g, err := s.Finalize()
		if err != nil {
			t.Fatal(err)
		}
		result, err := Split(t.Context(), g.Snapshot(), &ir.Request{Feeds: []graph.Tensor{x}, Fetches: []graph.Tensor{y}}, placer)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string][]string{}
		for _, part := range result.Parts {
			var ops []string
			for _, n := range part.Graph.Node {
				ops = append(ops, n.Op)
			}
			if slices.Sort(ops); slices.Contains(ops, "While") {
				ops = []string{"While"}
			}
			got[part.Task.Job] = ops
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
