package sparse

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// coordinates is a matrix with a row for each of n entries. Its data is scratch memory, which a kernel may change.
type coordinates struct {
	data    []int
	n, rank int
}

func readCoordinates(c *kernel.Call, t *tensor.Dense, name string) (coordinates, error) {
	if err := args.Rank(t, name, 2); err != nil {
		return coordinates{}, err
	}
	// Without this, a matrix of no columns could keep a loop over its rows busy at no cost in memory.
	if err := budget.Admit(t.Dim(0), 8); t.Len() == 0 && err != nil {
		return coordinates{}, err
	}
	data, err := args.Indices(c, t)
	return coordinates{data, t.Dim(0), t.Dim(1)}, err
}

func newCoordinates(c *kernel.Call, n, rank int) (coordinates, error) {
	data, err := kernel.Scratch[int](c, n, rank)
	return coordinates{data, n, rank}, err
}

func (x coordinates) at(i int) []int { return x.data[i*x.rank:][:x.rank] }

// set makes output o the matrix.
func (x coordinates) set(c *kernel.Call, o int) error { return args.SetInts(c, o, x.data, x.n, x.rank) }

// setRows makes output o the listed rows.
func (x coordinates) setRows(c *kernel.Call, o int, rows []int) error {
	out, err := kernel.Out[int64](c, o, len(rows), x.rank)
	if err != nil {
		return err
	}
	for i, row := range rows {
		for axis, v := range x.at(row) {
			out[i*x.rank+axis] = int64(v)
		}
	}
	return nil
}

// order lists the entries by their coordinates, and those with equal coordinates as they come.
func (x coordinates) order(c *kernel.Call) ([]int, error) {
	return sortedOrder(c, x.n, func(i, j int) int { return slices.Compare(x.at(i), x.at(j)) })
}

// sortedOrder returns the numbers below n, sorted stably.
func sortedOrder(c *kernel.Call, n int, compare func(i, j int) int) ([]int, error) {
	order, err := kernel.Scratch[int](c, n)
	for i := range order {
		order[i] = i
	}
	if err != nil || slices.IsSortedFunc(order, compare) {
		return order, err
	}
	par.Sort(table.Team(c), order, func(i, j int) int { return cmp.Or(compare(i, j), i-j) })
	return order, nil
}

// runs returns where each run of equal items starts among n, and then n.
func runs(c *kernel.Call, n int, same func(i, j int) bool) ([]int, error) {
	starts, err := kernel.Scratch[int](c, n+1)
	if err != nil {
		return nil, err
	}
	starts = starts[:0]
	for i := range n {
		if i == 0 || !same(i-1, i) {
			starts = append(starts, i)
		}
	}
	return append(starts, n), nil
}

// checkBounds requires every entry to lie inside the shape.
func (x coordinates) checkBounds(shape []int) error {
	for i := range x.n {
		for axis, v := range x.at(i) {
			if v < 0 || v >= shape[axis] {
				return args.Invalid("indices[%d] = %v is outside the shape %v", i, x.at(i), shape)
			}
		}
	}
	return nil
}

// checkCanonical requires the entries to lie inside the shape, in row-major order and without repeats.
func (x coordinates) checkCanonical(shape []int) error {
	for i := 1; i < x.n; i++ {
		switch slices.Compare(x.at(i-1), x.at(i)) {
		case 0:
			return args.Invalid("indices[%d] = %v is repeated", i, x.at(i))
		case 1:
			return args.Invalid("indices[%d] = %v is out of order; SparseReorder sorts a sparse tensor", i, x.at(i))
		}
	}
	return x.checkBounds(shape)
}

// offsets returns the sum of each entry's leading coordinates times the strides.
func (x coordinates) offsets(c *kernel.Call, strides []int) ([]int, error) {
	offsets, err := kernel.Scratch[int](c, x.n)
	for i := range offsets {
		at, offset := x.at(i), 0
		for axis, stride := range strides {
			offset += at[axis] * stride
		}
		offsets[i] = offset
	}
	return offsets, err
}

// column returns each entry's coordinate along one axis.
func (x coordinates) column(c *kernel.Call, axis int) ([]int, error) {
	column, err := kernel.Scratch[int](c, x.n)
	for i := range column {
		column[i] = x.data[i*x.rank+axis]
	}
	return column, err
}

// unravel sets dst to the coordinates of an offset within sizes that are all positive.
func unravel(dst []int, offset int, dims []int) {
	for axis := len(dims) - 1; axis > 0; axis-- {
		dst[axis], offset = offset%dims[axis], offset/dims[axis]
	}
	if len(dims) > 0 {
		dst[0] = offset
	}
}

// bucket sorts items stably by their rows, which must be in [0, count). Row r has order[starts[r]:starts[r+1]].
func bucket(c *kernel.Call, rows []int, count int) (order, starts []int, err error) {
	if count < 0 {
		return nil, nil, args.Invalid("the number of rows is negative: %d", count)
	}
	if starts, err = kernel.Scratch[int](c, min(count, math.MaxInt-2)+2); err != nil {
		return nil, nil, err
	}
	if order, err = kernel.Scratch[int](c, len(rows)); err != nil {
		return nil, nil, err
	}
	clear(starts)
	for i, row := range rows {
		if row < 0 || row >= count {
			return nil, nil, args.Invalid("entry %d is in row %d, outside [0, %d)", i, row, count)
		}
		starts[row+2]++
	}
	for r := range count {
		starts[r+2] += starts[r+1]
	}
	for i, row := range rows {
		order[starts[row+1]] = i
		starts[row+1]++
	}
	return order, starts[:count+1], nil
}

// A coo is a sparse tensor whose three parts agree in size. Its coordinates have not been checked.
type coo struct {
	coordinates
	values *tensor.Dense
	shape  []int
}

func newCOO(c *kernel.Call, indices, values, shape *tensor.Dense) (coo, error) {
	x, err := readCoordinates(c, indices, "the indices")
	if err != nil {
		return coo{}, err
	}
	if err = cmp.Or(args.Dims(values, "the values", x.n), args.Dims(shape, "the dense shape", x.rank)); err != nil {
		return coo{}, err
	}
	dims, err := args.Indices(c, shape)
	return coo{x, values, dims}, err
}

// readCOO reads the sparse tensor in three inputs from i on.
func readCOO(c *kernel.Call, i int) (coo, error) { return newCOO(c, c.In(i), c.In(i+1), c.In(i+2)) }

// setVector makes output o an integer vector.
func setVector(c *kernel.Call, o int, values []int) error {
	return args.SetInts(c, o, values, len(values))
}

// setGathered makes output o the listed rows of t.
func setGathered(c *kernel.Call, o int, t *tensor.Dense, rows []int) error {
	out, err := c.Out(o, append([]int{len(rows)}, t.Dims()[1:]...)...)
	if err == nil && out.Len() > 0 {
		move.Gather(out, 0, t, 0, rows, out.Len()/len(rows))
	}
	return err
}

// joined returns the elements of tensors of one dtype, in a vector.
func joined(c *kernel.Call, dtype tensor.DType, parts ...*tensor.Dense) (*tensor.Dense, error) {
	total := 0
	for _, part := range parts {
		total += part.Len()
	}
	all, err := c.Temp(dtype, total)
	if err != nil {
		return nil, err
	}
	at := 0
	for _, part := range parts {
		move.Copy(all, at, part, 0, part.Len())
		at += part.Len()
	}
	return all, nil
}
