package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addImages(t table) {
	t.fn("NCHW2NHWC", 1, func(c *call) {
		c.requireRank(c.in(0), "the input", 3, tensor.MaxRank)
		c.set(c.toLast(c.in(0)))
	})
	t.fn("NHWC2NCHW", 1, func(c *call) {
		c.requireRank(c.in(0), "the input", 3, tensor.MaxRank)
		c.set(c.toFirst(c.in(0)))
	})
	t.fn("ChannelShuffle", 1, channelShuffle(false)).takes("group order")
	t.fn("ChannelShuffleGradient", 1, channelShuffle(true)).takes("group order")
	t.fn("PadImage", 1, padImage).takes(padImageArgs)
	t.add("ResizeNearest", span(1, 2), just(1), resizeNearest).takes("height_scale width_scale order")
	t.add("UpsampleBilinear", span(1, 2), just(1), upsampleBilinear).takes("height_scale width_scale")
}

// channelShuffle interleaves the groups of channels, or undoes that.
func channelShuffle(undo bool) rule {
	return func(c *call) {
		x, groups := c.in(0), c.Int("group", 1)
		v := c.viewOf(x)
		axis, x := v.axis(c.channelAxis(x)), v.enter(x)
		channels := dim(x, axis)
		c.require(groups > 0 && channels%groups == 0, "group %d does not divide %d channels", groups, channels)
		grid := []int{groups, channels / groups}
		if undo {
			slices.Reverse(grid)
		}
		grouped := c.reshape(x, slices.Replace(dims(x), axis, axis+1, grid...)...)
		c.set(v.leave(c.reshape(c.moveAxis(grouped, axis, axis+1), dims(x)...)))
	}
}

// heightAxis returns the first of the two spatial axes of x.
func (c *call) heightAxis(x edge) int {
	c.requireRank(x, "the input", 4, 4)
	if c.isNHWC() {
		return 1
	}
	return 2
}

const padImageArgs = "mode value order pad pads pad_t pad_l pad_b pad_r"

// padImage pads with a constant, a reflection or the edge. Negative padding crops.
func padImage(c *call) {
	x, mode := c.in(0), c.Text("mode", "constant")
	c.require(mode == "constant" || mode == "reflect" || mode == "edge",
		"mode must be constant, reflect or edge, but is %q", mode)
	first := c.heightAxis(x)
	head, tail := c.padding(2, -maxExtent)
	if mode == "constant" {
		before, after := repeat(0, 4), repeat(0, 4)
		copy(before[first:], head)
		copy(after[first:], tail)
		c.set(c.pad(x, before, after, c.Float("value", 0)))
		return
	}
	for i := range 2 {
		n := dim(x, first+i)
		x = c.pick(x, first+i, c.table(n+head[i]+tail[i], func(at int) int {
			if at -= head[i]; mode == "edge" {
				return min(max(at, 0), n-1)
			}
			at = max(at, -at)
			return min(at, 2*n-2-at)
		}))
	}
	c.set(x)
}

// scaledSizes returns the height and width of a resized image, and their scales, from a second input or the arguments.
func (c *call) scaledSizes(in []int) (sizes []int, scales []float32) {
	scales = []float32{float32(c.Float("height_scale", 1)), float32(c.Float("width_scale", 1))}
	if c.numIn() == 2 {
		var err error
		scales, err = tensor.Data[float32](c.value(1))
		c.check(err)
		c.require(len(scales) == 2, "the scales must be two numbers, but are %d", len(scales))
	}
	for i, scale := range scales {
		scaled := float32(in[i]) * scale
		c.require(scale > 0 && scaled <= maxExtent, "a scale of %v is not positive, or makes the image too large", scale)
		sizes = append(sizes, int(scaled))
	}
	return sizes, scales
}

func resizeNearest(c *call) {
	x := c.in(0)
	first := c.heightAxis(x)
	sizes, scales := c.scaledSizes(dims(x)[first:])
	for i, scale := range scales {
		last := dim(x, first+i) - 1
		x = c.pick(x, first+i, c.table(sizes[i], func(at int) int { return min(int(float32(at)/scale), last) }))
	}
	c.set(x)
}

// upsampleBilinear keeps the corner pixels in place.
func upsampleBilinear(c *call) {
	c.requireRank(c.in(0), "the input", 4, 4)
	x := c.toLast(c.in(0))
	sizes, _ := c.scaledSizes(spatial(x))
	c.set(c.toFirst(c.node("ResizeBilinear", attrs{"align_corners": true}, x, c.ints(sizes...))))
}
