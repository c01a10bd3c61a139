package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/status"
)

func importOptionsOf(options *C.TF_ImportGraphDefOptions) *importer.Options {
	return valueOf[importer.Options](options)
}

func tensorName(op *C.char, index C.int) string {
	if index == graph.ControlIndex {
		return "^" + goString(op)
	}
	return fmt.Sprintf("%s:%d", goString(op), index)
}

//export TF_NewImportGraphDefOptions
func TF_NewImportGraphDefOptions() *C.TF_ImportGraphDefOptions {
	return newObject[C.TF_ImportGraphDefOptions](&importer.Options{
		InputMap: map[string]graph.Tensor{}, ControlMap: map[string]*graph.Operation{},
	})
}

//export TF_DeleteImportGraphDefOptions
func TF_DeleteImportGraphDefOptions(options *C.TF_ImportGraphDefOptions) { deleteObject(options) }

//export TF_ImportGraphDefOptionsSetPrefix
func TF_ImportGraphDefOptionsSetPrefix(options *C.TF_ImportGraphDefOptions, prefix *C.char) {
	with(options, func(o *importer.Options) { o.Prefix = goString(prefix) })
}

//export TF_ImportGraphDefOptionsSetDefaultDevice
func TF_ImportGraphDefOptionsSetDefaultDevice(options *C.TF_ImportGraphDefOptions, device *C.char) {
	with(options, func(o *importer.Options) { o.DefaultDevice = goString(device) })
}

//export TF_ImportGraphDefOptionsSetUniquifyNames
func TF_ImportGraphDefOptionsSetUniquifyNames(options *C.TF_ImportGraphDefOptions, on C.uchar) {
	with(options, func(o *importer.Options) { o.UniquifyNames = on != 0 })
}

//export TF_ImportGraphDefOptionsSetUniquifyPrefix
func TF_ImportGraphDefOptionsSetUniquifyPrefix(options *C.TF_ImportGraphDefOptions, on C.uchar) {
	with(options, func(o *importer.Options) { o.UniquifyPrefix = on != 0 })
}

//export TF_ImportGraphDefOptionsSetValidateColocationConstraints
func TF_ImportGraphDefOptionsSetValidateColocationConstraints(options *C.TF_ImportGraphDefOptions, on C.uchar) {
	with(options, func(o *importer.Options) { o.SkipColocationCheck = on == 0 })
}

//export TF_ImportGraphDefOptionsAddInputMapping
func TF_ImportGraphDefOptionsAddInputMapping(
	options *C.TF_ImportGraphDefOptions, name *C.char, index C.int, to C.TF_Output,
) {
	with(options, func(o *importer.Options) {
		if index == graph.ControlIndex && to.index == graph.ControlIndex {
			o.ControlMap[goString(name)] = operationOf(to.oper)
		} else {
			o.InputMap[tensorName(name, index)] = tensorOf(to)
		}
	})
}

//export TF_ImportGraphDefOptionsRemapControlDependency
func TF_ImportGraphDefOptionsRemapControlDependency(
	options *C.TF_ImportGraphDefOptions, name *C.char, to *C.TF_Operation,
) {
	with(options, func(o *importer.Options) { o.ControlMap[goString(name)] = operationOf(to) })
}

//export TF_ImportGraphDefOptionsAddControlDependency
func TF_ImportGraphDefOptionsAddControlDependency(options *C.TF_ImportGraphDefOptions, op *C.TF_Operation) {
	with(options, func(o *importer.Options) {
		o.ControlDependencies = append(o.ControlDependencies, operationOf(op))
	})
}

//export TF_ImportGraphDefOptionsAddReturnOutput
func TF_ImportGraphDefOptionsAddReturnOutput(options *C.TF_ImportGraphDefOptions, name *C.char, index C.int) {
	with(options, func(o *importer.Options) {
		o.ReturnTensors = append(o.ReturnTensors, tensorName(name, index))
	})
}

//export TF_ImportGraphDefOptionsAddReturnOperation
func TF_ImportGraphDefOptionsAddReturnOperation(options *C.TF_ImportGraphDefOptions, name *C.char) {
	with(options, func(o *importer.Options) { o.ReturnOperations = append(o.ReturnOperations, goString(name)) })
}

//export TF_ImportGraphDefOptionsNumReturnOutputs
func TF_ImportGraphDefOptionsNumReturnOutputs(options *C.TF_ImportGraphDefOptions) C.int {
	return shielded(func() C.int { return C.int(len(importOptionsOf(options).ReturnTensors)) })
}

//export TF_ImportGraphDefOptionsNumReturnOperations
func TF_ImportGraphDefOptionsNumReturnOperations(options *C.TF_ImportGraphDefOptions) C.int {
	return shielded(func() C.int { return C.int(len(importOptionsOf(options).ReturnOperations)) })
}

func (g *cGraph) importBytes(data []byte, options importer.Options) (*importer.Result, error) {
	def, err := importer.Parse(data)
	if err != nil {
		return nil, err
	}
	return importer.Import(context.Background(), g.Graph, def, options)
}

//export TF_GraphImportGraphDef
func TF_GraphImportGraphDef(g *C.TF_Graph, def *C.TF_Buffer, options *C.TF_ImportGraphDefOptions, st *C.TF_Status) {
	report(st, func() error {
		_, err := graphOf(g).importBytes(bufferBytes(def), *importOptionsOf(options))
		return err
	})
}

//export TF_GraphImportGraphDefWithReturnOutputs
func TF_GraphImportGraphDefWithReturnOutputs(
	g *C.TF_Graph, def *C.TF_Buffer, options *C.TF_ImportGraphDefOptions, outputs *C.TF_Output, n C.int, st *C.TF_Status,
) {
	report(st, func() error {
		o := importOptionsOf(options)
		if len(array(outputs, n)) != len(o.ReturnTensors) {
			return invalid("the options ask for %d outputs, but there is room for %d", len(o.ReturnTensors), n)
		}
		result, err := graphOf(g).importBytes(bufferBytes(def), *o)
		if err == nil {
			fill(outputs, n, result.Tensors, graphOf(g).cOutput)
		}
		return err
	})
}

// importResults is the value of a TF_ImportGraphDefResults.
type importResults struct {
	arena
	*importer.Result
	outputs        *C.TF_Output
	operations     **C.TF_Operation
	missingNames   **C.char
	missingIndexes *C.int
}

//export TF_GraphImportGraphDefWithResults
func TF_GraphImportGraphDefWithResults(
	g *C.TF_Graph, def *C.TF_Buffer, options *C.TF_ImportGraphDefOptions, st *C.TF_Status,
) *C.TF_ImportGraphDefResults {
	return answer(st, nil, func() (*C.TF_ImportGraphDefResults, error) {
		result, err := graphOf(g).importBytes(bufferBytes(def), *importOptionsOf(options))
		if err != nil {
			return nil, err
		}
		r := &importResults{Result: result}
		var names []*C.char
		var indexes []C.int
		for _, missing := range result.MissingMappings {
			name, index := graph.ParseTensorName(missing)
			names, indexes = append(names, r.cString(name)), append(indexes, C.int(index))
		}
		r.missingNames, r.missingIndexes = cArray(&r.arena, names), cArray(&r.arena, indexes)
		r.outputs = cArray(&r.arena, mapped(result.Tensors, graphOf(g).cOutput))
		r.operations = cArray(&r.arena, mapped(result.Operations, graphOf(g).cOperation))
		return newObject[C.TF_ImportGraphDefResults](r), nil
	})
}

//export TF_GraphImportGraphDefWithResultsNoSerialization
func TF_GraphImportGraphDefWithResultsNoSerialization(
	g *C.TF_Graph, def *C.TF_Buffer, options *C.TF_ImportGraphDefOptions, st *C.TF_Status,
) *C.TF_ImportGraphDefResults {
	setStatus(st, status.Errorf(status.Unimplemented,
		"Weft cannot read a C++ GraphDef object; serialize it and call TF_GraphImportGraphDefWithResults"))
	return nil
}

//export TF_ImportGraphDefResultsReturnOutputs
func TF_ImportGraphDefResultsReturnOutputs(results *C.TF_ImportGraphDefResults, n *C.int, outputs **C.TF_Output) {
	with(results, func(r *importResults) {
		store(n, C.int(len(r.Tensors)))
		store(outputs, r.outputs)
	})
}

//export TF_ImportGraphDefResultsReturnOperations
func TF_ImportGraphDefResultsReturnOperations(results *C.TF_ImportGraphDefResults, n *C.int, ops ***C.TF_Operation) {
	with(results, func(r *importResults) {
		store(n, C.int(len(r.Operations)))
		store(ops, r.operations)
	})
}

//export TF_ImportGraphDefResultsMissingUnusedInputMappings
func TF_ImportGraphDefResultsMissingUnusedInputMappings(
	results *C.TF_ImportGraphDefResults, n *C.int, names ***C.char, indexes **C.int,
) {
	with(results, func(r *importResults) {
		store(n, C.int(len(r.MissingMappings)))
		store(names, r.missingNames)
		store(indexes, r.missingIndexes)
	})
}

//export TF_DeleteImportGraphDefResults
func TF_DeleteImportGraphDefResults(results *C.TF_ImportGraphDefResults) { deleteObject(results) }
