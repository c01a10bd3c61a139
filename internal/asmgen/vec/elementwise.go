package main

import "github.com/weft/weft/internal/asmgen/portable"

func elementwise() []portable.Routine {
	return []portable.Routine{
		{Name: "unary", Params: "dst, src *float32, n int, p, q float32", Enum: "Unary", Cases: unaryCases()},
		binary("binary", false, false),
		binary("binaryLeft", true, false),
		binary("binaryRight", false, true),
		{Name: "axpy", Params: "dst, x, y *float32, n int, alpha float32", Body: body(axpy)},
		{Name: "scaleShift", Params: "dst, src, scale, shift *float32, n, rows int", Body: body(scaleShift)},
		{
			Name:   "adam",
			Params: "w, m, v, grad *float32, n int, rate1, rate2, ofM, ofG, epsilon float32",
			Body:   body(adam),
		},
	}
}

func unaryCases() []portable.Case {
	unary := func(op string, apply func(gen, V) V) portable.Case {
		return portable.Case{Op: op, Body: body(func(f gen) {
			dst, src := f.Arg("dst"), f.Arg("src")
			f.Sweep(f.Span(f.Arg("n")), func(at portable.Step) { at.Store(dst, apply(f, at.Load(src))) })
		})}
	}
	return []portable.Case{
		unary("Relu", func(f gen, x V) V { return f.AtLeast(x, f.Const(0)) }),
		unary("Relu6", func(f gen, x V) V { return f.clamp(x, 0, 6) }),
		unary("LeakyRelu", func(f gen, x V) V {
			return f.Select(f.Greater(x, f.Const(0)), x, f.Mul(x, f.SplatArg("p")))
		}),
		unary("Sigmoid", gen.sigmoid),
		unary("Tanh", gen.tanh),
		unary("Gelu", gen.gelu),
		unary("GeluTanh", gen.geluTanh),
		unary("Swish", func(f gen, x V) V { return f.Mul(x, f.sigmoid(x)) }),
		unary("Elu", gen.elu),
		unary("HardSwish", func(f gen, x V) V {
			return f.Mul(x, f.Mul(f.clamp(f.Add(x, f.Const(3)), 0, 6), f.Const(1.0/6)))
		}),
		unary("Softplus", gen.softplus),
		unary("Neg", func(f gen, x V) V { return f.Xor(x, f.Bits(signBit)) }),
		unary("Abs", gen.abs),
		unary("Square", func(f gen, x V) V { return f.Mul(x, x) }),
		unary("Sqrt", gen.Sqrt),
		unary("Rsqrt", func(f gen, x V) V { return f.Div(f.Const(1), f.Sqrt(x)) }),
		unary("Reciprocal", func(f gen, x V) V { return f.Div(f.Const(1), x) }),
		unary("Floor", gen.Floor),
		unary("Ceil", gen.Ceil),
		unary("Round", gen.Round),
		unary("Exp", gen.exp),
		unary("Expm1", gen.expm1),
		unary("Log", gen.log),
		unary("Log1p", gen.log1p),
		unary("Erf", gen.erf),
		unary("Erfc", gen.erfc),
		unary("Sin", gen.sin),
		unary("Cos", gen.cos),
		unary("clamp", func(f gen, x V) V { return f.AtMost(f.AtLeast(x, f.SplatArg("p")), f.SplatArg("q")) }),
	}
}

// binary makes a routine over rows of n elements. An operand that is a splat has one element a row.
func binary(name string, splatA, splatB bool) portable.Routine {
	binary := func(op string, apply func(f gen, a, b V) V) portable.Case {
		return portable.Case{Op: op, Body: body(func(f gen) {
			dst, a, b, span := f.Arg("dst"), f.Arg("a"), f.Arg("b"), f.Span(f.Arg("n"))
			f.Repeat(f.Arg("rows"), func() {
				x, y := f.operand(a, splatA), f.operand(b, splatB)
				f.Sweep(span, func(at portable.Step) { at.Store(dst, apply(f, x(at), y(at))) })
				f.Advance(dst, span.N)
				f.Advance(a, f.Arg("aStride"))
				f.Advance(b, f.Arg("bStride"))
			})
		})}
	}
	return portable.Routine{
		Name: name, Params: "dst, a, b *float32, n, rows, aStride, bStride int", Enum: "Binary",
		Cases: []portable.Case{
			binary("Add", gen.Add),
			binary("Sub", gen.Sub),
			binary("Mul", gen.Mul),
			binary("Div", gen.Div),
			binary("Max", gen.Max),
			binary("Min", gen.Min),
			binary("SquaredDifference", func(f gen, a, b V) V {
				d := f.Sub(a, b)
				return f.Mul(d, d)
			}),
			binary("ReluGrad", func(f gen, a, b V) V { return f.Mul(a, f.isPositive(b)) }),
			binary("Relu6Grad", func(f gen, a, b V) V {
				return f.Mul(a, f.Select(f.Greater(f.Const(6), b), f.isPositive(b), f.Const(0)))
			}),
			binary("TanhGrad", func(f gen, a, b V) V { return f.Mul(b, f.Sub(f.Const(1), f.Mul(a, a))) }),
			binary("SigmoidGrad", func(f gen, a, b V) V { return f.Mul(f.Mul(b, a), f.Sub(f.Const(1), a)) }),
		},
	}
}

// isPositive returns 1 where x > 0, and 0 elsewhere.
func (f gen) isPositive(x V) V {
	zero := f.Const(0)
	return f.Select(f.Greater(x, zero), f.Const(1), zero)
}

func (f gen) operand(p *portable.Reg, splat bool) func(portable.Step) V {
	if splat {
		x := f.Splat(p)
		return func(portable.Step) V { return x }
	}
	return func(at portable.Step) V { return at.Load(p) }
}

func axpy(f gen) {
	dst, x, y, alpha := f.Arg("dst"), f.Arg("x"), f.Arg("y"), f.SplatArg("alpha")
	f.Sweep(f.Span(f.Arg("n")), func(at portable.Step) { at.Store(dst, f.MulAdd(alpha, at.Load(x), at.Load(y))) })
}

// eachRow runs row for each of the rows of n elements that the parameters dst and src hold.
func (f gen) eachRow(row func(dst, src *portable.Reg, span portable.Span)) {
	dst, src, span := f.Arg("dst"), f.Arg("src"), f.Span(f.Arg("n"))
	f.Repeat(f.Arg("rows"), func() {
		row(dst, src, span)
		f.Advance(dst, span.N)
		f.Advance(src, span.N)
	})
}

func scaleShift(f gen) {
	scale, shift := f.Arg("scale"), f.Arg("shift")
	f.eachRow(func(dst, src *portable.Reg, span portable.Span) {
		f.Sweep(span, func(at portable.Step) { at.Store(dst, f.MulAdd(at.Load(src), at.Load(scale), at.Load(shift))) })
	})
}

func adam(f gen) {
	pw, pm, pv, pg := f.Arg("w"), f.Arg("m"), f.Arg("v"), f.Arg("grad")
	f.Sweep(f.Span(f.Arg("n")), func(at portable.Step) {
		g, m := at.Load(pg), at.Load(pm)
		m = f.MulAdd(f.Sub(g, m), f.SplatArg("rate1"), m)
		at.Store(pm, m)
		step := f.MulAdd(m, f.SplatArg("ofM"), f.Mul(g, f.SplatArg("ofG")))
		v := at.Load(pv)
		v = f.MulAdd(f.Sub(f.Mul(g, g), v), f.SplatArg("rate2"), v)
		at.Store(pv, v)
		at.Store(pw, f.Sub(at.Load(pw), f.Div(step, f.Add(f.Sqrt(v), f.SplatArg("epsilon")))))
	})
}
