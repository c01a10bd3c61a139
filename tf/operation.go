package tf

import "github.com/weft/weft/graph"

// Operation is one use of an op in a graph. Two pointers may stand for the same operation; their values are then equal.
type Operation struct{ native *graph.Operation }

// WrapOperation returns a view of op. Nil gives nil.
func WrapOperation(op *graph.Operation) *Operation {
	if op == nil {
		return nil
	}
	return &Operation{op}
}

// Native returns the operation that op is a view of. Nil gives nil.
func (op *Operation) Native() *graph.Operation {
	if op == nil {
		return nil
	}
	return op.native
}

// Name returns op's name, which is unique in its graph.
func (op *Operation) Name() string { return op.native.Name() }

// Type returns the name of the op, such as "MatMul".
func (op *Operation) Type() string { return op.native.Type() }

// Device returns the full or partial name of the device that op asks for, or "".
func (op *Operation) Device() string { return op.native.Device() }

// NumInputs returns the number of input tensors.
func (op *Operation) NumInputs() int { return op.native.NumInputs() }

// NumOutputs returns the number of output tensors.
func (op *Operation) NumOutputs() int { return op.native.NumOutputs() }

// OutputListSize returns the number of tensors in the named result of op's signature.
func (op *Operation) OutputListSize(output string) (int, error) {
	list, err := op.native.OutputList(output)
	if err != nil {
		return -1, err
	}
	return len(list), nil
}

// Output returns output i. Whatever the output is given to checks that it exists.
func (op *Operation) Output(i int) Output { return Output{op, i} }

// existing returns the native operation, for methods that have no error to return.
func (op *Operation) existing() *graph.Operation {
	if op.Native() == nil {
		panic("tf: the operation is nil; if a Scope was to create it, see Scope.Err() for details")
	}
	return op.native
}

// Output is one output of an operation: an edge of the graph, not a value. A constructor that fails returns one with a
// nil Op, whose DataType, Shape and Consumers panic.
type Output struct {
	Op    *Operation
	Index int
}

// WrapOutput converts a native edge.
func WrapOutput(t graph.Tensor) Output { return Output{WrapOperation(t.Op), t.Index} }

// Native converts p to a native edge.
func (p Output) Native() graph.Tensor { return graph.Tensor{Op: p.Op.Native(), Index: p.Index} }

// DataType returns the type of the output's elements.
func (p Output) DataType() DataType { return DataType(p.Op.existing().Output(p.Index).DType()) }

// Shape returns what is known of the output's shape without running the graph.
func (p Output) Shape() Shape { return WrapShape(p.Op.existing().Output(p.Index).Shape()) }

// Consumers returns the inputs that p feeds, in the order in which they were connected.
func (p Output) Consumers() []Consumer {
	return each(p.Op.existing().Output(p.Index).Consumers(), func(c graph.Consumer) Consumer {
		return Consumer{WrapOperation(c.Op), c.Index}
	})
}

// Consumer is one input of an operation.
type Consumer struct {
	Op    *Operation
	Index int
}

func (p Consumer) native() graph.Consumer { return graph.Consumer{Op: p.Op.existing(), Index: p.Index} }

// DataType returns the type that the input takes.
func (p Consumer) DataType() DataType { return DataType(p.native().DType()) }

// Producer returns the output that feeds the input.
func (p Consumer) Producer() Output { return WrapOutput(p.native().Producer()) }

// Input feeds one argument of an op: it is an [Output], or an [OutputList] for an argument that takes several.
type Input interface {
	nativeInput() graph.Input
}

// OutputList feeds an argument that takes several tensors, such as the values of ConcatV2.
type OutputList []Output

func (p Output) nativeInput() graph.Input     { return p.Native() }
func (l OutputList) nativeInput() graph.Input { return graph.List(each(l, Output.Native)) }
