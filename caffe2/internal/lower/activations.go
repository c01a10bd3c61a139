package lower

import "math"

func addActivations(t table) {
	for name, op := range map[string]string{
		"Relu": "Relu", "Sigmoid": "Sigmoid", "Tanh": "Tanh", "Softplus": "Softplus", "Exp": "Exp", "Log": "Log",
		"Sqrt": "Sqrt", "Sqr": "Square", "Negative": "Neg",
	} {
		t.fn(name, 1, unary(op)).over(0, 0)
	}
	t.fn("Abs", 1, unary("Abs"))
	t.fn("Sign", 1, unary("Sign"))
	t.fn("Not", 1, unary("LogicalNot"))
	t.fn("Swish", 1, swish)
	t.fn("Elu", 1, elu).over(0, 0).takes("alpha")
	t.fn("LeakyRelu", 1, leakyRelu).over(0, 0).takes("alpha")
	t.fn("PRelu", 2, prelu).over(0, 0).takes("order")
	t.fn("Clip", 1, clip).over(0, 0).takes("min max")
	t.fn("Logit", 1, logit).over(0, 0).takes("eps")
	t.fn("Scale", 1, func(c *call) { c.set(c.times(c.in(0), c.Float("scale", 1))) }).over(0, 0).takes("scale")
	t.fn("ReplaceNaN", 1, replaceNaN).over(0, 0).takes("value")
	t.fn("Softmax", 1, softmax).takes("axis")
	t.add("Dropout", just(1), span(1, 2), dropout).over(0, 0).takes("ratio is_test")

	for name, op := range map[string]string{"SigmoidGradient": "SigmoidGrad", "TanhGradient": "TanhGrad"} {
		t.fn(name, 2, fromOutput(func(c *call, y, dy edge) edge { return c.apply(op, y, dy) })).over(1, 0)
	}
	t.fn("ReluGradient", 2, fromOutput(reluGradient)).over(1, 0)
	t.fn("EluGradient", 2, fromOutput(eluGradient)).over(1, 0).takes("alpha")
	t.fn("LeakyReluGradient", 2, fromOutput(leakyReluGradient)).over(1, 0).takes("alpha")
	t.fn("SoftplusGradient", 2, fromOutput(softplusGradient)).over(1, 0)
	t.fn("ClipGradient", 2, fromOutput(clipGradient)).over(1, 0).takes("min max")
	t.fn("SoftmaxGradient", 2, fromOutput(softmaxGradient)).over(1, 0).takes("axis")
	t.add("DropoutGrad", span(1, 2), just(1), dropoutGradient).over(0, 0).takes("ratio is_test")
}

func unary(op string) rule { return func(c *call) { c.set(c.apply(op, c.in(0))) } }

func swish(c *call) { c.set(c.mul(c.in(0), c.apply("Sigmoid", c.in(0)))) }

func elu(c *call) {
	x, y := c.in(0), c.apply("Elu", c.in(0))
	if alpha := c.Float("alpha", 1); alpha != 1 {
		y = c.where(c.with("Less", x, 0), c.times(y, alpha), x)
	}
	c.set(y)
}

func leakyRelu(c *call) {
	c.set(c.pointwise("LeakyRelu", attrs{"alpha": c.Float("alpha", 0.01)}, c.in(0)))
}

// prelu scales negative elements by one slope, or by one for each channel.
func prelu(c *call) {
	x, slope := c.in(0), c.in(1)
	if size(slope) == 1 {
		slope = c.scalar(slope)
	} else {
		slope = c.perChannel(slope, x)
	}
	c.set(c.add(c.apply("Relu", x), c.mul(c.with("Minimum", x, 0), slope)))
}

func (c *call) clamp(x edge, lo, hi float64) edge {
	if lo == 0 && hi == 6 {
		return c.apply("Relu6", x) // which fuses into a convolution
	}
	return c.with("Maximum", c.with("Minimum", x, hi), lo)
}

func (c *call) clipBounds() (lo, hi float64) {
	return c.Float("min", -math.MaxFloat32), c.Float("max", math.MaxFloat32)
}

func clip(c *call) {
	lo, hi := c.clipBounds()
	c.set(c.clamp(c.in(0), lo, hi))
}

// logit is log(p/(1-p)) for p held at least eps away from 0 and 1.
func logit(c *call) {
	eps := c.Float("eps", 1e-6)
	p := c.clamp(c.in(0), eps, 1-eps)
	c.set(c.apply("Log", c.div(p, c.sub(c.number(p, 1), p))))
}

func replaceNaN(c *call) {
	x := c.in(0)
	c.set(c.where(c.apply("IsNan", x), c.number(x, c.Float("value", 0)), x))
}

// rows flattens x into a matrix at the argument "axis".
func (c *call) rows(x edge) edge { return c.matrix(x, c.axis(c.Int("axis", 1), rank(x))) }

// softmax normalises over all the axes from "axis" on.
func softmax(c *call) {
	c.set(c.reshape(c.apply("Softmax", c.rows(c.in(0))), dims(c.in(0))...))
}

// dropoutScale is the factor for the elements that stay.
func (c *call) dropoutScale() float64 {
	ratio := c.Float("ratio", 0.5)
	c.require(0 <= ratio && ratio <= 1, "ratio must be from 0 to 1, but is %v", ratio)
	if ratio == 1 {
		return 0
	}
	return 1 / (1 - ratio)
}

// dropout gives the result, and a mask of the elements that stay.
func dropout(c *call) {
	x, scale := c.in(0), c.dropoutScale()
	if c.Bool("is_test", false) || scale == 1 {
		c.set(x, c.filled(dims(x), c.truth()))
		return
	}
	mask := c.with("GreaterEqual", c.random("StatelessRandomUniform", dims(x)), c.Float("ratio", 0.5))
	c.set(c.keep(mask, c.times(x, scale)), mask)
}

func dropoutGradient(c *call) {
	if c.Bool("is_test", false) {
		c.set(c.in(0))
		return
	}
	c.require(c.numIn() == 2, "in training it needs the mask as a second input")
	c.set(c.keep(c.in(1), c.times(c.in(0), c.dropoutScale())))
}

// fromOutput makes the rule of a gradient whose inputs are the activation's output and the gradient of that.
func fromOutput(f func(c *call, y, dy edge) edge) rule {
	return func(c *call) { c.set(f(c, c.in(0), c.reshape(c.in(1), dims(c.in(0))...))) }
}

func reluGradient(c *call, y, dy edge) edge { return c.apply("ReluGrad", dy, y) }

func eluGradient(c *call, y, dy edge) edge {
	return c.where(c.with("Less", y, 0), c.mul(dy, c.plus(y, c.Float("alpha", 1))), dy)
}

func leakyReluGradient(c *call, y, dy edge) edge {
	return c.where(c.with("Greater", y, 0), dy, c.times(dy, c.Float("alpha", 0.01)))
}

func softplusGradient(c *call, y, dy edge) edge {
	return c.apply("Neg", c.mul(dy, c.apply("Expm1", c.apply("Neg", y))))
}

func clipGradient(c *call, y, dy edge) edge {
	lo, hi := c.clipBounds()
	return c.keep(c.apply("LogicalAnd", c.with("Greater", y, lo), c.with("Less", y, hi)), dy)
}

func softmaxGradient(c *call, y, dy edge) edge {
	p, dp := c.rows(y), c.rows(dy)
	return c.reshape(c.mul(p, c.sub(dp, c.reduce("Sum", c.mul(p, dp), 1))), dims(y)...)
}
