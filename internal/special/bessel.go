package special

import "math"

// Beyond besselFar, the smallest term of the asymptotic series is below the rounding error.
const besselFar = 20

// besselTail sums Hankel's asymptotic series of the given order: for K at x, or for I at -x.
func besselTail(order, x float64) float64 {
	term, sum := 1.0, 1.0
	for k := 1.0; k < 2*besselFar && math.Abs(term) > epsilon; k++ {
		term *= (4*order*order - (2*k-1)*(2*k-1)) / (8 * k * x)
		sum += term
	}
	return sum
}

// besselSeries sums the power series of I, of order 0 or 1.
func besselSeries(order, x float64) float64 {
	term := 1 - order + order*x/2
	sum := term
	for k := 1.0; term > epsilon*sum; k++ {
		term *= x * x / (4 * k * (k + order))
		sum += term
	}
	return sum
}

func scaledI(order, x float64) float64 {
	if x > besselFar {
		return besselTail(order, -x) / math.Sqrt(2*math.Pi) / math.Sqrt(x)
	}
	return besselSeries(order, x) * math.Exp(-x)
}

// I0e returns e^-|x|·I₀(x).
func I0e(x float64) float64 { return scaledI(0, math.Abs(x)) }

// I1e returns e^-|x|·I₁(x).
func I1e(x float64) float64 { return math.Copysign(scaledI(1, math.Abs(x)), x) }

// I0 returns the modified Bessel function of the first kind and order 0.
func I0(x float64) float64 { return I0e(x) * math.Exp(math.Abs(x)) }

// I1 returns the modified Bessel function of the first kind and order 1.
func I1(x float64) float64 { return I1e(x) * math.Exp(math.Abs(x)) }

func scaledK(order, x float64) float64 {
	switch {
	case x <= 0:
		return math.Inf(1)
	case x > besselFar:
		return besselTail(order, x) * math.Sqrt(math.Pi/2/x)
	case x > 2:
		// The trapezoid rule converges geometrically on the integral of e^(x·(1−cosh t))·cosh(order·t) over t ≥ 0.
		const step = 0.15
		sum, growth := 0.5, math.Exp(step)
		for term, e := 1.0, growth; term > epsilon; e *= growth {
			cosh := (e + 1/e) / 2
			term = math.Exp(x*(1-cosh)) * (1 - order + order*cosh)
			sum += term
		}
		return sum * step
	}
	i0 := besselSeries(0, x)
	k0 := -(math.Log(x) - math.Ln2 + eulerGamma) * i0
	for k, term, harmonic := 1.0, 1.0, 0.0; term > epsilon; k++ {
		term, harmonic = term*x*x/(4*k*k), harmonic+1/k
		k0 += term * harmonic
	}
	if order == 0 {
		return k0 * math.Exp(x)
	}
	return (1/x - besselSeries(1, x)*k0) / i0 * math.Exp(x) // by the Wronskian
}

// K0e returns e^x·K₀(x), and +∞ for x ≤ 0.
func K0e(x float64) float64 { return scaledK(0, x) }

// K1e returns e^x·K₁(x), and +∞ for x ≤ 0.
func K1e(x float64) float64 { return scaledK(1, x) }

// K0 returns the modified Bessel function of the second kind and order 0, and +∞ for x ≤ 0.
func K0(x float64) float64 { return K0e(x) * math.Exp(-x) }

// K1 returns the modified Bessel function of the second kind and order 1, and +∞ for x ≤ 0.
func K1(x float64) float64 { return K1e(x) * math.Exp(-x) }

// oscillating returns f(x), and NaN at the infinities.
func oscillating(f func(float64) float64, x float64) float64 {
	if math.IsInf(x, 0) {
		return math.NaN()
	}
	return f(x)
}

// J0 returns the Bessel function of the first kind and order 0.
func J0(x float64) float64 { return oscillating(math.J0, x) }

// J1 returns the Bessel function of the first kind and order 1.
func J1(x float64) float64 { return oscillating(math.J1, x) }

// Y0 returns the Bessel function of the second kind and order 0, and −∞ for x ≤ 0.
func Y0(x float64) float64 { return oscillating(math.Y0, max(x, 0)) }

// Y1 returns the Bessel function of the second kind and order 1, and −∞ for x ≤ 0.
func Y1(x float64) float64 { return oscillating(math.Y1, max(x, 0)) }
