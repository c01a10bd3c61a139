package linalg

import (
	"math"

	"github.com/weft/weft/kernel"
)

// Matrices with fewer columns than jacobiColumns take the two-sided Jacobi method, which gives their singular vectors
// the signs and phases that TensorFlow's have.
const jacobiColumns = 16

// newSVD factors a into u·diag(s)·vᴴ, with s in descending order. A matrix that is not finite gives NaNs.
func newSVD[T scalar](n *kernel.Node) (kernel.Func, error) {
	vectors, full := n.Bool("compute_uv"), n.Bool("full_matrices")
	l := layout{inputs: 1, outputs: func(in []size) ([][]int, error) {
		rows, cols := in[0].rows, in[0].cols
		switch rank := min(rows, cols); {
		case !vectors:
			return [][]int{{rank}}, nil
		case full:
			return [][]int{{rank}, {rows, rows}, {cols, cols}}, nil
		default:
			return [][]int{{rank}, {rows, rank}, {cols, rank}}, nil
		}
	}}
	return batched(l, svd[T]), nil
}

func svd[T scalar](w *workspace[T], in, out []matrix[T]) error {
	a, s := in[0], out[0].data
	var u, v matrix[T] // Without vectors they have no rows, and rotating their columns does nothing.
	if len(out) > 1 {
		u, v = out[1], out[2]
	}
	if len(s) == 0 {
		u.addDiagonal(1)
		v.addDiagonal(1)
		return nil
	}
	factor, ok := a.normalize()
	if ok && a.cols < jacobiColumns {
		w.jacobiSVD(s, a, u, v)
	} else if ok {
		ok = w.bidiagonalSVD(s, a, u, v)
	}
	if !ok {
		for _, m := range out {
			m.fillNaN()
		}
		return nil
	}
	for i, x := range s {
		if x != 0 {
			u.column(i).scale(phase(x))
		}
		s[i] = fromReal[T](abs(x) * factor)
	}
	selectionSort(len(s), func(i int) float64 { return -re(s[i]) }, func(i, j int) {
		s[i], s[j] = s[j], s[i]
		u.swapColumns(i, j)
		v.swapColumns(i, j)
	})
	return nil
}

// jacobiSVD leaves s unordered and with any phases.
func (w *workspace[T]) jacobiSVD(s []T, a, u, v matrix[T]) {
	switch {
	case a.rows > a.cols:
		a = w.reduceToSquare(a, u, v)
	case a.rows < a.cols:
		a = w.adjoint(w.reduceToSquare(w.adjoint(a), v, u))
	default:
		u.addDiagonal(1)
		v.addDiagonal(1)
	}
	j := jacobi[T]{a: a, u: u, v: v, precision: 2 * w.epsilon}
	for i := range s {
		j.largest = max(j.largest, abs(a.at(i, i)))
	}
	for sweep, changed := 0, true; changed && sweep < maxSweeps*len(s); sweep++ {
		changed = false
		for p := range s {
			for q := range p {
				if j.coupled(p, q) {
					changed = true
					j.annihilate(p, q)
				}
			}
		}
	}
	for i := range s {
		s[i] = a.at(i, i)
	}
}

// reduceToSquare returns r, and sets u and the permutation v, so that the tall matrix a is u·r·vᴴ.
func (w *workspace[T]) reduceToSquare(a, u, v matrix[T]) matrix[T] {
	order := w.sequence(a.cols)
	hs := w.factorQR(a, order)
	if u.rows > 0 {
		u.copyFrom(w.unitary(hs, u.rows, u.cols))
		for j, i := range order {
			v.set(i, j, 1)
		}
	}
	return a.rowRange(0, a.cols)
}

// jacobi drives a to diagonal form while u·a·vᴴ stays the same.
type jacobi[T scalar] struct {
	a, u, v            matrix[T]
	precision, largest float64
}

func (j *jacobi[T]) coupled(p, q int) bool {
	j.largest = max(j.largest, abs(j.a.at(p, p)), abs(j.a.at(q, q)))
	return max(abs(j.a.at(p, q)), abs(j.a.at(q, p))) > max(tiny, j.precision*j.largest)
}

func (j *jacobi[T]) rotateRows(r rotation[T], p, q int) {
	r.rows(j.a, p, q)
	r.conj().columns(j.u, p, q)
}

// realByRow makes element (p, q) real by turning its row.
func (j *jacobi[T]) realByRow(p, q int) {
	if x := j.a.at(p, q); math.Abs(im(x)) > tiny {
		scale(j.a.row(p), conj(phase(x)))
		j.u.column(p).scale(phase(x))
	}
}

// makeReal makes the 2×2 block of rows and columns p and q real.
func (j *jacobi[T]) makeReal(p, q int) {
	if norm := fromReal[T](math.Hypot(abs(j.a.at(p, p)), abs(j.a.at(q, p)))); norm == 0 {
		j.realByRow(p, q)
	} else {
		j.rotateRows(rotation[T]{conj(j.a.at(p, p)) / norm, j.a.at(q, p) / norm}, p, q)
		if x := j.a.at(p, q); math.Abs(im(x)) > tiny {
			j.a.column(q).scale(conj(phase(x)))
			j.v.column(q).scale(conj(phase(x)))
		}
	}
	j.realByRow(q, q)
}

// annihilate zeroes elements (p, q) and (q, p): one rotation makes their block symmetric, and a second diagonal.
func (j *jacobi[T]) annihilate(p, q int) {
	if isComplex[T]() {
		if j.makeReal(p, q); !j.coupled(p, q) {
			return
		}
	}
	pp, pq, qp, qq := re(j.a.at(p, p)), re(j.a.at(p, q)), re(j.a.at(q, p)), re(j.a.at(q, q))
	c1, s1 := 1.0, 0.0
	if skew := qp - pq; math.Abs(skew) >= tiny {
		c1, s1, _ = givens(math.Copysign(1, skew)*(pp+qq), math.Abs(skew))
	}
	x, y, z := c1*pp+s1*qp, c1*pq+s1*qq, c1*qq-s1*pq
	c2, s2 := 1.0, 0.0
	if math.Abs(y) >= tiny {
		tau := (x - z) / (2 * math.Abs(y))
		root := math.Hypot(tau, 1)
		if tau <= 0 {
			root = -root
		}
		c2, s2, _ = givens(1, math.Copysign(1, y)/(tau+root))
	}
	j.rotateRows(realRotation[T](c1*c2-s1*s2, c1*s2+s1*c2), p, q)
	realRotation[T](c2, s2).columns(j.a, p, q)
	realRotation[T](c2, s2).columns(j.v, p, q)
	j.largest = max(j.largest, abs(j.a.at(p, p)), abs(j.a.at(q, q)))
}
