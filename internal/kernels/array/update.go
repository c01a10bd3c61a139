package array

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// newScatterNd adds updates to a tensor of zeros.
func newScatterNd(n *kernel.Node) (kernel.Func, error) {
	skipBad, err := SkipsBadIndices(n.Attrs)
	return func(c *kernel.Call) error {
		var room list
		dims, err := room.vector(c.In(2), "shape")
		if err == nil {
			err = checkUpdates(dims, c.In(0), c.In(1))
		}
		if err != nil {
			return err
		}
		out, err := zeroOut(c, 0, dims...)
		if err != nil {
			return err
		}
		return ScatterNd(c, out, c.In(0), c.In(1), Add, skipBad)
	}, err
}

// checkUpdates is stricter than [ScatterNd], as the ops on plain tensors are: a vector of indices is one point, and
// the shape of updates matters even if there are none.
func checkUpdates(dims []int, indices, updates *tensor.Dense) error {
	if err := cmp.Or(args.MinRank(indices, "indices", 1), args.MinRank(updates, "updates", 1)); err != nil {
		return err
	}
	var room list
	want := append(room.of(indices.Dims()[:indices.Rank()-1]...), dims[min(indices.Dim(-1), len(dims)):]...)
	if indices.Dim(-1) > len(dims) || !slices.Equal(updates.Dims(), want) {
		return args.Invalid("updates of shape %v do not suit indices of shape %v into shape %v",
			updates.Shape(), indices.Shape(), tensor.ShapeOf(dims...))
	}
	return nil
}

// tensorScatter outputs its input with updates combined into it.
func tensorScatter(how Combine) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		skipBad, err := SkipsBadIndices(n.Attrs)
		strict := n.Op != "ScatterNdNonAliasingAdd"
		return func(c *kernel.Call) error {
			out, err := c.Copy(0, 0)
			if err == nil && strict {
				err = checkUpdates(out.Dims(), c.In(1), c.In(2))
			}
			if err != nil {
				return err
			}
			return ScatterNd(c, out, c.In(1), c.In(2), how, skipBad)
		}, err
	}
}

// inplace outputs its input with values combined into the rows that a vector names, modulo their number.
func inplace(how Combine) kernel.Constructor {
	return table.Plain(func(c *kernel.Call) error {
		if err := args.Rank(c.In(1), "i", 1); err != nil {
			return err
		}
		rows, err := args.Indices(c, c.In(1))
		if err != nil {
			return err
		}
		return updateRows(c, rows, c.In(2), how)
	})
}

// newParallelConcatUpdate replaces one row.
func newParallelConcatUpdate(n *kernel.Node) (kernel.Func, error) {
	row := n.Int("loc")
	return func(c *kernel.Call) error { return updateRows(c, []int{row}, c.In(1), Assign) }, nil
}

func updateRows(c *kernel.Call, rows []int, values *tensor.Dense, how Combine) error {
	x := c.In(0)
	if err := args.MinRank(x, "x", 1); err != nil {
		return err
	}
	var room list
	if err := args.Dims(values, "v", append(room.of(len(rows)), x.Dims()[1:]...)...); err != nil {
		return err
	}
	out, err := c.Copy(0, 0)
	if err != nil || out.Len() == 0 {
		return err
	}
	for i, row := range rows {
		rows[i] = floorMod(row, out.Dim(0))
	}
	width := out.Len() / out.Dim(0)
	return combineRows(c, scatter{out, values, rows, width, width, how})
}
