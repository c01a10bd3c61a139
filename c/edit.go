package main

// #include "bridge.h"
import "C"

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// member is [operationOf] for an operation that must be part of g.
func (g *cGraph) member(op *C.TF_Operation) *graph.Operation {
	if ownerOf(op) != g {
		must(invalid("%v is not part of the graph", operationOf(op)))
	}
	return operationOf(op)
}

//export TF_UpdateEdge
func TF_UpdateEdge(g *C.TF_Graph, source C.TF_Output, to C.TF_Input, st *C.TF_Status) {
	report(st, func() error { return graphOf(g).member(to.oper).SetInput(int(to.index), tensorOf(source)) })
}

//export TF_AddOperationControlInput
func TF_AddOperationControlInput(g *C.TF_Graph, op, input *C.TF_Operation) {
	quietly(func() error { return graphOf(g).member(op).AddControlInput(operationOf(input)) })
}

//export TF_RemoveAllControlInputs
func TF_RemoveAllControlInputs(g *C.TF_Graph, op *C.TF_Operation) {
	quietly(func() error { return graphOf(g).member(op).ClearControlInputs() })
}

//export TF_SetAttr
func TF_SetAttr(g *C.TF_Graph, op *C.TF_Operation, name *C.char, value *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error {
		v := new(tfpb.AttrValue)
		must(parse(bufferBytes(value), v))
		return graphOf(g).member(op).SetAttr(goString(name), v)
	})
}

//export TF_ClearAttr
func TF_ClearAttr(g *C.TF_Graph, op *C.TF_Operation, name *C.char, st *C.TF_Status) {
	report(st, func() error { return graphOf(g).member(op).ClearAttr(goString(name)) })
}

//export TF_SetFullType
func TF_SetFullType(g *C.TF_Graph, op *C.TF_Operation, fullType *C.TF_Buffer) {
	quietly(func() error {
		t := new(tfpb.FullTypeDef)
		must(parse(bufferBytes(fullType), t))
		return graphOf(g).member(op).SetFullType(t)
	})
}

//export TF_SetRequestedDevice
func TF_SetRequestedDevice(g *C.TF_Graph, op *C.TF_Operation, device *C.char) {
	quietly(func() error { return graphOf(g).member(op).SetDevice(goString(device)) })
}

// TF_SetRequireShapeInferenceFns has nothing to do: the outputs of an op without a shape function are always unknown.
//
//export TF_SetRequireShapeInferenceFns
func TF_SetRequireShapeInferenceFns(g *C.TF_Graph, require C.bool) {}

//export TF_AddWhileInputHack
func TF_AddWhileInputHack(g *C.TF_Graph, source C.TF_Output, loop *C.TF_Operation, st *C.TF_Status) {
	report(st, func() error {
		op := graphOf(g).member(loop)
		_, err := op.AddLoopVariables(op.Attrs().Func("cond"), op.Attrs().Func("body"), graphOf(g).own(source))
		return err
	})
}

//export TF_GetHandleShapeAndType
func TF_GetHandleShapeAndType(g *C.TF_Graph, output C.TF_Output) *C.TF_Buffer {
	return answer(nil, nil, func() (*C.TF_Buffer, error) {
		contents := graphOf(g).own(output).Handle()
		if len(contents) == 0 {
			return nil, nil
		}
		return newBuffer(&tfpb.CppShapeInferenceResult_HandleData{IsSet: true, ShapeAndType: mapped(contents, specProto)})
	})
}

func specProto(s tensor.Spec) *tfpb.CppShapeInferenceResult_HandleShapeAndType {
	return &tfpb.CppShapeInferenceResult_HandleShapeAndType{
		Shape: s.Shape.Proto(), Dtype: tfpb.DataType(s.DType), Type: new(tfpb.FullTypeDef),
	}
}

func specOf(p *tfpb.CppShapeInferenceResult_HandleShapeAndType) tensor.Spec {
	shape, err := tensor.ShapeFromProto(p.GetShape())
	must(err)
	return tensor.Spec{DType: tensor.DType(p.GetDtype()), Shape: shape}
}

//export TF_SetHandleShapeAndType
func TF_SetHandleShapeAndType(g *C.TF_Graph, output C.TF_Output, data *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error {
		p := new(tfpb.CppShapeInferenceResult_HandleData)
		must(parse(array(data, length), p))
		return graphOf(g).own(output).SetHandle(mapped(p.GetShapeAndType(), specOf))
	})
}
