package lower

import "slices"

const windowArgs = "order legacy_pad kernel kernels kernel_h kernel_w stride strides stride_h stride_w " +
	"pad pads pad_t pad_l pad_b pad_r "

// The values of the argument "legacy_pad".
const (
	padExplicit = iota
	padValid
	padSame
	padCaffe // Caffe's pooling, which rounds the output size up
)

// maxExtent bounds kernels, strides and padding, so that arithmetic on them cannot overflow.
const maxExtent = 1 << 24

// A window is the geometry of a convolution or pooling, with an entry for each spatial axis. A one-dimensional window
// is given a leading axis of size 1, because the graph's ops have two or three.
type window struct {
	kernel, stride, dilation []int
	// head and tail are the padding, of which tail is no more than the last window reaches. A negative head crops.
	head, tail []int
	in, out    []int
}

// perAxis reads an argument that is spelled "names", "name", or "name_h" and "name_w".
func (c *call) perAxis(name string, fallback []int, least int) []int {
	values := c.Ints(name + "s")
	switch {
	case len(values) > 0:
	case c.Has(name):
		values = repeat(c.Int(name, 0), len(fallback))
	case c.Has(name+"_h", name+"_w"):
		values = []int{c.Int(name+"_h", 0), c.Int(name+"_w", 0)}
	default:
		values = fallback
	}
	c.require(len(values) == len(fallback) && slices.Min(values) >= least && slices.Max(values) <= maxExtent,
		"%s is %v, but needs %d values from %d to %d", name, values, len(fallback), least, maxExtent)
	return values
}

// padding reads the explicit padding of n axes.
func (c *call) padding(n, least int) (head, tail []int) {
	fallback := repeat(0, 2*n)
	if n == 2 && c.Has("pad_t", "pad_l", "pad_b", "pad_r") {
		fallback = []int{c.Int("pad_t", 0), c.Int("pad_l", 0), c.Int("pad_b", 0), c.Int("pad_r", 0)}
	}
	pads := c.perAxis("pad", fallback, least)
	return pads[:n:n], pads[n:]
}

// spatial returns the sizes between the batch and the channels of a channels-last tensor.
func spatial(x edge) []int { return dims(x)[1 : rank(x)-1] }

// window reads the geometry for an input of the given sizes. The kernel defaults to the given one.
func (c *call) window(in, kernel []int) *window {
	n := len(in)
	w := &window{
		in: in, out: make([]int, n), kernel: c.perAxis("kernel", kernel, 1),
		stride: c.perAxis("stride", repeat(1, n), 1), dilation: c.perAxis("dilation", repeat(1, n), 1),
	}
	w.head, w.tail = c.padding(n, 0)
	mode := c.Int("legacy_pad", padExplicit)
	c.require(padExplicit <= mode && mode <= padCaffe, "legacy_pad must be from 0 to 3, but is %d", mode)
	for i := range n {
		w.fit(i, mode)
		c.require(w.out[i] > 0, "a kernel of %v does not fit in an input of %v with its padding", w.kernel, in)
		w.tail[i] = max((w.out[i]-1)*w.stride[i]+w.reach(i)-in[i]-w.head[i], 0)
	}
	w.lift()
	return w
}

// reach is the number of positions that the dilated kernel spans.
func (w *window) reach(i int) int { return (w.kernel[i]-1)*w.dilation[i] + 1 }

// fit sets the head padding and the output size of an axis.
func (w *window) fit(i, mode int) {
	in, stride := w.in[i], w.stride[i]
	switch mode {
	case padValid:
		w.head[i], w.tail[i] = 0, 0
	case padSame:
		needed := ((in+stride-1)/stride-1)*stride + w.reach(i) - in
		w.head[i], w.tail[i] = needed/2, needed-needed/2
	case padCaffe:
		w.tail[i] = w.head[i] + stride - 1
	}
	if room := in + w.head[i] + w.tail[i] - w.reach(i); room >= 0 {
		w.out[i] = room/stride + 1
	}
	if mode == padCaffe && w.head[i] > 0 && (w.out[i]-1)*stride >= in+w.head[i] {
		w.out[i]--
	}
}

func (w *window) lift() {
	if len(w.in) > 1 {
		return
	}
	for _, list := range []*[]int{&w.kernel, &w.stride, &w.dilation, &w.in, &w.out} {
		*list = []int{1, (*list)[0]}
	}
	w.head, w.tail = []int{0, w.head[0]}, []int{0, w.tail[0]}
}

// around returns list between two copies of v, which stand for the batch and the channels.
func around(v int, list []int) []int { return slices.Concat([]int{v}, list, []int{v}) }

// resized gives a channels-last tensor other spatial sizes, to add or drop the axis that lift adds.
func (c *call) resized(x edge, sizes []int) edge {
	return c.reshape(x, slices.Concat([]int{dim(x, 0)}, sizes, []int{dim(x, -1)})...)
}

// lowered returns x, a channels-last result, with the rank and order of like.
func (c *call) lowered(x, like edge) edge {
	return c.ordered(c.resized(x, spatial(x)[rank(x)-rank(like):]))
}

// isDirect reports whether the graph's ops can do the padding themselves.
func (w *window) isDirect() bool { return len(w.in) == 2 && slices.Min(w.head) >= 0 }

// attrs returns the strides and padding for an op on the result of padded.
func (w *window) attrs() attrs {
	a := attrs{"strides": around(1, w.stride), "padding": "VALID"}
	if w.isDirect() && max(slices.Max(w.head), slices.Max(w.tail)) > 0 {
		a["padding"], a["explicit_paddings"] = "EXPLICIT", []int{0, 0, w.head[0], w.tail[0], w.head[1], w.tail[1], 0, 0}
	}
	return a
}

// padded applies the padding that attrs cannot express.
func (w *window) padded(c *call, x edge, value float64) edge {
	if x = c.resized(x, w.in); w.isDirect() {
		return x
	}
	return c.pad(x, around(0, w.head), around(0, w.tail), value)
}
