package quantization

import (
	"cmp"
	"math"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
)

// A fakeQuant holds the attributes of the FakeQuant ops.
type fakeQuant struct {
	lowest, highest float32
	min, max        []float32 // the range, if attributes give it
	perChannel      bool
}

func readFakeQuant(n *kernel.Node) (*fakeQuant, error) {
	bits := n.Int("num_bits")
	if bits < 2 || bits > 16 {
		return nil, args.Invalid("num_bits %d must be from 2 to 16", bits)
	}
	f := &fakeQuant{highest: float32(int(1)<<bits - 1), perChannel: strings.Contains(n.Op, "PerChannel")}
	if n.Bool("narrow_range") {
		f.lowest = 1
	}
	if n.Has("min") {
		if f.min, f.max = []float32{n.Float("min")}, []float32{n.Float("max")}; !(f.min[0] < f.max[0]) {
			return nil, args.Invalid("min %v must be below max %v", f.min[0], f.max[0])
		}
	}
	return f, nil
}

// nudged is a range that has been shifted to put zero on a code. The range [0, 0] stays the zero value.
type nudged struct{ low, high, step, scale, zero float32 }

func (f *fakeQuant) nudge(low, high float32) (r nudged) {
	if low == 0 && high == 0 {
		return r
	}
	r.step, r.scale = (high-low)/(f.highest-f.lowest), (f.highest-f.lowest)/(high-low)
	zero := round(min(max(f.lowest-low/r.step, f.lowest), f.highest))
	r.low, r.high = (f.lowest-zero)*r.step, (f.highest-zero)*r.step
	r.zero = floor(affine{r.scale, 0.5}.at(-r.low))
	return r
}

// ranges returns the channels of input i and their ranges, whose bounds are attributes or the next two inputs.
func (f *fakeQuant) ranges(c *kernel.Call, i int) (ch channels, ranges []nudged, err error) {
	in, lows, highs := c.In(i), f.min, f.max
	switch {
	case f.perChannel:
		ch, err = channelsAlong(in, in.Rank()-1, c.In(i+1), c.In(i+2))
		err = cmp.Or(args.MinRank(in, "inputs", 1), err)
	case lows == nil:
		ch, _ = channelsAlong(in, -1)
		err = cmp.Or(args.Rank(c.In(i+1), "min", 0), args.Rank(c.In(i+2), "max", 0))
	default:
		ch, err = channelsAlong(in, -1)
	}
	if err != nil {
		return ch, nil, err
	}
	if lows == nil {
		lows, highs = kernel.In[float32](c, i+1), kernel.In[float32](c, i+2)
	}
	ranges = make([]nudged, ch.count)
	for k := range ranges {
		ranges[k] = f.nudge(lows[k], highs[k])
	}
	return ch, ranges, nil
}

// newFakeQuant clamps floats to a range and rounds them to its codes' values.
func newFakeQuant(n *kernel.Node) (kernel.Func, error) {
	f, err := readFakeQuant(n)
	divide := n.Op == "FakeQuantWithMinMaxVars" // which rounds some halves differently from multiplying
	return func(c *kernel.Call) error {
		ch, ranges, rangesErr := f.ranges(c, 0)
		out, err := kernel.Out[float32](c, 0, c.In(0).Dims()...)
		if err = cmp.Or(rangesErr, err); err != nil {
			return err
		}
		in := kernel.In[float32](c, 0)
		return ch.each(c, func(channel, lo, hi int) { ranges[channel].snap(out[lo:hi], in[lo:hi], divide) })
	}, err
}

func (r *nudged) snap(dst, src []float32, divide bool) {
	if r.scale == 0 && r.step == 0 {
		clear(dst)
		return
	}
	for i, x := range src {
		if x = max(min(x, r.high), r.low) - r.low; divide {
			x /= r.step
		} else {
			x = float32(x * r.scale)
		}
		dst[i] = floor(x-r.zero+0.5) * r.step
	}
}

// newFakeQuantGrad gives the gradient to the input where that is in range, and otherwise to the bound that it passed.
func newFakeQuantGrad(n *kernel.Node) (kernel.Func, error) {
	f, err := readFakeQuant(n)
	return func(c *kernel.Call) error {
		ch, ranges, err := f.ranges(c, 1)
		if err != nil {
			return err
		}
		lows, highs := make([]float32, len(ranges)), make([]float32, len(ranges))
		for k, r := range ranges {
			if lows[k], highs[k] = r.low, r.high; r == (nudged{}) {
				lows[k], highs[k] = float32(math.Inf(-1)), float32(math.Inf(1))
			}
		}
		if err = passInside(c, ch, lows, highs); err != nil || c.NumOut() == 1 {
			return err
		}
		below, belowErr := kernel.Zeros[float32](c, 1, c.In(2).Dims()...)
		above, err := kernel.Zeros[float32](c, 2, c.In(3).Dims()...)
		if err = cmp.Or(belowErr, err); err != nil {
			return err
		}
		gradients, in := kernel.In[float32](c, 0), kernel.In[float32](c, 1)
		ch.walk(0, len(in), func(channel, lo, hi int) {
			var toLow, toHigh float64
			for i := lo; i < hi; i++ {
				if in[i] < lows[channel] {
					toLow += float64(gradients[i])
				}
				if in[i] > highs[channel] {
					toHigh += float64(gradients[i])
				}
			}
			below[channel] += float32(toLow)
			above[channel] += float32(toHigh)
		})
		return nil
	}, err
}
