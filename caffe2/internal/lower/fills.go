package lower

import (
	"math"

	"github.com/weft/weft/tensor"
)

func addFills(t table) {
	fill := func(name string, inputs int, r rule) *Operator {
		return t.add(name, span(0, inputs), just(1), r).over(0, 0).takes("shape extra_shape input_as_shape")
	}
	fill("ConstantFill", 2, constantFill).takes("value dtype")
	fill("GivenTensorFill", 1, func(c *call) { givenFill(c.dtypeArg("dtype"))(c) }).takes("values dtype")
	for name, dtype := range map[string]tensor.DType{
		"Int": tensor.Int32, "Int16": tensor.Int16, "Int64": tensor.Int64, "Double": tensor.Float64, "Bool": tensor.Bool,
		"String": tensor.String,
	} {
		fill("GivenTensor"+name+"Fill", 1, givenFill(dtype)).takes("values")
	}
	fill("UniformFill", 3, uniformFill).takes("min max")
	fill("UniformIntFill", 3, uniformIntFill).takes("min max")
	fill("GaussianFill", 1, gaussianFill).takes("mean std")
	fill("XavierFill", 1, xavierFill)
	fill("MSRAFill", 1, msraFill)
}

func (c *call) truth() edge { return c.constant(tensor.Scalar(true)) }

// fillShape returns the argument "shape"; or the shape, or with "input_as_shape" the value, of the first input, followed
// by "extra_shape".
func (c *call) fillShape() []int {
	sizes := c.Ints("shape")
	if c.numIn() > 0 {
		c.require(len(sizes) == 0, "it cannot have both an input and the argument shape")
		if sizes = dims(c.in(0)); c.Bool("input_as_shape", false) {
			sizes = c.intsIn(0)
		}
		sizes = append(sizes, c.Ints("extra_shape")...)
	}
	c.count(sizes...)
	return sizes
}

// constantFill takes its dtype from the kind of its value, unless "dtype" says otherwise.
func constantFill(c *call) {
	given, dtype := c.Find("value"), c.dtypeArg("dtype")
	isInt := given != nil && given.I != nil
	if isInt && !c.Has("dtype") {
		dtype = tensor.Int64
	}
	var value edge
	switch {
	case c.numIn() == 2:
		value = c.scalar(c.in(1))
	case dtype == tensor.String:
		value = c.constant(tensor.Scalar(c.Text("value", "")))
	case isInt:
		value = c.constant(tensor.Scalar(given.GetI()))
	default:
		value = c.constant(tensor.Scalar(given.GetF()))
	}
	c.set(c.filled(c.fillShape(), c.cast(value, dtype)))
}

func givenFill(dtype tensor.DType) rule {
	return func(c *call) {
		c.require(c.Has("values"), "it needs the argument values")
		var values *tensor.Dense
		switch given := c.Find("values"); {
		case dtype == tensor.String:
			values = tensor.Vector(c.Texts("values")...)
		case len(given.GetFloats()) > 0:
			values = tensor.Vector(given.GetFloats()...)
		default:
			values = tensor.Vector(given.GetInts()...)
		}
		sizes := c.fillShape()
		c.require(product(sizes) == values.Len(), "%d values do not fill shape %v", values.Len(), sizes)
		values, err := values.Reshape(sizes...)
		c.check(err)
		c.set(c.cast(c.constant(values), dtype))
	}
}

func (c *call) random(op string, sizes []int) edge {
	return c.node(op, attrs{"dtype": tensor.Float32}, c.ints(sizes...), c.seed())
}

func (c *call) uniform(sizes []int, lo, hi edge) edge {
	return c.add(c.mul(c.random("StatelessRandomUniform", sizes), c.sub(hi, lo)), lo)
}

func (c *call) float(v float64) edge { return c.constant(tensor.Scalar(float32(v))) }

// fillRange returns the bounds of a uniform fill, from its inputs or else its arguments.
func (c *call) fillRange(dtype tensor.DType) (lo, hi edge) {
	c.require(c.numIn() != 2, "it takes min and max as two inputs after the first, or as two arguments")
	if c.numIn() == 3 {
		return c.cast(c.scalar(c.in(1)), dtype), c.cast(c.scalar(c.in(2)), dtype)
	}
	from, to := c.Float("min", 0), c.Float("max", 1)
	c.require(from < to, "min must be less than max, but they are %v and %v", from, to)
	return c.cast(c.constant(tensor.Scalar(from)), dtype), c.cast(c.constant(tensor.Scalar(to)), dtype)
}

func uniformFill(c *call) {
	lo, hi := c.fillRange(tensor.Float32)
	c.set(c.uniform(c.fillShape(), lo, hi))
}

// uniformIntFill includes both bounds.
func uniformIntFill(c *call) {
	lo, hi := c.fillRange(tensor.Int64)
	c.set(c.cast(c.node("StatelessRandomUniformInt", nil, c.ints(c.fillShape()...), c.seed(), lo, c.plus(hi, 1)),
		tensor.Int32))
}

func gaussianFill(c *call) {
	c.set(c.plus(c.times(c.random("StatelessRandomNormal", c.fillShape()), c.Float("std", 1)), c.Float("mean", 0)))
}

// fan returns the shape to fill, and its number of elements for each position of an axis.
func (c *call) fan(axis int) ([]int, float64) {
	sizes := c.fillShape()
	c.require(len(sizes) > axis, "shape %v has too few dimensions", sizes)
	return sizes, float64(product(sizes) / max(sizes[axis], 1))
}

// xavierFill is uniform with variance 1/fan-in.
func xavierFill(c *call) {
	sizes, fanIn := c.fan(0)
	bound := math.Sqrt(3 / fanIn)
	c.set(c.uniform(sizes, c.float(-bound), c.float(bound)))
}

// msraFill is normal with variance 2/fan-out.
func msraFill(c *call) {
	sizes, fanOut := c.fan(1)
	c.set(c.times(c.random("StatelessRandomNormal", sizes), math.Sqrt(2/fanOut)))
}
