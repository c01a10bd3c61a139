package linalg

import (
	"errors"
	"math"
	"math/cmplx"

	"github.com/weft/weft/kernel"
)

var errNoConvergence = errors.New("its eigenvalues did not converge; it may hold a NaN or an infinity")

// eigenOp makes the constructor of an op that gives eigenvalues and, with compute_v, eigenvectors.
func eigenOp[T scalar](solve solver[T]) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		if n.Bool("compute_v") {
			return batched(square(1, 1, 2), solve), nil
		}
		return batched(square(1, 1), solve), nil
	}
}

// hessenberg overwrites a with h, which is zero below its real subdiagonal, and returns q in a = q·h·qᴴ as reflectors.
func (w *workspace[T]) hessenberg(a matrix[T], hermitian bool) []reflector[T] {
	hs := make([]reflector[T], 0, a.rows-1)
	for k := range cap(hs) {
		hs = append(hs, w.reflect(a.corner(k+1, k).column(0)))
		w.reflectRows(hs[k], a.corner(0, k+1))
		if hermitian { // Nothing will read the rows above.
			w.reflectColumns(hs[k].adjoint(), a.corner(k+1, 0))
		} else {
			w.reflectColumns(hs[k].adjoint(), a)
		}
	}
	return hs
}

// hermitianEigen reads the lower triangle of a, and gives its eigenvalues in ascending order.
func hermitianEigen[T scalar](w *workspace[T], in, out []matrix[T]) error {
	a, n := in[0], in[0].rows
	for i := range a.eachRow() {
		for j := range i {
			a.set(j, i, conj(a.at(i, j)))
		}
		a.set(i, i, fromReal[T](re(a.at(i, i))))
	}
	factor := 1.0
	if n > 1 {
		var finite bool
		if factor, finite = a.normalize(); !finite {
			return errNoConvergence
		}
	}
	hs := w.hessenberg(a, true)
	d, e := w.reals.take(n), w.reals.take(n-1)
	for i := range n {
		if d[i] = re(a.at(i, i)); i > 0 {
			e[i-1] = re(a.at(i, i-1))
		}
	}
	vt := w.zeros(n, 0)
	if len(out) > 1 {
		vt = a
		vt.transposeFrom(w.unitary(hs, n, n), false)
	}
	if !w.diagonalizeTridiagonal(d, e, vt) {
		return errNoConvergence
	}
	selectionSort(n, func(i int) float64 { return d[i] }, func(i, j int) {
		d[i], d[j] = d[j], d[i]
		vt.swapRows(i, j)
	})
	scale(d, factor)
	loadReal(out[0].row(0), d)
	if len(out) > 1 {
		out[1].transposeFrom(vt, false)
	}
	return nil
}

// diagonalizeTridiagonal runs the implicit QR algorithm on the symmetric matrix with diagonal d and subdiagonal e, and
// rotates the rows of vt alike. Each step can flip signs, so it stops at the precision of the op's dtype, as
// TensorFlow does.
func (w *workspace[T]) diagonalizeTridiagonal(d, e []float64, vt matrix[T]) bool {
	for lo, hi, steps := 0, len(d)-1, 0; steps <= maxSweeps*len(d); steps++ {
		w.team.Check()
		for i := lo; i < hi; i++ {
			if x := e[i] / w.epsilon; x*x <= math.Abs(d[i])+math.Abs(d[i+1]) {
				e[i] = 0
			}
		}
		for hi > 0 && e[hi-1] == 0 {
			hi--
		}
		if hi == 0 {
			return true
		}
		for lo = hi - 1; lo > 0 && e[lo-1] != 0; {
			lo--
		}
		x, bulge := d[lo]-wilkinsonShift(d[hi-1], e[hi-1], d[hi]), e[lo]
		for k := lo; k < hi && bulge != 0; k++ {
			c, s, r := givens(x, bulge)
			if k > lo {
				e[k-1] = r
			}
			p, q := c*d[k]+s*e[k], c*e[k]+s*d[k+1]
			t, u := c*e[k]-s*d[k], c*d[k+1]-s*e[k]
			d[k], e[k], d[k+1] = c*p+s*q, c*t+s*u, c*u-s*t
			if x = e[k]; k+1 < hi {
				bulge, e[k+1] = s*e[k+1], c*e[k+1]
			}
			realRotation[T](c, s).rows(vt, k, k+1)
		}
	}
	return false
}

// stackedEigenLayout is that of SelfAdjointEig, whose one output has the eigenvalues above the eigenvectors.
func stackedEigenLayout() layout {
	return layout{inputs: 1, outputs: func(in []size) ([][]int, error) {
		_, err := square(1).outputs(in)
		return [][]int{{in[0].rows + 1, in[0].rows}}, err
	}}
}

func stackedEigen(w *workspace[float64], in, out []matrix[float64]) error {
	return hermitianEigen(w, in, []matrix[float64]{out[0].rowRange(0, 1), out[0].corner(1, 0)})
}

// generalEigen gives the eigenvalues of any square matrix by ascending magnitude, and eigenvectors of unit length.
func generalEigen(w *workspace[complex128], in, out []matrix[complex128]) error {
	t, values := in[0], out[0].data
	u, ok := schur(w, t, w.epsilon)
	if !ok {
		return errNoConvergence
	}
	for i := range values {
		values[i] = t.at(i, i)
	}
	var v matrix[complex128]
	if len(out) > 1 {
		v = out[1]
		w.multiply(v, u, triangularEigenvectors(w, t))
		for j := range v.cols {
			v.column(j).scale(complex(1/math.Sqrt(v.column(j).sumSquares()), 0))
		}
	}
	selectionSort(len(values), func(i int) float64 { return cmplx.Abs(values[i]) }, func(i, j int) {
		values[i], values[j] = values[j], values[i]
		v.swapColumns(i, j)
	})
	return nil
}

// triangularEigenvectors finds the eigenvectors of t by back substitution, nudging equal eigenvalues apart.
func triangularEigenvectors(w *workspace[complex128], t matrix[complex128]) matrix[complex128] {
	x, nudge := w.identity(t.rows, t.rows), complex(max(w.epsilon*math.Sqrt(t.sumSquares()), tiny), 0)
	for i := t.rows - 2; i >= 0; i-- {
		w.team.Check()
		row := x.row(i)
		for j := i + 1; j < t.rows; j++ {
			axpy(row[j:], -t.at(i, j), x.row(j)[j:])
		}
		for k := i + 1; k < t.rows; k++ {
			if gap := t.at(i, i) - t.at(k, k); gap != 0 {
				row[k] /= gap
			} else {
				row[k] /= nudge
			}
		}
	}
	return x
}
