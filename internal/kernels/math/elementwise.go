package math

import (
	"math"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// An elementwiseTable adds kernels that have no attributes to read.
type elementwiseTable struct{ table.Table }

func elementwiseOf[T tensor.Element](all table.Table) elementwiseTable {
	return elementwiseTable{table.Of[T](all)}
}

func (t elementwiseTable) add(f kernel.Func, ops ...string) {
	for _, op := range ops {
		t.Add(op, table.Plain(f))
	}
}

// addElementwise lists the element-wise ops. Where package vec has the float32 one, the generic lists leave it out.
func addElementwise(t table.Table) {
	addVectorOps(t)
	addFloatOps[float32](t)
	addFloatOps[float64](t)
	addComplexOps[complex64, float32](t)
	addComplexOps[complex128, float64](t)
	addIntegerOps[int8](t)
	addIntegerOps[int16](t)
	addIntegerOps[int32](t)
	addIntegerOps[int64](t)
	addIntegerOps[uint8](t)
	addIntegerOps[uint16](t)
	addIntegerOps[uint32](t)
	addIntegerOps[uint64](t)
	addEquality[bool](t)
	addEquality[string](t)
	elementwiseOf[string](t).add(concatenateStrings, "Add")
	addLogicalOps(t)
	t.Add("Cast", newCast)
	t.Add("Select", table.Plain(selectRows))
	t.Add("SelectV2", table.Plain(selectBroadcast))
}

func addVectorOps(all table.Table) {
	t := elementwiseOf[float32](all)
	for op, f := range cwise.Binaries() {
		t.add(cwise.Vector(cwise.Broadcast, f), op)
	}
	t.add(cwise.Vector(cwise.SameSize, vec.TanhGrad), "TanhGrad")
	t.add(cwise.Vector(cwise.SameSize, vec.SigmoidGrad), "SigmoidGrad")
	compare := func(op vec.Comparison, swapped bool) kernel.Func {
		if swapped {
			return cwise.Binary(cwise.Broadcast, cwise.Streaming, func(dst []bool, a, b []float32) { op.Apply(dst, b, a) })
		}
		return cwise.Binary(cwise.Broadcast, cwise.Streaming, op.Apply)
	}
	t.add(compare(vec.Less, false), "Less")
	t.add(compare(vec.LessEqual, false), "LessEqual")
	t.add(compare(vec.Less, true), "Greater")
	t.add(compare(vec.LessEqual, true), "GreaterEqual")
	t.add(sumInputs(cwise.Streaming, vec.Add.Apply), "AddN", "AccumulateNV2")
}

// addNumberOps lists the ops of every type with arithmetic.
func addNumberOps[T num.Number](all table.Table) {
	addEquality[T](all)
	if tensor.DTypeOf[T]() == tensor.Float32 {
		return
	}
	t := elementwiseOf[T](all)
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, cwise.Add[T]), "Add", "AddV2")
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, subLoop[T]), "Sub")
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, mulLoop[T]), "Mul")
	t.add(cwise.Unary(cwise.Simple, negLoop[T]), "Neg")
	t.add(cwise.Unary(cwise.Simple, func(dst, x []T) { mulLoop(dst, x, x) }), "Square")
	t.add(sumInputs(cwise.Simple, cwise.Add[T]), "AddN", "AccumulateNV2")
}

// addRealOps lists the ops of every ordered type.
func addRealOps[T num.Real](all table.Table) {
	addNumberOps[T](all)
	t := elementwiseOf[T](all)
	t.add(cwise.Unary(cwise.Simple, signLoop[T]), "Sign")
	t.add(clipByValue[T], "ClipByValue")
	if tensor.DTypeOf[T]() != tensor.Float32 {
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, lessLoop[T]), "Less")
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, lessEqualLoop[T]), "LessEqual")
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, func(dst []bool, a, b []T) { lessLoop(dst, b, a) }), "Greater")
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, func(dst []bool, a, b []T) { lessEqualLoop(dst, b, a) }),
			"GreaterEqual")
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, maximumLoop[T]), "Maximum")
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, minimumLoop[T]), "Minimum")
		t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, squaredDifferenceLoop[T]), "SquaredDifference")
	}
}

func addFloatOps[T num.Float](all table.Table) {
	addRealOps[T](all)
	addFieldOps(all, func(x T) T { return x })
	t := elementwiseOf[T](all)
	for op, f := range cwise.Unaries() {
		// The loops of addNumberOps are quicker for float64.
		if tensor.DTypeOf[T]() == tensor.Float32 || f != vec.Neg && f != vec.Square {
			t.add(cwise.Activation[T](vec.Activation{Op: f}), op)
		}
	}
	for op, f := range map[string]func(float64) float64{
		"Tan": math.Tan, "Asin": math.Asin, "Acos": math.Acos, "Atan": math.Atan,
		"Sinh": hyperbolicSine, "Cosh": hyperbolicCosine, "Asinh": math.Asinh, "Acosh": math.Acosh, "Atanh": math.Atanh,
	} {
		t.add(cwise.Map(cwise.Library, func(x T) T { return T(f(float64(x))) }), op)
	}
	for op, f := range map[string]func(a, b float64) float64{
		"Atan2": math.Atan2, "Mod": math.Mod, "TruncateMod": math.Mod, "Xlogy": xlogy, "Xlog1py": xlog1py,
	} {
		t.add(cwise.Map2(cwise.Broadcast, cwise.Library, func(a, b T) T { return T(f(float64(a), float64(b))) }), op)
	}
	t.add(cwise.Binary(cwise.Broadcast, 2*cwise.Library, floatPowLoop[T]), "Pow")
	t.add(cwise.Map2(cwise.Broadcast, 2, func(a, b T) T { return T(math.Floor(float64(a / b))) }), "FloorDiv")
	t.add(cwise.Map2(cwise.Broadcast, 2, func(a, b T) T { return T(math.Trunc(float64(a / b))) }), "TruncateDiv")
	t.add(cwise.Map2(cwise.Broadcast, cwise.Library, floatFloorMod[T]), "FloorMod")
	t.add(cwise.Map2(cwise.Broadcast, 3, nextAfter[T]), "NextAfter")
	t.add(cwise.Map(2, func(x T) bool { return math.IsNaN(float64(x)) }), "IsNan")
	t.add(cwise.Map(2, func(x T) bool { return math.IsInf(float64(x), 0) }), "IsInf")
	t.add(cwise.Map(2, func(x T) bool { return math.Abs(float64(x)) <= math.MaxFloat64 }), "IsFinite")
	t.Add("ApproximateEqual", newApproximateEqual[T])
}

// addFieldOps lists the ops of real and complex floating-point types, given the type's conjugation. The gradients take
// the result y of their op, and then the gradient dy of that result.
func addFieldOps[T num.Field](all table.Table, conj func(T) T) {
	t := elementwiseOf[T](all)
	t.add(cwise.Binary(cwise.Broadcast, 1, divNoNanLoop[T]), "DivNoNan")
	t.add(cwise.Binary(cwise.Broadcast, 1, mulNoNanLoop[T]), "MulNoNan")
	t.add(cwise.Binary(cwise.Broadcast, 1, xdivyLoop[T]), "Xdivy")
	// These conjugate y themselves, and are zero where dy is, even if the derivative is infinite.
	unlessZero := func(f func(y, dy T) T) kernel.Func {
		return cwise.Map2(cwise.SameSize, 4, func(y, dy T) T {
			if dy == 0 {
				return 0
			}
			return f(conj(y), dy)
		})
	}
	t.add(unlessZero(func(y, dy T) T { return 0.5 * dy / y }), "SqrtGrad")
	t.add(unlessZero(func(y, dy T) T { return -0.5 * (dy * y) * (y * y) }), "RsqrtGrad")
	t.add(unlessZero(func(y, dy T) T { return -dy * y * y }), "ReciprocalGrad", "InvGrad")
	if tensor.DTypeOf[T]() != tensor.Float32 {
		t.add(cwise.Binary(cwise.Broadcast, 1, divLoop[T]), "Div", "RealDiv")
		t.add(cwise.Map2(cwise.SameSize, 3, func(y, dy T) T { return dy * (1 - y*y) }), "TanhGrad")
		t.add(cwise.Map2(cwise.SameSize, 3, func(y, dy T) T { return dy * y * (1 - y) }), "SigmoidGrad")
	}
}
