package graph

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/callsite"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Operation is one use of an op in a graph. Its name, type and ID never change.
type Operation struct {
	graph *Graph
	id    int
	node  atomic.Pointer[Node]
	stack callsite.Stack // empty if imported
	uses  []use          // the edges that leave it; guarded by graph.mu
}

// use is an edge seen from its source.
type use struct {
	output int // or ControlIndex
	Consumer
}

// Graph returns the graph that op belongs to.
func (op *Operation) Graph() *Graph { return op.graph }

// ID returns op's position among the graph's operations.
func (op *Operation) ID() int { return op.id }

// Node returns op's whole state, without a lock or a copy.
func (op *Operation) Node() *Node { return op.node.Load() }

// Name returns op's name, which is unique in its graph.
func (op *Operation) Name() string { return op.Node().Name }

// Type returns the name of the op, such as "MatMul", or of the function that op calls.
func (op *Operation) Type() string { return op.Node().Type }

// Device returns the full or partial name of the device that op asks for, as it was given.
func (op *Operation) Device() string { return op.Node().Device }

// OpDef returns op's signature, which the caller must not change.
func (op *Operation) OpDef() *tfpb.OpDef { return op.Node().Def }

// IsStateful reports whether op has effects, or results that depend on more than its inputs.
func (op *Operation) IsStateful() bool { return op.OpDef().GetIsStateful() }

// Stack returns the calls that created op, innermost first, without Weft's own. It is empty for an imported operation.
func (op *Operation) Stack() []runtime.Frame { return op.stack.Frames() }

// Site returns the file and line that created op, as "model.go:41", or "" if there are none.
func (op *Operation) Site() string { return op.stack.Site() }

// String identifies op in messages: op "dense/MatMul" (MatMul, created at model.go:41).
func (op *Operation) String() string {
	if op == nil || op.graph == nil {
		return "no operation"
	}
	if site := op.Site(); site != "" {
		return fmt.Sprintf("op %q (%s, created at %s)", op.Name(), op.Type(), site)
	}
	return fmt.Sprintf("op %q (%s)", op.Name(), op.Type())
}

// Wrap puts [Operation.String] before err's message, and keeps its code. It returns nil for nil.
func (op *Operation) Wrap(err error) error { return status.Wrapf(err, "%v", op) }

// NumInputs returns the number of input tensors.
func (op *Operation) NumInputs() int { return len(op.Node().Inputs) }

// Input returns the tensor that feeds input i, or the zero Tensor if there is no such input.
func (op *Operation) Input(i int) Tensor { return at(op.Node().Inputs, i) }

// Inputs returns the input tensors.
func (op *Operation) Inputs() []Tensor { return slices.Clone(op.Node().Inputs) }

// InputList returns the tensors that feed the named argument of op's signature.
func (op *Operation) InputList(arg string) ([]Tensor, error) {
	n := op.Node()
	start, end, err := opdef.ArgRange(n.Def.GetInputArg(), n.Attrs, arg)
	return slices.Clone(n.Inputs[start:end]), op.Wrap(err)
}

// NumOutputs returns the number of output tensors.
func (op *Operation) NumOutputs() int { return len(op.Node().OutTypes) }

// Output returns output i. Whatever the tensor is given to checks that it exists.
func (op *Operation) Output(i int) Tensor { return Tensor{op, i} }

// Outputs returns the output tensors.
func (op *Operation) Outputs() []Tensor { return op.outputs(0, op.NumOutputs()) }

// OutputList returns the tensors of the named result of op's signature.
func (op *Operation) OutputList(arg string) ([]Tensor, error) {
	n := op.Node()
	start, end, err := opdef.ArgRange(n.Def.GetOutputArg(), n.Attrs, arg)
	return op.outputs(start, end), op.Wrap(err)
}

func (op *Operation) outputs(start, end int) []Tensor {
	tensors := make([]Tensor, end-start)
	for i := range tensors {
		tensors[i] = Tensor{op, start + i}
	}
	return tensors
}

// ControlInputs returns the operations that must finish before op starts, though it reads nothing from them.
func (op *Operation) ControlInputs() []*Operation { return slices.Clone(op.Node().Control) }

// ControlOutputs returns the operations that have op as a control input.
func (op *Operation) ControlOutputs() []*Operation {
	var ops []*Operation
	for _, c := range op.consumers(ControlIndex) {
		ops = append(ops, c.Op)
	}
	return ops
}

func (op *Operation) consumers(output int) []Consumer {
	op.graph.mu.RLock()
	defer op.graph.mu.RUnlock()
	var consumers []Consumer
	for _, u := range op.uses {
		if u.output == output {
			consumers = append(consumers, u.Consumer)
		}
	}
	return consumers
}

// Attrs returns op's attributes, defaults included, with typed getters: op.Attrs().Ints("strides"). The caller must not
// change them.
func (op *Operation) Attrs() opdef.Attrs { return op.Node().Attrs }

// Attr returns an attribute as the Go value that [opdef.GoValue] describes, or NotFound.
func (op *Operation) Attr(name string) (any, error) {
	n := op.Node()
	v := n.Attrs[name]
	if v == nil {
		hint := suggest.Hint(name, maps.Keys(n.Attrs))
		return nil, op.Wrap(status.Errorf(status.NotFound, "no attribute %q%s", name, hint))
	}
	value, err := opdef.GoValue(v, opdef.FindAttr(n.Def, name).GetType())
	if err != nil {
		return nil, op.Wrap(status.Wrapf(err, "attribute %q", name))
	}
	return value, nil
}

// Consumer is one input of an operation.
type Consumer struct {
	Op    *Operation
	Index int
}

// DType returns the type that the input takes, or tensor.Invalid if there is no such input.
func (c Consumer) DType() tensor.DType {
	if c.Op == nil {
		return tensor.Invalid
	}
	return at(c.Op.Node().InTypes, c.Index)
}

// Producer returns the tensor that feeds the input, or the zero Tensor if there is no such input.
func (c Consumer) Producer() Tensor {
	if c.Op == nil {
		return Tensor{}
	}
	return c.Op.Input(c.Index)
}

// at returns s[i], or zero if i is out of range.
func at[T any](s []T, i int) (v T) {
	if i >= 0 && i < len(s) {
		v = s[i]
	}
	return v
}
