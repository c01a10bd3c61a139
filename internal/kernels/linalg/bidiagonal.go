package linalg

import "math"

// maxSweeps times the order of a matrix bounds the steps of the QR iterations.
const maxSweeps = 30

// A bidiagonal is a real upper bidiagonal matrix b, and the transposes of u and v in u·b·vᴴ.
type bidiagonal[T scalar] struct {
	d, e   []float64
	ut, vt matrix[T]
}

// bidiagonalSVD is the method of Golub and Kahan. It leaves s unordered and with any signs, and reports whether it
// converged.
func (w *workspace[T]) bidiagonalSVD(s []T, a, u, v matrix[T]) bool {
	if a.rows < a.cols {
		a, u, v = w.adjoint(a), v, u
	}
	n := a.cols
	b := bidiagonal[T]{d: w.reals.take(n), e: w.reals.take(n), ut: w.zeros(u.cols, u.rows), vt: w.zeros(v.cols, v.rows)}
	var lefts, rights []reflector[T]
	line := w.zeros(n, 1)
	for k := range n {
		lefts = append(lefts, w.reflect(a.corner(k, k).column(0)))
		w.reflectRows(lefts[k], a.corner(0, k+1))
		if b.d[k] = re(a.at(k, k)); k+1 < n {
			x := line.rowRange(k+1, n)
			x.transposeFrom(a.corner(k, k+1), true)
			rights = append(rights, w.reflect(x))
			w.reflectColumns(rights[k].adjoint(), a.corner(k+1, 0))
			b.e[k] = re(x.at(0, 0))
		}
	}
	if u.rows > 0 {
		b.ut.transposeFrom(w.unitary(lefts, u.rows, u.cols), false)
		b.vt.transposeFrom(w.unitary(rights, n, n), false)
	}
	ok := b.diagonalize(w)
	u.transposeFrom(b.ut, false)
	v.transposeFrom(b.vt, false)
	loadReal(s, b.d)
	return ok
}

func (b *bidiagonal[T]) diagonalize(w *workspace[T]) bool {
	negligible := 0.0
	for i := range b.d {
		negligible = max(negligible, 0x1p-52*(math.Abs(b.d[i])+math.Abs(b.e[i])))
	}
	for hi, steps := len(b.d)-1, 0; hi > 0; steps++ {
		if w.team.Check(); steps > maxSweeps*len(b.d) {
			return false
		}
		lo := hi
		for lo > 0 && math.Abs(b.e[lo-1]) > negligible {
			if lo--; math.Abs(b.d[lo]) <= negligible {
				b.clearRow(lo, hi)
				lo++
				break
			}
		}
		if lo == hi {
			hi--
		} else {
			b.sweep(lo, hi)
		}
	}
	return true
}

// clearRow zeroes row k, whose diagonal element is negligible, so that the problem splits there.
func (b *bidiagonal[T]) clearRow(k, hi int) {
	bulge := b.e[k]
	b.d[k], b.e[k] = 0, 0
	for i := k + 1; i <= hi; i++ {
		var c, s float64
		c, s, b.d[i] = givens(b.d[i], bulge)
		bulge, b.e[i] = -s*b.e[i], c*b.e[i]
		realRotation[T](c, s).rows(b.ut, i, k)
	}
}

// sweep is one implicit QR step on bᵀ·b, between rows lo and hi.
func (b *bidiagonal[T]) sweep(lo, hi int) {
	d, e := b.d, b.e
	above := 0.0
	if hi-1 > lo {
		above = e[hi-2]
	}
	shift := wilkinsonShift(d[hi-1]*d[hi-1]+above*above, d[hi-1]*e[hi-1], d[hi]*d[hi]+e[hi-1]*e[hi-1])
	x, bulge := d[lo]*d[lo]-shift, d[lo]*e[lo]
	for step := range b.ut.team.Each(hi-lo, b.ut.cols+b.vt.cols) {
		k := lo + step
		c, s, r := givens(x, bulge)
		if k > lo {
			e[k-1] = r
		}
		x, e[k] = c*d[k]+s*e[k], c*e[k]-s*d[k]
		bulge, d[k+1] = s*d[k+1], c*d[k+1]
		realRotation[T](c, s).rows(b.vt, k, k+1)

		c, s, d[k] = givens(x, bulge)
		x, d[k+1] = c*e[k]+s*d[k+1], c*d[k+1]-s*e[k]
		if k+1 < hi {
			bulge, e[k+1] = s*e[k+1], c*e[k+1]
		}
		realRotation[T](c, s).rows(b.ut, k, k+1)
	}
	e[hi-1] = x
}

// wilkinsonShift returns the eigenvalue of the symmetric matrix [a b; b c] that is nearer to c.
func wilkinsonShift(a, b, c float64) float64 {
	half := (a - c) / 2
	if half == 0 {
		return c - math.Abs(b)
	}
	return c - b*(b/(half+math.Copysign(math.Hypot(half, b), half)))
}
