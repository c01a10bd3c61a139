package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// spanInts states that output 0 holds the elements of input 0 that a span for each axis selects.
func (c *Context) spanInts(spans []shapes.Span) {
	values, ok := c.smallInts(0)
	if !ok || c.err != nil || len(values) == 0 {
		return
	}
	picked := []int{0}
	for axis, span := range spans {
		if span.Len < 0 || span.Start < 0 {
			return
		}
		var next []int
		for _, at := range picked {
			for k := range span.Len {
				next = append(next, at*c.In(0).Dim(axis)+span.Start+k*span.Step)
			}
		}
		picked = next
	}
	for i, at := range picked {
		picked[i] = values[at]
	}
	c.setInts(0, picked)
}

// vectorFrom returns the n elements of integer input i, with Unknown for those that are not known.
func (c *Context) vectorFrom(i, n int) []int {
	if values, ok := c.smallInts(i); ok && len(values) == n {
		return values
	}
	return slices.Repeat([]int{Unknown}, n)
}

func sliceShape(c *Context) {
	rank := c.MergeDim(c.WithRank(1, 1)[0], c.WithRank(2, 1)[0], "the lengths of begin and size")
	rank = c.MergeDim(rank, c.In(0).Rank(), "the length of begin and the input's rank")
	if c.err != nil || rank < 0 || rank > tensor.MaxRank {
		return
	}
	begin, sizes := c.vectorFrom(1, rank), c.vectorFrom(2, rank)
	spans, inside := make([]shapes.Span, rank), true
	for i, d := range c.WithRank(0, rank) {
		switch {
		case sizes[i] == -1 && begin[i] >= 0 && d >= 0:
			if sizes[i] = d - begin[i]; sizes[i] < 0 {
				c.Failf("begin[%d] is %d, beyond the input's shape %v", i, begin[i], c.In(0))
			}
		case sizes[i] < -1 && sizes[i] != Unknown:
			c.Failf("size[%d] is %d, but must be at least -1", i, sizes[i])
		}
		spans[i] = shapes.Span{Start: begin[i], Step: 1, Len: sizes[i]}
		inside = inside && begin[i] >= 0 && sizes[i] <= d-begin[i]
	}
	c.SetDims(0, sizes...)
	if inside {
		c.spanInts(spans)
	}
}

func stridedSliceShape(c *Context) {
	n := -1
	for i := 1; i <= 3; i++ {
		n = c.MergeDim(n, c.WithRank(i, 1)[0], "the lengths of begin, end and strides")
	}
	c.SetHandle(0, c.Inputs[0].Handle...)
	if c.err != nil || c.In(0).Rank() < 0 || n < 0 || n > tensor.MaxRank {
		return
	}
	spans, dims, err := array.SliceMasks(c.Attrs).Resolve(nil, nil, c.In(0).Dims(),
		c.vectorFrom(1, n), c.vectorFrom(2, n), c.vectorFrom(3, n))
	if c.Check(err) {
		c.SetDims(0, dims...)
		c.spanInts(spans)
	}
}

func gatherOpShape(c *Context) {
	params, indices := c.In(0), c.In(1)
	c.MinRank(0, 1)
	c.SetHandle(0, c.Inputs[0].Handle...)
	axis, known := 0, true
	if len(c.Inputs) > 2 {
		c.Scalars(2)
		axis, known = c.IntValue(2)
	}
	batchDims := c.Int("batch_dims")
	if !known {
		if batchDims < 0 {
			batchDims += indices.Rank()
		}
		if params.Rank() >= 0 && indices.Rank() >= 0 && batchDims >= 0 {
			c.Set(0, tensor.ShapeOfRank(params.Rank()+indices.Rank()-1-batchDims))
		}
		return
	}
	c.Set(0, gatherShape(c, params, indices, axis, batchDims))

	values, okValues := c.smallInts(0)
	picked, okIndices := c.smallInts(1)
	if !okValues || !okIndices || params.Rank() != 1 {
		return
	}
	for i, at := range picked {
		if picked[i] = Unknown; 0 <= at && at < len(values) {
			picked[i] = values[at]
		}
	}
	c.setInts(0, picked)
}

// gatherShape returns the shape of the slices of params along an axis that indices name.
func gatherShape(c *Context, params, indices tensor.Shape, axis, batchDims int) tensor.Shape {
	if params.Rank() < 0 {
		return tensor.Shape{}
	}
	axis, err := shapes.Axis(axis, params.Rank())
	if !c.Check(err) || indices.Rank() < 0 {
		return tensor.Shape{}
	}
	if batchDims < -indices.Rank() || batchDims > indices.Rank() {
		c.Failf("batch_dims is %d, but indices has shape %v", batchDims, indices)
		return tensor.Shape{}
	}
	if batchDims < 0 {
		batchDims += indices.Rank()
	}
	dims := params.Dims()
	return tensor.ShapeOf(slices.Concat(dims[:axis], indices.Dims()[batchDims:], dims[axis+1:])...)
}

// gatherNdShape returns the shape of the slices of params whose leading coordinates are in indices.
func gatherNdShape(c *Context, params, indices tensor.Shape) tensor.Shape {
	if indices.Rank() == 0 {
		c.Failf("indices must have rank 1 or more, but is a scalar")
	}
	depth := indices.Dim(-1)
	if params.Rank() < 0 || depth < 0 {
		return tensor.Shape{}
	}
	if depth > params.Rank() {
		c.Failf("indices have %d coordinates, but params has shape %v", depth, params)
	}
	return joinShapes(tensor.ShapeOf(indices.Dims()[:indices.Rank()-1]...), dropAxes(params, depth))
}

// scatterNdCheck requires updates to have the shape of the slices of target whose leading coordinates are in indices.
func scatterNdCheck(c *Context, target, indices, updates tensor.Shape) {
	if target.Len() == 0 && (indices.Len() > 0 || updates.Len() > 0) {
		c.Failf("cannot scatter into shape %v, which is empty", target)
	}
	if indices.Rank() < 2 || updates.Rank() < 1 || indices.Dim(-1) > target.Rank() {
		return
	}
	if want := gatherNdShape(c, target, indices); !want.Compatible(updates) {
		c.Failf("updates must have shape %v, for indices %v into %v, but has %v", want, indices, target, updates)
	}
}

func scatterNdShape(c *Context) {
	c.MinRank(0, 1)
	c.MinRank(1, 1)
	out := c.ShapeFrom(2)
	scatterNdCheck(c, out, c.In(0), c.In(1))
	c.Set(0, out)
}

func tensorScatterShape(c *Context) {
	c.MinRank(1, 1)
	scatterNdCheck(c, c.In(0), c.In(1), c.In(2))
	c.Set(0, c.In(0))
}
