package special

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mathext"
)

// Dawson returns Dawson's integral, e^-x² times the integral of e^t² from 0 to x.
func Dawson(x float64) float64 {
	square, term, sum := x*x, 1.0, 1.0
	if square > 42 {
		for k := 1.0; k < 42 && term > epsilon; k++ {
			term *= (k - 0.5) / square
			sum += term
		}
		return sum / 2 / x
	}
	for k := 1.0; term > epsilon*sum; k++ {
		term *= square / k
		sum += term / (2*k + 1)
	}
	return x * sum * math.Exp(-square)
}

// Ei returns the exponential integral, and NaN for x < 0.
func Ei(x float64) float64 {
	term, sum := 1.0, 0.0
	switch {
	case !(x >= 0):
		return math.NaN()
	case x > 42:
		for k := 1.0; k < 42 && term > epsilon; k++ {
			sum += term
			term *= k / x
		}
		return math.Exp(x) / x * sum
	}
	for k := 1.0; term > epsilon*sum; k++ {
		term *= x / k
		sum += term / k
	}
	return eulerGamma + math.Log(x) + sum
}

// FresnelCos returns the integral of cos(πt²/2) from 0 to x.
func FresnelCos(x float64) float64 { return math.Copysign(real(fresnel(math.Abs(x))), x) }

// FresnelSin returns the integral of sin(πt²/2) from 0 to x.
func FresnelSin(x float64) float64 { return math.Copysign(imag(fresnel(math.Abs(x))), x) }

// fresnel returns the integral of e^(iπt²/2) from 0 to x ≥ 0.
func fresnel(x float64) complex128 {
	const settled = 36974 // where TensorFlow returns the limit
	phase := math.Pi / 2 * x * x
	switch {
	case x > settled:
		return 0.5 + 0.5i
	case x > 2:
		// The continued fraction of the complementary error function, evaluated from its tail.
		var tail complex128
		for k := 4 + math.Ceil(120/x); k > 0; k-- {
			tail = complex((2*k-1)*2*k, 0) / (complex(4*k+1, -2*phase) - tail)
		}
		return 0.5 + 0.5i - cmplx.Rect(x, phase)/(complex(1, -2*phase)-tail)
	}
	term := complex(x, 0)
	sum := term
	for k := 1.0; k < 3 || math.Abs(real(term))+math.Abs(imag(term)) > epsilon*imag(sum) && k < 50; k++ {
		term *= complex(0, phase/k)
		sum += term * complex(1/(2*k+1), 0)
	}
	return sum
}

// Spence returns the dilogarithm of 1 − x, and NaN for x < 0.
func Spence(x float64) float64 {
	if !(x >= 0) || math.IsInf(x, 1) {
		return math.NaN()
	}
	return real(mathext.Li2(complex(1-x, 0)))
}
