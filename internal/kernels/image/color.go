package image

import (
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// mapPixels gives f ranges of three-channel pixels, to read from src and write to dst.
func mapPixels[T num.Float](c *kernel.Call, minRank int, f func(dst, src []T)) error {
	in := c.In(0)
	if in.Rank() < minRank || in.Dim(-1) != 3 {
		return args.Invalid("images must have rank %d or more and 3 channels, but has shape %v", minRank, in.Shape())
	}
	out, err := kernel.Out[T](c, 0, in.Dims()...)
	if err != nil {
		return err
	}
	return c.Parallel(len(out)/3, 15, func(_, lo, hi int) { f(out[3*lo:3*hi], kernel.In[T](c, 0)[3*lo:3*hi]) })
}

func convertPixels[T num.Float](convert func(a, b, c T) (T, T, T)) kernel.Func {
	return func(c *kernel.Call) error {
		return mapPixels(c, 1, func(dst, src []T) {
			for i := 0; i < len(dst); i += 3 {
				dst[i], dst[i+1], dst[i+2] = convert(src[i], src[i+1], src[i+2])
			}
		})
	}
}

// adjustPixels makes the kernel of an op whose second input says how much to change each pixel.
func adjustPixels(adjust func(r, g, b, amount float32) (float32, float32, float32)) kernel.Func {
	return func(c *kernel.Call) error {
		amount, err := args.Scalar[float32](c.In(1), "the adjustment")
		if err != nil {
			return err
		}
		return mapPixels(c, 3, func(dst, src []float32) {
			for i := 0; i < len(dst); i += 3 {
				dst[i], dst[i+1], dst[i+2] = adjust(src[i], src[i+1], src[i+2], amount)
			}
		})
	}
}

func rgbToHSV[T num.Float](r, g, b T) (h, s, v T) {
	v = max(r, g, b)
	chroma := v - min(r, g, b)
	if v > 0 {
		s = chroma / v
	}
	switch unit := 1 / chroma * (1.0 / 6); {
	case chroma == 0:
	case r == v:
		h = unit * (g - b)
	case g == v:
		h = unit*(b-r) + 2.0/6
	default:
		h = unit*(r-g) + 4.0/6
	}
	if h < 0 {
		h++
	}
	return h, s, v
}

// pureColor returns the fully saturated colour of a hue in [0, 1].
func pureColor[T num.Float](h T) (r, g, b T) {
	from := func(centre T) T { return max(6*h-centre, centre-6*h) }
	clamp := func(x T) T { return min(max(x, 0), 1) }
	return clamp(from(3) - 1), clamp(2 - from(2)), clamp(2 - from(4))
}

func hsvToRGB[T num.Float](h, s, v T) (r, g, b T) {
	r, g, b = pureColor(h)
	return (1 - s + s*r) * v, (1 - s + s*g) * v, (1 - s + s*b) * v
}

// adjustHue turns the hue by delta, and keeps the least and greatest channel.
func adjustHue(r, g, b, delta float32) (float32, float32, float32) {
	h, _, high := rgbToHSV(r, g, b)
	low, turned := min(r, g, b), float64(h)+float64(delta)
	r, g, b = pureColor(float32(turned - math.Floor(turned)))
	return low*(1-r) + high*r, low*(1-g) + high*g, low*(1-b) + high*b
}

func adjustSaturation(r, g, b, factor float32) (float32, float32, float32) {
	h, s, v := rgbToHSV(r, g, b)
	return hsvToRGB(h, min(max(s*factor, 0), 1), v)
}

// newAdjustContrast scales each channel of each image about its mean. The first version also clips the result.
func newAdjustContrast(n *kernel.Node) (kernel.Func, error) {
	convert, err := newCast(n.Inputs[0], tensor.Float32)
	return func(c *kernel.Call) (err error) {
		in, scalars := c.In(0), [3]float32{0, float32(math.Inf(-1)), float32(math.Inf(1))}
		for i, name := range []string{"contrast_factor", "min_value", "max_value"}[:c.NumIn()-1] {
			if scalars[i], err = args.Scalar[float32](c.In(1+i), name); err != nil {
				return err
			}
		}
		if err := args.MinRank(in, "images", 3); err != nil {
			return err
		}
		out, err := kernel.Out[float32](c, 0, in.Dims()...)
		if err != nil || len(out) == 0 {
			return err
		}
		src, err := convert.floats(c, in)
		if err != nil {
			return err
		}
		channels, size := in.Dim(-1), in.Dim(-1)*in.Dim(-2)*in.Dim(-3)
		sums, err := kernel.Scratch[float64](c, len(out)/size, channels)
		if err != nil {
			return err
		}
		return c.Parallel(len(out)/size, 3*size, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				stretch(out[i*size:][:size], src[i*size:], sums[i*channels:][:channels], scalars[0], scalars[1], scalars[2])
			}
		})
	}, err
}

func stretch(dst, src []float32, means []float64, factor, low, high float32) {
	n := len(means)
	clear(means)
	for i := 0; i < len(dst); i += n {
		for k, x := range src[i : i+n] {
			means[k] += float64(x)
		}
	}
	for k := range means {
		means[k] /= float64(len(dst) / n)
	}
	for i := 0; i < len(dst); i += n {
		for k, x := range src[i : i+n] {
			mean := float32(means[k])
			dst[i+k] = min(max((x-mean)*factor+mean, low), high)
		}
	}
}
