package nn

import (
	"cmp"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A dilation is greyscale morphology: each output is the largest sum of an input and a filter element in its window.
type dilation struct {
	y, x               shapes.Window
	channels           int
	input, filter, out *tensor.Dense
	// winners, if set, receives for each output the offset of the best input or, with byFilter, filter element.
	winners  []int
	byFilter bool
}

// A dilateStep applies one tap to one output pixel, given the three offsets. Before the first tap it is called with a
// negative tap, to start the pixel.
type dilateStep func(d *dilation, out, in, tap int)

func dilateAs[T num.Real](d *dilation, out, in, tap int) {
	best := tensor.MustData[T](d.out)[out:][:d.channels]
	if tap < 0 {
		lowest, _ := num.Limits[T]()
		for i := range best {
			best[i] = lowest
		}
		return
	}
	input, filter, winner := tensor.MustData[T](d.input)[in:], tensor.MustData[T](d.filter)[tap:], in
	if d.byFilter {
		winner = tap
	}
	for i := range best {
		if v := input[i] + filter[i]; v > best[i] {
			if best[i] = v; d.winners != nil {
				d.winners[out+i] = winner + i
			}
		}
	}
}

// tapsInside returns the input position of output o's tap 0, and the range of its taps that fall inside the input.
func tapsInside(w shapes.Window, o int) (origin, lo, hi int) {
	origin = o*w.Stride - w.Before
	return origin, (max(-origin, 0) + w.Dilation - 1) / w.Dilation, min((w.In-origin+w.Dilation-1)/w.Dilation, w.Size)
}

func (d *dilation) run(c *kernel.Call, step dilateStep) error {
	if d.out.Len() == 0 {
		return nil
	}
	return c.Parallel(d.out.Len()/d.channels, 10+2*d.filter.Len(), func(_, lo, hi int) {
		for pixel := lo; pixel < hi; pixel++ {
			image, out := pixel/d.x.Out/d.y.Out, pixel*d.channels
			top, firstRow, endRow := tapsInside(d.y, pixel/d.x.Out%d.y.Out)
			left, firstColumn, endColumn := tapsInside(d.x, pixel%d.x.Out)
			step(d, out, 0, -1)
			if firstColumn >= endColumn {
				continue
			}
			for i := range table.Team(c).Each(endRow-firstRow, (endColumn-firstColumn)*d.channels) {
				r := firstRow + i
				line := (image*d.y.In + top + r*d.y.Dilation) * d.x.In
				for k := firstColumn; k < endColumn; k++ {
					step(d, out, (line+left+k*d.x.Dilation)*d.channels, (r*d.x.Size+k)*d.channels)
				}
			}
		}
	})
}

// dilating makes the constructor of an op whose first inputs are images and a filter. It passes run the sizes of the
// dilated images.
func dilating(run func(c *kernel.Call, d *dilation, dims []int) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		strides, rates := n.Ints("strides"), n.Ints("rates")
		if len(strides) == 4 && len(rates) == 4 && max(strides[0], strides[3], rates[0], rates[3]) > 1 {
			return nil, status.Errorf(status.Unimplemented, "strides %v and rates %v must be 1 for the batch and channels",
				strides, rates)
		}
		sliding, err := shapes.NewSliding(4, "", strides, rates, n.String("padding"), nil)
		if err != nil {
			return nil, err
		}
		return func(c *kernel.Call) error {
			d := &dilation{input: c.In(0), filter: c.In(1)}
			if err := args.Rank(d.input, "input", 4); err != nil {
				return err
			}
			d.channels = d.input.Dim(3)
			if err := args.Dims(d.filter, "filter", -1, -1, d.channels); err != nil {
				return err
			}
			var rowErr, columnErr error
			d.y, rowErr = sliding.Window(0, d.input.Dim(1), d.filter.Dim(0))
			d.x, columnErr = sliding.Window(1, d.input.Dim(2), d.filter.Dim(1))
			if err := cmp.Or(rowErr, columnErr); err != nil {
				return err
			}
			return run(c, d, []int{d.input.Dim(0), d.y.Out, d.x.Out, d.channels})
		}, nil
	}
}

func addDilations(t table.Table, loops maxLoops, step dilateStep) {
	t.Add("Dilation2D", dilating(func(c *kernel.Call, d *dilation, dims []int) (err error) {
		if d.out, err = c.Out(0, dims...); err != nil {
			return err
		}
		return d.run(c, step)
	}))
	for operand, op := range []string{"Dilation2DBackpropInput", "Dilation2DBackpropFilter"} {
		t.Add(op, dilating(func(c *kernel.Call, d *dilation, dims []int) error {
			if err := args.Dims(c.In(2), "out_backprop", dims...); err != nil {
				return err
			}
			grad, err := c.Out(0, c.In(operand).Dims()...)
			if err != nil {
				return err
			}
			if d.out, err = c.Temp(grad.DType(), dims...); err != nil {
				return err
			}
			if d.winners, err = noWinners(c, dims); err != nil {
				return err
			}
			d.byFilter = operand == 1
			if err := d.run(c, step); err != nil {
				return err
			}
			loops.spread(grad, c.In(2), d.winners)
			return nil
		}))
	}
}
