package grad

import "math"

func addMath(t table) {
	addUnary(t)
	addBinary(t)
	addComplex(t)
	t.add(func(n *node) {
		for i := range n.dxs {
			n.dxs[i] = n.dys[0]
		}
	}, "AddN", "AccumulateNV2")
	t.add(linear(func(n *node, dy expr) expr { return dy.cast(n.in[0].dtype()) }), "Cast")
	t.add(linear(func(n *node, _ expr) expr { return n.in[0].zeros() }), "Sign")
	t.add(selectRule, "Select")
	t.add(func(n *node) {
		n.broadcast(1, func() expr { return n.dy(0).where(n.in[0], 0) })
		n.broadcast(2, func() expr { return n.dy(0).unless(n.in[0], 0) })
	}, "SelectV2")
	t.add(clipByValue, "ClipByValue")
	t.add(func(n *node) {
		n.want(0, func() expr { return n.in[1].op("Cross", n.dy(0)) })
		n.want(1, func() expr { return n.dy(0).op("Cross", n.in[0]) })
	}, "Cross")
	t.constant("Floor Ceil Round Rint FloorDiv TruncateDiv Range LinSpace ArgMax ArgMin")
}

// derivative returns the rule of y = f(x) from f′, which may be written in x and y.
func derivative(slope func(x, y expr) expr) rule {
	return linear(func(n *node, dy expr) expr { return dy.mul(slope(n.in[0], n.out[0]).conj()) })
}

// derivativeOp is derivative where f′ is another op.
func derivativeOp(opType string) rule {
	return derivative(func(x, _ expr) expr { return x.op(opType) })
}

func addUnary(t table) {
	t.add(linear(func(_ *node, dy expr) expr { return dy.neg() }), "Neg")
	t.add(derivativeOp("Sign"), "Abs")
	t.add(derivative(func(x, _ expr) expr { return x.mul(2) }), "Square")
	t.add(derivative(func(_, y expr) expr { return y }), "Exp")
	t.add(derivativeOp("Exp"), "Expm1")
	t.add(derivativeOp("Reciprocal"), "Log")
	t.add(derivative(func(x, _ expr) expr { return x.add(1).inverse() }), "Log1p")
	t.add(derivativeOp("Cos"), "Sin")
	t.add(derivative(func(x, _ expr) expr { return x.op("Sin").neg() }), "Cos")
	t.add(derivative(func(_, y expr) expr { return y.square().add(1) }), "Tan")
	t.add(derivativeOp("Cosh"), "Sinh")
	t.add(derivativeOp("Sinh"), "Cosh")
	t.add(derivative(func(x, _ expr) expr { return x.square().from(1).op("Rsqrt") }), "Asin")
	t.add(derivative(func(x, _ expr) expr { return x.square().from(1).op("Rsqrt").neg() }), "Acos")
	t.add(derivative(func(x, _ expr) expr { return x.square().add(1).inverse() }), "Atan")
	t.add(derivative(func(_, y expr) expr { return y.op("Cosh").inverse() }), "Asinh")
	t.add(derivative(func(_, y expr) expr { return y.op("Sinh").inverse() }), "Acosh")
	t.add(derivative(func(x, _ expr) expr { return x.square().from(1).inverse() }), "Atanh")

	addFromOutput(t, "Reciprocal", true, func(y expr) expr { return y.mul(-2) })
	addFromOutput(t, "Inv", true, func(y expr) expr { return y.mul(-2) })
	addFromOutput(t, "Sqrt", true, func(y expr) expr { return y.square().inverse().mul(-0.5) })
	addFromOutput(t, "Rsqrt", true, func(y expr) expr { return y.square().mul(-1.5) })
	addFromOutput(t, "Tanh", false, func(y expr) expr { return y.mul(-2) })
	addFromOutput(t, "Sigmoid", false, func(y expr) expr { return y.mul(-2).add(1) })
}

// addFromOutput adds an op whose derivative is a function k of its output, and the op that computes dy·k(y) for it, or
// dy·conj(k(y)) if it conjugates. slope is k′.
func addFromOutput(t table, name string, conjugates bool, slope func(y expr) expr) {
	backward := name + "Grad"
	t.add(linear(func(n *node, dy expr) expr {
		if conjugates {
			return n.out[0].op(backward, dy)
		}
		return n.out[0].conj().op(backward, dy)
	}), name)
	t.add(func(n *node) {
		y, g := n.in[0], n.dy(0)
		n.want(0, func() expr {
			if conjugates {
				return n.in[1].mul(g.mul(slope(y)).conj())
			}
			return g.mul(n.in[1].mul(slope(y)).conj())
		})
		n.want(1, func() expr { return y.conj().op(backward, g) })
	}, backward)
}

// A partial computes the gradient of one operand of z = f(x, y), in the shape of z.
type partial func(dz, x, y, z expr) expr

// binary returns the rule of an op that broadcasts. A nil partial gives its operand no gradient.
func binary(partials ...partial) rule {
	return func(n *node) {
		for i, p := range partials {
			if p != nil {
				n.broadcast(i, func() expr { return p(n.dy(0), n.in[0], n.in[1], n.out[0]) })
			}
		}
	}
}

func swapped(p partial) partial { return func(dz, x, y, z expr) expr { return p(dz, y, x, z) } }

func negated(p partial) partial { return func(dz, x, y, z expr) expr { return p(dz, x, y, z).neg() } }

func unchanged(dz, _, _, _ expr) expr { return dz }

func times(dz, _, y, _ expr) expr { return dz.mul(y.conj()) }

func quotient(divide string) (byDividend, byDivisor partial) {
	return func(dz, _, y, _ expr) expr { return dz.op(divide, y.conj()) },
		func(dz, _, y, z expr) expr { return dz.mul(z.op(divide, y).conj()).neg() }
}

func addBinary(t table) {
	t.add(binary(unchanged, unchanged), "Add", "AddV2")
	t.add(binary(unchanged, negated(unchanged)), "Sub")
	t.add(binary(unchanged, func(dz, _, _, _ expr) expr { return dz.zeros() }), "NextAfter")
	t.add(binary(times, swapped(times)), "Mul")
	t.add(binary(
		func(dz, _, y, _ expr) expr { return dz.op("MulNoNan", y.conj()) },
		func(dz, x, _, _ expr) expr { return x.conj().op("MulNoNan", dz) }), "MulNoNan")
	for _, name := range []string{"Div", "RealDiv", "DivNoNan"} {
		t.add(binary(quotient(name)), name)
	}
	t.add(binary(unchanged, func(dz, x, y, _ expr) expr { return dz.mul(x.op("FloorDiv", y)).neg() }), "FloorMod")
	difference := func(dz, x, y, _ expr) expr { return dz.real().mul(2).mul(x.sub(y)) }
	t.add(binary(difference, negated(difference)), "SquaredDifference")
	t.add(binary(powerBase, powerExponent), "Pow")
	t.add(extremum("GreaterEqual"), "Maximum")
	t.add(extremum("LessEqual"), "Minimum")
	angle := func(dz, x, y, _ expr) expr { return dz.mul(y).div(x.square().add(y.square())) }
	t.add(binary(angle, negated(swapped(angle))), "Atan2")

	// These are zero wherever x is, whatever y is.
	byX := func(name string) partial {
		return func(dz, x, y, _ expr) expr { return dz.mul(x.with("NotEqual", 0).cast(x.dtype()).op(name, y).conj()) }
	}
	t.add(binary(byX("Xlogy"), func(dz, x, y, _ expr) expr { return dz.mul(x.op("Xdivy", y).conj()) }), "Xlogy")
	t.add(binary(byX("Xlog1py"),
		func(dz, x, y, _ expr) expr { return dz.mul(x.op("Xdivy", y.add(1)).conj()) }), "Xlog1py")
	t.add(binary(byX("Xdivy"),
		func(dz, x, y, _ expr) expr { return dz.mul(x.op("Xdivy", y.square()).conj()).neg() }), "Xdivy")
}

func powerBase(dz, x, y, _ expr) expr { return dz.mul(y.mul(x.op("Pow", y.sub(1))).conj()) }

// powerExponent is zero where the logarithm of the base does not exist.
func powerExponent(dz, x, _, z expr) expr {
	test := "Greater"
	if x.dtype().IsComplex() {
		test = "NotEqual"
	}
	return dz.mul(z.mul(x.where(x.with(test, 0), 1).log()).conj())
}

// extremum gives ties to the first operand.
func extremum(firstWins string) rule {
	return binary(
		func(dz, x, y, _ expr) expr { return dz.where(x.op(firstWins, y), 0) },
		func(dz, x, y, _ expr) expr { return dz.unless(x.op(firstWins, y), 0) })
}

func selectRule(n *node) {
	dy := n.dy(0)
	zeros := dy.zeros()
	n.want(1, func() expr { return n.in[0].op("Select", dy, zeros) })
	n.want(2, func() expr { return n.in[0].op("Select", zeros, dy) })
}

func clipByValue(n *node) {
	dy, below, above := n.dy(0), n.in[0].op("Less", n.in[1]), n.in[0].op("Greater", n.in[2])
	n.broadcast(0, func() expr { return dy.unless(below.op("LogicalOr", above), 0) })
	n.broadcast(1, func() expr { return dy.where(below, 0) })
	n.broadcast(2, func() expr { return dy.where(above, 0) })
}

func addComplex(t table) {
	imaginary := func(n *node, x expr) expr { return n.op("Complex", x.lift(0), x, attrs{"Tout": n.in[0].dtype()}) }
	t.add(adjointOp("Conj"), "Conj")
	t.add(linear(func(n *node, dy expr) expr { return dy.cast(n.in[0].dtype()) }), "Real")
	t.add(linear(imaginary), "Imag")
	t.add(linear(func(n *node, dy expr) expr { return imaginary(n, dy).div(n.in[0].conj()) }), "Angle")
	t.add(linear(func(n *node, dy expr) expr {
		z := n.in[0]
		return z.mul(dy.op("DivNoNan", n.out[0]).cast(z.dtype()))
	}), "ComplexAbs")
	part := func(name string) partial {
		return func(dz, x, _, _ expr) expr { return dz.op(name, attrs{"Tout": x.dtype()}) }
	}
	t.add(binary(part("Real"), part("Imag")), "Complex")
}

func addSpecial(t table) {
	bell := func(x expr, scale float64) expr { return x.square().neg().exp().mul(scale) }
	t.add(derivative(func(x, _ expr) expr { return bell(x, 2/math.SqrtPi) }), "Erf")
	t.add(derivative(func(x, _ expr) expr { return bell(x, -2/math.SqrtPi) }), "Erfc")
	t.add(derivative(func(_, y expr) expr { return y.square().exp().mul(math.SqrtPi / 2) }), "Erfinv")
	t.add(derivative(func(_, y expr) expr { return y.square().mul(0.5).exp().mul(math.Sqrt2 * math.SqrtPi) }), "Ndtri")
	t.add(derivativeOp("Digamma"), "Lgamma")
	t.add(derivative(func(x, _ expr) expr { return x.lift(1).op("Polygamma", x) }), "Digamma")
	t.add(derivative(func(x, y expr) expr { return x.mul(y).mul(-2).add(1) }), "Dawsn")
	t.add(derivative(func(x, _ expr) expr { return x.exp().div(x) }), "Expint")
	t.add(derivative(func(x, _ expr) expr { return x.square().mul(math.Pi / 2).op("Cos") }), "FresnelCos")
	t.add(derivative(func(x, _ expr) expr { return x.square().mul(math.Pi / 2).op("Sin") }), "FresnelSin")
	t.add(derivative(func(x, _ expr) expr { return x.log().div(x.from(1)).unless(x.with("Equal", 1), -1) }), "Spence")
	addBessel(t)

	t.add(binary(nil, func(dz, a, x, _ expr) expr { return dz.mul(a.add(1).op("Polygamma", x)) }), "Polygamma")
	t.add(binary(nil, func(dz, x, q, _ expr) expr { return dz.mul(x.neg()).mul(x.add(1).op("Zeta", q)) }), "Zeta")
	byShape := func(dz, a, x, _ expr) expr { return dz.mul(a.op("IgammaGradA", x)) }
	density := func(dz, a, x, _ expr) expr { return dz.mul(a.sub(1).op("Xlogy", x).sub(x).sub(a.op("Lgamma")).exp()) }
	t.add(binary(byShape, density), "Igamma")
	t.add(binary(negated(byShape), negated(density)), "Igammac")
	t.add(func(n *node) {
		a, b, x := n.in[0], n.in[1], n.in[2]
		n.broadcast(2, func() expr {
			logBeta := a.op("Lgamma").add(b.op("Lgamma")).sub(a.add(b).op("Lgamma"))
			return n.dy(0).mul(a.sub(1).op("Xlogy", x).add(b.sub(1).op("Xlog1py", x.neg())).sub(logBeta).exp())
		})
	}, "Betainc")
}

func addBessel(t table) {
	// ratio is y/x for the functions of order 1 that are x/2 near 0.
	ratio := func(x, y expr) expr { return y.op("DivNoNan", x).unless(x.with("Equal", 0), 0.5) }
	t.add(derivativeOp("BesselI1"), "BesselI0")
	t.add(derivative(func(x, y expr) expr { return x.op("BesselI0").sub(ratio(x, y)) }), "BesselI1")
	t.add(derivative(func(x, y expr) expr { return x.op("BesselI1e").sub(x.op("Sign").mul(y)) }), "BesselI0e")
	t.add(derivative(func(x, y expr) expr {
		return x.op("BesselI0e").sub(x.op("Sign").mul(y)).sub(ratio(x, y))
	}), "BesselI1e")
	for _, kind := range []string{"BesselJ", "BesselY", "BesselK"} {
		t.add(derivative(func(x, _ expr) expr { return x.op(kind + "1").neg() }), kind+"0")
	}
	t.add(derivative(func(x, y expr) expr { return x.op("BesselJ0").sub(ratio(x, y)) }), "BesselJ1")
	t.add(derivative(func(x, y expr) expr { return x.op("BesselY0").sub(y.div(x)) }), "BesselY1")
	t.add(derivative(func(x, y expr) expr { return x.op("BesselK0").add(y.div(x)).neg() }), "BesselK1")
	t.add(derivative(func(x, y expr) expr { return y.sub(x.op("BesselK1e")) }), "BesselK0e")
	t.add(derivative(func(x, y expr) expr { return y.sub(y.div(x)).sub(x.op("BesselK0e")) }), "BesselK1e")
}
