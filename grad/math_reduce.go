package grad

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addReductions(t table) {
	t.add(linear(func(n *node, dy expr) expr { return kept(n, dy).op("BroadcastTo", n.in[0].shape()) }), "Sum")
	t.add(linear(mean), "Mean")
	t.add(linear(func(n *node, dy expr) expr { // ties share the gradient
		x := n.in[0]
		chosen := x.op("Equal", kept(n, n.out[0])).cast(x.dtype())
		return chosen.mul(kept(n, dy).div(chosen.sumKeeping(n.in[1])))
	}), "Max", "Min")
	t.add(linear(func(n *node, dy expr) expr { return n.in[0].mul(kept(n, dy.real().div(n.out[0]))) }), "EuclideanNorm")
	t.add(linear(product), "Prod")
	t.add(linear(func(n *node, dy expr) expr { return scanBack(n, "Cumsum", dy) }), "Cumsum")
	t.add(linear(cumulativeProduct), "Cumprod")
	t.add(linear(cumulativeLogSumExp), "CumulativeLogsumexp")
	addSegments(t)
}

// reducedAxes returns the axes of a reduction as a vector without negative numbers.
func reducedAxes(n *node) expr {
	return n.in[1].int32().flatten().op("FloorMod", n.in[0].rank().with("Maximum", 1))
}

// kept gives y, which has the shape of a reduction's output, the reduced axes back with size 1.
func kept(n *node, y expr) expr {
	x := n.in[0]
	if n.Bool("keep_dims") {
		return y
	}
	if axes, ok := n.in[1].ints(); ok && x.Shape().Rank() >= 0 {
		for i, axis := range axes {
			if axis < 0 {
				axes[i] += x.Shape().Rank()
			}
		}
		slices.Sort(axes)
		for _, axis := range slices.Compact(axes) {
			y = y.expand(axis)
		}
		return y
	}
	axes := reducedAxes(n)
	return y.reshape(n.op("DynamicStitch", []expr{n.iota(x.rank()), axes}, []expr{x.shape(), axes.ones()}))
}

func mean(n *node, dy expr) expr {
	shape := n.in[0].shape()
	count := shape.gather(reducedAxes(n)).cast(tensor.Int64).product()
	return kept(n, dy).div(count.cast(dy.dtype())).op("BroadcastTo", shape)
}

// product multiplies what lies before each element by what lies after it, since dividing would fail at zeros.
func product(n *node, dy expr) expr {
	x, axes := n.in[0], reducedAxes(n)
	others := n.iota(x.rank()).op("ListDiff", axes)
	order := n.vector(axes, others)
	moved := x.op("Transpose", order)
	table := moved.reshape(x.shape().gather(axes).product(), x.shape().gather(others).product())
	rest := table.op("Cumprod", 0, attrs{"exclusive": true}).
		mul(table.op("Cumprod", 0, attrs{"exclusive": true, "reverse": true}))
	return kept(n, dy).mul(rest.reshape(moved.shape()).op("Transpose", order.op("InvertPermutation")).conj())
}

// scanBack scans x in the other direction than the forward op.
func scanBack(n *node, opType string, x expr) expr {
	return n.like(opType, x, n.in[1], attrs{"reverse": !n.Bool("reverse")})
}

// cumulativeProduct divides by x. At the first zero of a scan it uses the products with 1 in that zero's place; past it
// every product is zero whatever x is.
func cumulativeProduct(n *node, dy expr) expr {
	x := n.in[0]
	zero := x.with("Equal", 0)
	zerosSoFar := n.like("Cumsum", zero.int32(), n.in[1], attrs{"exclusive": false})
	first := zero.op("LogicalAnd", zerosSoFar.with("Equal", 1))
	without := n.like("Cumprod", x.unless(first, 1), n.in[1])
	return scanBack(n, "Cumsum", dy.mul(n.out[0].conj())).op("DivNoNan", x.conj()).
		unless(first, scanBack(n, "Cumsum", dy.mul(without.conj())))
}

// cumulativeLogSumExp sums dy·exp(x - y) in logarithms, the positive and negative terms apart.
func cumulativeLogSumExp(n *node, dy expr) expr {
	part := func(dy expr) expr {
		positive := dy.with("Greater", 0)
		logs := dy.where(positive, 1).log().sub(n.out[0]).where(positive, lowest(dy.dtype()))
		return scanBack(n, "CumulativeLogsumexp", logs).add(n.in[0]).exp()
	}
	return part(dy).sub(part(dy.neg()))
}

// lowest is a finite stand-in for the logarithm of zero.
func lowest(dtype tensor.DType) float64 {
	switch dtype {
	case tensor.Float16:
		return -6e4
	case tensor.Float64:
		return -1e300
	}
	return -1e38
}

func addSegments(t table) {
	for _, sorted := range []string{"Segment", "UnsortedSegment"} {
		t.add(linear(func(n *node, dy expr) expr { return perMember(n, dy) }), sorted+"Sum")
		t.add(linear(func(n *node, dy expr) expr { // ties share the gradient
			x := n.in[0]
			chosen := x.op("Equal", perMember(n, n.out[0])).cast(x.dtype())
			return chosen.mul(perMember(n, dy.op("DivNoNan", perSegment(n, "Sum", chosen))))
		}), sorted+"Max", sorted+"Min")
		t.add(linear(segmentProduct), sorted+"Prod")
	}
	t.add(linear(func(n *node, dy expr) expr {
		return perMember(n, dy.op("DivNoNan", perSegment(n, "Sum", n.in[0].ones())))
	}), "SegmentMean")
	for _, name := range []string{"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"} {
		t.add(func(n *node) {
			x := n.in[0]
			if !n.Bool("sparse_gradient") {
				n.set(0, n.dy(0).op(name+"Grad", n.in[1], n.in[2], x.dim(0)))
				return
			}
			rows := n.dy(0).op(name+"GradV2", n.in[1], n.in[2], x.dim(0))
			n.setRows(0, rows, rows.output(1))
		}, name, name+"WithNumSegments")
		t.add(adjointSparseSegment(name), name+"Grad")
	}
}

func adjointSparseSegment(name string) rule {
	return linear(func(n *node, dy expr) expr { return dy.op(name+"WithNumSegments", n.in[1], n.in[2], n.in[0].dim(0)) })
}

// perSegment reduces x over the forward op's segments.
func perSegment(n *node, reduction string, x expr) expr {
	return x.op("UnsortedSegment"+reduction, n.in[1], n.out[0].dim(0))
}

// perMember gives each row of the data its segment's row of y, or zeros if its id is negative.
func perMember(n *node, y expr) expr {
	if len(n.in) == 2 { // sorted ids are never negative
		return y.gather(n.in[1])
	}
	zeros := n.vector(1, y.shape().after(1)).op("Fill", y.lift(0))
	return n.concat(0, zeros, y).gather(n.in[1].cast(tensor.Int64).add(1).with("Maximum", 0))
}

// segmentProduct is the product of the other members: that of the segment without its zeros, divided by the member,
// unless another member is zero.
func segmentProduct(n *node, dy expr) expr {
	x := n.in[0]
	zero := x.with("Equal", 0)
	nonzero := x.unless(zero, 1)
	otherZeros := perMember(n, perSegment(n, "Sum", zero.int32())).op("Greater", zero.int32())
	others := perMember(n, perSegment(n, "Prod", nonzero)).div(nonzero).unless(otherZeros, 0)
	return perMember(n, dy).mul(others.conj())
}
