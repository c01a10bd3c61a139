package linalg

import (
	"iter"
	"math"
	"math/cmplx"
	"unsafe"

	"github.com/weft/weft/internal/par"
)

// scalar is the types that decompositions compute in. Single precision is widened.
type scalar interface{ float64 | complex128 }

// The helpers below tell the two types apart by size, which the compiler folds away.

func isComplex[T scalar]() bool { return unsafe.Sizeof(*new(T)) == 16 }

func re[T scalar](x T) float64 { return *(*float64)(unsafe.Pointer(&x)) }

func im[T scalar](x T) float64 {
	if unsafe.Sizeof(x) == 16 {
		return (*[2]float64)(unsafe.Pointer(&x))[1]
	}
	return 0
}

// from returns a+bi, or a for the real type.
func from[T scalar](a, b float64) T {
	parts := [2]float64{a, b}
	return *(*T)(unsafe.Pointer(&parts))
}

func fromReal[T scalar](a float64) T { return from[T](a, 0) }

func conj[T scalar](x T) T { return from[T](re(x), -im(x)) }

func abs2[T scalar](x T) float64 { return re(x)*re(x) + im(x)*im(x) }

func abs[T scalar](x T) float64 {
	if isComplex[T]() {
		return cmplx.Abs(complex(re(x), im(x)))
	}
	return math.Abs(re(x))
}

// phase returns x/|x|.
func phase[T scalar](x T) T {
	if im(x) == 0 && !math.IsNaN(re(x)) {
		return fromReal[T](math.Copysign(1, re(x)))
	}
	return from[T](re(x)/abs(x), im(x)/abs(x))
}

// axpy adds alpha·x to y.
func axpy[T scalar](y []T, alpha T, x []T) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += alpha * v
	}
}

func scale[T scalar](x []T, alpha T) {
	for i := range x {
		x[i] *= alpha
	}
}

// A matrix is a row-major view.
type matrix[T scalar] struct {
	data               []T
	rows, cols, stride int
	team               *par.Team
}

func asRow[T scalar](x []T) matrix[T]    { return matrix[T]{x, 1, len(x), len(x), nil} }
func asColumn[T scalar](x []T) matrix[T] { return matrix[T]{x, len(x), 1, 1, nil} }

func (m matrix[T]) at(i, j int) T     { return m.data[i*m.stride+j] }
func (m matrix[T]) set(i, j int, x T) { m.data[i*m.stride+j] = x }
func (m matrix[T]) row(i int) []T     { return m.data[i*m.stride:][:m.cols] }

// eachRow yields the indices of the rows, for work on whole rows.
func (m matrix[T]) eachRow() iter.Seq[int] { return m.team.Each(m.rows, m.cols) }

// block returns the rows×cols part of m that starts at (i, j).
func (m matrix[T]) block(i, j, rows, cols int) matrix[T] {
	if rows == 0 || cols == 0 {
		return matrix[T]{rows: rows, cols: cols}
	}
	return matrix[T]{m.data[i*m.stride+j:], rows, cols, m.stride, m.team}
}

// corner returns all of m from (i, j) on.
func (m matrix[T]) corner(i, j int) matrix[T] { return m.block(i, j, m.rows-i, m.cols-j) }

// rowRange returns rows lo to hi-1.
func (m matrix[T]) rowRange(lo, hi int) matrix[T] { return m.block(lo, 0, hi-lo, m.cols) }

func (m matrix[T]) fill(x T) {
	for i := range m.eachRow() {
		for j := range m.cols {
			m.set(i, j, x)
		}
	}
}

func (m matrix[T]) fillNaN() { m.fill(fromReal[T](math.NaN())) }

func (m matrix[T]) addDiagonal(x T) {
	for i := range min(m.rows, m.cols) {
		m.data[i*m.stride+i] += x
	}
}

// copyFrom overwrites m with the top left of src.
func (m matrix[T]) copyFrom(src matrix[T]) {
	for i := range m.eachRow() {
		copy(m.row(i), src.row(i))
	}
}

// transposeFrom overwrites m with the transpose of src's top left, conjugated or not.
func (m matrix[T]) transposeFrom(src matrix[T], conjugate bool) {
	for i := range m.eachRow() {
		for j := range m.cols {
			if x := src.at(j, i); conjugate {
				m.set(i, j, conj(x))
			} else {
				m.set(i, j, x)
			}
		}
	}
}

func (m matrix[T]) scale(x T) {
	for i := range m.eachRow() {
		scale(m.row(i), x)
	}
}

// add adds x·src to m.
func (m matrix[T]) add(x T, src matrix[T]) {
	for i := range m.eachRow() {
		axpy(m.row(i), x, src.row(i))
	}
}

func (m matrix[T]) column(j int) matrix[T] { return m.block(0, j, m.rows, 1) }

func (m matrix[T]) swapRows(i, j int) {
	a, b := m.row(i), m.row(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}

func (m matrix[T]) swapColumns(i, j int) {
	for k := range m.rows {
		row := m.row(k)
		row[i], row[j] = row[j], row[i]
	}
}

// keepLower zeroes what is above the diagonal of a square matrix.
func (m matrix[T]) keepLower() {
	for i := range m.eachRow() {
		clear(m.row(i)[i+1:])
	}
}

// maxAbs returns the largest magnitude, or NaN if there is one.
func (m matrix[T]) maxAbs() float64 {
	largest := 0.0
	for i := range m.eachRow() {
		for _, x := range m.row(i) {
			largest = max(largest, abs(x))
		}
	}
	return largest
}

// normalize divides m by its largest magnitude, so that squares neither overflow nor vanish, and returns that factor
// and whether m is finite.
func (m matrix[T]) normalize() (float64, bool) {
	factor := m.maxAbs()
	if factor < tiny {
		return 1, true
	}
	for i := range m.eachRow() {
		for j, x := range m.row(i) {
			m.set(i, j, from[T](re(x)/factor, im(x)/factor))
		}
	}
	return factor, factor <= math.MaxFloat64
}

// sumSquares returns the square of the Frobenius norm.
func (m matrix[T]) sumSquares() float64 {
	sum := 0.0
	for i := range m.eachRow() {
		for _, x := range m.row(i) {
			sum += abs2(x)
		}
	}
	return sum
}

// tiny is the smallest normal float64.
const tiny = 0x1p-1022

// A rotation is the unitary map (x, y) → (c·x + s̄·y, c̄·y − s·x).
type rotation[T scalar] struct{ c, s T }

// givens returns the rotation that takes (x, y) to (r, 0), where r is not negative.
func givens(x, y float64) (c, s, r float64) {
	if r = math.Sqrt(x*x + y*y); r < 0x1p-500 || r > 0x1p500 { // The squares may have left the range.
		r = math.Hypot(x, y)
	}
	if r == 0 {
		return 1, 0, 0
	}
	return x / r, y / r, r
}

func realRotation[T scalar](c, s float64) rotation[T] {
	return rotation[T]{fromReal[T](c), fromReal[T](s)}
}

// conj returns the rotation that, applied to columns, undoes r applied to rows.
func (r rotation[T]) conj() rotation[T] { return rotation[T]{conj(r.c), conj(r.s)} }

func (r rotation[T]) rows(m matrix[T], p, q int) {
	x, y, bar := m.row(p), m.row(q), r.conj()
	for i, a := range x {
		b := y[i]
		x[i], y[i] = r.c*a+bar.s*b, bar.c*b-r.s*a
	}
}

func (r rotation[T]) columns(m matrix[T], p, q int) {
	bar := r.conj()
	for i := range m.rows {
		x, y := &m.data[i*m.stride+p], &m.data[i*m.stride+q]
		*x, *y = r.c**x+bar.s**y, bar.c**y-r.s**x
	}
}

// selectionSort orders n items by swapping each place with the first least item from there on. It calls swap at most
// n times, which matters when that moves vectors.
func selectionSort(n int, key func(i int) float64, swap func(i, j int)) {
	for i := range n {
		least := i
		for j := i + 1; j < n; j++ {
			if key(j) < key(least) {
				least = j
			}
		}
		if least != i {
			swap(i, least)
		}
	}
}
