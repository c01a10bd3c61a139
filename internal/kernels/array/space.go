package array

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Blocks describes how SpaceToBatch cuts up the spatial axes, which follow the batch. Each is padded by a pair in
// Margins and then divided into blocks of its entry in Sizes. BatchToSpace is the reverse, and crops the margins.
// Values may be [shapes.Unknown].
type Blocks struct{ Sizes, Margins []int }

// times multiplies two sizes. The product is -1 if it is unknown or overflows.
func times(a, b int) int {
	switch {
	case a == 0 || b == 0:
		return 0
	case a < 0 || b < 0 || a > math.MaxInt/b:
		return -1
	}
	return a * b
}

// count checks the blocks against an input's sizes, and returns the number of elements in one.
func (b Blocks) count(dims []int) (int, error) {
	if len(dims) <= len(b.Sizes) {
		return 0, args.Invalid("the input must have a batch and %d spatial axes, but has shape %v",
			len(b.Sizes), tensor.ShapeOf(dims...))
	}
	count := 1
	for _, size := range b.Sizes {
		if size < 1 && size != shapes.Unknown {
			return 0, args.Invalid("block_shape must be positive, but has %d", size)
		}
		count = times(count, size)
	}
	if count < 0 && !slices.Contains(b.Sizes, shapes.Unknown) {
		return 0, args.Invalid("the product of block_shape %v overflows", slices.Clone(b.Sizes))
	}
	return count, nil
}

// ToBatch returns the sizes that SpaceToBatch makes of dims, in the memory of room if that is enough.
func (b Blocks) ToBatch(room, dims []int) ([]int, error) {
	count, err := b.count(dims)
	if err != nil {
		return nil, err
	}
	out := append(room[:0], dims...)
	out[0] = times(dims[0], count)
	for i, size := range b.Sizes {
		d, before, after := dims[i+1], b.Margins[2*i], b.Margins[2*i+1]
		if out[i+1] = -1; min(d, before, after, size) < 0 {
			continue
		}
		if d += before + after; d%size != 0 {
			return nil, args.Invalid("axis %d has size %d when padded, which blocks of %d do not divide", i+1, d, size)
		}
		out[i+1] = d / size
	}
	return out, nil
}

// ToSpace returns the sizes that BatchToSpace makes of dims, in the memory of room if that is enough.
func (b Blocks) ToSpace(room, dims []int) ([]int, error) {
	count, err := b.count(dims)
	if err != nil {
		return nil, err
	}
	out := append(room[:0], dims...)
	if out[0] = -1; min(dims[0], count) >= 0 {
		if dims[0]%count != 0 {
			return nil, args.Invalid("the batch, %d, is no multiple of the %d elements in a block", dims[0], count)
		}
		out[0] = dims[0] / count
	}
	for i, size := range b.Sizes {
		d, before, after := times(dims[i+1], size), b.Margins[2*i], b.Margins[2*i+1]
		if out[i+1] = -1; min(d, before, after) < 0 {
			continue
		}
		if out[i+1] = d - before - after; out[i+1] < 0 {
			return nil, args.Invalid("axis %d has size %d, from which %d and %d cannot be cropped", i+1, d, before, after)
		}
	}
	return out, nil
}

// readBlocks reads the inputs that follow the tensor. A positive size is that of the older ops' square blocks.
func readBlocks(c *kernel.Call, room *[2]list, size int) (b Blocks, err error) {
	if size > 0 {
		b.Sizes, err = room[0].of(size, size), args.Rank(c.In(0), "input", 4)
	} else {
		b.Sizes, err = room[0].vector(c.In(1), "block_shape")
	}
	if err == nil {
		b.Margins, err = readPaddings(room[1][:0], c.In(c.NumIn()-1), "the paddings or crops", len(b.Sizes))
	}
	return b, err
}

// newBatchShuffle, for SpaceToBatch, makes a batch for each position in a block, of the elements at that position in
// every block. For BatchToSpace it undoes that.
func newBatchShuffle(n *kernel.Node) (kernel.Func, error) {
	size, toBatch := n.Int("block_size"), strings.HasPrefix(n.Op, "SpaceToBatch")
	return func(c *kernel.Call) error {
		var room [2]list
		b, err := readBlocks(c, &room, size)
		if err != nil {
			return err
		}
		var dimsRoom list
		var dims []int
		if toBatch {
			dims, err = b.ToBatch(dimsRoom[:], c.In(0).Dims())
		} else {
			dims, err = b.ToSpace(dimsRoom[:], c.In(0).Dims())
		}
		if err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		switch {
		case err != nil:
			return err
		case !toBatch:
			return b.copy(c, out, c.In(0), false)
		case out.Len() > c.In(0).Len():
			move.Zero(out, 0, out.Len())
		}
		return b.copy(c, c.In(0), out, true)
	}, nil
}

// copy moves the elements that lie outside the margins, for one position in the blocks at a time.
func (b Blocks) copy(c *kernel.Call, space, batch *tensor.Dense, toBatch bool) (err error) {
	if space.Len() == 0 {
		return nil
	}
	var room [5]list
	dims, position := room[0].of(space.Dims()...), room[1].zeros(len(b.Sizes))
	strides, leaps, batchStrides := room[2].strides(dims), room[3].strides(dims), room[4].strides(batch.Dims())
	for i, size := range b.Sizes {
		leaps[i+1] *= size
	}
	for n, more := 0, true; more && err == nil; n, more = n+1, advance(position, b.Sizes) {
		inSpace, inBatch := 0, n*dims[0]*batchStrides[0]
		for i, size := range b.Sizes {
			// Block k has this position at k*size-shift.
			shift := b.Margins[2*i] - position[i]
			first, end := (shift+size-1)/size, (space.Dim(i+1)+shift+size-1)/size
			dims[i+1] = end - first
			inSpace += (first*size - shift) * strides[i+1]
			inBatch += first * batchStrides[i+1]
		}
		if toBatch {
			err = copyBlock(c, batch, inBatch, batchStrides, space, inSpace, leaps, dims)
		} else {
			err = copyBlock(c, space, inSpace, leaps, batch, inBatch, batchStrides, dims)
		}
		err = cmp.Or(err, c.Err())
	}
	return err
}

// DepthDims returns the sizes that SpaceToDepth makes of four sizes, or DepthToSpace if toDepth is false. Sizes of
// -1 are unknown.
func DepthDims(dst, dims []int, block int, channelsFirst, toDepth bool) ([]int, error) {
	if block > math.MaxInt32 {
		return nil, args.Invalid("block_size %d is too large", block)
	}
	dst = append(dst, dims[0])
	for axis := 1; axis < 4; axis++ {
		d, factor := dims[axis], block
		channels := channelsFirst && axis == 1 || !channelsFirst && axis == 3
		if channels {
			factor *= block
		}
		switch {
		case d < 0:
		case channels == toDepth && d <= math.MaxInt/factor:
			d *= factor
		case channels != toDepth && d%factor == 0:
			d /= factor
		default:
			return nil, args.Invalid("axis %d of shape %v does not suit blocks of %d×%[3]d",
				axis, tensor.ShapeOf(dims...), block)
		}
		dst = append(dst, d)
	}
	return dst, nil
}

// newDepthShuffle moves square blocks of an image into its channels for SpaceToDepth, and back for DepthToSpace.
func newDepthShuffle(n *kernel.Node) (kernel.Func, error) {
	block, format, toDepth := n.Int("block_size"), n.String("data_format"), n.Op == "SpaceToDepth"
	if format == "NCHW_VECT_C" {
		return nil, args.Invalid("data_format must be NHWC or NCHW on the CPU, not %s", format)
	}
	return func(c *kernel.Call) error {
		if err := args.Rank(c.In(0), "input", 4); err != nil {
			return err
		}
		var room [3]list
		dims, err := DepthDims(room[0][:0], c.In(0).Dims(), block, format == "NCHW", toDepth)
		if err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		if err != nil || out.Len() == 0 {
			return err
		}
		space, deep := c.In(0), out
		if !toDepth {
			space, deep = deep, space
		}
		h, w, ch := 1, 2, 3
		if format == "NCHW" {
			h, w, ch = 2, 3, 1
		}
		// The axes are the batch, the block's row, the row within it, the same two for columns, and the channel.
		s, d, channels := room[1].strides(space.Dims()), room[2].strides(deep.Dims()), space.Dim(ch)
		sizes := []int{space.Dim(0), deep.Dim(h), block, deep.Dim(w), block, channels}
		inSpace := []int{s[0], block * s[h], s[h], block * s[w], s[w], s[ch]}
		inDeep := []int{d[0], d[h], block * channels * d[ch], d[w], channels * d[ch], d[ch]}
		if toDepth {
			return copyBlock(c, deep, 0, inDeep, space, 0, inSpace, sizes)
		}
		return copyBlock(c, space, 0, inSpace, deep, 0, inDeep, sizes)
	}, nil
}
