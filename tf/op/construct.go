package op

import (
	"github.com/weft/weft/status"
	"github.com/weft/weft/tf"
)

// Const adds a constant. Its value is a *[tf.Tensor], or anything that [tf.NewTensor] takes.
func Const(scope *Scope, value any) (output tf.Output) {
	t, ok := value.(*tf.Tensor)
	if !ok || t == nil {
		var err error
		t, err = tf.NewTensor(value)
		scope.UpdateErr("Const", err)
	}
	if scope.err != nil {
		return tf.Output{}
	}
	return build(scope, "Const", attr{"dtype", t.DataType()}, attr{"value", t}).one()
}

// Gradients adds the derivative of the sum of y with respect to each of x, in the subscope "Gradients". If dx is not
// empty, it has a weight for each of y. The scope must have no device and no control dependencies.
func Gradients(scope *Scope, y []tf.Output, x []tf.Output, dx ...tf.Output) (output []tf.Output) {
	if scope.device != "" || len(scope.control) > 0 {
		scope.UpdateErr("Gradients",
			status.Errorf(status.Unimplemented, "the scope must have no device and no control dependencies"))
	}
	if scope.err != nil {
		return nil
	}
	output, err := scope.graph.AddGradients(scope.prefix+"Gradients", y, x, dx)
	scope.UpdateErr("Gradients", err)
	return output
}

// attr is an attribute among the arguments of build.
type attr struct {
	name  string
	value any
}

// optionalAttr is what a constructor's options write to.
type optionalAttr map[string]any

// set returns an option. Inlining it would compile a closure for each of more than a thousand callers.
//
//go:noinline
func set(name string, value any) func(optionalAttr) {
	return func(attrs optionalAttr) { attrs[name] = value }
}

// build adds an operation. Each of args is an input, a list of inputs or an attr.
func build(s *Scope, opType string, args ...any) *results {
	return buildWith[func(optionalAttr)](s, opType, nil, args...)
}

func buildWith[Option ~func(optionalAttr)](s *Scope, opType string, options []Option, args ...any) *results {
	spec := tf.OpSpec{Type: opType, Attrs: map[string]any{}}
	for _, arg := range args {
		switch arg := arg.(type) {
		case tf.Output:
			spec.Input = append(spec.Input, arg)
		case []tf.Output:
			spec.Input = append(spec.Input, tf.OutputList(arg))
		case attr:
			spec.Attrs[arg.name] = arg.value
		}
	}
	for _, option := range options {
		option(spec.Attrs)
	}
	return &results{op: s.AddOperation(spec)}
}

// results hands out an operation's outputs, one result of its signature at a time. They are zero if op is nil.
type results struct {
	op          *tf.Operation
	arg, output int // the next of each
}

func (r *results) one() tf.Output {
	if r.op == nil {
		return tf.Output{}
	}
	r.arg++
	r.output++
	return r.op.Output(r.output - 1)
}

func (r *results) list() []tf.Output {
	if r.op == nil {
		return nil
	}
	size, _ := r.op.OutputListSize(r.op.Native().OpDef().OutputArg[r.arg].Name) // The name is the signature's own.
	list := make([]tf.Output, size)
	for i := range list {
		list[i] = r.op.Output(r.output + i)
	}
	r.arg++
	r.output += size
	return list
}
