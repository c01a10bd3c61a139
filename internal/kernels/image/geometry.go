package image

import (
	"math"

	"github.com/weft/weft/internal/kernels/args"
	mathkernels "github.com/weft/weft/internal/kernels/math"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// An extent is the sizes of a batch of images.
type extent struct{ batch, height, width, channels int }

// extentOf checks that t is a batch of images that are at least one pixel large.
func extentOf(t *tensor.Dense, name string) (extent, error) {
	if t.Rank() != 4 || min(t.Dim(1), t.Dim(2)) == 0 || max(t.Dim(1), t.Dim(2)) >= math.MaxInt32 {
		return extent{}, args.Invalid("%s must have rank 4 and a height and width in [1, 2³¹), not shape %v",
			name, t.Shape())
	}
	return extent{t.Dim(0), t.Dim(1), t.Dim(2), t.Dim(3)}, nil
}

func (e extent) rowLen() int   { return e.width * e.channels }
func (e extent) imageLen() int { return e.height * e.rowLen() }

// resized returns e with the positive height and width that size holds.
func (e extent) resized(size *tensor.Dense) (extent, error) {
	if size.Rank() != 1 || size.Len() != 2 {
		return e, args.Invalid("size must hold a height and a width, but has shape %v", size.Shape())
	}
	sizes := tensor.MustData[int32](size)
	if e.height, e.width = int(sizes[0]), int(sizes[1]); e.height <= 0 || e.width <= 0 {
		return e, args.Invalid("size must be positive, but is %d×%d", e.height, e.width)
	}
	return e, nil
}

func (e extent) allocate(c *kernel.Call) (*tensor.Dense, error) {
	return c.Out(0, e.batch, e.height, e.width, e.channels)
}

// resizing checks the inputs images and size, and allocates the result.
func resizing(c *kernel.Call) (from, to extent, out *tensor.Dense, err error) {
	if from, err = extentOf(c.In(0), "images"); err != nil {
		return from, to, nil, err
	}
	if from.channels == 0 {
		return from, to, nil, args.Invalid("images must have a channel, but has shape %v", c.In(0).Shape())
	}
	if to, err = from.resized(c.In(1)); err == nil {
		out, err = to.allocate(c)
	}
	return from, to, out, err
}

// A grid says how the pixels of a resized image lie over those of the original.
type grid struct{ alignCorners, halfPixel bool }

func gridOf(n *kernel.Node) (grid, error) {
	g := grid{n.Bool("align_corners"), n.Bool("half_pixel_centers")}
	if g.alignCorners && g.halfPixel {
		return g, args.Invalid("align_corners and half_pixel_centers cannot both be set")
	}
	return g, nil
}

// step returns the distance between resized pixels, in original ones.
func (g grid) step(from, to int) float32 {
	if g.alignCorners && to > 1 {
		return float32(from-1) / float32(to-1)
	}
	return float32(from) / float32(to)
}

// source returns where resized pixel i lies in the original.
func (g grid) source(i int, step float32) float32 {
	if g.halfPixel {
		return mulAdd(float32(i)+0.5, step, -0.5)
	}
	return float32(float32(i) * step)
}

// mulAdd returns a·b + c without rounding the product.
func mulAdd(a, b, c float32) float32 { return float32(float64(a)*float64(b) + float64(c)) }

func floor(x float32) int { return int(math.Floor(float64(x))) }
func ceil(x float32) int  { return int(math.Ceil(float64(x))) }
func round(x float32) int { return int(math.Round(float64(x))) }

func clampIndex(i, size int) int { return min(max(i, 0), size-1) }

// A cast converts tensors between two dtypes.
type cast func(*kernel.Call, *tensor.Dense) (*tensor.Dense, error)

func newCast(from, to tensor.DType) (cast, error) {
	if from == to {
		return func(_ *kernel.Call, t *tensor.Dense) (*tensor.Dense, error) { return t, nil }, nil
	}
	sub, err := mathkernels.Kernels().Sub("Cast", map[string]any{"SrcT": from, "DstT": to})
	return func(c *kernel.Call, t *tensor.Dense) (*tensor.Dense, error) {
		outs, err := sub.Run(c, t)
		if err != nil {
			return nil, err
		}
		return outs[0], nil
	}, err
}

// floats returns the elements of t, for a cast to float32.
func (f cast) floats(c *kernel.Call, t *tensor.Dense) ([]float32, error) {
	t, err := f(c, t)
	if err != nil {
		return nil, err
	}
	return tensor.MustData[float32](t), nil
}

// into makes the converted t the op's output o.
func (f cast) into(c *kernel.Call, o int, t *tensor.Dense) error {
	t, err := f(c, t)
	if err != nil {
		return err
	}
	return c.Set(o, t)
}
