package grad

func addArray(t table) {
	t.add(func(n *node) { n.dxs[0] = n.dys[0] },
		"Identity", "RefIdentity", "Snapshot", "DeepCopy", "PlaceholderWithDefault", "EnsureShape", "GuaranteeConst",
		"Print", "DebugGradientIdentity", "DebugGradientRefIdentity", "DebugIdentityV2", "_EagerConst", "ReadVariableOp")
	t.add(func(n *node) { copy(n.dxs, n.dys) }, "IdentityN")
	t.add(linear(func(n *node, dy expr) expr {
		return dy.op(n.forward.Type(), attrs{"message": "in the gradient: " + n.String("message")})
	}), "CheckNumerics", "CheckNumericsV2")
	t.add(linear(func(n *node, dy expr) expr { return dy.reshape(n.in[0].shape()) }), "Reshape", "ExpandDims", "Squeeze")
	t.add(linear(func(n *node, dy expr) expr { return dy.sumTo(n.in[0]) }), "BroadcastTo")
	t.add(func(n *node) { n.want(1, func() expr { return n.dy(0).total().reshape(n.in[1].shape()) }) }, "Fill")
	t.add(linear(tile), "Tile")
	t.add(linear(func(n *node, dy expr) expr {
		return dy.op(n.forward.Type(), n.in[1].int32().op("FloorMod", dy.rank().with("Maximum", 1)).op("InvertPermutation"))
	}), "Transpose", "ConjugateTranspose")
	t.add(linear(func(n *node, dy expr) expr { return dy.op("Roll", n.in[1].neg(), n.in[2]) }), "Roll")
	for _, pair := range [][2]string{
		{"Reverse", "Reverse"}, {"ReverseV2", "ReverseV2"}, {"ReverseSequence", "ReverseSequence"},
		{"SpaceToBatch", "BatchToSpace"}, {"SpaceToBatchND", "BatchToSpaceND"}, {"SpaceToDepth", "DepthToSpace"},
		{"MirrorPad", "MirrorPadGrad"}, {"Diag", "DiagPart"}, {"MatrixBandPart", "MatrixBandPart"},
	} {
		t.add(adjointOp(pair[1]), pair[0])
		t.add(adjointOp(pair[0]), pair[1])
	}
	addJoins(t)
	addSlices(t)
	addDiagonals(t)
	t.constant("ZerosLike OnesLike OneHot Shape ShapeN Size Rank")
}

// tile views the gradient as [multiples[0], shape[0], multiples[1], shape[1], ...] and sums the even axes.
func tile(n *node, dy expr) expr {
	x := n.in[0]
	interleaved := n.op("Pack", []expr{n.in[1].int32(), x.shape()}, attrs{"axis": 1})
	return dy.reshape(interleaved).sum(n.iota(x.rank()).mul(2))
}

func addJoins(t table) {
	t.add(func(n *node) { concat(n, 1, n.in[1:], n.in[0]) }, "Concat")
	t.add(func(n *node) { concat(n, 0, n.in[:len(n.in)-1], n.in[len(n.in)-1]) }, "ConcatV2")
	join := func(n *node, axis expr) expr {
		if len(n.out) == 1 {
			return n.dy(0)
		}
		return n.concat(axis.reshape([]int{}), n.allDys()...)
	}
	t.add(func(n *node) { n.set(1, join(n, n.in[0])) }, "Split")
	t.add(func(n *node) { n.set(0, join(n, n.in[2])) }, "SplitV")
	t.add(func(n *node) { n.setFrom(0, len(n.in), n.like("Unpack", n.dy(0), attrs{"num": len(n.in)})) }, "Pack")
	t.add(func(n *node) { n.set(0, n.like("Pack", n.allDys())) }, "Unpack")
}

// concat slices the gradient. The parts are the inputs from first on.
func concat(n *node, first int, parts []expr, axis expr) {
	shapes := make([]expr, len(parts))
	for i, part := range parts {
		shapes[i] = part.shape()
	}
	offsets := axis.int32().reshape([]int{}).op("ConcatOffset", shapes)
	for i, shape := range shapes {
		n.want(first+i, func() expr { return n.dy(0).op("Slice", offsets.output(i), shape) })
	}
}

func addSlices(t table) {
	t.add(linear(func(n *node, dy expr) expr {
		begin := n.in[1].int32()
		after := n.in[0].shape().sub(n.out[0].shape()).sub(begin)
		return dy.op("Pad", n.op("Pack", []expr{begin, after}, attrs{"axis": 1}))
	}), "Slice")
	t.add(func(n *node) {
		dy, paddings := n.dy(0), n.in[1].int32()
		n.want(0, func() expr { return dy.op("Slice", paddings.op("GatherV2", 0, 1), n.in[0].shape()) })
		if len(n.in) == 3 {
			n.want(2, func() expr { return dy.mul(n.in[0].zeros().op("PadV2", paddings, dy.lift(1))).total() })
		}
	}, "Pad", "PadV2")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("StridedSliceGrad", n.in[0].shape().cast(n.in[1].dtype()), n.in[1], n.in[2], n.in[3], dy)
	}), "StridedSlice")
	slice := func(n *node) expr { return n.like("StridedSlice", n.dy(0), n.in[1], n.in[2], n.in[3]) }
	t.add(func(n *node) { n.want(4, func() expr { return slice(n) }) }, "StridedSliceGrad")
	t.add(func(n *node) {
		n.want(0, func() expr {
			return n.like("TensorStridedSliceUpdate", n.dy(0), n.in[1], n.in[2], n.in[3], n.in[4].zeros())
		})
		n.want(4, func() expr { return slice(n).sumTo(n.in[4]) })
	}, "TensorStridedSliceUpdate")
}

func addDiagonals(t table) {
	// band returns the diagonals that an op works on, which input i names if there is one.
	band := func(n *node, i int) (k any, align attrs) {
		if align = (attrs{"align": "LEFT_LEFT"}); n.Has("align") {
			align["align"] = n.String("align")
		}
		if i < len(n.in) {
			return n.in[i], align
		}
		return 0, align
	}
	t.add(linear(func(n *node, dy expr) expr {
		k, align := band(n, 1)
		return dy.op("MatrixDiagPartV3", k, dy.lift(0), align)
	}), "MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
	t.add(linear(func(n *node, dy expr) expr {
		k, align := band(n, 1)
		return n.in[0].zeros().op("MatrixSetDiagV3", dy, k, align)
	}), "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
	t.add(func(n *node) {
		k, align := band(n, 2)
		dy := n.dy(0)
		n.want(0, func() expr { return dy.op("MatrixSetDiagV3", n.in[1].zeros(), k, align) })
		n.want(1, func() expr { return dy.op("MatrixDiagPartV3", k, dy.lift(0), align) })
	}, "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
}
