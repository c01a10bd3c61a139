package fused

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/nn"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
)

// addVectorOps lists the private float32 ops that are not built round a matrix product.
func addVectorOps(t table.Table) {
	// _WeftDepthwise(x, w, [scale], [bias]) is activation(DepthwiseConv2dNative(x, w)·scale + bias). It has that op's
	// attributes, the booleans has_scale and has_bias, and those of _WeftActivation.
	t.Add("_WeftDepthwise", nn.NewDepthwise)
	t.Add("_WeftActivation", newActivation)
	t.Add("_WeftLayerNorm", newLayerNorm)
	t.Add("_WeftElementwise", newElementwise)
}

// newActivation makes _WeftActivation(x). The attribute activation is a name that [vec.ParseActivation] knows, and
// alpha is the slope of LeakyRelu.
func newActivation(n *kernel.Node) (kernel.Func, error) {
	a, ok := vec.ParseActivation(n.String("activation"), n.Float("alpha"))
	if !ok {
		return nil, args.Invalid("no activation is called %q", n.String("activation"))
	}
	return cwise.Activation[float32](a), nil
}

// newLayerNorm makes _WeftLayerNorm(x, gamma, beta), which is (x − mean) / √(variance + epsilon) · gamma + beta with
// the moments of each row along the last axis. Gamma and beta hold one such row each, under any leading sizes of 1.
func newLayerNorm(n *kernel.Node) (kernel.Func, error) {
	epsilon := n.Float("epsilon")
	normalize := cwise.Rows(0.25, func(c *kernel.Call, dst, x []float32, _ int) {
		vec.LayerNorm(dst, x, kernel.In[float32](c, 1), kernel.In[float32](c, 2), epsilon)
	})
	return func(c *kernel.Call) error {
		if x := c.In(0); x.Rank() > 0 {
			width := x.Dim(x.Rank() - 1)
			for i := 1; i <= 2; i++ {
				if row := c.In(i); row.Len() != width || row.Rank() > 0 && row.Dim(row.Rank()-1) != width {
					return args.Invalid("gamma and beta must be rows of %d, but one has shape %v", width, row.Shape())
				}
			}
		}
		return normalize(c)
	}, nil
}
