package shapeinfer

import (
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func activationRules(r rules) {
	r.add(Unchanged, "Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign")
	r.add(Unchanged, "_UnaryOpsComposition", "_MklSwish", "_MklFusedMish", "_MklLayerNorm")
	r.add(sameShapeInputs,
		"ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "SoftplusGrad", "SoftsignGrad")
	r.add(softmaxShape, "Softmax", "LogSoftmax")
	r.add(biasAddShape, "BiasAdd", "BiasAddV1")
	r.add(biasAddGradShape, "BiasAddGrad")
	r.add(depthwiseShape, "DepthwiseConv2dNative", "_FusedDepthwiseConv2dNative")
	r.add(depthwiseGradShape(0), "DepthwiseConv2dNativeBackpropInput")
	r.add(depthwiseGradShape(1), "DepthwiseConv2dNativeBackpropFilter")
}

func softmaxShape(c *Context) {
	c.MinRank(0, 1)
	c.Set(0, c.In(0))
}

// biasedDims returns the sizes of a bias op's first input and the axis of its channels, if the rank is known.
func biasedDims(c *Context) (dims []int, axis int, ok bool) {
	if dims, ok = c.MinRank(0, 2); c.String("data_format") == "NCHW" {
		return dims, 1, ok
	}
	return dims, len(dims) - 1, ok
}

func biasAddShape(c *Context) {
	bias := c.WithRank(1, 1)
	if dims, axis, ok := biasedDims(c); ok {
		dims[axis] = c.MergeDim(dims[axis], bias[0], "the number of channels and the length of the bias")
		c.SetDims(0, dims...)
	}
}

func biasAddGradShape(c *Context) {
	c.SetDims(0, -1)
	if dims, axis, ok := biasedDims(c); ok {
		c.SetDims(0, dims[axis])
	}
}

func depthwiseShape(c *Context) {
	dims, filter := c.WithRank(0, 4), c.WithRank(1, 4)
	s, err := shapes.NewSliding(4, c.String("data_format"), c.Attrs.Ints("strides"), c.Attrs.Ints("dilations"),
		c.String("padding"), c.Attrs.Ints("explicit_paddings"))
	if !c.Check(err) {
		return
	}
	for i := range 2 {
		w, err := s.Window(i, dims[s.SpatialAxis(i)], filter[i])
		c.Check(err)
		dims[s.SpatialAxis(i)] = w.Out
	}
	channels := s.ChannelAxis(4)
	dims[channels] = mulDims(c.MergeDim(dims[channels], filter[2], "the channels of the input and the filter"), filter[3])
	c.SetDims(0, dims...)
}

// depthwiseGradShape is the rule of a gradient whose sizes are in the given input.
func depthwiseGradShape(sizes int) Func {
	return func(c *Context) { c.Set(0, c.Merge(c.ShapeFrom(sizes), tensor.ShapeOfRank(4))) }
}
