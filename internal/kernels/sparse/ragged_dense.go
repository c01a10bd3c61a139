package sparse

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A partition gives each item of a level its row in the level above and its place in that row.
type partition struct {
	rows, places []int
	longest      int
}

func readPartition(c *kernel.Call, t *tensor.Dense, kind string) (p partition, err error) {
	ids, err := args.Indices(c, t)
	if err = cmp.Or(err, args.Rank(t, "a row partition", 1)); err != nil || len(ids) == 0 {
		return p, err
	}
	if p.rows = ids; kind == "ROW_SPLITS" {
		if ids[0] != 0 || !slices.IsSorted(ids) {
			return p, args.Invalid("row splits must rise from 0, but are %v", t)
		}
		if p.rows, err = rowIDs(c, ids); err != nil {
			return p, err
		}
	}
	p.places, err = kernel.Scratch[int](c, len(p.rows))
	for i := range p.places {
		if p.places[i] = 0; i > 0 && p.rows[i] == p.rows[i-1] {
			p.places[i] = p.places[i-1] + 1
		}
		p.longest = max(p.longest, p.places[i]+1)
	}
	return p, err
}

// newRaggedToTensor pads and clips a ragged tensor to a shape, in which -1 takes the longest row.
func newRaggedToTensor(n *kernel.Node) (kernel.Func, error) {
	all := n.Strings("row_partition_types")
	kinds, sized := all, len(all) > 0 && all[0] == "FIRST_DIM_SIZE"
	if sized {
		kinds = all[1:]
	}
	if len(all) != len(n.Inputs)-3 || len(kinds) == 0 || !sized && kinds[0] != "ROW_SPLITS" ||
		slices.ContainsFunc(kinds, func(kind string) bool { return kind != "ROW_SPLITS" && kind != "VALUE_ROWIDS" }) {
		return nil, args.Invalid("row_partition_types %q must name each partition: ROW_SPLITS or VALUE_ROWIDS, "+
			"with FIRST_DIM_SIZE before a first VALUE_ROWIDS", all)
	}
	return func(c *kernel.Call) (err error) {
		natural := []int{c.In(3).Len() - 1}
		if sized {
			natural[0], err = args.Int(c.In(3), "the first dimension's size")
		}
		if err = cmp.Or(err, args.MinRank(c.In(1), "values", 1)); err != nil || natural[0] < 0 {
			return cmp.Or(err, args.Invalid("the number of rows is negative: %d", natural[0]))
		}
		partitions := make([]partition, len(kinds))
		for level, kind := range kinds {
			if partitions[level], err = readPartition(c, c.In(c.NumIn()-len(kinds)+level), kind); err != nil {
				return err
			}
			natural = append(natural, partitions[level].longest)
		}
		dims, err := paddedShape(c.In(0), natural, c.In(1).Dims()[1:])
		if err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		if err == nil {
			err = fillDefault(out, c.In(2), c.In(1).Rank()-1)
		}
		if err != nil || out.Len() == 0 {
			return err
		}
		return placeValues(out, c.In(1), natural[0], partitions)
	}, nil
}

// paddedShape completes the requested shape from the sizes of the ragged axes and those of the inner, dense ones.
func paddedShape(requested *tensor.Dense, natural, inner []int) ([]int, error) {
	dims, sizes := slices.Concat(natural, inner), args.AppendInts(nil, requested)
	if requested.Rank() == 0 && sizes[0] == -1 {
		return dims, nil
	}
	if err := args.Dims(requested, "shape", len(dims)); err != nil {
		return nil, err
	}
	for axis, size := range sizes {
		switch {
		case size == -1:
		case axis >= len(natural) && size != dims[axis]:
			return nil, args.Invalid("shape %v must end with the inner sizes of the values, %v", sizes, inner)
		default:
			dims[axis] = size
		}
	}
	return dims, nil
}

// fillDefault broadcasts a value of at most the given rank over out.
func fillDefault(out, value *tensor.Dense, rank int) error {
	dims := out.Dims()
	joint, err := shapes.Broadcast(nil, dims, value.Dims())
	if err != nil || value.Rank() > rank || !slices.Equal(joint, dims) {
		return args.Invalid("default_value of shape %v does not broadcast to %v", value.Shape(), dims[len(dims)-rank:])
	}
	move.Strided(out, 0, shapes.Strides(nil, dims), value, 0, shapes.BroadcastStrides(nil, value.Dims(), len(dims), true), dims)
	return nil
}

// placeValues copies the values that the shape of out does not clip.
func placeValues(out, values *tensor.Dense, rows int, partitions []partition) error {
	var targets []int // of each item of the level above, in units of that level; -1 if it is clipped
	for level, p := range partitions {
		size := out.Dim(level + 1)
		for i, row := range p.rows {
			if row < 0 || row >= rows {
				return args.Invalid("item %d of partition %d is in row %d, outside [0, %d)", i, level, row, rows)
			}
			if level > 0 {
				row = targets[row]
			} else if row >= out.Dim(0) {
				row = -1
			}
			if row < 0 || p.places[i] >= size {
				p.places[i] = -1
			} else {
				p.places[i] += row * size
			}
		}
		targets, rows = p.places, len(p.places)
	}
	if rows > values.Dim(0) {
		return args.Invalid("the partitions have %d items, but there are %d values", rows, values.Dim(0))
	}
	width := shapes.Product(values.Dims()[1:])
	for start, end := 0, 0; start < rows; start = end {
		for end = start + 1; end < rows && targets[end] == targets[end-1]+1 && targets[start] >= 0; {
			end++
		}
		if targets[start] >= 0 {
			move.Copy(out, targets[start]*width, values, start*width, (end-start)*width)
		}
	}
	return nil
}
