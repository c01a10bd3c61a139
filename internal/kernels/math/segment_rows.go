package math

import (
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A rowMerge folds row from[i] of src into row to[i] of dst, in order of i. A nil from counts up from zero, and a
// negative to drops the row. Each worker takes some rows of dst, so the order of terms never changes.
type rowMerge struct {
	merger       rowMerger
	call         *kernel.Call
	dst, src     *tensor.Dense
	to, from     []int
	width, parts int
}

// A rowMerger does the part of a rowMerge that falls in rows lo to hi-1 of dst.
type rowMerger interface {
	start(m *rowMerge, lo, hi int)
	merge(m *rowMerge, to []int, first, lo, hi int) // to is m.to[first:] cut short
}

// mergeRows allocates output 0 with the given number of rows, each shaped like a row of src, and runs a rowMerge.
// A row of src is what follows its first axes.
func mergeRows(c *kernel.Call, merger rowMerger, rows int, src *tensor.Dense, axes int, to, from []int) (
	*tensor.Dense, error,
) {
	var buf [8]int
	dst, err := c.Out(0, append(append(buf[:0], rows), src.Dims()[axes:]...)...)
	if err != nil || dst.Len() == 0 {
		return dst, err
	}
	m := kernel.Local[rowMerge](c)
	*m = rowMerge{merger: merger, call: c, dst: dst, src: src, to: to, from: from, width: dst.Len() / rows, parts: 1}
	cost := (dst.Len() + len(to)*m.width) / 4
	if m.width >= 8 && cost > 20_000 {
		m.parts = min(c.Workers(), rows)
	}
	err = table.Team(c).For(m.parts, 1+cost/m.parts, m)
	*m = rowMerge{}
	if err != nil {
		return nil, err
	}
	return dst, c.Err()
}

// Run implements par.Task.
func (m *rowMerge) Run(_, firstPart, endPart int) {
	const pollElements = 1 << 20
	rows, step := m.dst.Dim(0), max(pollElements/m.width, 1)
	lo, hi := rows*firstPart/m.parts, rows*endPart/m.parts
	m.merger.start(m, lo, hi)
	for first := 0; first < len(m.to) && m.call.Err() == nil; first += step {
		m.merger.merge(m, m.to[first:min(first+step, len(m.to))], first, lo, hi)
	}
}

// rowFold merges rows into totals that begin as initial.
type rowFold[T num.Number] struct {
	initial T
	fold    func(totals, terms []T)
	adds    bool // fold is addition, which has a loop of its own for rows of one element
}

func (f rowFold[T]) start(m *rowMerge, lo, hi int) {
	totals := tensor.MustData[T](m.dst)[lo*m.width : hi*m.width]
	if f.initial == 0 {
		clear(totals)
		return
	}
	for i := range totals {
		totals[i] = f.initial
	}
}

func (f rowFold[T]) merge(m *rowMerge, to []int, first, lo, hi int) {
	dst, src, width := tensor.MustData[T](m.dst), tensor.MustData[T](m.src), m.width
	for i, row := range to {
		if row < lo || row >= hi {
			continue
		}
		from := first + i
		if m.from != nil {
			from = m.from[from]
		}
		if width == 1 && f.adds {
			dst[row] += src[from]
		} else {
			f.fold(dst[row*width:][:width], src[from*width:])
		}
	}
}

func rowAdder[T num.Number]() rowMerger {
	if tensor.DTypeOf[T]() == tensor.Float32 {
		return rowFold[float32]{adds: true, fold: func(totals, terms []float32) { vec.Add.Apply(totals, totals, terms) }}
	}
	return rowFold[T]{adds: true, fold: sumMonoid[T]().merge}
}

func rowMergerOf[T num.Number](m monoid[T]) rowMerger {
	return rowFold[T]{initial: m.identity, fold: m.merge}
}

// A rowDivider divides each row of t by its divisor, unless that is zero.
type rowDivider func(t *tensor.Dense, divisors []float64)

// dividerOf makes a rowDivider, given the conversion to T.
func dividerOf[T num.Number](convert func(float64) T) rowDivider {
	return func(t *tensor.Dense, divisors []float64) {
		data := tensor.MustData[T](t)
		width := len(data) / max(len(divisors), 1)
		for r, divisor := range divisors {
			if d, row := convert(divisor), data[r*width:][:width]; d != 0 && d != 1 {
				for i := range row {
					row[i] /= d
				}
			}
		}
	}
}
