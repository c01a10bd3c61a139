package linalg

import (
	"errors"
	"math"

	"github.com/weft/weft/kernel"
)

var errSingular = errors.New("it is singular, so it has no inverse")

// An elimination is Gaussian elimination with partial pivoting: row i of l·u is row order[i] of the original.
type elimination[T scalar] struct {
	lu    matrix[T]
	order []int
	swaps int
}

// eliminate overwrites a with its factors.
func (w *workspace[T]) eliminate(a matrix[T]) elimination[T] {
	e := elimination[T]{lu: a, order: w.sequence(a.rows)}
	e.factor(w, 0, a.rows)
	return e
}

// factor treats columns lo to hi-1, to which the earlier ones have been applied.
func (e *elimination[T]) factor(w *workspace[T], lo, hi int) {
	a := e.lu
	if mid := (lo + hi) / 2; hi-lo > leafOrder {
		e.factor(w, lo, mid)
		side := a.block(lo, mid, mid-lo, hi-mid)
		w.solveTriangular(a.block(lo, lo, mid-lo, mid-lo), unitLower, side)
		w.subtractProduct(a.block(mid, mid, a.rows-mid, hi-mid), a.block(mid, lo, a.rows-mid, mid-lo), side)
		e.factor(w, mid, hi)
		return
	}
	for k := lo; k < hi; k++ {
		best, largest := k, abs(a.at(k, k))
		for i := k + 1; i < a.rows; i++ {
			if x := abs(a.at(i, k)); x > largest {
				best, largest = i, x
			}
		}
		if largest == 0 {
			continue
		}
		if best != k {
			a.swapRows(k, best)
			e.order[k], e.order[best] = e.order[best], e.order[k]
			e.swaps++
		}
		pivot := a.row(k)
		for i := k + 1; i < a.rows; i++ {
			row := a.row(i)
			row[k] /= pivot[k]
			axpy(row[k+1:], -row[k], pivot[k+1:hi])
		}
	}
}

// check fails if a pivot is zero or NaN.
func (e *elimination[T]) check() error {
	for i := range e.lu.rows {
		if !(abs(e.lu.at(i, i)) > 0) {
			return errSingular
		}
	}
	return nil
}

// solve sets x to a⁻¹·b, and overwrites a.
func (w *workspace[T]) solve(x, a, b matrix[T]) error {
	e := w.eliminate(a)
	if err := e.check(); err != nil {
		return err
	}
	for i, source := range e.order {
		copy(x.row(i), b.row(source))
	}
	w.solveTriangular(a, unitLower, x)
	w.solveTriangular(a, upper, x)
	return nil
}

func lu[T scalar](w *workspace[T], in, out []matrix[T]) error {
	out[0].copyFrom(in[0])
	e := w.eliminate(out[0])
	for i, source := range e.order {
		out[1].data[i] = fromReal[T](float64(source))
	}
	return e.check()
}

// newSolve makes MatrixSolve, or MatrixInverse for a node without a right-hand side.
func newSolve[T scalar](n *kernel.Node) (kernel.Func, error) {
	adjoint, l := n.Bool("adjoint"), system(true, false)
	if len(n.Inputs) == 1 {
		l = square(1, 2)
	}
	return batched(l, func(w *workspace[T], in, out []matrix[T]) error {
		a := in[0]
		if adjoint {
			a = w.adjoint(a)
		}
		if len(in) == 1 {
			return w.solve(out[0], a, w.identity(a.rows, a.rows))
		}
		return w.solve(out[0], a, in[1])
	}), nil
}

// sign returns the determinant of the permutation.
func (e elimination[T]) sign() T { return fromReal[T](float64(1 - e.swaps%2*2)) }

func determinant[T scalar](w *workspace[T], in, out []matrix[T]) error {
	product := w.eliminate(in[0]).sign()
	for i := range in[0].rows {
		product *= in[0].at(i, i)
	}
	out[0].data[0] = product
	return nil
}

// logDeterminant gives the phase of the determinant, 0 for a singular matrix, and the logarithm of its magnitude.
func logDeterminant[T scalar](w *workspace[T], in, out []matrix[T]) error {
	sign, sum := w.eliminate(in[0]).sign(), 0.0
	for i := range in[0].rows {
		pivot := in[0].at(i, i)
		sign, sum = sign*phase(pivot), sum+math.Log(abs(pivot))
	}
	if math.IsInf(sum, -1) {
		sign = 0
	}
	out[0].data[0], out[1].data[0] = sign, fromReal[T](sum)
	return nil
}
