package lower

import "github.com/weft/weft/tensor"

func addSorting(t table) {
	t["TopK"] = topK
	t["Unique"] = unique
	t.add("NonMaxSuppression", nonMaxSuppression)
}

// flipped returns values in the opposite order to x's, and x again if applied twice.
func (x *value) flipped() *value {
	if x.dtype().IsInteger() {
		return x.apply("Invert")
	}
	return x.neg()
}

func topK(n *node) []*value {
	axis, smallest := n.int("axis", -1), n.int("largest", 1) == 0
	x, k := n.in(0).moveAxis(axis, -1), n.integer(n.int("k", 0))
	if !n.has("k") {
		k = n.in(1).scalar()
	}
	if smallest {
		x = x.flipped()
	}
	best := n.ops("TopKV2", x, k, attrs{"index_type": tensor.Int64})
	if smallest {
		best[0] = best[0].flipped()
	}
	return each(best, func(y *value) *value { return y.moveAxis(-1, axis) })
}

// ascending returns the stable order of a vector's elements.
func (x *value) ascending() *value {
	if x.dtype() == tensor.String {
		unimplemented("strings cannot be sorted")
	}
	if x.dtype() == tensor.Bool {
		x = x.int32()
	}
	return x.b.ops("TopKV2", x.flipped(), x.dim(0), attrs{"index_type": tensor.Int64})[1]
}

func unique(n *node) []*value {
	x, axis := n.in(0), 0
	if n.has("axis") {
		axis = x.axis(n.int("axis", 0))
	} else {
		x = x.flat()
	}
	found := n.ops("UniqueWithCountsV2", x, []int{axis}, attrs{"out_idx": tensor.Int64})
	inverse, counts := found[1], found[2]
	first := n.op("UnsortedSegmentMin", n.count(x.dim(axis)), inverse, counts.dim(0))
	if n.int("sorted", 1) != 0 {
		// Stable sorts by each column, from the last, put the slices in lexicographic order.
		rows := x.take(axis, first).moveAxis(axis, 0).flatten(1)
		order := n.repeat(rows.dim(1), []*value{n.count(rows.dim(0))}, func(i *value, order []*value) []*value {
			column := rows.take(1, i.from(rows.dim(1).sub(1)))
			return []*value{order[0].take(0, column.take(0, order[0]).ascending())}
		})[0]
		first, counts, inverse = first.take(0, order), counts.take(0, order), n.op("InvertPermutation", order).take(0, inverse)
	}
	return []*value{x.take(axis, first), first, inverse, counts}
}

// nonMaxSuppression returns a row of batch, class and box for each box that is kept.
func nonMaxSuppression(n *node) *value {
	boxes, scores := n.inRank(0, 3), n.inRank(1, 3).settled()
	setting := func(i int, fallback *value) *value {
		if n.optional(i) == nil {
			return fallback
		}
		return n.in(i).scalar()
	}
	most := setting(2, n.integer(0)).clip(0, boxes.dim(1)).int32()
	overlap, threshold := setting(3, scores.like(0)), setting(4, scores.lowest())
	if n.flag("center_point_box") {
		centre, half := boxes.slice(2, 0, 2), boxes.slice(2, 2, 4).div(2)
		boxes = concat(2, centre.sub(half), centre.add(half))
	}
	boxes, classes := boxes.settled(), scores.dim(1)
	return n.collect(scores.dim(0).mul(classes), func(i *value) *value {
		item, class := i.div(classes), i.mod(classes)
		kept := n.op("NonMaxSuppressionV3", boxes.take(0, item), scores.take(0, item).take(0, class), most, overlap, threshold)
		return kept.int64().unsqueeze(1).mul(n.integers([]int{0, 0, 1})).add(n.vector(item, class, 0))
	}).join()
}
