package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// sizesAsInts returns sizes as the elements of a tensor.
func sizesAsInts(sizes ...int) []int {
	for i, size := range sizes {
		if size < 0 {
			sizes[i] = Unknown
		}
	}
	return sizes
}

// keepInts states that output 0 has the elements of input 0 in the same order.
func (c *Context) keepInts() {
	if in := c.Inputs[0]; in.Partial != nil {
		c.setInts(0, slices.Clone(in.Partial))
	}
}

// smallInts returns the elements of integer input i, some perhaps Unknown, if it is small and any may be known.
func (c *Context) smallInts(i int) ([]int, bool) {
	if c.In(i).Len() > maxIntegers {
		return nil, false
	}
	return c.Inputs[i].ints()
}

// axisFrom returns the axis that input i names among rank axes, counted from the front, if both are known.
func (c *Context) axisFrom(i, rank int) (int, bool) {
	axis, ok := c.IntValue(i)
	if !ok || rank < 0 {
		return 0, false
	}
	axis, err := shapes.Axis(axis, rank)
	return axis, c.Check(err)
}

func shapeOpShape(c *Context) {
	for i := range c.Inputs {
		c.SetDims(i, c.In(i).Rank())
		c.setInts(i, sizesAsInts(c.In(i).Dims()...))
	}
}

func sizeOpShape(c *Context) {
	c.SetDims(0)
	c.setInts(0, sizesAsInts(c.In(0).Len()))
}

func rankOpShape(c *Context) {
	c.SetDims(0)
	c.setInts(0, sizesAsInts(c.In(0).Rank()))
}

func reshapeShape(c *Context) {
	in, out := c.In(0), c.ShapeFrom(1)
	c.Set(0, out)
	c.SetHandle(0, c.Inputs[0].Handle...)
	dims := out.Dims()
	free := slices.Index(dims, -1)
	if !in.IsKnown() || out.Rank() < 0 || slices.Contains(dims[free+1:], -1) {
		return
	}
	// A size that is merely unknown follows from the others as -1 does, unless one of those is 0.
	_, constant := c.Ints(1)
	if free >= 0 && slices.Contains(dims, 0) && (!constant || in.Len() != 0) {
		return
	}
	if c.Check(array.CompleteShape(dims, in.Dims())) {
		c.SetDims(0, dims...)
		c.keepInts()
	}
}

func squeezeShape(c *Context) {
	in, axes := c.In(0), c.Attrs.Ints("squeeze_dims")
	if in.Rank() < 0 || len(axes) == 0 && !in.IsKnown() {
		return
	}
	dims, err := shapes.Squeeze(nil, in.Dims(), axes)
	c.Check(err)
	c.SetDims(0, dims...)
	c.keepInts()
}

func expandDimsShape(c *Context) {
	in := c.In(0)
	c.SetHandle(0, c.Inputs[0].Handle...)
	if c.Inputs[1].Value != nil && c.In(1).Len() != 1 {
		c.Failf("dim must be one integer, but has shape %v", c.In(1))
	}
	if in.Rank() < 0 {
		return
	}
	c.Set(0, tensor.ShapeOfRank(in.Rank()+1))
	if axis, ok := c.axisFrom(1, in.Rank()+1); ok {
		c.SetDims(0, slices.Insert(in.Dims(), axis, 1)...)
		c.keepInts()
	}
}

func transposeShape(c *Context) {
	in := c.In(0)
	perm, ok := c.Ints(1)
	if !ok || in.Rank() == 0 {
		if c.Set(0, tensor.ShapeOfRank(in.Rank())); in.Rank() < 0 {
			c.Set(0, tensor.ShapeOfRank(c.In(1).Len()))
		}
		return
	}
	dims := c.WithRank(0, len(perm))
	for i, axis := range perm {
		axis, err := shapes.Axis(axis, len(dims))
		if !c.Check(err) {
			return
		}
		perm[i] = dims[axis]
	}
	c.SetDims(0, perm...)
}

// pairsFrom returns the elements of input i, a matrix with two columns and a row for each of rows axes. If rows is
// -1 the matrix may tell it; if it does not, the result is false.
func (c *Context) pairsFrom(i, rows int) ([]int, bool) {
	dims := c.WithRank(i, 2)
	c.MergeDim(dims[1], 2, "the columns of the paddings and a pair")
	rows = c.MergeDim(dims[0], rows, "the rows of the paddings and the axes to pad")
	if c.err != nil || rows < 0 || rows > tensor.MaxRank {
		return nil, false
	}
	pairs, ok := c.Inputs[i].ints()
	if !ok {
		return slices.Repeat([]int{Unknown}, 2*rows), true
	}
	if slices.ContainsFunc(pairs, func(p int) bool { return p < 0 && p != Unknown }) {
		c.Failf("input %d must not be negative", i)
	}
	return pairs, c.err == nil
}

func padShape(c *Context) {
	pads, ok := c.pairsFrom(1, c.In(0).Rank())
	if !ok {
		return
	}
	dims := c.WithRank(0, len(pads)/2)
	for i, d := range dims {
		dims[i] = addDims(d, addDims(pads[2*i], pads[2*i+1]))
	}
	c.SetDims(0, dims...)
}

func tileShape(c *Context) {
	rank := c.MergeDim(c.WithRank(1, 1)[0], c.In(0).Rank(), "the length of multiples and the input's rank")
	c.Set(0, tensor.ShapeOfRank(rank))
	multiples := c.ShapeFrom(1)
	if c.err != nil || rank < 0 || rank > tensor.MaxRank {
		return
	}
	dims := c.WithRank(0, rank)
	for i, d := range dims {
		dims[i] = mulDims(d, multiples.Dim(i))
	}
	c.SetDims(0, dims...)
}

func broadcastToShape(c *Context) {
	c.WithRank(1, 1)
	in, out := c.In(0), c.ShapeFrom(1)
	if out.Rank() < 0 {
		return
	}
	c.MaxRank(0, out.Rank())
	dims := out.Dims()
	for i := 1; i <= min(in.Rank(), len(dims)); i++ {
		if size := in.Dim(-i); size > 1 {
			dims[len(dims)-i] = c.MergeDim(size, dims[len(dims)-i], "the sizes of the input and its broadcast")
		}
	}
	c.SetDims(0, dims...)
}

func mirrorPadGradShape(c *Context) {
	pads, ok := c.pairsFrom(1, c.In(0).Rank())
	if !ok {
		return
	}
	dims := c.WithRank(0, len(pads)/2)
	for i, d := range dims {
		margin := addDims(pads[2*i], pads[2*i+1])
		if dims[i] = d - margin; min(d, margin) < 0 {
			dims[i] = -1
		} else if dims[i] < 0 {
			c.Failf("axis %d of shape %v is shorter than its paddings", i, c.In(0))
		}
	}
	c.SetDims(0, dims...)
}

func bitcastShape(c *Context) {
	if c.In(0).Rank() >= 0 {
		dims, err := array.BitcastDims(nil, c.In(0).Dims(), c.Type("T"), c.Type("type"))
		c.Check(err)
		c.SetDims(0, dims...)
	}
}

func reverseShape(c *Context) {
	in, n := c.In(0), c.WithRank(1, 1)[0]
	c.Set(0, in)
	if c.Op == "Reverse" {
		c.Set(0, c.Merge(in, tensor.ShapeOfRank(n)))
		return
	}
	axes, ok := c.Ints(1)
	for i := 0; ok && in.Rank() >= 0 && i < len(axes) && c.err == nil; i++ {
		axis, err := shapes.Axis(axes[i], in.Rank())
		if axes[i] = axis; c.Check(err) && slices.Contains(axes[:i], axis) {
			c.Failf("axis %d is listed twice", axis)
		}
	}
}

func reverseSequenceShape(c *Context) {
	batches, dims := c.WithRank(1, 1)[0], c.In(0).Dims()
	seq, batch := c.Int("seq_dim"), c.Int("batch_dim")
	switch {
	case c.In(0).Rank() < 0:
	case max(seq, batch) >= len(dims):
		c.Failf("seq_dim %d and batch_dim %d must be axes of shape %v", seq, batch, c.In(0))
	case batch >= 0:
		dims[batch] = c.MergeDim(dims[batch], batches, "the batch and the length of seq_lengths")
		c.SetDims(0, dims...)
	}
}

func rollShape(c *Context) {
	c.MinRank(0, 1)
	c.MaxRank(1, 1)
	c.MaxRank(2, 1)
	c.Merge(c.In(1), c.In(2))
	c.Set(0, c.In(0))
}
