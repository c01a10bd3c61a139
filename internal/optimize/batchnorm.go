package optimize

import (
	"math"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// expandBatchNorm writes inference batch normalisation with constant statistics as x·scale + shift, which the product
// before it can then absorb.
func expandBatchNorm(e *editor) {
	for _, n := range e.Nodes {
		if !e.isFloat(n, "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3") || n.Attrs.Bool("is_training") ||
			!isChannelsLast(n) || !e.onlyFirstOutputUsed(n) {
			continue
		}
		x := input(n, 0)
		var p [4][]float32 // gamma, beta, mean, variance
		for i := range p {
			if t := input(n, i+1).Const(); t != nil && t.Rank() == 1 && t.Len() == x.Shape().Dim(-1) && t.Len() > 0 {
				p[i] = tensor.MustData[float32](t)
			}
		}
		if p[0] == nil || p[1] == nil || p[2] == nil || p[3] == nil || x.Shape().Rank() < 4 {
			continue
		}
		scale, shift := make([]float32, len(p[0])), make([]float32, len(p[0]))
		for c := range scale {
			factor := float64(p[0][c]) / math.Sqrt(float64(p[3][c])+float64(n.Attrs.Float("epsilon")))
			scale[c], shift[c] = float32(factor), float32(float64(p[1][c])-float64(p[2][c])*factor)
		}
		attrs := withAttrs(nil, map[string]any{"T": tensor.Float32})
		scaled := e.add(n, "Mul", attrs, x, e.constant(n, tensor.Vector(scale...)))
		e.replace(n, e.add(n, "AddV2", attrs, scaled, e.constant(n, tensor.Vector(shift...))))
	}
}

func (e *editor) onlyFirstOutputUsed(n *ir.Node) bool {
	for o := 1; o < len(n.Out); o++ {
		if e.useCount(n.Output(o)) > 0 {
			return false
		}
	}
	return true
}
