package profile

import (
	"slices"

	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// flops returns the multiplications and additions of a product or convolution, as its definition counts them, and 0 for
// any other step. An algorithm such as Winograd's does fewer, and so can seem to pass the processor's peak.
func flops(s *session.Step) float64 {
	if len(s.Inputs) < 2 || len(s.Outputs) == 0 || s.Outputs[0] == nil || s.Outputs[0].Len() == 0 ||
		slices.Contains(s.Inputs, nil) {
		return 0
	}
	in, out := s.Inputs, s.Outputs[0]
	results := 2 * float64(out.Len())
	switch s.Op {
	case "MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "_WeftMatMul":
		// The second operand is inner×columns, whether or not it is transposed.
		return results * trailing(in[1], 2) / trailing(out, 1)
	case "Conv2D", "Conv3D", "_WeftConv2D":
		return results * float64(in[1].Len()) / trailing(in[1], 1)
	case "DepthwiseConv2dNative", "_WeftDepthwise":
		return results * float64(in[1].Len()) / trailing(in[1], 2)
	case "Conv2DBackpropInput", "Conv3DBackpropInputV2":
		return 2 * float64(in[2].Len()) * float64(in[1].Len()) / trailing(in[1], 1)
	case "Conv2DBackpropFilter", "Conv3DBackpropFilterV2":
		return results * float64(in[2].Len()) / trailing(out, 1)
	case "_WeftAttention":
		axis := -2
		if s.Attrs.String("layout") == "BSHD" {
			axis = -3
		}
		keys := float64(max(in[1].Shape().Dim(axis), 0))
		return results * keys * (1 + trailing(in[0], 1)/trailing(out, 1))
	}
	return 0
}

// trailing returns the number of elements in t's last axes, and at least 1.
func trailing(t *tensor.Dense, axes int) float64 {
	n := 1.0
	for _, size := range t.Dims()[max(t.Rank()-axes, 0):] {
		n *= float64(size)
	}
	return max(n, 1)
}
