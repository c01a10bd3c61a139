package op

import (
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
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
	r := &results{op: s.AddOperation(spec)}
	if r.op != nil {
		r.def, r.attrs = r.op.OpDef(), r.op.Attrs()
	} else {
		r.def, r.attrs = opdef.Lookup(opType), listLengths(spec)
	}
	return r
}

// listLengths returns enough attributes to tell how long the output lists of an operation that failed would have been.
func listLengths(spec graph.OpSpec) opdef.Attrs {
	def, values := opdef.Lookup(spec.Type), maps.Clone(spec.Attrs)
	for i, input := range spec.Input {
		if list, ok := input.(graph.List); ok {
			arg := def.InputArg[i]
			values[arg.NumberAttr], values[arg.TypeListAttr] = len(list), slices.Repeat([]tensor.DType{tensor.Bool}, len(list))
		}
	}
	attrs, _ := opdef.Values(values) // without them the lists are empty
	return opdef.WithDefaults(def, attrs)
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

// results hands out an operation's outputs in the order of its signature. If op is nil they are zero tensors, but as
// many, so that a program can index them before it looks at the error.
type results struct {
	op         *graph.Operation
	def        *tfpb.OpDef
	attrs      opdef.Attrs
	arg, index int
}

func (r *results) next() (t graph.Tensor) {
	if r.op != nil {
		t = r.op.Output(r.index)
	}
	r.index++
	return t
}

//go:noinline
func (r *results) one() graph.Tensor {
	r.arg++
	return r.next()
}

//go:noinline
func (r *results) list() []graph.Tensor {
	n, _ := opdef.ArgLen(r.def.OutputArg[r.arg], r.attrs) // an invalid length is the scope's error already
	r.arg++
	tensors := make([]graph.Tensor, n)
	for i := range tensors {
		tensors[i] = r.next()
	}
	return tensors
}
