package math

import (
	"math"
	"math/cmplx"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/tensor"
)

// addComplexOps lists the ops of the complex type C, whose parts are of type F. They compute in double precision.
func addComplexOps[C num.Complex, F num.Float](all table.Table) {
	const cost = 4 * cwise.Library
	conj := func(z C) C { return C(cmplx.Conj(complex128(z))) }
	addNumberOps[C](all)
	addFieldOps(all, conj)
	t := elementwiseOf[C](all)
	t.add(cwise.Map(2, conj), "Conj")
	t.add(clipComplex[C], "ClipByValue")
	for op, f := range map[string]func(complex128) complex128{
		"Sign": complexSign, "Sqrt": cmplx.Sqrt, "Exp": cmplx.Exp, "Expm1": complexExpm1, "Log": cmplx.Log,
		"Log1p": complexLog1p, "Sin": cmplx.Sin, "Cos": cmplx.Cos, "Sinh": cmplx.Sinh, "Cosh": cmplx.Cosh,
		"Tan": complexTan, "Tanh": complexTanh, "Asin": complexAsin, "Acos": complexAcos, "Atan": complexAtan,
		"Asinh": complexAsinh, "Acosh": complexAcosh, "Atanh": complexAtanh, "Sigmoid": complexSigmoid,
		"Rsqrt": complexRsqrt, "Reciprocal": complexReciprocal, "Inv": complexReciprocal,
	} {
		t.add(cwise.Map(cost, func(z C) C { return C(f(complex128(z))) }), op)
	}
	for op, f := range map[string]func(a, b complex128) complex128{
		"Pow":               complexPow,
		"Xlogy":             func(x, y complex128) complex128 { return timesUnlessZero(x, cmplx.Log(y)) },
		"Xlog1py":           func(x, y complex128) complex128 { return timesUnlessZero(x, complexLog1p(y)) },
		"SquaredDifference": func(x, y complex128) complex128 { return (x - y) * cmplx.Conj(x-y) },
	} {
		t.add(cwise.Map2(cwise.Broadcast, cost, func(a, b C) C { return C(f(complex128(a), complex128(b))) }), op)
	}

	parts := elementwiseTable{t.Where("Tout", tensor.DTypeOf[F]())}
	parts.add(cwise.Map(2, func(z C) F { return F(real(complex128(z))) }), "Real")
	parts.add(cwise.Map(2, func(z C) F { return F(imag(complex128(z))) }), "Imag")
	parts.add(cwise.Map(cwise.Library, func(z C) F { return F(cmplx.Phase(complex128(z))) }), "Angle")
	parts.add(cwise.Map(5, func(z C) F { return F(cmplx.Abs(complex128(z))) }), "ComplexAbs")
	joined := elementwiseTable{table.Of[F](all).Where("Tout", tensor.DTypeOf[C]())}
	joined.add(cwise.Map2(cwise.Broadcast, 2, func(re, im F) C { return C(complex(float64(re), float64(im))) }), "Complex")
}

func timesUnlessZero(x, y complex128) complex128 {
	if x == 0 {
		return x
	}
	return x * y
}

func complexSign(z complex128) complex128 {
	if z == 0 {
		return 0
	}
	size := cmplx.Abs(z)
	return complex(real(z)/size, imag(z)/size)
}

func complexReciprocal(z complex128) complex128 { return 1 / z }

func complexRsqrt(z complex128) complex128 { return 1 / cmplx.Sqrt(z) }

func complexSigmoid(z complex128) complex128 { return 1 / (1 + cmplx.Exp(-z)) }

func complexPow(x, y complex128) complex128 {
	if x == 0 && y != 0 && !(real(y) > 0) {
		return cmplx.Exp(y * cmplx.Log(x))
	}
	return cmplx.Pow(x, y)
}

func complexExpm1(z complex128) complex128 {
	if !(cmplx.Abs(z) < 1) {
		return cmplx.Exp(z) - 1
	}
	// The real part, e^x·cos y − 1, is rearranged so that nothing cancels.
	e, half := math.Expm1(real(z)), math.Sin(imag(z)/2)
	return complex(e-2*half*half*(e+1), (e+1)*math.Sin(imag(z)))
}

func complexLog1p(z complex128) complex128 {
	x, y := real(z), imag(z)
	if !(cmplx.Abs(z) < 0.5) {
		return cmplx.Log(complex(1+x, y))
	}
	return complex(math.Log1p(x*(2+x)+y*y)/2, math.Atan2(y, 1+x))
}

// The functions below follow Kahan's "Branch Cuts for Complex Elementary Functions". Package cmplx loses all accuracy
// in them for large or tiny arguments, and ignores the sign of zero on the cuts.

// timesI and overI rotate by a quarter turn without touching the signs of zeros.
func timesI(z complex128) complex128 { return complex(-imag(z), real(z)) }

func overI(z complex128) complex128 { return complex(imag(z), -real(z)) }

func complexTanh(z complex128) complex128 {
	x, y := real(z), imag(z)
	if math.Abs(x) > 20 {
		return complex(math.Copysign(1, x), 2*math.Sin(2*y)*math.Exp(-2*math.Abs(x)))
	}
	t, s := math.Tan(y), math.Sinh(x)
	beta := 1 + t*t
	return complex(beta*math.Sqrt(1+s*s)*s/(1+beta*s*s), t/(1+beta*s*s))
}

func complexTan(z complex128) complex128 { return overI(complexTanh(timesI(z))) }

// rootsAround returns √(1−z) and √(1+z).
func rootsAround(z complex128) (below, above complex128) {
	return cmplx.Sqrt(complex(1-real(z), -imag(z))), cmplx.Sqrt(complex(1+real(z), imag(z)))
}

func complexAsin(z complex128) complex128 {
	a, b := rootsAround(z)
	return complex(math.Atan2(real(z), real(a*b)), math.Asinh(imag(cmplx.Conj(a)*b)))
}

func complexAcos(z complex128) complex128 {
	a, b := rootsAround(z)
	return complex(2*math.Atan2(real(a), real(b)), math.Asinh(imag(cmplx.Conj(b)*a)))
}

func complexAsinh(z complex128) complex128 { return overI(complexAsin(timesI(z))) }

func complexAcosh(z complex128) complex128 {
	w := complexAcos(z)
	return complex(math.Abs(imag(w)), math.Copysign(real(w), imag(z)))
}

func complexAtanh(z complex128) complex128 {
	w := complexLog1p(z) - complexLog1p(-z)
	return complex(real(w)/2, imag(w)/2)
}

func complexAtan(z complex128) complex128 { return overI(complexAtanh(timesI(z))) }
