package array

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// forward outputs its input.
func forward(c *kernel.Call) error { return c.Set(0, c.In(0)) }

// shape outputs the sizes of each input.
func shape(c *kernel.Call) error {
	for i := range c.NumIn() {
		if err := args.SetInts(c, i, c.In(i).Dims(), c.In(i).Rank()); err != nil {
			return err
		}
	}
	return nil
}

func size(c *kernel.Call) error { return args.SetInts(c, 0, []int{c.In(0).Len()}) }

func rank(c *kernel.Call) error { return args.SetInts(c, 0, []int{c.In(0).Rank()}) }

// reshape gives its input new sizes, of which one may be -1 to take what is left.
func reshape(c *kernel.Call) error {
	var room list
	dims, err := room.sizes(c.In(1), "shape")
	if err == nil {
		err = CompleteShape(dims, c.In(0).Dims())
	}
	if err != nil {
		return err
	}
	return c.View(0, 0, 0, dims...)
}

// CompleteShape replaces the -1 that dims may have so that it counts as many elements as the sizes in. If dims has
// a 0 as well, the zeros of both are left out of that count.
func CompleteShape(dims, in []int) error {
	mismatch := func() error {
		return args.Invalid("cannot reshape a tensor of shape %v, with %d elements, to %v",
			tensor.ShapeOf(in...), shapes.Product(in), slices.Clone(dims))
	}
	free, given, empty := -1, 1, false
	for i, d := range dims {
		switch {
		case d == -1 && free < 0:
			free = i
		case d < 0:
			return args.Invalid("shape %v must have no negative size, except for one that may be -1", slices.Clone(dims))
		case d == 0:
			empty = true
		default:
			high, low := bits.Mul64(uint64(given), uint64(d))
			if high != 0 || low > math.MaxInt {
				return mismatch()
			}
			given *= d
		}
	}
	have := 1
	for _, d := range in {
		if d != 0 || !empty {
			have *= d
		}
	}
	switch {
	case empty && shapes.Product(in) != 0, !empty && (free < 0 && have != given || have%given != 0):
		return mismatch()
	case free >= 0:
		dims[free] = have / given
	}
	return nil
}

// newSqueeze drops axes of size 1: those named, or else all.
func newSqueeze(n *kernel.Node) (kernel.Func, error) {
	axes := n.Ints("squeeze_dims")
	return func(c *kernel.Call) error {
		var room list
		dims, err := shapes.Squeeze(room[:0], c.In(0).Dims(), axes)
		if err != nil {
			return err
		}
		return c.View(0, 0, 0, dims...)
	}, nil
}

// expandDims inserts an axis of size 1.
func expandDims(c *kernel.Call) error {
	dims := c.In(0).Dims()
	axis, err := axisFrom(c.In(1), len(dims)+1)
	if err != nil {
		return err
	}
	var room list
	return c.View(0, 0, 0, append(append(room.of(dims[:axis]...), 1), dims[axis:]...)...)
}

// newDeviceIndex outputs the place of the CPU in a list of device types, or the list's length if it is not there.
func newDeviceIndex(n *kernel.Node) (kernel.Func, error) {
	index := slices.Index(append(n.Strings("device_names"), kernel.CPU), kernel.CPU)
	return func(c *kernel.Call) error { return kernel.SetScalar(c, 0, int32(index)) }, nil
}
