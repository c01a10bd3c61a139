package image

import (
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// nearestPixels returns the original row of each resized row, and the same for columns.
func (g grid) nearestPixels(c *kernel.Call, from, to extent) (rows, columns []int, err error) {
	both, err := kernel.Scratch[int](c, to.height+to.width)
	if err != nil {
		return nil, nil, err
	}
	g.nearest(both[:to.height], from.height)
	g.nearest(both[to.height:], from.width)
	return both[:to.height], both[to.height:], nil
}

func (g grid) nearest(dst []int, size int) {
	step := g.step(size, len(dst))
	for i := range dst {
		switch {
		case g.halfPixel:
			dst[i] = floor((float32(i) + 0.5) * step)
		case g.alignCorners:
			dst[i] = round(float32(i) * step)
		default:
			dst[i] = floor(float32(i) * step)
		}
		dst[i] = min(dst[i], size-1)
	}
}

// A nearestResize is the task of resizing a batch, by rows of the result.
type nearestResize struct {
	in, out       *tensor.Dense
	from, to      extent
	rows, columns []int
}

// Run computes rows lo to hi-1.
func (r *nearestResize) Run(_, lo, hi int) {
	n := r.to.rowLen()
	for row := lo; row < hi; row++ {
		image, y := row/r.to.height, row%r.to.height
		if row > lo && y > 0 && r.rows[y] == r.rows[y-1] {
			move.Copy(r.out, row*n, r.out, (row-1)*n, n)
		} else {
			move.Gather(r.out, row*n, r.in, (image*r.from.height+r.rows[y])*r.from.rowLen(), r.columns, r.to.channels)
		}
	}
}

func newResizeNearest(n *kernel.Node) (kernel.Func, error) {
	g, err := gridOf(n)
	return func(c *kernel.Call) error {
		from, to, out, err := resizing(c)
		if err != nil || out.Len() == 0 {
			return err
		}
		rows, columns, err := g.nearestPixels(c, from, to)
		if err != nil {
			return err
		}
		r := kernel.Local[nearestResize](c)
		*r = nearestResize{c.In(0), out, from, to, rows, columns}
		err = table.Team(c).For(to.batch*to.height, to.rowLen()/4+to.width, r)
		*r = nearestResize{}
		return err
	}, err
}

// newResizeNearestGrad adds each pixel of grads to the original pixel that it was copied from.
func newResizeNearestGrad[T num.Real](n *kernel.Node) (kernel.Func, error) {
	return nearestGrad(n, func(out *tensor.Dense, to int, grads *tensor.Dense, from int, columns []int) {
		dst, src, channels := tensor.MustData[T](out)[to:], tensor.MustData[T](grads)[from:], out.Dim(3)
		for x, target := range columns {
			for i, v := range src[x*channels:][:channels] {
				dst[target*channels+i] += v
			}
		}
	})
}

type rowAdder func(out *tensor.Dense, to int, grads *tensor.Dense, from int, columns []int)

func nearestGrad(n *kernel.Node, addRow rowAdder) (kernel.Func, error) {
	g, err := gridOf(n)
	return func(c *kernel.Call) error {
		resized, original, out, err := resizing(c)
		if err != nil || out.Len() == 0 {
			return err
		}
		move.Zero(out, 0, out.Len())
		rows, columns, err := g.nearestPixels(c, original, resized)
		if err != nil {
			return err
		}
		return c.Parallel(resized.batch, resized.imageLen(), func(_, lo, hi int) {
			for row := lo * resized.height; row < hi*resized.height; row++ {
				target := row/resized.height*original.height + rows[row%resized.height]
				addRow(out, target*original.rowLen(), c.In(0), row*resized.rowLen(), columns)
			}
		})
	}, err
}
