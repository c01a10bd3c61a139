package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// This file holds arithmetic on values. An operand of type any is a value, or a Go number that takes the other's dtype.

// end is past the last element of any axis.
const end = math.MaxInt64

func (x *value) like(y any) *value {
	switch y := y.(type) {
	case int:
		if x.dtype() == tensor.Int64 {
			return x.b.integer(y)
		}
		return x.b.number(float64(y), x.dtype())
	case float64:
		return x.b.number(y, x.dtype())
	}
	return y.(*value)
}

// computeType returns dtype if the op takes it, and otherwise a wider one that it does.
func computeType(opType string, dtype tensor.DType) tensor.DType {
	allowed := opdef.FindAttr(opdef.Lookup(opType), "T").GetAllowedValues().GetList().GetType()
	candidates := []tensor.DType{dtype}
	switch {
	case dtype.IsFloat():
		candidates = append(candidates, tensor.Float32)
	case dtype.IsInteger() || dtype == tensor.Bool:
		candidates = append(candidates, tensor.Int64, tensor.Float64)
	}
	for _, candidate := range candidates {
		if slices.Contains(allowed, tfpb.DataType(candidate)) {
			return candidate
		}
	}
	return dtype
}

// elementwise applies an op whose operands have one dtype and broadcast together.
func elementwise(opType string, options attrs, operands ...*value) *value {
	dtype := operands[0].dtype()
	wide := computeType(opType, dtype)
	stored, perm := align(operands...)
	args := []any{options}
	for _, x := range stored {
		if x.dtype() != dtype {
			invalid("the operands are %v and %v, but must have one type", dtype, x.dtype())
		}
		args = append(args, x.cast(wide))
	}
	y := operands[0].b.op(opType, args...)
	if y.dtype() == wide {
		y = y.cast(dtype)
	}
	return y.transpose(perm...)
}

func (x *value) apply(opType string) *value { return elementwise(opType, nil, x) }

func (x *value) binary(opType string, operand any) *value {
	y := x.like(operand)
	if folded := foldSizes(opType, x, y); folded != nil {
		return folded
	}
	return elementwise(opType, nil, x, y)
}

// foldSizes does the arithmetic of constant sizes without adding operations. It returns nil for anything else.
func foldSizes(opType string, x, y *value) *value {
	isSize := func(v *value) bool { return v.dtype() == tensor.Int64 && v.shape().Rank() == 0 }
	if !isSize(x) || !isSize(y) {
		return nil
	}
	switch {
	case opType == "Mul" && x.is(1), opType == "AddV2" && x.is(0):
		return y
	case (opType == "Mul" || opType == "TruncateDiv") && y.is(1), (opType == "AddV2" || opType == "Sub") && y.is(0):
		return x
	}
	known, ok := knownInts([]*value{x, y})
	if !ok {
		return nil
	}
	switch p, q := known[0], known[1]; {
	case opType == "AddV2":
		return x.b.integer(p + q)
	case opType == "Sub":
		return x.b.integer(p - q)
	case opType == "Mul":
		return x.b.integer(p * q)
	case opType == "TruncateDiv" && q != 0:
		return x.b.integer(p / q)
	case opType == "Maximum":
		return x.b.integer(max(p, q))
	case opType == "Minimum":
		return x.b.integer(min(p, q))
	}
	return nil
}

func (x *value) add(y any) *value     { return x.binary("AddV2", y) }
func (x *value) sub(y any) *value     { return x.binary("Sub", y) }
func (x *value) mul(y any) *value     { return x.binary("Mul", y) }
func (x *value) mod(y any) *value     { return x.binary("FloorMod", y) }
func (x *value) pow(y any) *value     { return x.binary("Pow", y) }
func (x *value) max(y any) *value     { return x.binary("Maximum", y) }
func (x *value) min(y any) *value     { return x.binary("Minimum", y) }
func (x *value) equal(y any) *value   { return x.binary("Equal", y) }
func (x *value) differs(y any) *value { return x.binary("NotEqual", y) }
func (x *value) less(y any) *value    { return x.binary("Less", y) }
func (x *value) greater(y any) *value { return x.binary("Greater", y) }
func (x *value) atMost(y any) *value  { return x.binary("LessEqual", y) }
func (x *value) atLeast(y any) *value { return x.binary("GreaterEqual", y) }
func (x *value) and(y *value) *value  { return x.binary("LogicalAnd", y) }
func (x *value) or(y *value) *value   { return x.binary("LogicalOr", y) }
func (x *value) not() *value          { return x.apply("LogicalNot") }
func (x *value) square() *value       { return x.apply("Square") }
func (x *value) floor() *value        { return x.apply("Floor") }

func (x *value) clip(low, high any) *value { return x.max(low).min(high) }

// from returns y − x.
func (x *value) from(y any) *value { return x.like(y).sub(x) }

// div rounds integers towards zero.
func (x *value) div(y any) *value {
	if x.dtype().IsInteger() {
		return x.binary("TruncateDiv", y)
	}
	return x.binary("RealDiv", y)
}

// divUp divides sizes, and rounds up.
func (x *value) divUp(y int) *value { return x.add(y - 1).div(y) }

func (x *value) neg() *value {
	if x.dtype().IsInteger() {
		return x.from(0)
	}
	return x.apply("Neg")
}

func (x *value) abs() *value {
	if x.dtype().IsUnsigned() {
		return x
	}
	return x.apply("Abs")
}

// choose returns yes where x is true and no elsewhere. One of them at least is a value.
func (x *value) choose(yes, no any) *value {
	typed, ok := yes.(*value)
	if !ok {
		typed = no.(*value)
	}
	stored, perm := align(x, typed.like(yes), typed.like(no))
	return x.b.op("SelectV2", stored[0], stored[1], stored[2]).transpose(perm...)
}

func (x *value) cast(dtype tensor.DType) *value {
	from, perm := x.dtype(), x.perm
	switch {
	case from == dtype:
		return x
	case x.dense != nil && (from == tensor.Int4 || from == tensor.Uint4):
		return x.b.constant(must(x.constant().Bitcast(from.Storage()))).cast(dtype)
	}
	return x.b.op("Cast", x.stored(), attrs{"DstT": dtype}).transpose(perm...)
}

func (x *value) int64() *value   { return x.cast(tensor.Int64) }
func (x *value) int32() *value   { return x.cast(tensor.Int32) }
func (x *value) float32() *value { return x.cast(tensor.Float32) }

// wide returns x in float32 if it is a narrower float, for formulas of several steps.
func (x *value) wide() *value {
	if x.dtype().IsFloat() && x.dtype().Size() < 4 {
		return x.float32()
	}
	return x
}

// real returns x in a float type that holds it well.
func (x *value) real() *value {
	if !x.dtype().IsFloat() {
		return x.cast(tensor.Float64)
	}
	return x.wide()
}

// lowest returns the scalar that no value of x's dtype is below.
func (x *value) lowest() *value {
	switch dtype := x.dtype(); {
	case dtype.IsUnsigned():
		return x.like(0)
	case dtype.IsInteger():
		return x.like(-1 << (8*dtype.Size() - 1))
	}
	return x.like(math.Inf(-1))
}

// wrapped returns indices into an axis of the given size, with the negative ones counted from its end.
func (x *value) wrapped(size *value) *value {
	if known, ok := x.ints(); ok && (len(known) == 0 || slices.Min(known) >= 0) {
		return x.int64()
	}
	x = x.int64()
	return x.less(0).choose(x.add(size), x)
}

// matmul multiplies matrices, or batches of them that broadcast together.
func (x *value) matmul(y *value) *value {
	dtype := x.dtype()
	x, flipX := x.matrices()
	y, flipY := y.asWeight().matrices()
	opType, options := "BatchMatMulV2", attrs{"adj_x": flipX, "adj_y": flipY}
	if x.shape().Rank() == 2 && y.shape().Rank() == 2 {
		opType, options = "MatMul", attrs{"transpose_a": flipX, "transpose_b": flipY}
	}
	wide := computeType(opType, dtype)
	return x.b.op(opType, x.cast(wide), y.cast(wide), options).cast(dtype)
}

// matrices returns x, or with true its transpose if that is how it is stored.
func (x *value) matrices() (_ *value, flipped bool) {
	if x.perm == nil || x.dtype().IsComplex() {
		return x, false
	}
	if other := x.moveAxis(-1, -2); other.perm == nil {
		return other, true
	}
	return x, false
}
