package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/tensor"
)

// constShape leaves a large value undecoded unless it holds indices and is already packed, which makes decoding free.
func constShape(c *Context) {
	value := c.Attrs["value"].GetTensor()
	shape, err := tensor.ShapeFromProto(value.GetTensorShape())
	if !c.Check(err) {
		return
	}
	c.Set(0, shape)
	if shape.Len() > maxIntegers && (len(value.GetTensorContent()) == 0 || !c.Outputs[0].IsInteger()) {
		return
	}
	// A malformed value is an error of the runs that need it.
	if t, err := c.Tensor("value"); err == nil && t.DType() == c.Outputs[0] {
		c.setValue(0, t)
	}
}

func placeholderShape(c *Context) { c.Set(0, c.Shape("shape")) }

// placeholderWithDefaultShape states nothing that follows from the default, which a feed replaces.
func placeholderWithDefaultShape(c *Context) {
	c.Merge(c.In(0), c.Shape("shape"))
	c.Set(0, c.Shape("shape"))
}

func identityShape(c *Context) {
	for i := range c.Outputs {
		c.Forward(i, i)
	}
}

func shapeFromFirstInput(c *Context) { c.Set(0, c.ShapeFrom(0)) }

func fillShape(c *Context) {
	c.WithRank(0, 1)
	c.Scalars(1)
	dims, _ := c.Inputs[0].ints()
	if slices.ContainsFunc(dims, func(d int) bool { return d < 0 && d != Unknown }) {
		c.Failf("dims must not be negative")
	}
	c.Set(0, c.ShapeFrom(0))
	c.SetHandle(0, c.Inputs[1].Handle...)
}

func rangeShape(c *Context) {
	c.Scalars(0, 1, 2)
	n := -1
	if start, limit, delta := c.Inputs[0].Value, c.Inputs[1].Value, c.Inputs[2].Value; start != nil && limit != nil &&
		delta != nil {
		var err error
		n, err = array.RangeLen(start, limit, delta)
		c.Check(err)
	}
	c.SetDims(0, n)
}

func linSpaceShape(c *Context) {
	c.Scalars(0, 1, 2)
	n := c.SizeFrom(2)
	if n == 0 {
		c.Failf("num must be positive, but is 0")
	}
	c.SetDims(0, n)
}

func oneHotShape(c *Context) {
	axis, depth, dims := c.Int("axis"), c.SizeFrom(1), c.In(0).Dims()
	if axis < -1 || c.In(0).Rank() >= 0 && axis > len(dims) {
		c.Failf("axis must be -1 or a place among the axes of shape %v, but is %d", c.In(0), axis)
	}
	if c.err != nil || c.In(0).Rank() < 0 {
		return
	}
	if axis == -1 {
		axis = len(dims)
	}
	c.SetDims(0, slices.Insert(dims, axis, depth)...)
}

func ensureShapeShape(c *Context) {
	c.Forward(0, 0)
	c.Set(0, c.Merge(c.In(0), c.Shape("shape")))
}
