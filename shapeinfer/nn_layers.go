package shapeinfer

import (
	"math"
	"strings"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func layerRules(r rules) {
	r.add(poolShape(4), "MaxPool", "MaxPoolV2", "AvgPool", "MaxPoolWithArgmax", "MaxPoolGradGrad", "MaxPoolGradGradV2",
		"MaxPoolGradGradWithArgmax")
	r.add(poolShape(5), "MaxPool3D", "AvgPool3D", "MaxPool3DGradGrad")
	r.add(layerOfRank(4), "MaxPoolGrad", "MaxPoolGradV2", "MaxPoolGradWithArgmax", "FractionalMaxPoolGrad", "LRN")
	r.add(layerOfRank(5), "MaxPool3DGrad")
	r.add(avgPoolGradShape(4), "AvgPoolGrad", "FractionalAvgPoolGrad")
	r.add(avgPoolGradShape(5), "AvgPool3DGrad")
	r.add(fractionalPoolShape, "FractionalMaxPool", "FractionalAvgPool")
	r.add(dilationShape, "Dilation2D")
	r.add(Unchanged, "Dilation2DBackpropInput")
	r.add(func(c *Context) { c.Set(0, c.In(1)) }, "Dilation2DBackpropFilter")
	r.add(fusedBatchNormShape, "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
	r.add(fusedBatchNormGradShape, "FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
	r.add(globalNormShape, "BatchNormWithGlobalNormalization", "BatchNormWithGlobalNormalizationGrad")
	r.add(lrnGradShape, "LRNGrad")
	r.add(scalarOutputs, "L2Loss")
	r.add(crossEntropyShape, "SoftmaxCrossEntropyWithLogits")
	r.add(sparseCrossEntropyShape, "SparseSoftmaxCrossEntropyWithLogits")
	sequenceLayerRules(r)
}

// layerOfRank is the rule of an op that keeps the shape of its first input, which has the given rank.
func layerOfRank(rank int) Func { return func(c *Context) { c.SetDims(0, c.WithRank(0, rank)...) } }

func poolShape(rank int) Func {
	return func(c *Context) {
		format := c.String("data_format")
		if format == "NCHW_VECT_C" {
			c.Set(0, tensor.ShapeOfRank(5))
			return
		}
		dims, ksize, strides := c.WithRank(0, rank), c.Attrs.Ints("ksize"), c.Attrs.Ints("strides")
		if !c.Has("ksize") {
			var knownSizes, knownStrides bool
			ksize, knownSizes = c.Ints(len(c.Inputs) - 2)
			strides, knownStrides = c.Ints(len(c.Inputs) - 1)
			if !knownSizes || !knownStrides {
				c.Set(0, tensor.ShapeOfRank(rank))
				return
			}
		}
		pads := c.Attrs.Ints("explicit_paddings")
		if c.String("padding") != "EXPLICIT" {
			pads = make([]int, 2*rank)
		}
		if len(ksize) != rank || len(strides) != rank || len(pads) != 2*rank {
			c.Failf("ksize %v, strides %v and any explicit_paddings must cover %d axes", ksize, strides, rank)
			return
		}
		channel := shapes.Sliding{ChannelsFirst: strings.HasPrefix(format, "NC")}.ChannelAxis(rank)
		for i := 1; i < rank; i++ {
			if i == channel && (rank == 5 || c.Op == "AvgPool") {
				continue
			}
			w, err := shapes.NewWindow(dims[i], ksize[i], strides[i], 1, c.String("padding"), pads[2*i], pads[2*i+1])
			c.Check(err)
			dims[i] = w.Out
		}
		for o := range c.Outputs {
			c.SetDims(o, dims...)
		}
	}
}

func avgPoolGradShape(rank int) Func {
	return func(c *Context) { c.Set(0, c.Merge(c.ShapeFrom(0), tensor.ShapeOfRank(rank))) }
}

func fractionalPoolShape(c *Context) {
	dims, ratios := c.WithRank(0, 4), c.Floats("pooling_ratio")
	if len(ratios) != 4 {
		c.Failf("pooling_ratio must have 4 values, but is %v", ratios)
		return
	}
	for i, ratio := range ratios {
		if !(ratio >= 1) {
			c.Failf("pooling_ratio must be at least 1, but is %v", ratios)
		} else if dims[i] >= 0 {
			dims[i] = int(math.Floor(float64(float32(dims[i]) / ratio)))
		}
	}
	c.SetDims(0, dims...)
	// TensorFlow states one element fewer than the sequences have. Its graphs record those shapes, and must import.
	c.SetDims(1, dims[1])
	c.SetDims(2, dims[2])
}

func dilationShape(c *Context) {
	dims, filter := c.WithRank(0, 4), c.WithRank(1, 3)
	strides, rates := c.Attrs.Ints("strides"), c.Attrs.Ints("rates")
	if len(strides) != 4 || len(rates) != 4 {
		c.Failf("strides %v and rates %v must have 4 values each", strides, rates)
		return
	}
	dims[3] = c.MergeDim(dims[3], filter[2], "the channels of input and filter")
	for i := 1; i <= 2; i++ {
		w, err := shapes.NewWindow(dims[i], filter[i-1], strides[i], rates[i], c.String("padding"), 0, 0)
		c.Check(err)
		dims[i] = w.Out
	}
	c.SetDims(0, dims...)
}

// normalizedChannels gives the first output the sizes dims, whose channels are the length of the inputs from first up
// to end, and returns the number of channels.
func normalizedChannels(c *Context, dims []int, first, end int) int {
	axis := shapes.Sliding{ChannelsFirst: strings.HasPrefix(c.String("data_format"), "NC")}.ChannelAxis(len(dims))
	for i := first; i < end; i++ {
		dims[axis] = c.MergeDim(dims[axis], c.WithRank(i, 1)[0], "the numbers of channels")
	}
	c.SetDims(0, dims...)
	return dims[axis]
}

func fusedBatchNormShape(c *Context) {
	end := 5
	if c.Bool("is_training") && c.Float("exponential_avg_factor") == 1 {
		end = 3
	}
	channels := normalizedChannels(c, c.WithRank(0, len(c.String("data_format"))), 1, end)
	for o := 1; o < 5; o++ {
		c.SetDims(o, channels)
	}
}

func fusedBatchNormGradShape(c *Context) {
	rank := len(c.String("data_format"))
	c.WithRank(1, rank)
	channels := normalizedChannels(c, c.WithRank(0, rank), 2, 5)
	c.SetDims(1, channels)
	c.SetDims(2, channels)
	c.SetDims(3, 0)
	c.SetDims(4, 0)
}

func globalNormShape(c *Context) {
	dims, end := c.WithRank(0, 4), 5
	if len(c.Outputs) > 1 {
		dims, end = c.Merge(tensor.ShapeOf(dims...), c.In(4)).Dims(), 4
	}
	if dims == nil {
		return
	}
	channels := normalizedChannels(c, dims, 1, end)
	for o := 1; o < len(c.Outputs); o++ {
		c.SetDims(o, channels)
	}
}

func lrnGradShape(c *Context) {
	c.Set(0, c.Merge(c.Merge(tensor.ShapeOf(c.WithRank(0, 4)...), c.In(1)), c.In(2)))
}

func crossEntropyShape(c *Context) {
	both := c.Broadcast(c.In(0), c.In(1))
	// Operands that may be alike are taken to be, so that one's known sizes stand for the other's.
	if merged, err := c.In(0).Merge(c.In(1)); err == nil && (merged.Rank() < 0 || merged.Rank() == 2) {
		both = merged
	}
	both = c.Merge(both, tensor.ShapeOfRank(2))
	c.SetDims(0, both.Dim(0))
	c.Set(1, both)
}

func sparseCrossEntropyShape(c *Context) {
	dims := c.WithRank(0, 2)
	dims[0] = c.MergeDim(dims[0], c.WithRank(1, 1)[0], "the numbers of logits' rows and labels")
	c.SetDims(0, dims[0])
	c.SetDims(1, dims...)
}
