package image

import (
	"cmp"
	"math"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
)

// A sampling kernel gives the weight of a pixel by its distance, up to a radius.
type sampling struct {
	radius float32
	weight func(x float64) float64
}

func lanczos(radius float64) sampling {
	return sampling{float32(radius), func(x float64) float64 {
		if x <= 1e-3 {
			return 1
		}
		return radius * math.Sin(math.Pi*x) * math.Sin(math.Pi*x/radius) / (math.Pi * math.Pi * x * x)
	}}
}

func boxWeight(x float64) float64 {
	if x == 0.5 {
		return 0.5
	}
	return 1 - math.Round(x)
}

func mitchellWeight(x float64) float64 {
	if x < 1 {
		return (7.0/6*x-2)*x*x + 8.0/9
	}
	return ((2-7.0/18*x)*x-10.0/3)*x + 16.0/9
}

func samplingNamed(name string) (sampling, error) {
	switch name = strings.ToLower(name); name {
	case "lanczos1", "lanczos3", "lanczos5":
		return lanczos(float64(name[len(name)-1] - '0')), nil
	case "gaussian":
		return sampling{1.5, func(x float64) float64 { return math.Exp(-2 * x * x) }}, nil
	case "box":
		return sampling{1, boxWeight}, nil
	case "triangle":
		return sampling{1, func(x float64) float64 { return 1 - x }}, nil
	case "keyscubic":
		return sampling{2, func(x float64) float64 { return cubic(-0.5, x) }}, nil
	case "mitchellcubic":
		return sampling{2, mitchellWeight}, nil
	}
	return sampling{}, args.Invalid("kernel_type %q is none of lanczos1, lanczos3, lanczos5, gaussian, box, triangle, "+
		"keyscubic and mitchellcubic", name)
}

// filter maps x to scale·x + shift. Pixels whose centres come from outside the original are zero.
func (s sampling) filter(from, to int, scale, shift float32, antialias bool) (*filter, error) {
	if !(scale > 0) {
		return nil, args.Invalid("scale must be positive, but is %v", scale)
	}
	step, stretch := 1/scale, float32(1)
	if antialias {
		stretch = max(step, 1)
	}
	reach := min(float32(s.radius*stretch), float32(from)+s.radius)
	return newFilter(to, min(2*ceil(reach)+1, from), func(taps []tap, i int) []tap {
		x, start := mulAdd(float32(i)+0.5, step, -step*shift), len(taps)
		if !(x >= 0 && x <= float32(from)) {
			return taps
		}
		for k := clampIndex(ceil(x-reach-0.5), from); k <= clampIndex(floor(x+reach-0.5), from); k++ {
			if distance := math.Abs(float64((float32(k) + 0.5 - x) * (1 / stretch))); distance < float64(s.radius) {
				taps = append(taps, tap{int32(k), float32(s.weight(distance))})
			}
		}
		normalize(taps[start:])
		return taps
	})
}

func scalePlanner(n *kernel.Node) (planner, error) {
	s, err := samplingNamed(n.String("kernel_type"))
	antialias := n.Bool("antialias")
	return func(c *kernel.Call, from, to extent) (f filters, err error) {
		if err := cmp.Or(args.Dims(c.In(2), "scale", 2), args.Dims(c.In(3), "translation", 2)); err != nil {
			return f, err
		}
		scale, shift := kernel.In[float32](c, 2), kernel.In[float32](c, 3)
		if f.rows, err = s.filter(from.height, to.height, scale[0], shift[0], antialias); err == nil {
			f.columns, err = s.filter(from.width, to.width, scale[1], shift[1], antialias)
		}
		return f, err
	}, err
}

func newScaleAndTranslate(n *kernel.Node) (kernel.Func, error) {
	plan, err := scalePlanner(n)
	if err != nil {
		return nil, err
	}
	return resample(n, plan)
}

func newScaleAndTranslateGrad(n *kernel.Node) (kernel.Func, error) {
	plan, err := scalePlanner(n)
	return resampleGrad[float32](plan), err
}
