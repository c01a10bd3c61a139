package shapeinfer

import (
	"strings"

	"github.com/weft/weft/tensor"
)

func quantizationRules(r rules) {
	r.add(quantizeShape, "QuantizeV2", "Dequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3",
		"QuantizeAndDequantizeV4", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
	r.add(Unchanged, "QuantizeAndDequantize", "FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient")
	r.add(quantizeGradShape, "QuantizeAndDequantizeV4Grad", "FakeQuantWithMinMaxVarsGradient",
		"FakeQuantWithMinMaxVarsPerChannelGradient")

	r.add(withRanges(1, scalarOutputs), "RequantizationRange")
	r.add(withRanges(1, Unchanged), "Requantize", "QuantizeDownAndShrinkRange", "QuantizedRelu", "QuantizedRelu6",
		"QuantizedReluX")
	r.add(withRanges(1, func(c *Context) { c.SetDims(0, c.WithRank(0, 4)...) }), "QuantizedInstanceNorm")
	r.add(withRanges(1, poolShape(4)), "QuantizedMaxPool", "QuantizedAvgPool")
	r.add(withRanges(2, func(c *Context) { c.Set(0, c.Broadcast(c.In(0), c.In(1))) }), "QuantizedAdd", "QuantizedMul")
	r.add(withRanges(2, matMulShape), "QuantizedMatMul")
	r.add(withRanges(2, quantizedConvShape), "QuantizedConv2D")
	r.add(withRanges(2, quantizedBiasShape), "QuantizedBiasAdd")
	r.add(withRanges(2, reshapeShape), "QuantizedReshape")
	r.add(withRanges(2, quantizedResizeShape), "QuantizedResizeBilinear")
	r.add(quantizedConcatShape, "QuantizedConcat")
	r.add(quantizedBatchNormShape, "QuantizedBatchNormWithGlobalNormalization")
}

// withRanges adds to the rule for output 0 that the other outputs, and the inputs after the operands, are scalars.
func withRanges(operands int, rule Func) Func {
	return func(c *Context) {
		for i := operands; i < len(c.Inputs); i++ {
			c.Scalars(i)
		}
		rule(c)
		for o := 1; o < len(c.Outputs); o++ {
			c.SetDims(o)
		}
	}
}

// quantizedBounds returns the shape of the bounds of input i, which follow it: scalars, or vectors along an axis.
func quantizedBounds(c *Context, i int) tensor.Shape {
	bounds := tensor.ShapeOf()
	switch {
	case c.Has("axis"):
		if axis := c.Int("axis"); axis < -1 || axis >= tensor.MaxRank {
			c.Failf("axis %d must be -1 or an axis of the input", axis)
		} else if axis >= 0 {
			c.MinRank(i, axis+1)
			bounds = tensor.ShapeOf(c.In(i).Dim(axis))
		}
	case strings.Contains(c.Op, "PerChannel"):
		c.MinRank(i, 1)
		bounds = tensor.ShapeOf(c.In(i).Dim(-1))
	}
	return c.Merge(c.Merge(bounds, c.In(i+1)), c.In(i+2))
}

func quantizeShape(c *Context) {
	bounds := quantizedBounds(c, 0)
	c.Set(0, c.In(0))
	for o := 1; o < len(c.Outputs); o++ {
		c.Set(o, bounds)
	}
}

func quantizeGradShape(c *Context) {
	bounds := quantizedBounds(c, 1)
	c.Set(0, c.Merge(c.In(0), c.In(1)))
	c.Set(1, bounds)
	c.Set(2, bounds)
}

func quantizedConvShape(c *Context) { c.Set(0, convolved(c, tensor.ShapeOf(c.WithRank(0, 4)...), 1)) }

func quantizedBiasShape(c *Context) {
	depth := c.WithRank(1, 1)[0]
	if dims, ok := c.MinRank(0, 2); ok {
		dims[len(dims)-1] = c.MergeDim(dims[len(dims)-1], depth, "the numbers of channels")
		c.SetDims(0, dims...)
	}
}

func quantizedResizeShape(c *Context) {
	dims, size := c.WithRank(0, 4), c.Merge(c.ShapeFrom(1), tensor.ShapeOfRank(2))
	c.SetDims(0, dims[0], size.Dim(0), size.Dim(1), dims[3])
}

func quantizedConcatShape(c *Context) {
	end := 1 + c.Int("N")
	withRanges(end, func(c *Context) { concatShape(c, 1, end, 0) })(c)
}

func quantizedBatchNormShape(c *Context) {
	dims := c.WithRank(0, 4)
	for i := 3; i < len(c.Inputs); i += 3 {
		dims[3] = c.MergeDim(dims[3], c.WithRank(i, 1)[0], "the numbers of channels")
	}
	scalarOutputs(c)
	c.SetDims(0, dims...)
}
