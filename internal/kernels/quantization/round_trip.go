package quantization

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

// A roundTrip holds what steers QuantizeAndDequantize.
type roundTrip struct {
	signed, narrow, given, halfUp bool
	bits, axis                    int
}

// A grid is the multiples of a step between two bounds.
type grid[T num.Float] struct{ low, high, scale, step T }

// newGrid fits the codes to the side of the range that needs more of them, and shrinks or widens the other side.
func newGrid[T num.Float](r roundTrip, low, high T) grid[T] {
	lowest, highest := int64(0), int64(1)<<r.bits-1
	if r.signed {
		if lowest, highest = -1<<(r.bits-1), 1<<(r.bits-1)-1; r.narrow {
			lowest++
		}
	}
	scale, byLow := scaleFor(T(lowest), T(highest), low, high)
	g := grid[T]{low, high, scale, high / T(highest)}
	if byLow {
		g.step = low / T(lowest)
		g.high = T(highest) * g.step
	} else {
		g.low = T(lowest) * g.step
	}
	if !r.given {
		g.low, g.high = T(math.Inf(-1)), T(math.Inf(1))
	}
	return g
}

func (g grid[T]) snap(dst, src []T, halfUp bool) {
	for i, x := range src {
		x = max(min(x, g.high), g.low) * g.scale
		if below := floor(x); !halfUp {
			x = T(math.RoundToEven(float64(x)))
		} else if x-below >= 0.5 {
			x = below + 1
		} else {
			x = below
		}
		dst[i] = x * g.step
	}
}

// newRoundTrip rounds floats to the values that a symmetric quantization can hold. Version 1 has the range in its
// attributes, and version 3 the number of bits in an input.
func newRoundTrip[T num.Float](n *kernel.Node) (kernel.Func, error) {
	attrs := roundTrip{
		signed: n.Bool("signed_input"), narrow: n.Bool("narrow_range"), given: n.Bool("range_given"),
		halfUp: n.String("round_mode") == "HALF_UP", bits: n.Int("num_bits"), axis: -1,
	}
	if n.Has("axis") {
		attrs.axis = n.Int("axis")
	}
	fixedLow, fixedHigh := []T{T(n.Float("input_min"))}, []T{T(n.Float("input_max"))}
	return func(c *kernel.Call) error {
		r, ch, err := attrs.read(c)
		if err != nil {
			return err
		}
		in, lows, highs := kernel.In[T](c, 0), fixedLow, fixedHigh
		out, err := kernel.Out[T](c, 0, c.In(0).Dims()...)
		switch {
		case err != nil || len(in) == 0:
			return err
		case !r.given:
			lows, highs = extremes(ch, in)
		case c.NumIn() > 1:
			lows, highs = kernel.In[T](c, 1), kernel.In[T](c, 2)
		}
		grids := make([]grid[T], ch.count)
		for i := range grids {
			if ordered := lows[i] <= highs[i]; r.given && !ordered {
				return args.Invalid("input_min %v is not at most input_max %v", lows[i], highs[i])
			}
			grids[i] = newGrid(r, lows[i], highs[i])
		}
		return ch.each(c, func(channel, lo, hi int) { grids[channel].snap(out[lo:hi], in[lo:hi], r.halfUp) })
	}, nil
}

// read completes the attributes from the inputs, and checks both.
func (r roundTrip) read(c *kernel.Call) (_ roundTrip, ch channels, err error) {
	if c.NumIn() > 3 {
		if r.bits, err = args.Int(c.In(3), "num_bits"); err != nil {
			return r, ch, err
		}
	}
	if r.bits < 1 || r.bits > 62 || r.signed && r.bits > 61 {
		return r, ch, args.Invalid("num_bits %d must be from 1 to 61, or to 62 without a sign", r.bits)
	}
	if r.given && c.NumIn() > 1 {
		ch, err = channelsAlong(c.In(0), r.axis, c.In(1), c.In(2))
	} else {
		ch, err = channelsAlong(c.In(0), r.axis)
	}
	return r, ch, err
}

// extremes returns the least and greatest element of each channel.
func extremes[T num.Float](ch channels, in []T) (lows, highs []T) {
	lows, highs = slices.Repeat([]T{T(math.Inf(1))}, ch.count), slices.Repeat([]T{T(math.Inf(-1))}, ch.count)
	ch.walk(0, len(in), func(channel, lo, hi int) {
		lows[channel] = min(lows[channel], slices.Min(in[lo:hi]))
		highs[channel] = max(highs[channel], slices.Max(in[lo:hi]))
	})
	return lows, highs
}

// newRoundTripGrad passes the gradient where the input is inside the range. The bounds get none.
func newRoundTripGrad[T num.Float](n *kernel.Node) (kernel.Func, error) {
	axis := n.Int("axis")
	return func(c *kernel.Call) error {
		ch, err := channelsAlong(c.In(1), axis, c.In(2), c.In(3))
		for o := 1; o <= 2 && err == nil; o++ {
			if axis < 0 {
				err = args.Rank(c.In(1+o), "each bound of the range", 0)
			}
			_, zerosErr := kernel.Zeros[T](c, o, c.In(1+o).Dims()...)
			err = cmp.Or(err, zerosErr)
		}
		if err != nil {
			return err
		}
		return passInside(c, ch, kernel.In[T](c, 2), kernel.In[T](c, 3))
	}, nil
}

// passInside makes output 0 the gradients in input 0 where input 1 is within its channel's bounds, and zero elsewhere.
func passInside[T num.Float](c *kernel.Call, ch channels, lows, highs []T) error {
	out, err := kernel.Out[T](c, 0, c.In(1).Dims()...)
	if err = cmp.Or(args.Dims(c.In(0), "gradients, like the input,", c.In(1).Dims()...), err); err != nil {
		return err
	}
	gradients, in := kernel.In[T](c, 0), kernel.In[T](c, 1)
	return ch.each(c, func(channel, lo, hi int) {
		for i, low, high := lo, lows[channel], highs[channel]; i < hi; i++ {
			if out[i] = 0; low <= in[i] && in[i] <= high {
				out[i] = gradients[i]
			}
		}
	})
}
