// Package sparse holds the kernels for sparse tensors, ragged tensors and sets.
//
// A sparse tensor is three inputs: a matrix with the coordinates of each entry, the entries' values, and the dense
// shape. A ragged tensor is a vector of row splits for each ragged axis, and the values.
package sparse

import (
	"math"
	"math/cmplx"
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("SparseToDense", newToDense)
	t.Add("SparseReshape", table.Plain(reshape))
	t.Add("SparseReorder", table.Plain(reorder))
	t.Add("SparseConcat", newConcat)
	t.Add("SparseSplit", table.Plain(split))
	t.Add("SparseSlice", table.Plain(slice))
	t.Add("SparseSliceGrad", table.Plain(sliceGrad))
	t.Add("SparseAddGrad", table.Plain(addGrad))
	t.Add("SparseFillEmptyRows", table.Plain(sparseFillEmptyRows))
	t.Add("RaggedFillEmptyRows", table.Plain(raggedFillEmptyRows))

	t.Add("SerializeSparse", table.Plain(serialize))
	t.Add("SerializeManySparse", table.Plain(serializeMany))
	t.Add("DeserializeSparse", newDeserialize)
	t.Add("DeserializeManySparse", newDeserialize)
	t.Add("AddSparseToTensorsMap", newAddToMap)
	t.Add("AddManySparseToTensorsMap", newAddToMap)
	t.Add("TakeManySparseFromTensorsMap", newTakeFromMap)

	t.Add("SparseCross", newSparseCross)
	t.Add("SparseCrossV2", newSparseCross)
	t.Add("SparseCrossHashed", newSparseCross)
	t.Add("RaggedCross", newRaggedCross)

	t.Add("SetSize", newSetSize)
	t.Add("DenseToDenseSetOperation", newSetOperation)
	t.Add("DenseToSparseSetOperation", newSetOperation)
	t.Add("SparseToSparseSetOperation", newSetOperation)

	t.Add("RaggedGather", newRaggedGather)
	t.Add("RaggedTensorToSparse", table.Plain(raggedToSparse))
	t.Add("RaggedTensorToTensor", newRaggedToTensor)
	t.Add("RaggedTensorToVariant", newRaggedToVariant)
	t.Add("RaggedTensorFromVariant", newRaggedFromVariant)
	t.Add("RaggedTensorToVariantGradient", newRaggedVariantGrad)

	addFloat[float32](t)
	addFloat[float64](t)
	addWide[int32](t)
	addWide[int64](t)
	addReal[int8](t)
	addReal[int16](t)
	addReal[uint8](t)
	addReal[uint16](t)
	addReal[uint32](t)
	addReal[uint64](t)
	addComplex[complex64](t)
	addComplex[complex128](t)
	return t
})

func addFloat[T num.Float](all table.Table) {
	addWide[T](all)
	table.Of[T](all).Add("SparseSoftmax", table.Plain(softmax[T]))
}

func addWide[T num.Float | num.Index](all table.Table) {
	addReal[T](all)
	t := table.Of[T](all)
	t.Add("SparseTensorDenseMatMul", newMatMul[T](nil))
	t.Add("RaggedRange", table.Plain(raggedRange[T]))
	for _, op := range []string{"DenseCountSparseOutput", "SparseCountSparseOutput", "RaggedCountSparseOutput"} {
		all.Where("output_type", tensor.DTypeOf[T]()).Add(op, newCount[T])
	}
}

func addReal[T num.Real](all table.Table) {
	addNumber(all, func(x T) float64 { return math.Abs(float64(x)) })
	t := table.Of[T](all)
	t.Add("SparseSparseMaximum", newExtreme[T])
	t.Add("SparseSparseMinimum", newExtreme[T])
	t.Add("SparseReduceMax", newReduce(maxRuns[T]))
	t.Add("SparseReduceMaxSparse", newReduce(maxRuns[T]))
}

func addComplex[T num.Complex](all table.Table) {
	addNumber(all, func(x T) float64 { return cmplx.Abs(complex128(x)) })
	table.Of[T](all).Add("SparseTensorDenseMatMul", newMatMul(func(x T) T { return T(cmplx.Conj(complex128(x))) }))
}

func addNumber[T num.Number](all table.Table, magnitude func(T) float64) {
	t := table.Of[T](all)
	t.Add("SparseAdd", table.Plain(func(c *kernel.Call) error { return add(c, magnitude) }))
	t.Add("SparseTensorDenseAdd", table.Plain(addToDense[T]))
	t.Add("SparseDenseCwiseAdd", newWithDense[T])
	t.Add("SparseDenseCwiseMul", newWithDense[T])
	t.Add("SparseDenseCwiseDiv", newWithDense[T])
	t.Add("SparseReduceSum", newReduce(sumRuns[T]))
	t.Add("SparseReduceSumSparse", newReduce(sumRuns[T]))
	t.Add("SparseFillEmptyRowsGrad", table.Plain(fillEmptyRowsGrad[T]))
	t.Add("RaggedFillEmptyRowsGrad", table.Plain(fillEmptyRowsGrad[T]))
}
