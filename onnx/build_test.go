package onnx_test

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

// newNode takes the names of inputs, and of outputs, with commas between them. A dot ends the operator's domain.
func newNode(opType, inputs, outputs string, attributes ...*onnxpb.AttributeProto) *onnxpb.NodeProto {
	n := &onnxpb.NodeProto{OpType: &opType, Output: strings.Split(outputs, ","), Attribute: attributes}
	if dot := strings.LastIndex(opType, "."); dot >= 0 {
		n.Domain, n.OpType = proto.String(opType[:dot]), proto.String(opType[dot+1:])
	}
	if inputs != "" {
		n.Input = strings.Split(inputs, ",")
	}
	return n
}

func intsAttribute(name string, values ...int) *onnxpb.AttributeProto {
	a := &onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_INTS.Enum()}
	for _, v := range values {
		a.Ints = append(a.Ints, int64(v))
	}
	return a
}

func graphAttribute(name string, g *onnxpb.GraphProto) *onnxpb.AttributeProto {
	return &onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_GRAPH.Enum(), G: g}
}

// newModel returns a model from the float32 input "x", of the given sizes, to the output "y".
func newModel(dims []int, nodes ...*onnxpb.NodeProto) *onnxpb.ModelProto {
	x := must(codec.Type(tensor.Spec{DType: tensor.Float32, Shape: tensor.ShapeOf(dims...)}, []string{"batch"}))
	return &onnxpb.ModelProto{
		IrVersion: proto.Int64(10), OpsetImport: []*onnxpb.OperatorSetIdProto{{Version: proto.Int64(21)}},
		Graph: &onnxpb.GraphProto{
			Node:   nodes,
			Input:  []*onnxpb.ValueInfoProto{{Name: proto.String("x"), Type: x}},
			Output: []*onnxpb.ValueInfoProto{{Name: proto.String("y")}},
		},
	}
}

func withWeight(model *onnxpb.ModelProto, name string, value *tensor.Dense) *onnxpb.ModelProto {
	model.Graph.Initializer = append(model.Graph.Initializer, must(codec.Proto(name, value)))
	return model
}
