package main

// #include "bridge.h"
import "C"

import (
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/proto/tfpb"
)

// A function is the value of a TF_Function.
type function struct {
	arena
	def *tfpb.FunctionDef
}

func newFunction(def *tfpb.FunctionDef, err error) (*C.TF_Function, error) {
	if err != nil {
		return nil, err
	}
	return newObject[C.TF_Function](&function{def: def}), nil
}

func functionOf(fn *C.TF_Function) *tfpb.FunctionDef { return valueOf[function](fn).def }

//export TF_GraphToFunction
func TF_GraphToFunction(
	g *C.TF_Graph, name *C.char, appendHash C.uchar, numBody C.int, body **C.TF_Operation,
	numInputs C.int, inputs *C.TF_Output, numOutputs C.int, outputs *C.TF_Output, outputNames **C.char,
	options *C.TF_FunctionOptions, description *C.char, st *C.TF_Status,
) *C.TF_Function {
	return TF_GraphToFunctionWithControlOutputs(g, name, appendHash, numBody, body, numInputs, inputs,
		numOutputs, outputs, outputNames, 0, nil, nil, options, description, st)
}

//export TF_GraphToFunctionWithControlOutputs
func TF_GraphToFunctionWithControlOutputs(
	g *C.TF_Graph, name *C.char, appendHash C.uchar, numBody C.int, body **C.TF_Operation,
	numInputs C.int, inputs *C.TF_Output, numOutputs C.int, outputs *C.TF_Output, outputNames **C.char,
	numControls C.int, controls **C.TF_Operation, controlNames **C.char,
	_ *C.TF_FunctionOptions, description *C.char, st *C.TF_Status,
) *C.TF_Function {
	return answer(st, nil, func() (*C.TF_Function, error) {
		spec := funcdef.Spec{
			Name: goString(name), AppendHash: goBool(appendHash), Description: goString(description),
			Inputs:  tensorsOf(inputs, numInputs),
			Outputs: tensorsOf(outputs, numOutputs), OutputNames: goStrings(outputNames, numOutputs),
			ControlOutputs: operationsOf(controls, numControls), ControlOutputNames: goStrings(controlNames, numControls),
		}
		if numBody != -1 {
			spec.Body = operationsOf(body, numBody)
		}
		return newFunction(funcdef.FromGraph(graphOf(g).Graph, spec))
	})
}

//export TF_FunctionImportFunctionDef
func TF_FunctionImportFunctionDef(data *byte, length C.size_t, st *C.TF_Status) *C.TF_Function {
	return answer(st, nil, func() (*C.TF_Function, error) { return newFunction(funcdef.Unmarshal(array(data, length))) })
}

//export TF_FunctionToFunctionDef
func TF_FunctionToFunctionDef(fn *C.TF_Function, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error { return serialize(out, functionOf(fn)) })
}

//export TF_FunctionName
func TF_FunctionName(fn *C.TF_Function) *C.char {
	return shielded(func() *C.char { return valueOf[function](fn).cString(functionOf(fn).GetSignature().GetName()) })
}

//export TF_FunctionSetAttrValueProto
func TF_FunctionSetAttrValueProto(fn *C.TF_Function, name *C.char, data *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error {
		v, err := protoAttr(data, length)()
		if err != nil {
			return err
		}
		return funcdef.SetAttr(functionOf(fn), goString(name), v)
	})
}

//export TF_FunctionGetAttrValueProto
func TF_FunctionGetAttrValueProto(fn *C.TF_Function, name *C.char, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error {
		def := functionOf(fn)
		v := def.GetAttr()[goString(name)]
		if v == nil {
			return invalid("function %q has no attribute %q", def.GetSignature().GetName(), goString(name))
		}
		return serialize(out, v)
	})
}

//export TF_DeleteFunction
func TF_DeleteFunction(fn *C.TF_Function) { deleteObject(fn) }

//export TF_GraphCopyFunction
func TF_GraphCopyFunction(g *C.TF_Graph, fn, gradient *C.TF_Function, st *C.TF_Status) {
	report(st, func() error {
		if gradient == nil {
			return graphOf(g).AddFunction(functionOf(fn), nil)
		}
		return graphOf(g).AddFunction(functionOf(fn), functionOf(gradient))
	})
}

//export TF_GraphRemoveFunction
func TF_GraphRemoveFunction(g *C.TF_Graph, name *C.char, st *C.TF_Status) {
	report(st, func() error { return graphOf(g).RemoveFunction(goString(name)) })
}

//export TF_GraphNumFunctions
func TF_GraphNumFunctions(g *C.TF_Graph) C.int {
	return shielded(func() C.int { return C.int(len(graphOf(g).Library().Names())) })
}

//export TF_GraphGetFunctions
func TF_GraphGetFunctions(g *C.TF_Graph, functions **C.TF_Function, room C.int, st *C.TF_Status) C.int {
	return answer(st, 0, func() (C.int, error) {
		library := graphOf(g).Library()
		return fill(functions, room, library.Names(), func(name string) *C.TF_Function {
			return newObject[C.TF_Function](&function{def: proto.CloneOf(library.Function(name))})
		}), nil
	})
}
