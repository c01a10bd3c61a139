package linalg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func eval(ctx context.Context, op string, attrs map[string]any, ins ...*tensor.Dense) ([]*tensor.Dense, error) {
	all := map[string]any{"T": ins[0].DType()}
	maps.Copy(all, attrs)
	sub, err := Kernels().Sub(op, all)
	if err != nil {
		return nil, err
	}
	return sub.Eval(ctx, 0, ins...)
}

func run(t *testing.T, op string, attrs map[string]any, ins ...*tensor.Dense) []*tensor.Dense {
	t.Helper()
	outs, err := eval(t.Context(), op, attrs, ins...)
	if err != nil {
		t.Fatalf("%s: %v", op, err)
	}
	return outs
}

// An algebra checks identities between matrices.
type algebra[T scalar] struct {
	*testing.T
	workspace[T]
	rng *rand.Rand
}

func newAlgebra[T scalar](t *testing.T) *algebra[T] {
	return &algebra[T]{t, workspace[T]{team: new(par.Team)}, rand.New(rand.NewPCG(1, 2))}
}

func (a *algebra[T]) random(rows, cols int) matrix[T] {
	m := a.zeros(rows, cols)
	for i := range m.data {
		m.data[i] = from[T](a.rng.NormFloat64(), a.rng.NormFloat64())
	}
	return m
}

func (m matrix[T]) dense() *tensor.Dense {
	t, _ := tensor.FromSlice(m.data, m.rows, m.cols)
	return t
}

// apply runs an op, and returns vectors as diagonal matrices.
func (a *algebra[T]) apply(op string, attrs map[string]any, ins ...*tensor.Dense) (outs []matrix[T]) {
	a.Helper()
	for _, out := range run(a.T, op, attrs, ins...) {
		data, m := tensor.MustData[T](out), a.zeros(out.Dim(0), out.Dim(-1))
		if out.Rank() == 2 {
			copy(m.data, data)
		}
		for i := 0; out.Rank() == 1 && i < len(data); i++ {
			m.set(i, i, data[i])
		}
		outs = append(outs, m)
	}
	return outs
}

// equal requires the product of the factors to be want.
func (a *algebra[T]) equal(what string, want matrix[T], factors ...matrix[T]) {
	a.Helper()
	got := a.clone(factors[0])
	for _, f := range factors[1:] {
		got = a.product(got, f)
	}
	if got.add(-1, want); !(got.maxAbs() < 1e-9*(1+want.maxAbs())) {
		a.Errorf("%s is off by %g", what, got.maxAbs())
	}
}

func (a *algebra[T]) orthonormal(what string, q matrix[T]) {
	a.Helper()
	a.equal(what, a.identity(q.cols, q.cols), a.adjoint(q), q)
}

func TestIdentities(t *testing.T) {
	for _, n := range []int{1, 5, 17, 67} {
		t.Run(fmt.Sprint("real ", n), func(t *testing.T) { newAlgebra[float64](t).checkSquare(n) })
		t.Run(fmt.Sprint("complex ", n), func(t *testing.T) { newAlgebra[complex128](t).checkSquare(n) })
	}
	for _, s := range [][3]int{{40, 9, 9}, {9, 40, 9}, {33, 21, 21}, {21, 33, 4}, {30, 30, 1}, {1, 20, 1}, {12, 12, 5}} {
		t.Run(fmt.Sprint("real ", s), func(t *testing.T) { newAlgebra[float64](t).checkRectangle(s[0], s[1], s[2]) })
		t.Run(fmt.Sprint("complex ", s), func(t *testing.T) { newAlgebra[complex128](t).checkRectangle(s[0], s[1], s[2]) })
	}
}

func (a *algebra[T]) checkSquare(n int) {
	m, b := a.random(n, n), a.random(n, 3)
	a.equal("inverse", a.identity(n, n), m, a.apply("MatrixInverse", nil, m.dense())[0])
	a.equal("solve", b, a.adjoint(m), a.apply("MatrixSolve", map[string]any{"adjoint": true}, m.dense(), b.dense())[0])

	gram := a.product(m, a.adjoint(m))
	gram.addDiagonal(1)
	l, root := a.apply("Cholesky", nil, gram.dense())[0], a.apply("MatrixSquareRoot", nil, gram.dense())[0]
	a.equal("Cholesky", gram, l, a.adjoint(l))
	a.equal("triangular solve", b, l, a.apply("MatrixTriangularSolve", nil, l.dense(), b.dense())[0])
	a.equal("square root", gram, root, root)
	eigen := a.apply("SelfAdjointEigV2", nil, gram.dense())
	a.equal("eigendecomposition", gram, eigen[1], eigen[0], a.adjoint(eigen[1]))
	a.orthonormal("eigenvectors", eigen[1])

	if isComplex[T]() {
		eigen = a.apply("Eig", map[string]any{"Tout": tensor.Complex128}, m.dense())
		a.equal("Eig", a.product(m, eigen[1]), eigen[1], eigen[0])
		a.equal("exp of log", m, a.apply("MatrixExponential", nil, a.apply("MatrixLogarithm", nil, m.dense())[0].dense())[0])
	}
}

func (a *algebra[T]) checkRectangle(rows, cols, rank int) {
	m := a.product(a.random(rows, rank), a.random(rank, cols))
	qr, svd := a.apply("Qr", nil, m.dense()), a.apply("Svd", nil, m.dense())
	a.equal("q·r", m, qr...)
	a.equal("u·s·vᴴ", m, svd[1], svd[0], a.adjoint(svd[2]))
	full := a.apply("Svd", map[string]any{"full_matrices": true}, m.dense())
	for _, q := range []matrix[T]{qr[0], svd[1], svd[2], full[1], full[2]} {
		a.orthonormal("a factor", q)
	}
	// A solution that lies in the row space is the shortest.
	x := a.product(a.adjoint(m), a.random(rows, 2))
	got := a.apply("MatrixSolveLs", map[string]any{"fast": false}, m.dense(), a.product(m, x).dense(), tensor.Scalar(0.0))
	a.equal("least squares", x, got[0])
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m := newAlgebra[complex128](t).random(40, 40).dense()
	for _, op := range []string{"MatrixInverse", "Cholesky", "Qr", "Svd", "SelfAdjointEigV2", "MatrixLogarithm"} {
		if _, err := eval(ctx, op, nil, m); !errors.Is(err, status.Cancelled) {
			t.Errorf("%s: got %v, want Cancelled", op, err)
		}
	}
}
