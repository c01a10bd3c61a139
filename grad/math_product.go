package grad

import (
	"strings"

	"github.com/weft/weft/tensor"
)

func addProducts(t table) {
	t.add(matMul, "MatMul", "SparseMatMul")
	t.add(batchMatMul, "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
	t.add(einsum, "Einsum")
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

const ellipsis = "..."

func einsum(n *node) {
	equation := n.String("equation")
	if _, result, _ := strings.Cut(equation, "->"); !strings.Contains(result, ellipsis) {
		equation = strings.ReplaceAll(equation, ellipsis, "") // it can stand for no axes
	}
	operands, result, _ := strings.Cut(equation, "->")
	terms := strings.Split(operands, ",")
	if len(terms) != len(n.in) || len(terms) > 2 {
		n.fail(invalid("equation %q does not suit %d inputs", equation, len(n.in)))
		return
	}
	for i := range terms {
		n.want(i, func() expr { return einsumOperand(n, i, terms, result) })
	}
}

// einsumOperand contracts the gradient with the other operand. It then puts back the axes that only this operand has,
// and spreads repeated letters on the diagonal.
func einsumOperand(n *node, i int, terms []string, result string) expr {
	x, term := n.in[i], terms[i]
	sources, operands := result, []expr{n.dy(0)}
	if len(terms) == 2 {
		sources, operands = result+","+terms[1-i], append(operands, n.in[1-i].conj())
	}
	head, tail, _ := strings.Cut(term, ellipsis)
	var shared, own string
	sharedSizes, ownSizes := []any{[]int{}}, []any{}
	for axis, letter := range []byte(head + tail) {
		if axis >= len(head) {
			axis -= len(head + tail)
		}
		switch {
		case strings.IndexByte(shared+own, letter) >= 0:
		case strings.IndexByte(sources, letter) >= 0:
			shared, sharedSizes = shared+string([]byte{letter}), append(sharedSizes, x.dim(axis))
		default:
			own, ownSizes = own+string([]byte{letter}), append(ownSizes, x.dim(axis))
		}
	}
	contract := func(equation string, operands ...expr) expr {
		return n.op("Einsum", operands, attrs{"equation": equation})
	}
	broadcasts := strings.Contains(result, ellipsis)
	if own == "" && len(shared) == len(head+tail) && !broadcasts {
		return contract(sources+"->"+term, operands...)
	}
	have := shared
	if broadcasts {
		have = ellipsis + shared
	}
	dx := contract(sources+"->"+have, operands...)
	if broadcasts && len(terms) == 2 {
		if strings.Contains(term, ellipsis) {
			sharedSizes[0] = x.shape().before(x.rank().sub(len(tail))).after(len(head))
		} else {
			have = shared
		}
		dx = dx.sumToShape(n.vector(sharedSizes...))
	}
	if own != "" {
		return contract(have+","+own+"->"+term, dx, n.vector(ownSizes...).op("Fill", dx.lift(1)))
	}
	return contract(have+"->"+term, dx)
}
