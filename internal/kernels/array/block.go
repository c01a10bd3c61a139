package array

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A list is room on the stack for the sizes or strides of a tensor of ordinary rank. Appending more moves them to
// the heap.
type list [8]int

// of returns a copy of values that uses the room.
func (l *list) of(values ...int) []int { return append(l[:0], values...) }

// strides returns the row-major strides of dims.
func (l *list) strides(dims []int) []int { return shapes.Strides(l[:0], dims) }

// zeros returns n zeros, the strides that repeat one element.
func (l *list) zeros(n int) []int { return shapes.BroadcastStrides(l[:0], nil, n, false) }

// read returns the elements of an integer tensor that holds at most one value for each axis of another.
func (l *list) read(t *tensor.Dense, name string) ([]int, error) {
	if t.Len() > 2*tensor.MaxRank {
		return nil, args.Invalid("%s has %d values, but a tensor has at most %d axes", name, t.Len(), tensor.MaxRank)
	}
	return args.AppendInts(l[:0], t), nil
}

// vector is read for a tensor that must have rank 1.
func (l *list) vector(t *tensor.Dense, name string) ([]int, error) {
	if err := args.Rank(t, name, 1); err != nil {
		return nil, err
	}
	return l.read(t, name)
}

// sizes is vector, but also takes a scalar for a vector of one, as old graphs need.
func (l *list) sizes(t *tensor.Dense, name string) ([]int, error) {
	if t.Rank() == 0 {
		return l.read(t, name)
	}
	return l.vector(t, name)
}

// axisFrom returns the axis that a tensor of one element names, counted from the front.
func axisFrom(t *tensor.Dense, rank int) (int, error) {
	if t.Len() != 1 {
		return 0, args.Invalid("the axis must be one integer, but has shape %v", t.Shape())
	}
	var one [1]int
	return shapes.Axis(args.AppendInts(one[:0], t)[0], rank)
}

// tasks holds the bodies of this package's parallel loops from call to call, so that starting one allocates nothing.
type tasks struct {
	block   blockTask
	parts   partsTask
	gather  gatherTask
	scatter scatterTask
}

const (
	// bytesPerNanosecond is roughly how fast one core copies.
	bytesPerNanosecond = 12
	// smallBytes is the most that is copied without planning to share the work.
	smallBytes = 32 << 10
)

// copyCost estimates the nanoseconds that copying n elements of t takes.
func copyCost(t *tensor.Dense, n int) int { return 1 + n*t.DType().Size()/bytesPerNanosecond }

// copyBlock is [move.Strided] on the call's workers. No two elements may have the same destination.
func copyBlock(c *kernel.Call, dst *tensor.Dense, to int, toStrides []int,
	src *tensor.Dense, from int, fromStrides, dims []int) error {
	n := shapes.Product(dims)
	if n*dst.DType().Size() <= smallBytes {
		move.Strided(dst, to, toStrides, src, from, fromStrides, dims)
		return nil
	}
	b := &kernel.Local[tasks](c).block
	b.dst, b.to, b.src, b.from = dst, to, src, from
	b.plan(toStrides, fromStrides, dims)
	size := b.dims[b.axis]
	err := table.Team(c).For((size-1)/b.grain+1, copyCost(dst, n/size*b.grain), b)
	b.dst, b.src = nil, nil
	return err
}

// A blockTask copies a block in slabs, each of grain indices along one axis.
type blockTask struct {
	dst, src                     *tensor.Dense
	to, from                     int
	toStrides, fromStrides, dims []int
	axis, grain                  int
}

func (b *blockTask) plan(toStrides, fromStrides, dims []int) {
	const (
		enoughSlabs = 8  // to keep the workers evenly busy
		leastRun    = 32 // elements, so that slabs neither share cache lines nor break up a transpose's tiles
	)
	b.toStrides, b.fromStrides, b.dims = b.toStrides[:0], b.fromStrides[:0], b.dims[:0]
	for i, n := range dims {
		to, from, last := toStrides[i], fromStrides[i], len(b.dims)-1
		switch {
		case n == 1:
		case last >= 0 && b.toStrides[last] == to*n && b.fromStrides[last] == from*n:
			b.toStrides[last], b.fromStrides[last], b.dims[last] = to, from, b.dims[last]*n
		default:
			b.toStrides, b.fromStrides, b.dims = append(b.toStrides, to), append(b.fromStrides, from), append(b.dims, n)
		}
	}
	for axis, most := 0, 0; axis < len(b.dims) && most < enoughSlabs; axis++ {
		step := max(b.toStrides[axis], -b.toStrides[axis])
		if from := b.fromStrides[axis]; from != 0 {
			step = min(step, max(from, -from))
		}
		grain := (leastRun-1)/step + 1
		if slabs := (b.dims[axis]-1)/grain + 1; slabs > most {
			b.axis, b.grain, most = axis, grain, slabs
		}
	}
}

func (b *blockTask) Run(_, lo, hi int) {
	var room list
	dims := room.of(b.dims...)
	lo, hi = lo*b.grain, min(hi*b.grain, dims[b.axis])
	dims[b.axis] = hi - lo
	move.Strided(b.dst, b.to+lo*b.toStrides[b.axis], b.toStrides,
		b.src, b.from+lo*b.fromStrides[b.axis], b.fromStrides, dims)
}

// fillAll sets every element of dst to the first of value.
func fillAll(c *kernel.Call, dst, value *tensor.Dense) error {
	return copyBlock(c, dst, 0, []int{1}, value, 0, []int{0}, []int{dst.Len()})
}

// zeroOut allocates output o and zeroes it.
func zeroOut(c *kernel.Call, o int, dims ...int) (*tensor.Dense, error) {
	out, err := c.Out(o, dims...)
	if err == nil {
		move.Zero(out, 0, out.Len())
	}
	return out, err
}

// emitBlock makes output 0, with sizes outDims, the block of input 0 that starts at from and has the given strides
// and sizes. It copies only if the elements do not already lie in order.
func emitBlock(c *kernel.Call, from int, strides, dims, outDims []int) error {
	n, err := tensor.Count(outDims)
	switch {
	case err != nil:
		return err
	case n == 0:
		_, err = c.Out(0, outDims...)
		return err
	case inOrder(strides, dims):
		return c.View(0, 0, from, outDims...)
	}
	out, err := c.Out(0, outDims...)
	if err != nil {
		return err
	}
	var room list
	return copyBlock(c, out, 0, room.strides(dims), c.In(0), from, strides, dims)
}

// inOrder reports whether a block's elements are adjacent and in row-major order.
func inOrder(strides, dims []int) bool {
	next := 1
	for i := len(dims) - 1; i >= 0; i-- {
		if dims[i] != 1 && strides[i] != next {
			return false
		}
		next *= dims[i]
	}
	return true
}
