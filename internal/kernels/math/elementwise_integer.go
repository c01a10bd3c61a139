package math

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

// addIntegerOps lists the ops of an integer type. Results wrap around.
func addIntegerOps[T num.Integer](all table.Table) {
	addRealOps[T](all)
	t := elementwiseOf[T](all)
	t.add(integerDivision(divLoop[T]), "Div", "TruncateDiv")
	t.add(integerDivision(floorDivLoop[T]), "FloorDiv")
	t.add(integerDivision(modLoop[T]), "Mod", "TruncateMod")
	t.add(integerDivision(floorModLoop[T]), "FloorMod")
	t.add(integerPow[T](), "Pow")
	t.add(cwise.Map(2, func(x T) T { return max(x, -x) }), "Abs")
	t.add(func(c *kernel.Call) error { return c.Set(0, c.In(0)) }, "Round")
	t.add(cwise.Map(cwise.Library, func(x T) T { return T(math.Acos(float64(x))) }), "Acos")
	t.add(cwise.Map(2, func(x T) T { return ^x }), "Invert")
	t.add(cwise.Map(2, populationCount[T]), "PopulationCount")
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, bitwiseAndLoop[T]), "BitwiseAnd")
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, bitwiseOrLoop[T]), "BitwiseOr")
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, bitwiseXorLoop[T]), "BitwiseXor")
	t.add(cwise.Map2(cwise.Broadcast, 2, func(a, b T) T { return a << shiftCount(b) }), "LeftShift")
	t.add(cwise.Map2(cwise.Broadcast, 2, func(a, b T) T { return a >> shiftCount(b) }), "RightShift")
}

func integerDivision[T num.Integer](loop func(dst, a, b []T)) kernel.Func {
	divide := cwise.Binary(cwise.Broadcast, 3, loop)
	return func(c *kernel.Call) error {
		if c.In(0).Len() > 0 && slices.Contains(kernel.In[T](c, 1), 0) {
			return args.Invalid("integer division by zero")
		}
		return divide(c)
	}
}

func floorDivLoop[T num.Integer](dst, a, b []T) {
	for i, divisor := range b {
		quotient, r := a[i]/divisor, a[i]%divisor
		if r != 0 && (r < 0) != (divisor < 0) {
			quotient--
		}
		dst[i] = quotient
	}
}

func modLoop[T num.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] % b[i]
	}
}

func floorModLoop[T num.Integer](dst, a, b []T) {
	for i, divisor := range b {
		r := a[i] % divisor
		if r != 0 && (r < 0) != (divisor < 0) {
			r += divisor
		}
		dst[i] = r
	}
}

func integerPow[T num.Integer]() kernel.Func {
	pow := cwise.Map2(cwise.Broadcast, 8, func(base, exponent T) T {
		result := T(1)
		for ; exponent > 0; exponent >>= 1 {
			if exponent&1 != 0 {
				result *= base
			}
			base *= base
		}
		return result
	})
	return func(c *kernel.Call) error {
		if exponents := kernel.In[T](c, 1); c.In(0).Len() > 0 && len(exponents) > 0 && slices.Min(exponents) < 0 {
			return args.Invalid("integers cannot be raised to negative powers; cast them to a float type")
		}
		return pow(c)
	}
}

func populationCount[T num.Integer](x T) uint8 {
	return uint8(bits.OnesCount64(uint64(x) << (64 - 8*unsafe.Sizeof(x))))
}

// shiftCount clamps a shift to less than the width of T.
func shiftCount[T num.Integer](n T) T { return min(max(n, 0), T(8*unsafe.Sizeof(n)-1)) }

func bitwiseAndLoop[T num.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

func bitwiseOrLoop[T num.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] | b[i]
	}
}

func bitwiseXorLoop[T num.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] ^ b[i]
	}
}
