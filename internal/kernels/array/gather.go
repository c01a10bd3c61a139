package array

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func gatherV1(c *kernel.Call) error { return Gather(c, 0, c.In(0), c.In(1), 0, 0) }

func newGatherV2(n *kernel.Node) (kernel.Func, error) {
	batchDims := n.Int("batch_dims")
	return func(c *kernel.Call) error {
		axis, err := args.Int(c.In(2), "axis")
		if err != nil {
			return err
		}
		params := c.In(0)
		if axis == 0 && batchDims == 0 && params.Rank() > 0 && c.In(1).Rank() == 0 { // One step of a sequence is a view.
			if row, _ := args.Int(c.In(1), "indices"); uint(row) < uint(params.Dim(0)) {
				return c.View(0, 0, row*(params.Len()/params.Dim(0)), params.Dims()[1:]...)
			}
		}
		return Gather(c, 0, params, c.In(1), axis, batchDims)
	}, nil
}

// Gather makes output o of the slices of params along an axis that indices name. The first batchDims axes of the two
// pair up, so that each batch has its own indices. Both numbers may count from the end.
func Gather(c *kernel.Call, o int, params, indices *tensor.Dense, axis, batchDims int) error {
	p, ix := params.Dims(), indices.Dims()
	axis, err := shapes.Axis(axis, len(p))
	if err != nil {
		return status.Wrapf(err, "params has shape %v", params.Shape())
	}
	if batchDims < 0 {
		batchDims += len(ix)
	}
	if batchDims < 0 || batchDims > min(axis, len(ix)) || !slices.Equal(p[:batchDims], ix[:batchDims]) {
		return args.Invalid("params %v and indices %v must share %d batch axes, all before axis %d",
			params.Shape(), indices.Shape(), batchDims, axis)
	}
	var room list
	out, err := c.Out(o, append(append(room.of(p[:axis]...), ix[batchDims:]...), p[axis+1:]...)...)
	if err != nil || out.Len() == 0 {
		return err
	}
	rows, err := ReadIndices(c, indices, "indices", p[axis])
	if err != nil {
		return err
	}
	return gatherRows(c, gatherTask{
		dst: out, src: params, rows: rows, perBatch: shapes.Product(ix[batchDims:]),
		repeats: shapes.Product(p[batchDims:axis]), size: p[axis], width: shapes.Product(p[axis+1:]),
	})
}

// ReadIndices returns the values of indices, which must be in [0, limit).
func ReadIndices(c *kernel.Call, indices *tensor.Dense, name string, limit int) ([]int, error) {
	rows, err := args.Indices(c, indices)
	for i, row := range rows {
		if uint(row) >= uint(limit) {
			return nil, args.Invalid("%s%s = %d is not in [0, %d)", name, position(i, indices.Dims()), row, limit)
		}
	}
	return rows, err
}

// position formats the coordinates of element i of a tensor with the given sizes.
func position(i int, dims []int) string {
	if len(dims) == 0 {
		return ""
	}
	at := make([]string, len(dims))
	for axis, d := range slices.Backward(dims) {
		at[axis], i = strconv.Itoa(i%d), i/d
	}
	return "[" + strings.Join(at, ",") + "]"
}

// A gatherTask copies rows of width elements. The source is a series of tables of size rows. Each perBatch entries
// of rows select from repeats successive tables.
type gatherTask struct {
	dst, src                       *tensor.Dense
	rows                           []int
	perBatch, repeats, size, width int
}

func gatherRows(c *kernel.Call, task gatherTask) error {
	const missCost = 2       // nanoseconds a row, for reading out of order
	if len(task.rows) == 1 { // One row of each table is a block, which needs no call for each.
		return copyBlock(c, task.dst, 0, []int{task.width, 1},
			task.src, task.rows[0]*task.width, []int{task.size * task.width, 1}, []int{task.repeats, task.width})
	}
	g := &kernel.Local[tasks](c).gather
	*g = task
	err := table.Team(c).For(len(g.rows)*g.repeats, copyCost(g.dst, g.width)+missCost, g)
	*g = gatherTask{}
	return err
}

func (g *gatherTask) Run(_, lo, hi int) {
	for source, first := lo/g.perBatch, lo%g.perBatch; lo < hi; source, first = source+1, 0 {
		n := min(g.perBatch-first, hi-lo)
		rows := g.rows[source/g.repeats*g.perBatch+first:][:n]
		move.Gather(g.dst, lo*g.width, g.src, source*g.size*g.width, rows, g.width)
		lo += n
	}
}

// take sets row i of dst to row rows[i] of src, for rows of width elements.
func take(c *kernel.Call, dst, src *tensor.Dense, rows []int, width int) error {
	return gatherRows(c, gatherTask{dst: dst, src: src, rows: rows, perBatch: len(rows), repeats: 1, width: width})
}

// SkipsBadIndices reports whether the attribute bad_indices_policy asks to pass over indices that are out of range.
func SkipsBadIndices(attrs opdef.Attrs) (bool, error) {
	switch policy := attrs.String("bad_indices_policy"); policy {
	case "", "DEFAULT", "ERROR":
		return false, nil
	case "IGNORE":
		return true, nil
	default:
		return false, args.Invalid("bad_indices_policy must be DEFAULT, ERROR or IGNORE, not %q", policy)
	}
}

func newGatherNd(n *kernel.Node) (kernel.Func, error) {
	skipBad, err := SkipsBadIndices(n.Attrs)
	return func(c *kernel.Call) error { return GatherNd(c, 0, c.In(0), c.In(1), skipBad) }, err
}

// GatherNd makes output o of the slices of params whose leading coordinates are the innermost vectors of indices.
// With skipBad, coordinates out of range give zeros and no error.
func GatherNd(c *kernel.Call, o int, params, indices *tensor.Dense, skipBad bool) error {
	if err := cmp.Or(args.MinRank(params, "params", 1), args.MinRank(indices, "indices", 1)); err != nil {
		return err
	}
	outer, depth := indices.Dims()[:indices.Rank()-1], indices.Dim(-1)
	if depth > params.Rank() {
		return args.Invalid("indices have %d coordinates, but params has shape %v", depth, params.Shape())
	}
	var room list
	out, err := c.Out(o, append(room.of(outer...), params.Dims()[depth:]...)...)
	if err != nil || shapes.Product(outer) == 0 {
		return err
	}
	if params.Len() == 0 {
		return args.Invalid("cannot gather from params of shape %v, which is empty", params.Shape())
	}
	rows, err := readPoints(c, indices, outer, params.Dims(), depth, skipBad)
	if err != nil {
		return err
	}
	width := out.Len() / len(rows)
	if !skipBad {
		return take(c, out, params, rows, width)
	}
	for i, row := range rows {
		if row < 0 {
			move.Zero(out, i*width, width)
		} else {
			move.Copy(out, i*width, params, row*width, width)
		}
	}
	return nil
}

// readPoints returns, for each vector of depth coordinates in indices, its row-major number among the first depth
// axes of dims. The vectors are laid out as outer says. With skipBad, one out of range gives -1 and no error.
func readPoints(c *kernel.Call, indices *tensor.Dense, outer, dims []int, depth int, skipBad bool) ([]int, error) {
	coordinates, err := args.Indices(c, indices)
	if err != nil {
		return nil, err
	}
	rows, err := kernel.Scratch[int](c, shapes.Product(outer))
	for i := range rows {
		point := coordinates[i*depth:][:depth]
		if rows[i] = rowMajor(point, dims); rows[i] < 0 && !skipBad {
			return nil, args.Invalid("indices%s = %v does not index into shape %v",
				position(i, outer), point, tensor.ShapeOf(dims...))
		}
	}
	return rows, err
}

// rowMajor returns the number of a point among the leading axes of dims, or -1 if it lies outside them.
func rowMajor(point, dims []int) int {
	n := 0
	for axis, at := range point {
		if uint(at) >= uint(dims[axis]) {
			return -1
		}
		n = n*dims[axis] + at
	}
	return n
}
