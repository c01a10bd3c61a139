package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// joinInts states that output 0 holds the inputs in [first, end), seen as matrices of so many rows, side by side.
func (c *Context) joinInts(first, end, rows int) {
	n := c.outs[0].Shape.Len()
	if n <= 0 || n > maxIntegers || c.err != nil {
		return
	}
	values, at := make([]int, n), 0
	for i := first; i < end; i++ {
		part, ok := c.Inputs[i].ints()
		if !ok {
			return
		}
		width := len(part) / rows
		for row := range rows {
			copy(values[row*(n/rows)+at:], part[row*width:][:width])
		}
		at += width
	}
	c.setInts(0, values)
}

// cutInts states that the outputs hold successive parts of input i, if that is a vector.
func (c *Context) cutInts(i int) {
	values, ok := c.smallInts(i)
	for o := 0; ok && c.err == nil && c.In(i).Rank() == 1 && o < len(c.outs); o++ {
		n := c.outs[o].Shape.Len()
		if n < 0 {
			return
		}
		c.setInts(o, values[:n:n])
		values = values[n:]
	}
}

func packShape(c *Context) {
	var each tensor.Shape
	for i := range c.Inputs {
		each = c.Merge(each, c.In(i))
	}
	c.SetHandle(0, packedHandle(c.Inputs)...)
	if each.Rank() < 0 {
		return
	}
	axis, err := shapes.Axis(c.Int("axis"), each.Rank()+1)
	if !c.Check(err) {
		return
	}
	c.SetDims(0, slices.Insert(each.Dims(), axis, len(c.Inputs))...)
	c.joinInts(0, len(c.Inputs), shapes.Product(each.Dims()[:axis]))
}

// packedHandle returns what is true of the contents of all the inputs.
func packedHandle(inputs []Fact) []tensor.Spec {
	common := slices.Clone(inputs[0].Handle)
	for _, in := range inputs[1:] {
		if !slices.EqualFunc(common, in.Handle, func(a, b tensor.Spec) bool { return a.DType == b.DType }) {
			return nil
		}
		for i, spec := range in.Handle {
			common[i].Shape = common[i].Shape.Relax(spec.Shape)
		}
	}
	return common
}

func unpackShape(c *Context) {
	dims, ok := c.MinRank(0, 1)
	if !ok {
		return
	}
	axis, err := shapes.Axis(c.Int("axis"), len(dims))
	if !c.Check(err) {
		return
	}
	c.MergeDim(dims[axis], len(c.outs), "the size of the axis and num")
	each := tensor.ShapeOf(slices.Delete(dims, axis, axis+1)...)
	for o := range c.outs {
		c.Set(o, each)
		c.SetHandle(o, c.Inputs[0].Handle...)
	}
	c.cutInts(0)
}

// concatShape joins the inputs in [first, end) along the axis that another input names.
func concatShape(c *Context, first, end, axisInput int) {
	c.Scalars(axisInput)
	rank := -1
	for i := first; i < end; i++ {
		rank = c.MergeDim(rank, c.In(i).Rank(), "the ranks of the values")
	}
	if rank == 0 {
		c.Failf("scalars cannot be concatenated; Pack joins them")
	}
	c.Set(0, tensor.ShapeOfRank(rank))
	axis, ok := c.axisFrom(axisInput, rank)
	if !ok {
		return
	}
	dims := c.WithRank(first, rank)
	for i := first + 1; i < end; i++ {
		for a, d := range c.WithRank(i, rank) {
			if a == axis {
				dims[a] = addDims(dims[a], d)
			} else {
				dims[a] = c.MergeDim(dims[a], d, "the sizes of the values along another axis")
			}
		}
	}
	c.SetDims(0, dims...)
	c.joinInts(first, end, shapes.Product(dims[:axis]))
}

// splitAxis gives every output the rank of input i, and returns the axis that another input names, if it is known.
func splitAxis(c *Context, i, axisInput int) (int, bool) {
	for o := range c.outs {
		c.Set(o, tensor.ShapeOfRank(c.In(i).Rank()))
	}
	return c.axisFrom(axisInput, c.In(i).Rank())
}

func splitShape(c *Context) {
	axis, ok := splitAxis(c, 1, 0)
	if !ok {
		return
	}
	dims := c.In(1).Dims()
	if dims[axis] >= 0 {
		if dims[axis]%len(c.outs) != 0 {
			c.Failf("cannot split axis %d of shape %v into %d equal parts", axis, c.In(1), len(c.outs))
		}
		dims[axis] /= len(c.outs)
	}
	for o := range c.outs {
		c.SetDims(o, dims...)
	}
	c.cutInts(1)
}

func splitVShape(c *Context) {
	axis, ok := splitAxis(c, 0, 2)
	if !ok {
		return
	}
	dims := c.In(0).Dims()
	sizes, ok := c.Ints(1)
	if ok {
		c.MergeDim(len(sizes), len(c.outs), "the length of size_splits and num_split")
		ok = c.Check(shapes.Sections(sizes, dims[axis]))
	}
	for o := range c.outs {
		if dims[axis] = -1; ok {
			dims[axis] = sizes[o]
		}
		c.SetDims(o, dims...)
	}
	c.cutInts(0)
}

func parallelConcatShape(c *Context) {
	shape := c.Shape("shape")
	if !shape.IsKnown() || shape.Rank() < 1 {
		c.Failf("shape must be fully known and have rank 1 or more, but is %v", shape)
	}
	for i := range c.Inputs {
		c.Merge(c.In(i), joinShapes(tensor.ShapeOf(1), dropAxes(shape, 1)))
	}
	c.Set(0, shape)
}

// sliceOfData returns the shape of input data after the axes of input indices, with which it must start.
func sliceOfData(c *Context, data, indices int) tensor.Shape {
	n := c.In(indices).Rank()
	if dims, ok := c.MinRank(data, max(n, 0)); ok && n >= 0 {
		c.Merge(tensor.ShapeOf(dims[:n]...), c.In(indices))
	}
	return dropAxes(c.In(data), n)
}

func dynamicPartitionShape(c *Context) {
	each := joinShapes(tensor.ShapeOf(-1), sliceOfData(c, 0, 1))
	for o := range c.outs {
		c.Set(o, each)
	}
}

func dynamicStitchShape(c *Context) {
	var each tensor.Shape
	n, height := len(c.Inputs)/2, 0
	for i := range n {
		each = c.Merge(each, sliceOfData(c, n+i, i))
		rows, ok := c.Ints(i)
		switch {
		case !ok:
			height = -1
		case height >= 0 && len(rows) > 0:
			height = max(height, slices.Max(rows)+1)
		}
	}
	c.Set(0, joinShapes(tensor.ShapeOf(height), each))
}
