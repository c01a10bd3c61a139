package fused

import (
	"slices"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
)

// A stage runs the instructions whose results have one shape. It sees that shape as a matrix, and takes it a block at a
// time: some whole rows, or a part of one.
type stage struct {
	schedule   *schedule
	dims       []int // without leading sizes of 1
	size, axes int   // the number of elements, and of sizes other than 1
	code       []instruction

	scalar *scalarCode // if set, the stage is too small for vectors to pay, and none of the rest is used

	steps                []step
	cols                 int
	blockRows, blockCols int
	buffers              int       // how many a worker has
	memory               []float32 // the buffers of all workers, during a run
	cost                 float64   // of one element
}

// A step is an instruction whose operands have places.
type step struct {
	*instruction
	out, x, y place
}

// A place is where a block of a value is.
type place struct {
	kind   placeKind
	index  int           // of the value, or of the buffer
	gather *cwise.Layout // if set, the buffer is first filled from the value source
	source int
}

type placeKind uint8

const (
	inBuffer placeKind = iota // lives only as long as the block
	whole                     // stored, with the shape of the stage
	asScalar
	asRow    // one row, which stands for all
	asColumn // one element for each row
)

func (st *stage) withRank(rank int) []int {
	return append(slices.Repeat([]int{1}, rank-len(st.dims)), st.dims...)
}

// prepare gives every operand a place. A buffer is used again once nothing more reads its value.
func (st *stage) prepare(lastRead []int, stored []bool) {
	if st.scalar = compileScalar(st, stored); st.scalar != nil {
		return
	}
	st.chooseColumns()
	var free []int
	take := func() int {
		if len(free) == 0 {
			free = append(free, st.buffers)
			st.buffers++
		}
		buffer := free[len(free)-1]
		free = free[:len(free)-1]
		return buffer
	}
	bufferOf := map[int]int{}
	operand := func(v int) place {
		if !stored[v] {
			return place{index: bufferOf[v]}
		}
		if kind, ok := st.kindOf(v); ok {
			return place{kind: kind, index: v}
		}
		dims, layout := st.schedule.stageOf[v].dims, new(cwise.Layout)
		layout.Reset(st.dims, dims, dims)
		return place{index: take(), gather: layout, source: v}
	}
	release := func(p place, v, now int) {
		if p.kind == inBuffer && (p.gather != nil || lastRead[v] <= now) {
			free = append(free, p.index)
		}
	}
	for i := range st.code {
		in := &st.code[i]
		next := step{in, place{kind: whole, index: in.dst}, operand(in.a), operand(in.b)}
		if release(next.x, in.a, in.dst); in.b != in.a {
			release(next.y, in.b, in.dst)
		}
		if !stored[in.dst] {
			next.out = place{index: take()}
			bufferOf[in.dst] = next.out.index
			release(next.out, in.dst, in.dst)
		}
		st.steps = append(st.steps, next)
		st.cost += in.cost()
	}
	st.chooseBlock()
}

// chooseColumns sees the stage as the matrix of which the first operand that can be is a row or a column.
func (st *stage) chooseColumns() {
	for _, in := range st.code {
		for _, v := range [2]int{in.a, in.b} {
			if from := st.schedule.stageOf[v]; from != st && from.size > 1 {
				for _, st.cols = range [2]int{from.size, st.size / from.size} {
					if _, ok := st.kindOf(v); ok {
						return
					}
				}
			}
		}
	}
	st.cols = st.size
}

// kindOf tells how a stored value can be read where it is, if it can.
func (st *stage) kindOf(v int) (placeKind, bool) {
	from := st.schedule.stageOf[v]
	switch {
	case from == st:
		return whole, true
	case from.size == 1:
		return asScalar, true
	case from.size == st.cols && slices.Equal(from.dims, st.dims[len(st.dims)-len(from.dims):]):
		return asRow, true
	}
	leading := from.dims
	for leading[len(leading)-1] == 1 {
		leading = leading[:len(leading)-1]
	}
	return asColumn, from.size*st.cols == st.size && len(from.dims) == len(st.dims) &&
		slices.Equal(leading, st.dims[:len(leading)])
}

// chooseBlock makes blocks as large as lets the buffers, an input and an output share a first-level cache.
func (st *stage) chooseBlock() {
	const cache, least = 8192, 1024
	size := max(cache/(st.buffers+2)/cwise.Grain*cwise.Grain, least)
	st.blockCols = min(st.cols, size)
	st.blockRows = min(size/st.blockCols, st.size/st.cols)
}

// bufferSize keeps every buffer on cache lines of its own.
func (st *stage) bufferSize() int { return (st.blockRows*st.blockCols + 15) &^ 15 }

func (st *stage) blocksAcross() int { return (st.cols + st.blockCols - 1) / st.blockCols }

func (st *stage) run(c *kernel.Call) (err error) {
	if st.scalar != nil {
		st.scalar.run(st.schedule.data, st.size)
		return nil
	}
	blocks, workers := (st.size/st.cols+st.blockRows-1)/st.blockRows*st.blocksAcross(), 1
	if blocks > 1 {
		workers = c.Workers()
	}
	if st.buffers > 0 {
		if st.memory, err = kernel.Scratch[float32](c, workers, st.buffers, st.bufferSize()); err != nil {
			return err
		}
	}
	err = table.Team(c).For(blocks, int(st.cost*float64(st.blockRows*st.blockCols)), st)
	st.memory = nil
	return err
}

// A block is a part of a stage's matrix, and the buffers of the worker that computes it.
type block struct {
	*stage
	row, col    int
	width, size int
	own         []float32
}

// Run implements par.Task.
func (st *stage) Run(worker, lo, hi int) {
	across := st.blocksAcross()
	b := block{stage: st, own: st.memory[worker*st.buffers*st.bufferSize():]}
	for item := lo; item < hi; item++ {
		b.row, b.col = item/across*st.blockRows, item%across*st.blockCols
		b.width = min(st.blockCols, st.cols-b.col)
		b.size = b.width * min(st.blockRows, st.size/st.cols-b.row)
		for i := range st.steps {
			b.apply(&st.steps[i])
		}
	}
}

func (b *block) apply(s *step) {
	switch dst := b.elements(&s.out); {
	case s.isUnary:
		s.unary.Apply(dst, b.elements(&s.x))
	case s.x.kind <= whole && s.y.kind <= whole:
		s.binary.Apply(dst, b.elements(&s.x), b.elements(&s.y))
	case s.y.kind == asScalar:
		s.binary.ApplyScalar(dst, b.elements(&s.x), b.schedule.data[s.b][0])
	case s.x.kind == asScalar:
		s.binary.ApplyScalarLeft(dst, b.schedule.data[s.a][0], b.elements(&s.y))
	default:
		s.binary.ApplyRows(dst, b.width, b.operand(&s.x), b.operand(&s.y))
	}
}

// elements returns the block of a value that is whole or in a buffer.
func (b *block) elements(p *place) []float32 {
	start := b.row*b.cols + b.col
	if p.kind == whole {
		return b.schedule.data[p.index][start:][:b.size]
	}
	buffer := b.own[p.index*b.bufferSize():][:b.size]
	if p.gather != nil {
		cwise.Gather(p.gather, buffer, b.schedule.data[p.source], start)
	}
	return buffer
}

func (b *block) operand(p *place) vec.Operand {
	switch p.kind {
	case asRow:
		return vec.Operand{Data: b.schedule.data[p.index][b.col:]}
	case asColumn:
		return vec.Operand{Data: b.schedule.data[p.index][b.row:], Stride: 1, Splat: true}
	}
	return vec.Operand{Data: b.elements(p), Stride: b.width}
}
