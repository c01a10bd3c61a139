package lower

import "github.com/weft/weft/grad"

// addDerived adds the gradient operators that come from differentiating the translation of their forward operator.
func addDerived(t table) {
	t.fn("AbsGradient", 2, derived(unary("Abs"), 1, 0))
	t.fn("LogitGradient", 2, derived(logit, 1, 0)).takes("eps")
	t.fn("SwishGradient", 3, derived(swish, 2, 0)).over(2, 0)
	t.fn("NormalizeGradient", 2, derived(normalize, 1, 0)).takes("axis")
	t.fn("LRNGradient", 3, derived(localResponseNorm, 2, 0)).takes("size alpha beta bias order")
	t.add("PReluGradient", just(4), just(2), derived(prelu, 1, 2, 3)).takes("order")
	t.add("InstanceNormGradient", span(4, 6), just(3), derived(instanceNorm, 3, 0, 1, 2)).takes("epsilon order")
	t.add("GroupNormGradient", just(6), just(3), derived(groupNorm, 0, 1, 2, 3)).takes("group epsilon order")
	t.add("LayerNormGradient", span(5, 6), span(1, 3), layerNormGradient).takes("axis epsilon elementwise_affine")
	t.fn("PadImageGradient", 1, padImageGradient).takes(padImageArgs)
	for name, forward := range map[string]rule{"ResizeNearest": resizeNearest, "UpsampleBilinear": upsampleBilinear} {
		t.add(name+"Gradient", span(2, 3), just(1), func(c *call) {
			c.differentiate(forward, c.in(0), c.from(1))
		}).takes("height_scale width_scale order")
	}
}

// derived makes the rule of a gradient, given the positions among its inputs of dY and of the forward inputs.
func derived(forward rule, dy int, inputs ...int) rule {
	return func(c *call) {
		var xs []edge
		for _, i := range inputs {
			xs = append(xs, c.in(i))
		}
		c.differentiate(forward, c.in(dy), xs)
	}
}

// differentiate makes each output the gradient of one of the first inputs of a rule.
func (c *call) differentiate(forward rule, dy edge, inputs []edge) {
	xs := inputs[:min(len(c.outputs), len(inputs))]
	for i, x := range xs {
		xs[i] = c.node("Identity", nil, x) // Otherwise the rule could read a twin in its place.
	}
	y, s := c.run(forward, inputs...), c.scope()
	gradients := grad.Of(s, []edge{y}, xs, grad.Seeds(c.reshape(dy, dims(y)...)), grad.ZerosIfUnconnected())
	c.check(s.Err())
	for i, g := range gradients {
		c.outputs[i] = c.reshape(g, dims(xs[i])...)
	}
}

// layerNormGradient takes (dY, Y, mean, deviation, X) and perhaps the scale. No gradient depends on the bias, so the
// scale stands in for it.
func layerNormGradient(c *call) {
	inputs := c.from(4)
	if len(inputs) == 2 {
		inputs = append(inputs, inputs[1])
	}
	c.differentiate(layerNorm, c.in(0), inputs)
}

// padImageGradient takes only dY. Padding is linear, so any input of the right shape will do.
func padImageGradient(c *call) {
	dy := c.in(0)
	sizes, first := dims(dy), c.heightAxis(dy)
	head, tail := c.padding(2, -maxExtent)
	for i := range 2 {
		sizes[first+i] -= head[i] + tail[i]
	}
	c.differentiate(padImage, dy, []edge{c.filled(sizes, c.number(dy, 0))})
}
