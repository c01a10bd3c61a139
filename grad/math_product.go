package grad

import "github.com/weft/weft/tensor"

func addProducts(t table) {
	t.add(matMul, "MatMul", "SparseMatMul")
	t.add(batchMatMul, "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
}

// productRule sets the gradients of op(a)·op(b), where multiply flips an operand as the forward op does.
func productRule(n *node, a, b expr, flipA, flipB bool, multiply func(i int, x, y expr, flipX, flipY bool) expr) {
	dy := n.dy(0)
	n.want(0, func() expr {
		if flipA {
			return multiply(0, b, dy, flipB, true)
		}
		return multiply(0, dy, b, false, !flipB)
	})
	n.want(1, func() expr {
		if flipB {
			return multiply(1, dy, a, true, flipA)
		}
		return multiply(1, a, dy, !flipA, false)
	})
}

func matMul(n *node) {
	dtype := n.out[0].dtype()
	productRule(n, n.in[0].cast(dtype).conj(), n.in[1].cast(dtype).conj(), n.Bool("transpose_a"), n.Bool("transpose_b"),
		func(i int, x, y expr, flipX, flipY bool) expr {
			return x.op("MatMul", y, attrs{"transpose_a": flipX, "transpose_b": flipY}).cast(n.in[i].dtype())
		})
}

func batchMatMul(n *node) {
	dtype := n.out[0].dtype()
	productRule(n, n.in[0].cast(dtype), n.in[1].cast(dtype), n.Bool("adj_x"), n.Bool("adj_y"),
		func(i int, x, y expr, flipX, flipY bool) expr {
			return x.op("BatchMatMulV2", y, attrs{"adj_x": flipX, "adj_y": flipY}).sumBatchTo(n.in[i]).cast(n.in[i].dtype())
		})
}

// sumBatchTo undoes the broadcasting of a batch of matrices.
func (x expr) sumBatchTo(to expr) expr {
	if have, want := x.Shape(), to.Shape(); have.Rank() >= 2 && have.Rank() == want.Rank() {
		batch := tensor.ShapeOf(want.Dims()[:want.Rank()-2]...)
		if batch.IsKnown() && batch.Equal(tensor.ShapeOf(have.Dims()[:have.Rank()-2]...)) {
			return x
		}
	}
	return x.sumTo(to)
}
