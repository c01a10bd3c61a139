package array

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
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
	for i, n := range out {
		if out[i] = times(in[i], n); min(n, out[i]) < 0 {
			return args.Invalid("cannot repeat axis %d of shape %v %d times", i, c.In(0).Shape(), n)
		}
		if n != 1 {
			dims, strides = append(dims, n), append(strides, 0)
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
	if err := args.Rank(c.In(0), "a variant", 0); err != nil {
		return err
	}
	zeros, err := variant.ZerosLike(c.In(0))
	if err != nil {
		return err
	}
	return c.Set(0, zeros)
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

// tileGrad adds up the repetitions that tile made.
func tileGrad(c *kernel.Call) error {
	dims := slices.Clone(c.In(0).Dims())
	if err := args.Dims(c.In(1), "multiples", len(dims)); err != nil {
		return err
	}
	for i, n := range args.AppendInts(nil, c.In(1)) {
		if n < 1 || dims[i]%n != 0 {
			return args.Invalid("axis %d of shape %v does not hold %d repetitions", i, c.In(0).Shape(), n)
		}
		dims[i] /= n
	}
	return fold(c, dims, func(axis, at int) int { return at % dims[axis] })
}

// fold makes output 0, with the given sizes, by adding each element of input 0 to the one whose coordinates are
// target of its own. An axis that keeps its size is left as it is.
func fold(c *kernel.Call, dims []int, target func(axis, at int) int) error {
	in := c.In(0)
	if in.Len() == 0 {
		_, err := zeroOut(c, 0, dims...)
		return err
	}
	for axis, folded := range dims {
		outer, size, inner := shapes.Split(in.Dims(), axis)
		if size == folded {
			continue
		}
		out, err := c.Temp(in.DType(), slices.Concat(dims[:axis+1], in.Dims()[axis+1:])...)
		if err != nil {
			return err
		}
		rows, err := kernel.Scratch[int](c, outer, size)
		if err != nil {
			return err
		}
		for at := range size {
			rows[at] = target(axis, at)
		}
		for i := size; i < len(rows); i++ {
			rows[i] = rows[i-size] + folded
		}
		move.Zero(out, 0, out.Len())
		if err := combineRows(c, scatter{out, in, rows, inner, inner, Add}); err != nil {
			return err
		}
		in = out
	}
	return c.Set(0, in)
}

// empty outputs zeros, which also serve where the op leaves the values unspecified.
func empty(c *kernel.Call) error {
	var room list
	dims, err := room.vector(c.In(0), "shape")
	if err == nil {
		_, err = zeroOut(c, 0, dims...)
	}
	return err
}

// newBlank outputs zeros in the shape that an attribute gives, with 0 for its unknown sizes.
func newBlank(n *kernel.Node) (kernel.Func, error) {
	dims := n.Shape("shape").Dims()
	for i, d := range dims {
		dims[i] = max(d, 0)
	}
	return func(c *kernel.Call) error {
		_, err := zeroOut(c, 0, dims...)
		return err
	}, nil
}

// newOneHot inserts an axis along which the element that an index names is on and the others are off.
func newOneHot(n *kernel.Node) (kernel.Func, error) {
	attr := n.Int("axis")
	return func(c *kernel.Call) error {
		dims, axis := c.In(0).Dims(), attr
		if axis == -1 {
			axis = len(dims)
		}
		if axis < 0 || axis > len(dims) {
			return args.Invalid("axis must be -1 or in [0, %d], but is %d", len(dims), axis)
		}
		depth, err := args.Int(c.In(1), "depth")
		if err := cmp.Or(err, args.Rank(c.In(2), "on_value", 0), args.Rank(c.In(3), "off_value", 0)); err != nil {
			return err
		}
		var room list
		out, err := c.Out(0, append(append(room.of(dims[:axis]...), depth), dims[axis:]...)...)
		if err != nil || out.Len() == 0 {
			return err
		}
		indices, err := args.Indices(c, c.In(0))
		if err != nil {
			return err
		}
		hot, inner := indices[:0], shapes.Product(dims[axis:])
		for i, index := range indices {
			if uint(index) < uint(depth) {
				hot = append(hot, (i/inner*depth+index)*inner+i%inner)
			}
		}
		on, err := c.Temp(out.DType(), len(hot))
		if err := cmp.Or(err, fillAll(c, out, c.In(3))); err != nil {
			return err
		}
		move.Fill(on, 0, len(hot), c.In(2), 0)
		move.Scatter(out, 0, on, 0, hot, 1)
		return nil
	}, nil
}
