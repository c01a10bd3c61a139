package shapeinfer

import "github.com/weft/weft/tensor"

func fusedProductRules(r rules) {
	r.add(func(c *Context) { setWithResidual(c, convolved(c, c.In(0), 1)) }, "_WeftConv2D")
	r.add(fusedMatMulShape, "_WeftMatMul")
	r.add(attentionShape, "_WeftAttention")
}

func setWithResidual(c *Context, product tensor.Shape) {
	if c.Bool("has_residual") {
		product = c.Broadcast(product, c.In(len(c.Inputs)-1))
	}
	c.Set(0, product)
}

func fusedMatMulShape(c *Context) {
	if dims, ok := c.MinRank(0, 2); ok {
		dims[len(dims)-2], dims[len(dims)-1] = productDims(c, dims, c.WithRank(1, 2))
		setWithResidual(c, tensor.ShapeOf(dims...))
	}
}

func attentionShape(c *Context) {
	headAxis := 1
	if c.String("layout") == "BSHD" {
		headAxis = 2
	}
	outer := tensor.ShapeOf(1, 1)
	for i := range 3 {
		dims := c.WithRank(i, 4)
		outer = c.Broadcast(outer, tensor.ShapeOf(dims[0], dims[headAxis]))
	}
	if len(c.Inputs) > 3 {
		c.MaxRank(3, 4)
		if mask := c.In(3).Dims(); c.In(3).Rank() < 0 {
			outer = c.Broadcast(outer, tensor.ShapeOfRank(2))
		} else if len(mask) > 2 {
			outer = c.Broadcast(outer, tensor.ShapeOf(mask[:len(mask)-2]...))
		}
	}
	if outer.Rank() == 2 {
		dims := c.WithRank(0, 4)
		dims[0], dims[headAxis], dims[3] = outer.Dim(0), outer.Dim(1), c.WithRank(2, 4)[3]
		c.SetDims(0, dims...)
	}
}
