package main

// #include "bridge.h"
import "C"

import (
	"cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// A description is the value of a TF_OperationDescription.
type description struct {
	graph       *cGraph
	spec        graph.OpSpec
	colocations []string
	err         error // the first mistake of a function that has no status, for TF_FinishOperation to report
}

func describe(desc *C.TF_OperationDescription, edit func(*description)) {
	with(desc, func(d *description) {
		d.err = cmp.Or(d.err, catch(func() error {
			edit(d)
			return nil
		}))
	})
}

func (d *description) set(name string, v *tfpb.AttrValue) {
	switch old, ok := d.spec.Attrs[name].(*tfpb.AttrValue); {
	case name == graph.ColocationAttr && v.GetList() != nil:
		d.colocations = opdef.Attrs{name: v}.Strings(name)
	case ok && !opdef.Equal(old, v):
		d.err = cmp.Or(d.err, invalid("attribute %q is set to both %s and %s", name, opdef.Format(old), opdef.Format(v)))
	default:
		d.spec.Attrs[name] = v
	}
}

func (d *description) finish() (*C.TF_Operation, error) {
	if d.err != nil {
		return nil, status.Wrapf(d.err, "op %q (%s)", d.spec.Name, d.spec.Type)
	}
	if len(d.colocations) > 0 {
		d.spec.Attrs[graph.ColocationAttr] = d.colocations
	}
	op, err := d.graph.AddOperation(d.spec)
	return d.graph.cOperation(op), err
}

//export TF_NewOperation
func TF_NewOperation(g *C.TF_Graph, opType, name *C.char) *C.TF_OperationDescription {
	return shielded(func() *C.TF_OperationDescription {
		return newObject[C.TF_OperationDescription](&description{
			graph: graphOf(g), spec: graph.OpSpec{Type: goString(opType), Name: goString(name), Attrs: map[string]any{}},
		})
	})
}

//export TF_FinishOperation
func TF_FinishOperation(desc *C.TF_OperationDescription, st *C.TF_Status) *C.TF_Operation {
	defer deleteObject(desc)
	return answer(st, nil, func() (*C.TF_Operation, error) { return valueOf[description](desc).finish() })
}

//export TF_NewOperationLocked
func TF_NewOperationLocked(g *C.TF_Graph, opType, name *C.char) *C.TF_OperationDescription {
	return TF_NewOperation(g, opType, name)
}

//export TF_FinishOperationLocked
func TF_FinishOperationLocked(desc *C.TF_OperationDescription, st *C.TF_Status) *C.TF_Operation {
	return TF_FinishOperation(desc, st)
}

//export TF_SetDevice
func TF_SetDevice(desc *C.TF_OperationDescription, device *C.char) {
	describe(desc, func(d *description) { d.spec.Device = goString(device) })
}

//export TF_AddInput
func TF_AddInput(desc *C.TF_OperationDescription, input C.TF_Output) {
	describe(desc, func(d *description) { d.spec.Input = append(d.spec.Input, tensorOf(input)) })
}

//export TF_AddInputList
func TF_AddInputList(desc *C.TF_OperationDescription, inputs *C.TF_Output, n C.int) {
	describe(desc, func(d *description) { d.spec.Input = append(d.spec.Input, graph.List(tensorsOf(inputs, n))) })
}

//export TF_AddControlInput
func TF_AddControlInput(desc *C.TF_OperationDescription, input *C.TF_Operation) {
	describe(desc, func(d *description) {
		d.spec.ControlDependencies = append(d.spec.ControlDependencies, operationOf(input))
	})
}

//export TF_ColocateWith
func TF_ColocateWith(desc *C.TF_OperationDescription, op *C.TF_Operation) {
	describe(desc, func(d *description) {
		d.colocations = append(d.colocations, graph.ColocationPrefix+operationOf(op).Name())
	})
}

func setAttr(desc *C.TF_OperationDescription, name *C.char, read attrReader) {
	describe(desc, func(d *description) {
		v, err := read()
		if d.err = cmp.Or(d.err, err); err == nil {
			d.set(goString(name), v)
		}
	})
}

// trySetAttr is [setAttr] for a function with a status. A value that cannot be read leaves the description usable.
func trySetAttr(desc *C.TF_OperationDescription, name *C.char, read attrReader, st *C.TF_Status) {
	report(st, func() error {
		v, err := read()
		if err != nil {
			return status.Wrapf(err, "attribute %q", goString(name))
		}
		if goString(name) == graph.ColocationAttr && v.GetValue() != nil && v.GetList() == nil {
			return invalid("attribute %q must be a list of strings", graph.ColocationAttr)
		}
		valueOf[description](desc).set(goString(name), v)
		return nil
	})
}

//export TF_SetAttrString
func TF_SetAttrString(desc *C.TF_OperationDescription, name *C.char, value *byte, length C.size_t) {
	setAttr(desc, name, stringAttr(value, length))
}

//export TF_SetAttrStringList
func TF_SetAttrStringList(desc *C.TF_OperationDescription, name *C.char, values **byte, lengths *C.size_t, n C.int) {
	setAttr(desc, name, stringsAttr(values, lengths, n))
}

//export TF_SetAttrInt
func TF_SetAttrInt(desc *C.TF_OperationDescription, name *C.char, value int64) {
	setAttr(desc, name, scalarAttr(value))
}

//export TF_SetAttrIntList
func TF_SetAttrIntList(desc *C.TF_OperationDescription, name *C.char, values *int64, n C.int) {
	setAttr(desc, name, listAttr(values, n, same))
}

//export TF_SetAttrFloat
func TF_SetAttrFloat(desc *C.TF_OperationDescription, name *C.char, value float32) {
	setAttr(desc, name, scalarAttr(value))
}

//export TF_SetAttrFloatList
func TF_SetAttrFloatList(desc *C.TF_OperationDescription, name *C.char, values *float32, n C.int) {
	setAttr(desc, name, listAttr(values, n, same))
}

//export TF_SetAttrBool
func TF_SetAttrBool(desc *C.TF_OperationDescription, name *C.char, value C.uchar) {
	setAttr(desc, name, scalarAttr(goBool(value)))
}

//export TF_SetAttrBoolList
func TF_SetAttrBoolList(desc *C.TF_OperationDescription, name *C.char, values *C.uchar, n C.int) {
	setAttr(desc, name, listAttr(values, n, goBool))
}

//export TF_SetAttrType
func TF_SetAttrType(desc *C.TF_OperationDescription, name *C.char, value C.TF_DataType) {
	setAttr(desc, name, scalarAttr(goDType(value)))
}

//export TF_SetAttrTypeList
func TF_SetAttrTypeList(desc *C.TF_OperationDescription, name *C.char, values *C.TF_DataType, n C.int) {
	setAttr(desc, name, listAttr(values, n, goDType))
}

//export TF_SetAttrPlaceholder
func TF_SetAttrPlaceholder(desc *C.TF_OperationDescription, name, placeholder *C.char) {
	setAttr(desc, name, scalarAttr(opdef.Placeholder(goString(placeholder))))
}

//export TF_SetAttrFuncName
func TF_SetAttrFuncName(desc *C.TF_OperationDescription, name *C.char, value *byte, length C.size_t) {
	setAttr(desc, name, functionNameAttr(value, length))
}

//export TF_SetAttrShape
func TF_SetAttrShape(desc *C.TF_OperationDescription, name *C.char, dims *C.int64_t, rank C.int) {
	setAttr(desc, name, shapeAttr(dims, rank))
}

//export TF_SetAttrShapeList
func TF_SetAttrShapeList(desc *C.TF_OperationDescription, name *C.char, dims **C.int64_t, ranks *C.int, n C.int) {
	setAttr(desc, name, shapesAttr(dims, ranks, n))
}

//export TF_SetAttrTensorShapeProto
func TF_SetAttrTensorShapeProto(
	desc *C.TF_OperationDescription, name *C.char, value *byte, length C.size_t, st *C.TF_Status,
) {
	trySetAttr(desc, name, shapeProtoAttr(value, length), st)
}

//export TF_SetAttrTensorShapeProtoList
func TF_SetAttrTensorShapeProtoList(
	desc *C.TF_OperationDescription, name *C.char, values **byte, lengths *C.size_t, n C.int, st *C.TF_Status,
) {
	trySetAttr(desc, name, shapeProtosAttr(values, lengths, n), st)
}

//export TF_SetAttrTensor
func TF_SetAttrTensor(desc *C.TF_OperationDescription, name *C.char, value *C.TF_Tensor, st *C.TF_Status) {
	trySetAttr(desc, name, tensorAttr(value), st)
}

//export TF_SetAttrTensorList
func TF_SetAttrTensorList(desc *C.TF_OperationDescription, name *C.char, values **C.TF_Tensor, n C.int, st *C.TF_Status) {
	trySetAttr(desc, name, tensorsAttr(values, n), st)
}

//export TF_SetAttrValueProto
func TF_SetAttrValueProto(desc *C.TF_OperationDescription, name *C.char, value *byte, length C.size_t, st *C.TF_Status) {
	trySetAttr(desc, name, protoAttr(value, length), st)
}
