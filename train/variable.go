// Package train fits the variables of a graph by gradient descent.
//
// A [Variables] creates variables and keeps track of them. Its Minimize adds a training step, and its Resume and Save
// carry a session's progress, the optimiser's state included, from one run of the program to the next.
package train

import (
	"context"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Variable is a resource variable of a graph.
type Variable struct {
	// Handle is what ops such as AssignVariableOp take, and what package grad differentiates by.
	Handle graph.Tensor
	// Value is read once a run. In a training step it is the value before the update.
	Value graph.Tensor

	trainable, initialized bool
	initial                graph.Tensor // fed to restore the variable
	assign                 *graph.Operation
}

// Name returns the name of the variable's operation, which is also its name in checkpoints.
func (v *Variable) Name() string {
	if v.Handle.Op == nil {
		return ""
	}
	return v.Handle.Op.Name()
}

// Gather returns the variable's rows at indices. A training step that reads the variable only in this way updates just
// those rows.
func (v *Variable) Gather(s *op.Scope, indices graph.Tensor) graph.Tensor {
	return op.ResourceGather(s, v.Handle, indices, v.Value.DType())
}

// Variables is the set of a model's variables. The methods that take a scope report errors to it, and must not be
// called concurrently with any other.
type Variables struct {
	graph *graph.Graph
	seed  int64
	all   []*Variable
	step  *Variable
}

// NewVariables returns a set for s's graph, with one variable in it: "global_step", which counts training steps. The
// seed settles all random initial values.
func NewVariables(s *op.Scope, seed int64) *Variables {
	vs := &Variables{graph: s.Graph(), seed: seed}
	vs.step = vs.NewState(s, "global_step", Constant(0), tensor.Int64)
	return vs
}

// Step returns the int64 variable that counts training steps.
func (vs *Variables) Step() *Variable { return vs.step }

// Trainable returns the variables that Minimize updates, in order of creation.
func (vs *Variables) Trainable() []*Variable {
	return slices.DeleteFunc(slices.Clone(vs.all), func(v *Variable) bool { return !v.trainable })
}

// New adds a trainable variable. A name that is in use gets a suffix.
func (vs *Variables) New(s *op.Scope, name string, init Initializer, dtype tensor.DType, dims ...int) *Variable {
	v := vs.NewState(s, name, init, dtype, dims...)
	v.trainable = true
	return v
}

// NewState is New for a variable that is initialised and saved but not trained, such as a moving average.
func (vs *Variables) NewState(s *op.Scope, name string, init Initializer, dtype tensor.DType, dims ...int) *Variable {
	if _, err := tensor.Count(dims); err != nil || init == nil {
		s.Fail(invalid("variable %q needs an initialiser and valid sizes, but has sizes %v", name, dims))
		return new(Variable)
	}
	s = s.WithoutControlDependencies()
	shape := tensor.ShapeOf(dims...)
	handle := op.VarHandleOp(s.WithName(name), dtype, shape)
	if handle.Op != nil {
		s.Fail(handle.Op.SetAttr("shared_name", handle.Op.Name()))
	}
	s = s.SubScope(name + "/init")
	initial := op.Identity(s, init(s, dtype, dims, op.Const(s, []int64{vs.seed, int64(len(vs.all))})))
	if s.Err() == nil && (initial.DType() != dtype || !initial.Shape().Compatible(shape)) {
		s.Fail(invalid("variable %q is %v, but its initial value is %v",
			name, tensor.Spec{DType: dtype, Shape: shape}, initial))
	}
	v := vs.add(s, handle, initial)
	v.initialized = true
	return v
}

// Adopt adds a resource variable that the graph already has, such as one of a loaded model, as a trainable one. It is
// saved and restored with the others, but Initialize leaves it alone.
func (vs *Variables) Adopt(s *op.Scope, handle graph.Tensor) *Variable {
	held := handle.Handle()
	if handle.DType() != tensor.Resource || len(held) != 1 || !held[0].Shape.IsKnown() {
		s.Fail(invalid("%v is not a resource variable of known shape", handle))
		return new(Variable)
	}
	if i := slices.IndexFunc(vs.all, func(v *Variable) bool { return v.Handle == handle }); i >= 0 {
		return vs.all[i]
	}
	s = s.WithoutControlDependencies().SubScope(handle.Op.Name() + "/restore")
	v := vs.add(s, handle, op.Placeholder(s, held[0].DType, op.PlaceholderShape(held[0].Shape)))
	v.trainable = true
	return v
}

func (vs *Variables) add(s *op.Scope, handle, initial graph.Tensor) *Variable {
	if s.Graph() != vs.graph {
		s.Fail(invalid("a variable must be created in its set's graph, and outside functions, branches and loops"))
	}
	v := &Variable{
		Handle: handle, Value: op.ReadVariableOp(s, handle, initial.DType()),
		initial: initial, assign: op.AssignVariableOp(s, handle, initial),
	}
	vs.all = append(vs.all, v)
	return v
}

// Initialize gives the variables their initial values in a session.
func (vs *Variables) Initialize(ctx context.Context, sess *session.Session) error {
	var targets []*graph.Operation
	for _, v := range vs.all {
		if v.initialized {
			targets = append(targets, v.assign)
		}
	}
	_, err := sess.Run(ctx, nil, nil, session.Targets(targets...))
	return err
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
