package optimize_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// twice runs body twice on x, in a loop.
func twice(s *op.Scope, x edge, body func(s *op.Scope, x edge) edge) edge {
	return op.While(s, edges{op.Const(s, 0), x},
		func(s *op.Scope, v edges) edge { return op.Less(s, v[0], op.Const(s, 2)) },
		func(s *op.Scope, v edges) edges { return edges{op.AddV2(s, v[0], op.Const(s, 1)), body(s, v[1])} })[1]
}

// afterDeadBranch merges what branch makes of a dead value with a live one.
func afterDeadBranch(m *model, s *op.Scope, branch func(dead edge) edge) edge {
	live, dead := op.Switch(s, m.feed(2), op.Greater(s, m.feed(), m.number(100)))
	merged, _ := op.Merge(s, edges{branch(dead), op.Softmax(s, live)})
	return merged
}

func TestDataflow(t *testing.T) {
	for name, build := range map[string]func(m *model, s *op.Scope) edge{
		"constant through a dead While": func(m *model, s *op.Scope) edge {
			return afterDeadBranch(m, s, func(dead edge) edge {
				return op.While(s, edges{dead, m.weight(2)},
					func(s *op.Scope, v edges) edge { return op.Less(s, op.Size(s, v[0]), op.Const(s, 0)) },
					func(_ *op.Scope, v edges) edges { return v })[1]
			})
		},
		"select on a dead condition": func(m *model, s *op.Scope) edge {
			return afterDeadBranch(m, s, func(dead edge) edge {
				never := op.Less(s, op.ArgMax(s, dead, op.Const(s, 0)), op.Const(s, int64(0)))
				return op.SelectV2(s, never, m.weight(2), m.weight(2))
			})
		},
		"attention in a frame": func(m *model, s *op.Scope) edge {
			q, k, v := m.feed(2, 2, 2, 2), m.feed(2, 2, 2, 2), m.feed(2, 2, 2, 2)
			return twice(s.WithSwitchMerge(), q, func(s *op.Scope, x edge) edge {
				weights := op.Softmax(s, op.Einsum(s, edges{op.EnsureShape(s, x, q.Shape()), k}, "bhqd,bkhd->bhqk"))
				return op.AddV2(s, x, op.BatchMatMulV2(s, weights, v))
			})
		},
		"reshaped residual in a frame": func(m *model, s *op.Scope) edge {
			a, b, c := m.feed(1, 3), m.feed(3, 3), m.feed(3)
			return twice(s.WithSwitchMerge(), a, func(s *op.Scope, x edge) edge {
				y := op.Squeeze(s, op.MatMul(s, op.EnsureShape(s, x, a.Shape()), b))
				return op.Mul(s, x, op.AddV2(s, y, c))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(1)
			fetch := build(m, m.Scope)
			want, _ := m.run(t, fetch, optimize.Names()...)
			got, _ := m.run(t, fetch)
			if diff := cmp.Diff(want, got, rounding); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFileIsReadAfterEachWrite(t *testing.T) {
	s := op.NewScope()
	name, want := op.Const(s, "file"), []string{"first", "second"}
	var reads edges
	for _, text := range want {
		write := op.WriteFile(s, name, op.Const(s, text))
		reads = append(reads, op.ReadFile(s.WithControlDependencies(write), name))
		s = s.WithControlDependencies(reads[len(reads)-1].Op)
	}
	sess, err := session.New(s.Graph(), session.WithFiles(files.Dir(t.TempDir())))
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	out, err := sess.Run(t.Context(), nil, edges{op.Pack(s, reads)})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, tensor.MustData[string](out[0])); diff != "" {
		t.Error(diff)
	}
}
