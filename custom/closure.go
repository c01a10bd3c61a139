package custom

import (
	"slices"
	"sync"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/closures"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Closure is a Go function that operations can call.
type Closure struct {
	// Run reads the inputs, and sizes and fills the outputs. It is called on many goroutines at once. To work in place
	// it takes an output from [kernel.Call.Reuse] or [kernel.Call.Copy].
	Run kernel.Func
	// Pure promises that Run has no effects and depends only on its inputs. Equal calls may then be merged, and a
	// gradient may call it again.
	Pure bool
	// Gradient is optional. Without one, differentiating through the closure is an error.
	Gradient *Gradient
}

// A Gradient is the closure that differentiates another. Its inputs are the other's inputs, then its outputs, then the
// gradients of those outputs. Its outputs are the gradients of the other's inputs.
type Gradient struct {
	Run kernel.Func
	// Inputs and Outputs are the positions of those that Run is given, and OutputGradients of the outputs whose
	// gradients it is given. Nil stands for all, and an empty list for none. What Run is not given can be freed, or
	// overwritten, sooner.
	Inputs, Outputs, OutputGradients []int
	// InputGradients are the positions of the inputs whose gradients Run computes. Nil stands for all.
	InputGradients []int
}

// A closure's operation is TensorFlow's own for calling back into the program, so any reader can load the graph.
const (
	statefulOp   = "PyFunc"
	pureOp       = "PyFuncStateless"
	gradientName = "GoClosure"
)

var registerGradient = sync.OnceValue(func() error { return grad.Register(gradientName, differentiate) })

// Register makes a token stand for c in this process, until unregister is called. It is AlreadyExists if the token
// stands for another. A graph holds only the token, so a process that imports one registers the closure too.
func Register(token string, c Closure) (unregister func(), err error) {
	if token == "" || c.Run == nil || c.Gradient != nil && c.Gradient.Run == nil {
		return nil, invalid("a closure needs a token and a Run, as does its Gradient")
	}
	if err := registerGradient(); err != nil {
		return nil, err
	}
	entry := &closures.Entry{Run: c.Run}
	if c.Gradient != nil {
		gradient := *c.Gradient
		c.Gradient, entry.Gradient = &gradient, gradient.Run
	}
	entry.Definition = c
	return closures.Add(token, entry)
}

func find(token string) (Closure, error) {
	entry, err := closures.Find(token)
	if err != nil {
		return Closure{}, err
	}
	return entry.Definition.(Closure), nil
}

// Node adds an operation that calls the closure registered under token, and returns its outputs. outputs gives their
// dtypes and, where they are known, static shapes. For a closure without outputs, use [Effect].
func Node(s *op.Scope, token string, outputs []tensor.Spec, inputs ...graph.Tensor) []graph.Tensor {
	if o := add(s, token, false, outputs, inputs); o != nil {
		return o.Outputs()
	}
	return make([]graph.Tensor, len(outputs))
}

// Effect is [Node] for a closure that has no outputs. It returns the operation, for a run to target, or nil if there is
// an error.
func Effect(s *op.Scope, token string, inputs ...graph.Tensor) *graph.Operation {
	return add(s, token, false, nil, inputs)
}

func add(s *op.Scope, token string, backward bool, outputs []tensor.Spec, inputs []graph.Tensor) *graph.Operation {
	dtypes, shapes := make([]tensor.DType, len(outputs)), make([]tensor.Shape, len(outputs))
	for i, spec := range outputs {
		dtypes[i], shapes[i] = spec.DType, spec.Shape
	}
	spec := graph.OpSpec{Type: statefulOp, Input: []graph.Input{graph.List(inputs)}, Attrs: map[string]any{
		"token": token, "Tout": dtypes, "_output_shapes": shapes, "_gradient_op_type": gradientName,
	}}
	if c, err := find(token); err == nil && c.Pure { // one that is not registered yet may be by the time of a run
		spec.Type = pureOp
	}
	if backward {
		spec.Attrs[closures.GradientAttr] = true
	}
	o := s.AddOperation(spec)
	for i := 0; o != nil && i < len(shapes); i++ {
		s.Fail(o.Output(i).SetShape(shapes[i]))
	}
	return o
}

func differentiate(s *op.Scope, o *graph.Operation, dys []graph.Tensor) []graph.Tensor {
	token, dxs := o.Attrs().String("token"), make([]graph.Tensor, o.NumInputs())
	c, err := find(token)
	if err == nil && (c.Gradient == nil || o.Attrs().Bool(closures.GradientAttr)) {
		err = status.Errorf(status.NotFound, "the closure %q has no gradient of this order", token)
	}
	if err != nil {
		s.Fail(o.Wrap(err))
		return dxs
	}
	choose := func(field string, positions []int, from []graph.Tensor) (chosen []graph.Tensor) {
		if positions == nil {
			return from
		}
		for _, i := range positions {
			if i < 0 || i >= len(from) {
				s.Fail(o.Wrap(invalid("the gradient's %s names position %d, but there are %d", field, i, len(from))))
				return nil
			}
			chosen = append(chosen, from[i])
		}
		return chosen
	}
	for i, dy := range dys {
		if dy.Op == nil { // so that positions do not depend on dtypes
			dys[i] = op.ZerosLike(s, o.Output(i))
		}
	}
	g := c.Gradient
	inputs := slices.Concat(choose("Inputs", g.Inputs, o.Inputs()), choose("Outputs", g.Outputs, o.Outputs()),
		choose("OutputGradients", g.OutputGradients, dys))
	var specs []tensor.Spec
	for _, x := range choose("InputGradients", g.InputGradients, o.Inputs()) {
		specs = append(specs, tensor.Spec{DType: x.DType().Base(), Shape: x.Shape()})
	}
	backward := add(s, token, true, specs, inputs)
	switch {
	case backward == nil:
	case g.InputGradients == nil:
		dxs = backward.Outputs()
	default:
		for k, i := range g.InputGradients {
			dxs[i] = backward.Output(k)
		}
	}
	return dxs
}
