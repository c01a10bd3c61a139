package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// A Context is a shape function's view of a node. It remembers the first error, and its methods then return
// harmless values, so a shape function reads straight through without checking each step. Sizes of -1 are unknown.
type Context struct {
	*Node
	outs []Fact
	err  error
}

// Check records err, and reports whether there has been no error so far.
func (c *Context) Check(err error) bool {
	if c.err == nil {
		c.err = err
	}
	return c.err == nil
}

// Failf records an InvalidArgument error.
func (c *Context) Failf(format string, a ...any) { c.Check(args.Invalid(format, a...)) }

// In returns the shape of input i.
func (c *Context) In(i int) tensor.Shape { return c.Inputs[i].Shape }

// WithRank requires input i to have the given rank, and returns that many sizes, which the caller may change.
func (c *Context) WithRank(i, rank int) []int {
	s := c.In(i)
	if s.Rank() == rank {
		return s.Dims()
	}
	if s.Rank() >= 0 {
		c.Failf("input %d must have rank %d, but has shape %v", i, rank, s)
	}
	return tensor.ShapeOfRank(rank).Dims()
}

// MinRank requires input i to have at least the given rank. It returns the sizes, which the caller may change, and
// whether the rank is known and sufficient.
func (c *Context) MinRank(i, rank int) ([]int, bool) {
	s := c.In(i)
	if s.Rank() >= rank {
		return s.Dims(), true
	}
	if s.Rank() >= 0 {
		c.Failf("input %d must have rank %d or more, but has shape %v", i, rank, s)
	}
	return nil, false
}

// MaxRank requires input i to have at most the given rank.
func (c *Context) MaxRank(i, rank int) {
	if s := c.In(i); s.Rank() > rank {
		c.Failf("input %d must have rank %d or less, but has shape %v", i, rank, s)
	}
}

// Scalars requires the given inputs to have rank 0.
func (c *Context) Scalars(inputs ...int) {
	for _, i := range inputs {
		c.WithRank(i, 0)
	}
}

// Merge requires two shapes to agree, and returns all that they state.
func (c *Context) Merge(a, b tensor.Shape) tensor.Shape {
	merged, err := a.Merge(b)
	c.Check(err)
	return merged
}

// MergeDim requires two sizes to agree, and returns the one that is known. The error calls them what.
func (c *Context) MergeDim(a, b int, what string) int {
	if a >= 0 && b >= 0 && a != b {
		c.Failf("%s differ: %d and %d", what, a, b)
	}
	return max(a, b, -1)
}

// Broadcast returns the shape that a and b broadcast to.
func (c *Context) Broadcast(a, b tensor.Shape) tensor.Shape {
	if a.Rank() < 0 || b.Rank() < 0 {
		return tensor.Shape{}
	}
	dims, err := shapes.Broadcast(nil, a.Dims(), b.Dims())
	if !c.Check(err) {
		return tensor.Shape{}
	}
	return tensor.ShapeOf(dims...)
}

// Ints returns the elements of integer input i, which the caller may change, if they are all known.
func (c *Context) Ints(i int) ([]int, bool) {
	values, ok := c.Inputs[i].ints()
	if !ok || slices.Contains(values, Unknown) {
		return nil, false
	}
	return values, true
}

// IntValue returns the value of integer input i, if it has one element and that is known.
func (c *Context) IntValue(i int) (int, bool) {
	if c.In(i).Len() != 1 {
		return 0, false
	}
	values, ok := c.Ints(i)
	if !ok {
		return 0, false
	}
	return values[0], true
}

// SizeFrom returns the size that input i holds, which must not be negative, or -1 if it is not known.
func (c *Context) SizeFrom(i int) int {
	size, ok := c.IntValue(i)
	if !ok {
		return -1
	}
	if size < 0 {
		c.Failf("input %d is a size, but is %d", i, size)
	}
	return max(size, -1)
}

// ShapeFrom returns the shape that input i holds: a vector of sizes in which -1 is unknown, or the scalar -1 for an
// unknown rank.
func (c *Context) ShapeFrom(i int) tensor.Shape {
	c.MaxRank(i, 1)
	values, ok := c.Inputs[i].ints()
	switch {
	case c.In(i).Rank() != 1:
		if v, ok := c.IntValue(i); ok && v != -1 {
			c.Failf("input %d is a shape, so it must be a vector or the scalar -1, not the scalar %d", i, v)
		}
		return tensor.Shape{}
	case !ok:
		return tensor.ShapeOfRank(c.In(i).Dim(0))
	case slices.ContainsFunc(values, func(v int) bool { return v < -1 && v != Unknown }):
		c.Failf("input %d is a shape, but has a size below -1", i)
	}
	return tensor.ShapeOf(values...)
}

// ints returns a copy of the elements of an integer tensor, some perhaps Unknown, if their number is known and small.
func (f *Fact) ints() ([]int, bool) {
	switch n := f.Shape.Len(); {
	case !f.DType.IsInteger() || n < 0:
		return nil, false
	case f.Value != nil:
		return args.AppendInts(make([]int, 0, n), f.Value), true
	case f.Partial != nil:
		return slices.Clone(f.Partial), true
	case n <= tensor.MaxRank:
		return slices.Repeat([]int{Unknown}, n), true
	}
	return nil, false
}

// Set gives output o a shape.
func (c *Context) Set(o int, s tensor.Shape) {
	if s.Rank() > tensor.MaxRank {
		c.Failf("output %d would have rank %d, above the limit of %d", o, s.Rank(), tensor.MaxRank)
	}
	c.outs[o].Shape = s
}

// SetDims gives output o a shape of known rank.
func (c *Context) SetDims(o int, dims ...int) { c.Set(o, tensor.ShapeOf(dims...)) }

// SetHandle describes the tensors inside output o, a resource or variant.
func (c *Context) SetHandle(o int, contents ...tensor.Spec) { c.outs[o].Handle = contents }

// Forward makes all that is known of input i, its value included, true of output o.
func (c *Context) Forward(o, i int) {
	dtype := c.outs[o].DType
	c.outs[o] = c.Inputs[i]
	c.outs[o].DType = dtype
}

// setValue makes output o a constant.
func (c *Context) setValue(o int, value *tensor.Dense) {
	c.outs[o].Shape, c.outs[o].Value, c.outs[o].Partial = value.Shape(), value, nil
}

// setInts states the elements of output o, some perhaps Unknown. Its shape must have been set.
func (c *Context) setInts(o int, values []int) {
	out := &c.outs[o]
	if c.err != nil || out.Shape.Len() != len(values) || out.DType != tensor.Int32 && out.DType != tensor.Int64 {
		return
	}
	for i, v := range values {
		if out.DType == tensor.Int32 && int(int32(v)) != v {
			values[i] = Unknown
		}
	}
	switch {
	case slices.Contains(values, Unknown):
		out.Partial = values
	case out.DType == tensor.Int32:
		c.setValue(o, intTensor[int32](values, out.Shape))
	default:
		c.setValue(o, intTensor[int64](values, out.Shape))
	}
}

func intTensor[T int32 | int64](values []int, shape tensor.Shape) *tensor.Dense {
	data := make([]T, len(values))
	for i, v := range values {
		data[i] = T(v)
	}
	t, _ := tensor.FromSlice(data, shape.Dims()...) // The caller has matched the lengths.
	return t
}

// Unchanged is the shape function of an op whose first output has the shape of its first input.
func Unchanged(c *Context) {
	c.Set(0, c.In(0))
	c.SetHandle(0, c.Inputs[0].Handle...)
}

// scalarOutputs is the shape function of an op all of whose outputs are scalars.
func scalarOutputs(c *Context) {
	for o := range c.outs {
		c.SetDims(o)
	}
}

// addDims returns a+b, or -1 if either is unknown or the sum overflows.
func addDims(a, b int) int {
	if a < 0 || b < 0 {
		return -1
	}
	return max(a+b, -1)
}

// mulDims returns a×b, or -1 if that is unknown or overflows.
func mulDims(a, b int) int {
	if a == 0 || b == 0 {
		return 0
	}
	return tensor.ShapeOf(a, b).Len()
}

// joinShapes returns the shape with the axes of each in turn.
func joinShapes(parts ...tensor.Shape) tensor.Shape {
	var dims []int
	for _, s := range parts {
		if s.Rank() < 0 {
			return tensor.Shape{}
		}
		dims = append(dims, s.Dims()...)
	}
	return tensor.ShapeOf(dims...)
}

// dropAxes returns s without its first n axes, or an unknown shape if it may not have that many.
func dropAxes(s tensor.Shape, n int) tensor.Shape {
	if n < 0 || s.Rank() < n {
		return tensor.Shape{}
	}
	return tensor.ShapeOf(s.Dims()[n:]...)
}
