package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

type tensors = []graph.Tensor

// opaque returns an int32 scalar whose value shape inference does not know.
func opaque(s *op.Scope, value int) graph.Tensor {
	return op.PlaceholderWithDefault(s, op.Const(s, value), tensor.ShapeOf())
}

func constantBranch(value int) op.Branch {
	return func(s *op.Scope) tensors { return tensors{op.Const(s, value)} }
}

// sumBelow adds up term(i) for i from 0 to limit-1.
func sumBelow(s *op.Scope, limit graph.Tensor, term func(s *op.Scope, i graph.Tensor) graph.Tensor) graph.Tensor {
	return op.While(s, tensors{op.Const(s, 0), op.Const(s, 0)},
		func(s *op.Scope, v tensors) graph.Tensor { return op.Less(s, v[0], limit) },
		func(s *op.Scope, v tensors) tensors {
			return tensors{op.AddV2(s, v[0], op.Const(s, 1)), op.AddV2(s, v[1], term(s, v[0]))}
		})[1]
}

// counted returns how much build adds to a variable, by the time that its result is ready.
func counted(s *op.Scope, build func(s *op.Scope, increment func(*op.Scope)) graph.Tensor) graph.Tensor {
	name := fmt.Sprint("counter", s.Graph().NumOperations())
	v := op.VarHandleOp(s, tensor.Int32, tensor.ShapeOf(), op.VarHandleOpSharedName(name))
	reset := op.AssignVariableOp(s, v, op.Const(s, 0))
	done := build(s.WithControlDependencies(reset), func(s *op.Scope) { op.AssignAddVariableOp(s, v, op.Const(s, 1)) })
	return op.ReadVariableOp(s.WithControlDependencies(done.Op), v, tensor.Int32)
}

type program struct {
	name  string
	want  []int32
	build func(s *op.Scope) graph.Tensor
}

func controlFlowPrograms() []program {
	pick := func(index int) func(s *op.Scope) graph.Tensor {
		return func(s *op.Scope) graph.Tensor {
			return op.Case(s, opaque(s, index), constantBranch(10), constantBranch(11), constantBranch(12))[0]
		}
	}
	count := func(start, limit, delta int) func(s *op.Scope) graph.Tensor {
		return func(s *op.Scope) graph.Tensor {
			ten := opaque(s, 10)
			return op.For(s, opaque(s, start), opaque(s, limit), opaque(s, delta), tensors{op.Const(s, 0)},
				func(s *op.Scope, i graph.Tensor, v tensors) tensors {
					return tensors{op.AddV2(s, op.Mul(s, v[0], ten), i)}
				})[0]
		}
	}
	return []program{
		{"if", []int32{-3}, func(s *op.Scope) graph.Tensor {
			x, zero := opaque(s, 3), opaque(s, 0)
			return op.If(s, op.Greater(s, x, zero),
				func(s *op.Scope) tensors { return tensors{op.Neg(s, x)} },
				func(s *op.Scope) tensors { return tensors{op.FloorDiv(s, x, zero)} })[0]
		}},
		{"case", []int32{11}, pick(1)},
		{"case_out_of_range", []int32{12}, pick(-4)},
		{"for_up", []int32{135}, count(1, 7, 2)},
		{"for_down", []int32{321}, count(3, 0, -1)},
		{"for_never", []int32{0}, count(2, 2, 1)},
		{"nested", []int32{2 * (1 + 3)}, func(s *op.Scope) graph.Tensor {
			two := opaque(s, 2)
			return sumBelow(s, opaque(s, 5), func(s *op.Scope, i graph.Tensor) graph.Tensor {
				return op.If(s, op.Equal(s, op.FloorMod(s, i, two), op.Const(s, 0)), constantBranch(0),
					func(s *op.Scope) tensors {
						return tensors{sumBelow(s, i, func(*op.Scope, graph.Tensor) graph.Tensor { return two })}
					})[0]
			})
		}},
		{"growing", []int32{7, 7, 7, 7}, func(s *op.Scope) graph.Tensor {
			return op.While(s, tensors{op.Const(s, []int{7})},
				func(s *op.Scope, v tensors) graph.Tensor { return op.Less(s, op.Size(s, v[0]), op.Const(s, 3)) },
				func(s *op.Scope, v tensors) tensors {
					return tensors{op.ConcatV2(s, tensors{v[0], v[0]}, op.Const(s, 0))}
				},
				op.LoopShapes(tensor.ShapeOf(-1)))[0]
		}},
		{"invariant_result", []int32{9}, func(s *op.Scope) graph.Tensor {
			nine := opaque(s, 9)
			return op.While(s, tensors{op.Const(s, 0)},
				func(s *op.Scope, v tensors) graph.Tensor { return op.Less(s, v[0], nine) },
				func(*op.Scope, tensors) tensors { return tensors{nine} })[0]
		}},
		{"effects", []int32{3}, func(s *op.Scope) graph.Tensor {
			return counted(s, func(s *op.Scope, increment func(*op.Scope)) graph.Tensor {
				return sumBelow(s, opaque(s, 5), func(s *op.Scope, i graph.Tensor) graph.Tensor {
					op.If(s, op.Less(s, i, op.Const(s, 3)), func(s *op.Scope) tensors {
						increment(s)
						return tensors{i}
					}, constantBranch(0))
					return i
				})
			})
		}},
		{"calls", []int32{81}, func(s *op.Scope) graph.Tensor {
			square := op.Function(s, "square", []tensor.Spec{{DType: tensor.Int32}}, func(s *op.Scope, x tensors) tensors {
				return tensors{op.Mul(s, x[0], x[0])}
			})
			nine := op.Call(s, square, opaque(s, 3))
			return op.PartitionedCall(s, nine, []tensor.DType{tensor.Int32}, funcdef.Ref(square, nil))[0]
		}},
	}
}

// buildControlFlow builds every program with both kinds of control flow, and returns the values that it should give, by
// the names of their tensors.
func buildControlFlow(t *testing.T) (*graph.Graph, map[string][]int32) {
	root, want := op.NewScope(), map[string][]int32{}
	for _, s := range []*op.Scope{root.SubScope("functions"), root.SubScope("switches").WithSwitchMerge()} {
		for _, p := range controlFlowPrograms() {
			want[p.build(s.SubScope(p.name)).Name()] = p.want
		}
	}
	g, err := root.Finalize()
	if err != nil {
		t.Fatal(err)
	}
	return g, want
}

func TestControlFlowBuilders(t *testing.T) {
	g, want := buildControlFlow(t)
	sess, err := session.New(g)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	for name, values := range want {
		fetch, err := g.Tensor(name)
		if err != nil {
			t.Fatal(err)
		}
		out, err := sess.Run(t.Context(), nil, tensors{fetch})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(values, tensor.MustData[int32](out[0])); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTensorFlowRunsExportedControlFlow(t *testing.T) {
	python := os.Getenv("WEFT_TF_PYTHON")
	if python == "" {
		t.Skip("set WEFT_TF_PYTHON to a Python that has TensorFlow")
	}
	g, want := buildControlFlow(t)
	path := filepath.Join(t.TempDir(), "graph.pb")
	data, err := g.MarshalBinary()
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for name := range want {
		names = append(names, name)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), python, append([]string{"../scripts/run_graph.py", path}, names...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var values [][]int32
	if err == nil {
		err = json.Unmarshal(out, &values)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	got := map[string][]int32{}
	for i, value := range values {
		got[names[i]] = value
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +TensorFlow):\n%s", diff)
	}
}
