package onnx_test

import (
	"errors"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A variant rewrites one input of a model in a way that keeps the results, but takes other paths through the import.
// It returns what to feed instead, or nil.
type variant struct {
	name    string
	rewrite func(g *onnxpb.GraphProto, input *onnxpb.ValueInfoProto, value *tensor.Dense) *tensor.Dense
}

func variants() []variant {
	return []variant{
		{"constant", makeConstant},
		{"dynamic", makeDynamic},
		{"transposed", makeTransposed},
		{"deployed", func(g *onnxpb.GraphProto, input *onnxpb.ValueInfoProto, value *tensor.Dense) *tensor.Dense {
			if input != g.Input[0] {
				return makeConstant(g, input, value)
			}
			value = makeTransposed(g, input, value)
			return makeDynamic(g, input, value)
		}},
	}
}

func makeConstant(g *onnxpb.GraphProto, input *onnxpb.ValueInfoProto, value *tensor.Dense) *tensor.Dense {
	g.Initializer = append(g.Initializer, must(codec.Proto(input.GetName(), value)))
	return nil
}

// makeDynamic forgets the sizes of an input, unless it is a vector of integers, which may describe axes.
func makeDynamic(_ *onnxpb.GraphProto, input *onnxpb.ValueInfoProto, value *tensor.Dense) *tensor.Dense {
	if value.Rank() > 1 || !value.DType().IsInteger() {
		input.Type = must(codec.Type(tensor.Spec{DType: value.DType(), Shape: tensor.ShapeOfRank(value.Rank())}, nil))
	}
	return value
}

// makeTransposed feeds an input with its second axis last, as a convolution before it would leave it.
func makeTransposed(g *onnxpb.GraphProto, input *onnxpb.ValueInfoProto, value *tensor.Dense) *tensor.Dense {
	if value.Rank() < 2 {
		return value
	}
	order := make([]int, value.Rank())
	for i := range order {
		order[i] = i
	}
	moved := min(1, value.Rank()-2)
	order = append(slices.Delete(order, moved, moved+1), moved)
	value = must(permute.Apply(value, order))
	name := input.GetName()
	input.Name, input.Type = proto.String(name+" transposed"), must(codec.Type(value.Spec(), nil))
	back := newNode("Transpose", input.GetName(), name, intsAttribute("perm", permute.Inverse(order)...))
	g.Node = slices.Insert(g.Node, 0, back)
	return value
}

func checkVariant(t *testing.T, v variant, model *onnxpb.ModelProto, ports []onnx.Port, inputs, want []*tensor.Dense) {
	g := model.Graph
	if !slices.ContainsFunc(model.OpsetImport, func(o *onnxpb.OperatorSetIdProto) bool { return o.GetDomain() == "" }) {
		model.OpsetImport = append(model.OpsetImport, newModel(nil).OpsetImport...)
	}
	for i, p := range ports {
		at := slices.IndexFunc(g.Input, func(info *onnxpb.ValueInfoProto) bool { return info.GetName() == p.Name })
		inputs[i] = v.rewrite(g, g.Input[at], inputs[i])
	}
	m, err := onnx.Import(t.Context(), model)
	if errors.Is(err, status.Unimplemented) && (v.name == "dynamic" || v.name == "deployed") {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	checkRun(t, m, slices.DeleteFunc(inputs, func(value *tensor.Dense) bool { return value == nil }), want)
}
