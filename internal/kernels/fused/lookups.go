package fused

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
)

// newLookups makes _WeftLookups(parts, indices), a concatenation of the given shape along an axis. A part that is_table
// marks stands for the rows of it that the next of the indices name.
func newLookups(n *kernel.Node) (kernel.Func, error) {
	isTable, shape, axis := n.Bools("is_table"), n.Shape("shape"), n.Int("axis")
	tables := 0
	for _, is := range isTable {
		if is {
			tables++
		}
	}
	if len(isTable) != n.Int("N") || tables != len(n.Types("Tindices")) {
		return nil, args.Invalid("is_table must have an entry for each part, and mark as many as there are indices")
	}
	if shape.Len() < 1 || axis < 0 || axis >= shape.Rank() {
		return nil, args.Invalid("the shape %v must be known and not empty, and have an axis %d", shape, axis)
	}
	dims := shape.Dims()
	rows := shapes.Product(dims[:axis])
	return func(c *kernel.Call) error {
		task := kernel.Local[lookups](c)
		defer task.forget()
		err := task.readParts(c, isTable, rows)
		if err != nil {
			return err
		}
		if task.width != shape.Len()/rows {
			return args.Invalid("%d rows of %d elements do not make the shape %v", rows, task.width, shape)
		}
		if task.out, err = kernel.Out[float32](c, 0, dims...); err != nil {
			return err
		}
		const missCost = 20 // nanoseconds, for a row of a table that is not in cache
		return table.Team(c).For(rows, task.width/4+missCost*task.picks, task)
	}, nil
}

// lookups fills rows of width elements, each with the given number of picks from tables.
type lookups struct {
	parts        []lookup
	out          []float32
	width, picks int
}

// A lookup gives each row of the result perRow pieces of data: those that indices name, or without them the next one.
type lookup struct {
	data          []float32
	indices       []int
	perRow, piece int
}

func (l *lookups) forget() {
	clear(l.parts)
	*l = lookups{parts: l.parts[:0]}
}

func (l *lookups) readParts(c *kernel.Call, isTable []bool, rows int) (err error) {
	next := len(isTable)
	for i, is := range isTable {
		part := lookup{data: kernel.In[float32](c, i), perRow: 1, piece: c.In(i).Len() / rows}
		count := len(part.data)
		if is {
			if c.In(i).Rank() == 0 || count == 0 || !c.In(next).DType().IsInteger() {
				return args.Invalid("cannot look %v up in %v", c.In(next).Spec(), c.In(i).Spec())
			}
			if part.indices, err = array.ReadIndices(c, c.In(next), "indices", c.In(i).Dim(0)); err != nil {
				return err
			}
			count, next = len(part.indices), next+1
			part.perRow, part.piece = count/rows, len(part.data)/c.In(i).Dim(0)
			l.picks += part.perRow
		}
		if count%rows != 0 {
			return args.Invalid("part %d does not divide into %d rows", i, rows)
		}
		if count > 0 {
			l.parts, l.width = append(l.parts, part), l.width+part.perRow*part.piece
		}
	}
	return nil
}

func (l *lookups) Run(_, lo, hi int) {
	out := l.out[lo*l.width : hi*l.width]
	for row := lo; row < hi; row++ {
		for i := range l.parts {
			part := &l.parts[i]
			if part.indices == nil {
				out = out[copy(out, part.data[row*part.piece:][:part.piece]):]
				continue
			}
			for _, index := range part.indices[row*part.perRow:][:part.perRow] {
				out = out[copy(out, part.data[index*part.piece:][:part.piece]):]
			}
		}
	}
}
