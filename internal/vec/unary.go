package vec

import "math"

// A Unary is a function of one element. Every one maps NaN to NaN.
type Unary uint8

// The functions of one element. Those up to HardSwish are the activations.
const (
	Identity  Unary = iota
	Relu            // max(x, 0)
	Relu6           // min(max(x, 0), 6)
	LeakyRelu       // x if x > 0, else alpha·x; see Activation
	Sigmoid         // 1 / (1 + e^-x)
	Tanh
	Gelu      // x·Φ(x), where Φ is the normal distribution
	GeluTanh  // x/2 · (1 + tanh(√(2/π) · (x + 0.044715x³)))
	Swish     // x·sigmoid(x)
	Elu       // x if x ≥ 0, else e^x − 1
	HardSwish // x·relu6(x+3)/6
	Softplus  // log(1 + e^x)
	Neg
	Abs
	Square
	Sqrt
	Rsqrt
	Reciprocal
	Floor
	Ceil
	Round // halves go to the even neighbour
	Exp
	Expm1
	Log
	Log1p
	Erf
	Erfc
	Sin
	Cos
	clamp // min(max(x, p), q)
)

// Apply sets dst[i] = op(src[i]).
func (op Unary) Apply(dst, src []float32) { op.apply(dst, src, 0, 0) }

// Clamp sets dst[i] = min(max(src[i], lo), hi). NaN elements stay NaN; the bounds must be numbers.
func Clamp(dst, src []float32, lo, hi float32) { clamp.apply(dst, src, lo, hi) }

// apply passes p and q to the functions that have parameters.
func (op Unary) apply(dst, src []float32, p, q float32) {
	if len(dst) == 0 {
		return
	}
	_ = src[len(dst)-1]
	switch {
	case op == Identity:
		if &dst[0] != &src[0] {
			copy(dst, src)
		}
	case (op == Sin || op == Cos) && native():
		op.applyPeriodic(dst, src)
	case native():
		for i := 0; i < len(dst); i += maxCall {
			unaryAsm(op, &dst[i], &src[i], min(len(dst)-i, maxCall), p, q)
		}
	default:
		op.applyGo(dst, src[:len(dst)], p, q)
	}
}

// applyPeriodic leaves to package math the angles that are too large for the assembly's reduction.
func (op Unary) applyPeriodic(dst, src []float32) {
	const largest = 1 << 16
	for len(dst) > 0 {
		n := min(len(dst), 1024)
		if Largest.Of(src[:n]) <= largest && Smallest.Of(src[:n]) >= -largest {
			unaryAsm(op, &dst[0], &src[0], n, 0, 0)
		} else {
			for i, x := range src[:n] {
				if -largest <= x && x <= largest {
					unaryAsm(op, &dst[i], &src[i], 1, 0, 0)
				} else {
					dst[i] = float32(op.Float64(float64(x), 0))
				}
			}
		}
		dst, src = dst[n:], src[n:]
	}
}

func (op Unary) applyGo(dst, src []float32, p, q float32) {
	switch op {
	case Relu:
		p, q = 0, float32(math.Inf(1))
	case Relu6:
		p, q = 0, 6
	case clamp:
	default:
		for i, x := range src {
			dst[i] = Flush(float32(op.Float64(float64(Flush(x)), float64(p))))
		}
		return
	}
	for i, x := range src {
		dst[i] = min(max(Flush(x), p), q)
	}
}

// Float64 evaluates op in double precision. Only LeakyRelu uses alpha.
func (op Unary) Float64(x, alpha float64) float64 {
	switch op {
	case Relu:
		return max(x, 0)
	case Relu6:
		return min(max(x, 0), 6)
	case LeakyRelu:
		if x > 0 {
			return x
		}
		return alpha * x
	case Sigmoid:
		return sigmoid(x)
	case Tanh:
		return math.Tanh(x)
	case Gelu:
		return 0.5 * x * math.Erfc(-x/math.Sqrt2)
	case GeluTanh:
		return x * sigmoid(2*math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x))
	case Swish:
		return x * sigmoid(x)
	case Elu:
		if x < 0 {
			return math.Expm1(x)
		}
	case HardSwish:
		return x * (min(max(x+3, 0), 6) / 6)
	case Softplus:
		return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x)))
	case Neg:
		return -x
	case Abs:
		return math.Abs(x)
	case Square:
		return x * x
	case Sqrt:
		return math.Sqrt(x)
	case Rsqrt:
		return 1 / math.Sqrt(x)
	case Reciprocal:
		return 1 / x
	case Floor:
		return math.Floor(x)
	case Ceil:
		return math.Ceil(x)
	case Round:
		return math.RoundToEven(x)
	case Exp:
		return math.Exp(x)
	case Expm1:
		return math.Expm1(x)
	case Log:
		return math.Log(x)
	case Log1p:
		return math.Log1p(x)
	case Erf:
		return math.Erf(x)
	case Erfc:
		return math.Erfc(x)
	case Sin:
		return math.Sin(x)
	case Cos:
		return math.Cos(x)
	}
	return x
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
