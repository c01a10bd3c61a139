package math

import (
	"math"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/tensor"
)

// A minifloat is an 8-bit floating-point format. The code after the largest finite one is infinity, if there is one,
// and the rest are NaN.
type minifloat struct {
	fraction, bias int // the bits after the point, and the offset of the exponent
	largest        int
	hasInfinity    bool
}

func (m minifloat) codec() castCodec {
	return castCodec{
		real: tensor.Float64,
		decode: cwise.LoopOf(func(dst []float64, x []uint8) {
			for i, code := range x {
				dst[i] = math.Copysign(m.decode(int(code&0x7f)), float64(int8(code)))
			}
		}),
		encode: cwise.LoopOf(func(dst []uint8, x []float64) {
			for i, v := range x {
				dst[i] = uint8(m.encode(math.Abs(v))) | uint8(math.Float64bits(v)>>63)<<7
			}
		}),
	}
}

func (m minifloat) decode(code int) float64 {
	switch {
	case code == m.largest+1 && m.hasInfinity:
		return math.Inf(1)
	case code > m.largest:
		return math.NaN()
	}
	exponent := max(code>>m.fraction, 1)
	return math.Ldexp(float64(code-(exponent-1)<<m.fraction), exponent-m.bias-m.fraction)
}

// encode rounds a magnitude to nearest, ties to even.
func (m minifloat) encode(x float64) int {
	switch {
	case math.IsNaN(x):
		return 0x7f
	case math.IsInf(x, 0):
		return m.largest + 1
	}
	exponent := max(math.Ilogb(x), 1-m.bias)
	significand := int(math.RoundToEven(math.Ldexp(x, m.fraction-exponent)))
	return min((exponent+m.bias-1)<<m.fraction+significand, m.largest+1)
}
