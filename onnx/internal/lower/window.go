package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

// A window slides along one spatial axis, which has the given margin.
type window struct {
	margin
	size, stride, dilation int
}

func (w window) extent() int { return (w.size-1)*w.dilation + 1 }

// windows reads the strides, dilations and pads for windows of the given sizes, on the axes from first on.
func (n *node) windows(sizes []int, first int) []window {
	rank := len(sizes)
	strides, dilations, pads := n.intsOr("strides", rank, 1), n.intsOr("dilations", rank, 1), n.intsOr("pads", 2*rank, 0)
	return each(upTo(rank), func(i int) window {
		before, after := checkSize("pads", pads[i], 0), checkSize("pads", pads[rank+i], 0)
		return window{
			margin{first + i, n.integer(before), n.integer(after)}, checkSize("kernel_shape", sizes[i], 1),
			checkSize("strides", strides[i], 1), checkSize("dilations", dilations[i], 1),
		}
	})
}

func (n *node) autoPad() string {
	return n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
}

// share divides total between the two ends of w. What is odd goes after if upper is set.
func (w *window) share(total *value, upper bool) {
	half := total.div(2)
	w.before, w.after = total.sub(half), half
	if upper {
		w.before, w.after = w.after, w.before
	}
}

// windowsOver is [node.windows] for an image that is channels-last, with auto_pad applied.
func (n *node) windowsOver(x *value, sizes []int) []window {
	windows, mode := n.windows(sizes, 1), n.autoPad()
	for i := range windows {
		switch w := &windows[i]; mode {
		case "VALID":
			w.share(n.integer(0), true)
		case "SAME_UPPER", "SAME_LOWER":
			total := n.integer(w.extent() - 1)
			if size := x.dim(w.axis); w.stride > 1 {
				total = size.divUp(w.stride).sub(1).mul(w.stride).add(w.extent()).sub(size).max(0)
			}
			w.share(total, mode == "SAME_UPPER")
		}
	}
	return windows
}

// positions returns how many windows fit an axis of the given size with its margin.
func (w window) positions(size *value) *value {
	return size.add(w.before).add(w.after).add(w.stride - w.extent()).div(w.stride).max(0)
}

// taps returns, for each of count windows, the indices that it reads in the padded axis.
func (w window) taps(count *value) *value {
	b := count.b
	return b.count(count).mul(w.stride).unsqueeze(1).add(b.count(w.size).mul(w.dilation))
}

func marginsOf(windows []window) []margin {
	return each(windows, func(w window) margin { return w.margin })
}

// asPlanar returns an image with one spatial axis as one with two, with the windows to match and the way back.
func asPlanar(x *value, windows []window) (*value, []window, func(*value) *value) {
	if len(windows) != 1 {
		return x, windows, func(y *value) *value { return y }
	}
	zero, w := x.b.integer(0), windows[0]
	w.axis = 2
	flat := window{margin{1, zero, zero}, 1, 1, 1}
	return x.settled().unsqueeze(1), []window{flat, w}, func(y *value) *value { return y.squeeze(1) }
}

// perAxis lists a property of windows as TensorFlow's attributes do, with 1 for the batch and the channels.
func perAxis(windows []window, property func(window) int) []int {
	return slices.Concat([]int{1}, each(windows, property), []int{1})
}

func sizesOf(windows []window) []int { return perAxis(windows, func(w window) int { return w.size }) }
func stridesOf(windows []window) []int {
	return perAxis(windows, func(w window) int { return w.stride })
}
func dilationsOf(windows []window) []int {
	return perAxis(windows, func(w window) int { return w.dilation })
}

// knownMargins returns the amounts before and after each window's axis, if all are constants.
func knownMargins(windows []window) ([]int, bool) {
	var amounts []*value
	for _, w := range windows {
		amounts = append(amounts, w.before, w.after)
	}
	return knownInts(amounts)
}

// padded returns x and the attributes for an op with two spatial axes to pad it with zeros. Where the op cannot, x is
// padded with filler.
func padded(x *value, windows []window, filler *value) (*value, attrs) {
	if amounts, ok := knownMargins(windows); ok && len(windows) == 2 && !allEqual(amounts, 0) {
		return x, attrs{"padding": "EXPLICIT", "explicit_paddings": slices.Concat([]int{0, 0}, amounts, []int{0, 0})}
	}
	return x.pad(filler, marginsOf(windows)...), attrs{"padding": "VALID"}
}

// image returns input i channels-last, for windows of the attribute kernel_shape, which it also returns.
func (n *node) image(i int) (*value, []int) {
	n.require("kernel_shape")
	sizes := n.ints("kernel_shape")
	if len(sizes) == 0 || len(sizes) > tensor.MaxRank/4 {
		invalid("kernel_shape has %d sizes", len(sizes))
	}
	return n.inRank(i, len(sizes)+2).channelsLast(), sizes
}
