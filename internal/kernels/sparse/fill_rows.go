package sparse

import (
	"cmp"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

func sparseFillEmptyRows(c *kernel.Call) error {
	x, err := readCOO(c, 0)
	if err != nil {
		return err
	}
	if x.rank == 0 {
		return args.Invalid("dense_shape must not be empty")
	}
	return fillEmptyRows(c, x.coordinates, x.shape[0])
}

func raggedFillEmptyRows(c *kernel.Call) error {
	count, err := args.Int(c.In(2), "nrows")
	if err = cmp.Or(err, args.Rank(c.In(0), "value_rowids", 1), args.Dims(c.In(1), "values", c.In(0).Len())); err != nil {
		return err
	}
	rows, err := args.Indices(c, c.In(0))
	if err != nil {
		return err
	}
	return fillEmptyRows(c, coordinates{rows, len(rows), 1}, count)
}

// fillEmptyRows groups the entries by row, and gives each row without any the default value in its first column.
// It also outputs which rows those are, and where each entry went.
func fillEmptyRows(c *kernel.Call, x coordinates, count int) error {
	rows, err := x.column(c, 0)
	if err = cmp.Or(err, args.Rank(c.In(3), "default_value", 0)); err != nil {
		return err
	}
	order, starts, err := bucket(c, rows, count)
	if err != nil {
		return err
	}
	empty, err := kernel.Out[bool](c, 2, count)
	if err != nil {
		return err
	}
	total := x.n
	for r := range empty {
		if empty[r] = starts[r] == starts[r+1]; empty[r] {
			total++
		}
	}
	indices, indicesErr := kernel.Zeros[int64](c, 0, []int{total, x.rank}[:c.In(0).Rank()]...)
	values, err := c.Out(1, total)
	if err = cmp.Or(indicesErr, err); err != nil {
		return err
	}
	places, next := rows, 0
	for r := range count {
		if empty[r] {
			indices[next*x.rank] = int64(r)
			next++
		}
		for _, i := range order[starts[r]:starts[r+1]] {
			for axis, v := range x.at(i) {
				indices[next*x.rank+axis] = int64(v)
			}
			places[i] = next
			next++
		}
	}
	move.Fill(values, 0, total, c.In(3), 0)
	move.Scatter(values, 0, c.In(1), 0, places, 1)
	return setVector(c, 3, places)
}

// fillEmptyRowsGrad returns the gradient of each original entry, and the sum of the others for the default value.
func fillEmptyRowsGrad[T num.Number](c *kernel.Call) error {
	original, err := gatherOriginals(c)
	if err != nil {
		return err
	}
	var sum T
	for i, g := range kernel.In[T](c, 1) {
		if !original[i] {
			sum += g
		}
	}
	return kernel.SetScalar(c, 1, sum)
}

// gatherOriginals sets output 0, and returns which gradients went into it.
func gatherOriginals(c *kernel.Call) ([]bool, error) {
	places, placesErr := args.Indices(c, c.In(0))
	original, err := kernel.Scratch[bool](c, c.In(1).Len())
	err = cmp.Or(args.Rank(c.In(0), "reverse_index_map", 1), args.Rank(c.In(1), "grad_values", 1), placesErr, err)
	if err != nil {
		return nil, err
	}
	clear(original)
	for i, place := range places {
		if place < 0 || place >= len(original) {
			return nil, args.Invalid("reverse_index_map[%d] = %d is not in [0, %d)", i, place, len(original))
		}
		original[place] = true
	}
	return original, setGathered(c, 0, c.In(1), places)
}
