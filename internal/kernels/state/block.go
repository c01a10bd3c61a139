package state

import (
	"unsafe"

	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/tensor"
)

// blockSize is how many elements an update handles at a time: a block of each operand fits the first-level cache.
const blockSize = 1024

func blocks(n int) int { return (n + blockSize - 1) / blockSize }

func halfBits(t *tensor.Dense) []uint16 {
	return unsafe.Slice((*uint16)(unsafe.Pointer(unsafe.SliceData(t.Bytes()))), t.Len())
}

// widen fills dst from a float16 or bfloat16 tensor's elements, starting at offset.
func widen(dst []float32, src *tensor.Dense, offset int) {
	if src.DType() == tensor.Float16 {
		vec.FromFloat16(dst, halfBits(src)[offset:])
	} else {
		vec.FromBFloat16(dst, halfBits(src)[offset:])
	}
}

// narrow rounds src into a float16 or bfloat16 tensor's elements, starting at offset.
func narrow(dst *tensor.Dense, offset int, src []float32) {
	if bits := halfBits(dst)[offset:][:len(src)]; dst.DType() == tensor.Float16 {
		vec.ToFloat16(bits, src)
	} else {
		vec.ToBFloat16(bits, src)
	}
}
