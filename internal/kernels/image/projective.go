package image

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A folding brings a coordinate that is outside [0, size-1] back to about that range.
type folding func(x, size float32) float32

func truncate(x float32) float32 { return float32(math.Trunc(float64(x))) }

func foldingNamed(mode string) (folding, error) {
	switch mode {
	case "CONSTANT":
		return nil, nil
	case "NEAREST":
		return func(x, _ float32) float32 { return x }, nil
	case "WRAP":
		return func(x, size float32) float32 {
			if x < 0 {
				return x + size*(truncate(-x/(size-1))+1)
			}
			return x - size*truncate(x/(size-1))
		}, nil
	case "REFLECT":
		return func(x, size float32) float32 {
			switch x -= 2 * size * truncate(x/(2*size)); {
			case x < -size:
				return x + 2*size
			case x < 0:
				return -x - 1
			case x >= size:
				return 2*size - x - 1
			}
			return x
		}, nil
	}
	return nil, args.Invalid("fill_mode %q is none of CONSTANT, NEAREST, WRAP and REFLECT", mode)
}

func (f folding) apply(x float32, size int) float32 {
	switch last := float32(size - 1); {
	case f == nil || x >= 0 && x <= last:
		return x
	case size == 1:
		return 0
	default:
		return min(max(f(x, float32(size)), 0), last)
	}
}

// A warp samples each pixel of the result where a projective transform takes it.
type warp struct {
	from, to   extent
	transforms []float32
	fold       folding
}

// source returns where a pixel, counted through the batch, comes from. It is outside the image if there is no place.
func (w *warp) source(pixel int) (image int, y, x float32) {
	row := pixel / w.to.width
	image, y, x = row/w.to.height, float32(row%w.to.height), float32(pixel%w.to.width)
	t := w.transforms[8*image%len(w.transforms):][:8]
	affine := func(a, b, c float32) float32 { return mulAdd(a, x, b*y) + c }
	k := affine(t[6], t[7], 1)
	y, x = w.fold.apply(affine(t[3], t[4], t[5])/k, w.from.height), w.fold.apply(affine(t[0], t[1], t[2])/k, w.from.width)
	if k == 0 || !(max(x, -x, y, -y) < math.MaxInt32) {
		return image, -2, -2
	}
	return image, y, x
}

// offset returns the first element of a pixel, or -1 outside the image.
func (w *warp) offset(image, y, x int) int {
	if y < 0 || y >= w.from.height || x < 0 || x >= w.from.width {
		return -1
	}
	return image*w.from.imageLen() + y*w.from.rowLen() + x*w.from.channels
}

func (w *warp) nearest(c *kernel.Call, fill *tensor.Dense) error {
	out, err := w.to.allocate(c)
	if err != nil || out.Len() == 0 {
		return err
	}
	n := w.to.channels
	return c.Parallel(out.Len()/n, 30+n, func(_, lo, hi int) {
		for pixel := lo; pixel < hi; pixel++ {
			image, y, x := w.source(pixel)
			if offset := w.offset(image, round(y), round(x)); offset >= 0 {
				move.Copy(out, pixel*n, c.In(0), offset, n)
			} else {
				move.Fill(out, pixel*n, n, fill, 0)
			}
		}
	})
}

func (w *warp) bilinear(c *kernel.Call, fill *tensor.Dense, widen, narrow cast) error {
	out, err := c.Temp(tensor.Float32, w.to.batch, w.to.height, w.to.width, w.to.channels)
	if err != nil {
		return err
	}
	fills, err := widen.floats(c, fill)
	if err != nil {
		return err
	}
	outside := fills[0]
	src, err := widen.floats(c, c.In(0))
	if err != nil {
		return err
	}
	dst, n := tensor.MustData[float32](out), w.to.channels
	at := func(offset, channel int) float32 {
		if offset < 0 {
			return outside
		}
		return src[offset+channel]
	}
	mix := func(x float32, lo int, a, b float32) float32 { return mulAdd(float32(lo+1)-x, a, (x-float32(lo))*b) }
	err = c.Parallel(len(dst)/max(n, 1), 30+4*n, func(_, lo, hi int) {
		for pixel := lo; pixel < hi; pixel++ {
			image, y, x := w.source(pixel)
			top, left := floor(y), floor(x)
			a, b := w.offset(image, top, left), w.offset(image, top, left+1)
			d, e := w.offset(image, top+1, left), w.offset(image, top+1, left+1)
			for i := range n {
				dst[pixel*n+i] = mix(y, top, mix(x, left, at(a, i), at(b, i)), mix(x, left, at(d, i), at(e, i)))
			}
		}
	})
	if err != nil {
		return err
	}
	return narrow.into(c, 0, out)
}

func newProjectiveTransform(n *kernel.Node) (kernel.Func, error) {
	interpolation := n.String("interpolation")
	if interpolation != "NEAREST" && interpolation != "BILINEAR" {
		return nil, args.Invalid("interpolation %q is neither NEAREST nor BILINEAR", interpolation)
	}
	fold, foldErr := foldingNamed(n.String("fill_mode"))
	widen, widenErr := newCast(n.Inputs[0], tensor.Float32)
	narrow, narrowErr := newCast(tensor.Float32, n.Inputs[0])
	return func(c *kernel.Call) (err error) {
		in, transforms, fill := c.In(0), c.In(1), tensor.Scalar[float32](0)
		if c.NumIn() > 3 {
			fill = c.In(3)
		}
		err = cmp.Or(args.Rank(in, "images", 4), args.Dims(transforms, "transforms", -1, 8), args.Rank(fill, "fill_value", 0))
		if err != nil {
			return err
		}
		w := &warp{from: extent{in.Dim(0), in.Dim(1), in.Dim(2), in.Dim(3)}, transforms: kernel.In[float32](c, 1), fold: fold}
		if count := transforms.Dim(0); count != 1 && count != w.from.batch {
			return args.Invalid("there must be one transform, or one for each of %d images, not %d", w.from.batch, count)
		}
		if w.to, err = w.from.resized(c.In(2)); err != nil {
			return err
		}
		if fill, err = narrow(c, fill); err != nil {
			return err
		}
		if interpolation == "NEAREST" {
			return w.nearest(c, fill)
		}
		return w.bilinear(c, fill, widen, narrow)
	}, cmp.Or(foldErr, widenErr, narrowErr)
}
