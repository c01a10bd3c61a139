package vec

import "math"

// An Activation is the last step of an epilogue. The zero value changes nothing.
type Activation struct {
	Op    Unary
	Alpha float32 // the slope of LeakyRelu below zero
}

// ParseActivation returns the activation named "", Relu, Relu6, LeakyRelu, Sigmoid, Tanh, Gelu, GeluTanh, Swish, Elu
// or HardSwish, and whether name is one of those.
func ParseActivation(name string, alpha float32) (Activation, bool) {
	for op, known := range [...]string{
		Identity: "", Relu: "Relu", Relu6: "Relu6", LeakyRelu: "LeakyRelu", Sigmoid: "Sigmoid", Tanh: "Tanh",
		Gelu: "Gelu", GeluTanh: "GeluTanh", Swish: "Swish", Elu: "Elu", HardSwish: "HardSwish",
	} {
		if name == known {
			return Activation{Unary(op), alpha}, true
		}
	}
	return Activation{}, false
}

// Apply sets dst[i] to the activation of src[i].
func (a Activation) Apply(dst, src []float32) { a.Op.apply(dst, src, a.Alpha, 0) }

// Bounds reports whether the activation is min(max(x, lo), hi), which a kernel can apply in registers. If it is not,
// the bounds are infinite: clamp to them all the same, then call Apply.
func (a Activation) Bounds() (lo, hi float32, ok bool) {
	inf := float32(math.Inf(1))
	switch a.Op {
	case Relu:
		return 0, inf, true
	case Relu6:
		return 0, 6, true
	}
	return -inf, inf, a.Op == Identity
}
