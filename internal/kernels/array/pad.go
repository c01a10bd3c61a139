package array

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// readPaddings returns the pairs in a matrix that has a row for each of rank axes: what goes before, then after.
func readPaddings(dst []int, t *tensor.Dense, name string, rank int) ([]int, error) {
	if err := args.Dims(t, name, rank, 2); err != nil {
		return nil, err
	}
	pads := args.AppendInts(dst, t)
	for _, p := range pads {
		if p < 0 || p > math.MaxInt/4 {
			return nil, args.Invalid("%s must be neither negative nor huge, but is %v", name, slices.Clone(pads))
		}
	}
	return pads, nil
}

// pad makes output 0 of input 0 and a margin. The margin holds value, or if that is nil the mirror image of the
// input, which leaves out skip elements at the edge.
func pad(c *kernel.Call, pads []int, value *tensor.Dense, skip int) error {
	var room [4]list
	in := c.In(0)
	dims := room[0].of(in.Dims()...)
	for i := range dims {
		dims[i] += pads[2*i] + pads[2*i+1]
	}
	if slices.Equal(dims, in.Dims()) {
		return forward(c)
	}
	out, err := c.Out(0, dims...)
	if err != nil || out.Len() == 0 {
		return err
	}
	strides, block, start := room[1].strides(dims), room[2].of(in.Dims()...), 0
	for i, stride := range strides {
		start += pads[2*i] * stride
	}
	err = copyBlock(c, out, start, strides, in, 0, room[3].strides(block), block)

	// The finished block grows by one axis at a time, from the last.
	for i := len(dims) - 1; i >= 0 && err == nil; i-- {
		stride, size := strides[i], block[i]
		sides := [2]struct{ to, mirror int }{{-pads[2*i], pads[2*i] - 1 + skip}, {size, size - 1 - skip}}
		for side := 0; side < 2 && err == nil; side++ {
			block[i] = pads[2*i+side]
			to := start + sides[side].to*stride
			if value != nil {
				err = copyBlock(c, out, to, strides, value, 0, room[3].zeros(len(dims)), block)
				continue
			}
			backwards := room[3].of(strides...)
			backwards[i] = -stride
			err = copyBlock(c, out, to, strides, out, start+sides[side].mirror*stride, backwards, block)
		}
		block[i], start = dims[i], start-pads[2*i]*stride
	}
	return err
}

// newPad surrounds its input with a constant: the third input if there is one, or else zero.
func newPad(n *kernel.Node) (kernel.Func, error) {
	zero, err := tensor.New(n.Type("T"))
	return func(c *kernel.Call) error {
		var room [2 * len(list{})]int
		pads, err := readPaddings(room[:0], c.In(1), "paddings", c.In(0).Rank())
		if err != nil {
			return err
		}
		value := zero
		if c.NumIn() > 2 {
			value = c.In(2)
		}
		if err := args.Rank(value, "constant_values", 0); err != nil {
			return err
		}
		return pad(c, pads, value, 0)
	}, err
}
