package grad

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
)

func addLinalg(t table) {
	t.add(linear(func(n *node, dy expr) expr {
		y := n.out[0]
		dx := y.adjointTimes(dy).timesAdjoint(y).neg()
		if n.Bool("adjoint") {
			return dx.adjoint()
		}
		return dx
	}), "MatrixInverse")
	t.add(linear(func(n *node, dy expr) expr {
		return byLogDeterminant(n.in[0], dy.mul(n.out[0].conj()))
	}), "MatrixDeterminant")
	t.add(func(n *node) { // the outputs are exp(i·Im log det) and Re log det
		turn := n.dy(0).mul(n.out[0].conj())
		n.set(0, byLogDeterminant(n.in[0], n.dy(1).real().add(turn.sub(turn.real()))))
	}, "LogMatrixDeterminant")
	t.add(solver(func(_ *node, da expr) expr { return da }), "MatrixSolve")
	t.add(solver(func(n *node, da expr) expr {
		if n.Bool("lower") {
			return da.lower()
		}
		return da.op("MatrixBandPart", 0, -1)
	}), "MatrixTriangularSolve")
	t.add(solver(bands), "BandedTriangularSolve")
	t.add(leastSquares, "MatrixSolveLs")
	t.add(linear(squareRoot), "MatrixSquareRoot")
	t.add(tridiagonalProduct, "TridiagonalMatMul")
	t.add(tridiagonalSolve, "TridiagonalSolve")
	t.add(linear(cholesky), "Cholesky")
	t.add(qr, "Qr")
	t.add(hermitianEig, "SelfAdjointEigV2")
	t.add(eig, "Eig")
	t.add(svd, "Svd")
}

// These work on batches of matrices.

func (x expr) times(y expr) expr        { return x.op("BatchMatMulV2", y) }
func (x expr) timesAdjoint(y expr) expr { return x.op("BatchMatMulV2", y, attrs{"adj_y": true}) }
func (x expr) adjointTimes(y expr) expr { return x.op("BatchMatMulV2", y, attrs{"adj_x": true}) }
func (x expr) lower() expr              { return x.op("MatrixBandPart", -1, 0) }
func (x expr) diagonal() expr           { return x.op("MatrixDiagPart") }

func (x expr) adjoint() expr {
	rank := x.rank()
	return x.op("ConjugateTranspose", x.b.vector(x.b.iota(rank.sub(2)), rank.sub(1), rank.sub(2)))
}

// identity returns the identity matrix that x can be multiplied by on the right.
func (x expr) identity() expr { return x.b.vector(x.dim(-1)).op("Fill", x.lift(1)).op("MatrixDiag") }

// lowerHalf is the lower triangle with half the diagonal.
func (x expr) lowerHalf() expr { return x.op("MatrixSetDiag", x.diagonal().mul(0.5)).lower() }

// cut splits axis -1 or -2 of x at a position.
func (x expr) cut(axis int, at any) (first, second expr) {
	first = x.op("SplitV", x.b.vector(at, -1), axis, attrs{"num_split": 2})
	return first, first.output(1)
}

// byLogDeterminant scales the gradient of log det a.
func byLogDeterminant(a, scale expr) expr {
	return a.op("MatrixInverse", attrs{"adjoint": true}).mul(scale.expand(-1).expand(-1))
}

// solver returns the rule of an op that solves a·x = b. stored picks from the gradient of a full matrix the elements
// that the op reads.
func solver(stored func(n *node, da expr) expr) rule {
	return func(n *node) {
		a, x := n.in[0], n.out[0]
		db := n.like(n.forward.Type(), a, n.dy(0), attrs{"adjoint": !n.Bool("adjoint")})
		n.want(0, func() expr {
			if n.Bool("adjoint") {
				return stored(n, x.timesAdjoint(db).neg()).sumBatchTo(a)
			}
			return stored(n, db.timesAdjoint(x).neg()).sumBatchTo(a)
		})
		n.want(1, func() expr { return db.sumBatchTo(n.in[1]) })
	}
}

func bands(n *node, da expr) expr {
	count := n.in[0].dim(-2)
	k := n.vector(0, count.sub(1))
	if n.Bool("lower") {
		k = n.vector(count.from(1), 0)
	}
	return da.op("MatrixDiagPartV3", k, da.lift(0), attrs{"align": "LEFT_RIGHT"}).
		reshape(da.shape().before(-2), count, da.dim(-1))
}

// leastSquares differentiates x = (aᴴa + λ)⁻¹aᴴb if a is tall, and x = aᴴ(aaᴴ + λ)⁻¹b if it is wide.
func leastSquares(n *node) {
	if !n.Bool("fast") {
		n.unimplemented("it has a gradient only if fast is set")
	}
	dx := n.dy(0)
	branch := func(wide bool) op.Branch {
		return func(s *op.Scope) []graph.Tensor {
			in := builder{s}.wrapAll(unwrap([]expr{n.in[0], n.in[1], n.in[2], n.out[0], dx}))
			a, b, lambda, x, dx := in[0], in[1], in[2].cast(dx.dtype()), in[3], in[4]
			solve := func(gram, rhs expr) expr { return gram.add(gram.identity().mul(lambda)).op("MatrixSolve", rhs) }
			if wide {
				gram := a.timesAdjoint(a)
				db := solve(gram, a.times(dx))
				return unwrap([]expr{solve(gram, b).timesAdjoint(dx.sub(a.adjointTimes(db))).sub(db.timesAdjoint(x)), db})
			}
			z := solve(a.adjointTimes(a), dx)
			db := a.times(z)
			return unwrap([]expr{b.sub(a.times(x)).timesAdjoint(z).sub(db.timesAdjoint(x)), db})
		}
	}
	a := n.in[0]
	if rows, columns := a.staticDim(-2), a.staticDim(-1); rows >= 0 && columns >= 0 {
		copy(n.dxs, gradients(branch(rows < columns)(n.s)))
	} else {
		copy(n.dxs, gradients(op.If(n.s, a.dim(-2).op("Less", a.dim(-1)).Tensor, branch(true), branch(false))))
	}
}

// squareRoot solves yᴴ·dx + dx·yᴴ = dy as one linear system in the elements of dx.
func squareRoot(n *node, dy expr) expr {
	y := n.out[0]
	batch, size := y.shape().before(-2), y.dim(-1)
	left := func(m expr) expr { return m.expand(-2).expand(-1) }
	right := func(m expr) expr { return m.expand(-2).expand(-4) }
	system := left(y.adjoint()).mul(right(y.identity())).add(left(y.identity()).mul(right(y.conj())))
	count := size.mul(size)
	return system.reshape(batch, count, count).op("MatrixSolve", dy.reshape(batch, count, 1)).reshape(y.shape())
}

// next and previous shift x by one along axis -1 or -2, and fill with zeros.
func (x expr) next(axis int) expr {
	first, rest := x.cut(axis, x.dim(axis).with("Minimum", 1))
	return x.b.concat(axis, rest, first.zeros())
}

func (x expr) previous(axis int) expr {
	rest, last := x.cut(axis, x.dim(axis).sub(1).with("Maximum", 0))
	return x.b.concat(axis, last.zeros(), rest)
}

// tridiagonalOuter returns the diagonals of u·vᴴ above, on and below the main one, each as one row.
func tridiagonalOuter(u, v expr) []expr {
	v = v.conj()
	rows := []expr{v.next(-2), v, v.previous(-2)}
	for i, shifted := range rows {
		rows[i] = u.mul(shifted).sum(-1).expand(-2)
	}
	return rows
}

func tridiagonalAdjoint(above, on, below expr) []expr {
	return []expr{below.next(-1).conj(), on.conj(), above.previous(-1).conj()}
}

func tridiagonalProduct(n *node) {
	dy := n.dy(0)
	copy(n.dxs, gradients(unwrap(tridiagonalOuter(dy, n.in[3]))))
	n.want(3, func() expr {
		adjoint := tridiagonalAdjoint(n.in[0], n.in[1], n.in[2])
		return adjoint[0].op("TridiagonalMatMul", adjoint[1], adjoint[2], dy)
	})
}

func tridiagonalSolve(n *node) {
	rows := n.op("Split", -2, n.in[0], attrs{"num_split": 3})
	db := n.like("TridiagonalSolve", n.concat(-2, tridiagonalAdjoint(rows, rows.output(1), rows.output(2))...), n.dy(0))
	n.want(0, func() expr { return n.concat(-2, tridiagonalOuter(db, n.out[0])...).neg() })
	n.set(1, db)
}
