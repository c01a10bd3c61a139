package lower

import "strings"

const broadcastArgs = "broadcast axis axis_str order"

func addArithmetic(t table) {
	for name, op := range map[string]string{
		"Add": "AddV2", "Sub": "Sub", "Mul": "Mul", "And": "LogicalAnd", "Or": "LogicalOr", "Xor": "NotEqual",
	} {
		t.fn(name, 2, binary(op)).over(0, 0).over(1, 0).takes(broadcastArgs)
	}
	for name, op := range map[string]string{
		"EQ": "Equal", "NE": "NotEqual", "LT": "Less", "LE": "LessEqual", "GT": "Greater", "GE": "GreaterEqual",
	} {
		t.fn(name, 2, binary(op)).takes(broadcastArgs)
	}
	t.fn("Div", 2, divide).over(0, 0).takes(broadcastArgs)
	t.add("Pow", span(1, 2), just(1), power).over(0, 0).over(1, 0).takes("exponent " + broadcastArgs)
	for name, op := range map[string]string{"Sum": "AddV2", "Max": "Maximum", "Min": "Minimum"} {
		t.add(name, span(1, Many), just(1), variadic(op)).over(0, 0)
	}
	t.add("Mean", span(1, Many), just(1), mean).over(0, 0)
	t.add("WeightedSum", span(2, Many), just(1), weightedSum).over(0, 0)
	t.fn("Where", 3, where).over(2, 0).takes("broadcast_on_rows")

	t.add("AddGradient", just(3), just(2), binaryGradient(addGradient)).over(0, 0).over(0, 1).takes(broadcastArgs)
	t.add("SubGradient", just(3), just(2), binaryGradient(subGradient)).over(0, 0).over(0, 1).takes(broadcastArgs)
	t.add("MulGradient", just(3), just(2), binaryGradient(mulGradient)).over(0, 0).over(0, 1).takes(broadcastArgs)
	t.add("DivGradient", span(3, 4), just(2), divGradient).over(0, 0).takes(broadcastArgs)
	t.add("MaxGradient", span(3, Many), span(1, Many), extremeGradient)
	t.add("MinGradient", span(3, Many), span(1, Many), extremeGradient)
	t.add("MeanGradient", just(1), span(1, Many), meanGradient).over(0, 0)
	t.add("WeightedSumGradient", span(3, Many), span(1, Many), weightedSumGradient).takes("grad_on_w")
}

// align shapes b to broadcast against a. With the argument "broadcast", b's axes match a run of a's that starts at
// "axis", or ends at the last, and the result has a's shape. Without it they broadcast as in NumPy.
func (c *call) align(a, b edge) edge {
	if !c.Bool("broadcast", false) {
		return b
	}
	if size(b) == 1 {
		return c.scalar(b)
	}
	axis := c.Int("axis", -1)
	if letter := c.Text("axis_str", ""); letter != "" && axis == -1 {
		axis = strings.Index(c.Text("order", "NCHW"), letter)
		c.require(len(letter) == 1 && axis >= 0, "axis_str must be one letter of the order, but is %q", letter)
	}
	if axis == -1 {
		axis = rank(a) - rank(b)
	}
	sizes := dims(b)
	for len(sizes) > 0 && sizes[len(sizes)-1] == 1 {
		sizes = sizes[:len(sizes)-1]
	}
	fits := axis >= 0 && axis <= rank(a)-len(sizes)
	for i := 0; fits && i < len(sizes); i++ {
		fits = sizes[i] == 1 || sizes[i] == dim(a, axis+i)
	}
	c.require(fits, "shape %v does not broadcast to %v at axis %d", b.Shape(), a.Shape(), axis)
	return c.reshape(b, append(sizes, repeat(1, rank(a)-axis-len(sizes))...)...)
}

func binary(op string) rule {
	return func(c *call) { c.set(c.apply(op, c.in(0), c.align(c.in(0), c.in(1)))) }
}

func divide(c *call) { c.set(c.div(c.in(0), c.align(c.in(0), c.in(1)))) }

func power(c *call) {
	if c.numIn() == 2 {
		binary("Pow")(c)
		return
	}
	c.require(c.Has("exponent"), "it needs the argument exponent or a second input")
	c.set(c.with("Pow", c.in(0), c.Float("exponent", 0)))
}

func variadic(op string) rule {
	return func(c *call) {
		c.requireSameDims(c.from(0)...)
		c.set(c.fold(op, c.from(0)))
	}
}

func mean(c *call) { c.set(c.divBy(c.run(variadic("AddV2"), c.from(0)...), c.numIn())) }

// weighted sums inputs that alternate between a tensor and its weight. The terms take the given sizes.
func (c *call) weighted(inputs []edge, sizes []int) edge {
	c.require(len(inputs)%2 == 0, "each tensor must be followed by its weight")
	var terms []edge
	for i := 0; i < len(inputs); i += 2 {
		terms = append(terms, c.mul(c.reshape(inputs[i], sizes...), c.cast(c.scalar(inputs[i+1]), inputs[i].DType())))
	}
	return c.fold("AddV2", terms)
}

func weightedSum(c *call) { c.set(c.weighted(c.from(0), dims(c.in(0)))) }

func where(c *call) {
	test, a, b := c.in(0), c.in(1), c.in(2)
	if c.Bool("broadcast_on_rows", false) {
		c.require(rank(test) == 1 && dim(test, 0) == dim(a, 0), "a condition of shape %v does not match the rows of %v",
			test.Shape(), a.Shape())
		test = c.broadcast(c.column(test, rank(a)), dims(a))
	}
	c.requireSameDims(test, a, b)
	c.set(c.where(test, a, b))
}

// binaryGradient makes the rule of an operator that takes the gradient of a result, and the two operands.
func binaryGradient(f func(c *call, dy, a, b edge) (da, db edge)) rule {
	return func(c *call) {
		a, b := c.in(1), c.align(c.in(1), c.in(2))
		da, db := f(c, c.in(0), a, b)
		c.set(c.sumTo(da, a), c.reshape(c.sumTo(db, b), dims(c.in(2))...))
	}
}

func addGradient(_ *call, dy, _, _ edge) (da, db edge) { return dy, dy }
func subGradient(c *call, dy, _, _ edge) (da, db edge) { return dy, c.apply("Neg", dy) }
func mulGradient(c *call, dy, a, b edge) (da, db edge) { return c.mul(dy, b), c.mul(dy, a) }

// divGradient takes (dY, A, B, Y), or in older nets (B, Y, dY).
func divGradient(c *call) {
	in := c.from(0)
	if len(in) == 3 {
		in = []edge{in[2], in[1], in[0], in[1]}
	}
	c.inputs = in
	binaryGradient(func(c *call, dy, _, b edge) (da, db edge) {
		return c.div(dy, b), c.apply("Neg", c.div(c.mul(dy, in[3]), b))
	})(c)
}

// extremeGradient takes (Y, dY, X...), and gives dY to every input that equals Y.
func extremeGradient(c *call) {
	var gradients []edge
	for _, x := range c.from(2) {
		gradients = append(gradients, c.keep(c.apply("Equal", x, c.in(0)), c.in(1)))
	}
	c.set(gradients...)
}

func meanGradient(c *call) {
	share := c.times(c.in(0), 1/float64(len(c.outputs)))
	for i := range c.outputs {
		c.outputs[i] = share
	}
}

// weightedSumGradient takes dY and the sum's inputs, and gives the gradients of the tensors and then of the weights.
func weightedSumGradient(c *call) {
	var tensors, weights []edge
	dy, in := c.in(0), c.from(1)
	for i := 0; i+1 < len(in); i += 2 {
		tensors = append(tensors, c.mul(dy, c.scalar(in[i+1])))
		weights = append(weights, c.reshape(c.total("Sum", c.mul(dy, in[i])), 1))
	}
	c.set(append(tensors, weights...)...)
}
