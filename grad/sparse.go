package grad

import "github.com/weft/weft/tensor"

// A sparse tensor is three inputs or outputs: indices, values and shape. Only the values have a gradient.
func addSparse(t table) {
	t.add(func(n *node) {
		dx := n.dy(1).op("SparseAddGrad", n.in[0], n.in[3], n.out[0])
		n.set(1, dx)
		n.set(4, dx.output(1))
	}, "SparseAdd")
	t.add(sparseExtremum, "SparseSparseMaximum", "SparseSparseMinimum")
	t.add(func(n *node) {
		n.want(1, func() expr { return n.dy(0).op("GatherNd", n.in[0]) })
		n.set(3, n.dy(0))
	}, "SparseTensorDenseAdd")
	t.add(sparseDense(unchanged, unchanged), "SparseDenseCwiseAdd")
	t.add(sparseDense(times, swapped(times)), "SparseDenseCwiseMul")
	t.add(sparseDense(quotient("RealDiv")), "SparseDenseCwiseDiv")
	t.add(sparseDenseProduct, "SparseTensorDenseMatMul")
	t.add(func(n *node) {
		shape, axes := n.in[2], n.in[3].flatten()
		keeps := axes.op("FloorMod", shape.op("Size")).op("OneHot", shape.op("Size"), 1, 0).sum(0).with("Equal", 0)
		n.set(1, n.dy(0).reshape(shape.int32().where(keeps, 1)).op("GatherNd", n.in[0].where(keeps, 0)))
	}, "SparseReduceSum")
	t.add(func(n *node) {
		indices, shape, y := n.in[0], n.in[2], n.out[0]
		sums := indices.op("SparseReduceSum", n.dy(0).mul(y), shape, []int{-1})
		rows, _ := indices.cut(-1, indices.dim(-1).sub(1))
		n.set(1, n.dy(0).sub(sums.op("GatherNd", rows)).mul(y))
	}, "SparseSoftmax")
	t.add(func(n *node) {
		sources := n.in[0].op("SparseReorder", n.iota(n.in[1].dim(0)), n.in[2]).output(1)
		n.set(1, n.dy(1).gather(sources.op("InvertPermutation")))
	}, "SparseReorder")
	t.add(func(n *node) { n.set(1, n.dy(1).op("SparseSliceGrad", n.in[0], n.in[3], n.out[0])) }, "SparseSlice")
	for _, name := range []string{"SparseFillEmptyRows", "RaggedFillEmptyRows"} {
		t.add(func(n *node) {
			dx := n.out[3].op(name+"Grad", n.dy(1))
			n.set(1, dx)
			n.set(3, dx.output(1))
		}, name)
	}
	t.add(func(n *node) {
		dy := n.dy(0)
		picked := dy.op("GatherNd", n.in[0].reshape(-1, n.in[1].op("Size")))
		n.want(2, func() expr { return picked.sumTo(n.in[2]) })
		n.want(3, func() expr { return dy.total().sub(picked.total()) })
	}, "SparseToDense")
	addRagged(t)
	t.constant("SparseAddGrad SparseConcat RaggedRange")
}

// sparseExtremum gives ties to the first operand.
func sparseExtremum(n *node) {
	a, b := n.in[:3], n.in[3:]
	first := n.op("SparseAdd", a[0], a[1], a[2], b[0], b[1].zeros(), b[2], a[1].lift(0)).output(1).op("Equal", n.out[1])
	n.set(1, n.dy(1).where(first, 0).op("SparseAddGrad", a[0], b[0], n.out[0]))
	n.set(4, n.dy(1).unless(first, 0).op("SparseAddGrad", a[0], b[0], n.out[0]).output(1))
}

// sparseDense returns the rule of an element-wise op whose dense operand broadcasts to the sparse one.
func sparseDense(bySparse, byDense partial) rule {
	return func(n *node) {
		indices, dense := n.in[0], n.in[3]
		shape := n.vector(n.vector(indices.dim(-1).sub(dense.rank())).op("Fill", 1), dense.shape())
		positions := indices.where(shape.with("NotEqual", 1), 0)
		dy, x, y := n.dy(0), n.in[1], dense.reshape(shape).op("GatherNd", positions)
		n.want(1, func() expr { return bySparse(dy, x, y, n.out[0]) })
		n.want(3, func() expr {
			return positions.op("ScatterNd", byDense(dy, x, y, n.out[0]), shape.cast(tensor.Int64)).reshape(dense.shape())
		})
	}
}

func sparseDenseProduct(n *node) {
	indices, b, dy := n.in[0], n.in[3], n.dy(0)
	n.want(1, func() expr {
		rows, columns := indices.op("GatherV2", 0, 1), indices.op("GatherV2", 1, 1)
		if n.Bool("adjoint_b") {
			b = b.adjoint()
		}
		if n.Bool("adjoint_a") {
			return dy.gather(columns).conj().mul(b.gather(rows)).sum(1)
		}
		return dy.gather(rows).mul(b.gather(columns).conj()).sum(1)
	})
	n.want(3, func() expr {
		db := indices.op("SparseTensorDenseMatMul", n.in[1], n.in[2], dy, attrs{"adjoint_a": !n.Bool("adjoint_a")})
		if n.Bool("adjoint_b") {
			return db.adjoint()
		}
		return db
	})
}

// Ops that only move a ragged tensor's values are run on the numbers of the values, to learn where each one went.
func addRagged(t table) {
	t.add(func(n *node) {
		i, o := len(n.in)-2, len(n.out)-1
		sources := n.like("RaggedGather", n.in[:i], n.iota(n.in[i].dim(0)), n.in[i+1]).output(o)
		n.setRows(i, n.dy(o), sources)
	}, "RaggedGather")
	t.add(func(n *node) {
		last := len(n.in) - 1
		n.set(last, n.dy(1).reshape(n.in[last].shape()))
	}, "RaggedTensorToSparse")
	t.add(func(n *node) {
		number := func(x expr) expr { return n.iota(x.op("Size")).reshape(x.shape()) }
		// A default's number is negative, and scattering drops what is.
		sources := n.like("RaggedTensorToTensor", n.in[0], number(n.in[1]), number(n.in[2]).from(-1), n.in[3:])
		n.want(1, func() expr { return n.dy(0).scatterFlat(sources, n.in[1]) })
		n.want(2, func() expr { return n.dy(0).scatterFlat(sources.from(-1), n.in[2]) })
	}, "RaggedTensorToTensor")
	t.add(func(n *node) {
		last := len(n.in) - 1
		x := n.in[last]
		starts := n.iota(x.dim(0).add(1)).cast(n.Type("Tsplits"))
		for i := last - 1; i >= 0; i-- {
			starts = starts.gather(n.in[i])
		}
		n.set(last, n.like("RaggedTensorToVariantGradient", n.dy(0), starts, x.shape()))
	}, "RaggedTensorToVariant")
	t.add(func(n *node) {
		rank, last := n.in[0].Shape().Rank(), len(n.out)-1
		if n.Int("input_ragged_rank") >= 0 {
			rank = last - n.Int("input_ragged_rank")
		}
		if rank != 0 && rank != 1 {
			n.unimplemented("it has a gradient only if its input is known to be a scalar or a vector")
		}
		n.set(0, n.op("RaggedTensorToVariant", n.out[:last], n.dy(last), attrs{"batched_input": rank == 1}))
	}, "RaggedTensorFromVariant")
}
