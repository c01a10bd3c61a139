package math

import (
	"math"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/tensor"
)

// addAggregates lists the ops that combine or rank many elements: reductions, scans, segments, counts and selections.
func addAggregates(t table.Table) {
	addFloatAggregates[float32](t)
	addFloatAggregates[float64](t)
	addIntegerAggregates[int32, int64](t)
	addIntegerAggregates[int64, int64](t)
	addIntegerAggregates[int8, int64](t)
	addIntegerAggregates[int16, int64](t)
	addIntegerAggregates[uint8, uint64](t)
	addIntegerAggregates[uint16, uint64](t)
	addIntegerAggregates[uint32, uint64](t)
	addIntegerAggregates[uint64, uint64](t)
	addComplexAggregates[complex64](t)
	addComplexAggregates[complex128](t)
	t.Add("All", reduction{folder: logicalMonoid(false)}.construct)
	t.Add("Any", reduction{folder: logicalMonoid(true)}.construct)
	addArgSearch(t.Where("T", tensor.Bool), searchBools)
	table.Of[int32](t).Add("Bucketize", newBucketize[int32])
	table.Of[int64](t).Add("Bucketize", newBucketize[int64])
	t.Add("InTopK", newInTopK)
	t.Add("InTopKV2", newInTopK)
}

func addNumberAggregates[T num.Number](t table.Table, divide rowDivider) {
	t.Add("Sum", reduction{folder: sumFolder[T]()}.construct)
	t.Add("Prod", reduction{folder: productMonoid[T]()}.construct)
	t.Add("Cumsum", cumulative(scanOf[T]{0, runningSum[T]}))
	t.Add("Cumprod", cumulative(scanOf[T]{1, runningProduct[T]}))
	addSegmentArithmetic(t, rowAdder[T](), rowMergerOf(productMonoid[T]()), divide)
	addBincounts(t, tallyAs[T])
}

func addSegmentArithmetic(t table.Table, adder, multiplier rowMerger, divide rowDivider) {
	sum, product := segmentOp{merger: adder}, segmentOp{merger: multiplier}
	sum.addSorted(t, "Sum")
	sum.addUnsorted(t, "Sum")
	sum.addSparse(t, "Sum")
	product.addSorted(t, "Prod")
	product.addUnsorted(t, "Prod")
	mean := segmentOp{merger: adder, divide: divide}
	mean.addSorted(t, "Mean")
	mean.addSparse(t, "Mean")
	segmentOp{merger: adder, divide: divide, root: true}.addSparse(t, "SqrtN")
}

func addBincounts(t table.Table, count tally) {
	t.Add("Bincount", bincount(flatValues, count))
	t.Add("DenseBincount", bincount(denseValues, count))
	t.Add("SparseBincount", bincount(sparseValues, count))
	t.Add("RaggedBincount", bincount(raggedValues, count))
}

func addRealAggregates[T num.Real](all table.Table, rank ranker) {
	t := table.Of[T](all)
	addNumberAggregates[T](t, dividerOf(func(x float64) T { return T(x) }))
	largest, smallest := maxMonoid[T](), minMonoid[T]()
	t.Add("Max", reduction{folder: largest.fastest(vec.Largest)}.construct)
	t.Add("Min", reduction{folder: smallest.fastest(vec.Smallest)}.construct)
	t.Add("EuclideanNorm", realNorm[T]().construct)
	addArgSearch(t, searchNumbers[T])

	segmentOp{merger: rowMergerOf(largest), zeroEmpty: true}.addSorted(t, "Max")
	segmentOp{merger: rowMergerOf(smallest), zeroEmpty: true}.addSorted(t, "Min")
	largest.identity, smallest.identity = num.Limits[T]()
	segmentOp{merger: rowMergerOf(largest)}.addUnsorted(t, "Max")
	segmentOp{merger: rowMergerOf(smallest)}.addUnsorted(t, "Min")

	addSelections(t, rank, widenRow[T])
	t.Add("HistogramFixedWidth", table.Plain(histogram[T]))
	t.Add("Cross", table.Plain(crossProduct[T]))
}

func addSelections(t table.Table, rank ranker, widen func([]float64, *tensor.Dense, int)) {
	t.Add("TopK", rank.newTopK)
	t.Add("TopKV2", rank.newTopK)
	t.Add("ApproxTopK", rank.newApproxTopK)
	t.Add("NthElement", rank.newNthElement)
	t.Where("output_dtype", tensor.Float32).Add("IsotonicRegression", table.Plain(isotonicRegression[float32](widen)))
	t.Where("output_dtype", tensor.Float64).Add("IsotonicRegression", table.Plain(isotonicRegression[float64](widen)))
}

func addFloatAggregates[T num.Float](all table.Table) {
	addRealAggregates[T](all, rankFloats[T])
	t := table.Of[T](all)
	t.Add("Mean", floatMean[T]().construct)
	t.Add("CumulativeLogsumexp", cumulative(scanOf[T]{T(math.Inf(-1)), runningLogSumExp[T]}))
	t.Add("Bucketize", newBucketize[T])
	all.Where("dtype", tensor.DTypeOf[T]()).Add("SobolSample", table.Plain(sobolSample[T]))
	addSpecialFunctions[T](t)
}

func addIntegerAggregates[T num.Integer, Wide int64 | uint64](all table.Table) {
	addRealAggregates[T](all, rankIntegers[T])
	table.Of[T](all).Add("Mean", integerMean[T, Wide]().construct)
}

func addComplexAggregates[T num.Complex](all table.Table) {
	t := table.Of[T](all)
	addNumberAggregates[T](t, dividerOf(func(x float64) T { return T(complex(x, 0)) }))
	t.Add("Mean", complexMean[T]().construct)
	t.Add("EuclideanNorm", complexNorm[T]().construct)
}
