package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// A region is the inside of a function, a branch or a loop. The closure that builds it may use tensors and operations
// from outside, so the region puts stand-ins in their place.
type region interface {
	// capture returns t if it is inside, and otherwise its stand-in.
	capture(t graph.Tensor) graph.Tensor
	// captureControl returns what an operation inside waits for in order to wait for op, or nil if it need not wait.
	captureControl(op *graph.Operation) *graph.Operation
	// pivot returns what an operation with the given inputs must wait for in order to run only, and whenever, the
	// region does, or nil if the inputs see to that.
	pivot(inputs []graph.Tensor) *graph.Operation
	// adopt records that op is inside.
	adopt(op *graph.Operation)
}

// admit rewrites the edges of an operation that is about to be added to r.
func admit(r region, spec *graph.OpSpec) {
	var flat []graph.Tensor
	spec.Input = slices.Clone(spec.Input)
	for i, input := range spec.Input {
		switch input := input.(type) {
		case graph.Tensor:
			flat = append(flat, captureAll(r, input)...)
			spec.Input[i] = flat[len(flat)-1]
		case graph.List:
			list := captureAll(r, input...)
			flat, spec.Input[i] = append(flat, list...), graph.List(list)
		}
	}
	var control []*graph.Operation
	for _, op := range spec.ControlDependencies {
		if op == nil { // for the graph to report
			control = append(control, nil)
		} else if op = r.captureControl(op); op != nil {
			control = append(control, op)
		}
	}
	if pivot := r.pivot(flat); pivot != nil {
		control = append(control, pivot)
	}
	spec.ControlDependencies = control
}

// captureAll leaves invalid tensors as they are, for the graph to report.
func captureAll(r region, tensors ...graph.Tensor) []graph.Tensor {
	captured := slices.Clone(tensors)
	for i, t := range captured {
		if t.Check() == nil {
			captured[i] = r.capture(t)
		}
	}
	return captured
}

// dtypes returns the types that tensors have as values.
func dtypes(tensors []graph.Tensor) []tensor.DType {
	types := make([]tensor.DType, len(tensors))
	for i, t := range tensors {
		types[i] = t.DType().Base()
	}
	return types
}

func shapes(tensors []graph.Tensor) []tensor.Shape {
	all := make([]tensor.Shape, len(tensors))
	for i, t := range tensors {
		all[i] = t.Shape()
	}
	return all
}

// identities returns an Identity of each tensor.
func identities(s *Scope, tensors []graph.Tensor) []graph.Tensor {
	copies := make([]graph.Tensor, len(tensors))
	for i, t := range tensors {
		copies[i] = Identity(s, t)
	}
	return copies
}
