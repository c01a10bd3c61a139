package lower

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

func addIndexing(t table) {
	t.fn("Gather", 2, gather).takes("axis wrap_indices match_outer")
	t.fn("BatchGather", 2, func(c *call) { c.set(c.gather(c.in(0), c.in(1), 1)) }).takes("match_outer")
	t.fn("BatchGatherGradient", 3, batchGatherGradient).takes("axis match_outer")
	t.fn("OneHot", 2, func(c *call) { c.set(c.oneHot(c.in(0), c.intIn(1))) })
	t.fn("ArgMax", 1, argExtreme("ArgMax")).takes("axis keepdims")
	t.fn("ArgMin", 1, argExtreme("ArgMin")).takes("axis keepdims")
	t.add("TopK", span(1, 2), span(2, 3), topK).takes("k axis")
	t.fn("TopKGradient", 3, topKGradient).takes("axis")
	t.add("ScatterWeightedSum", span(5, Many), just(1), scatterWeightedSum).updates(0, 0)
	t.fn("ScatterAssign", 3, scatterAssign).updates(0, 0)
}

// matchesOuter reports whether each position of the axes before the gathered one has its own indices.
func (c *call) matchesOuter(indices edge, axis int) bool {
	return c.Bool("match_outer", false) && axis > 0 && rank(indices) >= axis
}

func (c *call) gather(x, indices edge, axis int) edge {
	axis = c.axis(axis, rank(x))
	batch := 0
	if c.matchesOuter(indices, axis) {
		batch = axis
	}
	return c.node("GatherV2", attrs{"batch_dims": batch}, x, indices, c.index(axis))
}

// gather lets negative indices count from the end on axis 0, or where "wrap_indices" says so.
func gather(c *call) {
	x, indices, axis := c.in(0), c.in(1), c.Int("axis", 0)
	if c.Bool("wrap_indices", axis == 0) {
		wrapped := c.plus(indices, float64(dim(x, c.axis(axis, rank(x)))))
		indices = c.where(c.with("Less", indices, 0), wrapped, indices)
	}
	c.set(c.gather(x, indices, axis))
}

// iota64 returns 0, step, 2*step and so on, n numbers in all.
func (c *call) iota64(n, step int) edge {
	return c.cast(c.table(n, func(i int) int { return i * step }), tensor.Int64)
}

// scatterRows adds values[i, j] to position indices[i, j] of row i, in n columns of zeros. Both may have further axes.
func (c *call) scatterRows(values, indices edge, n int) edge {
	rows := c.broadcast(c.column(c.iota64(dim(indices, 0), 1), 2), dims(indices))
	pairs := c.node("Pack", attrs{"axis": 2}, graph.List{rows, c.cast(indices, tensor.Int64)})
	sizes := dims(values)
	sizes[1] = n
	if c.count(sizes...) == 0 {
		return c.filled(sizes, c.number(values, 0))
	}
	return c.node("ScatterNd", nil, pairs, values, c.constant(vectorOf[int64](sizes)))
}

// batchGatherGradient takes the data, the indices and dY.
func batchGatherGradient(c *call) {
	x, indices := c.in(0), c.in(1)
	axis := c.axis(c.Int("axis", 1), rank(x))
	outer, inner := product(dims(x)[:axis]), product(dims(x)[axis+1:])
	if c.matchesOuter(indices, axis) {
		indices = c.reshape(indices, outer, product(dims(indices)[axis:]))
	} else {
		indices = c.broadcast(c.reshape(indices, size(indices)), []int{outer, size(indices)})
	}
	dy := c.reshape(c.in(2), outer, dim(indices, 1), inner)
	c.set(c.reshape(c.scatterRows(dy, indices, dim(x, axis)), dims(x)...))
}

// oneHot, unlike the graph's op of that name, fails on an index that is out of range.
func (c *call) oneHot(indices edge, n int) edge {
	indices = c.reshape(indices, size(indices), 1)
	return c.scatterRows(c.filled(dims(indices), c.float(1)), indices, n)
}

func argExtreme(op string) rule {
	return func(c *call) {
		x := c.in(0)
		axis := c.axis(c.Int("axis", -1), rank(x))
		y := c.node(op, nil, x, c.index(axis))
		if c.Bool("keepdims", true) {
			y = c.reshape(y, slices.Insert(dims(y), axis, 1)...)
		}
		c.set(y)
	}
}

// topK gives the values, their indices on the axis, and their indices in the flattened input. Where k is more than the
// axis holds, the rest is 0 with index -1.
func topK(c *call) {
	x, k := c.in(0), c.Int("k", -1)
	if c.numIn() == 2 {
		k = c.intIn(1)
	}
	c.require(k >= 1, "k must be positive, but is %d", k)
	axis, last := c.axis(c.Int("axis", -1), rank(x)), rank(x)-1
	found := min(k, dim(x, axis))
	top := c.operation("TopKV2", nil, c.moveAxis(x, axis, last), c.index(found))
	values := c.moveAxis(edge{Op: top}, last, axis)
	indices := c.moveAxis(c.cast(edge{Op: top, Index: 1}, tensor.Int64), last, axis)
	c.set(c.extend(values, axis, 0, k-found, 0), c.extend(indices, axis, 0, k-found, -1))
	if len(c.outputs) < 3 {
		return
	}
	outer, inner := product(dims(x)[:axis]), product(dims(x)[axis+1:])
	starts := c.add(c.column(c.iota64(outer, dim(x, axis)*inner), 3), c.iota64(inner, 1))
	flat := c.extend(c.add(starts, c.times(c.reshape(indices, outer, found, inner), float64(inner))), 1, 0, k-found, -1)
	c.outputs[2] = c.reshape(flat, size(flat))
}

// topKGradient takes dY, the indices and the input.
func topKGradient(c *call) {
	x := c.in(2)
	axis, last := c.axis(c.Int("axis", -1), rank(x)), rank(x)-1
	rows := func(t edge) edge {
		c.requireRank(t, "an input", rank(x), rank(x))
		return c.matrix(c.moveAxis(c.narrow(t, axis, 0, min(dim(t, axis), dim(x, axis))), axis, last), last)
	}
	dx := c.scatterRows(rows(c.in(0)), rows(c.in(1)), dim(x, axis))
	c.set(c.moveAxis(c.reshape(dx, dims(c.moveAxis(x, axis, last))...), last, axis))
}

// rowsOf returns indices as a column, and the shape of the rows of x that they select.
func (c *call) rowsOf(x, indices edge) (edge, []int) {
	c.requireRank(x, "the tensor to update", 1, tensor.MaxRank)
	sizes := dims(x)
	sizes[0] = size(indices)
	return c.reshape(indices, size(indices), 1), sizes
}

// scatterWeightedSum takes (X, w, indices, X1, w1, ...). It scales a row of X by w each time that it is listed, and then
// adds the weighted slices.
func scatterWeightedSum(c *call) {
	x := c.in(0)
	indices, sizes := c.rowsOf(x, c.in(2))
	if product(sizes) == 0 {
		c.set(x)
		return
	}
	weights := c.filled(sizes[:1], c.cast(c.scalar(c.in(1)), x.DType()))
	scale := c.node("UnsortedSegmentProd", nil, weights, c.reshape(indices, sizes[0]), c.index(dim(x, 0)))
	c.set(c.node("TensorScatterAdd", nil, c.mul(x, c.column(scale, rank(x))), indices, c.weighted(c.from(3), sizes)))
}

func scatterAssign(c *call) {
	indices, sizes := c.rowsOf(c.in(0), c.in(1))
	c.set(c.node("TensorScatterUpdate", nil, c.in(0), indices, c.reshape(c.in(2), sizes...)))
}
