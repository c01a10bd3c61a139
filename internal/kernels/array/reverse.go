package array

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// reverseV1 reverses the axes that a vector of booleans marks.
func reverseV1(c *kernel.Call) error {
	if c.In(0).Rank() == 0 {
		return forward(c)
	}
	if err := args.Dims(c.In(1), "dims", c.In(0).Rank()); err != nil {
		return err
	}
	return reverse(c, kernel.In[bool](c, 1))
}

// reverseV2 reverses the axes that a vector lists.
func reverseV2(c *kernel.Call) error {
	in := c.In(0)
	if in.Rank() == 0 || in.Len() == 0 {
		return forward(c)
	}
	var room list
	axes, err := room.vector(c.In(1), "axis")
	if err != nil {
		return err
	}
	var marked [tensor.MaxRank]bool
	for _, axis := range axes {
		if axis, err = shapes.Axis(axis, in.Rank()); err != nil {
			return err
		}
		if marked[axis] {
			return args.Invalid("axis %d is listed twice", axis)
		}
		marked[axis] = true
	}
	return reverse(c, marked[:])
}

func reverse(c *kernel.Call, marked []bool) error {
	var room list
	dims := c.In(0).Dims()
	strides, from := room.strides(dims), 0
	for i, d := range dims {
		if marked[i] {
			from += (d - 1) * strides[i]
			strides[i] = -strides[i]
		}
	}
	return emitBlock(c, from, strides, dims, dims)
}

// newReverseSequence reverses, in each batch, as many leading elements of the sequence axis as its length says.
func newReverseSequence(n *kernel.Node) (kernel.Func, error) {
	seq, batch := n.Int("seq_dim"), n.Int("batch_dim")
	return func(c *kernel.Call) error {
		in := c.In(0)
		if seq == batch || min(seq, batch) < 0 || max(seq, batch) >= in.Rank() {
			return args.Invalid("seq_dim %d and batch_dim %d must be two axes of shape %v", seq, batch, in.Shape())
		}
		if err := args.Dims(c.In(1), "seq_lengths", in.Dim(batch)); err != nil {
			return err
		}
		lengths, err := ReadIndices(c, c.In(1), "seq_lengths", in.Dim(seq)+1)
		if err != nil {
			return err
		}
		out, err := c.Out(0, in.Dims()...)
		if err != nil || out.Len() == 0 {
			return err
		}
		var room [3]list
		dims, strides, backwards := room[0].of(in.Dims()...), room[1].strides(in.Dims()), room[2].strides(in.Dims())
		dims[batch], backwards[seq] = 1, -strides[seq]
		for b, length := range lengths {
			start := b * strides[batch]
			rest := start + length*strides[seq]
			dims[seq] = length
			err := copyBlock(c, out, start, strides, in, rest-strides[seq], backwards, dims)
			dims[seq] = in.Dim(seq) - length
			if err := cmp.Or(err, copyBlock(c, out, rest, strides, in, rest, strides, dims)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// roll shifts elements along axes, and those that leave at one end come back at the other.
func roll(c *kernel.Call) error {
	in := c.In(0)
	if err := args.MinRank(in, "input", 1); err != nil {
		return err
	}
	if c.In(1).Rank() > 1 || !slices.Equal(c.In(1).Dims(), c.In(2).Dims()) {
		return args.Invalid("shift and axis must be two scalars or two vectors of one length, but have shapes %v and %v",
			c.In(1).Shape(), c.In(2).Shape())
	}
	amounts, errShift := args.Indices(c, c.In(1))
	axes, errAxis := args.Indices(c, c.In(2))
	if err := cmp.Or(errShift, errAxis); err != nil {
		return err
	}
	var room [3]list
	shifts := room[0].zeros(in.Rank())
	for i, axis := range axes {
		axis, err := shapes.Axis(axis, in.Rank())
		if err != nil {
			return err
		}
		size := max(in.Dim(axis), 1)
		shifts[axis] = floorMod(shifts[axis]+amounts[i]%size, size)
	}
	if in.Len() == 0 || slices.Max(shifts) == 0 {
		return forward(c)
	}
	out, err := c.Out(0, in.Dims()...)
	if err != nil {
		return err
	}
	return rollBlock(c, out, 0, 0, room[1].strides(in.Dims()), room[2].of(in.Dims()...), shifts)
}

// rollBlock copies a block of input 0 whose last axes are to be shifted. Each shift cuts it in two that change places.
func rollBlock(c *kernel.Call, out *tensor.Dense, to, from int, strides, dims, shifts []int) error {
	for len(shifts) > 0 && shifts[0] == 0 {
		shifts = shifts[1:]
	}
	if len(shifts) == 0 {
		return copyBlock(c, out, to, strides, c.In(0), from, strides, dims)
	}
	axis := len(dims) - len(shifts)
	size, shift := dims[axis], shifts[0]
	dims[axis] = size - shift
	err := rollBlock(c, out, to+shift*strides[axis], from, strides, dims, shifts[1:])
	if dims[axis] = shift; err == nil {
		err = rollBlock(c, out, to, from+(size-shift)*strides[axis], strides, dims, shifts[1:])
	}
	dims[axis] = size
	return cmp.Or(err, c.Err())
}

// floorMod returns x modulo a positive n, in [0, n).
func floorMod(x, n int) int {
	if x %= n; x < 0 {
		return x + n
	}
	return x
}
