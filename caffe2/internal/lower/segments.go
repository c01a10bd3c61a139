package lower

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

func addSegments(t table) {
	t.fn("LengthsToSegmentIds", 1, func(c *call) { c.set(c.segmentIDs(c.in(0), c.index(-1))) })
	t.fn("LengthsToRanges", 1, func(c *call) {
		c.set(c.node("Pack", attrs{"axis": 1}, graph.List{c.offsets(c.in(0)), c.in(0)}))
	})
	t.fn("LengthsRangeFill", 1, lengthsRangeFill)
	for name, mean := range map[string]bool{"Sum": false, "Mean": true} {
		t.fn("Lengths"+name, 2, lengthsReduce(mean))
		t.fn("SparseLengths"+name, 3, sparseLengthsReduce(mean))
		t.fn("LengthsIndicesInGradient"+name+"Gradient", 3, lengthsGradient(mean))
		t.fn("SparseLengthsIndicesInGradient"+name+"Gradient", 3, lengthsGradient(mean))
	}
	t.fn("SparseLengthsWeightedSum", 4, sparseLengthsWeightedSum).takes("grad_on_weights")
	t.fn("SparseLengthsIndicesInGradientWeightedSumGradient", 4, weightedLengthsGradient)
	t.add("SparseLengthsIndicesInGradientWeightedSumWithMainInputGradient", just(5), just(2), weightedLengthsGradients)
}

// segmentIDs repeats each i lengths[i] times. Unless total is -1, the lengths must add up to it.
func (c *call) segmentIDs(lengths, total edge) edge {
	c.requireRank(lengths, "the lengths", 1, 1)
	return c.own(segmentIDsOp, nil, []tensor.Shape{tensor.ShapeOfRank(1)}, lengths, total)[0]
}

// segmentsOf returns the segment of each element of a vector whose length may be unknown.
func (c *call) segmentsOf(v, lengths edge) edge {
	if c.Portable {
		return c.rowSegments(v, lengths)
	}
	ids := c.segmentIDs(lengths, c.node("Size", nil, v))
	c.check(ids.SetShape(v.Shape()))
	return ids
}

// rowSegments returns the segment of each row of x.
func (c *call) rowSegments(x, lengths edge) edge {
	c.requireRank(x, "the data", 1, tensor.MaxRank)
	if n := dim(x, 0); c.Portable {
		// A row's segment is the number of segments that end at or before it.
		ends := c.add(c.offsets(lengths), lengths)
		ending := c.node("UnsortedSegmentSum", nil, c.filled(dims(ends), c.index(1)), ends, c.index(n+1))
		return c.narrow(c.node("Cumsum", nil, ending, c.index(0)), 0, 0, n)
	}
	ids := c.segmentIDs(lengths, c.index(dim(x, 0)))
	c.check(ids.SetShape(tensor.ShapeOf(dim(x, 0))))
	return ids
}

func (c *call) offsets(lengths edge) edge {
	c.requireRank(lengths, "the lengths", 1, 1)
	return c.node("Cumsum", attrs{"exclusive": true}, lengths, c.index(0))
}

// lengthsRangeFill counts from 0 in each segment.
func lengthsRangeFill(c *call) {
	ids := c.segmentIDs(c.in(0), c.index(-1))
	positions := c.node("Range", nil, c.index(0), c.node("Size", nil, ids), c.index(1))
	c.set(c.sub(positions, c.pick(c.offsets(c.in(0)), 0, ids)))
}

// perLength divides each row of x by its length, unless that is zero.
func (c *call) perLength(x, lengths edge) edge {
	return c.div(x, c.column(c.cast(c.with("Maximum", lengths, 1), x.DType()), rank(x)))
}

func (c *call) segmentSum(rows, ids, lengths edge) edge {
	return c.node("UnsortedSegmentSum", nil, rows, ids, c.index(size(lengths)))
}

func lengthsReduce(mean bool) rule {
	return func(c *call) {
		x, lengths := c.in(0), c.in(1)
		y := c.segmentSum(x, c.rowSegments(x, lengths), lengths)
		if mean {
			y = c.perLength(y, lengths)
		}
		c.set(y)
	}
}

// lookUp returns rows of a table, in float32 even if it holds float16.
func (c *call) lookUp(table, indices edge) edge {
	return c.cast(c.node("GatherV2", nil, table, indices, c.index(0)), tensor.Float32)
}

// sparseLengthsReduce takes a table, indices of its rows, and the lengths of the segments of those.
func sparseLengthsReduce(mean bool) rule {
	return func(c *call) {
		table, indices, lengths := c.in(0), c.ragged(1), c.in(2)
		var y edge
		if ids := c.segmentsOf(indices, lengths); table.DType() == tensor.Float32 && !c.Portable {
			y = c.node("SparseSegmentSumWithNumSegments", nil, table, indices, ids, c.index(size(lengths)))
		} else {
			y = c.segmentSum(c.lookUp(table, indices), ids, lengths)
		}
		if mean {
			y = c.perLength(y, lengths)
		}
		c.set(y)
	}
}

// weigh multiplies rows by weights, of which there must be as many as indices. That number may be unknown.
func (c *call) weigh(rows, weights, indices edge) edge {
	sizes := graph.List{c.node("Shape", nil, indices), c.ints(repeat(1, rank(rows)-1)...)}
	return c.mul(rows, c.node("Reshape", nil, weights, c.node("ConcatV2", nil, sizes, c.index(0))))
}

// sparseLengthsWeightedSum takes (table, weights, indices, lengths).
func sparseLengthsWeightedSum(c *call) {
	weights, indices, lengths := c.ragged(1), c.ragged(2), c.in(3)
	c.set(c.segmentSum(c.weigh(c.lookUp(c.in(0), indices), weights, indices), c.segmentsOf(indices, lengths), lengths))
}

// lengthsGradient takes dY, the lengths, and the data or indices. It gives each row the gradient of its segment.
func lengthsGradient(mean bool) rule {
	return func(c *call) {
		dy, lengths := c.in(0), c.in(1)
		c.require(dim(dy, 0) == size(lengths), "a gradient of shape %v does not match %d segments", dy.Shape(), size(lengths))
		if mean {
			dy = c.perLength(dy, lengths)
		}
		c.set(c.node("GatherV2", nil, dy, c.rowSegments(c.in(2), lengths), c.index(0)))
	}
}

// weightedLengthsGradient takes (weights, dY, lengths, indices).
func weightedLengthsGradient(c *call) {
	c.set(c.weigh(c.run(lengthsGradient(false), c.from(1)...), c.in(0), c.in(3)))
}

// weightedLengthsGradients takes (weights, dY, lengths, table, indices), and also gives the gradient of the weights.
func weightedLengthsGradients(c *call) {
	rows := c.run(lengthsGradient(false), c.in(1), c.in(2), c.in(4))
	c.set(c.weigh(rows, c.in(0), c.in(4)), c.rowSums(c.matrix(c.mul(rows, c.lookUp(c.in(3), c.in(4))), 1)))
}
