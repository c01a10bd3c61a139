package nn

import (
	"github.com/weft/weft/internal/conv"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addDepthwise(all table.Table) {
	t := all.Where("T", tensor.Float32, tensor.Float64)
	t.Add("DepthwiseConv2dNative", NewDepthwise)
	t.Add("DepthwiseConv2dNativeBackpropInput", newDepthwiseInputGrad)
	t.Add("DepthwiseConv2dNativeBackpropFilter", newDepthwiseFilterGrad)
}

// depthwiseAttrs holds the attributes that the three ops share.
type depthwiseAttrs struct{ shapes.Sliding }

func readDepthwise(n *kernel.Node) (depthwiseAttrs, error) {
	s, err := shapes.NewSliding(4, n.String("data_format"), n.Ints("strides"), n.Ints("dilations"),
		n.String("padding"), n.Ints("explicit_paddings"))
	return depthwiseAttrs{s}, err
}

// lay checks the sizes of the input and the filter, and returns the convolution and the sizes of its output.
func (a *depthwiseAttrs) lay(x, filter []int) (d conv.Depthwise, y [4]int, err error) {
	if len(x) != 4 || len(filter) != 4 {
		return d, y, args.Invalid("the input and the filter must have rank 4, but have shapes %v and %v",
			tensor.ShapeOf(x...), tensor.ShapeOf(filter...))
	}
	channels := a.ChannelAxis(4)
	if x[channels] != filter[2] {
		return d, y, args.Invalid("the input has %d channels, but the filter is for %d", x[channels], filter[2])
	}
	if filter[0] == 0 || filter[1] == 0 {
		return d, y, args.Invalid("the filter's window must not be empty, but is %d×%d", filter[0], filter[1])
	}
	var axes [2]conv.WindowAxis
	for i := range axes {
		w, err := a.Window(i, x[a.SpatialAxis(i)], filter[i])
		if err != nil {
			return d, y, err
		}
		axes[i] = conv.WindowAxis{In: w.In, Out: w.Out, Size: w.Size, Stride: w.Stride, Dilation: w.Dilation, Pad: w.Before}
		y[a.SpatialAxis(i)] = w.Out
	}
	y[0], y[channels] = x[0], filter[2]*filter[3]
	window := conv.Window{Batch: x[0], Channels: filter[2], Y: axes[0], X: axes[1]}
	return conv.Depthwise{Window: window, Multiplier: filter[3]}, y, nil
}

// channelsLast returns an image in NHWC order.
func (a *depthwiseAttrs) channelsLast(c *kernel.Call, x *tensor.Dense) (*tensor.Dense, error) {
	if !a.ChannelsFirst {
		return x, nil
	}
	depth, pixels := x.Dim(1), x.Dim(2)*x.Dim(3)
	moved, err := c.Temp(x.DType(), x.Dim(0), x.Dim(2), x.Dim(3), depth)
	if err == nil {
		transposeImages(moved, x, depth, pixels)
	}
	return moved, err
}

// transposeImages transposes each of the matrices of the given size in src.
func transposeImages(dst, src *tensor.Dense, rows, cols int) {
	if size := rows * cols; dst.Len() > 0 {
		move.Strided(dst, 0, []int{size, rows, 1}, src, 0, []int{size, 1, cols}, []int{dst.Len() / size, cols, rows})
	}
}

// produce allocates the output, an image of the given sizes, and has compute fill it in NHWC order.
func (a *depthwiseAttrs) produce(c *kernel.Call, dims []int, compute func(*tensor.Dense) error) error {
	out, err := c.Out(0, dims...)
	if err != nil || out.Len() == 0 {
		return err
	}
	if !a.ChannelsFirst {
		return compute(out)
	}
	result, err := c.Temp(out.DType(), out.Len())
	if err != nil {
		return err
	}
	if err = compute(result); err == nil {
		transposeImages(out, result, dims[2]*dims[3], dims[1])
	}
	return err
}

// depthwiseScratch returns the working memory of Forward or InputGrad.
func depthwiseScratch(c *kernel.Call, d *conv.Depthwise) ([]float32, error) {
	if d.Multiplier == 1 {
		return nil, nil
	}
	return kernel.Scratch[float32](c, d.Batch, d.Y.In, d.X.In, d.Channels, d.Multiplier)
}

// NewDepthwise makes DepthwiseConv2dNative, which filters each channel on its own, and the private op that adds a
// float32 epilogue to it: see package fused.
func NewDepthwise(n *kernel.Node) (kernel.Func, error) {
	a, err := readDepthwise(n)
	if err != nil {
		return nil, err
	}
	activation, ok := vec.ParseActivation(n.String("activation"), n.Float("alpha"))
	if !ok {
		return nil, args.Invalid("no activation is called %q", n.String("activation"))
	}
	hasScale, hasBias := n.Bool("has_scale"), n.Bool("has_bias")
	if want := 2 + stepOf(hasScale) + stepOf(hasBias); len(n.Inputs) != want {
		return nil, args.Invalid("there are %d inputs, but has_scale and has_bias call for %d", len(n.Inputs), want)
	}
	return func(c *kernel.Call) error {
		d, dims, err := a.lay(c.In(0).Dims(), c.In(1).Dims())
		if err != nil {
			return err
		}
		for i := 2; i < c.NumIn(); i++ {
			if err := args.Dims(c.In(i), "the scale or bias", d.Channels*d.Multiplier); err != nil {
				return err
			}
		}
		epilogue := conv.DepthwiseEpilogue{Activation: activation}
		if hasScale {
			epilogue.Scale = kernel.In[float32](c, 2)
		}
		if hasBias {
			epilogue.Bias = kernel.In[float32](c, c.NumIn()-1)
		}
		x, err := a.channelsLast(c, c.In(0))
		if err != nil {
			return err
		}
		return a.produce(c, dims[:], func(y *tensor.Dense) error {
			if y.DType() == tensor.Float64 {
				return depthwise64(c, d, y, x, c.In(1), y)
			}
			scratch, err := depthwiseScratch(c, &d)
			if err != nil {
				return err
			}
			return d.Forward(table.Team(c), tensor.MustData[float32](y), tensor.MustData[float32](x),
				kernel.In[float32](c, 1), scratch, epilogue)
		})
	}, nil
}

// layGradient checks a gradient op's sizes, and returns the convolution and its input 2, the gradient of the output, in
// NHWC order.
func (a *depthwiseAttrs) layGradient(c *kernel.Call, x, filter []int) (conv.Depthwise, *tensor.Dense, error) {
	for _, dims := range [][]int{x, filter} {
		if _, err := tensor.Count(dims); err != nil {
			return conv.Depthwise{}, nil, err
		}
	}
	d, y, err := a.lay(x, filter)
	if err != nil {
		return d, nil, err
	}
	if err := args.Dims(c.In(2), "out_backprop", y[:]...); err != nil {
		return d, nil, err
	}
	dy, err := a.channelsLast(c, c.In(2))
	return d, dy, err
}

func newDepthwiseInputGrad(n *kernel.Node) (kernel.Func, error) {
	a, err := readDepthwise(n)
	return func(c *kernel.Call) error {
		var buf [4]int
		dims, err := args.Vector(buf[:0], c.In(0), "input_sizes")
		if err != nil {
			return err
		}
		d, dy, err := a.layGradient(c, dims, c.In(1).Dims())
		if err != nil {
			return err
		}
		return a.produce(c, dims, func(dx *tensor.Dense) error {
			if dx.DType() == tensor.Float64 {
				return depthwise64(c, d, dx, dx, c.In(1), dy)
			}
			scratch, err := depthwiseScratch(c, &d)
			if err != nil {
				return err
			}
			return d.InputGrad(table.Team(c), tensor.MustData[float32](dx), tensor.MustData[float32](dy),
				kernel.In[float32](c, 1), scratch)
		})
	}, err
}

func newDepthwiseFilterGrad(n *kernel.Node) (kernel.Func, error) {
	a, err := readDepthwise(n)
	return func(c *kernel.Call) error {
		var buf [4]int
		dims, err := args.Vector(buf[:0], c.In(1), "filter_sizes")
		if err != nil {
			return err
		}
		d, dy, err := a.layGradient(c, c.In(0).Dims(), dims)
		if err != nil {
			return err
		}
		x, err := a.channelsLast(c, c.In(0))
		if err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		if err != nil || out.Len() == 0 {
			return err
		}
		if out.DType() == tensor.Float64 {
			return depthwise64(c, d, out, x, out, dy)
		}
		scratch, err := kernel.Scratch[float32](c, d.FilterGradScratch())
		if err != nil {
			return err
		}
		return d.FilterGrad(table.Team(c), tensor.MustData[float32](out), tensor.MustData[float32](x),
			tensor.MustData[float32](dy), scratch)
	}, err
}

// depthwise64 computes result, which is one of x, filter and y, from the other two. In each direction it adds up
// products over the same triples of elements.
func depthwise64(c *kernel.Call, d conv.Depthwise, result, x, filter, y *tensor.Dense) error {
	// Operands are numbered x, filter, y; sum is the result's number.
	data := [3][]float64{tensor.MustData[float64](x), tensor.MustData[float64](filter), tensor.MustData[float64](y)}
	sum := stepOf(result == filter) + 2*stepOf(result == y)
	a, b := (sum+1)%3, (sum+2)%3
	clear(data[sum])
	if y.Len() == 0 {
		return nil
	}
	depth := d.Channels * d.Multiplier
	return d.EachTap(table.Team(c), func(in, tap, out int) {
		for k := range depth {
			at := [3]int{in*d.Channels + k/d.Multiplier, tap*depth + k, out*depth + k}
			data[sum][at[sum]] += data[a][at[a]] * data[b][at[b]]
		}
	})
}
