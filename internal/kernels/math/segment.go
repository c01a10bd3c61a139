package math

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A segmentOp folds the rows that have the same segment id into one.
type segmentOp struct {
	merger    rowMerger
	divide    rowDivider // if set, each total is divided by the number of its rows
	root      bool       // or by the square root of that number
	zeroEmpty bool       // a segment without rows is zero rather than the merger's start
}

// sorted takes ids that never decrease, of which the last tells the number of segments.
func (op segmentOp) sorted(c *kernel.Call) error {
	data := c.In(0)
	if err := args.MinRank(data, "data", 1); err != nil {
		return err
	}
	if err := args.Dims(c.In(1), "segment_ids", data.Dim(0)); err != nil {
		return err
	}
	ids, rows, err := sortedSegmentIDs(c, c.In(1))
	if err != nil {
		return err
	}
	return op.fold(c, rows, ids, nil)
}

func sortedSegmentIDs(c *kernel.Call, t *tensor.Dense) (ids []int, rows int, err error) {
	if ids, err = args.Indices(c, t); err != nil || len(ids) == 0 {
		return nil, 0, err
	}
	last := 0
	for i, id := range ids {
		if id < last || id == math.MaxInt {
			return nil, 0, args.Invalid("segment_ids must be sorted and not negative, but segment_ids[%d] is %d", i, id)
		}
		last = id
	}
	return ids, last + 1, nil
}

// fold merges the rows of the first input by their sorted ids.
func (op segmentOp) fold(c *kernel.Call, rows int, ids, from []int) error {
	out, err := mergeRows(c, op.merger, rows, c.In(0), 1, ids, from)
	if err != nil || out.Len() == 0 {
		return err
	}
	if op.zeroEmpty {
		width, next := out.Len()/rows, 0
		for _, id := range ids {
			if id > next {
				move.Zero(out, next*width, (id-next)*width)
			}
			next = id + 1
		}
	}
	return op.normalize(c, out, ids)
}

// normalize divides each row of t as the op requires, given the ids that refer to it.
func (op segmentOp) normalize(c *kernel.Call, t *tensor.Dense, ids []int) error {
	if op.divide == nil || t.Len() == 0 {
		return nil
	}
	counts, err := kernel.Scratch[float64](c, t.Dim(0))
	if err != nil {
		return err
	}
	clear(counts)
	for _, id := range ids {
		counts[id]++
	}
	if op.root {
		for i, n := range counts {
			counts[i] = math.Sqrt(n)
		}
	}
	op.divide(t, counts)
	return nil
}

// unsorted takes ids of any rank and order, and drops the rows whose id is negative.
func (op segmentOp) unsorted(c *kernel.Call) error {
	data, rank := c.In(0), c.In(1).Rank()
	rows, err := sizeInput(c.In(2), "num_segments")
	if err != nil {
		return err
	}
	if data.Rank() < rank || !slices.Equal(data.Dims()[:rank], c.In(1).Dims()) {
		return args.Invalid("the shape of data, %v, must start with that of segment_ids, %v", data.Shape(), c.In(1).Shape())
	}
	var ids []int
	if data.Len() > 0 {
		if ids, err = args.Indices(c, c.In(1)); err != nil {
			return err
		}
	}
	if err := checkRange(ids, "segment_ids", math.MinInt, rows); err != nil {
		return err
	}
	_, err = mergeRows(c, op.merger, rows, data, rank, ids, nil)
	return err
}

// sizeInput reads a scalar that must not be negative.
func sizeInput(t *tensor.Dense, name string) (int, error) {
	size, err := args.Int(t, name)
	if err == nil && size < 0 {
		err = args.Invalid("%s must not be negative, but is %d", name, size)
	}
	return size, err
}

// checkRange checks that the indices are at least lowest and below limit.
func checkRange(indices []int, name string, lowest, limit int) error {
	for i, index := range indices {
		if index < lowest || index >= limit {
			return args.Invalid("%s[%d] is %d, which is not in [0, %d)", name, i, index, limit)
		}
	}
	return nil
}

// sparseIndices checks the ranks of a sparse segment op's inputs, and reads its indices.
func sparseIndices(c *kernel.Call) ([]int, error) {
	err := cmp.Or(args.MinRank(c.In(0), "the first input", 1), args.Rank(c.In(1), "indices", 1),
		args.Dims(c.In(2), "segment_ids", c.In(1).Len()))
	if err != nil {
		return nil, err
	}
	return args.Indices(c, c.In(1))
}

// sparse is sorted, on the rows that the indices pick.
func (op segmentOp) sparse(c *kernel.Call) error {
	indices, err := sparseIndices(c)
	if err != nil {
		return err
	}
	ids, rows, err := sortedSegmentIDs(c, c.In(2))
	if err == nil && c.NumIn() > 3 {
		rows, err = sizeInput(c.In(3), "num_segments")
	}
	err = cmp.Or(err, checkRange(ids, "segment_ids", 0, rows), checkRange(indices, "indices", 0, c.In(0).Dim(0)))
	if err != nil {
		return err
	}
	return op.fold(c, rows, ids, indices)
}

// sparseGrad sends each segment's gradient back to the rows that made it. The form with two outputs lists only those
// rows, with their indices.
func (op segmentOp) sparseGrad(c *kernel.Call) error {
	indices, err := sparseIndices(c)
	if err != nil {
		return err
	}
	rows, err := sizeInput(c.In(3), "output_dim0")
	if err != nil {
		return err
	}
	grad := c.In(0)
	ids, err := args.Indices(c, c.In(2))
	err = cmp.Or(err, checkRange(ids, "segment_ids", 0, grad.Dim(0)), checkRange(indices, "indices", 0, rows))
	if err != nil {
		return err
	}
	if op.divide != nil {
		if grad, err = c.Temp(grad.DType(), grad.Dims()...); err != nil {
			return err
		}
		move.Copy(grad, 0, c.In(0), 0, grad.Len())
		if err := op.normalize(c, grad, ids); err != nil {
			return err
		}
	}
	if c.NumOut() == 2 {
		if rows, err = compactIndices(c, indices); err != nil {
			return err
		}
	}
	_, err = mergeRows(c, op.merger, rows, grad, 1, indices, ids)
	return err
}

// compactIndices sets output 1 to the distinct indices in order, replaces each index with its place there, and
// returns their number.
func compactIndices(c *kernel.Call, indices []int) (int, error) {
	distinct, err := args.Indices(c, c.In(1))
	if err != nil {
		return 0, err
	}
	par.Sort(table.Team(c), distinct, cmp.Compare)
	distinct = slices.Compact(distinct)
	for i, index := range indices {
		indices[i], _ = slices.BinarySearch(distinct, index)
	}
	return len(distinct), args.SetInts(c, 1, distinct, len(distinct))
}

func (op segmentOp) addSorted(t table.Table, name string) {
	t.Add("Segment"+name, table.Plain(op.sorted))
}

func (op segmentOp) addUnsorted(t table.Table, name string) {
	t.Add("UnsortedSegment"+name, table.Plain(op.unsorted))
	t.Add("Segment"+name+"V2", table.Plain(op.unsorted))
}

func (op segmentOp) addSparse(t table.Table, name string) {
	t.Add("SparseSegment"+name, table.Plain(op.sparse))
	t.Add("SparseSegment"+name+"WithNumSegments", table.Plain(op.sparse))
	t.Add("SparseSegment"+name+"Grad", table.Plain(op.sparseGrad))
	t.Add("SparseSegment"+name+"GradV2", table.Plain(op.sparseGrad))
}
