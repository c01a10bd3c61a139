package shapeinfer

func arrayRules(r rules) {
	r.add(constShape, "Const", "HostConst")
	r.add(placeholderShape, "Placeholder", "PlaceholderV2", "FakeParam", "ImmutableConst", "_ParallelConcatStart")
	r.add(placeholderWithDefaultShape, "PlaceholderWithDefault")
	r.add(identityShape, "Identity", "IdentityN", "RefIdentity", "StopGradient", "Snapshot")
	r.add(Unchanged, "ZerosLike", "OnesLike")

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
}
