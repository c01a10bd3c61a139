package lower

import (
	"slices"
	"strconv"
)

func addConvolutions(t table) {
	const args = windowArgs + "dilation dilations dilation_h dilation_w group "
	for _, name := range []string{"Conv", "Conv1D", "Conv2D", "Conv3D"} {
		t.add(name, span(2, 3), just(1), conv).takes(args)
		t.add(name+"Gradient", just(3), span(1, 3), convGradient).takes(args + "no_bias")
	}
	t.add("ConvRelu", span(2, 3), just(1), func(c *call) { c.set(c.apply("Relu", c.run(conv, c.from(0)...))) }).takes(args)
	const transposeArgs = windowArgs + "adj adjs adj_h adj_w group "
	t.add("ConvTranspose", span(2, 3), just(1), convTranspose).takes(transposeArgs)
	t.add("ConvTransposeGradient", just(3), span(1, 3), convTransposeGradient).takes(transposeArgs + "no_bias")
}

// A convolution relates a channels-last input and output through a filter.
type convolution struct {
	*window
	c      *call
	groups int
	// filter is in the graph's layout: the kernel, the input channels of a group, and all output channels.
	filter edge
}

// convolution takes weights of shape [outputs, kernel..., inputs/groups].
func (c *call) convolution(w *window, weights edge) convolution {
	groups, outputs := c.Int("group", 1), dim(weights, 0)
	c.require(groups > 0 && outputs%groups == 0 && groups <= max(outputs, 1),
		"group %d does not divide the filter's first axis of %d", groups, outputs)
	c.require(slices.Equal(spatial(weights), w.kernel[len(w.kernel)+2-rank(weights):]),
		"the kernel is %v, but the filter's is %v", w.kernel, spatial(weights))
	weights = c.resized(weights, w.kernel)
	return convolution{w, c, groups, c.moveAxis(weights, 0, rank(weights)-1)}
}

func (v convolution) op(suffix string) (string, attrs) {
	a := v.attrs()
	a["dilations"] = around(1, v.dilation)
	if len(v.in) == 3 && suffix != "" {
		suffix += "V2"
	}
	return "Conv" + strconv.Itoa(len(v.in)) + "D" + suffix, a
}

func (v convolution) inputs() int { return dim(v.filter, -2) * v.groups }

func (v convolution) forward(x edge) edge {
	c := v.c
	c.require(dim(x, -1) == v.inputs(), "the input has %d channels, but the filter takes %d", dim(x, -1), v.inputs())
	op, a := v.op("")
	filter := v.filter
	if len(v.in) == 2 && v.groups > 1 && dim(filter, 2) == 1 && v.stride[0] == v.stride[1] {
		op, filter = "DepthwiseConv2dNative", c.reshape(filter, v.kernel[0], v.kernel[1], v.groups, dim(filter, 3)/v.groups)
	}
	return c.node(op, a, v.padded(c, x, 0), filter)
}

// backward is the adjoint of forward.
func (v convolution) backward(dy edge) edge {
	c := v.c
	sizes := slices.Concat([]int{dim(dy, 0)}, v.in, []int{v.inputs()})
	before, after := repeat(0, len(sizes)), repeat(0, len(sizes))
	if !v.isDirect() {
		for i := range v.in {
			sizes[i+1] += v.head[i] + v.tail[i]
			before[i+1], after[i+1] = -v.head[i], -v.tail[i]
		}
	}
	op, a := v.op("BackpropInput")
	return c.pad(c.node(op, a, c.ints(sizes...), v.filter, c.resized(dy, v.out)), before, after, 0)
}

// weightGradient returns the gradient of the weights, as a channels-last tensor.
func (v convolution) weightGradient(x, dy edge) edge {
	c := v.c
	op, a := v.op("BackpropFilter")
	filter := c.node(op, a, v.padded(c, x, 0), c.ints(dims(v.filter)...), c.resized(dy, v.out))
	return c.moveAxis(filter, rank(filter)-1, 0)
}

// operands returns the input and the weights, channels last.
func (c *call) operands() (x, weights edge) {
	x = c.image(c.in(0))
	c.requireRank(c.in(1), "the filter", rank(x), rank(x))
	return x, c.image(c.in(1))
}

// biased adds the third input, if there is one, and sets the output.
func (c *call) biased(y edge) {
	if c.numIn() == 3 {
		c.require(size(c.in(2)) == dim(y, -1), "the bias has shape %v, for %d channels", c.in(2).Shape(), dim(y, -1))
		y = c.add(y, c.reshape(c.in(2), dim(y, -1)))
	}
	c.set(c.lowered(y, c.in(0)))
}

func conv(c *call) {
	x, weights := c.operands()
	c.biased(c.convolution(c.window(spatial(x), spatial(weights)), weights).forward(x))
}

// setGradients gives (dW, db, dX), or with "no_bias" (dW, dX).
func (c *call) setGradients(dw, dy, dx edge) {
	dw, dx = c.lowered(dw, c.in(1)), c.lowered(dx, c.in(0))
	if c.Bool("no_bias", false) {
		c.set(dw, dx)
		return
	}
	c.set(dw, c.reshape(c.reduce("Sum", dy, sequence(0, rank(dy)-1)...), dim(dy, -1)), dx)
}

// convGradient takes (X, W, dY).
func convGradient(c *call) {
	x, weights := c.operands()
	v, dy := c.convolution(c.window(spatial(x), spatial(weights)), weights), c.image(c.in(2))
	c.setGradients(v.weightGradient(x, dy), dy, v.backward(dy))
}

// transposed returns the convolution whose adjoint ConvTranspose is, and the padding to apply to the adjoint's result.
func (c *call) transposed(x, weights edge) (v convolution, before, after []int) {
	c.requireRank(x, "the input", 4, 4)
	c.require(dim(x, -1) == dim(weights, 0), "the input has %d channels, but the filter takes %d", dim(x, -1),
		dim(weights, 0))
	ones := []int{1, 1}
	w := &window{
		kernel: c.perAxis("kernel", spatial(weights), 1), stride: c.perAxis("stride", ones, 1), dilation: ones,
		head: []int{0, 0}, tail: []int{0, 0}, in: []int{0, 0}, out: spatial(x),
	}
	head, tail := c.padding(2, 0)
	adjust := c.perAxis("adj", []int{0, 0}, 0)
	before, after = repeat(0, 4), repeat(0, 4)
	for i := range 2 {
		w.in[i] = (w.out[i]-1)*w.stride[i] + w.kernel[i]
		if crop := tail[i] - adjust[i]; crop >= 0 && head[i]+crop < w.in[i] {
			w.head[i], w.tail[i], w.in[i] = head[i], crop, w.in[i]-head[i]-crop
		} else {
			before[i+1], after[i+1] = -head[i], -crop
		}
	}
	return c.convolution(w, weights), before, after
}

func convTranspose(c *call) {
	x, weights := c.operands()
	v, before, after := c.transposed(x, weights)
	c.biased(c.pad(v.backward(x), before, after, 0))
}

func negated(list []int) []int {
	for i := range list {
		list[i] = -list[i]
	}
	return list
}

// convTransposeGradient takes (X, W, dY).
func convTransposeGradient(c *call) {
	x, weights := c.operands()
	v, before, after := c.transposed(x, weights)
	c.requireRank(c.in(2), "the gradient", 4, 4)
	dy := c.image(c.in(2))
	inner := c.pad(dy, negated(before), negated(after), 0)
	c.setGradients(v.weightGradient(inner, x), dy, v.forward(inner))
}
