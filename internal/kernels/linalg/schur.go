package linalg

import (
	"math"
	"math/cmplx"
)

type (
	complexSpace  = workspace[complex128]
	complexMatrix = matrix[complex128]
)

func norm1(x complex128) float64 { return math.Abs(real(x)) + math.Abs(imag(x)) }

// schur overwrites a with the upper triangular t, and returns the unitary u, in a = u·t·uᴴ. It reports whether the
// shifted QR iteration converged to the given precision.
func schur(w *complexSpace, a complexMatrix, epsilon float64) (complexMatrix, bool) {
	n := a.rows
	factor, finite := a.normalize()
	if !finite {
		return a, false
	}
	u := w.unitary(w.hessenberg(a, false), n, n)
	splitsAbove := func(i int) bool {
		if norm1(a.at(i, i-1)) <= max(tiny, epsilon*(norm1(a.at(i-1, i-1))+norm1(a.at(i, i)))) {
			a.set(i, i-1, 0)
		}
		return a.at(i, i-1) == 0
	}
	for hi, steps, total := n-1, 0, 0; hi > 0; {
		if splitsAbove(hi) {
			hi, steps = hi-1, 0
			continue
		}
		if steps, total = steps+1, total+1; total > maxSweeps*n {
			return u, false
		}
		lo := hi - 1
		for lo > 0 && !splitsAbove(lo) {
			lo--
		}
		x, y := a.at(lo, lo)-schurShift(a, hi, steps), a.at(lo+1, lo)
		for i := lo; i < hi; i++ {
			w.team.Check()
			r := complexGivens(x, y)
			r.rows(a.corner(0, max(lo, i-1)), i, i+1)
			r.conj().columns(a.rowRange(0, min(i+2, hi)+1), i, i+1)
			r.conj().columns(u, i, i+1)
			if i > lo {
				a.set(i+1, i-1, 0)
			}
			if i+1 < hi {
				x, y = a.at(i+1, i), a.at(i+2, i)
			}
		}
	}
	a.scale(complex(factor, 0))
	return u, true
}

// complexGivens returns the rotation with a real cosine that takes (x, y) to (r, 0), where r is not left of zero.
func complexGivens(x, y complex128) rotation[complex128] {
	c, _, norm := givens(cmplx.Abs(x), cmplx.Abs(y))
	if norm == 0 {
		return rotation[complex128]{1, 0}
	}
	if real(x) < 0 {
		c, norm = -c, -norm
	}
	if x != 0 {
		y *= conj(phase(x))
	}
	return rotation[complex128]{complex(c, 0), y / complex(norm, 0)}
}

// schurShift returns the eigenvalue of the 2×2 block ending at row hi that is nearer to its last element, or now and
// then an unrelated number, to break cycles.
func schurShift(a complexMatrix, hi, steps int) complex128 {
	if steps%10 == 0 && hi > 1 {
		return complex(math.Abs(real(a.at(hi, hi-1)))+math.Abs(real(a.at(hi-1, hi-2))), 0)
	}
	last, cross := a.at(hi, hi), a.at(hi-1, hi)*a.at(hi, hi-1)
	half := (a.at(hi-1, hi-1) - last) / 2
	root := cmplx.Sqrt(half*half + cross)
	if norm1(half+root) < norm1(half-root) {
		return last + half + root
	}
	return last + half - root
}

// triangularFunction makes a solver of a function that overwrites an upper triangular matrix with its value.
func triangularFunction(f func(w *complexSpace, t complexMatrix)) solver[complex128] {
	return func(w *complexSpace, in, out []complexMatrix) error {
		u, ok := schur(w, in[0], 0x1p-52)
		if !ok {
			out[0].fillNaN()
			return nil
		}
		f(w, in[0])
		w.multiply(out[0], w.product(u, in[0]), w.adjoint(u))
		return nil
	}
}

// triangularRoot takes the principal square root, by the recurrence of Björck and Hammarling.
func triangularRoot(w *complexSpace, t complexMatrix) {
	for i := t.rows - 1; i >= 0; i-- {
		w.team.Check()
		row := t.row(i)
		row[i] = cmplx.Sqrt(row[i])
		for j := i + 1; j < t.rows; j++ {
			row[j] /= row[i] + t.at(j, j)
			axpy(row[j+1:], -row[j], t.row(j)[j+1:])
		}
	}
}

// realRoot is the square root of a real matrix, or NaNs if the principal one is not real.
func realRoot(w *complexSpace, in, out []complexMatrix) error {
	err := triangularFunction(triangularRoot)(w, in, out)
	limit := math.Sqrt(w.epsilon) * out[0].maxAbs()
	for _, x := range out[0].data {
		if math.Abs(imag(x)) > limit {
			out[0].fillNaN()
			break
		}
	}
	return err
}

// triangularLog takes square roots until t is near the identity, and there sums the series of 2·atanh((t−I)/(t+I)).
func triangularLog(w *complexSpace, t complexMatrix) {
	const maxRoots, radius, terms = 64, 0.25, 10
	z, roots := w.zeros(t.rows, t.rows), 0
	for ; ; roots++ {
		z.copyFrom(t)
		z.addDiagonal(-1)
		if z.sumSquares() < radius*radius {
			break
		}
		if roots == maxRoots { // Only a singular matrix stays away.
			t.fillNaN()
			return
		}
		triangularRoot(w, t)
	}
	t.addDiagonal(1)
	w.solveTriangular(t, upper, z)
	square, next := w.product(z, z), w.zeros(t.rows, t.rows)
	t.fill(0)
	for k := range terms {
		t.add(complex(math.Ldexp(2, roots)/float64(2*k+1), 0), z)
		w.multiply(next, z, square)
		z, next = next, z
	}
}

// exponential scales a until its norm is under 1, sums the Taylor series, and squares the result back.
func exponential[T scalar](w *workspace[T], in, out []matrix[T]) error {
	const terms = 18
	a := in[0]
	_, squarings := math.Frexp(math.Sqrt(a.sumSquares()))
	a.scale(fromReal[T](math.Ldexp(1, -max(squarings, 0))))
	sum, next := w.identity(a.rows, a.rows), w.zeros(a.rows, a.rows)
	for k := terms; k > 0; k-- {
		w.multiply(next, a, sum)
		next.scale(fromReal[T](1 / float64(k)))
		next.addDiagonal(1)
		sum, next = next, sum
	}
	for range squarings {
		w.multiply(next, sum, sum)
		sum, next = next, sum
	}
	out[0].copyFrom(sum)
	return nil
}
