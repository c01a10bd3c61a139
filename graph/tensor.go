package graph

import (
	"strconv"

	"github.com/weft/weft/tensor"
)

// Tensor is one output of an operation: an edge of the graph, not a value. Tensors can be compared with == and used as
// map keys. The zero Tensor, which a failed constructor returns, has an invalid type and an unknown shape.
type Tensor struct {
	Op    *Operation
	Index int
}

// Check returns InvalidArgument unless t is an output of an operation.
func (t Tensor) Check() error {
	if t.Op == nil || t.Op.graph == nil {
		return invalid("the tensor is the zero Tensor; its constructor may have failed")
	}
	if n := t.Op.NumOutputs(); t.Index < 0 || t.Index >= n {
		return invalid("%v has no output %d: it has %d", t.Op, t.Index, n)
	}
	return nil
}

// Name returns "operation:index".
func (t Tensor) Name() string {
	if t.Op == nil {
		return ""
	}
	return t.Op.Name() + ":" + strconv.Itoa(t.Index)
}

// String returns the name, type and static shape: "x:0 float32[?,784]".
func (t Tensor) String() string {
	if t.Op == nil {
		return "no tensor"
	}
	return t.Name() + " " + tensor.Spec{DType: t.DType(), Shape: t.Shape()}.String()
}

// DType returns the type of t's elements.
func (t Tensor) DType() tensor.DType {
	if t.Op == nil {
		return tensor.Invalid
	}
	return at(t.Op.Node().OutTypes, t.Index)
}

// Consumers returns the inputs that t feeds, in the order in which they were connected.
func (t Tensor) Consumers() []Consumer {
	if t.Check() != nil {
		return nil
	}
	return t.Op.consumers(t.Index)
}
