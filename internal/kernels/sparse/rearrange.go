package sparse

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// newToDense writes values, or one value, at the given coordinates of a tensor filled with a default.
func newToDense(n *kernel.Node) (kernel.Func, error) {
	validate := n.Bool("validate_indices")
	return func(c *kernel.Call) error {
		indices, values := c.In(0), c.In(2)
		if indices.Rank() < 2 {
			var err error
			if indices, err = indices.Reshape(indices.Len(), 1); err != nil {
				return err
			}
		}
		x, err := readCoordinates(c, indices, "sparse_indices")
		if err == nil && values.Rank() > 0 {
			err = args.Dims(values, "sparse_values", x.n)
		}
		if err = cmp.Or(err, args.Dims(c.In(1), "output_shape", x.rank), args.Rank(c.In(3), "default_value", 0)); err != nil {
			return err
		}
		var dimsBuf, stridesBuf [8]int
		dims := args.AppendInts(dimsBuf[:0], c.In(1))
		if validate {
			err = x.checkCanonical(dims)
		} else {
			err = x.checkBounds(dims)
		}
		if err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		if err != nil {
			return err
		}
		offsets, err := x.offsets(c, shapes.Strides(stridesBuf[:0], dims))
		if err == nil && values.Rank() == 0 {
			if values, err = c.Temp(values.DType(), x.n); err == nil {
				move.Fill(values, 0, x.n, c.In(2), 0)
			}
		}
		if err == nil {
			move.Fill(out, 0, out.Len(), c.In(3), 0)
			move.Scatter(out, 0, values, 0, offsets, 1)
		}
		return err
	}, nil
}

// reshape keeps each entry's row-major offset under a new shape, in which one size may be -1.
func reshape(c *kernel.Call) error {
	x, err := readCoordinates(c, c.In(0), "input_indices")
	if err = cmp.Or(err, args.Dims(c.In(1), "input_shape", x.rank), args.Rank(c.In(2), "new_shape", 1)); err != nil {
		return err
	}
	var fromBuf, toBuf, stridesBuf [8]int
	from, to := args.AppendInts(fromBuf[:0], c.In(1)), args.AppendInts(toBuf[:0], c.In(2))
	total, err := tensor.Count(from)
	if err != nil {
		return err
	}
	if free := slices.Index(to, -1); free >= 0 {
		to[free] = 1
		if rest, err := tensor.Count(to); err == nil && rest > 0 {
			to[free] = total / rest
		} else {
			to[free] = -1
		}
	}
	if count, err := tensor.Count(to); err != nil || count != total {
		return args.Invalid("cannot reshape %v, of %d elements, to %v",
			slices.Clone(from), total, args.AppendInts(nil, c.In(2)))
	}
	if slices.Equal(from, to) {
		return cmp.Or(c.Set(0, c.In(0)), c.Set(1, c.In(1)))
	}
	if total == 0 && x.n > 0 {
		return args.Invalid("the tensor has %d entries, but its shape holds none", x.n)
	}
	offsets, err := x.offsets(c, shapes.Strides(stridesBuf[:0], from))
	y, yErr := newCoordinates(c, x.n, len(to))
	if err = cmp.Or(err, yErr); err != nil {
		return err
	}
	for i, offset := range offsets {
		unravel(y.at(i), offset, to)
	}
	return cmp.Or(y.set(c, 0), setVector(c, 1, to))
}

func reorder(c *kernel.Call) error {
	x, err := readCOO(c, 0)
	if err != nil {
		return err
	}
	return setSorted(c, x)
}

// setSorted makes the first two outputs x's coordinates and values in row-major order.
func setSorted(c *kernel.Call, x coo) error {
	order, err := x.order(c)
	if err != nil {
		return err
	}
	return cmp.Or(x.setRows(c, 0, order), setGathered(c, 1, x.values, order))
}

// newConcat joins sparse tensors along an axis, and sorts the result.
func newConcat(n *kernel.Node) (kernel.Func, error) {
	count, concatDim := n.Int("N"), n.Int("concat_dim")
	return func(c *kernel.Call) error {
		var all coo
		parts, values := make([]coo, count), make([]*tensor.Dense, count)
		for i := range parts {
			x, err := newCOO(c, c.In(i), c.In(count+i), c.In(2*count+i))
			if err == nil {
				err = all.extend(x, concatDim, i == 0)
			}
			if err != nil {
				return status.Wrapf(err, "tensor %d", i)
			}
			parts[i], values[i] = x, x.values
		}
		var err error
		if all.coordinates, err = newCoordinates(c, all.n, len(all.shape)); err != nil {
			return err
		}
		rest := all.data
		for _, x := range parts {
			rest = rest[copy(rest, x.data):]
		}
		if all.values, err = joined(c, values[0].DType(), values...); err != nil {
			return err
		}
		return cmp.Or(setSorted(c, all), setVector(c, 2, all.shape))
	}, nil
}

// extend adds x to the shape and number of entries, and moves x's coordinates to their place.
func (all *coo) extend(x coo, concatDim int, first bool) error {
	axis, err := shapes.Axis(concatDim, x.rank)
	if _, shapeErr := tensor.Count(x.shape); err != nil || shapeErr != nil {
		return cmp.Or(err, shapeErr)
	}
	if all.n += x.n; first {
		all.shape = x.shape
		return nil
	}
	if len(all.shape) != x.rank || !slices.Equal(all.shape[:axis], x.shape[:axis]) ||
		!slices.Equal(all.shape[axis+1:], x.shape[axis+1:]) || all.shape[axis]+x.shape[axis] < 0 {
		return args.Invalid("cannot join the shape %v to %v along axis %d", x.shape, all.shape, axis)
	}
	for i := range x.n {
		x.at(i)[axis] += all.shape[axis]
	}
	all.shape[axis] += x.shape[axis]
	return nil
}

// split cuts an axis into parts whose sizes differ by at most one, the larger ones first.
func split(c *kernel.Call) error {
	x, err := readCOO(c, 1)
	axis, axisErr := args.Int(c.In(0), "split_dim")
	if err = cmp.Or(axisErr, err); err != nil {
		return err
	}
	if axis, err = shapes.Axis(axis, x.rank); err != nil {
		return err
	}
	count, length := c.NumOut()/3, x.shape[axis]
	if count > length {
		return args.Invalid("cannot split an axis of size %d into %d parts", length, count)
	}
	parts, err := x.column(c, axis)
	if err != nil {
		return err
	}
	size, larger := length/count, length%count
	for i, v := range parts {
		switch rest := v - larger*(size+1); {
		case v < 0 || v >= length:
			return args.Invalid("indices[%d] = %v is outside the shape %v", i, x.at(i), x.shape)
		case rest < 0:
			parts[i], x.at(i)[axis] = v/(size+1), v%(size+1)
		default:
			parts[i], x.at(i)[axis] = larger+rest/size, rest%size
		}
	}
	order, starts, err := bucket(c, parts, count)
	for o := 0; o < count && err == nil; o++ {
		if x.shape[axis] = size; o < larger {
			x.shape[axis]++
		}
		rows := order[starts[o]:starts[o+1]]
		err = cmp.Or(x.setRows(c, o, rows), setGathered(c, count+o, x.values, rows), setVector(c, 2*count+o, x.shape))
	}
	return err
}

// slice keeps the entries in a box, which is clipped to the tensor.
func slice(c *kernel.Call) error {
	x, err := readCOO(c, 0)
	if err = cmp.Or(err, args.Dims(c.In(3), "start", x.rank), args.Dims(c.In(4), "size", x.rank)); err != nil {
		return err
	}
	start, size := args.AppendInts(nil, c.In(3)), args.AppendInts(nil, c.In(4))
	if _, err = tensor.Count(x.shape); err != nil {
		return err
	}
	for axis := range size {
		if size[axis] < 0 {
			return args.Invalid("size %v is negative", size)
		}
		x.shape[axis] = min(size[axis], max(x.shape[axis]-start[axis], 0))
	}
	kept, err := kernel.Scratch[int](c, x.n)
	if err != nil {
		return err
	}
	kept = kept[:0]
	for i := range x.n {
		at, inside := x.at(i), true
		for axis := range at {
			at[axis] -= start[axis]
			inside = inside && at[axis] >= 0 && at[axis] < size[axis]
		}
		if inside {
			kept = append(kept, i)
		}
	}
	return cmp.Or(x.setRows(c, 0, kept), setGathered(c, 1, x.values, kept), setVector(c, 2, x.shape))
}

// sliceGrad gives each entry that slice kept its gradient, and the others zero.
func sliceGrad(c *kernel.Call) error {
	in, inErr := readCoordinates(c, c.In(1), "input_indices")
	kept, err := readCoordinates(c, c.In(3), "output_indices")
	if err = cmp.Or(inErr, err, args.Dims(c.In(0), "backprop_val_grad", kept.n),
		args.Dims(c.In(2), "input_start", in.rank), args.Dims(c.In(3), "output_indices", -1, in.rank)); err != nil {
		return err
	}
	sources, err := kernel.Scratch[int](c, kept.n)
	if err != nil {
		return err
	}
	start, i := args.AppendInts(nil, c.In(2)), 0
	for j := range sources {
		for axis := range start {
			kept.at(j)[axis] += start[axis]
		}
		for i < in.n && !slices.Equal(in.at(i), kept.at(j)) {
			i++
		}
		if i == in.n {
			return status.Errorf(status.Internal, "output_indices[%d] does not come from input_indices", j)
		}
		sources[j] = i
		i++
	}
	out, err := c.Out(0, in.n)
	if err == nil {
		move.Zero(out, 0, in.n)
		move.Scatter(out, 0, c.In(0), 0, sources, 1)
	}
	return err
}
