package image

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
)

// A glimpse is a window on each image, with noise where it reaches past the edge.
type glimpse struct {
	centered, normalized bool
	// byCorner is the second version's reading of an offset that is not both of those: as the corner, not the centre.
	byCorner bool
	noise    func(dst, image []float32, channels int)
}

func glimpseOp(secondVersion bool) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		g := glimpse{centered: n.Bool("centered"), normalized: n.Bool("normalized")}
		g.byCorner = secondVersion && (!g.centered || !g.normalized)
		switch noise, uniform := n.String("noise"), n.Bool("uniform_noise"); {
		case noise == "uniform" || noise == "" && uniform:
			g.noise = uniformNoise
		case !uniform && (noise == "gaussian" || noise == ""):
			g.noise = gaussianNoise
		case !uniform && noise == "zero":
			g.noise = func(dst, _ []float32, _ int) { clear(dst) }
		default:
			return nil, args.Invalid("noise must be uniform or, without uniform_noise, gaussian or zero, not %q", noise)
		}
		return g.extract, nil
	}
}

// start returns the first pixel of a window along an axis.
func (g glimpse) start(offset float32, window, size int) int {
	if g.normalized {
		offset = float32(offset * float32(size))
	}
	if g.centered && !g.byCorner {
		offset /= 2
	}
	if g.centered {
		offset += float32(size) / 2
	}
	if !g.byCorner {
		offset -= float32(window) / 2
	}
	if !(offset > -float32(window) && offset < float32(size)) {
		return size
	}
	return int(offset)
}

func (g glimpse) extract(c *kernel.Call) error {
	from, err := extentOf(c.In(0), "input")
	if err := cmp.Or(err, args.Dims(c.In(1), "size", 2), args.Dims(c.In(2), "offsets", from.batch, 2)); err != nil {
		return err
	}
	size, offsets, n := kernel.In[int32](c, 1), kernel.In[float32](c, 2), from.channels
	to := extent{from.batch, int(size[0]), int(size[1]), n}
	out, err := kernel.Out[float32](c, 0, to.batch, to.height, to.width, n)
	if err != nil || len(out) == 0 {
		return err
	}
	return c.Parallel(from.batch, from.imageLen()+to.imageLen(), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			dst, src := out[i*to.imageLen():][:to.imageLen()], kernel.In[float32](c, 0)[i*from.imageLen():][:from.imageLen()]
			top, left := g.start(offsets[2*i], to.height, from.height), g.start(offsets[2*i+1], to.width, from.width)
			if min(top, left) < 0 || top+to.height > from.height || left+to.width > from.width {
				g.noise(dst, src, n)
			}
			first, end := max(left, 0), min(left+to.width, from.width)
			for y := max(top, 0); y < min(top+to.height, from.height) && first < end; y++ {
				copy(dst[(y-top)*to.rowLen()+(first-left)*n:], src[y*from.rowLen():][first*n:end*n])
			}
		}
	})
}

// uniformNoise covers the range of the image.
func uniformNoise(dst, image []float32, _ int) {
	low, high := slices.Min(image), slices.Max(image)
	for i := range dst {
		dst[i] = low + rand.Float32()*(high-low)
	}
}

// gaussianNoise has the mean and deviation of each channel, and stays within its range.
func gaussianNoise(dst, image []float32, channels int) {
	for channel := range channels {
		low, high, sum, squares := math.Inf(1), math.Inf(-1), 0.0, 0.0
		for i := channel; i < len(image); i += channels {
			x := float64(image[i])
			low, high, sum, squares = min(low, x), max(high, x), sum+x, squares+x*x
		}
		count := float64(len(image) / channels)
		mean := sum / count
		deviation := math.Sqrt(max(squares/count-mean*mean, 0))
		for i := channel; i < len(dst); i += channels {
			dst[i] = float32(min(max(mean+deviation*rand.NormFloat64(), low), high))
		}
	}
}
