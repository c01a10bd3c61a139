package math

import (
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
}

func addNumberAggregates[T num.Number](t table.Table) {
	t.Add("Sum", reduction{folder: sumFolder[T]()}.construct)
	t.Add("Prod", reduction{folder: productMonoid[T]()}.construct)
}

func addRealAggregates[T num.Real](t table.Table) {
	addNumberAggregates[T](t)
	t.Add("Max", reduction{folder: maxMonoid[T]().fastest(vec.Largest)}.construct)
	t.Add("Min", reduction{folder: minMonoid[T]().fastest(vec.Smallest)}.construct)
	t.Add("EuclideanNorm", realNorm[T]().construct)
	addArgSearch(t, searchNumbers[T])
}

func addFloatAggregates[T num.Float](all table.Table) {
	t := table.Of[T](all)
	addRealAggregates[T](t)
	t.Add("Mean", floatMean[T]().construct)
}

func addIntegerAggregates[T num.Integer, Wide int64 | uint64](all table.Table) {
	t := table.Of[T](all)
	addRealAggregates[T](t)
	t.Add("Mean", integerMean[T, Wide]().construct)
}

func addComplexAggregates[T num.Complex](all table.Table) {
	t := table.Of[T](all)
	addNumberAggregates[T](t)
	t.Add("Mean", complexMean[T]().construct)
	t.Add("EuclideanNorm", complexNorm[T]().construct)
}
