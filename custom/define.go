// Package custom adds ops that are written in Go.
//
// [Define] adds an op type to the process, after which graphs that use it can be built, imported, run and
// differentiated. A [Closure] needs no signature: [Register] gives it a token, and [Node] calls it from a graph.
//
// Both are written against package kernel, as the built-in ops are. An error or a panic in one fails that run alone,
// and names the operation.
package custom

import (
	"sync"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
)

// An Op is the whole definition of an op type.
type Op struct {
	// Name is in CamelCase. It may be that of a TensorFlow op, to supply or replace its kernel; the signature is then
	// left out.
	Name string
	// Inputs, Outputs and Attrs are the signature, in the notation of [opdef.Spec]: "x: T", "T: {float, double}".
	Inputs, Outputs, Attrs []string
	// Stateful marks an op that has effects, or results that depend on more than its inputs. Any other may be computed
	// ahead of time from constants, or once for equal operations.
	Stateful bool

	// Shape infers the shapes of the outputs, and must be right, since the optimiser relies on it. Without one they are
	// unknown.
	Shape shapeinfer.Func

	// Kernel computes the outputs. An op that reads attributes sets New instead, which returns the kernel of each node.
	Kernel kernel.Func
	New    kernel.Constructor
	// Types limits the kernel to some of the dtypes that the signature allows.
	Types []kernel.Constraint
	Flags kernel.Flags

	// Gradient is optional. Without one, differentiating through the op is an error.
	Gradient grad.Func
}

// defining makes the checks and the registrations of one Define a single step.
var defining sync.Mutex

var defined map[string]bool

// Define adds an op for the rest of the process's life. It is AlreadyExists to define a name twice, or to give an op
// a second signature, shape function or gradient.
func Define(o Op) error { return status.Wrapf(define(o), "defining op %q", o.Name) }

func define(o Op) error {
	defining.Lock()
	defer defining.Unlock()
	switch {
	case (o.Kernel == nil) == (o.New == nil):
		return invalid("exactly one of Kernel and New must be set")
	case defined[o.Name]:
		return status.Errorf(status.AlreadyExists, "it is already defined")
	case o.Gradient != nil && grad.Has(o.Name):
		return status.Errorf(status.AlreadyExists, "it already has a gradient")
	}
	if err := o.declare(); err != nil {
		return err
	}
	if o.Shape != nil {
		if err := shapeinfer.Register(o.Name, o.Shape); err != nil {
			return err
		}
	}
	if o.Gradient != nil {
		if err := grad.Register(o.Name, o.Gradient); err != nil {
			return err
		}
	}
	def := kernel.Def{Op: o.Name, Types: o.Types, Flags: o.Flags, New: o.New}
	if o.Kernel != nil {
		def.New = func(*kernel.Node) (kernel.Func, error) { return o.Kernel, nil }
	}
	if defined == nil {
		defined = map[string]bool{}
	}
	defined[o.Name] = true
	return kernel.Register(def)
}

// declare registers the signature, unless the op is known and o gives none.
func (o *Op) declare() (err error) {
	def := opdef.Lookup(o.Name)
	if def == nil || len(o.Inputs)+len(o.Outputs)+len(o.Attrs) > 0 {
		spec := opdef.Spec{Name: o.Name, Inputs: o.Inputs, Outputs: o.Outputs, Attrs: o.Attrs, Stateful: o.Stateful}
		if def, err = spec.OpDef(); err != nil {
			return err
		}
	}
	for _, c := range o.Types {
		if opdef.FindAttr(def, c.Attr) == nil {
			return invalid("Types limits %q, which is no attribute of the op", c.Attr)
		}
	}
	if opdef.Lookup(o.Name) == def {
		return nil
	}
	return opdef.Register(def)
}

// Apply adds an operation of a defined op, and returns its outputs. attrs may be nil, and takes the values that
// [opdef.Value] does. If there is an error, which goes to the scope, it returns a zero Tensor for each output of the
// signature, and at least one.
func Apply(s *op.Scope, name string, attrs map[string]any, inputs ...graph.Input) []graph.Tensor {
	if o := s.AddOperation(graph.OpSpec{Type: name, Input: inputs, Attrs: attrs}); o != nil {
		return o.Outputs()
	}
	return make([]graph.Tensor, max(1, len(opdef.Lookup(name).GetOutputArg())))
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
