package shapeinfer

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func sparseRules(r rules) {
	r.add(func(c *Context) { c.Set(0, c.ShapeFrom(1)) }, "SparseToDense")
	r.add(sparseReshapeShape, "SparseReshape")
	r.add(sparseReorderShape, "SparseReorder")
	r.add(sparseConcatShape, "SparseConcat")
	r.add(sparseSplitShape, "SparseSplit")
	r.add(func(c *Context) { setSparse(c, 0, 1, -1, sparseRank(c, 0)) }, "SparseSlice", "SparseAdd")
	r.add(func(c *Context) { c.SetDims(0, c.WithRank(1, 2)[0]) }, "SparseSliceGrad")
	r.add(sparseAddGradShape, "SparseAddGrad")
	r.add(func(c *Context) { c.Set(0, c.In(3)) }, "SparseTensorDenseAdd")
	r.add(sparseDenseMatMulShape, "SparseTensorDenseMatMul")
	r.add(sparseEntriesShape, "SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv", "SparseSoftmax")
	r.add(sparseExtremeShape, "SparseSparseMaximum", "SparseSparseMinimum")
	r.add(sparseReduceShape, "SparseReduceSum", "SparseReduceMax")
	r.add(func(c *Context) { setSparse(c, 0, 1, -1, -1) }, "SparseReduceSumSparse", "SparseReduceMaxSparse")
	r.add(sparseFillRowsShape, "SparseFillEmptyRows")
	r.add(raggedFillRowsShape, "RaggedFillEmptyRows")
	r.add(fillRowsGradShape, "SparseFillEmptyRowsGrad", "RaggedFillEmptyRowsGrad")
	r.add(func(c *Context) { setSparse(c, 0, 1, -1, 2) }, "SparseCross", "SparseCrossV2", "SparseCrossHashed")
	r.add(sparseCountShape, "DenseCountSparseOutput", "SparseCountSparseOutput", "RaggedCountSparseOutput")

	r.add(sparseStoreShape(3), "SerializeSparse")
	r.add(sparseStoreShape(-1, 3), "SerializeManySparse")
	r.add(sparseStoreShape(), "AddSparseToTensorsMap")
	r.add(sparseStoreShape(-1), "AddManySparseToTensorsMap")
	r.add(sparseLoadShape, "DeserializeSparse", "DeserializeManySparse", "TakeManySparseFromTensorsMap")

	r.add(func(*Context) {}, "SetSize")
	r.add(setOperationShape, "DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation")

	r.add(raggedCrossShape, "RaggedCross")
	r.add(raggedRangeShape, "RaggedRange")
	r.add(raggedGatherShape, "RaggedGather")
	r.add(raggedToSparseShape, "RaggedTensorToSparse")
	r.add(raggedToTensorShape, "RaggedTensorToTensor")
	r.add(raggedToVariantShape, "RaggedTensorToVariant")
	r.add(raggedFromVariantShape, "RaggedTensorFromVariant")
	r.add(func(c *Context) { c.Set(0, c.ShapeFrom(2)) }, "RaggedTensorToVariantGradient")
}

// setSparse describes a sparse tensor whose three outputs start at o and are step apart.
func setSparse(c *Context, o, step, entries, rank int) {
	c.SetDims(o, entries, rank)
	c.SetDims(o+step, entries)
	c.SetDims(o+2*step, rank)
}

// sparseRank checks the ranks of the three inputs from i on, and returns the rank of the sparse tensor that they hold.
func sparseRank(c *Context, i int) int {
	c.WithRank(i+1, 1)
	return max(c.WithRank(i, 2)[1], c.WithRank(i+2, 1)[0])
}

func sparseReshapeShape(c *Context) {
	c.WithRank(1, 1)
	rank := c.WithRank(2, 1)[0]
	c.SetDims(0, c.WithRank(0, 2)[0], rank)
	c.SetDims(1, rank)
}

func sparseReorderShape(c *Context) {
	sparseRank(c, 0)
	c.SetDims(0, c.WithRank(0, 2)...)
	c.SetDims(1, c.WithRank(1, 1)...)
}

func sparseConcatShape(c *Context) {
	n, entries, rank := c.Int("N"), 0, -1
	for i := range n {
		indices := c.WithRank(i, 2)
		entries = addDims(entries, c.MergeDim(indices[0], c.WithRank(n+i, 1)[0], "the numbers of indices and values"))
		rank = max(c.MergeDim(rank, indices[1], "the ranks"), c.MergeDim(rank, c.WithRank(2*n+i, 1)[0], "the ranks"))
	}
	setSparse(c, 0, 1, entries, rank)
}

func sparseSplitShape(c *Context) {
	n := c.Int("num_split")
	for o := range n {
		setSparse(c, o, n, -1, c.In(3).Len())
	}
}

func sparseAddGradShape(c *Context) {
	c.SetDims(0, c.WithRank(1, 2)[0])
	c.SetDims(1, c.WithRank(2, 2)[0])
}

func sparseDenseMatMulShape(c *Context) {
	sparseRank(c, 0)
	a, b := c.Merge(c.ShapeFrom(2), tensor.ShapeOfRank(2)), c.WithRank(3, 2)
	rows, inner := a.Dim(0), a.Dim(1)
	if c.Bool("adjoint_a") {
		rows, inner = inner, rows
	}
	if c.Bool("adjoint_b") {
		slices.Reverse(b)
	}
	c.MergeDim(inner, b[0], "the inner dimensions")
	c.SetDims(0, rows, b[1])
}

// sparseEntriesShape is for ops that return a new value for each entry.
func sparseEntriesShape(c *Context) { c.SetDims(0, max(c.WithRank(0, 2)[0], c.In(1).Dim(0))) }

func sparseExtremeShape(c *Context) {
	c.SetDims(0, -1, max(sparseRank(c, 0), sparseRank(c, 3)))
	c.SetDims(1, -1)
}

func sparseReduceShape(c *Context) {
	if c.In(2).Rank() != 1 {
		return
	}
	dense := *c.Node
	dense.Inputs = []Fact{{Shape: c.ShapeFrom(2)}, c.Inputs[3]}
	reduced := Context{Node: &dense, outs: c.outs}
	reductionShape(&reduced)
	c.Check(reduced.err)
}

func sparseFillRowsShape(c *Context) {
	c.Scalars(3)
	indices := c.WithRank(0, 2)
	c.SetDims(0, -1, c.MergeDim(indices[1], c.WithRank(2, 1)[0], "the ranks of indices and dense_shape"))
	c.SetDims(1, -1)
	c.SetDims(2, c.ShapeFrom(2).Dim(0))
	c.SetDims(3, c.MergeDim(indices[0], c.WithRank(1, 1)[0], "the numbers of indices and values"))
}

func raggedFillRowsShape(c *Context) {
	c.Scalars(2, 3)
	c.SetDims(0, -1)
	c.SetDims(1, -1)
	c.SetDims(2, c.SizeFrom(2))
	c.SetDims(3, c.MergeDim(c.WithRank(0, 1)[0], c.WithRank(1, 1)[0], "the numbers of row ids and values"))
}

func fillRowsGradShape(c *Context) {
	c.WithRank(1, 1)
	c.SetDims(0, c.WithRank(0, 1)...)
	c.SetDims(1)
}

func sparseCountShape(c *Context) {
	switch c.Op {
	case "DenseCountSparseOutput":
		c.MaxRank(0, 2)
		setSparse(c, 0, 1, -1, c.In(0).Rank())
	case "SparseCountSparseOutput":
		setSparse(c, 0, 1, -1, min(c.WithRank(0, 2)[1], 2))
	default:
		setSparse(c, 0, 1, -1, 2)
	}
}

func sparseStoreShape(dims ...int) Func {
	return func(c *Context) {
		sparseRank(c, 0)
		c.SetDims(0, dims...)
	}
}

func sparseLoadShape(c *Context) {
	switch c.Op {
	case "TakeManySparseFromTensorsMap":
		c.WithRank(0, 1)
	case "DeserializeManySparse":
		c.MergeDim(c.WithRank(0, 2)[1], 3, "the last axis and the number of parts")
	default:
		c.MinRank(0, 1)
		c.MergeDim(c.In(0).Dim(-1), 3, "the last axis and the number of parts")
	}
	setSparse(c, 0, 1, -1, -1)
}

func setOperationShape(c *Context) {
	rank := -1
	for i := 0; i < len(c.Inputs); i++ {
		operand := c.In(i).Rank()
		if sparse := len(c.Inputs) == 6 || len(c.Inputs) == 4 && i == 1; sparse {
			c.MergeDim(c.In(i).Dim(0), c.In(i+1).Dim(0), "the numbers of indices and values")
			c.MergeDim(c.In(i).Dim(1), c.In(i+2).Dim(0), "the ranks of the indices and the shape")
			operand = sparseRank(c, i)
			i += 2
		}
		if rank = c.MergeDim(rank, operand, "the ranks of the sets"); rank == 0 || rank == 1 {
			c.Failf("a tensor of sets must have rank 2 or more, not %d", rank)
		}
	}
	if a, b := c.In(0).Dims(), c.In(1).Dims(); len(c.Inputs) == 2 && len(a) > 0 && len(b) > 0 {
		c.Merge(tensor.ShapeOf(a[:len(a)-1]...), tensor.ShapeOf(b[:len(b)-1]...))
	}
	setSparse(c, 0, 1, -1, rank)
}
