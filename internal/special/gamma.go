// Package special evaluates special functions of real arguments in double precision. None panics or runs for long:
// outside its domain, and at its poles, each returns what TensorFlow's op does.
package special

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	epsilon    = 0x1p-53
	eulerGamma = 0.57721566490153286060651209
)

func isInteger(x float64) bool { return x == math.Floor(x) }

// Lgamma returns log |Γ(x)|.
func Lgamma(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Inf(1)
	}
	y, _ := math.Lgamma(x)
	return y
}

// Digamma returns ψ(x), the derivative of log Γ, and NaN at its poles.
func Digamma(x float64) float64 {
	if x <= 0 {
		if isInteger(x) {
			return math.NaN()
		}
		return Digamma(1-x) - math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
	}
	steps := 0.0
	for ; x < 12; x++ {
		steps += 1 / x
	}
	// The asymptotic series, whose coefficients are B₂ₖ/2k.
	z := 1 / (x * x)
	tail := z * (1./12 - z*(1./120-z*(1./252-z*(1./240-z*(1./132-z*(691./32760-z/12))))))
	return math.Log(x) - 0.5/x - tail - steps
}

// Polygamma returns derivative n of ψ at x. The order must be a whole number.
func Polygamma(n, x float64) float64 {
	switch {
	case n < 0 || !isInteger(n):
		return math.NaN()
	case n == 0:
		return Digamma(x)
	}
	return math.Pow(-1, n+1) * math.Gamma(n+1) * Zeta(n+1, x)
}

// Zeta returns the Hurwitz zeta function, the sum of (q+k)^-s over k ≥ 0.
func Zeta(s, q float64) float64 {
	switch {
	case s == 1:
		return math.Inf(1)
	case !(s > 1) || math.IsNaN(q):
		return math.NaN()
	case q > 0 && math.IsInf(s, 1):
		return math.Pow(q, -s)
	case q > 0:
		return positiveZeta(s, q)
	case !isInteger(s) || isInteger(q) && math.Mod(s, 2) != 0:
		return math.NaN()
	case isInteger(q):
		return math.Inf(1)
	}
	// The terms with a negative base are the difference of two tails.
	fraction := q - math.Floor(q)
	return positiveZeta(s, fraction) + math.Pow(-1, s)*(positiveZeta(s, math.Ceil(q)-q)-positiveZeta(s, 1-q))
}

func positiveZeta(s, q float64) float64 {
	if first := math.Pow(q, -s); q == 0 || first == 0 {
		return max(first, math.Pow(q, 1-s)/(s-1))
	}
	return mathext.Zeta(s, q)
}

// GammaP returns the regularised lower incomplete gamma function.
func GammaP(a, x float64) float64 {
	switch {
	case x == 0:
		return 0
	case !(a > 0 && x > 0):
		return math.NaN()
	case math.IsInf(a, 1):
		return 0
	case math.IsInf(x, 1):
		return 1
	}
	return mathext.GammaIncReg(a, x)
}

// GammaQ returns the regularised upper incomplete gamma function.
func GammaQ(a, x float64) float64 {
	switch {
	case !(a > 0 && x >= 0):
		return math.NaN()
	case math.IsInf(x, 1):
		return 0
	case x == 0 || math.IsInf(a, 1):
		return 1
	}
	return mathext.GammaIncRegComp(a, x)
}

// GammaPGradA returns the derivative of [GammaP] with respect to a.
func GammaPGradA(a, x float64) float64 {
	slope := scaledGammaSlope(a, x)
	if slope == 0 {
		return 0
	}
	return slope * math.Exp(a*math.Log(x)-x-Lgamma(a))
}

// GammaSampleGrad returns how a sample x of the gamma distribution moves with its shape a, at a fixed quantile.
func GammaSampleGrad(a, x float64) float64 {
	slope := scaledGammaSlope(a, x)
	if slope == 0 {
		return 0
	}
	return -x * slope
}

// gammaTerms bounds the expansions below, which need about 9·√a terms when x is close to a.
const gammaTerms = 10_000

// scaledGammaSlope returns ∂P(a, x)/∂a divided by x^a·e^-x/Γ(a). It differentiates, term by term, the power series of
// P or the continued fraction of Q.
func scaledGammaSlope(a, x float64) float64 {
	switch {
	case x == 0:
		return 0
	case !(a > 0 && x > 0):
		return math.NaN()
	case math.IsInf(a, 1) || math.IsInf(x, 1):
		return 0
	case x > 1 && x > a:
		g, logSlope := gammaFraction(a, x)
		return (logSlope + Digamma(a) - math.Log(x)) / g
	}
	term, harmonic, sum, slope := 1.0, 0.0, 1.0, 0.0
	for n := 1.0; n < gammaTerms && term > epsilon*sum; n++ {
		term *= x / (a + n)
		harmonic += 1 / (a + n)
		sum, slope = sum+term, slope-term*harmonic
	}
	return (sum*(math.Log(x)-Digamma(a+1)) + slope) / a
}

// gammaFraction returns g = b₀ + a₁/(b₁ + a₂/(b₂ + …)), where aₙ = n(a−n) and bₙ = x+2n+1−a, and ∂log g/∂a. It carries
// the ratios c of successive numerators and d of successive denominators, with their derivatives.
func gammaFraction(a, x float64) (g, logSlope float64) {
	g = x + 1 - a
	logSlope = -1 / g
	c, dc, d, dd := g, -1.0, math.Inf(1), 0.0
	for n := 1.0; n < gammaTerms; n++ {
		an, bn := n*(a-n), x+2*n+1-a
		c, dc = bn+an/c, (n-an*dc/c)/c-1
		d, dd = bn+an/d, (n-an*dd/d)/d-1
		change := dc/c - dd/d
		g, logSlope = g*(c/d), logSlope+change
		if math.Abs(c/d-1) < 4*epsilon && math.Abs(change) < 8*epsilon*math.Abs(logSlope) {
			break
		}
	}
	return g, logSlope
}

// BetaI returns the regularised incomplete beta function.
func BetaI(a, b, x float64) float64 {
	if !(a > 0 && b > 0 && x >= 0 && x <= 1) || math.IsInf(a+b, 1) {
		return math.NaN()
	}
	return mathext.RegIncBeta(a, b, x)
}

// Ndtri returns the quantile function of the standard normal distribution.
func Ndtri(p float64) float64 {
	if !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	return mathext.NormalQuantile(p)
}
