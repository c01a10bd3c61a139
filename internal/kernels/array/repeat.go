package array

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// tile repeats its input multiples[i] times along each axis i.
func tile(c *kernel.Call) error {
	in := c.In(0).Dims()
	if err := args.Dims(c.In(1), "multiples", len(in)); err != nil {
		return err
	}
	var room [4]list
	out, steps := args.AppendInts(room[0][:0], c.In(1)), room[1].strides(in)
	dims, strides := room[2][:0], room[3][:0]
	for i, times := range out {
		if times < 0 || times > 0 && in[i] > math.MaxInt/times {
			return args.Invalid("cannot repeat axis %d of shape %v %d times", i, c.In(0).Shape(), times)
		}
		out[i] *= in[i]
		if times != 1 {
			dims, strides = append(dims, times), append(strides, 0)
		}
		dims, strides = append(dims, in[i]), append(strides, steps[i])
	}
	return emitBlock(c, 0, strides, dims, out)
}

// broadcastTo repeats its input to fill a shape.
func broadcastTo(c *kernel.Call) error {
	var room [2]list
	dims, err := room[0].vector(c.In(1), "shape")
	if err != nil {
		return err
	}
	in := c.In(0).Dims()
	if !broadcasts(in, dims) {
		return args.Invalid("cannot broadcast shape %v to %v", c.In(0).Shape(), slices.Clone(dims))
	}
	return emitBlock(c, 0, shapes.BroadcastStrides(room[1][:0], in, len(dims), true), dims, dims)
}

// broadcasts reports whether a tensor with the sizes from can be repeated to have the sizes to.
func broadcasts(from, to []int) bool {
	return len(from) <= len(to) &&
		slices.EqualFunc(from, to[len(to)-len(from):], func(f, t int) bool { return f == t || f == 1 })
}

// fill repeats one value to fill a shape.
func fill(c *kernel.Call) error {
	var room list
	dims, err := room.sizes(c.In(0), "dims")
	if err == nil {
		err = single(c.In(1), "value")
	}
	if err != nil {
		return err
	}
	out, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	return fillAll(c, out, c.In(1))
}

// single checks that t is a scalar or, as in old graphs, a vector of one.
func single(t *tensor.Dense, name string) error {
	if t.Rank() == 1 && t.Len() == 1 {
		return nil
	}
	return args.Rank(t, name, 0)
}

// zerosLike outputs zeros in the shape of its input, or the zero that a variant's value has.
func zerosLike(c *kernel.Call) error {
	in := c.In(0)
	if in.DType() == tensor.Variant {
		return variantZerosLike(c)
	}
	out, err := c.Reuse(0, in.Dims(), 0)
	if err == nil {
		move.Zero(out, 0, out.Len())
	}
	return err
}

func variantZerosLike(c *kernel.Call) error {
	box, err := args.Scalar[tensor.Box](c.In(0), "a variant")
	if err != nil {
		return err
	}
	value, ok := box.Value.(interface{ ZerosLike() (tensor.Boxed, error) })
	if !ok {
		return status.Errorf(status.Internal, "the variant %v has no zero", box)
	}
	if box.Value, err = value.ZerosLike(); err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, box)
}

// newOnesLike outputs ones in the shape of its input.
func newOnesLike(n *kernel.Node) (kernel.Func, error) {
	value, err := one(n.Type("T"))
	return func(c *kernel.Call) error {
		out, err := c.Reuse(0, c.In(0).Dims(), 0)
		if err != nil {
			return err
		}
		return fillAll(c, out, value)
	}, err
}

// one returns the scalar 1, or true.
func one(dtype tensor.DType) (*tensor.Dense, error) {
	switch dtype {
	case tensor.Float16:
		return tensor.Scalar(tensor.NewF16(1)), nil
	case tensor.BFloat16:
		return tensor.Scalar(tensor.NewBF16(1)), nil
	case tensor.Float32:
		return tensor.Scalar[float32](1), nil
	case tensor.Float64:
		return tensor.Scalar[float64](1), nil
	case tensor.Complex64:
		return tensor.Scalar[complex64](1), nil
	case tensor.Complex128:
		return tensor.Scalar[complex128](1), nil
	}
	if !dtype.IsInteger() && dtype != tensor.Bool {
		return nil, args.Invalid("dtype %v has no value 1", dtype)
	}
	data := make([]byte, dtype.Size())
	data[0] = 1
	return tensor.FromBytes(dtype, data)
}
