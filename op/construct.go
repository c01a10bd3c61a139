package op

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
)

// This file is all the machinery of the generated constructors, which are one or two statements each so that they
// compile fast.

// attr is an attribute's name and value. Each op's type of optional attributes is defined as it.
type attr = struct {
	name  string
	value any
}

// build adds an operation. Each of args is an input, in order, or an attr.
//
//go:noinline
func build(s *Scope, opType string, args ...any) *results {
	spec := graph.OpSpec{Type: opType, Attrs: map[string]any{}}
	for _, arg := range args {
		switch arg := arg.(type) {
		case graph.Tensor:
			spec.Input = append(spec.Input, arg)
		case []graph.Tensor:
			spec.Input = append(spec.Input, graph.List(arg))
		case attr:
			spec.Attrs[arg.name] = arg.value
		}
	}
	return &results{op: s.AddOperation(spec)}
}

// buildWith is build for an op that has optional attributes.
//
//go:noinline
func buildWith[T ~attr](s *Scope, opType string, optional []T, args ...any) *results {
	for _, a := range optional {
		args = append(args, attr(a))
	}
	return build(s, opType, args...)
}

// results hands out an operation's outputs in the order of its signature. They are zero if op is nil.
type results struct {
	op         *graph.Operation
	arg, index int
}

//go:noinline
func (r *results) one() graph.Tensor {
	if r.op == nil {
		return graph.Tensor{}
	}
	r.arg++
	r.index++
	return r.op.Output(r.index - 1)
}

//go:noinline
func (r *results) list() []graph.Tensor {
	if r.op == nil {
		return nil
	}
	n, _ := opdef.ArgLen(r.op.OpDef().OutputArg[r.arg], r.op.Attrs()) // the graph has checked it
	tensors := make([]graph.Tensor, n)
	for i := range tensors {
		tensors[i] = r.op.Output(r.index + i)
	}
	r.arg++
	r.index += n
	return tensors
}
