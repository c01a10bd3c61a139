package sparse

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A runReducer sets element r of dst from the elements of src at order[starts[r]:starts[r+1]], which is not empty.
type runReducer func(dst, src *tensor.Dense, order, starts []int)

func sumRuns[T num.Number](dst, src *tensor.Dense, order, starts []int) {
	out, values := tensor.MustData[T](dst), tensor.MustData[T](src)
	for r := range out {
		var sum T
		for _, i := range order[starts[r]:starts[r+1]] {
			sum += values[i]
		}
		out[r] = sum
	}
}

func maxRuns[T num.Real](dst, src *tensor.Dense, order, starts []int) {
	out, values := tensor.MustData[T](dst), tensor.MustData[T](src)
	for r := range out {
		largest := values[order[starts[r]]]
		for _, i := range order[starts[r]:starts[r+1]] {
			largest = max(largest, values[i])
		}
		out[r] = largest
	}
}

// newReduce reduces the entries along some axes, to a dense or sparse result. Missing entries take no part.
func newReduce(reduce runReducer) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		keep := n.Bool("keep_dims")
		return func(c *kernel.Call) error {
			x, err := readCOO(c, 0)
			if err == nil {
				x, err = project(c, x, c.In(3), keep)
			}
			if err != nil {
				return err
			}
			order, starts, err := groups(c, x.coordinates, x.rank)
			if err != nil {
				return err
			}
			results, err := c.Temp(x.values.DType(), len(starts)-1)
			if err != nil {
				return err
			}
			reduce(results, x.values, order, starts)
			firsts := starts[:len(starts)-1]
			for r, start := range firsts {
				firsts[r] = order[start]
			}
			if c.NumOut() > 1 {
				return cmp.Or(x.setRows(c, 0, firsts), c.Set(1, results), setVector(c, 2, x.shape))
			}
			return setDenseResults(c, x, firsts, results)
		}, nil
	}
}

// project drops the axes from x's coordinates and shape or, if keep is set, flattens them to size 1.
func project(c *kernel.Call, x coo, axes *tensor.Dense, keep bool) (coo, error) {
	if _, err := tensor.Count(x.shape); err != nil {
		return x, err
	}
	if axes.Rank() > 1 {
		return x, args.Rank(axes, "reduction_axes", 1)
	}
	reduced := make([]bool, x.rank)
	for _, v := range tensor.MustData[int32](axes) {
		axis, err := shapes.Axis(int(v), x.rank)
		if err != nil {
			return x, err
		}
		reduced[axis] = true
	}
	appendKept := func(dst, values []int, flat int) []int {
		for axis, v := range values {
			if !reduced[axis] {
				dst = append(dst, v)
			} else if keep {
				dst = append(dst, flat)
			}
		}
		return dst
	}
	data := x.data[:0]
	for i := range x.n {
		data = appendKept(data, x.at(i), 0)
	}
	x.shape = appendKept(x.shape[:0], x.shape, 1)
	x.data, x.rank = data, len(x.shape)
	return x, c.Err()
}

// groups sorts the entries, and finds the runs that agree along the first few axes.
func groups(c *kernel.Call, x coordinates, axes int) (order, starts []int, err error) {
	if order, err = x.order(c); err != nil {
		return nil, nil, err
	}
	starts, err = runs(c, x.n, func(i, j int) bool { return slices.Equal(x.at(order[i])[:axes], x.at(order[j])[:axes]) })
	return order, starts, err
}

// setDenseResults makes output 0 zeros with x's shape, and results at the coordinates of the listed entries.
func setDenseResults(c *kernel.Call, x coo, entries []int, results *tensor.Dense) error {
	if err := x.checkBounds(x.shape); err != nil {
		return status.Errorf(status.Internal, "along the axes that remain, %s", err.Error())
	}
	offsets, offsetsErr := x.offsets(c, shapes.Strides(nil, x.shape))
	out, err := c.Out(0, x.shape...)
	if err = cmp.Or(offsetsErr, err); err != nil {
		return err
	}
	for r, i := range entries {
		entries[r] = offsets[i]
	}
	move.Zero(out, 0, out.Len())
	move.Scatter(out, 0, results, 0, entries, 1)
	return nil
}

// softmax normalises the entries of each row along the last axis. The result is in row-major order.
func softmax[T num.Float](c *kernel.Call) error {
	x, err := readCOO(c, 0)
	if err != nil {
		return err
	}
	if _, err = tensor.Count(x.shape); err != nil || x.rank < 2 {
		return cmp.Or(err, args.Invalid("the tensor must have rank 2 or more, but has shape %v", x.shape))
	}
	order, starts, err := groups(c, x.coordinates, x.rank-1)
	if err != nil {
		return err
	}
	out, err := c.Out(0, x.n)
	if err != nil {
		return err
	}
	move.Gather(out, 0, x.values, 0, order, 1)
	data := tensor.MustData[T](out)
	return c.Parallel(len(starts)-1, 10*(x.n/len(starts)+1), func(_, lo, hi int) {
		for r := lo; r < hi; r++ {
			row := data[starts[r]:starts[r+1]]
			largest, sum := slices.Max(row), T(0)
			for i, v := range row {
				row[i] = T(math.Exp(float64(v - largest)))
				sum += row[i]
			}
			for i := range row {
				row[i] /= sum
			}
		}
	})
}
