package onnx

import (
	"context"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx/internal/export"
	"github.com/weft/weft/proto/onnxpb"
)

// Export returns the model, in version 18 of ONNX's operators, that computes the outputs of g from the inputs. Their
// types are the static ones of their tensors, and a port without a name takes its tensor's. The model shares the memory
// of the graph's constants. Save it with proto.Marshal.
//
// Calls are inlined and constants folded first. Operations that no output is computed from, such as assertions, are
// left out. A graph with variables must be frozen beforehand, with savedmodel.Freeze. If ops have no counterpart in
// ONNX, the error is Unimplemented and lists them all.
func Export(ctx context.Context, g *graph.Graph, inputs, outputs []Port) (*onnxpb.ModelProto, error) {
	convert := func(ports []Port) (converted []export.Port) {
		for _, p := range ports {
			converted = append(converted, export.Port(p))
		}
		return converted
	}
	return export.Model(ctx, g, convert(inputs), convert(outputs))
}
