// Package vec holds the float32 arithmetic that is not a matrix product: element-wise functions, reductions,
// normalisations, transposes and conversions. Each routine runs on the calling goroutine, in generated assembly where
// the processor allows and otherwise in a plain Go twin.
//
// Unless a routine says otherwise:
//   - The length of dst is the amount of work. A shorter input is a bug in the caller, and panics.
//   - dst may be the very slice that an input is, but may not overlap one in any other way.
//   - Denormal operands and results count as zero, as they do in TensorFlow.
//   - An element's result does not depend on its position, so work may be split anywhere.
//   - Transcendental functions are within a few units in the last place of the exact result.
package vec

import (
	"math"

	"github.com/weft/weft/internal/isa"
)

//go:generate go run -C ../asmgen ./vec

// maxCall bounds the elements of one call into assembly, which the scheduler cannot preempt.
const maxCall = 1 << 15

// native reports whether the assembly routines are in use.
func native() bool { return isa.Current() != isa.Go }

// Flush returns x, or a zero of its sign if x is denormal.
func Flush(x float32) float32 {
	if bits := math.Float32bits(x); bits&0x7f800000 == 0 {
		return math.Float32frombits(bits & (1 << 31))
	}
	return x
}

// rowsPerCall returns how many rows of n elements one call into assembly may take.
func rowsPerCall(n int) int { return max(1, maxCall/max(n, 16)) }
