package shapeinfer

import (
	"math/bits"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func signalRules(r rules) {
	for rank, suffix := range []string{"ND", "", "2D", "3D"} {
		r.add(fftShape(rank, false), "FFT"+suffix, "IFFT"+suffix, "IRFFT"+suffix)
		r.add(fftShape(rank, true), "RFFT"+suffix)
	}
	r.add(spectrogramShape, "AudioSpectrogram")
	r.add(mfccShape, "Mfcc")
	r.add(decodeWavShape, "DecodeWav")
	r.add(func(c *Context) {
		c.WithRank(0, 2)
		c.Scalars(1)
		c.SetDims(0)
	}, "EncodeWav")
}

// fftShape is the rule of a transform over the last rank axes or, if rank is 0, over those of the input axes.
func fftShape(rank int, halved bool) Func {
	return func(c *Context) {
		dims, ok := c.MinRank(0, max(rank, 1))
		if !ok || len(c.Inputs) == 1 {
			c.Set(0, c.In(0))
			return
		}
		axes := []int{-3, -2, -1}[3-rank:]
		if rank == 0 {
			if axes, ok = c.Ints(2); !ok {
				c.Set(0, tensor.ShapeOfRank(len(dims)))
				return
			}
		}
		c.MergeDim(c.WithRank(1, 1)[0], len(axes), "the lengths of fft_length and of the axes")
		lengths, known := c.Inputs[1].ints()
		for i, axis := range axes {
			axis, err := shapes.Axis(axis, len(dims))
			if !c.Check(err) {
				return
			}
			if dims[axis] = -1; known && lengths[i] >= 0 {
				dims[axis] = lengths[i]
			}
			if halved && i == len(axes)-1 && dims[axis] > 0 {
				dims[axis] = dims[axis]/2 + 1
			}
		}
		c.SetDims(0, dims...)
	}
}

func spectrogramShape(c *Context) {
	in, size, stride := c.WithRank(0, 2), c.Int("window_size"), c.Int("stride")
	if size < 2 || stride < 1 {
		c.Failf("window_size must be 2 or more and stride positive, but they are %d and %d", size, stride)
		return
	}
	frames := min(in[0], 0)
	if in[0] >= size {
		frames = 1 + (in[0]-size)/stride
	}
	c.SetDims(0, in[1], frames, 1<<(bits.Len(uint(size-1))-1)+1)
}

func mfccShape(c *Context) {
	in := c.WithRank(0, 3)
	c.Scalars(1)
	c.SetDims(0, in[0], in[1], c.Int("dct_coefficient_count"))
}

func decodeWavShape(c *Context) {
	samples, channels := c.Int("desired_samples"), c.Int("desired_channels")
	if min(samples, channels) < -1 {
		c.Failf("desired_samples and desired_channels must be -1 or more, but are %d and %d", samples, channels)
	}
	c.Scalars(0)
	c.SetDims(0, samples, channels)
	c.SetDims(1)
}
