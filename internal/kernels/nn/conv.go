package nn

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/conv"
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/dense"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addConvolutions(t table.Table) {
	addConv[float32](t.Where("T", tensor.Float32))
	addConv[float64](t.Where("T", tensor.Float64))
	addConv[int32](t.Where("T", tensor.Int32))
	for _, op := range []string{"FusedPadConv2D", "FusedResizeAndPadConv2D"} {
		table.Of[float32](t).Add(op, newMirroredConv[float32])
		table.Of[float64](t).Add(op, newMirroredConv[float64])
	}
}

func addConv[T gemm.Number](t table.Table) {
	t.Add("Conv", newConv[T])
	for _, op := range []string{"Conv2D", "Conv3D"} {
		t.Add(op, newConv[T])
		for _, version := range []string{"", "V2"} {
			t.Add(op+"BackpropInput"+version, newConvInputGrad[T])
			t.Add(op+"BackpropFilter"+version, newConvFilterGrad[T])
		}
	}
}

// convAttrs holds the attributes of a dense convolution or one of its gradients.
type convAttrs struct{ shapes.Convolution }

func readConv(n *kernel.Node) (*convAttrs, error) {
	c, err := shapes.NewConvolution(n.Op, n.Attrs)
	return &convAttrs{c}, err
}

// lay checks the sizes of the input and the filter. It returns the convolution, and appends the output's sizes to y.
func (a *convAttrs) lay(y, x, filter []int) (conv.Shape, []int, error) {
	var windows [3]shapes.Window
	y, err := a.Lay(y, &windows, x, filter)
	if err != nil {
		return conv.Shape{}, nil, err
	}
	channels, spatial := a.Channels(), len(a.Strides)
	s := conv.Shape{
		Batch: shapes.Product(x[:a.BatchDims]), InChannels: x[channels], OutChannels: y[channels],
		Groups: x[channels] / filter[spatial], Axes: [3]conv.WindowAxis{conv.Flat()},
	}
	for i, w := range windows[:spatial] {
		s.Axes[3-spatial+i] = conv.WindowAxis{
			In: w.In, Out: w.Out, Size: w.Size, Stride: w.Stride, Dilation: w.Dilation, Pad: w.Before,
		}
	}
	return s, y, nil
}

// pixels returns the number of positions in an image of the given sizes.
func (a *convAttrs) pixels(dims []int) int {
	return shapes.Product(dims[a.BatchDims-1+a.SpatialAxis(0):][:len(a.Strides)])
}

// channelsLast returns the elements of an image with its channels innermost.
func (a *convAttrs) channelsLast(c *kernel.Call, x *tensor.Dense) (*tensor.Dense, error) {
	if !a.ChannelsFirst {
		return x, nil
	}
	moved, err := c.Temp(x.DType(), x.Len())
	if err == nil {
		transposeImages(moved, x, x.Dim(a.Channels()), a.pixels(x.Dims()))
	}
	return moved, err
}

// produce allocates the output, an image of the given sizes, and has compute fill it with its channels innermost.
func (a *convAttrs) produce(c *kernel.Call, dims []int, compute func(*tensor.Dense) error) error {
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
		transposeImages(out, result, a.pixels(dims), dims[a.Channels()])
	}
	return err
}

type filterKey[T gemm.Number] struct {
	outChannels, groups int
	scale               *T
}

// convolve runs a convolution with the weights w, which it packs once if they are constant.
func convolve[T gemm.Number](c *kernel.Call, s *conv.Shape, y, x []T, w, scale *tensor.Dense, e gemm.Epilogue[T]) (err error) {
	f := conv.Filter[T]{Data: dense.Data[T](w), Scale: dense.Data[T](scale)}
	if dense.Constant(w, scale) {
		key := filterKey[T]{s.OutChannels, s.Groups, unsafe.SliceData(f.Scale)}
		f, err = kernel.Derived(c, w, key, func() (conv.Filter[T], error) { return f.Packed(table.Team(c), s) })
		if err != nil {
			return err
		}
	}
	return conv.Forward(table.Team(c), s, y, x, f, e)
}

// layForward is lay for the ops that, unlike the gradients, refuse an empty filter.
func (a *convAttrs) layForward(y []int, x, filter *tensor.Dense) (conv.Shape, []int, error) {
	if slices.Contains(filter.Dims(), 0) {
		return conv.Shape{}, nil, args.Invalid("the filter must not be empty, but has shape %v", filter.Shape())
	}
	return a.lay(y, x.Dims(), filter.Dims())
}

// newConv makes Conv, Conv2D and Conv3D. A filter for a fraction of the input's channels convolves them in groups.
func newConv[T gemm.Number](n *kernel.Node) (kernel.Func, error) {
	a, err := readConv(n)
	return func(c *kernel.Call) error { return runConv[T](c, a, c.In(0), c.In(1)) }, err
}

func runConv[T gemm.Number](c *kernel.Call, a *convAttrs, x, filter *tensor.Dense) error {
	var buf [8]int
	s, dims, err := a.layForward(buf[:0], x, filter)
	if err != nil {
		return err
	}
	if x, err = a.channelsLast(c, x); err != nil {
		return err
	}
	return a.produce(c, dims, func(y *tensor.Dense) error {
		return convolve(c, &s, dense.Data[T](y), dense.Data[T](x), filter, nil, gemm.Epilogue[T]{})
	})
}

// NewFusedConv makes the private op that adds a [dense.Fusion] to a float32 Conv2D in NHWC order.
func NewFusedConv(n *kernel.Node) (kernel.Func, error) {
	a, err := readConv(n)
	if err != nil {
		return nil, err
	}
	if a.ChannelsFirst {
		return nil, args.Invalid("the data format must be NHWC")
	}
	fusion, err := dense.ReadFusion(n)
	return func(c *kernel.Call) error {
		var buf [4]int
		s, dims, err := a.layForward(buf[:0], c.In(0), c.In(1))
		if err != nil {
			return err
		}
		return fusion.Run(c, dims, func(y []float32, scale *tensor.Dense, e gemm.Epilogue[float32]) error {
			return convolve(c, &s, y, kernel.In[float32](c, 0), c.In(1), scale, e)
		})
	}, err
}
