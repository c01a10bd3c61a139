package train

import (
	"math"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

// An Option adjusts a training step.
type Option func(*settings)

type settings struct {
	only     []*Variable
	scale    graph.Tensor
	maxNorm  float64
	clipping bool
}

// Only makes Minimize update these variables in place of all trainable ones.
func Only(vars ...*Variable) Option {
	return func(c *settings) { c.only = append([]*Variable{}, vars...) }
}

// ScaleRate multiplies the learning rate by a scalar, which may be fed or computed from [Variables.Step].
func ScaleRate(factor graph.Tensor) Option { return func(c *settings) { c.scale = factor } }

// ClipNorm scales the gradients down, all by one factor, whenever their joint Euclidean norm is over limit.
func ClipNorm(limit float64) Option {
	return func(c *settings) { c.maxNorm, c.clipping = limit, true }
}

func settle(options []Option) (c settings) {
	for _, option := range options {
		option(&c)
	}
	return c
}

// Minimize returns the operation that takes one step against the gradient of the sum of loss. Variables that loss does
// not depend on are left alone, but it is InvalidArgument if it depends on none.
func (vs *Variables) Minimize(s *op.Scope, o Optimizer, loss graph.Tensor, options ...Option) *graph.Operation {
	vars := settle(options).only
	if vars == nil {
		vars = vs.Trainable()
	}
	handles := make([]graph.Tensor, len(vars))
	for i, v := range vars {
		handles[i] = v.Handle
	}
	gradients := grad.Sparse(s, []graph.Tensor{loss}, handles)
	return vs.Apply(s.WithControlDependencies(loss.Op), o, vars, gradients, options...)
}

// Apply is Minimize for gradients that the caller has built, one for each of vars. No variable changes before all of
// them have been computed.
func (vs *Variables) Apply(s *op.Scope, o Optimizer, vars []*Variable, gradients []grad.Gradient, options ...Option,
) *graph.Operation {
	c := settle(options)
	switch {
	case o == nil:
		s.Fail(invalid("the optimiser is nil"))
	case len(vars) != len(gradients):
		s.Fail(invalid("there are %d gradients for %d variables", len(gradients), len(vars)))
	case c.clipping && !(c.maxNorm > 0):
		s.Fail(invalid("the limit of the norm is %v, but must be positive", c.maxNorm))
	case !(o.rate() > 0) || math.IsInf(o.rate(), 0):
		s.Fail(invalid("the learning rate is %v, but must be positive", o.rate()))
	}
	if s.Err() != nil {
		return nil
	}
	s = s.SubScope("train")
	var updates []*update
	for i, g := range gradients {
		if g.Exists() {
			updates = append(updates, &update{vs: vs, v: vars[i], g: distinctRows(s, g)})
		}
	}
	if len(updates) == 0 {
		s.Fail(invalid("no variable has a gradient"))
		return nil
	}
	if c.clipping {
		clip(s, updates, c.maxNorm)
	}
	rate := op.Const(s, o.rate())
	if c.scale.Op != nil {
		rate = op.Mul(s, rate, op.Cast(s, c.scale, tensor.Float64))
	}
	ready := []*graph.Operation{rate.Op}
	for _, u := range updates {
		ready = append(ready, u.g.Values.Op)
	}
	s = s.WithoutControlDependencies().WithControlDependencies(op.NoOp(s.WithControlDependencies(ready...)))
	for _, u := range updates {
		u.s = s.SubScope(u.v.Name())
		u.rate = op.Cast(u.s, rate, u.v.Value.DType())
	}
	done := s.WithControlDependencies(o.apply(s, updates)...)
	return op.AssignAddVariableOp(done.WithName("step"), vs.step.Handle, op.Const(s, int64(1)))
}

// distinctRows adds up the rows of a sparse gradient that have the same index, as an update that is not linear needs.
func distinctRows(s *op.Scope, g grad.Gradient) grad.Gradient {
	if g.IsSparse() {
		indices, positions := op.Unique(s, g.Indices)
		g.Values, g.Indices = op.UnsortedSegmentSum(s, g.Values, positions, op.Size(s, indices)), indices
	}
	return g
}

func clip(s *op.Scope, updates []*update, maxNorm float64) {
	halves := make([]graph.Tensor, len(updates))
	for i, u := range updates {
		halves[i] = op.Cast(s, op.L2Loss(s, u.g.Values), tensor.Float64)
	}
	limit, norm := op.Const(s, maxNorm), op.Sqrt(s, op.Mul(s, op.AddN(s, halves), op.Const(s, 2.0)))
	factor := op.RealDiv(s, limit, op.Maximum(s, norm, limit))
	for _, u := range updates {
		u.g.Values = op.Mul(s, u.g.Values, op.Cast(s, factor, u.g.Values.DType()))
	}
}

// An update is one variable's part of a step.
type update struct {
	s    *op.Scope
	vs   *Variables
	v    *Variable
	g    grad.Gradient
	rate graph.Tensor
}

func (u *update) scalar(value float64) graph.Tensor { return scalar(u.s, u.v.Value.DType(), value) }

// slot returns the handle of a new variable like the one to update, for the optimiser's state.
func (u *update) slot(name string, initial float64) graph.Tensor {
	return u.vs.NewState(u.s, name, Constant(initial), u.v.Value.DType(), u.v.Value.Shape().Dims()...).Handle
}

func each(updates []*update, f func(*update) *graph.Operation) []*graph.Operation {
	ops := make([]*graph.Operation, len(updates))
	for i, u := range updates {
		ops[i] = f(u)
	}
	return ops
}
