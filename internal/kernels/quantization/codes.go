package quantization

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// limits returns the lowest and highest codes of a quantized dtype.
func limits(dtype tensor.DType) (lowest, highest int64) {
	count := int64(1) << (8 * dtype.Size())
	if dtype.IsUnsigned() {
		return 0, count - 1
	}
	return -count / 2, count/2 - 1
}

// A span maps the codes of a dtype evenly onto real numbers, with zero on a code.
type span struct {
	lowest, highest int64
	min, max        float32
}

func newSpan(dtype tensor.DType, low, high float32) span {
	lowest, highest := limits(dtype)
	return span{lowest, highest, low, high}
}

// readSpan returns the span of input i, whose bounds are in two other inputs.
func readSpan(c *kernel.Call, i, minInput, maxInput int) (span, error) {
	low, lowErr := args.Scalar[float32](c.In(minInput), "the minimum of a range")
	high, err := args.Scalar[float32](c.In(maxInput), "the maximum of a range")
	return newSpan(c.In(i).DType(), low, high), cmp.Or(lowErr, err)
}

// set makes outputs o and o+1 the bounds.
func (s span) set(c *kernel.Call, o int) error {
	return cmp.Or(kernel.SetScalar(c, o, s.min), kernel.SetScalar(c, o+1, s.max))
}

func (s span) magnitude() float32 { return max(s.min, -s.min, s.max, -s.max) }

// steps returns the number of codes, and the width of the interval that they cover with one step each.
func (s span) steps() (count, width float64) {
	count = float64(s.highest - s.lowest + 1)
	return count, float64(s.max-s.min) * (count / (count - 1))
}

// unclamped returns the code that x would have in a dtype without limits.
func (s span) unclamped(x float32) int64 {
	if s.min == s.max {
		return s.lowest
	}
	count, width := s.steps()
	return int64(math.Round(float64(x)*(count/width))-math.Round(float64(s.min)*(count/width))) + s.lowest
}

func (s span) clamp(code int64) int32 { return int32(min(max(code, s.lowest), s.highest)) }

// code returns the code nearest to x.
func (s span) code(x float32) int32 { return s.clamp(s.unclamped(x)) }

// value returns the number that a code stands for.
func (s span) value(code int32) float32 {
	if s.min == s.max {
		return s.min
	}
	count, width := s.steps()
	step := width / count
	first := round(s.min/float32(step)) * float32(step)
	return float32(float64(first) + float64(float64(int64(code)-s.lowest)*step))
}

// An affine is the function x·scale + shift.
type affine struct{ scale, shift float32 }

// at does not round the product, like the fused instruction that TensorFlow's builds use.
func (a affine) at(x float32) float32 { return float32(float64(x)*float64(a.scale) + float64(a.shift)) }

// decoder is [span.value] in single precision, for whole tensors.
func (s span) decoder() affine {
	step, first := float32(float64(s.max-s.min)/float64(s.highest-s.lowest)), s.min
	if s.min != s.max {
		first = round(s.min/step) * step
	}
	return affine{step, first - float32(float32(s.lowest)*step)}
}

// An encoder is [span.code] in single precision, for whole tensors.
type encoder struct{ scale, shift, lowest, highest float32 }

func (s span) encoder() encoder {
	e := encoder{lowest: float32(s.lowest), highest: min(float32(s.highest), largestInt32)}
	if s.min != s.max {
		e.scale = float32(float64(s.highest-s.lowest) / float64(s.max-s.min))
	}
	e.shift = round(s.min*e.scale) - e.lowest
	return e
}

// largestInt32 is the largest float32 that fits in an int32.
const largestInt32 = 1<<31 - 128

func (e encoder) code(x float32) int32 {
	return truncate(min(max(round(x*e.scale)-e.shift, e.lowest), e.highest))
}

// truncate converts x the same way on every machine: it saturates, and NaN becomes the lowest value.
func truncate(x float32) int32 {
	switch {
	case x > largestInt32:
		return math.MaxInt32
	case x >= math.MinInt32:
		return int32(x)
	}
	return math.MinInt32
}

// round takes halves away from zero.
func round(x float32) float32 { return float32(math.Round(float64(x))) }

func floor[T num.Float](x T) T { return T(math.Floor(float64(x))) }

// widened returns a copy of a quantized tensor as int32, less an offset.
func widened(c *kernel.Call, t *tensor.Dense, offset int64) (*tensor.Dense, error) {
	wide, err := c.Temp(tensor.Int32, t.Dims()...)
	if err != nil {
		return nil, err
	}
	switch dst := tensor.MustData[int32](wide); t.DType().Storage() {
	case tensor.Int8:
		convert(dst, tensor.MustData[int8](t), int32(offset))
	case tensor.Uint8:
		convert(dst, tensor.MustData[uint8](t), int32(offset))
	case tensor.Int16:
		convert(dst, tensor.MustData[int16](t), int32(offset))
	case tensor.Uint16:
		convert(dst, tensor.MustData[uint16](t), int32(offset))
	default:
		convert(dst, tensor.MustData[int32](t), int32(offset))
	}
	return wide, nil
}

// readCodes returns the codes of input i in scratch memory.
func readCodes(c *kernel.Call, i int) ([]int32, error) {
	wide, err := widened(c, c.In(i), 0)
	if err != nil {
		return nil, err
	}
	return tensor.MustData[int32](wide), nil
}

// setCodes makes output 0 hold codes that fit its dtype.
func setCodes(c *kernel.Call, codes []int32, dims []int) error {
	out, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	switch out.DType().Storage() {
	case tensor.Int8:
		convert(tensor.MustData[int8](out), codes, 0)
	case tensor.Uint8:
		convert(tensor.MustData[uint8](out), codes, 0)
	case tensor.Int16:
		convert(tensor.MustData[int16](out), codes, 0)
	case tensor.Uint16:
		convert(tensor.MustData[uint16](out), codes, 0)
	default:
		copy(tensor.MustData[int32](out), codes)
	}
	return nil
}

func convert[D, S num.Integer](dst []D, src []S, offset D) {
	for i, v := range src {
		dst[i] = D(v) - offset
	}
}

// channels describes an axis whose slices each have a range of their own. A whole tensor is one channel.
type channels struct{ count, inner, total int }

// channelsAlong takes the axis -1 for none. The bounds must be a scalar, or a vector along the axis.
func channelsAlong(t *tensor.Dense, axis int, bounds ...*tensor.Dense) (ch channels, err error) {
	if axis < -1 || axis >= t.Rank() {
		return ch, args.Invalid("axis %d must be -1 or an axis of the input, whose shape is %v", axis, t.Shape())
	}
	ch = channels{1, t.Len(), t.Len()}
	if axis >= 0 {
		_, ch.count, ch.inner = shapes.Split(t.Dims(), axis)
	}
	for _, bound := range bounds {
		if axis >= 0 {
			err = cmp.Or(err, args.Dims(bound, "each bound of the range", ch.count))
		} else if bound.Len() != 1 {
			err = cmp.Or(err, args.Rank(bound, "each bound of the range", 0))
		}
	}
	return ch, err
}

// each calls f, perhaps on several workers, with runs of elements that lie in one channel.
func (ch channels) each(c *kernel.Call, f func(channel, lo, hi int)) error {
	return c.Parallel(ch.total, 3, func(_, lo, hi int) { ch.walk(lo, hi, f) })
}

func (ch channels) walk(lo, hi int, f func(channel, lo, hi int)) {
	if lo == hi {
		return
	}
	channel, end := lo/ch.inner%ch.count, (lo/ch.inner+1)*ch.inner
	for ; lo < hi; lo, end = end, end+ch.inner {
		f(channel, lo, min(end, hi))
		if channel++; channel == ch.count {
			channel = 0
		}
	}
}
