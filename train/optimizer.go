package train

import (
	"cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

// An Optimizer is one of [SGD], [Momentum], [Adagrad] and [Adam]. Each needs a Rate; its other numbers have defaults,
// which a zero selects. A sparse gradient changes only its own rows, of the variable and of the optimiser's state.
type Optimizer interface {
	rate() float64
	// apply returns the operations that make the updates.
	apply(s *op.Scope, updates []*update) []*graph.Operation
}

// SGD is plain gradient descent: x -= Rate·g.
type SGD struct{ Rate float64 }

func (o SGD) rate() float64 { return o.Rate }

func (SGD) apply(_ *op.Scope, updates []*update) []*graph.Operation {
	return each(updates, func(u *update) *graph.Operation {
		if u.g.IsSparse() {
			return op.ResourceScatterSub(u.s, u.v.Handle, u.g.Indices, op.Mul(u.s, u.g.Values, u.rate))
		}
		return op.ResourceApplyGradientDescent(u.s, u.v.Handle, u.rate, u.g.Values)
	})
}

// Momentum keeps a velocity: v = Decay·v + g, and x -= Rate·v.
type Momentum struct {
	Rate  float64
	Decay float64 // 0.9
	// Nesterov looks ahead: x -= Rate·(g + Decay·v).
	Nesterov bool
}

func (o Momentum) rate() float64 { return o.Rate }

func (o Momentum) apply(_ *op.Scope, updates []*update) []*graph.Operation {
	return each(updates, func(u *update) *graph.Operation {
		velocity, decay := u.slot("velocity", 0), u.scalar(cmp.Or(o.Decay, 0.9))
		if u.g.IsSparse() {
			return op.ResourceSparseApplyMomentum(u.s, u.v.Handle, velocity, u.rate, u.g.Values, u.g.Indices, decay,
				op.ResourceSparseApplyMomentumUseNesterov(o.Nesterov))
		}
		return op.ResourceApplyMomentum(u.s, u.v.Handle, velocity, u.rate, u.g.Values, decay,
			op.ResourceApplyMomentumUseNesterov(o.Nesterov))
	})
}

// Adagrad slows each element by its past gradients: a += g², and x -= Rate·g/(√a + Epsilon).
type Adagrad struct {
	Rate    float64
	Initial float64 // the first value of a: 0.1
	Epsilon float64 // 1e-7
}

func (o Adagrad) rate() float64 { return o.Rate }

func (o Adagrad) apply(_ *op.Scope, updates []*update) []*graph.Operation {
	return each(updates, func(u *update) *graph.Operation {
		squares, epsilon := u.slot("squares", cmp.Or(o.Initial, 0.1)), u.scalar(cmp.Or(o.Epsilon, 1e-7))
		if u.g.IsSparse() {
			return op.ResourceSparseApplyAdagradV2(u.s, u.v.Handle, squares, u.rate, epsilon, u.g.Values, u.g.Indices)
		}
		return op.ResourceApplyAdagradV2(u.s, u.v.Handle, squares, u.rate, epsilon, u.g.Values)
	})
}

// Adam keeps moving averages m of g and v of g². At step t, x -= Rate·√(1 - Beta2ᵗ)/(1 - Beta1ᵗ)·m/(√v + Epsilon).
type Adam struct {
	Rate    float64
	Beta1   float64 // the decay of m: 0.9
	Beta2   float64 // the decay of v: 0.999
	Epsilon float64 // 1e-7
}

func (o Adam) rate() float64 { return o.Rate }

func (o Adam) apply(s *op.Scope, updates []*update) []*graph.Operation {
	beta1, beta2, epsilon := cmp.Or(o.Beta1, 0.9), cmp.Or(o.Beta2, 0.999), cmp.Or(o.Epsilon, 1e-7)
	if !(beta1 > 0 && beta1 < 1 && beta2 > 0 && beta2 < 1) {
		s.Fail(invalid("Adam's betas are %v and %v, but must lie between 0 and 1", beta1, beta2))
	}
	// The count is Adam's own, since other optimisers may advance the global step.
	count := updates[0].vs.NewState(s, "adam_step", Constant(0), tensor.Float64).Handle
	counted := s.WithControlDependencies(op.AssignAddVariableOp(s, count, op.Const(s, 1.0)))
	t := op.ReadVariableOp(counted, count, tensor.Float64)
	power1, power2 := op.Pow(s, op.Const(s, beta1), t), op.Pow(s, op.Const(s, beta2), t)
	one := op.Const(s, 1.0)
	correction := op.RealDiv(s, op.Sqrt(s, op.Sub(s, one, power2)), op.Sub(s, one, power1))

	return each(updates, func(u *update) *graph.Operation {
		s, dtype, g := u.s, u.v.Value.DType(), u.g.Values
		m, v := u.slot("m", 0), u.slot("v", 0)
		if !u.g.IsSparse() {
			return op.ResourceApplyAdam(s, u.v.Handle, m, v, op.Cast(s, power1, dtype), op.Cast(s, power2, dtype), u.rate,
				u.scalar(beta1), u.scalar(beta2), u.scalar(epsilon), g)
		}
		// average moves the rows of a slot towards target, and returns them once they are stored.
		average := func(slot, target graph.Tensor, beta float64) graph.Tensor {
			old := op.ResourceGather(s, slot, u.g.Indices, dtype)
			rows := op.AddV2(s, old, op.Mul(s, op.Sub(s, target, old), u.scalar(1-beta)))
			return op.Identity(s.WithControlDependencies(op.ResourceScatterUpdate(s, slot, u.g.Indices, rows)), rows)
		}
		spread := op.AddV2(s, op.Sqrt(s, average(v, op.Square(s, g), beta2)), u.scalar(epsilon))
		rate := op.Mul(s, u.rate, op.Cast(s, correction, dtype))
		return op.ResourceScatterSub(s, u.v.Handle, u.g.Indices, op.RealDiv(s, op.Mul(s, average(m, g, beta1), rate), spread))
	})
}
