package nn

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A mirroredAxis maps the positions of an axis that was resized and then padded with its mirror image to the original.
type mirroredAxis struct {
	in, resized, before int
	edge                int // 1 if the mirror repeats the edge, else 0
	scale               float32
}

// sample returns the two inputs between which position p lies, and the weight of the second.
func (a *mirroredAxis) sample(p int) (lo, hi int, weight float32) {
	if p -= a.before; p < 0 {
		p = -p - a.edge
	} else if p >= a.resized {
		p = 2*(a.resized-1) + a.edge - p
	}
	if a.resized == a.in {
		return p, p, 0
	}
	at := float32(p) * a.scale
	lo = min(int(at), a.in-1)
	return lo, min(lo+1, a.in-1), at - float32(lo)
}

type mirror struct{ symmetric, alignCorners bool }

// lay checks the input, the new size if there is one, and the paddings. It returns the sizes of the padded image.
func (m mirror) lay(c *kernel.Call) (axes [2]mirroredAxis, dims [4]int, err error) {
	x, paddings := c.In(0), c.In(c.NumIn()-2)
	if err := args.Rank(x, "the input", 4); err != nil {
		return axes, dims, err
	}
	if err := args.Dims(paddings, "paddings", 4, 2); err != nil {
		return axes, dims, err
	}
	if x.Len() == 0 {
		return axes, dims, args.Invalid("the input must not be empty, but has shape %v", x.Shape())
	}
	copy(dims[:], x.Dims())
	if c.NumIn() == 4 {
		if err := args.Dims(c.In(1), "size", 2); err != nil {
			return axes, dims, err
		}
		args.AppendInts(dims[:1], c.In(1))
	}
	pads := args.AppendInts(nil, paddings)
	if pads[0]|pads[1]|pads[6]|pads[7] != 0 {
		return axes, dims, args.Invalid("paddings %v must not pad the batch or the channels", pads)
	}
	for i := range axes {
		a := mirroredAxis{in: x.Dim(i + 1), resized: dims[i+1], before: pads[2*i+2], edge: stepOf(m.symmetric)}
		after := pads[2*i+3]
		if a.resized < 1 || min(a.before, after) < 0 || max(a.before, after) >= a.resized+a.edge {
			return axes, dims, args.Invalid("an axis of size %d cannot be mirrored by %d and %d", a.resized, a.before, after)
		}
		corners := stepOf(m.alignCorners && a.resized > 1)
		a.scale = float32(a.in-corners) / float32(a.resized-corners)
		axes[i], dims[i+1] = a, a.before+a.resized+after
	}
	return axes, dims, nil
}

// newMirroredConv makes FusedPadConv2D and FusedResizeAndPadConv2D: a bilinear resize, MirrorPad, and Conv2D.
func newMirroredConv[T num.Float](n *kernel.Node) (kernel.Func, error) {
	a, err := readConv(n)
	m := mirror{n.String("mode") == "SYMMETRIC", n.Bool("resize_align_corners")}
	return func(c *kernel.Call) error {
		axes, dims, err := m.lay(c)
		if err != nil {
			return err
		}
		filter := c.In(c.NumIn() - 1)
		if err := args.Dims(filter, "the filter", -1, -1, dims[3], -1); err != nil {
			return err
		}
		padded, err := c.Temp(c.In(0).DType(), dims[:]...)
		if err != nil {
			return err
		}
		dst, src, width := tensor.MustData[T](padded), kernel.In[T](c, 0), dims[2]*dims[3]
		err = c.Parallel(dims[0]*dims[1], 2*width, func(_, lo, hi int) {
			for row := lo; row < hi; row++ {
				top, bottom, weight := axes[0].sample(row % dims[1])
				line := func(y int) []T { return src[(row/dims[1]*axes[0].in+y)*axes[1].in*dims[3]:] }
				resampleRow(dst[row*width:][:width], line(top), line(bottom), T(weight), &axes[1], dims[3])
			}
		})
		if err != nil {
			return err
		}
		return runConv[T](c, a, padded, filter)
	}, err
}

func resampleRow[T num.Float](dst, top, bottom []T, down T, x *mirroredAxis, channels int) {
	lerp := func(a, b, weight T) T {
		if weight == 0 {
			return a
		}
		return a + (b-a)*weight
	}
	for p := range len(dst) / channels {
		left, right, across := x.sample(p)
		for i := range channels {
			l, r := left*channels+i, right*channels+i
			dst[p*channels+i] = lerp(lerp(top[l], top[r], T(across)), lerp(bottom[l], bottom[r], T(across)), down)
		}
	}
}
