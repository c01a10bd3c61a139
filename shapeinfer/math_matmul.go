package shapeinfer

import "github.com/weft/weft/tensor"

func matMulRules(r rules) {
	r.add(matMulShape, "MatMul", "SparseMatMul", "_FusedMatMul")
	r.add(batchMatMulShape, "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "_MklFusedBatchMatMulV2")
}

// productDims returns the rows and columns of the product of the matrices in the last two of the sizes a and b.
func productDims(c *Context, a, b []int) (rows, cols int) {
	rows, inner := a[len(a)-2], a[len(a)-1]
	if c.Bool("transpose_a") || c.Bool("adj_x") {
		rows, inner = inner, rows
	}
	other, cols := b[len(b)-2], b[len(b)-1]
	if c.Bool("transpose_b") || c.Bool("adj_y") {
		other, cols = cols, other
	}
	if inner >= 0 && other >= 0 && inner != other {
		c.Failf("inner dimensions differ: %v × %v", c.In(0), c.In(1))
	}
	return rows, cols
}

func matMulShape(c *Context) {
	rows, cols := productDims(c, c.WithRank(0, 2), c.WithRank(1, 2))
	c.SetDims(0, rows, cols)
}

func batchMatMulShape(c *Context) {
	var batch [2]tensor.Shape
	matrices := [2][]int{{-1, -1}, {-1, -1}}
	for i := range batch {
		if dims, ok := c.MinRank(i, 2); ok {
			batch[i], matrices[i] = tensor.ShapeOf(dims[:len(dims)-2]...), dims
		}
	}
	combine := c.Broadcast
	if c.Op == "BatchMatMul" {
		combine = c.Merge
	}
	rows, cols := productDims(c, matrices[0], matrices[1])
	c.Set(0, joinShapes(combine(batch[0], batch[1]), tensor.ShapeOf(rows, cols)))
}
