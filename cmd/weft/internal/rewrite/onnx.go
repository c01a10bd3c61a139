package rewrite

import (
	"context"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/savedmodel"
)

// ONNX returns the part, which must be frozen, as a model whose inputs and outputs have the signature's names.
func (p *Part) ONNX(ctx context.Context) (*onnxpb.ModelProto, error) {
	g, s, err := p.Import(ctx)
	if err != nil {
		return nil, err
	}
	ports := func(list []savedmodel.Port) (converted []onnx.Port) {
		for _, port := range list {
			converted = append(converted, onnx.Port{Name: port.Name, Tensor: port.Tensor})
		}
		return converted
	}
	return onnx.Export(ctx, g, ports(s.Inputs), ports(s.Outputs))
}
