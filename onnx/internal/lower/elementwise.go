package lower

import (
	"math"

	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

func addElementwise(t table) {
	for _, name := range []string{
		"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor", "Log",
		"Reciprocal", "Sign", "Sin", "Sinh", "Sqrt", "Tan",
	} {
		t.add(name, unary(name))
	}
	for name, opType := range map[string]string{
		"Round": "Rint", "IsNaN": "IsNan", "Not": "LogicalNot", "BitwiseNot": "Invert",
	} {
		t.add(name, unary(opType))
	}
	for name, opType := range map[string]string{
		"Add": "AddV2", "Sub": "Sub", "Mul": "Mul", "Equal": "Equal", "Less": "Less", "Greater": "Greater",
		"LessOrEqual": "LessEqual", "GreaterOrEqual": "GreaterEqual", "And": "LogicalAnd", "Or": "LogicalOr",
		"Xor": "NotEqual", "BitwiseAnd": "BitwiseAnd", "BitwiseOr": "BitwiseOr", "BitwiseXor": "BitwiseXor",
	} {
		t.add(name, func(n *node) *value { return n.in(0).binary(opType, n.second()) })
	}
	t.add("Abs", func(n *node) *value { return n.in(0).abs() })
	t.add("Neg", func(n *node) *value { return n.in(0).neg() })
	t.add("Div", func(n *node) *value { return n.in(0).div(n.second()) })
	t.add("Sum", func(n *node) *value { return combine("AddV2", n.all()) })
	t.add("Max", func(n *node) *value { return combine("Maximum", n.all()) })
	t.add("Min", func(n *node) *value { return combine("Minimum", n.all()) })
	t.add("Mean", func(n *node) *value { return combine("AddV2", n.all()).div(len(n.inputs)) })
	t.add("Where", func(n *node) *value { return n.in(0).choose(n.in(1), n.in(2)) })
	t.add("Pow", power)
	t.add("Mod", remainder)
	t.add("BitShift", bitShift)
	t.add("IsInf", isInf)
	t.add("Clip", clip)
	t.add("Cast", func(n *node) *value { return n.convert(n.castTarget()) })
	t.add("CastLike", func(n *node) *value { return n.convert(n.in(1).dtype()) })
	t.add("BitCast", bitCast)
}

func unary(opType string) func(*node) *value {
	return func(n *node) *value { return n.in(0).apply(opType) }
}

// second returns the second operand, which before version 7 may be said to begin at an axis of the first.
func (n *node) second() *value {
	if n.version >= 7 || !n.flag("broadcast") || !n.has("axis") {
		return n.in(1)
	}
	return n.in(1).along(n.in(0).axis(n.int("axis", 0)), n.in(0).rank())
}

func combine(opType string, operands []*value) *value {
	result := operands[0]
	for _, x := range operands[1:] {
		result = result.binary(opType, x)
	}
	return result
}

// power returns the base's dtype, whatever the exponent's.
func power(n *node) *value {
	base, exponent := n.in(0), n.second()
	if exponent.is(2) && exponent.rank() <= max(base.shape().Rank(), 0) {
		return base.square()
	}
	real := base.real()
	result := real.pow(exponent.cast(real.dtype())).cast(base.dtype())
	if base.dtype().IsInteger() && exponent.dtype().IsInteger() { // which a float64 may not hold exactly
		exponent = exponent.int64()
		return exponent.less(0).choose(result, base.int64().pow(exponent.max(0)).cast(base.dtype()))
	}
	return result
}

func remainder(n *node) *value {
	if n.flag("fmod") && !n.in(0).dtype().IsUnsigned() {
		return n.in(0).binary("TruncateMod", n.in(1))
	}
	return n.in(0).mod(n.in(1))
}

func bitShift(n *node) *value {
	n.require("direction")
	opType := "RightShift"
	if n.choice("direction", "LEFT", "RIGHT") == "LEFT" {
		opType = "LeftShift"
	}
	x, by := n.in(0), n.in(1)
	return by.less(8*x.dtype().Size()).choose(x.binary(opType, by), 0) // TensorFlow would shift by less
}

func isInf(n *node) *value {
	x := n.in(0).wide()
	switch positive, negative := n.int("detect_positive", 1) != 0, n.int("detect_negative", 1) != 0; {
	case positive && negative:
		return x.apply("IsInf")
	case positive:
		return x.equal(math.Inf(1))
	case negative:
		return x.equal(math.Inf(-1))
	}
	return x.less(math.Inf(-1))
}

func clip(n *node) *value {
	x := n.in(0)
	bound := func(name string, i int) *value {
		if n.has(name) {
			return x.like(n.float(name, 0))
		}
		if n.optional(i) == nil {
			return nil
		}
		return n.in(i).scalar()
	}
	low, high := bound("min", 1), bound("max", 2)
	switch {
	case low.is(0) && high.is(6):
		return x.apply("Relu6")
	case low.is(0):
		x = x.apply("Relu")
	case low != nil:
		x = x.max(low)
	}
	if high != nil {
		x = x.min(high)
	}
	return x
}

// castTarget returns the attribute "to", which before version 6 is the name of a type.
func (n *node) castTarget() tensor.DType {
	n.require("to")
	if name := string(n.attributes["to"].GetS()); name != "" {
		return must(codec.DType(int(onnxpb.TensorProto_DataType_value[name])))
	}
	return n.dtype("to", tensor.Invalid)
}

func (n *node) convert(to tensor.DType) *value {
	x := n.in(0)
	switch from := x.dtype(); {
	case from == to:
		return x
	case from == tensor.String && to.IsInteger():
		return n.op("StringToNumber", x, attrs{"out_type": tensor.Int64}).cast(to)
	case from == tensor.String:
		return n.op("StringToNumber", x, attrs{"out_type": tensor.Float64}).cast(to)
	case to == tensor.String && from.IsFloat():
		return n.op("AsString", x.wide(), attrs{"shortest": true, "precision": 8})
	case to == tensor.String && from == tensor.Bool:
		return n.op("AsString", x.int32())
	case to == tensor.String:
		return n.op("AsString", x)
	}
	if low, high := limits(to); to.IsFloat() && to.Size() == 1 && n.int("saturate", 1) != 0 {
		x = x.real().clip(low, high)
	}
	return x.cast(to)
}

// limits returns the range of a type that values can be quantized to.
func limits(dtype tensor.DType) (low, high float64) {
	switch dtype {
	case tensor.Float8E4M3FN:
		return -448, 448
	case tensor.Float8E4M3FNUZ:
		return -240, 240
	case tensor.Float8E5M2, tensor.Float8E5M2FNUZ:
		return -57344, 57344
	case tensor.Int4:
		return -8, 7
	case tensor.Uint4:
		return 0, 15
	}
	count := math.Exp2(float64(8 * dtype.Size()))
	if dtype.IsUnsigned() {
		return 0, count - 1
	}
	return -count / 2, count/2 - 1
}

func bitCast(n *node) *value {
	x, to := n.in(0), n.castTarget()
	switch {
	case to.Size() != x.dtype().Size():
		invalid("%v and %v differ in width", x.dtype(), to)
	case to == tensor.Bool || x.dtype() == tensor.Bool:
		return x.cast(to)
	}
	return n.op("Bitcast", x, attrs{"type": to})
}
