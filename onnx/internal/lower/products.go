package lower

import (
	"slices"
	"strings"
)

func addProducts(t table) {
	t.add("MatMul", func(n *node) *value { return matMul(n.in(0), n.in(1)) })
	t.add("Gemm", gemm)
	t.add("Einsum", einsum)
	t.add("Det", func(n *node) *value { return n.op("MatrixDeterminant", n.in(0).wide()).cast(n.in(0).dtype()) })
}

// matMul is NumPy's product, in which a vector is a row on the left and a column on the right.
func matMul(x, y *value) *value {
	switch {
	case y.shape().Rank() == 1:
		return matMul(x, y.unsqueeze(1)).squeeze(-1)
	case x.shape().Rank() == 1:
		return x.unsqueeze(0).matmul(y).squeeze(-2)
	}
	return x.matmul(y)
}

func gemm(n *node) *value {
	operand := func(i int, flip string) *value {
		if n.flag(flip) {
			return n.inRank(i, 2).asWeight().transpose(1, 0)
		}
		return n.inRank(i, 2)
	}
	scaled := func(x *value, name string) *value {
		if factor := n.float(name, 1); factor != 1 {
			return x.real().mul(factor).cast(x.dtype())
		}
		return x
	}
	y := scaled(operand(0, "transA").matmul(operand(1, "transB")), "alpha")
	if n.optional(2) == nil || n.float("beta", 1) == 0 {
		return y
	}
	return y.add(scaled(n.in(2), "beta"))
}

// ellipsis stands for "..." in an equation, so that every label is one byte. It sorts before the letters.
const ellipsis = "."

// einsum contracts two operands at a time, as TensorFlow's Einsum takes no more.
func einsum(n *node) *value {
	n.require("equation")
	equation := strings.NewReplacer(" ", "", "...", ellipsis).Replace(n.text("equation", ""))
	left, result, explicit := strings.Cut(equation, "->")
	terms, operands := strings.Split(left, ","), n.all()
	if len(terms) != len(operands) || len(equation) > maxEquation {
		invalid("the equation has %d terms and %d characters, for %d inputs", len(terms), len(equation), len(operands))
	}
	if !explicit {
		result = labels(left, func(label string) bool { return label == ellipsis || strings.Count(left, label) == 1 })
	}
	contract := func(from, to string, operands ...*value) *value {
		dtype := operands[0].dtype()
		if dtype.IsInteger() {
			operands = each(operands, (*value).int64)
		}
		spelled := strings.ReplaceAll(from+"->"+to, ellipsis, "...")
		return n.op("Einsum", operands, attrs{"equation": spelled}).cast(dtype)
	}
	if len(terms) == 1 {
		return contract(terms[0], result, operands[0])
	}
	x, term := operands[0], terms[0]
	for i := 1; i < len(terms); i++ {
		pair, kept := term+","+terms[i], result
		if later := strings.Join(terms[i+1:], "") + result; i < len(terms)-1 {
			kept = labels(pair, func(label string) bool { return label == ellipsis || strings.Contains(later, label) })
		}
		x, term = contract(pair, kept, x, operands[i]), kept
	}
	return x
}

const maxEquation = 1 << 12

// labels returns the labels of terms that keep accepts, each once and sorted.
func labels(terms string, keep func(label string) bool) string {
	all := slices.Compact(slices.Sorted(strings.SplitSeq(terms, "")))
	return strings.Join(slices.DeleteFunc(all, func(label string) bool { return label == "," || !keep(label) }), "")
}
