package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func aggregateRules(r rules) {
	r.add(reductionShape, "Sum", "Mean", "Prod", "Min", "Max", "All", "Any", "EuclideanNorm")
	r.add(argSearchShape, "ArgMax", "ArgMin")
	r.add(Unchanged, "Cumsum", "Cumprod", "CumulativeLogsumexp", "Bucketize")
	r.add(sortedSegmentShape, "SegmentSum", "SegmentMean", "SegmentProd", "SegmentMin", "SegmentMax")
	r.add(countedSegmentShape, "UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMin", "UnsortedSegmentMax",
		"SegmentSumV2", "SegmentProdV2", "SegmentMinV2", "SegmentMaxV2")
	for _, op := range []string{"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"} {
		r.add(sparseSegmentShape, op, op+"WithNumSegments", op+"Grad")
		r.add(sparseSegmentGradV2Shape, op+"GradV2")
	}
	r.add(bincountShape, "Bincount")
	r.add(denseBincountShape, "DenseBincount")
	r.add(sparseBincountShape, "SparseBincount")
	r.add(func(c *Context) { c.SetDims(0, -1, -1) }, "RaggedBincount")
	r.add(histogramFixedWidthShape, "HistogramFixedWidth")
	r.add(crossProductShape, "Cross")
	r.add(topKShape, "TopK", "TopKV2")
	r.add(approxTopKShape, "ApproxTopK")
	r.add(inTopKShape, "InTopK", "InTopKV2")
	r.add(nthElementShape, "NthElement")
	r.add(func(c *Context) { c.Set(0, c.In(0)); c.Set(1, c.In(0)) }, "IsotonicRegression")
	r.add(sobolShape, "SobolSample")
	r.add(Unchanged, "Lgamma", "Digamma", "Erfinv", "Ndtri", "Dawsn", "Expint", "FresnelSin", "FresnelCos", "Spence",
		"BesselI0", "BesselI0e", "BesselI1", "BesselI1e", "BesselK0", "BesselK0e", "BesselK1", "BesselK1e",
		"BesselJ0", "BesselJ1", "BesselY0", "BesselY1")
	r.add(broadcastInputs, "Polygamma", "Zeta", "Igamma", "Igammac", "IgammaGradA", "RandomGammaGrad")
	r.add(betaincShape, "Betainc")
}

func reductionShape(c *Context) {
	rank, keep := c.In(0).Rank(), c.Bool("keep_dims")
	axes, ok := c.Ints(1)
	switch {
	case rank < 0:
		return
	case !ok && keep:
		c.Set(0, tensor.ShapeOfRank(rank))
		return
	case !ok:
		return
	}
	reduced := make([]bool, rank)
	for _, given := range axes {
		axis, err := shapes.Axis(given, rank)
		if !c.Check(err) {
			return
		}
		reduced[axis] = true
	}
	var dims []int
	for axis, size := range c.In(0).Dims() {
		if !reduced[axis] {
			dims = append(dims, size)
		} else if keep {
			dims = append(dims, 1)
		}
	}
	c.SetDims(0, dims...)
}

func argSearchShape(c *Context) {
	c.Scalars(1)
	rank := c.In(0).Rank()
	given, ok := c.IntValue(1)
	switch {
	case rank < 0:
	case rank <= 1:
		c.SetDims(0)
	case !ok:
		c.Set(0, tensor.ShapeOfRank(rank-1))
	default:
		if axis, err := shapes.Axis(given, rank); c.Check(err) {
			c.SetDims(0, slices.Delete(c.In(0).Dims(), axis, axis+1)...)
		}
	}
}

// segmentRows gives the first output the shape of the first input, but with the given number of rows.
func segmentRows(c *Context, rows int) {
	if dims, ok := c.MinRank(0, 1); ok {
		dims[0] = rows
		c.SetDims(0, dims...)
	}
}

func sortedSegmentShape(c *Context) {
	c.WithRank(1, 1)
	segmentRows(c, -1)
}

func countedSegmentShape(c *Context) {
	c.Scalars(2)
	ids := c.In(1)
	if ids.Rank() < 0 {
		return
	}
	if dims, ok := c.MinRank(0, ids.Rank()); ok {
		c.Merge(ids, tensor.ShapeOf(dims[:ids.Rank()]...))
		c.SetDims(0, append([]int{c.SizeFrom(2)}, dims[ids.Rank():]...)...)
	}
}

func sparseSegmentShape(c *Context) {
	c.MergeDim(c.WithRank(1, 1)[0], c.WithRank(2, 1)[0], "the lengths of indices and segment_ids")
	rows := -1
	if len(c.Inputs) > 3 {
		c.Scalars(3)
		rows = c.SizeFrom(3)
	}
	segmentRows(c, rows)
}

func sparseSegmentGradV2Shape(c *Context) {
	sparseSegmentShape(c)
	segmentRows(c, -1)
	c.SetDims(1, -1)
}

func bincountShape(c *Context) {
	c.Scalars(1)
	c.SetDims(0, c.SizeFrom(1))
}

func denseBincountShape(c *Context) {
	c.MaxRank(0, 2)
	c.Scalars(1)
	switch size := c.SizeFrom(1); c.In(0).Rank() {
	case 0, 1:
		c.SetDims(0, size)
	case 2:
		c.SetDims(0, c.In(0).Dim(0), size)
	}
}

func sparseBincountShape(c *Context) {
	c.Scalars(3)
	dims, ok := c.Ints(2)
	switch size := c.SizeFrom(3); {
	case !ok:
	case len(dims) == 1:
		c.SetDims(0, size)
	case len(dims) == 2:
		c.SetDims(0, dims[0], size)
	}
}

func histogramFixedWidthShape(c *Context) {
	c.MergeDim(c.WithRank(1, 1)[0], 2, "the length of value_range and a pair's")
	c.Scalars(2)
	bins := c.SizeFrom(2)
	if bins == 0 {
		c.Failf("nbins must be positive")
	}
	c.SetDims(0, bins)
}

func crossProductShape(c *Context) {
	c.MinRank(0, 1)
	both := c.Merge(c.In(0), c.In(1))
	c.MergeDim(both.Dim(-1), 3, "the last size of the operands and that of a vector in space")
	c.Set(0, both)
}

// selectedAlong gives both outputs the first input's shape, but with k elements along an axis.
func selectedAlong(c *Context, given, k int) {
	dims, ok := c.MinRank(0, 1)
	if !ok {
		return
	}
	axis, err := shapes.Axis(given, len(dims))
	if !c.Check(err) {
		return
	}
	if dims[axis] >= 0 && dims[axis] < k {
		c.Failf("k is %d, but the input has only %d elements along axis %d", k, dims[axis], axis)
	}
	dims[axis] = k
	c.SetDims(0, dims...)
	c.SetDims(1, dims...)
}

func topKShape(c *Context) {
	if len(c.Inputs) == 1 {
		selectedAlong(c, -1, c.Int("k"))
	} else {
		selectedAlong(c, -1, c.SizeFrom(1))
	}
}

func approxTopKShape(c *Context) { selectedAlong(c, c.Int("reduction_dimension"), c.Int("k")) }

func inTopKShape(c *Context) {
	c.SetDims(0, c.MergeDim(c.WithRank(0, 2)[0], c.WithRank(1, 1)[0], "the numbers of predictions and targets"))
}

func nthElementShape(c *Context) {
	c.Scalars(1)
	n := c.SizeFrom(1)
	if dims, ok := c.MinRank(0, 1); ok {
		if last := dims[len(dims)-1]; last >= 0 && last <= n {
			c.Failf("n is %d, but the input's rows have only %d elements", n, last)
		}
		c.SetDims(0, dims[:len(dims)-1]...)
	}
}

func sobolShape(c *Context) {
	c.Scalars(0, 1, 2)
	dims := []int{-1, -1}
	for i := range dims {
		if size, ok := c.IntValue(1 - i); ok {
			dims[i] = size
		}
	}
	c.SetDims(0, dims...)
}

// betaincShape allows for an operand of unknown rank being a scalar.
func betaincShape(c *Context) {
	var out tensor.Shape
	scalars := 0
	for i := range c.Inputs {
		if in := c.In(i); in.Rank() == 0 {
			scalars++
		} else {
			out = c.Merge(out, in)
		}
	}
	if scalars == len(c.Inputs) {
		out = c.In(0)
	}
	c.Set(0, out)
}
