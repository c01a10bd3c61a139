package gemm

import (
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/status"
)

const cacheLine = 64

// A layout cuts the columns of B into panels of nearly equal width.
type layout struct {
	width  int // of every panel but the last, in elements
	panels int
	padded int // the number of columns, rounded up to whole vectors
}

func (e *engine) layoutFor(n int) layout {
	vectors := ceilDiv(n, e.lanes)
	panels := ceilDiv(vectors, len(e.narrow))
	return layout{width: ceilDiv(vectors, panels) * e.lanes, panels: panels, padded: vectors * e.lanes}
}

func (l *layout) widthOf(panel int) int { return min(l.width, l.padded-panel*l.width) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Packed holds right-hand operands in the order that the kernels read them. It is immutable.
type Packed struct {
	engine *engine
	layout
	k, n, count int
	data        []byte // by matrix, panel, row and column
}

// WorthPacking reports whether a constant k×n operand multiplies faster when packed.
func WorthPacking(k, n int) bool { return k > 0 && n > 1 }

// Pack copies the k×n matrix b, multiplying its columns by scale unless that is nil. With a batch axis it packs that
// many matrices, advancing b by batch.B and scale by batch.Bias; the zero Axis stands for one matrix.
func Pack[T Number](team *par.Team, k, n int, b Matrix[T], scale []T, batch Axis) (*Packed, error) {
	e, count := engineFor[T](), max(batch.Size, 1)
	var source, factors extent
	source.grow(count, batch.B)
	source.cover(k, n, b.Stride, b.Transposed)
	factors.cover(count, n, batch.Bias, false)
	if !source.within(len(b.Data)) || len(scale) != 0 && !factors.within(len(scale)) {
		return nil, status.Errorf(status.Internal, "%d matrices of %d×%d do not fit the data to pack", count, k, n)
	}
	p := &Packed{engine: e, layout: e.layoutFor(n), k: k, n: n, count: count}
	elements := times(times(count, k), p.padded)
	if err := budget.Admit(elements, e.size); err != nil {
		return nil, err
	}
	p.data = mem.Bytes(elements * e.size)
	task := packing{p, block{data: pointer(b.Data), scale: pointer(scale), stride: b.Stride, transposed: b.Transposed}, batch}
	return p, task.execute(team)
}

// A packing fills a Packed. An item is a few whole rows, so that the source is read in order.
type packing struct {
	*Packed
	source block
	batch  Axis
}

const packingRows = 64

func (p *packing) execute(team *par.Team) error {
	return forEach(team, p.count*ceilDiv(p.k, packingRows), packingRows*p.padded/4, p)
}

// Run implements par.Task.
func (p *packing) Run(_, lo, hi int) {
	e, perMatrix := p.engine, ceilDiv(p.k, packingRows)
	for item := lo; item < hi; item++ {
		matrix, top := item/perMatrix, item%perMatrix*packingRows
		src := p.source.advance(matrix*p.batch.B*e.size, matrix*p.batch.Bias*e.size)
		for panel := range p.panels {
			e.pack(p.at(matrix, panel, top), src.part(e, &p.layout, p.n, panel, top, min(packingRows, p.k-top)))
		}
	}
}

// Panel returns the rows of the first matrix, which is of float32, in the panel that holds the given column.
func (p *Packed) Panel(column int) []float32 {
	panel := column / p.width
	return unsafe.Slice((*float32)(p.at(0, panel, 0)), p.k*p.widthOf(panel))
}

func (p *Packed) at(matrix, panel, row int) unsafe.Pointer {
	return unsafe.Pointer(&p.data[((matrix*p.padded+panel*p.width)*p.k+row*p.widthOf(panel))*p.engine.size])
}

func (b block) advance(data, scale int) block {
	b.data, b.scale = unsafe.Add(b.data, data), offset(b.scale, scale)
	return b
}

// part narrows a matrix of n columns to some rows of one panel.
func (b block) part(e *engine, l *layout, n, panel, top, rows int) block {
	left := panel * l.width
	at := top*b.stride + left
	if b.transposed {
		at = left*b.stride + top
	}
	b.rows, b.cols, b.width = rows, min(l.width, n-left), l.widthOf(panel)
	return b.advance(at*e.size, left*e.size)
}

// offset advances a pointer that may be nil.
func offset(p unsafe.Pointer, bytes int) unsafe.Pointer {
	if p == nil {
		return nil
	}
	return unsafe.Add(p, bytes)
}

func forEach(team *par.Team, n, cost int, task par.Task) error {
	if team == nil {
		task.Run(0, 0, n)
		return nil
	}
	return team.For(n, cost, task)
}
