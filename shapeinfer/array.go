package shapeinfer

import (
	"github.com/weft/weft/internal/kernels/array"
)

func arrayRules(r rules) {
	r.add(constShape, "Const", "HostConst")
	r.add(placeholderShape, "Placeholder", "PlaceholderV2", "ImmutableConst", "_ParallelConcatStart")
	r.add(placeholderWithDefaultShape, "PlaceholderWithDefault")
	r.add(identityShape, "Identity", "IdentityN", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot")
	r.add(Unchanged, "ZerosLike", "OnesLike", "DeepCopy", "Copy", "CopyHost", "GuaranteeConst", "Print",
		"CheckNumerics", "CheckNumericsV2", "DebugGradientIdentity", "DebugGradientRefIdentity", "DebugIdentity",
		"DebugIdentityV2", "DebugIdentityV3")
	r.add(ensureShapeShape, "EnsureShape")
	r.add(bitcastShape, "Bitcast")
	r.add(scalarOutputs, "Timestamp")
	r.add(func(c *Context) { c.SetDims(0, -1) }, "DebugNanCount", "DebugNumericSummary", "DebugNumericSummaryV2")
	r.add(func(c *Context) { c.Scalars(0) }, "PrintV2")

	r.add(shapeOpShape, "Shape", "ShapeN")
	r.add(sizeOpShape, "Size")
	r.add(rankOpShape, "Rank")
	r.add(reshapeShape, "Reshape")
	r.add(squeezeShape, "Squeeze")
	r.add(expandDimsShape, "ExpandDims")
	r.add(transposeShape, "Transpose", "ConjugateTranspose")

	r.add(packShape, "Pack")
	r.add(unpackShape, "Unpack")
	r.add(func(c *Context) { concatShape(c, 1, len(c.Inputs), 0) }, "Concat")
	r.add(func(c *Context) { concatShape(c, 0, len(c.Inputs)-1, len(c.Inputs)-1) }, "ConcatV2")
	r.add(splitShape, "Split")
	r.add(splitVShape, "SplitV")

	r.add(sliceShape, "Slice")
	r.add(stridedSliceShape, "StridedSlice")
	r.add(shapeFromFirstInput, "StridedSliceGrad", "Empty")
	r.add(Unchanged, "TensorStridedSliceUpdate")
	r.add(gatherOpShape, "Gather", "GatherV2")
	r.add(func(c *Context) { c.Set(0, gatherNdShape(c, c.In(0), c.In(1))) }, "GatherNd")

	r.add(fillShape, "Fill")
	r.add(rangeShape, "Range")
	r.add(tileShape, "Tile")
	r.add(broadcastToShape, "BroadcastTo")
	r.add(padShape, "Pad", "PadV2", "MirrorPad")
	r.add(mirrorPadGradShape, "MirrorPadGrad")
	r.add(linSpaceShape, "LinSpace")
	r.add(oneHotShape, "OneHot")

	r.add(reverseShape, "Reverse", "ReverseV2")
	r.add(reverseSequenceShape, "ReverseSequence")
	r.add(rollShape, "Roll")
	r.add(parallelConcatShape, "ParallelConcat")
	r.add(dynamicPartitionShape, "DynamicPartition")
	r.add(dynamicStitchShape, "DynamicStitch", "ParallelDynamicStitch")
	r.add(scatterNdShape, "ScatterNd")
	r.add(tensorScatterShape, "TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMin",
		"TensorScatterMax", "ScatterNdNonAliasingAdd")
	r.add(Unchanged, "InplaceUpdate", "InplaceAdd", "InplaceSub", "_ParallelConcatUpdate")

	r.add(func(c *Context) { c.SetDims(0, -1, c.In(0).Rank()) }, "Where")
	r.add(uniqueShape, "Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
	r.add(twoVectorsShape, "ListDiff", "BroadcastGradientArgs")
	r.add(boundShape, "LowerBound", "UpperBound")
	r.add(func(c *Context) { c.SetDims(0, c.WithRank(0, 1)...) }, "InvertPermutation")
	r.add(unravelIndexShape, "UnravelIndex")
	r.add(concatOffsetShape, "ConcatOffset")
	r.add(broadcastArgsShape, "BroadcastArgs")
	r.add(Unchanged, "DataFormatDimMap", "DataFormatVecPermute")
	r.add(editDistanceShape, "EditDistance")
	r.add(fingerprintShape, "Fingerprint")

	r.add(diagShape, "Diag")
	r.add(diagPartShape, "DiagPart")
	r.add(matrixDiagShape, "MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
	r.add(matrixDiagPartShape, "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
	r.add(matrixSetDiagShape, "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
	r.add(Unchanged, "MatrixBandPart")

	r.add(blocksShape(array.Blocks.ToBatch), "SpaceToBatch", "SpaceToBatchND")
	r.add(blocksShape(array.Blocks.ToSpace), "BatchToSpace", "BatchToSpaceND")
	r.add(depthShuffleShape, "SpaceToDepth", "DepthToSpace")
	r.add(patchesShape(4), "ExtractImagePatches")
	r.add(patchesShape(5), "ExtractVolumePatches")
}
