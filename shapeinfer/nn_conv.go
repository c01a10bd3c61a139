package shapeinfer

import (
	"strings"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func convRules(r rules) {
	r.add(convShape, "Conv", "Conv2D", "Conv3D", "_FusedConv2D", "_FusedConv3D")
	r.add(conv2DInputGradShape, "Conv2DBackpropInput")
	r.add(convGradShape(0), "Conv2DBackpropInputV2", "Conv3DBackpropInput", "Conv3DBackpropInputV2")
	r.add(convGradShape(1), "Conv2DBackpropFilter", "Conv2DBackpropFilterV2", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2")
	r.add(mirroredConvShape, "FusedPadConv2D", "FusedResizeAndPadConv2D")
}

// convolved returns the shape of the node's convolution of x with the filter in the given input.
func convolved(c *Context, x tensor.Shape, filter int) tensor.Shape {
	conv, err := shapes.NewConvolution(strings.TrimPrefix(c.Op, "_Fused"), c.Attrs)
	if !c.Check(err) || x.Rank() < 0 && c.Op == "Conv" {
		return tensor.Shape{}
	}
	if x.Rank() < 0 {
		x = tensor.ShapeOfRank(conv.Rank())
	}
	dims, err := conv.Lay(nil, new([3]shapes.Window), x.Dims(), c.WithRank(filter, len(conv.Strides)+2))
	if !c.Check(err) {
		return tensor.Shape{}
	}
	return tensor.ShapeOf(dims...)
}

func convShape(c *Context) { c.Set(0, convolved(c, c.In(0), 1)) }

// convGradShape is the rule of a gradient whose sizes the given input lists, or has.
func convGradShape(input int) Func {
	return func(c *Context) {
		s, rank := c.In(input), 4
		if shapes.ListsSizes(c.Op) {
			s = c.ShapeFrom(input)
		}
		if strings.HasPrefix(c.Op, "Conv3D") {
			rank = 5
		}
		c.Set(0, c.Merge(s, tensor.ShapeOfRank(rank)))
	}
}

// conv2DInputGradShape allows for input_sizes that lists only the height and the width.
func conv2DInputGradShape(c *Context) {
	format := shapes.Sliding{ChannelsFirst: c.String("data_format") == "NCHW"}
	sizes, filter, dy := c.ShapeFrom(0), c.WithRank(1, 4), c.WithRank(2, 4)
	dims := []int{-1, -1, -1, -1}
	if sizes.Rank() == 2 {
		copy(dims[format.SpatialAxis(0):], sizes.Dims())
		dims[format.ChannelAxis(4)] = filter[2]
	} else if sizes = c.Merge(sizes, tensor.ShapeOfRank(4)); sizes.Rank() == 4 {
		dims = sizes.Dims()
	}
	dims[0] = c.MergeDim(dims[0], dy[0], "the batch sizes")
	c.SetDims(0, dims...)
}

func mirroredConvShape(c *Context) {
	dims, filter := c.WithRank(0, 4), len(c.Inputs)-1
	if filter == 3 {
		c.Merge(c.In(1), tensor.ShapeOf(2))
		dims[1], dims[2] = -1, -1
		if size, ok := c.Ints(1); ok && len(size) == 2 {
			dims[1], dims[2] = max(size[0], -1), max(size[1], -1)
		}
	}
	c.Merge(c.In(filter-1), tensor.ShapeOf(4, 2))
	pads, ok := c.Ints(filter - 1)
	for i := range dims {
		switch {
		case !ok || len(pads) != 8:
			dims[i] = -1
		case min(pads[2*i], pads[2*i+1]) < 0:
			c.Failf("paddings must not be negative, but are %v", pads)
		default:
			dims[i] = addDims(dims[i], pads[2*i]+pads[2*i+1])
		}
	}
	c.Set(0, convolved(c, tensor.ShapeOf(dims...), filter))
}
