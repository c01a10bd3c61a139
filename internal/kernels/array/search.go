package array

import (
	"cmp"
	"math/bits"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// truth returns, for each element, whether it is other than zero, false or the empty string.
func truth(c *kernel.Call, t *tensor.Dense) ([]bool, error) {
	if t.DType() == tensor.Bool {
		return tensor.MustData[bool](t), nil
	}
	marks, err := kernel.Scratch[bool](c, t.Len())
	if err != nil {
		return nil, err
	}
	switch t.DType() {
	case tensor.Float32:
		markNonzero[float32](marks, t)
	case tensor.Float64:
		markNonzero[float64](marks, t)
	case tensor.Complex64:
		markNonzero[complex64](marks, t)
	case tensor.Complex128:
		markNonzero[complex128](marks, t)
	case tensor.String:
		markNonzero[string](marks, t)
	case tensor.Int32:
		markNonzero[int32](marks, t)
	case tensor.Int64:
		markNonzero[int64](marks, t)
	default:
		keys, err := keysOf(c, t)
		for i, key := range keys {
			marks[i] = key != 0
		}
		return marks, err
	}
	return marks, nil
}

func markNonzero[T equatable](marks []bool, t *tensor.Dense) {
	var zero T
	for i, v := range tensor.MustData[T](t) {
		marks[i] = v != zero
	}
}

// toBool is Python's bool: a scalar is true unless it is zero or empty, and any other tensor unless it is empty.
func toBool(c *kernel.Call) error {
	if in := c.In(0); in.Rank() > 0 {
		return kernel.SetScalar(c, 0, in.Len() > 0)
	}
	marks, err := truth(c, c.In(0))
	if err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, marks[0])
}

// where outputs the coordinates of the elements that are not zero, a row for each.
func where(c *kernel.Call) error {
	marks, err := truth(c, c.In(0))
	if err := cmp.Or(err, args.MinRank(c.In(0), "condition", 1)); err != nil {
		return err
	}
	count, dims := 0, c.In(0).Dims()
	for _, mark := range marks {
		if mark {
			count++
		}
	}
	out, err := kernel.Out[int64](c, 0, count, len(dims))
	if err != nil || len(out) == 0 {
		return err
	}
	var room list
	last := len(dims) - 1
	for row := room.zeros(last); len(out) > 0; marks = marks[dims[last]:] {
		for column, mark := range marks[:dims[last]] {
			if mark {
				for axis, at := range row {
					out[axis] = int64(at)
				}
				out[last], out = int64(column), out[len(dims):]
			}
		}
		advance(row, dims)
	}
	return nil
}

// advance moves coordinates to the next element in row-major order, and reports whether there is one.
func advance(at, dims []int) bool {
	for axis := len(at) - 1; axis >= 0; axis-- {
		if at[axis]++; at[axis] < dims[axis] {
			return true
		}
		at[axis] = 0
	}
	return false
}

// newBound finds where each value would go in its row of a sorted matrix: after any equal elements for UpperBound,
// and before them for LowerBound.
func newBound[T num.Real](n *kernel.Node) (kernel.Func, error) {
	upper := n.Op == "UpperBound"
	return func(c *kernel.Call) error {
		return searchRows(c, func(places []int, row, from int) {
			width := c.In(0).Dim(1)
			sorted := kernel.In[T](c, 0)[row*width:][:width]
			for i, v := range kernel.In[T](c, 1)[from:][:len(places)] {
				lo, hi := 0, width
				for lo < hi {
					mid := (lo + hi) >> 1
					if before := v < sorted[mid]; upper && !before || sorted[mid] < v {
						lo = mid + 1
					} else {
						hi = mid
					}
				}
				places[i] = lo
			}
		})
	}, nil
}

// searchRows checks the inputs of a search, and has search place runs of values that lie in one row.
func searchRows(c *kernel.Call, search func(places []int, row, from int)) error {
	sorted, values := c.In(0), c.In(1)
	if err := args.Rank(sorted, "sorted_inputs", 2); err != nil {
		return err
	}
	if err := args.Dims(values, "values", sorted.Dim(0), -1); err != nil {
		return err
	}
	places, err := kernel.Scratch[int](c, values.Len())
	if err != nil {
		return err
	}
	width := values.Dim(1)
	err = c.Parallel(len(places), 4*bits.Len(uint(sorted.Dim(1))), func(_, lo, hi int) {
		for lo < hi {
			end := min(hi, (lo/width+1)*width)
			search(places[lo:end], lo/width, lo)
			lo = end
		}
	})
	if err != nil {
		return err
	}
	return args.SetInts(c, 0, places, values.Dims()...)
}
