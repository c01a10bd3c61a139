package structures

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/state"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/tensor"
)

// A tensorArray is a sequence of tensors that lasts for one run, each written once and then read. The array of a
// gradient differs: it sums repeated writes, and reads as zeros where it has none.
type tensorArray struct {
	sync.Mutex
	dtype tensor.DType
	shape tensor.Shape
	cells []cell
	// marked is the length that the last split or unpack gave the forward array, and so the length of its gradient.
	marked int

	dynamic, clearAfterRead, identicalShapes bool
	gradient, summed, closed                 bool
}

// A cell that has been written but has no value holds zeros.
type cell struct {
	value                  *tensor.Dense
	dims                   []int
	written, read, cleared bool
}

func (a *tensorArray) grow(n int) error {
	if extra := n - len(a.cells); extra > 0 {
		if err := budget.Admit(extra, int(unsafe.Sizeof(cell{}))); err != nil {
			return err
		}
		a.cells = slices.Grow(a.cells, extra)[:n]
	}
	return nil
}

// check requires the array to be open and, unless dtype is Invalid, to hold that dtype.
func (a *tensorArray) check(dtype tensor.DType) error {
	if a.closed {
		return args.Invalid("the tensor array has been closed")
	}
	if dtype != tensor.Invalid && dtype != a.dtype {
		return args.Invalid("the tensor array holds %v, but the op is for %v", a.dtype, dtype)
	}
	return nil
}

// write stores an immutable value.
func (a *tensorArray) write(i int, value *tensor.Dense) (err error) {
	if i < 0 || i >= len(a.cells) && !a.dynamic {
		return args.Invalid("cannot write element %d of a tensor array whose size is fixed at %d", i, len(a.cells))
	}
	if !a.shape.Accepts(value.Dims()) {
		return args.Invalid("element %d has shape %v, but the tensor array's have shape %v; infer_shape=False allows that",
			i, value.Shape(), a.shape)
	}
	if err := a.grow(i + 1); err != nil {
		return err
	}
	if a.identicalShapes && !a.shape.IsKnown() {
		a.shape = value.Shape()
	}
	switch cell := &a.cells[i]; {
	case cell.read:
		return args.Invalid("cannot write element %d, which has already been read", i)
	case cell.written && !a.gradient:
		return args.Invalid("cannot write element %d, which has already been written", i)
	case cell.written && !slices.Equal(cell.dims, value.Dims()):
		return args.Invalid("cannot add a tensor of shape %v to element %d, of shape %v", value.Shape(), i, cell.dims)
	case cell.value != nil:
		cell.value, err = variant.Add(cell.value, value, state.Sum)
		a.summed = true
	default:
		cell.value, cell.dims, cell.written = value, value.Dims(), true
	}
	return err
}

func (a *tensorArray) read(i int) (value *tensor.Dense, err error) {
	if i < 0 || i >= len(a.cells) && !a.gradient {
		return nil, args.Invalid("cannot read element %d of a tensor array of size %d", i, len(a.cells))
	}
	if err := a.grow(i + 1); err != nil {
		return nil, err
	}
	cell := &a.cells[i]
	switch {
	case cell.cleared:
		return nil, args.Invalid("element %d was cleared by an earlier read; clear_after_read=false keeps it", i)
	case !cell.written && !a.shape.IsKnown():
		return nil, args.Invalid("element %d has not been written, and cannot read as zeros of the shape %v", i, a.shape)
	case !cell.written:
		cell.dims, cell.written = a.shape.Dims(), true
	}
	if value = cell.value; value == nil {
		value, err = tensor.New(a.dtype, cell.dims...)
	}
	if cell.read = true; a.clearAfterRead {
		cell.value, cell.cleared = nil, true
	}
	return value, err
}

// packedLen returns how many elements a pack or concatenation takes.
func (a *tensorArray) packedLen() int {
	if a.gradient {
		return a.marked
	}
	return len(a.cells)
}

// fill writes the elements of a whole array, which must be of size n or able to grow to it.
func (a *tensorArray) fill(n int, element func(i int) (*tensor.Dense, error)) error {
	if n < len(a.cells) || n > len(a.cells) && !a.dynamic {
		return args.Invalid("there are %d values for a tensor array of size %d", n, len(a.cells))
	}
	if !a.gradient {
		a.marked = n
	}
	if err := a.grow(n); err != nil {
		return err
	}
	for i := range n {
		value, err := element(i)
		if err != nil {
			return err
		}
		if err := a.write(i, value); err != nil {
			return err
		}
	}
	return nil
}

// newGradient returns the array for a's gradient, whose elements have the sizes in prefix before their own.
func (a *tensorArray) newGradient(prefix []int) (*tensorArray, error) {
	g := &tensorArray{
		dtype: a.dtype, marked: a.marked, clearAfterRead: true, identicalShapes: a.identicalShapes, gradient: true,
	}
	if a.shape.Rank() >= 0 {
		g.shape = tensor.ShapeOf(slices.Concat(prefix, a.shape.Dims())...)
	}
	if err := g.grow(len(a.cells)); err != nil {
		return nil, err
	}
	for i, forward := range a.cells {
		if g.cells[i] = (cell{dims: forward.dims, written: forward.written}); len(prefix) > 0 {
			g.cells[i].dims = slices.Concat(prefix, forward.dims)
		}
	}
	return g, nil
}
