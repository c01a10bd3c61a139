package linalg

import (
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
)

// newBandedSolve solves a triangular system whose diagonals are the rows of the first input, highest first.
// Superdiagonals are padded on the right, and subdiagonals on the left.
func newBandedSolve[T scalar](n *kernel.Node) (kernel.Func, error) {
	isLower, adjoint := n.Bool("lower"), n.Bool("adjoint")
	l := layout{inputs: 2, broadcast: true, outputs: func(in []size) ([][]int, error) {
		bands, rhs := in[0], in[1]
		if bands.rows == 0 || rhs.rows == 0 || rhs.cols == 0 || bands.cols != rhs.rows {
			return nil, args.Invalid("bands and rhs must be k×m and m×n and not empty, but are %d×%d and %d×%d",
				bands.rows, bands.cols, rhs.rows, rhs.cols)
		}
		return [][]int{{rhs.rows, rhs.cols}}, nil
	}}
	return batched(l, func(w *workspace[T], in, out []matrix[T]) error {
		bands, x := in[0], out[0]
		element := func(i, j int) T {
			if adjoint {
				i, j = j, i
			}
			band := i - j
			if !isLower {
				band += bands.rows - 1
			}
			if adjoint {
				return conj(bands.at(band, i))
			}
			return bands.at(band, i)
		}
		x.copyFrom(in[1])
		for step := range w.team.Each(x.rows, x.cols*bands.rows) {
			i, back := step, -1
			if isLower == adjoint {
				i, back = x.rows-1-step, 1
			}
			for k := 1; k <= min(step, bands.rows-1); k++ {
				axpy(x.row(i), -element(i, i+k*back), x.row(i+k*back))
			}
			if element(i, i) == 0 {
				return errSingular
			}
			scale(x.row(i), 1/element(i, i))
		}
		return nil
	}), nil
}

func tridiagonalProductLayout() layout {
	return layout{inputs: 4, outputs: func(in []size) ([][]int, error) {
		rhs := in[3]
		for i, s := range in[:3] {
			if s != (size{1, rhs.rows}) {
				return nil, args.Invalid("input %d must hold 1×%d diagonals, not %d×%d", i, rhs.rows, s.rows, s.cols)
			}
		}
		return [][]int{{rhs.rows, rhs.cols}}, nil
	}}
}

// tridiagonalProduct multiplies the matrix with the given super-, main and subdiagonal by a dense one.
func tridiagonalProduct[T scalar](_ *workspace[T], in, out []matrix[T]) error {
	for i := range out[0].rows {
		for j := max(i-1, 0); j < min(i+2, out[0].rows); j++ {
			axpy(out[0].row(i), in[1+i-j].data[i], in[3].row(j))
		}
	}
	return nil
}

// newTridiagonalSolve solves a system given by its super-, main and subdiagonal. A singular one gives NaNs, unless
// perturb_singular asks to raise small pivots instead.
func newTridiagonalSolve[T scalar](n *kernel.Node) (kernel.Func, error) {
	pivoting, perturb := n.Bool("partial_pivoting"), n.Bool("perturb_singular")
	if perturb && !pivoting {
		return nil, args.Invalid("perturb_singular needs partial_pivoting")
	}
	l := layout{inputs: 2, outputs: func(in []size) ([][]int, error) {
		diagonals, rhs := in[0], in[1]
		if diagonals != (size{3, rhs.rows}) {
			return nil, args.Invalid("diagonals must be 3×%d to match rhs, not %d×%d",
				rhs.rows, diagonals.rows, diagonals.cols)
		}
		return [][]int{{rhs.rows, rhs.cols}}, nil
	}}
	return batched(l, func(w *workspace[T], in, out []matrix[T]) error {
		x := out[0]
		x.copyFrom(in[1])
		u := eliminateTridiagonal(w, in[0], x, pivoting)
		if perturb {
			raisePivots(u, w.epsilon)
		}
		for i := x.rows - 1; i >= 0; i-- {
			if u.at(i, 0) == 0 {
				x.fillNaN()
				break
			}
			for k := 1; k < min(3, x.rows-i); k++ {
				axpy(x.row(i), -u.at(i, k), x.row(i+k))
			}
			scale(x.row(i), 1/u.at(i, 0))
		}
		return nil
	}), nil
}

// eliminateTridiagonal applies Gaussian elimination to x, and returns the three bands of the upper factor, a row of
// it in each row, starting from the diagonal.
func eliminateTridiagonal[T scalar](w *workspace[T], diagonals, x matrix[T], pivoting bool) matrix[T] {
	above, main, below := diagonals.row(0), diagonals.row(1), diagonals.row(2)
	above[x.rows-1] = 0
	u := w.zeros(x.rows, 3)
	current := [3]T{main[0], above[0]}
	for i := 1; i < x.rows; i++ {
		next := [3]T{below[i], main[i], above[i]}
		if pivoting && abs(next[0]) > abs(current[0]) {
			current, next = next, current
			x.swapRows(i-1, i)
		}
		copy(u.row(i-1), current[:])
		var factor T
		if current[0] != 0 {
			factor = next[0] / current[0]
		}
		axpy(x.row(i), -factor, x.row(i-1))
		current = [3]T{next[1] - factor*current[1], next[2] - factor*current[2]}
	}
	copy(u.row(x.rows-1), current[:])
	return u
}

// raisePivots moves pivots that are lost in rounding away from zero.
func raisePivots[T scalar](u matrix[T], epsilon float64) {
	least := epsilon * u.maxAbs()
	if least == 0 {
		least = epsilon
	}
	for i := range u.rows {
		if pivot := u.at(i, 0); abs(pivot) < least {
			u.set(i, 0, pivot+fromReal[T](math.Copysign(least, re(pivot))))
		}
	}
}
