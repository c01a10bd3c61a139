package sparse

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A tally is the grouping of values into the bins of each row.
type tally struct {
	order, starts []int
	weights       *tensor.Dense // nil to count
}

// newCount is a bincount for each row of a dense, sparse or ragged tensor, with a sparse result.
func newCount[T num.Real](n *kernel.Node) (kernel.Func, error) {
	op, binary, minLength, maxLength := n.Op, n.Bool("binary_output"), n.Int("minlength"), n.Int("maxlength")
	return func(c *kernel.Call) error {
		t, err := findBins(c, op, minLength, maxLength)
		if err != nil {
			return err
		}
		out, err := c.Out(1, len(t.starts)-1)
		if err != nil {
			return err
		}
		if !binary && t.weights != nil {
			sumRuns[T](out, t.weights, t.order, t.starts)
			return nil
		}
		counts := tensor.MustData[T](out)
		for r := range counts {
			if counts[r] = 1; !binary {
				counts[r] = T(t.starts[r+1] - t.starts[r])
			}
		}
		return nil
	}, nil
}

// countedRows returns the values to count, the row of each, and the number of rows, which is -1 for a vector.
func countedRows(c *kernel.Call, op string) (values *tensor.Dense, rows []int, count int, err error) {
	switch op {
	case "DenseCountSparseOutput":
		if values = c.In(0); values.Rank() == 1 {
			return values, nil, -1, nil
		}
		f, err := denseFamily(c, values)
		if err = cmp.Or(args.Rank(values, "values, unless a vector,", 2), err); err != nil {
			return nil, nil, 0, err
		}
		return values, f.sets, f.shape[0], nil
	case "SparseCountSparseOutput":
		x, err := readCOO(c, 0)
		if err == nil && x.rank == 0 {
			err = args.Invalid("dense_shape must not be empty")
		}
		if err == nil {
			err = x.checkBounds(x.shape)
		}
		if err != nil || x.rank == 1 {
			return x.values, nil, -1, err
		}
		rows, err = x.column(c, 0)
		return x.values, rows, x.shape[0], err
	}
	values = c.In(1)
	splits, err := readSplits(c, c.In(0), values.Len())
	if err != nil || len(splits) < 2 {
		return nil, nil, 0, cmp.Or(err, args.Invalid("splits must have at least 2 elements"))
	}
	rows, err = rowIDs(c, splits)
	return values, rows, len(splits) - 1, err
}

// findBins sets the outputs for the coordinates and shape.
func findBins(c *kernel.Call, op string, minLength, maxLength int) (t tally, err error) {
	values, rows, count, err := countedRows(c, op)
	if err != nil {
		return t, err
	}
	if weights := c.In(c.NumIn() - 1); weights.Len() > 0 {
		t.weights, err = weights, args.Dims(weights, "weights, like values,", values.Dims()...)
	}
	shape := []int{count, 0}
	if count < 0 {
		shape = shape[1:]
	}
	bins, binsErr := args.Indices(c, values)
	x, xErr := newCoordinates(c, len(bins), len(shape))
	if err = cmp.Or(err, binsErr, xErr); err != nil {
		return t, err
	}
	length := max(minLength, 1)
	for i, bin := range bins {
		if bin < 0 || bin == math.MaxInt {
			return t, args.Invalid("values[%d] = %d is no bin", i, bin)
		}
		if x.at(i)[x.rank-1], length = bin, max(length, bin+1); count >= 0 {
			x.at(i)[0] = rows[i]
		}
	}
	if maxLength >= 0 {
		length = maxLength
	}
	if t.order, err = x.order(c); err != nil {
		return t, err
	}
	t.order = slices.DeleteFunc(t.order, func(i int) bool { return bins[i] >= length })
	t.starts, err = runs(c, len(t.order), func(i, j int) bool { return slices.Equal(x.at(t.order[i]), x.at(t.order[j])) })
	if err != nil {
		return t, err
	}
	firsts := bins[:len(t.starts)-1]
	for r := range firsts {
		firsts[r] = t.order[t.starts[r]]
	}
	shape[len(shape)-1] = length
	return t, cmp.Or(x.setRows(c, 0, firsts), setVector(c, 2, shape))
}
