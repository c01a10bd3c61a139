package math

import (
	"math"

	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
)

func subLoop[T num.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func mulLoop[T num.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func divLoop[T num.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

func negLoop[T num.Number](dst, x []T) {
	for i, v := range x {
		dst[i] = -v
	}
}

func maximumLoop[T num.Real](dst, a, b []T) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func minimumLoop[T num.Real](dst, a, b []T) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

func squaredDifferenceLoop[T num.Real](dst, a, b []T) {
	for i := range dst {
		d := a[i] - b[i]
		dst[i] = d * d
	}
}

// signLoop gives −1, 0 or 1, and NaN for NaN.
func signLoop[T num.Real](dst, x []T) {
	one := T(1)
	for i, v := range x {
		switch {
		case v > 0:
			v = one
		case v < 0:
			v = -one
		case v == 0:
			v = 0
		}
		dst[i] = v
	}
}

// divNoNanLoop gives 0 where the divisor is. TensorFlow's processor mode makes a denormal float32 one of those.
func divNoNanLoop[T num.Field](dst, a, b []T) {
	for i, divisor := range b {
		if narrow, ok := any(divisor).(float32); divisor == 0 || ok && vec.Flush(narrow) == 0 {
			dst[i] = 0
		} else {
			dst[i] = a[i] / divisor
		}
	}
}

// mulNoNanLoop gives 0 where b is, even if a is not finite.
func mulNoNanLoop[T num.Field](dst, a, b []T) {
	for i, factor := range b {
		if factor == 0 {
			dst[i] = 0
		} else {
			dst[i] = a[i] * factor
		}
	}
}

// xdivyLoop gives 0 where a is, whatever the divisor.
func xdivyLoop[T num.Field](dst, a, b []T) {
	for i, x := range a {
		if x != 0 {
			x /= b[i]
		}
		dst[i] = x
	}
}

func xlogy(x, y float64) float64 {
	if x == 0 {
		return x
	}
	return x * math.Log(y)
}

func xlog1py(x, y float64) float64 {
	if x == 0 {
		return x
	}
	return x * math.Log1p(y)
}

// floatPowLoop multiplies out the small powers that models mostly use, since math.Pow is slow.
// Float32 also has digits to spare for going through the logarithm.
func floatPowLoop[T num.Float](dst, a, b []T) {
	_, narrow := any(T(0)).(float32)
	for i, x := range a {
		switch y := b[i]; {
		case y == 2:
			dst[i] = x * x
		case y == 3:
			dst[i] = T(float64(x) * float64(x) * float64(x))
		case y == 1:
			dst[i] = x
		case narrow && 0 < x && float64(x) <= math.MaxFloat32 && math.Abs(float64(y)) <= math.MaxFloat32:
			dst[i] = T(math.Exp(float64(y) * math.Log(float64(x))))
		default:
			dst[i] = T(math.Pow(float64(x), float64(y)))
		}
	}
}

// floatFloorMod returns the remainder that has the sign of b.
func floatFloorMod[T num.Float](a, b T) T {
	r := T(math.Mod(float64(a), float64(b)))
	if r != 0 && (r < 0) != (b < 0) {
		r += b
	}
	return r
}

func nextAfter[T num.Float](a, b T) T {
	if a == b {
		return b
	}
	if _, narrow := any(a).(float32); narrow {
		return T(math.Nextafter32(float32(a), float32(b)))
	}
	return T(math.Nextafter(float64(a), float64(b)))
}

// hugeHyperbolic is where e^−x no longer counts. Package math overflows a little before the functions themselves do.
const hugeHyperbolic = 700

func hyperbolicCosine(x float64) float64 {
	if math.Abs(x) > hugeHyperbolic {
		root := math.Exp(math.Abs(x) / 2)
		return root / 2 * root
	}
	return math.Cosh(x)
}

func hyperbolicSine(x float64) float64 {
	if math.Abs(x) > hugeHyperbolic {
		return math.Copysign(hyperbolicCosine(x), x)
	}
	return math.Sinh(x)
}
