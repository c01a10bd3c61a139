package nn

import (
	"github.com/weft/weft/internal/conv"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// avgPool takes the mean of each window. Padding does not count towards it, and integers round towards zero.
func avgPool[T num.Real](c *kernel.Call, g *poolGrid) error {
	out, err := c.Out(0, g.outDims()...)
	if err != nil || out.Len() == 0 {
		return err
	}
	if w, ok := g.flat(); ok && out.DType() == tensor.Float32 {
		return conv.AvgPool(table.Team(c), w, tensor.MustData[float32](out), kernel.In[float32](c, 0))
	}
	areas, err := kernel.Scratch[int](c, out.Len()/g.channels)
	if err != nil {
		return err
	}
	y, x := tensor.MustData[T](out), kernel.In[T](c, 0)
	clear(y)
	clear(areas)
	err = g.walk(c, false, func(r poolRun) {
		areas[r.out/g.channels] = r.area
		for in := r.in; in < r.end; in += g.channels {
			addScaled(y[r.out:][:g.channels], 1, x[in:])
		}
	})
	for pixel, area := range areas {
		for i := pixel * g.channels; i < (pixel+1)*g.channels; i++ {
			y[i] /= T(max(area, 1))
		}
	}
	return err
}

// avgPoolGrad shares each element of the second input evenly among its window.
func avgPoolGrad[T num.Float](c *kernel.Call, g *poolGrid) error {
	if err := args.Dims(c.In(1), "grad", g.outDims()...); err != nil {
		return err
	}
	dx, err := kernel.Zeros[T](c, 0, g.inDims()...)
	dy := kernel.In[T](c, 1)
	if err != nil || len(dx) == 0 || len(dy) == 0 {
		return err
	}
	return g.walk(c, true, func(r poolRun) {
		for in := r.in; in < r.end; in += g.channels {
			addScaled(dx[in:][:g.channels], 1/T(r.area), dy[r.out:])
		}
	})
}

// addScaled adds factor·src to dst.
func addScaled[T num.Real](dst []T, factor T, src []T) {
	if len(dst) >= 8 {
		if fast, ok := any(dst).([]float32); ok {
			vec.Axpy(fast, float32(factor), any(src).([]float32), fast)
			return
		}
	}
	for i, v := range src[:len(dst)] {
		dst[i] += factor * v
	}
}
