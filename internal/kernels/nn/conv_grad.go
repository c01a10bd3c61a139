package nn

import (
	"github.com/weft/weft/internal/conv"
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/dense"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// gradientSizes appends the sizes of a gradient to dst. Some ops are given them, and others a tensor that has them.
func gradientSizes(dst []int, t *tensor.Dense, listed bool) ([]int, error) {
	if listed {
		return args.Vector(dst, t, "the list of sizes")
	}
	return append(dst, t.Dims()...), nil
}

// layGradient checks a gradient op's sizes. It returns the convolution and its input 2, the gradient of the output,
// with the channels innermost.
func (a *convAttrs) layGradient(c *kernel.Call, x, filter []int) (conv.Shape, *tensor.Dense, error) {
	if _, err := tensor.Count(x); err != nil {
		return conv.Shape{}, nil, err
	}
	if _, err := tensor.Count(filter); err != nil {
		return conv.Shape{}, nil, err
	}
	var buf [5]int
	s, y, err := a.lay(buf[:0], x, filter)
	if err != nil {
		return s, nil, err
	}
	if err := args.Dims(c.In(2), "out_backprop", y...); err != nil {
		return s, nil, err
	}
	dy, err := a.channelsLast(c, c.In(2))
	return s, dy, err
}

// newConvInputGrad makes the gradients of Conv2D and Conv3D with respect to the input: transposed convolutions.
func newConvInputGrad[T gemm.Number](n *kernel.Node) (kernel.Func, error) {
	a, err := readConv(n)
	listed := shapes.ListsSizes(n.Op)
	return func(c *kernel.Call) error {
		var buf, full [5]int
		dims, err := gradientSizes(buf[:0], c.In(0), listed)
		if err != nil {
			return err
		}
		filter := c.In(1)
		if listed && len(dims) == 2 && len(a.Strides) == 2 && filter.Rank() == 4 && c.In(2).Rank() == 4 {
			// Only the height and the width are given.
			full[0], full[a.Channels()] = c.In(2).Dim(0), filter.Dim(2)
			copy(full[a.SpatialAxis(0):], dims)
			dims = full[:4]
		}
		s, dy, err := a.layGradient(c, dims, filter.Dims())
		if err != nil {
			return err
		}
		return a.produce(c, dims, func(dx *tensor.Dense) error {
			f, err := gradFilter[T](c, &s, filter)
			if err != nil {
				return err
			}
			return conv.InputGrad(table.Team(c), &s, dense.Data[T](dx), dense.Data[T](dy), f)
		})
	}, err
}

type gradFilterKey[T gemm.Number] struct{ conv.Shape }

func gradFilter[T gemm.Number](c *kernel.Call, s *conv.Shape, w *tensor.Dense) (conv.GradFilter[T], error) {
	f := conv.GradFilter[T]{Data: dense.Data[T](w)}
	if !kernel.IsConstant(w) {
		return f, nil
	}
	key := gradFilterKey[T]{*s}
	key.Batch = 0
	for i := range key.Axes {
		key.Axes[i].In, key.Axes[i].Out, key.Axes[i].Pad = 0, 0, 0
	}
	return kernel.Derived(c, w, key, func() (conv.GradFilter[T], error) { return f.Packed(table.Team(c), s) })
}

// newConvFilterGrad makes the gradients of Conv2D and Conv3D with respect to the filter.
func newConvFilterGrad[T gemm.Number](n *kernel.Node) (kernel.Func, error) {
	a, err := readConv(n)
	listed := shapes.ListsSizes(n.Op)
	return func(c *kernel.Call) error {
		var buf [5]int
		dims, err := gradientSizes(buf[:0], c.In(1), listed)
		if err != nil {
			return err
		}
		s, dy, err := a.layGradient(c, c.In(0).Dims(), dims)
		if err != nil {
			return err
		}
		x, err := a.channelsLast(c, c.In(0))
		if err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		if err != nil {
			return err
		}
		return conv.FilterGrad(table.Team(c), &s, dense.Data[T](out), dense.Data[T](x), dense.Data[T](dy))
	}, err
}
