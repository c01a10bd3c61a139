package shapes

import (
	"slices"
	"strings"
)

// A Convolution holds the attributes of a dense convolution over two or three axes, or of one of its gradients.
type Convolution struct {
	Sliding
	BatchDims int // the number of leading axes
	groups    int // stated by the op, or 0 if only the sizes tell
}

// ConvolutionAttrs is the part of opdef.Attrs that NewConvolution reads.
type ConvolutionAttrs interface {
	Int(name string) int
	Ints(name string) []int
	String(name string) string
}

// NewConvolution checks the attributes of an op.
func NewConvolution(op string, attrs ConvolutionAttrs) (c Convolution, err error) {
	strides, dilations, rank := attrs.Ints("strides"), attrs.Ints("dilations"), 4
	c.BatchDims = 1
	if op == "Conv" {
		if c.BatchDims, c.groups = attrs.Int("batch_dims"), attrs.Int("groups"); c.BatchDims < 0 || c.groups < 1 {
			return c, invalid("batch_dims %d must not be negative and groups %d must be positive", c.BatchDims, c.groups)
		}
	}
	if op == "Conv" && len(strides) == 5 || strings.HasPrefix(op, "Conv3D") {
		rank = 5
	}
	if len(dilations) == 0 {
		dilations = nil
	}
	c.Sliding, err = NewSliding(rank, attrs.String("data_format"), strides, dilations,
		attrs.String("padding"), attrs.Ints("explicit_paddings"))
	return c, err
}

// ListsSizes reports whether a gradient op of Conv2D or Conv3D is given a list of the gradient's sizes, not a tensor
// that has them.
func ListsSizes(op string) bool {
	return strings.HasPrefix(op, "Conv3D") == strings.HasSuffix(op, "V2")
}

// Rank returns the rank of the input and the output.
func (c *Convolution) Rank() int { return c.BatchDims + len(c.Strides) + 1 }

// Channels returns the axis of the channels in the input and the output.
func (c *Convolution) Channels() int { return c.BatchDims - 1 + c.ChannelAxis(len(c.Strides)+2) }

// Lay checks the sizes of an input and a filter, appends those of the output to dst, and fills in a window for each
// spatial axis. The input's channels may be a multiple of the filter's, which convolves them in groups.
func (c *Convolution) Lay(dst []int, windows *[3]Window, x, filter []int) ([]int, error) {
	spatial := len(c.Strides)
	if len(x) != c.Rank() || len(filter) != spatial+2 {
		return nil, invalid("the input and the filter must have ranks %d and %d, but have shapes %v and %v",
			c.Rank(), spatial+2, slices.Clone(x), slices.Clone(filter))
	}
	in, each, out := x[c.Channels()], filter[spatial], filter[spatial+1]
	switch {
	case in == 0 || each == 0 || in > 0 && each > 0 && in%each != 0:
		return nil, invalid("the input's %d channels must be a positive multiple of the filter's %d", in, each)
	case in < 0 || each < 0:
	case c.groups > 0 && in/each != c.groups:
		return nil, invalid("the input's %d channels are not %d groups of the filter's %d", in, c.groups, each)
	case out > 0 && out%(in/each) != 0:
		return nil, invalid("the %d output channels cannot be shared among %d groups", out, in/each)
	}
	dst = append(dst, x...)
	y := dst[len(dst)-len(x):]
	y[c.Channels()] = out
	for i := range spatial {
		axis := c.BatchDims - 1 + c.SpatialAxis(i)
		var err error
		if windows[i], err = c.Window(i, x[axis], filter[i]); err != nil {
			return nil, err
		}
		y[axis] = windows[i].Out
	}
	return dst, nil
}
