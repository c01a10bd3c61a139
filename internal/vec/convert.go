package vec

import (
	"math"

	"github.com/x448/float16"
	"golang.org/x/sys/cpu"

	"github.com/weft/weft/internal/isa"
)

// The conversions round to nearest, ties to even, and keep denormals.

// convertGroup is the number of elements that the assembly takes at a time where their widths differ.
const convertGroup = 16

// nativePart returns how many of n elements the next assembly call should take.
func nativePart(n int) int {
	if !native() || isa.Current() == isa.AVX2 && !cpu.X86.HasF16C {
		return 0
	}
	return min(n, maxCall) &^ (convertGroup - 1)
}

// FromUint8 converts bytes.
func FromUint8(dst []float32, src []uint8) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		fromUint8Asm(&dst[0], &src[:n][0], n)
		dst, src = dst[n:], src[n:]
	}
	for i := range dst {
		dst[i] = float32(src[i])
	}
}

// FromInt32 converts integers.
func FromInt32(dst []float32, src []int32) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		fromInt32Asm(&dst[0], &src[:n][0], n)
		dst, src = dst[n:], src[n:]
	}
	for i := range dst {
		dst[i] = float32(src[i])
	}
}

// FromFloat16 widens IEEE half-precision numbers.
func FromFloat16(dst []float32, src []uint16) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		fromFloat16Asm(&dst[0], &src[:n][0], n)
		dst, src = dst[n:], src[n:]
	}
	for i := range dst {
		dst[i] = float16.Frombits(src[i]).Float32()
	}
}

// ToFloat16 rounds to IEEE half precision.
func ToFloat16(dst []uint16, src []float32) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		toFloat16Asm(&dst[0], &src[:n][0], n)
		dst, src = dst[n:], src[n:]
	}
	for i := range dst {
		dst[i] = float16.Fromfloat32(src[i]).Bits()
	}
}

// FromBFloat16 widens bfloat16 numbers.
func FromBFloat16(dst []float32, src []uint16) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		fromBFloat16Asm(&dst[0], &src[:n][0], n)
		dst, src = dst[n:], src[n:]
	}
	for i := range dst {
		dst[i] = math.Float32frombits(uint32(src[i]) << 16)
	}
}

// ToBFloat16 rounds to bfloat16. Every NaN becomes the quiet NaN of its sign.
func ToBFloat16(dst []uint16, src []float32) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		toBFloat16Asm(&dst[0], &src[:n][0], n)
		dst, src = dst[n:], src[n:]
	}
	for i := range dst {
		bits := math.Float32bits(src[i])
		if bits&^(1<<31) > 0x7f800000 {
			bits = bits&(1<<31) | 0x7fc00000
		}
		dst[i] = uint16((bits + 0x7fff + bits>>16&1) >> 16)
	}
}
