package linalg

import (
	"math"

	"github.com/weft/weft/kernel"
)

// leafOrder is the size under which the recursive algorithms stop splitting: products that small do not pay.
const leafOrder = 8

// A triangle says which part of a square matrix a solve reads.
type triangle int

const (
	upper triangle = iota
	lower
	unitLower // lower, with ones in place of the diagonal
)

// solveTriangular overwrites b with a⁻¹·b.
func (w *workspace[T]) solveTriangular(a matrix[T], part triangle, b matrix[T]) {
	n := a.rows
	if n <= leafOrder {
		substitute(a, part, b)
		return
	}
	first, second := [2]int{0, n / 2}, [2]int{n / 2, n - n/2} // the start and length of each half
	if part == upper {
		first, second = second, first
	}
	solved, rest := b.block(first[0], 0, first[1], b.cols), b.block(second[0], 0, second[1], b.cols)
	w.solveTriangular(a.block(first[0], first[0], first[1], first[1]), part, solved)
	w.subtractProduct(rest, a.block(second[0], first[0], second[1], first[1]), solved)
	w.solveTriangular(a.block(second[0], second[0], second[1], second[1]), part, rest)
}

func substitute[T scalar](a matrix[T], part triangle, b matrix[T]) {
	for step := range a.rows {
		i, lo, hi := step, 0, step
		if part == upper {
			i, lo, hi = a.rows-1-step, a.rows-step, a.rows
		}
		for j := lo; j < hi; j++ {
			axpy(b.row(i), -a.at(i, j), b.row(j))
		}
		if part != unitLower {
			scale(b.row(i), 1/a.at(i, i))
		}
	}
}

// newTriangularSolve solves a·x = b, reading one triangle of a. A zero on the diagonal gives infinities.
func newTriangularSolve[T scalar](n *kernel.Node) (kernel.Func, error) {
	adjoint, part := n.Bool("adjoint"), upper
	if n.Bool("lower") != adjoint {
		part = lower
	}
	return batched(system(true, true), func(w *workspace[T], in, out []matrix[T]) error {
		a := in[0]
		if adjoint {
			a = w.adjoint(a)
		}
		out[0].copyFrom(in[1])
		w.solveTriangular(a, part, out[0])
		return nil
	}), nil
}

// factorCholesky reads the upper triangle of a and overwrites it with u, where a = uᴴ·u. It reports whether a is
// positive definite. The lower triangle is left meaningless.
func (w *workspace[T]) factorCholesky(a matrix[T]) bool {
	n := a.rows
	if n > leafOrder {
		h := n / 2
		head, side, tail := a.block(0, 0, h, h), a.block(0, h, h, n-h), a.corner(h, h)
		if !w.factorCholesky(head) {
			return false
		}
		w.solveTriangular(w.adjoint(head), lower, side)
		below := a.block(h, 0, n-h, h)
		below.transposeFrom(side, true)
		w.subtractProduct(tail, below, side)
		return w.factorCholesky(tail)
	}
	for k := range n {
		row := a.row(k)
		if re(row[k]) <= 0 {
			return false
		}
		root := math.Sqrt(re(row[k]))
		row[k] = fromReal[T](root)
		scale(row[k+1:], fromReal[T](1/root))
		for i := k + 1; i < n; i++ {
			axpy(a.row(i)[i:], -conj(row[i]), row[i:])
		}
	}
	return true
}

// cholesky reads the lower triangle of a, and gives l with a = l·lᴴ. If a is not positive definite it gives,
// as TensorFlow does, NaNs for a real dtype and zeros for a complex one.
func cholesky[T scalar](w *workspace[T], in, out []matrix[T]) error {
	if u := w.adjoint(in[0]); w.factorCholesky(u) {
		out[0].transposeFrom(u, true)
	} else if !isComplex[T]() {
		out[0].fillNaN()
	}
	out[0].keepLower()
	return nil
}

// choleskyGrad gives the symmetric part of l⁻ᵀ·Φ(lᵀ·g)·l⁻¹, where Φ keeps the lower triangle and halves the diagonal.
func choleskyGrad(w *workspace[float64], in, out []matrix[float64]) error {
	in[0].keepLower()
	in[1].keepLower()
	u := w.adjoint(in[0])
	x := w.product(u, in[1])
	x.keepLower()
	for i := range x.rows {
		x.set(i, i, x.at(i, i)/2)
	}
	w.solveTriangular(u, upper, x)
	x = w.adjoint(x)
	w.solveTriangular(u, upper, x)
	out[0].add(0.5, x)
	out[0].add(0.5, w.adjoint(x))
	return nil
}
