package grad

// Each rule here comes from differentiating the identity that defines the factors, and solving for the parts of their
// differentials that the constraints (triangular, unitary, diagonal) leave free.

// cholesky returns a Hermitian gradient, as TensorFlow does, although the op reads only the lower triangle.
func cholesky(n *node, dy expr) expr {
	l := n.out[0]
	divide := func(m expr) expr { return l.op("MatrixTriangularSolve", m, attrs{"adjoint": true}) }
	dx := divide(divide(l.adjointTimes(dy).lowerHalf()).adjoint())
	return dx.add(dx.adjoint()).mul(0.5)
}

// qr splits a wide matrix as [x y] = q·[u v] with a square u. For any other, y and v are empty.
func qr(n *node) {
	a, q := n.in[0], n.out[0]
	if columns := a.staticDim(-1); n.Bool("full_matrices") && columns >= 0 && a.staticDim(-2) > columns {
		n.unimplemented("with full_matrices it has no gradient for matrices with more rows than columns")
	}
	rank := q.dim(-1)
	_, y := a.cut(-1, rank)
	u, _ := n.out[1].cut(-1, rank)
	du, dv := n.dy(1).cut(-1, rank)
	dq := n.dy(0).add(y.timesAdjoint(dv))
	half := u.timesAdjoint(du).sub(dq.adjointTimes(q)).lowerHalf()
	dx := u.op("MatrixTriangularSolve", dq.add(q.times(half.add(half.adjoint()))).adjoint(), attrs{"lower": false}).adjoint()
	n.set(0, n.concat(-1, dx, q.times(dv)))
}

// gaps returns the matrix of e[j] - e[i].
func gaps(e expr) expr { return e.expand(-2).sub(e.expand(-1)) }

// eigenvectors returns the op's eigenvalues and vectors, which it computes if the op did not.
func eigenvectors(n *node) (e, v expr) {
	if n.Bool("compute_v") {
		return n.out[0], n.out[1]
	}
	e = n.like(n.forward.Type(), n.in[0], attrs{"compute_v": true})
	return e, e.output(1)
}

// hermitianEig folds the gradient into the lower triangle, which is all that the op reads.
func hermitianEig(n *node) {
	e, v := eigenvectors(n)
	inner := n.dy(0).real().op("MatrixDiag")
	if n.Bool("compute_v") && n.has(1) {
		inner = inner.add(v.adjointTimes(n.dy(1)).op("DivNoNan", gaps(e)))
	}
	dx := v.times(inner).timesAdjoint(v)
	n.set(0, dx.add(dx.adjoint()).lowerHalf())
}

func eig(n *node) {
	e, v := eigenvectors(n)
	inner := n.dy(0).op("MatrixDiag")
	if n.Bool("compute_v") && n.has(1) {
		turn := v.adjointTimes(n.dy(1))
		stretch := v.adjointTimes(v).mul(turn.diagonal().real().expand(-2)) // the vectors keep unit length
		inner = inner.add(turn.sub(stretch).op("DivNoNan", gaps(e).conj()))
	}
	n.set(0, v.op("MatrixSolve", inner.timesAdjoint(v), attrs{"adjoint": true}).cast(n.in[0].dtype()))
}

func svd(n *node) {
	ds := n.dy(0).real()
	if !n.Bool("compute_uv") {
		s := n.in[0].op("Svd", attrs{"compute_uv": true})
		n.set(0, s.output(1).mul(ds.expand(-2)).timesAdjoint(s.output(2)))
		return
	}
	s := n.out[0]
	// side returns the leading singular vectors, the part of their gradient that turns them among themselves, and the
	// part that tilts them out of their span.
	side := func(o int) (w, turn, tilt expr) {
		w, spare := n.out[o].cut(-1, s.dim(-1))
		dw, dSpare := n.dy(o).cut(-1, s.dim(-1))
		turn = w.adjointTimes(dw)
		tilt = dw.sub(w.times(turn)).sub(spare.times(dSpare.adjointTimes(w)))
		return w, turn.sub(turn.adjoint()), tilt.op("DivNoNan", s.expand(-2))
	}
	u, turnU, tiltU := side(1)
	v, turnV, tiltV := side(2)
	phase := turnU.diagonal().mul(0.5).op("DivNoNan", s) // zero for real matrices
	inner := turnU.mul(s.expand(-2)).add(turnV.mul(s.expand(-1))).op("DivNoNan", gaps(s.square())).
		op("MatrixSetDiag", ds.add(phase))
	n.set(0, u.times(inner).add(tiltU).timesAdjoint(v).add(u.timesAdjoint(tiltV)))
}
