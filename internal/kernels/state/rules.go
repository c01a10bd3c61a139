package state

import (
	"math"
	"math/cmplx"

	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
)

// settings holds the scalar inputs and the attributes of every optimiser.
type settings[T num.Field] struct {
	rate, ratePower, alpha, epsilon, rho, momentum T
	beta1, beta2, beta1Power, beta2Power           T
	l1, l2, l2Shrinkage, signDecay, logBase        T
	step                                           int64
	sparse, nesterov, updateSlots, linearByRate    bool
}

// field returns the setting that an input of that name holds.
func (s *settings[T]) field(name string) *T {
	switch name {
	case "lr":
		return &s.rate
	case "lr_power":
		return &s.ratePower
	case "epsilon":
		return &s.epsilon
	case "rho":
		return &s.rho
	case "momentum":
		return &s.momentum
	case "beta", "beta1":
		return &s.beta1
	case "beta2":
		return &s.beta2
	case "beta1_power":
		return &s.beta1Power
	case "beta2_power":
		return &s.beta2Power
	case "l1":
		return &s.l1
	case "l2":
		return &s.l2
	case "l2_shrinkage":
		return &s.l2Shrinkage
	case "sign_decay":
		return &s.signDecay
	case "logbase":
		return &s.logBase
	default:
		return &s.alpha
	}
}

// A block holds matching elements of an optimiser's variables, in the order of its inputs, and of its gradient.
type block[T num.Field] struct {
	slots      [maxSlots][]T
	grad, temp []T
}

// A rule is the arithmetic of an optimiser. Its prepare, if any, checks or derives settings once a call.
type rule[T num.Field] struct {
	apply   func(*settings[T], block[T])
	prepare func(*settings[T]) error
}

// fieldRules returns the optimisers that complex numbers allow too.
func fieldRules[T num.Field]() map[string]rule[T] {
	return map[string]rule[T]{
		"GradientDescent": {apply: gradientDescent[T]},
		"Momentum":        {apply: momentum[T]},
		"KerasMomentum":   {apply: kerasMomentum[T]},
		"Adagrad":         {apply: adagrad[T]},
		"AdagradV2":       {apply: adagrad[T]},
		"Adadelta":        {apply: adadelta[T]},
		"RMSProp":         {apply: rmsProp[T]},
		"CenteredRMSProp": {apply: centeredRMSProp[T]},
		"Adam":            {adam[T], correctBias[T]},
	}
}

// sqrt sets dst[i] = √src[i].
func sqrt[T num.Field](dst, src []T) {
	switch dst := any(dst).(type) {
	case []float32:
		vec.Sqrt.Apply(dst, any(src).([]float32))
	case []float64:
		for i, x := range any(src).([]float64) {
			dst[i] = math.Sqrt(x)
		}
	case []complex64:
		for i, x := range any(src).([]complex64) {
			dst[i] = complex64(cmplx.Sqrt(complex128(x)))
		}
	case []complex128:
		for i, x := range any(src).([]complex128) {
			dst[i] = cmplx.Sqrt(x)
		}
	}
}

func gradientDescent[T num.Field](s *settings[T], b block[T]) {
	w := b.slots[0]
	for i, g := range b.grad {
		w[i] -= s.alpha * g
	}
}

func momentum[T num.Field](s *settings[T], b block[T]) {
	w, velocity := b.slots[0], b.slots[1]
	for i, g := range b.grad {
		velocity[i] = velocity[i]*s.momentum + g
		if s.nesterov {
			w[i] -= (g + velocity[i]*s.momentum) * s.rate
		} else {
			w[i] -= velocity[i] * s.rate
		}
	}
}

// kerasMomentum differs from momentum in keeping the learning rate inside the velocity.
func kerasMomentum[T num.Field](s *settings[T], b block[T]) {
	w, velocity := b.slots[0], b.slots[1]
	for i, g := range b.grad {
		velocity[i] = velocity[i]*s.momentum - g*s.rate
		if s.nesterov {
			w[i] += velocity[i]*s.momentum - g*s.rate
		} else {
			w[i] += velocity[i]
		}
	}
}

// adagrad serves both versions: the first has no epsilon, which leaves it zero.
func adagrad[T num.Field](s *settings[T], b block[T]) {
	w, squares := b.slots[0], b.slots[1]
	if s.updateSlots {
		for i, g := range b.grad {
			squares[i] += g * g
		}
	}
	sqrt(b.temp, squares)
	for i, g := range b.grad {
		w[i] -= g * s.rate / (b.temp[i] + s.epsilon)
	}
}

func adadelta[T num.Field](s *settings[T], b block[T]) {
	w, squares, stepSquares := b.slots[0], b.slots[1], b.slots[2]
	for i, g := range b.grad {
		squares[i] = squares[i]*s.rho + g*g*(1-s.rho)
		b.temp[i] = (stepSquares[i] + s.epsilon) / (squares[i] + s.epsilon)
	}
	sqrt(b.temp, b.temp)
	for i, g := range b.grad {
		step := b.temp[i] * g
		w[i] -= step * s.rate
		stepSquares[i] = stepSquares[i]*s.rho + step*step*(1-s.rho)
	}
}

func rmsProp[T num.Field](s *settings[T], b block[T]) {
	squares := b.slots[1]
	for i, g := range b.grad {
		squares[i] += (g*g - squares[i]) * (1 - s.rho)
		b.temp[i] = squares[i] + s.epsilon
	}
	descendByVariance(s, b, b.slots[2])
}

func centeredRMSProp[T num.Field](s *settings[T], b block[T]) {
	mean, squares := b.slots[1], b.slots[2]
	for i, g := range b.grad {
		squares[i] += (g*g - squares[i]) * (1 - s.rho)
		mean[i] += (g - mean[i]) * (1 - s.rho)
		b.temp[i] = squares[i] - mean[i]*mean[i] + s.epsilon
	}
	descendByVariance(s, b, b.slots[3])
}

// descendByVariance takes a step with momentum along the gradient divided by the root of b.temp.
func descendByVariance[T num.Field](s *settings[T], b block[T], velocity []T) {
	w := b.slots[0]
	sqrt(b.temp, b.temp)
	for i, g := range b.grad {
		velocity[i] = velocity[i]*s.momentum + g*s.rate/b.temp[i]
		w[i] -= velocity[i]
	}
}

// correctBias sets alpha to Adam's learning rate for this step, lr·√(1 − beta2^t) / (1 − beta1^t).
func correctBias[T num.Field](s *settings[T]) error {
	root := [1]T{1 - s.beta2Power}
	sqrt(root[:], root[:])
	s.alpha = s.rate * root[0] / (1 - s.beta1Power)
	return nil
}

func updateMoments[T num.Field](s *settings[T], b block[T]) {
	m, v := b.slots[1], b.slots[2]
	for i, g := range b.grad {
		m[i] += (g - m[i]) * (1 - s.beta1)
		v[i] += (g*g - v[i]) * (1 - s.beta2)
	}
}

func adam[T num.Field](s *settings[T], b block[T]) {
	updateMoments(s, b)
	descendByMoments(s, b, b.slots[2])
}

func descendByMoments[T num.Field](s *settings[T], b block[T], v []T) {
	w := b.slots[0]
	sqrt(b.temp, v)
	for i, m := range b.slots[1] {
		if s.nesterov {
			m = m*s.beta1 + b.grad[i]*(1-s.beta1)
		}
		w[i] -= m * s.alpha / (b.temp[i] + s.epsilon)
	}
}

// vectorRules returns the float32 optimisers that most training runs on, in vector routines.
func vectorRules() map[string]rule[float32] {
	return map[string]rule[float32]{
		"GradientDescent": {apply: func(s *settings[float32], b block[float32]) {
			vec.Axpy(b.slots[0], -s.alpha, b.grad, b.slots[0])
		}},
		"Momentum": {apply: func(s *settings[float32], b block[float32]) {
			w, step := b.slots[0], b.slots[1]
			vec.Axpy(step, s.momentum, step, b.grad)
			if s.nesterov {
				vec.Axpy(b.temp, s.momentum, step, b.grad)
				step = b.temp
			}
			vec.Axpy(w, -s.rate, step, w)
		}},
		"KerasMomentum": {apply: func(s *settings[float32], b block[float32]) {
			w, step := b.slots[0], b.slots[1]
			vec.Mul.ApplyScalar(b.temp, b.grad, -s.rate)
			vec.Axpy(step, s.momentum, step, b.temp)
			if s.nesterov {
				vec.Axpy(b.temp, s.momentum, step, b.temp)
				step = b.temp
			}
			vec.Add.Apply(w, w, step)
		}},
		"Adam": {prepare: correctBias[float32], apply: func(s *settings[float32], b block[float32]) {
			step := vec.Adam{Alpha: s.alpha, Beta1: s.beta1, Beta2: s.beta2, Epsilon: s.epsilon, Nesterov: s.nesterov}
			step.Update(b.slots[0], b.slots[1], b.slots[2], b.grad)
		}},
	}
}
