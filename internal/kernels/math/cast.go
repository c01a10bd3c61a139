package math

import (
	"math"
	"unsafe"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A castStep converts all elements to a dtype.
type castStep struct {
	to   tensor.DType
	loop cwise.Loop
}

// newCast converts between numeric dtypes as C does: floats lose their fraction, integers wrap around, complex numbers
// lose their imaginary part, and everything but zero is true. Quantized dtypes are their integers. With Truncate, a
// float that narrows is rounded towards zero.
func newCast(n *kernel.Node) (kernel.Func, error) {
	from, to := n.Type("SrcT"), n.Type("DstT")
	if from == to {
		return func(c *kernel.Call) error { return c.Set(0, c.In(0)) }, nil
	}
	steps, ok := castSteps(from, to, n.Bool("Truncate"))
	if !ok {
		return nil, status.Errorf(status.Unimplemented, "cannot cast %v to %v", from, to)
	}
	if len(steps) == 0 {
		return func(c *kernel.Call) error { return c.View(0, 0, 0, c.In(0).Dims()...) }, nil
	}
	return func(c *kernel.Call) (err error) {
		in := c.In(0)
		for i, step := range steps {
			var out *tensor.Dense
			if i == len(steps)-1 {
				out, err = c.Out(0, c.In(0).Dims()...)
			} else {
				out, err = c.Temp(step.to, in.Len())
			}
			if err != nil {
				return err
			}
			if err = step.loop.Apply(c, cwise.Simple/2, out, in); err != nil {
				return err
			}
			in = out
		}
		return nil
	}, nil
}

// castSteps goes from a dtype to a real type of Go's, from that to another, and from there to the wanted dtype.
func castSteps(from, to tensor.DType, truncate bool) (steps []castStep, ok bool) {
	if truncate {
		steps = truncation(from, to)
	}
	switch {
	case from == tensor.Complex64 && to == tensor.Complex128:
		return append(steps, castStep{to, cwise.LoopOf(castComplex[complex64, complex128])}), true
	case from == tensor.Complex128 && to == tensor.Complex64:
		return append(steps, castStep{to, cwise.LoopOf(castComplex[complex128, complex64])}), true
	}
	source, target := codecOf(from), codecOf(to)
	if source.real == tensor.Invalid || target.real == tensor.Invalid {
		return nil, false
	}
	if source.decode != nil {
		steps = append(steps, castStep{source.real, source.decode})
	}
	if to == tensor.Bool {
		target.real = to
	}
	if source.real != target.real {
		steps = append(steps, castStep{target.real, castLoop(source.real, target.real)})
	}
	if target.encode != nil {
		steps = append(steps, castStep{to, target.encode})
	}
	return steps, true
}

// truncation returns the step, if any, that clears the bits of the significand that the narrower dtype lacks.
func truncation(from, to tensor.DType) []castStep {
	var loop cwise.Loop
	switch [2]tensor.DType{from, to} {
	case [2]tensor.DType{tensor.Float32, tensor.Float16}:
		loop = clearLowBits[uint32](13, 1, 0x7f800000)
	case [2]tensor.DType{tensor.Float32, tensor.BFloat16}:
		loop = clearLowBits[uint32](16, 1, 0x7f800000)
	case [2]tensor.DType{tensor.Float64, tensor.Float16}:
		loop = clearLowBits(42, 1, math.Float64bits(math.Inf(1)))
	case [2]tensor.DType{tensor.Float64, tensor.Float32}, [2]tensor.DType{tensor.Float64, tensor.Complex64}:
		loop = clearLowBits(29, 1, math.Float64bits(math.Inf(1)))
	case [2]tensor.DType{tensor.Complex128, tensor.Complex64}:
		loop = clearLowBits(29, 2, math.Float64bits(math.Inf(1)))
	default:
		return nil
	}
	return []castStep{{from, loop}}
}

// clearLowBits works on elements of the given number of parts. It spares NaN, which could become an infinity.
func clearLowBits[T uint32 | uint64](count, parts int, infinity T) cwise.Loop {
	return func(dst, src unsafe.Pointer, n int) {
		out := unsafe.Slice((*T)(dst), n*parts)
		for i, bits := range unsafe.Slice((*T)(src), n*parts) {
			if bits&infinity != infinity {
				bits = bits >> count << count
			}
			out[i] = bits
		}
	}
}

// A castCodec ties a dtype to a real type of Go's. Its loops are nil where the bits are the same.
type castCodec struct {
	real           tensor.DType
	decode, encode cwise.Loop
}

func codecOf(dtype tensor.DType) castCodec {
	switch dtype {
	case tensor.Bool:
		return castCodec{real: tensor.Uint8}
	case tensor.Float16:
		return castCodec{tensor.Float32, cwise.LoopOf(vec.FromFloat16), cwise.LoopOf(vec.ToFloat16)}
	case tensor.BFloat16:
		return castCodec{tensor.Float32, cwise.LoopOf(vec.FromBFloat16), cwise.LoopOf(vec.ToBFloat16)}
	case tensor.Complex64:
		return complexCodec[complex64, float32]()
	case tensor.Complex128:
		return complexCodec[complex128, float64]()
	case tensor.Int4:
		return castCodec{real: tensor.Int8, encode: cwise.LoopOf(wrapNibbles[int8])}
	case tensor.Uint4:
		return castCodec{real: tensor.Uint8, encode: cwise.LoopOf(wrapNibbles[uint8])}
	case tensor.Float8E5M2:
		return minifloat{fraction: 2, bias: 15, largest: 0x7b, hasInfinity: true}.codec()
	case tensor.Float8E4M3FN:
		return minifloat{fraction: 3, bias: 7, largest: 0x7e}.codec()
	case tensor.Float32, tensor.Float64:
		return castCodec{real: dtype}
	}
	if dtype.IsInteger() || dtype.IsQuantized() {
		return castCodec{real: dtype.Storage()}
	}
	return castCodec{}
}

func complexCodec[C num.Complex, F num.Float]() castCodec {
	return castCodec{
		real: tensor.DTypeOf[F](),
		decode: cwise.LoopOf(func(dst []F, x []C) {
			for i, z := range x {
				dst[i] = F(real(complex128(z)))
			}
		}),
		encode: cwise.LoopOf(func(dst []C, x []F) {
			for i, v := range x {
				dst[i] = C(complex(float64(v), 0))
			}
		}),
	}
}

func castComplex[T, U num.Complex](dst []U, x []T) {
	for i, z := range x {
		dst[i] = U(z)
	}
}

func wrapNibbles[T int8 | uint8](dst, x []T) {
	for i, v := range x {
		dst[i] = v << 4 >> 4
	}
}

func castLoop(from, to tensor.DType) cwise.Loop {
	switch [2]tensor.DType{from, to} {
	case [2]tensor.DType{tensor.Uint8, tensor.Float32}:
		return cwise.LoopOf(vec.FromUint8)
	case [2]tensor.DType{tensor.Int32, tensor.Float32}:
		return cwise.LoopOf(vec.FromInt32)
	}
	switch from {
	case tensor.Float32:
		return castFrom[float32](to)
	case tensor.Float64:
		return castFrom[float64](to)
	case tensor.Int8:
		return castFrom[int8](to)
	case tensor.Int16:
		return castFrom[int16](to)
	case tensor.Int32:
		return castFrom[int32](to)
	case tensor.Int64:
		return castFrom[int64](to)
	case tensor.Uint8:
		return castFrom[uint8](to)
	case tensor.Uint16:
		return castFrom[uint16](to)
	case tensor.Uint32:
		return castFrom[uint32](to)
	}
	return castFrom[uint64](to)
}

// castFrom reaches the narrow unsigned types through the signed ones, so that negative floats wrap around everywhere.
func castFrom[T num.Real](to tensor.DType) cwise.Loop {
	switch to {
	case tensor.Bool:
		return castToBool[T]
	case tensor.Float32:
		return castReal[T, float32]
	case tensor.Float64:
		return castReal[T, float64]
	case tensor.Int8, tensor.Uint8:
		return castNarrow[T, int32, int8]
	case tensor.Int16, tensor.Uint16:
		return castNarrow[T, int32, int16]
	case tensor.Int32:
		return castReal[T, int32]
	case tensor.Uint32:
		return castNarrow[T, int64, int32]
	case tensor.Int64:
		return castReal[T, int64]
	}
	return castReal[T, uint64]
}

func castReal[T, U num.Real](dst, src unsafe.Pointer, n int) { castNarrow[T, U, U](dst, src, n) }

func castNarrow[T, Via, U num.Real](dst, src unsafe.Pointer, n int) {
	out := unsafe.Slice((*U)(dst), n)
	for i, v := range unsafe.Slice((*T)(src), n) {
		out[i] = U(Via(v))
	}
}

func castToBool[T num.Real](dst, src unsafe.Pointer, n int) {
	out := unsafe.Slice((*bool)(dst), n)
	for i, v := range unsafe.Slice((*T)(src), n) {
		out[i] = v != 0
	}
}
