package array

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// invertPermutation outputs y with y[x[i]] = i.
func invertPermutation(c *kernel.Call) error {
	n := c.In(0).Len()
	if err := args.Rank(c.In(0), "x", 1); err != nil {
		return err
	}
	x, errX := ReadIndices(c, c.In(0), "x", n)
	y, errY := kernel.Scratch[int](c, n)
	if err := cmp.Or(errX, errY); err != nil {
		return err
	}
	for i := range y {
		y[i] = -1
	}
	for i, v := range x {
		if y[v] >= 0 {
			return args.Invalid("x must be a permutation, but has %d twice", v)
		}
		y[v] = i
	}
	return args.SetInts(c, 0, y, n)
}

// unravelIndex turns row-major element numbers into coordinates, a column for each.
func unravelIndex(c *kernel.Call) error {
	if c.In(0).Rank() > 1 || c.In(0).Len() == 0 {
		return args.Invalid("indices must be a scalar or a vector that is not empty, but has shape %v", c.In(0).Shape())
	}
	dims, err := new(list).vector(c.In(1), "dims")
	if err != nil {
		return err
	}
	total, err := tensor.Count(dims)
	if err != nil || total == 0 || c.In(1).DType() == tensor.Int32 && total > math.MaxInt32 {
		return args.Invalid("dims %v must be positive, with a product that fits their dtype", dims)
	}
	indices, errIndices := args.Indices(c, c.In(0))
	out, errOut := kernel.Scratch[int](c, len(dims), len(indices))
	if err := cmp.Or(errIndices, errOut); err != nil {
		return err
	}
	for i, index := range indices {
		if index >= total {
			return args.Invalid("index %d is out of bounds for dims %v", index, dims)
		}
		for axis, d := range slices.Backward(dims) {
			out[axis*len(indices)+i], index = index%d, index/d
		}
	}
	return args.SetInts(c, 0, out, append([]int{len(dims)}, c.In(0).Dims()...)...)
}

// alignShapes reads the shapes in inputs 0 and 1, which must broadcast, and gives them one length with leading ones.
// It also reports whether they were equal before.
func alignShapes(c *kernel.Call, room *[2]list) (a, b []int, equal bool, err error) {
	a, errA := room[0].vector(c.In(0), "s0")
	b, errB := room[1].vector(c.In(1), "s1")
	if err := cmp.Or(errA, errB); err != nil {
		return nil, nil, false, err
	}
	equal = slices.Equal(a, b)
	for len(a) < len(b) {
		a = slices.Insert(a, 0, 1)
	}
	for len(b) < len(a) {
		b = slices.Insert(b, 0, 1)
	}
	if !slices.EqualFunc(a, b, func(x, y int) bool { return x == y || x == 1 || y == 1 }) {
		err = args.Invalid("shapes %v and %v do not broadcast",
			args.AppendInts(nil, c.In(0)), args.AppendInts(nil, c.In(1)))
	}
	return a, b, equal, err
}

// broadcastArgs outputs the shape that two shapes broadcast to.
func broadcastArgs(c *kernel.Call) error {
	var room [2]list
	a, b, _, err := alignShapes(c, &room)
	if err != nil {
		return err
	}
	for i, size := range a {
		if size == 1 {
			a[i] = b[i]
		}
	}
	return args.SetInts(c, 0, a, len(a))
}

// broadcastGradientArgs outputs, for each of two shapes, the axes of their broadcast along which it was repeated.
func broadcastGradientArgs(c *kernel.Call) error {
	var room [2]list
	a, b, equal, err := alignShapes(c, &room)
	if err != nil {
		return err
	}
	for o, dims := range [...][]int{a, b} {
		axes := dims[:0]
		for axis, size := range dims {
			if size == 1 && !equal {
				axes = append(axes, axis)
			}
		}
		if err := args.SetInts(c, o, axes, len(axes)); err != nil {
			return err
		}
	}
	return nil
}

// readFormats returns two data formats, such as NHWC and NCHW, that must order the same letters.
func readFormats(n *kernel.Node) (src, dst string, err error) {
	src, dst = n.String("src_format"), n.String("dst_format")
	letters := func(format string) []byte { return slices.Compact(slices.Sorted(slices.Values([]byte(format)))) }
	if len(src) < 4 || len(src) > 5 || len(dst) != len(src) || len(letters(src)) != len(src) ||
		!slices.Equal(letters(src), letters(dst)) {
		err = args.Invalid("formats %q and %q must order the same 4 or 5 distinct letters", src, dst)
	}
	return src, dst, err
}

// newDataFormatDimMap turns axes of one data format into those of another.
func newDataFormatDimMap(n *kernel.Node) (kernel.Func, error) {
	src, dst, err := readFormats(n)
	return func(c *kernel.Call) error {
		axes, err := args.Indices(c, c.In(0))
		if err != nil {
			return err
		}
		for i, axis := range axes {
			axes[i] = strings.IndexByte(dst, src[floorMod(axis, len(src))])
		}
		return args.SetInts(c, 0, axes, c.In(0).Dims()...)
	}, err
}

// newDataFormatVecPermute reorders values or pairs, one for each axis or each spatial axis, from one data format to
// another.
func newDataFormatVecPermute(n *kernel.Node) (kernel.Func, error) {
	src, dst, err := readFormats(n)
	var all, spatial []int
	spatialSrc := slices.DeleteFunc([]byte(src), func(b byte) bool { return b != 'D' && b != 'H' && b != 'W' })
	for _, letter := range []byte(dst) {
		all = append(all, strings.IndexByte(src, letter))
		if i := slices.Index(spatialSrc, letter); i >= 0 {
			spatial = append(spatial, i)
		}
	}
	return func(c *kernel.Call) error {
		x, rows := c.In(0), all
		if x.Rank() != 1 && (x.Rank() != 2 || x.Dim(1) != 2) {
			return args.Invalid("x must be a vector or a matrix of two columns, but has shape %v", x.Shape())
		}
		if x.Dim(0) == len(src)-2 {
			rows = spatial
		}
		if x.Dim(0) != len(rows) {
			return args.Invalid("x must have an entry for each axis of %q or for its D, H and W, but has shape %v",
				src, x.Shape())
		}
		out, err := c.Out(0, x.Dims()...)
		if err != nil {
			return err
		}
		return take(c, out, x, rows, x.Len()/len(rows))
	}, err
}
