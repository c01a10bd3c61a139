package linalg

import (
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/par"
)

// A workspace is what one worker needs to treat one matrix after another. Once the run is cancelled, its methods and
// those of its matrices abandon it.
type workspace[T scalar] struct {
	team *par.Team
	// epsilon is the precision of the op's dtype.
	epsilon  float64
	numbers  stack[T]
	reals    stack[float64]
	ints     stack[int]
	minusOne []T
	line     []T
}

// A stack hands out zeroed slices that last until it is reset.
type stack[T any] struct {
	team   *par.Team
	memory []T
	used   int
}

func (s *stack[T]) take(n int) []T {
	if s.used += n; s.used > len(s.memory) {
		return par.Make[T](s.team, n)
	}
	part := s.memory[s.used-n : s.used : s.used]
	clear(part)
	return part
}

// reset frees everything, and makes room for as much again.
func (s *stack[T]) reset(team *par.Team) {
	if s.team = team; s.used > len(s.memory) {
		s.memory = par.Make[T](team, s.used)
	}
	s.used = 0
}

func (w *workspace[T]) reset() {
	w.numbers.reset(w.team)
	w.reals.reset(w.team)
	w.ints.reset(w.team)
}

func (w *workspace[T]) zeros(rows, cols int) matrix[T] {
	return matrix[T]{w.numbers.take(rows * cols), rows, cols, cols, w.team}
}

func (w *workspace[T]) identity(rows, cols int) matrix[T] {
	m := w.zeros(rows, cols)
	m.addDiagonal(1)
	return m
}

func (w *workspace[T]) clone(src matrix[T]) matrix[T] {
	m := w.zeros(src.rows, src.cols)
	m.copyFrom(src)
	return m
}

func (w *workspace[T]) adjoint(src matrix[T]) matrix[T] {
	m := w.zeros(src.cols, src.rows)
	m.transposeFrom(src, true)
	return m
}

// sequence returns 0, 1, …, n-1.
func (w *workspace[T]) sequence(n int) []int {
	order := w.ints.take(n)
	for i := range order {
		order[i] = i
	}
	return order
}

// product returns a·b.
func (w *workspace[T]) product(a, b matrix[T]) matrix[T] {
	c := w.zeros(a.rows, b.cols)
	w.multiply(c, a, b)
	return c
}

// multiply sets c to a·b.
func (w *workspace[T]) multiply(c, a, b matrix[T]) { w.gemm(c, a, b, nil, nil) }

// subtractProduct takes a·b from c.
func (w *workspace[T]) subtractProduct(c, a, b matrix[T]) {
	for len(w.minusOne) < c.cols {
		w.minusOne = append(w.minusOne, -1)
	}
	w.gemm(c, a, b, w.minusOne, c.data)
}

// worthProduct reports whether package gemm beats a plain loop for one pass over m.
func worthProduct[T scalar](m matrix[T]) bool {
	return !isComplex[T]() && m.cols >= 8 && m.rows*m.cols >= 512
}

// addOuterProduct adds x·yᵀ to m.
func (w *workspace[T]) addOuterProduct(m matrix[T], x, y []T) {
	if worthProduct(m) {
		w.gemm(m, asColumn(x), asRow(y), nil, m.data)
		return
	}
	for i := range m.eachRow() {
		axpy(m.row(i), x[i], y)
	}
}

func (w *workspace[T]) gemm(c, a, b matrix[T], scale, residual []T) {
	// The sizes are right by construction, so only cancellation can fail it.
	_ = gemm.Multiply(w.team, &gemm.Product[T]{
		M: c.rows, N: c.cols, K: a.cols,
		A: gemm.Matrix[T]{Data: a.data, Stride: a.stride}, B: gemm.Matrix[T]{Data: b.data, Stride: b.stride},
		C: c.data, CStride: c.stride, Scale: scale, Epilogue: gemm.Epilogue[T]{Residual: residual},
	})
	w.team.Check()
}
