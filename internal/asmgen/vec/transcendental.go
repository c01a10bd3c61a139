package main

import (
	"math"

	"github.com/weft/weft/internal/asmgen/portable"
)

const (
	signBit = 1 << 31

	// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
	ln2High = 0.693359375
	ln2Low  = math.Ln2 - ln2High

	// Adding shifter to a small number rounds it to an integer, and leaves that integer in the low bits of the sum.
	shifter = 3 << 22

	// At underflow, the nearest power of two to e^x has an exponent field of zero, and so reads as zero.
	underflow = -88
	overflow  = 89
)

func (f gen) abs(x V) V { return f.And(x, f.Bits(signBit-1)) }

func (f gen) negativeAbs(x V) V { return f.Or(x, f.Bits(signBit)) }

// withSign gives magnitude, which is not negative, the sign of x.
func (f gen) withSign(magnitude, x V) V { return f.Or(magnitude, f.And(x, f.Bits(signBit))) }

func (f gen) isNegative(x V) portable.Mask { return f.Greater(f.Const(0), x) }

func (f gen) clamp(x V, lo, hi float64) V { return f.AtMost(f.AtLeast(x, f.Const(lo)), f.Const(hi)) }

// exponent returns n = round(x / ln 2) as a float, and a value whose low bits are n + bias.
func (f gen) exponent(x V, bias float64) (n, biased V) {
	offset := f.Const(shifter + bias)
	biased = f.MulAdd(x, f.Const(math.Log2E), offset)
	return f.Sub(biased, offset), biased
}

// split returns r = x − n·ln 2, so that e^x = 2^n·e^r, and a value whose low bits are n + bias.
func (f gen) split(x V, bias float64) (r, biased V) {
	n, biased := f.exponent(x, bias)
	r = f.MulAdd(n, f.Const(-ln2High), x)
	return f.MulAdd(n, f.Const(-ln2Low), r), biased
}

// expSeries returns the coefficients of (e^r − 1 − r) / r² for |r| ≤ ln 2 / 2.
func expSeries() []float64 {
	return fit(func(r float64) float64 { return (math.Expm1(r) - r) / (r * r) }, -0.3466, 0.3467, 4)
}

func (f gen) expReduced(r V) V { return f.polynomial(r, append([]float64{1, 1}, expSeries()...)) }

func (f gen) exp(x V) V {
	// 2^n may be out of range where the result is not, so it is applied as two factors.
	r, biased := f.split(f.clamp(x, underflow, overflow), 2*127)
	first := f.ShiftLeft(f.ShiftRight(biased, 1), 23)
	second := f.SubInt(f.ShiftLeft(biased, 23), first)
	return f.Mul(f.Mul(f.expReduced(r), first), second)
}

// expNonpositive is a cheaper exp for x ≤ 0.
func (f gen) expNonpositive(x V) V {
	r, biased := f.split(f.AtLeast(x, f.Const(underflow)), 127)
	return f.Mul(f.expReduced(r), f.ShiftLeft(biased, 23))
}

// halfExpm1 returns (e^x − 1) / 2 for x ≤ overflow. Halving keeps the power of two in range.
func (f gen) halfExpm1(x V) V {
	r, biased := f.split(f.AtLeast(x, f.Const(-20)), 126)
	small := f.MulAdd(f.polynomial(r, expSeries()), f.Mul(r, r), r)
	power := f.ShiftLeft(biased, 23)
	return f.MulAdd(small, power, f.Sub(power, f.Const(0.5)))
}

func (f gen) expm1(x V) V {
	half := f.halfExpm1(f.AtMost(x, f.Const(overflow)))
	return f.Add(half, half)
}

func (f gen) elu(x V) V { return f.Select(f.isNegative(x), f.expm1(x), x) }

func (f gen) tanh(x V) V {
	a := f.negativeAbs(x)
	h := f.halfExpm1(f.Add(a, a))
	return f.withSign(f.Div(f.abs(h), f.Add(h, f.Const(1))), x)
}

func (f gen) sigmoid(x V) V {
	e, one := f.expNonpositive(f.negativeAbs(x)), f.Const(1)
	return f.Div(f.Select(f.isNegative(x), e, one), f.Add(e, one))
}

// logPositive returns log x for finite x > 0.
func (f gen) logPositive(x V) V {
	// x = 2^k·(1+m), where 1+m is within a factor of √2 of 1.
	k := f.ShiftRight(f.SubInt(x, f.Const(math.Sqrt2/2)), 23)
	m := f.Sub(f.SubInt(x, f.ShiftLeft(k, 23)), f.Const(1))
	series := fit(func(m float64) float64 { return (math.Log1p(m) - m) / (m * m) }, math.Sqrt2/2-1, math.Sqrt2-1, 8)
	y := f.MulAdd(f.polynomial(m, series), f.Mul(m, m), m)
	k = f.IntToFloat(k)
	return f.MulAdd(k, f.Const(ln2High), f.MulAdd(k, f.Const(ln2Low), y))
}

// logEdges replaces y with the logarithm of x wherever that is not finite.
func (f gen) logEdges(y, x V) V {
	y = f.Select(f.Greater(f.Const(math.Inf(1)), x), y, x)
	y = f.Select(f.isNegative(x), f.Const(math.NaN()), y)
	return f.Select(f.Equal(x, f.Const(0)), f.Const(math.Inf(-1)), y)
}

func (f gen) log(x V) V { return f.logEdges(f.logPositive(x), x) }

// logOfSum returns log(1+x), given u = 1+x as rounded. It adds back what the rounding lost.
func (f gen) logOfSum(x, u V) V {
	return f.Add(f.logPositive(u), f.Div(f.Sub(x, f.Sub(u, f.Const(1))), u))
}

func (f gen) log1p(x V) V {
	u := f.Add(x, f.Const(1))
	return f.logEdges(f.logOfSum(x, u), u)
}

func (f gen) softplus(x V) V {
	e := f.expNonpositive(f.negativeAbs(x))
	return f.Add(f.logOfSum(e, f.Add(e, f.Const(1))), f.AtLeast(x, f.Const(0)))
}

// tail returns factor·erfc(|x|·√k), where k is a power of two. It is e^(−kx²) times a smooth function of t, which falls
// from 1 towards 0 as |x| grows.
func (f gen) tail(x V, k, factor float64) V {
	const slope, centre = 0.4, 0.6
	a := f.AtMost(f.abs(x), f.Const(math.Sqrt(-underflow/k)))
	t := f.Div(f.Const(1), f.MulAdd(a, f.Const(slope*math.Sqrt(k)), f.Const(1)))
	series := fit(func(z float64) float64 {
		a := (1/(z+centre) - 1) / slope
		return factor * math.Erfc(a) * math.Exp(a*a) / (z + centre)
	}, 1/(1+slope*math.Sqrt(-underflow))-centre, 1-centre, 8)
	smooth := f.Mul(f.polynomial(f.Sub(t, f.Const(centre)), series), t)

	// The square enters r unrounded; rounded, its error would be magnified by its size.
	b := f.Mul(a, f.Const(-k))
	n, biased := f.exponent(f.Mul(a, b), 127)
	r := f.MulAdd(n, f.Const(-ln2Low), f.MulAdd(a, b, f.Mul(n, f.Const(-ln2High))))
	return f.Mul(f.Mul(f.expReduced(r), smooth), f.ShiftLeft(biased, 23))
}

func (f gen) erfc(x V) V {
	y := f.tail(x, 1, 1)
	return f.Select(f.isNegative(x), f.Sub(f.Const(2), y), y)
}

func (f gen) gelu(x V) V {
	y := f.tail(x, 0.5, 0.5)
	return f.Mul(x, f.Select(f.isNegative(x), y, f.Sub(f.Const(1), y)))
}

func (f gen) geluTanh(x V) V {
	const scale = 2 * math.Sqrt2 / math.SqrtPi
	return f.Mul(x, f.sigmoid(f.Mul(x, f.polynomial(f.Mul(x, x), []float64{scale, scale * 0.044715}))))
}

func (f gen) erf(x V) V {
	// From 4 on, erf rounds to 1.
	a := f.AtMost(f.abs(x), f.Const(4))
	logTail := fit(func(z float64) float64 { return math.Log(math.Erfc(z + 1)) }, 0, 3, 8)
	far := f.Sub(f.Const(1), f.expNonpositive(f.polynomial(f.Sub(a, f.Const(1)), logTail)))
	ratio := fit(func(z float64) float64 { return math.Erf(math.Sqrt(z))/math.Sqrt(z) - 1 }, 0, 1, 6)
	near := f.MulAdd(f.polynomial(f.Mul(a, a), ratio), a, a)
	return f.withSign(f.Select(f.Greater(a, f.Const(1)), far, near), x)
}

// sine returns sin(x − n·π), with its sign flipped where the lowest bit of parity is set. That angle must be within a
// little more than a quarter turn of zero.
func (f gen) sine(x, n, parity V) V {
	const ( // π as the sum of three float32 values
		first  = 0x1.921fb6p+1
		second = -0x1.777a5cp-24
		third  = math.Pi - first - second
	)
	r := f.MulAdd(n, f.Const(-third), f.MulAdd(n, f.Const(-second), f.MulAdd(n, f.Const(-first), x)))
	series := fit(func(z float64) float64 { return (math.Sin(math.Sqrt(z))/math.Sqrt(z) - 1) / z }, 0, 1.59*1.59, 4)
	square := f.Mul(r, r)
	y := f.MulAdd(f.Mul(f.polynomial(square, series), square), r, r)
	return f.Xor(y, f.ShiftLeft(parity, 31))
}

func (f gen) sin(x V) V {
	offset := f.Const(shifter)
	biased := f.MulAdd(x, f.Const(1/math.Pi), offset)
	return f.sine(x, f.Sub(biased, offset), biased)
}

// cos uses cos(x) = sin(x + π/2), and folds the quarter turn into the multiple of π that it subtracts.
func (f gen) cos(x V) V {
	offset := f.Const(shifter)
	biased := f.Add(f.MulAdd(x, f.Const(1/math.Pi), f.Const(0.5)), offset)
	return f.sine(x, f.Sub(f.Sub(biased, offset), f.Const(0.5)), biased)
}
