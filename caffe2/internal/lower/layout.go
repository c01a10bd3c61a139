package lower

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// toLast moves the channels of x from axis 1 to the end.
func (c *call) toLast(x edge) edge {
	if twin, ok := c.twins[x]; ok {
		return twin
	}
	return c.moveAxis(x, 1, rank(x)-1)
}

// toFirst undoes toLast, and remembers where its result came from.
func (c *call) toFirst(x edge) edge {
	first := c.moveAxis(x, rank(x)-1, 1)
	if first != x {
		c.twins[first] = x
	}
	return first
}

// isNHWC reads the argument "order".
func (c *call) isNHWC() bool {
	order := c.Text("order", "NCHW")
	c.require(slices.Contains([]string{"NCHW", "NHWC", "nchw", "nhwc"}, order),
		"order must be NCHW or NHWC, but is %q", order)
	return order == "NHWC" || order == "nhwc"
}

// channelAxis returns the axis of x that holds its channels.
func (c *call) channelAxis(x edge) int {
	c.requireRank(x, "the input", 2, tensor.MaxRank)
	if c.isNHWC() {
		return rank(x) - 1
	}
	return 1
}

// image returns a tensor of the operator's order with its channels last.
func (c *call) image(x edge) edge {
	c.requireRank(x, "an image or filter", 3, 5)
	if c.isNHWC() {
		return x
	}
	return c.toLast(x)
}

// ordered undoes image.
func (c *call) ordered(x edge) edge {
	if c.isNHWC() {
		return x
	}
	return c.toFirst(x)
}

// perChannel shapes v, which has an element for each channel of x, to broadcast against x.
func (c *call) perChannel(v, x edge) edge {
	axis := c.channelAxis(x)
	c.require(size(v) == dim(x, axis), "a parameter has shape %v, but the input has %d channels", v.Shape(), dim(x, axis))
	return c.column(v, rank(x)-axis)
}

// A view presents operands in the layout in which they were computed.
type view struct {
	c       *call
	rank    int
	flipped bool
}

func (c *call) viewOf(xs ...edge) view {
	v := view{c: c}
	for _, x := range xs {
		v.rank = max(v.rank, rank(x))
	}
	v.flipped = slices.ContainsFunc(xs, func(x edge) bool { return rank(x) == v.rank && c.twins[x].Op != nil })
	return v
}

func (v view) enter(x edge) edge {
	if !v.flipped || rank(x) == 0 {
		return x
	}
	return v.c.toLast(v.c.reshape(x, append(repeat(1, v.rank-rank(x)), dims(x)...)...))
}

func (v view) enterAll(xs []edge) graph.List {
	list := make(graph.List, len(xs))
	for i, x := range xs {
		list[i] = v.enter(x)
	}
	return list
}

func (v view) leave(x edge) edge {
	if !v.flipped {
		return x
	}
	return v.c.toFirst(x)
}

func (v view) axis(axis int) int {
	switch {
	case !v.flipped || axis == 0:
		return axis
	case axis == 1:
		return v.rank - 1
	}
	return axis - 1
}

// order rearranges a list that has an entry for each axis.
func (v view) order(list []int) []int {
	moved := make([]int, len(list))
	for axis, entry := range list {
		moved[v.axis(axis)] = entry
	}
	return moved
}

// pointwise adds an element-wise op, whose operands broadcast.
func (c *call) pointwise(op string, a attrs, xs ...edge) edge {
	v := c.viewOf(xs...)
	var inputs []graph.Input
	for _, x := range xs {
		inputs = append(inputs, v.enter(x))
	}
	return v.leave(c.node(op, a, inputs...))
}

func (c *call) apply(op string, xs ...edge) edge { return c.pointwise(op, nil, xs...) }
func (c *call) add(a, b edge) edge               { return c.apply("AddV2", a, b) }
func (c *call) sub(a, b edge) edge               { return c.apply("Sub", a, b) }
func (c *call) mul(a, b edge) edge               { return c.apply("Mul", a, b) }
func (c *call) times(x edge, k float64) edge     { return c.mul(x, c.number(x, k)) }
func (c *call) plus(x edge, k float64) edge      { return c.add(x, c.number(x, k)) }
func (c *call) where(test, a, b edge) edge       { return c.apply("SelectV2", test, a, b) }

// div rounds integers towards zero.
func (c *call) div(a, b edge) edge {
	if a.DType().IsInteger() {
		return c.apply("TruncateDiv", a, b)
	}
	return c.apply("RealDiv", a, b)
}

// divBy divides x by a count.
func (c *call) divBy(x edge, n int) edge { return c.div(x, c.number(x, float64(n))) }

// with applies a binary op to x and a number.
func (c *call) with(op string, x edge, k float64) edge { return c.apply(op, x, c.number(x, k)) }

// keep returns x where test holds, and zero elsewhere.
func (c *call) keep(test, x edge) edge { return c.where(test, x, c.number(x, 0)) }

// fold combines xs from the left with a binary op.
func (c *call) fold(op string, xs []edge) edge {
	result := xs[0]
	for _, x := range xs[1:] {
		result = c.apply(op, result, x)
	}
	return result
}

func (c *call) cast(x edge, dtype tensor.DType) edge {
	if x.DType() == dtype {
		return x
	}
	return c.pointwise("Cast", attrs{"DstT": dtype}, x)
}

// reduce applies Sum, Mean or the like, and keeps the axes with size 1. As in Caffe2, the mean of nothing is zero.
func (c *call) reduce(op string, x edge, axes ...int) edge {
	if len(axes) == 0 {
		return x
	}
	if size(x) == 0 && op == "Mean" {
		op = "Sum"
	}
	v, moved := c.viewOf(x), make([]int, len(axes))
	for i, axis := range axes {
		moved[i] = v.axis(axis)
	}
	return v.leave(c.node(op, attrs{"keep_dims": true}, v.enter(x), c.ints(moved...)))
}

// total reduces all of x to a scalar.
func (c *call) total(op string, x edge) edge {
	return c.scalar(c.reduce(op, x, sequence(0, rank(x))...))
}

// sumTo adds up x along the axes on which like was broadcast.
func (c *call) sumTo(x, like edge) edge {
	var axes []int
	for axis, extra := 0, rank(x)-rank(like); axis < rank(x); axis++ {
		if dim(x, axis) != 1 && (axis < extra || dim(like, axis-extra) == 1) {
			axes = append(axes, axis)
		}
	}
	return c.reshape(c.reduce("Sum", x, axes...), dims(like)...)
}

func (c *call) concat(axis int, xs ...edge) edge {
	if len(xs) == 1 {
		return xs[0]
	}
	v := c.viewOf(xs...)
	return v.leave(c.node("ConcatV2", nil, v.enterAll(xs), c.index(v.axis(axis))))
}

func (c *call) slice(x edge, begin, sizes []int) edge {
	if slices.Equal(sizes, dims(x)) {
		return x
	}
	v := c.viewOf(x)
	return v.leave(c.node("Slice", nil, v.enter(x), c.ints(v.order(begin)...), c.ints(v.order(sizes)...)))
}

// narrow returns n positions of one axis.
func (c *call) narrow(x edge, axis, start, n int) edge {
	begin, sizes := repeat(0, rank(x)), dims(x)
	begin[axis], sizes[axis] = start, n
	return c.slice(x, begin, sizes)
}

// pick returns the positions of one axis that a vector lists.
func (c *call) pick(x edge, axis int, indices edge) edge {
	v := c.viewOf(x)
	return v.leave(c.node("GatherV2", nil, v.enter(x), indices, c.index(v.axis(axis))))
}

// pad surrounds each axis with a value. A negative amount crops.
func (c *call) pad(x edge, before, after []int, value float64) edge {
	v, sizes := c.viewOf(x), dims(x)
	begin, amounts := make([]int, len(sizes)), make([]int, 2*len(sizes))
	for axis := range sizes {
		begin[axis], sizes[axis] = max(-before[axis], 0), sizes[axis]+before[axis]+after[axis]
		c.require(sizes[axis] >= 0, "the padding removes more than all of shape %v", x.Shape())
		amounts[2*v.axis(axis)], amounts[2*v.axis(axis)+1] = max(before[axis], 0), max(after[axis], 0)
	}
	switch table := c.reshape(c.ints(amounts...), len(sizes), 2); {
	case !slices.ContainsFunc(amounts, func(n int) bool { return n > 0 }):
	case value == 0:
		x = v.leave(c.node("Pad", nil, v.enter(x), table))
	default:
		x = v.leave(c.node("PadV2", nil, v.enter(x), table, c.number(x, value)))
	}
	return c.slice(x, begin, sizes)
}

// extend pads one axis.
func (c *call) extend(x edge, axis, head, tail int, value float64) edge {
	before, after := repeat(0, rank(x)), repeat(0, rank(x))
	before[axis], after[axis] = head, tail
	return c.pad(x, before, after, value)
}
