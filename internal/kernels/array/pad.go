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

// padded appends to dst the sizes in dims with their paddings added.
func padded(dst, dims, pads []int) []int {
	for i, d := range dims {
		dst = append(dst, d+pads[2*i]+pads[2*i+1])
	}
	return dst
}

// pad makes output 0 of input 0 and a margin. See surround.
func pad(c *kernel.Call, pads []int, value *tensor.Dense, skip int) error {
	var room list
	dims := padded(room[:0], c.In(0).Dims(), pads)
	if slices.Equal(dims, c.In(0).Dims()) {
		return forward(c)
	}
	out, err := c.Out(0, dims...)
	if err != nil || out.Len() == 0 {
		return err
	}
	return surround(c, out, c.In(0), pads, value, skip)
}

// surround copies in to the middle of out and fills the margin: with value, or if that is nil with the mirror image
// of in, less skip elements at its edge.
func surround(c *kernel.Call, out, in *tensor.Dense, pads []int, value *tensor.Dense, skip int) error {
	var room [3]list
	dims := out.Dims()
	strides, block, start := room[0].strides(dims), room[1].of(in.Dims()...), 0
	for i, stride := range strides {
		start += pads[2*i] * stride
	}
	err := copyBlock(c, out, start, strides, in, 0, room[2].strides(block), block)

	// The finished block grows by one axis at a time, from the last.
	for i := len(dims) - 1; i >= 0 && err == nil; i-- {
		stride, size := strides[i], block[i]
		sides := [2]struct{ to, mirror int }{{-pads[2*i], pads[2*i] - 1 + skip}, {size, size - 1 - skip}}
		for side := 0; side < 2 && err == nil; side++ {
			block[i] = pads[2*i+side]
			to := start + sides[side].to*stride
			if value != nil {
				err = copyBlock(c, out, to, strides, value, 0, room[2].zeros(len(dims)), block)
				continue
			}
			backwards := room[2].of(strides...)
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

// mirrorSkip returns how many elements at the edge a mirror image leaves out.
func mirrorSkip(n *kernel.Node) int {
	if n.String("mode") == "REFLECT" {
		return 1
	}
	return 0
}

// checkMirror checks that a tensor of the given sizes has enough elements to mirror into its paddings.
func checkMirror(dims, pads []int, skip int) error {
	for i, d := range dims {
		if p := max(pads[2*i], pads[2*i+1]); p > d-skip {
			return args.Invalid("axis %d has size %d, so it can be mirrored by at most %d, not %d", i, d, d-skip, p)
		}
	}
	return nil
}

// newMirrorPad surrounds its input with its mirror image.
func newMirrorPad(n *kernel.Node) (kernel.Func, error) {
	skip := mirrorSkip(n)
	return func(c *kernel.Call) error {
		var room [2 * len(list{})]int
		pads, err := readPaddings(room[:0], c.In(1), "paddings", c.In(0).Rank())
		if err == nil {
			err = checkMirror(c.In(0).Dims(), pads, skip)
		}
		if err != nil {
			return err
		}
		return pad(c, pads, nil, skip)
	}, nil
}

// newMirrorPadGrad adds each element of the margin to the one that it mirrors, and drops the margin.
func newMirrorPadGrad(n *kernel.Node) (kernel.Func, error) {
	skip := mirrorSkip(n)
	return func(c *kernel.Call) error {
		dims := slices.Clone(c.In(0).Dims())
		pads, err := readPaddings(nil, c.In(1), "paddings", len(dims))
		if err != nil {
			return err
		}
		for i := range dims {
			dims[i] -= pads[2*i] + pads[2*i+1]
		}
		if err := checkMirror(dims, pads, skip); err != nil {
			return err
		}
		return fold(c, dims, func(axis, at int) int {
			if at -= pads[2*axis]; at < 0 {
				return skip - 1 - at
			}
			return min(at, 2*dims[axis]-1-skip-at)
		})
	}, nil
}
