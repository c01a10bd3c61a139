package export

import (
	"slices"
	"strings"

	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/tensor"
)

// A formula computes an element-wise op from operands that are in one layout.
type formula func(n *node, x ...value) value

func addMath(t table) {
	add := func(f formula, opTypes ...string) {
		t.add(widened(func(n *node) value {
			stored, perm := n.align(n.in)
			return f(n, stored...).transpose(perm...)
		}), opTypes...)
	}
	same := func(name string) formula { return func(n *node, x ...value) value { return n.op(name, x) } }
	for _, name := range []string{
		"Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Elu", "Erf", "Exp", "Floor",
		"IsInf", "Log", "Neg", "Reciprocal", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Softsign",
		"Sqrt", "Tan", "Tanh", "Add", "Sub", "Mul", "Div", "Pow", "Equal", "Less", "Greater", "BitwiseAnd", "BitwiseOr",
		"BitwiseXor",
	} {
		add(same(name), name)
	}
	for opType, name := range map[string]string{
		"AddV2": "Add", "RealDiv": "Div", "Maximum": "Max", "Minimum": "Min", "LessEqual": "LessOrEqual",
		"GreaterEqual": "GreaterOrEqual", "LogicalAnd": "And", "LogicalOr": "Or", "LogicalNot": "Not", "IsNan": "IsNaN",
		"Inv": "Reciprocal", "Invert": "BitwiseNot", "Rint": "Round",
	} {
		add(same(name), opType)
	}
	for opType, f := range formulas() {
		add(f, opType)
	}
	t.add(func(n *node) value { return n.result(n.in[0]) }, "Cast")
	t.add(func(n *node) value { return n.in[0] }, "Identity", "EnsureShape", "CheckNumerics", "CheckNumericsV2")
	t.add(widened(biasAdd), "BiasAdd", "BiasAddV1")
	t.add(selectRows, "Select")
	t.add(widened(matMul), "MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
	t.add(einsum, "Einsum")
}

func formulas() map[string]formula {
	clip := func(n *node, x, low, high value) value { return n.op("Max", n.op("Min", x, high), low) }
	square := func(n *node, x value) value { return n.op("Mul", x, x) }
	remainder := func(n *node, x ...value) value { return n.op("Mod", x, attrs{"fmod": true}) }
	return map[string]formula{
		"Rsqrt":  func(n *node, x ...value) value { return n.op("Reciprocal", n.op("Sqrt", x)) },
		"Square": func(n *node, x ...value) value { return square(n, x[0]) },
		"Log1p":  func(n *node, x ...value) value { return n.op("Log", n.op("Add", x, n.number(1, x[0]))) },
		"Expm1":  func(n *node, x ...value) value { return n.op("Sub", n.op("Exp", x), n.number(1, x[0])) },
		"Erfc":   func(n *node, x ...value) value { return n.op("Sub", n.number(1, x[0]), n.op("Erf", x)) },
		"Relu6":  func(n *node, x ...value) value { return n.op("Clip", x, n.number(0, x[0]), n.number(6, x[0])) },
		"LeakyRelu": func(n *node, x ...value) value {
			return n.op("LeakyRelu", x, attrs{"alpha": n.Attrs.Float("alpha")})
		},
		"Selu": func(n *node, x ...value) value {
			const alpha, scale = 1.6732632423543772, 1.0507009873554805
			if x[0].dtype != tensor.Float64 {
				return n.op("Selu", x)
			}
			zero := n.number(0, x[0])
			below := n.op("Sub", n.op("Exp", n.op("Min", x, zero)), n.number(1, zero))
			elu := n.op("Add", n.op("Max", x, zero), n.op("Mul", below, n.number(alpha, zero)))
			return n.op("Mul", elu, n.number(scale, zero))
		},
		"Relu": func(n *node, x ...value) value {
			if x[0].dtype.IsInteger() {
				return n.op("Max", x, n.number(0, x[0]))
			}
			return n.op("Relu", x)
		},
		"Round": func(n *node, x ...value) value {
			if x[0].dtype.IsInteger() {
				return x[0]
			}
			return n.op("Round", x)
		},
		"IsFinite":          func(n *node, x ...value) value { return n.op("Not", n.op("IsNaN", n.op("Sub", x, x))) },
		"NotEqual":          func(n *node, x ...value) value { return n.op("Not", n.op("Equal", x)) },
		"SquaredDifference": func(n *node, x ...value) value { return square(n, n.op("Sub", x)) },
		"ClipByValue":       func(n *node, x ...value) value { return clip(n, x[0], x[1], x[2]) },
		"SelectV2":          func(n *node, x ...value) value { return n.where(x[0], x[1], x[2]) },
		"DivNoNan":          func(n *node, x ...value) value { return n.unlessZero(x[1], n.op("Div", x)) },
		"MulNoNan":          func(n *node, x ...value) value { return n.unlessZero(x[1], n.op("Mul", x)) },
		"Mod":               remainder, "TruncateMod": remainder, "FloorMod": floorMod, "FloorDiv": floorDiv,
		"TruncateDiv": func(n *node, x ...value) value {
			q := n.op("Div", x)
			if q.dtype.IsInteger() {
				return q
			}
			return n.op("Mul", n.op("Sign", q), n.op("Floor", n.op("Abs", q)))
		},
		"AddN": func(n *node, x ...value) value {
			for _, term := range x[1:] {
				x[0] = n.op("Add", x[0], term)
			}
			return x[0]
		},
	}
}

// align returns tensors that broadcast together as values do, and the transpose that makes a result of them right. It
// keeps the first pending transpose, if the ranks of the other values allow that.
func (n *node) align(values []value) ([]value, []int) {
	first := slices.IndexFunc(values, func(x value) bool { return x.dense == nil && x.perm != nil })
	if first < 0 {
		return slices.Clone(values), nil
	}
	perm, stored := values[first].perm, slices.Clone(values)
	for i, x := range values {
		switch rank := x.rank(); {
		case rank == 0:
		case rank == len(perm):
			stored[i] = x.transpose(permute.Inverse(perm)...)
		case x.dense != nil && x.perm == nil && rank < len(perm):
			t, err := x.dense.Reshape(append(slices.Repeat([]int{1}, len(perm)-rank), x.dense.Dims()...)...)
			if n.check(err); err == nil {
				stored[i] = constant(t).transpose(permute.Inverse(perm)...)
			}
		default:
			return slices.Clone(values), nil
		}
	}
	return stored, perm
}

// where also takes the dtypes for which runtimes have no Where.
func (w *writer) where(condition, yes, no value) value {
	dtype := yes.dtype
	if dtype == tensor.Bool || dtype.IsInteger() && dtype.Size() < 4 {
		yes, no = w.cast(yes, tensor.Int32), w.cast(no, tensor.Int32)
	}
	return w.cast(w.op("Where", condition, yes, no).as(yes.dtype), dtype)
}

func (n *node) unlessZero(x, y value) value {
	zero := n.number(0, x)
	return n.where(n.op("Equal", x, zero), zero, y)
}

func floorMod(n *node, x ...value) value {
	if x[0].dtype.IsInteger() {
		return n.op("Mod", x)
	}
	rest, zero := n.op("Mod", x, attrs{"fmod": true}), n.number(0, x[0])
	return n.where(n.op("Less", n.op("Mul", rest, n.op("Sign", x[1])), zero), n.op("Add", rest, x[1]), rest)
}

func floorDiv(n *node, x ...value) value {
	if x[0].dtype.IsInteger() {
		q := n.op("Div", x)
		exact := n.op("Equal", n.op("Sub", x[0], n.op("Mul", q, x[1])), n.op("Mod", x))
		return n.where(exact, q, n.op("Sub", q, n.number(1, q)))
	}
	return n.op("Floor", n.op("Div", x))
}

func biasAdd(n *node) value {
	if n.isChannelsLast() {
		stored, perm := n.align(n.in)
		return n.op("Add", stored).transpose(perm...)
	}
	rank, ok := n.rank(0)
	if !ok {
		return value{}
	}
	return n.op("Add", n.in[0], n.reshape(n.in[1], append([]int{-1}, slices.Repeat([]int{1}, max(rank-2, 0))...)))
}

// selectRows is the first version of Select, in which a vector chooses whole rows.
func selectRows(n *node) value {
	condition := n.in[0]
	switch rank, ok := n.rank(0); {
	case !ok:
		return value{}
	case rank == 1:
		if rank, ok = n.rank(1); !ok {
			return value{}
		}
		if rank > 1 {
			condition = n.op("Unsqueeze", condition, span(1, rank))
		}
	}
	return n.where(condition, n.in[1], n.in[2])
}

func matMul(n *node) value {
	operands := n.in
	if n.Out[0].IsFloat() || n.Out[0].Size() >= 4 {
		operands = each(n.in, n.result)
	}
	for i, flags := range [][2]string{{"transpose_a", "adj_x"}, {"transpose_b", "adj_y"}} {
		if n.Attrs.Bool(flags[0]) {
			operands[i] = operands[i].transpose(1, 0)
		} else if n.Attrs.Bool(flags[1]) {
			rank, ok := n.rank(i)
			if !ok {
				return value{}
			}
			operands[i] = operands[i].transpose(append(span(0, rank-2), rank-1, rank-2)...)
		}
	}
	return n.op("MatMul", operands)
}

// einsum renames the labels, since runtimes may take only small letters.
func einsum(n *node) value {
	equation := []byte(n.Attrs.String("equation"))
	var labels []byte
	for i, c := range equation {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' {
			if !slices.Contains(labels, c) {
				labels = append(labels, c)
			}
			equation[i] = 'a' + byte(slices.Index(labels, c))
		}
	}
	terms, result, _ := strings.Cut(string(equation), "->")
	var spans []int // how many axes each ellipsis stands for
	for i, term := range strings.Split(terms, ",") {
		if i < len(n.in) && strings.Contains(term, "...") && n.inShape(i).Rank() >= 0 {
			spans = append(spans, n.inShape(i).Rank()-len(term))
		}
	}
	switch {
	case len(labels) > 26:
		return n.refuse("more than 26 labels")
	case len(slices.Compact(spans)) > 1:
		return n.refuse("ellipses of different lengths")
	case strings.ContainsFunc(result, func(c rune) bool { return c != '.' && strings.Count(result, string(c)) > 1 }):
		return n.refuse("a label repeats in the result")
	}
	if len(n.in) == 1 { // ONNX Runtime can fail to sum and transpose at once
		var kept []byte
		for _, c := range []byte(terms) {
			if strings.IndexByte(result, c) >= 0 && (c == '.' || !slices.Contains(kept, c)) {
				kept = append(kept, c)
			}
		}
		if summed := string(kept); summed != result && summed != terms {
			n.in[0], terms = n.op("Einsum", n.in, attrs{"equation": terms + "->" + summed}), summed
		}
	}
	return n.op("Einsum", n.in, attrs{"equation": terms + "->" + result})
}
