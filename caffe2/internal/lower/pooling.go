package lower

import (
	"math"
	"slices"
)

// maxOverlap bounds the windows that share a position in the gradient of max pooling, each of which costs some nodes.
const maxOverlap = 1 << 12

func addPooling(t table) {
	const args = windowArgs + "global_pooling "
	for _, suffix := range []string{"", "1D", "2D", "3D"} {
		t.fn("MaxPool"+suffix, 1, maxPool).takes(args)
		t.fn("MaxPool"+suffix+"Gradient", 3, maxPoolGradient).takes(args)
		t.fn("AveragePool"+suffix, 1, averagePool).takes(args + "count_include_pad")
		t.fn("AveragePool"+suffix+"Gradient", 3, averagePoolGradient).takes(args + "count_include_pad")
	}
}

// pooling returns the input, channels last, and the window, which is nil if it is the whole image.
func (c *call) pooling() (edge, *window) {
	x := c.image(c.in(0))
	if c.Bool("global_pooling", false) {
		return x, nil
	}
	w := c.window(spatial(x), repeat(0, rank(x)-2))
	c.require(slices.Max(w.dilation) == 1, "pooling cannot be dilated")
	for i, kernel := range w.kernel {
		c.require(w.head[i] < kernel, "the padding %v must be less than the kernel %v", w.head, w.kernel)
	}
	if slices.Equal(w.kernel, w.in) && slices.Max(w.out) == 1 && slices.Max(w.head) == 0 {
		return x, nil
	}
	return x, w
}

func (c *call) poolAll(op string, x edge) {
	c.set(c.ordered(c.reduce(op, x, sequence(1, rank(x)-1)...)))
}

func (c *call) pool(op string, w *window, a attrs, x edge) edge {
	if a["ksize"] = around(1, w.kernel); len(w.kernel) == 3 {
		op += "3D"
	}
	return c.node(op, a, x)
}

func maxPool(c *call) {
	x, w := c.pooling()
	if w == nil {
		c.poolAll("Max", x)
		return
	}
	a, padded := w.attrs(), w.padded(c, x, -math.MaxFloat32)
	if w.hasEmptyWindow() {
		a, padded = w.valid(), c.pad(c.resized(x, w.in), around(0, w.head), around(0, w.tail), -math.MaxFloat32)
	}
	c.set(c.lowered(c.pool("MaxPool", w, a, padded), x))
}

// hasEmptyWindow reports whether Caffe's rounding puts the last window wholly in the padding.
func (w *window) hasEmptyWindow() bool {
	for i, tail := range w.tail {
		if tail >= w.kernel[i] {
			return true
		}
	}
	return false
}

func (w *window) valid() attrs { return attrs{"strides": around(1, w.stride), "padding": "VALID"} }

// isSame reports whether the padding is what the graph's ops call SAME.
func (w *window) isSame() bool {
	for i, in := range w.in {
		if w.out[i] != (in+w.stride[i]-1)/w.stride[i] || w.head[i] != (w.head[i]+w.tail[i])/2 {
			return false
		}
	}
	return true
}

// unpadded turns means over whole windows into means over the positions inside the image, unless "count_include_pad".
func (c *call) unpadded(y edge, w *window) edge {
	if c.Bool("count_include_pad", false) {
		return y
	}
	for i, kernel := range w.kernel {
		if w.head[i] <= 0 && w.tail[i] == 0 {
			continue
		}
		inside := c.table(w.out[i], func(o int) int {
			start := o*w.stride[i] - w.head[i]
			return min(start+kernel, w.in[i]) - max(start, 0)
		})
		y = c.mul(y, c.column(c.div(c.number(y, float64(kernel)), c.cast(inside, y.DType())), rank(y)-1-i))
	}
	return y
}

func averagePool(c *call) {
	x, w := c.pooling()
	if w == nil {
		c.poolAll("Mean", x)
		return
	}
	a, y := w.valid(), c.resized(x, w.in)
	if w.isSame() && !c.Bool("count_include_pad", false) {
		a["padding"] = "SAME"
		y = c.pool("AvgPool", w, a, y)
	} else {
		y = c.unpadded(c.pool("AvgPool", w, a, c.pad(y, around(0, w.head), around(0, w.tail), 0)), w)
	}
	c.set(c.lowered(y, x))
}

// averagePoolGradient takes (X, Y, dY).
func averagePoolGradient(c *call) {
	x, w := c.pooling()
	dy := c.image(c.in(2))
	if w == nil {
		share := c.divBy(c.resized(dy, repeat(1, rank(x)-2)), product(spatial(x)))
		c.set(c.ordered(c.broadcast(share, dims(x))))
		return
	}
	before, after := around(0, w.head), around(0, w.tail)
	padded := c.pad(c.resized(x, w.in), before, after, 0)
	op, a := "AvgPoolGrad", w.valid()
	if a["ksize"] = around(1, w.kernel); len(w.kernel) == 3 {
		op = "AvgPool3DGrad"
	}
	dx := c.node(op, a, c.ints(dims(padded)...), c.unpadded(c.resized(dy, w.out), w))
	c.set(c.lowered(c.pad(dx, negated(before), negated(after), 0), x))
}

// maxPoolGradient takes (X, Y, dY). Every element that equals its window's maximum gets all of that gradient, where the
// graph's MaxPoolGrad would choose one.
func maxPoolGradient(c *call) {
	image, w := c.pooling()
	y, dy := c.image(c.in(1)), c.image(c.in(2))
	if w == nil {
		ones := repeat(1, rank(image)-2)
		c.set(c.ordered(c.keep(c.apply("Equal", image, c.resized(y, ones)), c.resized(dy, ones))))
		return
	}
	// Each pair holds, for every position of the input, the maximum and the gradient of one of the windows over it.
	x, pairs := c.resized(image, w.in), [][2]edge{{c.resized(y, w.out), c.resized(dy, w.out)}}
	for i := range w.in {
		overlap := min((w.kernel[i]+w.stride[i]-1)/w.stride[i], w.out[i])
		c.require(len(pairs)*overlap <= maxOverlap, "more than %d windows overlap", maxOverlap)
		var next [][2]edge
		for k := range overlap {
			covering := c.table(w.in[i], func(at int) int { return w.covering(i, at, k) })
			spread := func(t edge) edge { return c.pick(c.extend(t, i+1, 0, 1, 0), i+1, covering) }
			for _, pair := range pairs {
				next = append(next, [2]edge{spread(pair[0]), spread(pair[1])})
			}
		}
		pairs = next
	}
	var terms []edge
	for _, pair := range pairs {
		terms = append(terms, c.keep(c.apply("Equal", x, pair[0]), pair[1]))
	}
	c.set(c.lowered(c.fold("AddV2", terms), image))
}

// covering returns the kth window from the last that covers a position of axis i, or the number of windows if none does.
func (w *window) covering(i, at, k int) int {
	at += w.head[i]
	o := min(at/w.stride[i], w.out[i]-1) - k
	if at < 0 || o < 0 || at >= o*w.stride[i]+w.kernel[i] {
		return w.out[i]
	}
	return o
}
