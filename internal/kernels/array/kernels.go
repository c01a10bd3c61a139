// Package array holds the kernels that select, rearrange, build and inspect tensors. Most only move elements, so one
// kernel serves every dtype, and the output shares the input's memory wherever its elements lie together.
//
// The package also exports gathering, scattering and slice assignment, for the ops that apply them to variables, and
// the arithmetic of sizes that its kernels share with their shape functions.
package array

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	addCounter[int32](t)
	addCounter[int64](t)
	addFloat[float32](t)
	addFloat[float64](t)
	addOrdered[int8](t)
	addOrdered[int16](t)
	addOrdered[uint8](t)
	addOrdered[uint16](t)
	addOrdered[uint32](t)
	addOrdered[uint64](t)
	table.Of[complex64](t).Add("ConjugateTranspose", newConjugateTranspose[complex64])
	table.Of[complex128](t).Add("ConjugateTranspose", newConjugateTranspose[complex128])
	addPlain(t)
	addConfigured(t)
	return t
})

func addOrdered[T num.Real](t table.Table) {
	add(table.Of[T](t), newBound[T], "LowerBound", "UpperBound")
}

func addCounter[T counter](t table.Table) {
	addOrdered[T](t)
	t.Where("Tidx", tensor.DTypeOf[T]()).Add("Range", table.Plain(sequence[T]))
}

func addFloat[T num.Float](t table.Table) {
	addCounter[T](t)
	add(table.Of[T](t), table.Plain(linSpace[T]), "LinSpace")
	add(table.Of[T](t), newCheckNumerics[T], "CheckNumerics", "CheckNumericsV2")
	t.Where("output_dtype", tensor.DTypeOf[T]()).Add("DebugNumericSummaryV2", newDebugNumericSummaryV2[T])
}

func add(t table.Table, constructor kernel.Constructor, ops ...string) {
	for _, op := range ops {
		t.Add(op, constructor)
	}
}

// addPlain lists the kernels for all dtypes that read no attributes.
func addPlain(t table.Table) {
	plain := func(f kernel.Func, ops ...string) { add(t, table.Plain(f), ops...) }
	plain(forward, "StopGradient", "PreventGradient", "Snapshot", "DeepCopy", "Copy", "CopyHost",
		"DebugGradientIdentity", "DebugGradientRefIdentity", "DebugIdentity", "DebugIdentityV2", "DebugIdentityV3")
	plain(broadcastArgs, "BroadcastArgs")
	plain(broadcastGradientArgs, "BroadcastGradientArgs")
	plain(broadcastTo, "BroadcastTo")
	plain(concatOffset, "ConcatOffset")
	plain(concatV1, "Concat")
	plain(concatV2, "ConcatV2")
	plain(debugNanCount, "DebugNanCount")
	plain(diag, "Diag")
	plain(diagPart, "DiagPart")
	plain(dynamicPartition, "DynamicPartition")
	plain(dynamicStitch, "DynamicStitch", "ParallelDynamicStitch")
	plain(empty, "Empty")
	plain(expandDims, "ExpandDims")
	plain(fill, "Fill")
	plain(fingerprint, "Fingerprint")
	plain(gatherV1, "Gather")
	plain(guaranteeConst, "GuaranteeConst")
	plain(invertPermutation, "InvertPermutation")
	plain(listDiff, "ListDiff")
	plain(matrixBandPart, "MatrixBandPart", "BatchMatrixBandPart")
	plain(rank, "Rank")
	plain(reshape, "Reshape")
	plain(reverseV1, "Reverse")
	plain(reverseV2, "ReverseV2")
	plain(roll, "Roll")
	plain(shape, "Shape", "ShapeN")
	plain(size, "Size")
	plain(slice, "Slice")
	plain(split, "Split")
	plain(splitV, "SplitV")
	plain(tile, "Tile")
	plain(tileGrad, "TileGrad")
	plain(timestamp, "Timestamp")
	plain(toBool, "ToBool")
	plain(transpose, "Transpose", "ConjugateTranspose")
	plain(unique, "Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
	plain(unravelIndex, "UnravelIndex")
	plain(where, "Where")
	plain(zerosLike, "ZerosLike")
}

// addConfigured lists the other kernels for all dtypes.
func addConfigured(t table.Table) {
	add(t, newAssert, "Assert")
	add(t, newBatchShuffle, "BatchToSpace", "BatchToSpaceND", "SpaceToBatch", "SpaceToBatchND")
	add(t, newBitcast, "Bitcast")
	add(t, newBlank, "FakeParam", "_ParallelConcatStart")
	add(t, newDataFormatDimMap, "DataFormatDimMap")
	add(t, newDataFormatVecPermute, "DataFormatVecPermute")
	add(t, newDebugNumericSummary, "DebugNumericSummary")
	add(t, newDepthShuffle, "DepthToSpace", "SpaceToDepth")
	add(t, newDeviceIndex, "DeviceIndex")
	add(t, newEditDistance, "EditDistance")
	add(t, newEnsureShape, "EnsureShape")
	add(t, newGatherNd, "GatherNd")
	add(t, newGatherV2, "GatherV2")
	add(t, newMirrorPad, "MirrorPad")
	add(t, newMirrorPadGrad, "MirrorPadGrad")
	add(t, newOneHot, "OneHot")
	add(t, newOnesLike, "OnesLike")
	add(t, newPack, "Pack")
	add(t, newPad, "Pad", "PadV2")
	add(t, newParallelConcat, "ParallelConcat")
	add(t, newParallelConcatUpdate, "_ParallelConcatUpdate")
	add(t, newPrint, "Print")
	add(t, newPrintV2, "PrintV2")
	add(t, newReverseSequence, "ReverseSequence")
	add(t, newScatterNd, "ScatterNd")
	add(t, newSqueeze, "Squeeze")
	add(t, newStridedSlice, "StridedSlice")
	add(t, newStridedSliceGrad, "StridedSliceGrad")
	add(t, newTensorStridedSliceUpdate, "TensorStridedSliceUpdate")
	add(t, newUnpack, "Unpack")

	add(t, extractPatches(4), "ExtractImagePatches")
	add(t, extractPatches(5), "ExtractVolumePatches")
	add(t, bandKernel(1, matrixDiag), "MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", "BatchMatrixDiag")
	add(t, bandKernel(1, matrixDiagPart), "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", "BatchMatrixDiagPart")
	add(t, bandKernel(2, matrixSetDiag), "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", "BatchMatrixSetDiag")
	add(t, inplace(Add), "InplaceAdd")
	add(t, inplace(Sub), "InplaceSub")
	add(t, inplace(Assign), "InplaceUpdate")
	add(t, tensorScatter(Add), "TensorScatterAdd", "ScatterNdNonAliasingAdd")
	add(t, tensorScatter(Sub), "TensorScatterSub")
	add(t, tensorScatter(Min), "TensorScatterMin")
	add(t, tensorScatter(Max), "TensorScatterMax")
	add(t, tensorScatter(Assign), "TensorScatterUpdate")
}
