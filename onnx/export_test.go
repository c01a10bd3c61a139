package onnx_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Package tests/ops holds each op's export to TensorFlow's results, in Weft and in ONNX Runtime.

func input(s *op.Scope, dims ...int) graph.Tensor {
	return op.Placeholder(s.WithName("x"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(dims...)))
}

func TestExportTransposesOnlyAtTheEnds(t *testing.T) {
	s := op.NewScope()
	x, ones := input(s, -1, 6, 6, 4), []int64{1, 1, 1, 1}
	layer := func(x graph.Tensor) graph.Tensor {
		y := op.Conv2D(s, x, op.Const(s, noise(3, 3, 4, 4)), ones, "SAME")
		return op.AddV2(s, op.Relu(s, op.BiasAdd(s, y, op.Const(s, noise(4)))), x)
	}
	pooled := op.MaxPool(s, layer(layer(x)), []int64{1, 2, 2, 1}, ones, "VALID")
	y := op.Mean(s, op.ConcatV2(s, []graph.Tensor{pooled, pooled}, op.Const(s, 3)), op.Const(s, []int32{1, 2}))
	original := &onnx.Model{
		Graph:  must(s.Finalize()),
		Inputs: []onnx.Port{{Name: "image", Tensor: x, Dims: []string{"batch"}}}, Outputs: []onnx.Port{{Tensor: y}},
	}
	model := must(onnx.Export(t.Context(), original.Graph, original.Inputs, original.Outputs))
	var got []string
	for _, n := range model.Graph.Node {
		got = append(got, n.GetOpType())
	}
	want := slices.Concat([]string{"Transpose"}, slices.Repeat([]string{"Conv", "Add", "Relu", "Add"}, 2),
		[]string{"MaxPool", "Concat", "ReduceMean", "Identity"})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
	m := must(onnx.Import(t.Context(), model))
	if in, out := m.Inputs[0], m.Outputs[0]; in.Name != "image" || in.Dims[0] != "batch" || out.Name != y.Name() {
		t.Errorf("got the ports %v and %v", in, out)
	}
	checkRun(t, m, []*tensor.Dense{noise(2, 6, 6, 4)}, must(run(t, original, noise(2, 6, 6, 4))))
}

func TestExportErrors(t *testing.T) {
	s := op.NewScope()
	x := input(s, 2, 2)
	variable := op.ReadVariableOp(s, op.VarHandleOp(s, tensor.Float32, tensor.ShapeOf()), tensor.Float32)
	ports := func(tensors ...graph.Tensor) (all []onnx.Port) {
		for _, t := range tensors {
			all = append(all, onnx.Port{Tensor: t})
		}
		return all
	}
	for name, c := range map[string]struct {
		inputs, outputs []onnx.Port
		code            status.Code
		text            string
	}{
		"unsupported": {
			ports(x), ports(op.Lgamma(s, op.Relu(s, op.Cholesky(s, x)))), status.Unimplemented, ": Cholesky, Lgamma",
		},
		"variable":   {ports(x), ports(op.Mul(s, x, variable)), status.Unimplemented, "freeze"},
		"unfed":      {nil, ports(op.Neg(s, x)), status.Unimplemented, `"x" is not among the inputs`},
		"same name":  {ports(x), ports(x), status.InvalidArgument, `"x:0"`},
		"no outputs": {ports(x), nil, status.InvalidArgument, "output"},
		"no tensor":  {ports(x), ports(graph.Tensor{}), status.InvalidArgument, ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := onnx.Export(t.Context(), must(s.Finalize()), c.inputs, c.outputs)
			wantError(t, err, c.code, c.text)
		})
	}
}
