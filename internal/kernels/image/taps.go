package image

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A tap is the weight of one original pixel in a resized one.
type tap struct {
	index  int32
	weight float32
}

// A filter is a linear map along one axis: for each resized pixel, its taps.
type filter struct {
	taps [][]tap
	// total divides the sums, and count is the number of taps in all.
	total float32
	count int
}

// newFilter collects what appendTaps gives for each of size pixels, at most span taps each.
func newFilter(size, span int, appendTaps func(taps []tap, i int) []tap) (*filter, error) {
	if err := budget.Admit(size, 24+8*span); err != nil {
		return nil, err
	}
	f, all := &filter{taps: make([][]tap, size), total: 1}, make([]tap, 0, size*span)
	for i := range f.taps {
		all = appendTaps(all, i)
		f.taps[i], f.count = all[f.count:], len(all)
	}
	return f, nil
}

// normalize makes the weights add up to 1, unless they all but cancel.
func normalize(taps []tap) {
	var sum float32
	for _, t := range taps {
		sum += t.weight
	}
	for i := 0; i < len(taps) && max(sum, -sum) >= 1000*0x1p-126; i++ {
		taps[i].weight *= 1 / sum
	}
}

func (p blend) appendTaps(taps []tap) []tap {
	if p.lo < 0 {
		return taps
	}
	return append(taps, tap{int32(p.lo), 1 - p.part}, tap{int32(p.hi), p.part})
}

// A method makes the filter that resizes an axis.
type method func(g grid, from, to int) (*filter, error)

func (m method) filters(g grid, from, to extent) (f filters, err error) {
	if f.rows, err = m(g, from.height, to.height); err == nil {
		f.columns, err = m(g, from.width, to.width)
	}
	return f, err
}

func bilinearTaps(g grid, from, to int) (*filter, error) {
	step := g.step(from, to)
	return newFilter(to, 2, func(taps []tap, i int) []tap { return blendAt(g.source(i, step), from).appendTaps(taps) })
}

// cubic is Keys's kernel with slope a at distance 1.
func cubic(a, x float64) float64 {
	if x <= 1 {
		return ((a+2)*x-(a+3))*x*x + 1
	}
	return a * (((x-5)*x+8)*x - 4)
}

// bicubicTaps rounds positions to 1/1024 of a pixel. With half-pixel centres it leaves out what is beyond the edge,
// and otherwise repeats the edge and uses a sharper kernel.
func bicubicTaps(g grid, from, to int) (*filter, error) {
	step, slope := g.step(from, to), -0.75
	if g.halfPixel {
		slope = -0.5
	}
	return newFilter(to, 4, func(taps []tap, i int) []tap {
		x, start := g.source(i, step), len(taps)
		part := math.RoundToEven(float64(x-float32(floor(x)))*1024) / 1024
		for k := -1; k <= 2; k++ {
			if index := clampIndex(floor(x)+k, from); index == floor(x)+k || !g.halfPixel {
				taps = append(taps, tap{int32(index), float32(cubic(slope, math.Abs(float64(k)-part)))})
			}
		}
		if g.halfPixel {
			normalize(taps[start:])
		}
		return taps
	})
}

// areaTaps weighs each original pixel by how much of it the resized one covers.
func areaTaps(g grid, from, to int) (*filter, error) {
	step := g.step(from, to)
	f, err := newFilter(to, int(step)+3, func(taps []tap, i int) []tap {
		start, end := float32(float32(i)*step), float32(float32(i+1)*step)
		for k := floor(start); k < ceil(end); k++ {
			weight := min(end, float32(k+1)) - max(start, float32(k))
			if start > float32(k) && end < float32(k+1) {
				weight = step
			}
			taps = append(taps, tap{int32(clampIndex(k, from)), weight})
		}
		return taps
	})
	if err == nil {
		f.total = step
	}
	return f, err
}

// filters is a separable linear map of images.
type filters struct{ rows, columns *filter }

// apply maps a batch, first between rows and then along them.
func (f filters) apply(c *kernel.Call, out, in []float32, from, to extent) error {
	n, gain := from.rowLen(), 1/(f.rows.total*f.columns.total)
	scratch, err := kernel.Scratch[float32](c, c.Workers(), n)
	if err != nil {
		return err
	}
	cost := f.columns.count*to.channels + f.rows.count/to.height*n/4 + to.rowLen()
	return c.Parallel(to.batch*to.height, cost, func(worker, lo, hi int) {
		sum := scratch[n*worker:][:n]
		for y := lo; y < hi; y++ {
			clear(sum)
			for _, t := range f.rows.taps[y%to.height] {
				vec.Axpy(sum, t.weight, in[(y/to.height*from.height+int(t.index))*n:][:n], sum)
			}
			f.columns.applyToRow(out[y*to.rowLen():], sum, to.channels, gain)
		}
	})
}

func (f *filter) applyToRow(dst, src []float32, channels int, gain float32) {
	for x, taps := range f.taps {
		for i := range channels {
			var sum float32
			for _, t := range taps {
				sum += t.weight * src[int(t.index)*channels+i]
			}
			dst[x*channels+i] = sum * gain
		}
	}
}

// spread adds the transpose of the map, applied to the gradient of one resized image, to that of the original.
func spread[T num.Float](c *kernel.Call, f filters, out []T, grads []float32, original extent) {
	n := original.channels
	for y := 0; y < len(f.rows.taps) && c.Err() == nil; y++ {
		for _, row := range f.rows.taps[y] {
			dst := out[int(row.index)*original.rowLen():]
			for x, taps := range f.columns.taps {
				src := grads[(y*len(f.columns.taps)+x)*n:][:n]
				for _, column := range taps {
					pixel := dst[int(column.index)*n:][:n]
					for i, g := range src {
						pixel[i] += T(float32(g * row.weight * column.weight))
					}
				}
			}
		}
	}
}

// A planner makes the filters for a call.
type planner func(c *kernel.Call, from, to extent) (filters, error)

func (m method) planner(n *kernel.Node) (planner, error) {
	g, err := gridOf(n)
	return func(_ *kernel.Call, from, to extent) (filters, error) { return m.filters(g, from, to) }, err
}

func resizeByTaps(m method) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		plan, err := m.planner(n)
		if err != nil {
			return nil, err
		}
		return resample(n, plan)
	}
}

func resample(n *kernel.Node, plan planner) (kernel.Func, error) {
	convert, err := newCast(n.Inputs[0], tensor.Float32)
	return func(c *kernel.Call) error {
		from, to, out, err := resizing(c)
		if err != nil || out.Len() == 0 {
			return err
		}
		f, err := plan(c, from, to)
		if err != nil {
			return err
		}
		in, err := convert.floats(c, c.In(0))
		if err != nil {
			return err
		}
		return f.apply(c, tensor.MustData[float32](out), in, from, to)
	}, err
}

func resizeGrad[T num.Float](m method) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		plan, err := m.planner(n)
		return resampleGrad[T](plan), err
	}
}

// resampleGrad is the kernel that takes grads, and an original image for its height and width.
func resampleGrad[T num.Float](plan planner) kernel.Func {
	return func(c *kernel.Call) error {
		resized, err := extentOf(c.In(0), "grads")
		if err != nil {
			return err
		}
		if err := args.Rank(c.In(1), "original_image", 4); err != nil {
			return err
		}
		original := extent{resized.batch, c.In(1).Dim(1), c.In(1).Dim(2), resized.channels}
		out, err := kernel.Zeros[T](c, 0, original.batch, original.height, original.width, original.channels)
		if err != nil || len(out) == 0 {
			return err
		}
		f, err := plan(c, original, resized)
		if err != nil {
			return err
		}
		err = c.Parallel(resized.batch, f.rows.count*f.columns.count*resized.channels, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				spread(c, f, out[i*original.imageLen():], kernel.In[float32](c, 0)[i*resized.imageLen():], original)
			}
		})
		return cmp.Or(err, c.Err())
	}
}
