package caffe2

import (
	"context"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
)

// ExportONNX returns a net for inference as an ONNX model, on the terms of [Import] and [onnx.Export]. The model's inputs
// and outputs have the names of their blobs, except that an output whose name is taken gets "_out" appended.
func ExportONNX(ctx context.Context, init, net *caffe2pb.NetDef, inputs map[string]Input, options ...Option) (
	*onnxpb.ModelProto, error,
) {
	m, err := importNet(ctx, init, net, inputs, options, true)
	if err != nil {
		return nil, err
	}
	if m.Specialized {
		return nil, status.Errorf(status.Unimplemented,
			"a shape in the net depends on the values of an input; make that a weight")
	}
	taken := map[string]bool{}
	convert := func(blobs []Port) []onnx.Port {
		ports := make([]onnx.Port, len(blobs))
		for i, p := range blobs {
			for taken[p.Name] {
				p.Name += "_out"
			}
			ports[i], taken[p.Name] = onnx.Port{Name: p.Name, Tensor: p.Tensor}, true
		}
		return ports
	}
	return onnx.Export(ctx, m.Graph, convert(m.Inputs), convert(m.Outputs))
}
