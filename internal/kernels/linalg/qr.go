package linalg

import (
	"errors"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
)

// A reflector is the Householder matrix H = I − τ·v·vᴴ. It acts on the last len(v) coordinates.
type reflector[T scalar] struct {
	v   []T
	tau T
}

// reflect returns the reflector that takes a column to (β, 0, …), with β real and of the sign opposite to the first
// element's, and overwrites the column with that.
func (w *workspace[T]) reflect(x matrix[T]) reflector[T] {
	h := reflector[T]{v: w.numbers.take(x.rows)}
	h.v[0] = 1
	head, tail := x.at(0, 0), x.corner(1, 0).sumSquares()
	beta := re(head)
	if !(tail <= tiny && im(head)*im(head) <= tiny) {
		if beta = math.Sqrt(abs2(head) + tail); re(head) >= 0 {
			beta = -beta
		}
		factor := 1 / (head - fromReal[T](beta))
		for i := 1; i < x.rows; i++ {
			h.v[i] = x.at(i, 0) * factor
		}
		h.tau = conj(1 - head/fromReal[T](beta))
	}
	x.fill(0)
	x.set(0, 0, fromReal[T](beta))
	return h
}

func (h reflector[T]) adjoint() reflector[T] { return reflector[T]{h.v, conj(h.tau)} }

// reflectRows overwrites m with H·m.
func (w *workspace[T]) reflectRows(h reflector[T], m matrix[T]) {
	w.team.Check()
	if h.tau == 0 || m.cols == 0 {
		return
	}
	m = m.corner(m.rows-len(h.v), 0)
	bar, sums := w.conjugated(h, m.cols)
	if worthProduct(m) {
		w.multiply(asRow(sums), asRow(bar), m)
	} else {
		for i := range m.eachRow() {
			axpy(sums, bar[i], m.row(i))
		}
	}
	scale(sums, -h.tau)
	w.addOuterProduct(m, h.v, sums)
}

// reflectColumns overwrites m with m·H.
func (w *workspace[T]) reflectColumns(h reflector[T], m matrix[T]) {
	if h.tau == 0 || m.rows == 0 {
		return
	}
	m = m.corner(0, m.cols-len(h.v))
	bar, sums := w.conjugated(h, m.rows)
	if worthProduct(m) {
		w.multiply(asColumn(sums), m, asColumn(h.v))
	} else {
		for i := range m.eachRow() {
			for j, x := range m.row(i) {
				sums[i] += x * h.v[j]
			}
		}
	}
	scale(sums, -h.tau)
	w.addOuterProduct(m, sums, bar)
}

// conjugated returns the conjugate of h's vector and n zeros, in memory that the next call reuses.
func (w *workspace[T]) conjugated(h reflector[T], n int) (bar, zeros []T) {
	w.line = append(w.line[:0], make([]T, len(h.v)+n)...)
	for i, x := range h.v {
		w.line[i] = conj(x)
	}
	return w.line[:len(h.v)], w.line[len(h.v):]
}

// unitary returns the first cols columns of H₀ᴴ·H₁ᴴ·…, of the given order.
func (w *workspace[T]) unitary(hs []reflector[T], order, cols int) matrix[T] {
	q := w.identity(order, cols)
	for k := len(hs) - 1; k >= 0; k-- {
		w.reflectRows(hs[k].adjoint(), q.corner(0, min(order-len(hs[k].v), cols)))
	}
	return q
}

// factorQR overwrites a with r. Given a permutation to update, it takes the longest remaining column at each step.
func (w *workspace[T]) factorQR(a matrix[T], order []int) []reflector[T] {
	hs, sums := make([]reflector[T], 0, min(a.rows, a.cols)), w.numbers.take(a.cols)
	for k := range cap(hs) {
		if order != nil {
			best := k + longestColumn(a.corner(k, k), sums)
			a.swapColumns(k, best)
			order[k], order[best] = order[best], order[k]
		}
		hs = append(hs, w.reflect(a.corner(k, k).column(0)))
		w.reflectRows(hs[k], a.corner(0, k+1))
	}
	return hs
}

func longestColumn[T scalar](a matrix[T], sums []T) int {
	clear(sums)
	for i := range a.eachRow() {
		for j, x := range a.row(i) {
			sums[j] += x * conj(x)
		}
	}
	best := 0
	for j := range a.cols {
		if re(sums[j]) > re(sums[best]) {
			best = j
		}
	}
	return best
}

// newQR factors a into a unitary q and an upper triangular r with a real diagonal.
func newQR[T scalar](n *kernel.Node) (kernel.Func, error) {
	full := n.Bool("full_matrices")
	l := layout{inputs: 1, outputs: func(in []size) ([][]int, error) {
		rows, cols := in[0].rows, in[0].cols
		if full {
			return [][]int{{rows, rows}, {rows, cols}}, nil
		}
		return [][]int{{rows, min(rows, cols)}, {min(rows, cols), cols}}, nil
	}}
	return batched(l, func(w *workspace[T], in, out []matrix[T]) error {
		out[0].copyFrom(w.unitary(w.factorQR(in[0], nil), out[0].rows, out[0].cols))
		out[1].copyFrom(in[0])
		return nil
	}), nil
}

// newSolveLeastSquares minimises |a·x − b|² + λ·|x|² through the normal equations or, unless fast, ignores λ and gives
// the shortest minimiser whatever the rank of a.
func newSolveLeastSquares[T scalar](n *kernel.Node) (kernel.Func, error) {
	fast := n.Bool("fast")
	return func(c *kernel.Call) error {
		lambda, err := args.Scalar[float64](c.In(2), "l2_regularizer")
		if err != nil {
			return err
		}
		if !(lambda >= 0) {
			return args.Invalid("l2_regularizer must not be negative, but is %v", lambda)
		}
		return batched(system(false, false), func(w *workspace[T], in, out []matrix[T]) error {
			switch {
			case in[0].rows == 0:
			case fast:
				return w.solveNormalEquations(out[0], in[0], in[1], lambda)
			default:
				w.solveMinimumNorm(out[0], in[0], in[1])
			}
			return nil
		})(c)
	}, nil
}

func (w *workspace[T]) solveNormalEquations(x, a, b matrix[T], lambda float64) error {
	ah, tall := w.adjoint(a), a.rows >= a.cols
	var gram matrix[T]
	if tall {
		gram, b = w.product(ah, a), w.product(ah, b)
	} else {
		gram = w.product(a, ah)
	}
	gram.addDiagonal(fromReal[T](lambda))
	if !w.factorCholesky(gram) {
		return errors.New("it does not have full rank; set fast to false, or raise l2_regularizer")
	}
	w.solveTriangular(w.adjoint(gram), lower, b)
	w.solveTriangular(gram, upper, b)
	if tall {
		x.copyFrom(b)
	} else {
		w.multiply(x, ah, b)
	}
	return nil
}

// solveMinimumNorm uses a complete orthogonal decomposition.
func (w *workspace[T]) solveMinimumNorm(x, a, b matrix[T]) {
	order := w.sequence(a.cols)
	hs, rank := w.factorQR(a, order), 0
	threshold := abs(a.at(0, 0)) * w.epsilon * float64(len(hs))
	for ; rank < len(hs) && !(abs(a.at(rank, rank)) <= threshold); rank++ {
		w.reflectRows(hs[rank], b)
	}
	if rank == 0 {
		return
	}
	y, t := b.rowRange(0, rank), w.adjoint(a.rowRange(0, rank))
	z := w.unitary(w.factorQR(t, nil), a.cols, rank)
	w.solveTriangular(w.adjoint(t.rowRange(0, rank)), lower, y)
	y = w.product(z, y)
	for i, target := range order {
		copy(x.row(target), y.row(i))
	}
}
