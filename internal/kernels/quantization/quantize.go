package quantization

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A scheme holds the attributes of QuantizeV2 and Dequantize.
type scheme struct {
	dtype       tensor.DType
	mode        string
	axis        int
	narrow      bool
	toEven      bool
	minimumSpan float32
}

func readScheme(n *kernel.Node) (*scheme, error) {
	s := &scheme{
		n.Type("T"), n.String("mode"), n.Int("axis"), n.Bool("narrow_range"),
		n.String("round_mode") == "HALF_TO_EVEN", n.Float("ensure_minimum_range"),
	}
	switch {
	case s.toEven && s.mode != "SCALED":
		return nil, args.Invalid("round_mode HALF_TO_EVEN needs the mode SCALED, not %s", s.mode)
	case s.mode == "MIN_FIRST" && s.axis != -1:
		return nil, status.Errorf(status.Unimplemented, "the mode MIN_FIRST does not take an axis")
	}
	return s, nil
}

// scaledLimits returns the codes that the mode SCALED uses.
func (s *scheme) scaledLimits() (lowest, highest float32) {
	low, high := limits(s.dtype)
	if s.narrow {
		low++
	}
	return float32(low), float32(high)
}

// scaleFor returns the largest factor that keeps [low, high] within [lowest, highest], and whether low decides it.
func scaleFor[T num.Float](lowest, highest, low, high T) (scale T, byLow bool) {
	largest := math.MaxFloat64
	if tensor.DTypeOf[T]() == tensor.Float32 {
		largest = math.MaxFloat32
	}
	fromLow, fromHigh := T(largest), T(largest)
	if lowest*low > 0 {
		fromLow = lowest / low
	}
	if highest*high > 0 {
		fromHigh = highest / high
	}
	return min(fromLow, fromHigh), fromLow < fromHigh
}

// A quantizer encodes the elements of one channel.
type quantizer struct {
	span
	scale float32
}

// quantizer widens a range to include zero and to have a least width; the mode SCALED then makes it fit the codes.
func (s *scheme) quantizer(low, high float32) quantizer {
	q := quantizer{span: newSpan(s.dtype, low, high)}
	epsilon := float32(max(1, q.magnitude()) * s.minimumSpan)
	q.min = min(low, 0)
	q.max = max(high, q.min+epsilon, 0)
	q.scale = float32(float64(q.highest-q.lowest) / float64(q.max-q.min))
	if s.mode == "SCALED" {
		lowest, highest := s.scaledLimits()
		q.scale, _ = scaleFor(lowest, highest, q.min, q.max)
		q.min, q.max = lowest/q.scale, highest/q.scale
	}
	return q
}

func (s *scheme) encode(dst []int32, src []float32, q quantizer) {
	switch {
	case s.mode == "MIN_FIRST":
		e := q.encoder()
		for i, x := range src {
			dst[i] = e.code(x)
		}
	case s.toEven:
		for i, x := range src {
			dst[i] = truncate(float32(math.RoundToEven(float64(min(max(x, q.min), q.max) * q.scale))))
		}
	case s.mode == "SCALED":
		for i, x := range src {
			dst[i] = truncate(round(min(max(x, q.min), q.max) * q.scale))
		}
	case q.lowest < 0:
		for i, x := range src {
			dst[i] = truncate(round(affine{q.scale, float32(q.lowest)}.at(min(max(x, q.min), q.max) - q.min)))
		}
	default:
		for i, x := range src {
			dst[i] = truncate(affine{q.scale, 0.5}.at(min(max(x, q.min), q.max) - q.min))
		}
	}
}

func newQuantize(n *kernel.Node) (kernel.Func, error) {
	s, err := readScheme(n)
	return func(c *kernel.Call) error {
		ch, err := channelsAlong(c.In(0), s.axis, c.In(1), c.In(2))
		if err != nil {
			return err
		}
		boundDims := []int{ch.count}[:min(s.axis+1, 1)]
		lows, lowsErr := kernel.Out[float32](c, 1, boundDims...)
		highs, highsErr := kernel.Out[float32](c, 2, boundDims...)
		codes, err := kernel.Scratch[int32](c, ch.total)
		if err = cmp.Or(lowsErr, highsErr, err); err != nil {
			return err
		}
		quantizers := make([]quantizer, ch.count)
		for i := range quantizers {
			low, high := kernel.In[float32](c, 1)[i], kernel.In[float32](c, 2)[i]
			if high < low {
				return args.Invalid("max_range %v is below min_range %v", high, low)
			}
			quantizers[i] = s.quantizer(low, high)
			lows[i], highs[i] = quantizers[i].min, quantizers[i].max
		}
		in := kernel.In[float32](c, 0)
		err = ch.each(c, func(channel, lo, hi int) { s.encode(codes[lo:hi], in[lo:hi], quantizers[channel]) })
		return cmp.Or(err, setCodes(c, codes, c.In(0).Dims()))
	}, err
}

// decoder returns the function from a code, less an offset, to its value.
func (s *scheme) decoder(low, high float32) (decode affine, offset float32) {
	r := newSpan(s.dtype, low, high)
	switch s.mode {
	case "MIN_FIRST":
		return r.decoder(), 0
	case "SCALED":
		lowest, highest := s.scaledLimits()
		if r.lowest == 0 {
			return affine{scale: high / highest}, 0
		}
		return affine{scale: max(low/lowest, high/highest)}, 0
	}
	return affine{(high - low) / (float32(r.highest) - float32(r.lowest)), low}, float32(r.lowest)
}

func newDequantize(n *kernel.Node) (kernel.Func, error) {
	s, err := readScheme(n)
	return func(c *kernel.Call) error {
		ch, channelsErr := channelsAlong(c.In(0), s.axis, c.In(1), c.In(2))
		codes, codesErr := readCodes(c, 0)
		out, err := kernel.Out[float32](c, 0, c.In(0).Dims()...)
		if err = cmp.Or(channelsErr, codesErr, err); err != nil {
			return err
		}
		lows, highs := kernel.In[float32](c, 1), kernel.In[float32](c, 2)
		decoders, offset := make([]affine, ch.count), float32(0)
		for i := range decoders {
			decoders[i], offset = s.decoder(lows[i], highs[i])
		}
		return ch.each(c, func(channel, lo, hi int) {
			decode := decoders[channel]
			for i, code := range codes[lo:hi] {
				out[lo+i] = decode.at(float32(code) - offset)
			}
		})
	}, err
}

// usedSpan returns the span of input 0, and the part of it that zero and the codes cover.
func usedSpan(c *kernel.Call) (whole, used span, err error) {
	if whole, err = readSpan(c, 0, 1, 2); err != nil {
		return whole, used, err
	}
	lowest, highest := int32(math.MaxInt32), int32(math.MinInt32)
	for _, code := range kernel.In[int32](c, 0) {
		lowest, highest = min(lowest, code), max(highest, code)
	}
	return whole, newSpan(tensor.QUint8, min(whole.value(lowest), 0), whole.value(highest)), nil
}

func requantizationRange(c *kernel.Call) error {
	_, used, err := usedSpan(c)
	return cmp.Or(err, used.set(c, 0))
}

func shrinkRange(c *kernel.Call) error {
	whole, used, err := usedSpan(c)
	if err != nil {
		return err
	}
	return narrowTo(c, whole, used)
}

func requantize(c *kernel.Call) error {
	from, fromErr := readSpan(c, 0, 1, 2)
	to, err := readSpan(c, 0, 3, 4)
	if err = cmp.Or(fromErr, err); err != nil {
		return err
	}
	if to.min > 0 || to.max < to.min {
		return args.Invalid("the requested range [%v, %v] must start at zero or below, and not fall", to.min, to.max)
	}
	return narrowTo(c, from, to)
}

// narrowTo outputs the 32-bit codes of input 0 as 8-bit codes of another range, in 16-bit fixed point.
func narrowTo(c *kernel.Call, from, to span) error {
	const one = 1 << 16
	var scale, shift int64
	if width := float64(to.max - to.min); width != 0 {
		middle := (from.min + from.max) / 2
		scale = int64(255 * one * float64(from.max-from.min) / width)
		shift = int64(middle*float32(255/width)*one) - int64(math.Round(one*(float64(to.min)*255)/width))
	}
	in := kernel.In[int32](c, 0)
	out, err := kernel.Out[uint8](c, 0, c.In(0).Dims()...)
	for i := range out {
		out[i] = uint8(min(max((int64(in[i])*scale>>32+shift+one/2)>>16, 0), math.MaxUint8))
	}
	return cmp.Or(err, to.set(c, 1))
}
