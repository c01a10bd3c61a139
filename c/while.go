package main

// #include "bridge.h"
import "C"

import (
	"context"
	"strconv"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A draftLoop is what TF_NewWhile remembers, in the graph of the loop's condition.
type draftLoop struct {
	parent  *cGraph
	initial []graph.Tensor
}

// newPart returns the graph of a condition or body, and its inputs.
func newPart(prefix string, dtypes []tensor.DType) (*cGraph, *C.TF_Output) {
	g := newGraph()
	inputs, err := g.AddPlaceholders(prefix, dtypes...)
	must(err)
	return g, cArray(&g.arena, mapped(inputs, g.cOutput))
}

func baseType(t graph.Tensor) tensor.DType { return t.DType().Base() }

//export TF_NewWhile
func TF_NewWhile(g *C.TF_Graph, inputs *C.TF_Output, n C.int, st *C.TF_Status) C.TF_WhileParams {
	empty := C.TF_WhileParams{cond_output: noOutput()}
	return answer(st, empty, func() (C.TF_WhileParams, error) {
		if n < 1 {
			return empty, invalid("a loop needs at least one input")
		}
		draft := &draftLoop{parent: graphOf(g), initial: mapped(array(inputs, n), graphOf(g).own)}
		cond, condInputs := newPart("cond_input", mapped(draft.initial, baseType))
		body, bodyInputs := newPart("body_input", mapped(draft.initial, baseType))
		cond.draft = draft
		unset := mapped(draft.initial, func(graph.Tensor) C.TF_Output { return noOutput() })
		return C.TF_WhileParams{
			ninputs: n, cond_graph: cond.object, cond_inputs: condInputs, cond_output: noOutput(),
			body_graph: body.object, body_inputs: bodyInputs, body_outputs: cArray(&body.arena, unset),
		}, nil
	})
}

//export TF_AbortWhile
func TF_AbortWhile(params *C.TF_WhileParams) {
	if params != nil {
		TF_DeleteGraph(params.cond_graph)
		TF_DeleteGraph(params.body_graph)
	}
}

//export TF_FinishWhile
func TF_FinishWhile(params *C.TF_WhileParams, st *C.TF_Status, outputs *C.TF_Output) {
	report(st, func() error {
		if params == nil || params.cond_graph == nil || graphOf(params.cond_graph).draft == nil {
			return invalid("the TF_WhileParams must come from a TF_NewWhile that succeeded")
		}
		defer TF_AbortWhile(params)
		if params.name == nil {
			return invalid("the loop's name is not set")
		}
		draft := graphOf(params.cond_graph).draft
		exits, err := draft.finish(params)
		fill(outputs, params.ninputs, exits, draft.parent.cOutput)
		return status.Wrapf(err, "loop %q", goString(params.name))
	})
}

// finish lays the loop out in a graph of its own and imports that, so that a failure leaves the parent as it was.
func (d *draftLoop) finish(params *C.TF_WhileParams) ([]graph.Tensor, error) {
	l := loopLayout{graph.New()}
	inputs, err := l.AddPlaceholders("input", mapped(d.initial, baseType)...)
	must(err)
	frame := map[string]any{"frame_name": goString(params.name)}
	merges := l.each("Merge", l.each("Enter", inputs, frame, alone), nil, func(t graph.Tensor) []graph.Input {
		return []graph.Input{graph.List{t, t}} // The second holds the place of the back edge.
	})
	test := l.splice("cond", params.cond_graph, params.cond_inputs, merges, []C.TF_Output{params.cond_output})
	proceed := l.each("LoopCond", test, nil, alone)[0]
	done := l.each("Switch", merges, nil, func(t graph.Tensor) []graph.Input { return []graph.Input{t, proceed} })
	again := mapped(done, func(t graph.Tensor) graph.Tensor { return t.Op.Output(1) })
	next := l.splice("body", params.body_graph, params.body_inputs, again, array(params.body_outputs, len(again)))
	for i, t := range l.each("NextIteration", next, nil, alone) {
		must(merges[i].Op.SetInput(1, t))
	}
	exits := l.each("Exit", done, nil, alone)
	return copyGraph(d.parent.Graph, l.Graph, inputs, d.initial, exits, importer.Options{
		Prefix: goString(params.name), UniquifyPrefix: true,
	})
}

// A loopLayout builds a loop of Switch and Merge with the names that TensorFlow gives its parts.
type loopLayout struct{ *graph.Graph }

func alone(t graph.Tensor) []graph.Input { return []graph.Input{t} }

// each adds an operation for each tensor, and returns their first outputs.
func (l loopLayout) each(
	opType string, tensors []graph.Tensor, attrs map[string]any, inputs func(graph.Tensor) []graph.Input,
) []graph.Tensor {
	outputs := make([]graph.Tensor, len(tensors))
	for i, t := range tensors {
		spec := graph.OpSpec{Type: opType, Input: inputs(t), Attrs: attrs}
		if i > 0 {
			spec.Name = opType + "_" + strconv.Itoa(i)
		}
		op, err := l.AddOperation(spec)
		must(err)
		outputs[i] = op.Output(0)
	}
	return outputs
}

// splice copies in the graph of the condition or body, with values in place of its inputs, and returns its outputs.
func (l loopLayout) splice(
	name string, part *C.TF_Graph, inputs *C.TF_Output, values []graph.Tensor, outputs []C.TF_Output,
) []graph.Tensor {
	g := graphOf(part)
	for i, output := range outputs {
		if output.oper == nil {
			must(invalid("output %d of its %s is not set", i, name))
		}
	}
	copied, err := copyGraph(l.Graph, g.Graph, tensorsOf(inputs, C.int(len(values))), values, mapped(outputs, tensorOf),
		importer.Options{Prefix: name, ControlDependencies: []*graph.Operation{values[0].Op}})
	must(status.Wrapf(err, "its %s", name))
	return copied
}

// copyGraph imports from, with values in place of its inputs, and returns the copies of its outputs.
func copyGraph(
	to, from *graph.Graph, inputs, values, outputs []graph.Tensor, o importer.Options,
) ([]graph.Tensor, error) {
	o.InputMap, o.SkipMapped, o.ReturnTensors = map[string]graph.Tensor{}, true, mapped(outputs, graph.Tensor.Name)
	for i, input := range inputs {
		o.InputMap[input.Name()] = values[i]
	}
	result, err := importer.Import(context.Background(), to, from.GraphDef(), o)
	if err != nil {
		return nil, err
	}
	return result.Tensors, nil
}
