package sparse

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A ragged is a valid ragged tensor. Row r of one level has the rows splits[r] to splits[r+1]-1 of the next, and the
// last level is the first axis of values.
type ragged struct {
	splits [][]int
	values *tensor.Dense
}

// readSplits reads the boundaries of rows among count items.
func readSplits(c *kernel.Call, t *tensor.Dense, count int) ([]int, error) {
	splits, err := args.Indices(c, t)
	if err = cmp.Or(args.Rank(t, "row splits", 1), err); err != nil {
		return nil, err
	}
	if len(splits) == 0 || splits[0] != 0 || splits[len(splits)-1] != count || !slices.IsSorted(splits) {
		return nil, args.Invalid("row splits must rise from 0 to the number of items, %d, but are %v", count, t)
	}
	return splits, nil
}

// newRagged checks the splits of each level followed by the values.
func newRagged(c *kernel.Call, parts []*tensor.Dense) (r ragged, err error) {
	r = ragged{make([][]int, len(parts)-1), parts[len(parts)-1]}
	if err = args.MinRank(r.values, "a ragged tensor's values", 1); err != nil {
		return r, err
	}
	for level := len(r.splits) - 1; level >= 0 && err == nil; level-- {
		r.splits[level], err = readSplits(c, parts[level], r.rows(level+1))
	}
	return r, err
}

// firstInputs returns inputs 0 to n-1.
func firstInputs(c *kernel.Call, n int) []*tensor.Dense {
	ins := make([]*tensor.Dense, n)
	for i := range ins {
		ins[i] = c.In(i)
	}
	return ins
}

// rows returns the number of rows at a level.
func (r ragged) rows(level int) int {
	if level == len(r.splits) {
		return r.values.Dim(0)
	}
	return len(r.splits[level]) - 1
}

// uniformSplits returns the splits of rows of one length.
func uniformSplits(c *kernel.Call, rows, length int) ([]int, error) {
	if rows < 0 {
		return nil, args.Invalid("the number of rows is negative: %d", rows)
	}
	splits, err := kernel.Scratch[int](c, min(rows, math.MaxInt-1)+1)
	for r := range splits {
		splits[r] = r * length
	}
	return splits, err
}

// setUniformSplits sets an output for each axis but the first of a dense tensor, from output 0 on.
func setUniformSplits(c *kernel.Call, dims []int) error {
	for axis := 1; axis < len(dims); axis++ {
		rows, err := tensor.Count(dims[:axis])
		if err != nil {
			return err
		}
		splits, err := uniformSplits(c, rows, dims[axis])
		if err != nil {
			return err
		}
		if err = setVector(c, axis-1, splits); err != nil {
			return err
		}
	}
	return nil
}

// rowIDs returns the row of each item.
func rowIDs(c *kernel.Call, splits []int) ([]int, error) {
	rows, err := kernel.Scratch[int](c, splits[len(splits)-1])
	for i, row := 0, 0; i < len(rows); i++ {
		for splits[row+1] <= i {
			row++
		}
		rows[i] = row
	}
	return rows, err
}

func longestRow(splits []int) (longest int) {
	for r := 1; r < len(splits); r++ {
		longest = max(longest, splits[r]-splits[r-1])
	}
	return longest
}

// raggedRange makes a range of each start, limit and delta, which are scalars or vectors of one size.
func raggedRange[T num.Float | num.Index](c *kernel.Call) error {
	rows := -1
	for _, in := range firstInputs(c, 3) {
		if in.Rank() > 1 || in.Rank() == 1 && rows >= 0 && in.Len() != rows {
			return args.Invalid("starts, limits and deltas must be scalars or vectors of one size, not %v, %v and %v",
				c.In(0).Shape(), c.In(1).Shape(), c.In(2).Shape())
		}
		if in.Rank() == 1 {
			rows = in.Len()
		}
	}
	if rows < 0 {
		rows = 1
	}
	splits, err := uniformSplits(c, rows, 0)
	if err != nil {
		return err
	}
	starts, limits, deltas := kernel.In[T](c, 0), kernel.In[T](c, 1), kernel.In[T](c, 2)
	at := func(values []T, r int) T { return values[min(r, len(values)-1)] }
	for r := range rows {
		size := rangeSize(at(starts, r), at(limits, r), at(deltas, r))
		if splits[r+1] = splits[r] + size; size < 0 || splits[r+1] < 0 {
			return args.Invalid("the range from %v to %v by %v is endless or too long",
				at(starts, r), at(limits, r), at(deltas, r))
		}
	}
	if err = setVector(c, 0, splits); err != nil {
		return err
	}
	out, err := kernel.Out[T](c, 1, splits[rows])
	if err != nil {
		return err
	}
	r, v, delta := -1, T(0), T(0)
	for i := range table.Team(c).Each(len(out), 1) {
		for i == splits[r+1] {
			r++
			v, delta = at(starts, r), at(deltas, r)
		}
		out[i], v = v, v+delta
	}
	return nil
}

// rangeSize is negative for a range without end or too long to count.
func rangeSize[T num.Float | num.Index](start, limit, delta T) int {
	switch {
	case delta == 0:
		return -1
	case delta > 0 && limit <= start || delta < 0 && limit >= start:
		return 0
	case tensor.DTypeOf[T]().IsFloat():
		if size := math.Ceil(math.Abs(float64((limit - start) / delta))); size < 1<<62 {
			return int(size)
		}
		return -1
	}
	span, step := uint64(int64(limit)-int64(start)), uint64(delta)
	if delta < 0 {
		span, step = -span, -step
	}
	return int((span-1)/step + 1)
}

// newRaggedGather takes rows of a ragged tensor. The axes of the indices become ragged axes of the result.
func newRaggedGather(n *kernel.Node) (kernel.Func, error) {
	levels := n.Int("PARAMS_RAGGED_RANK")
	return func(c *kernel.Call) error {
		params, paramsErr := newRagged(c, firstInputs(c, levels+1))
		indices := c.In(levels + 1)
		rows, err := args.Indices(c, indices)
		if err = cmp.Or(paramsErr, err); err != nil {
			return err
		}
		first := indices.Rank() - 1 // the output for the first level of params
		if c.NumOut()-1 != first+levels {
			return args.Invalid("OUTPUT_RAGGED_RANK must be %d for indices of shape %v", first+levels, indices.Shape())
		}
		for i, row := range rows {
			if row < 0 || row >= params.rows(0) {
				return args.Invalid("indices[%d] = %d is not in [0, %d)", i, row, params.rows(0))
			}
		}
		if err = setUniformSplits(c, indices.Dims()); err != nil {
			return err
		}
		for level, from := range params.splits {
			var splits []int
			if splits, rows, err = gatherLevel(c, from, rows); err == nil && first+level >= 0 {
				err = setVector(c, first+level, splits)
			}
			if err != nil {
				return err
			}
		}
		return setGathered(c, c.NumOut()-1, params.values, rows)
	}, nil
}

// gatherLevel returns the splits of the listed rows, and their items.
func gatherLevel(c *kernel.Call, from, rows []int) (splits, items []int, err error) {
	if splits, err = uniformSplits(c, len(rows), 0); err != nil {
		return nil, nil, err
	}
	for i, row := range rows {
		splits[i+1] = splits[i] + min(from[row+1]-from[row], math.MaxInt-splits[i])
	}
	if items, err = kernel.Scratch[int](c, splits[len(rows)]); err != nil {
		return nil, nil, err
	}
	for i, row := range rows {
		for j := range splits[i+1] - splits[i] {
			items[splits[i]+j] = from[row] + j
		}
	}
	return splits, items, nil
}

// raggedToSparse lists every element of a ragged tensor with its coordinates, inside the bounding shape.
func raggedToSparse(c *kernel.Call) error {
	r, err := newRagged(c, firstInputs(c, c.NumIn()))
	if err != nil {
		return err
	}
	levels, inner, shape := len(r.splits), r.values.Dims()[1:], []int{r.rows(0)}
	for _, splits := range r.splits {
		shape = append(shape, longestRow(splits))
	}
	shape = append(shape, inner...)
	x, err := newCoordinates(c, r.values.Len(), len(shape))
	if err != nil {
		return err
	}
	width, parents := shapes.Product(inner), make([]int, levels)
	for i := range x.n {
		at, item := x.at(i), i/width
		unravel(at[levels+1:], i%width, inner)
		for level := levels - 1; level >= 0; level-- {
			splits := r.splits[level]
			for splits[parents[level]+1] <= item {
				parents[level]++
			}
			at[level+1], item = item-splits[parents[level]], parents[level]
		}
		at[0] = item
	}
	return cmp.Or(x.set(c, 0), c.View(1, levels, 0, x.n), setVector(c, 2, shape))
}
