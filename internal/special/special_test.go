package special

import (
	"math"
	"testing"
)

func slope(f func(float64) float64, x float64) float64 {
	const h = 1e-4
	return (8*(f(x+h)-f(x-h)) - f(x+2*h) + f(x-2*h)) / (12 * h)
}

// The identities tie each function to others that are computed in a different way.
func TestIdentities(t *testing.T) {
	for name, sides := range map[string]func(x float64) (got, want float64){
		"Wronskian": func(x float64) (float64, float64) { return x * (I0e(x)*K1e(x) + I1e(x)*K0e(x)), 1 },
		"I0′":       func(x float64) (float64, float64) { return slope(I0, x) / I1(x), 1 },
		"K0′":       func(x float64) (float64, float64) { return slope(K0, x) / K1(x), -1 },
		"Digamma":   func(x float64) (float64, float64) { return Digamma(x), slope(Lgamma, x) },
		"Polygamma": func(x float64) (float64, float64) { return Polygamma(1, x), slope(Digamma, x) },
		"Zeta":      func(x float64) (float64, float64) { return Zeta(3, -x) - Zeta(3, 1-x), math.Pow(-x, -3) },
		"Dawson":    func(x float64) (float64, float64) { return slope(Dawson, x), 1 - 2*x*Dawson(x) },
		"Ei":        func(x float64) (float64, float64) { return slope(Ei, x) * x / math.Exp(x), 1 },
		"Spence":    func(x float64) (float64, float64) { return slope(Spence, x), math.Log(x) / (1 - x) },
		"Fresnel": func(x float64) (float64, float64) {
			x /= 8
			return slope(FresnelCos, x) + 2*slope(FresnelSin, x), math.Cos(math.Pi*x*x/2) + 2*math.Sin(math.Pi*x*x/2)
		},
		"GammaPGradA": func(x float64) (float64, float64) {
			return GammaPGradA(7.5, x), slope(func(a float64) float64 { return GammaP(a, x) }, 7.5)
		},
	} {
		for x := 0.13; x < 60; x += 0.2 {
			if got, want := sides(x); !(math.Abs(got-want) <= 1e-8*(1+math.Abs(want))) {
				t.Errorf("%s at %v: got %v, want %v", name, x, got, want)
				break
			}
		}
	}
}

func TestExtremeArguments(t *testing.T) {
	extremes := []float64{math.NaN()}
	for _, x := range []float64{0, 5e-324, 1e-200, 0.5, 1, 2, 1e15 + 0.5, 1e300, math.MaxFloat64, math.Inf(1)} {
		extremes = append(extremes, x, -x)
	}
	for _, x := range extremes {
		for i, f := range []func(float64) float64{
			Lgamma, Digamma, Ndtri, I0, I1, K0, K1, J0, J1, Y0, Y1, Dawson, Ei, FresnelCos, FresnelSin, Spence,
		} {
			if y := f(x); math.IsNaN(x) && !math.IsNaN(y) {
				t.Errorf("function %d maps NaN to %v", i, y)
			}
		}
		for _, a := range extremes {
			beta := func(a, b float64) float64 { return BetaI(a, b, 0.5) }
			for i, f := range []func(a, x float64) float64{Polygamma, Zeta, GammaP, GammaQ, GammaPGradA, GammaSampleGrad, beta} {
				if y := f(a, x); math.IsNaN(a) && math.IsNaN(x) && !math.IsNaN(y) {
					t.Errorf("function %d of two arguments maps NaN to %v", i, y)
				}
			}
		}
	}
}
