package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"maps"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

func (op *eagerOp) read(name *C.char, read attrReader) error {
	v, err := read()
	if err == nil {
		op.set(goString(name), v)
	}
	return status.Wrapf(err, "attribute %q", goString(name))
}

func setEagerAttr(object *C.TFE_Op, name *C.char, read attrReader) {
	with(object, func(op *eagerOp) { op.err = cmp.Or(op.err, catch(func() error { return op.read(name, read) })) })
}

func trySetEagerAttr(op *C.TFE_Op, name *C.char, read attrReader, st *C.TF_Status) {
	report(st, func() error { return eagerOpOf(op).read(name, read) })
}

// functionValue returns the value of a func attribute that names an op's function, with the op's attributes.
func functionValue(object *C.TFE_Op) *tfpb.NameAttrList {
	op := eagerOpOf(object)
	return &tfpb.NameAttrList{Name: op.Type, Attr: maps.Clone(op.Attrs)}
}

func declaredAttrType(def *tfpb.OpDef, name *C.char, isList *C.uchar) (C.TF_AttrType, error) {
	attr := opdef.FindAttr(def, goString(name))
	if attr == nil {
		return 0, invalid("%s has no attribute %q", def.GetName(), goString(name))
	}
	kind, listed := attrType(attr.GetType())
	store(isList, listed)
	return kind, nil
}

//export TFE_OpGetAttrType
func TFE_OpGetAttrType(op *C.TFE_Op, name *C.char, isList *C.uchar, st *C.TF_Status) C.TF_AttrType {
	return answer(st, C.TF_ATTR_INT, func() (C.TF_AttrType, error) {
		return declaredAttrType(eagerOpOf(op).def, name, isList)
	})
}

//export TFE_OpNameGetAttrType
func TFE_OpNameGetAttrType(ctx *C.TFE_Context, opType, name *C.char, isList *C.uchar, st *C.TF_Status) C.TF_AttrType {
	return answer(st, C.TF_ATTR_INT, func() (C.TF_AttrType, error) {
		def, err := contextOf(ctx).OpDef(goString(opType))
		must(err)
		return declaredAttrType(def, name, isList)
	})
}

//export TFE_OpSetAttrString
func TFE_OpSetAttrString(op *C.TFE_Op, name *C.char, value *byte, length C.size_t) {
	setEagerAttr(op, name, stringAttr(value, length))
}

//export TFE_OpSetAttrStringList
func TFE_OpSetAttrStringList(op *C.TFE_Op, name *C.char, values **byte, lengths *C.size_t, n C.int) {
	setEagerAttr(op, name, stringsAttr(values, lengths, n))
}

//export TFE_OpSetAttrInt
func TFE_OpSetAttrInt(op *C.TFE_Op, name *C.char, value int64) {
	setEagerAttr(op, name, scalarAttr(value))
}

//export TFE_OpSetAttrIntList
func TFE_OpSetAttrIntList(op *C.TFE_Op, name *C.char, values *int64, n C.int) {
	setEagerAttr(op, name, listAttr(values, n, same))
}

//export TFE_OpSetAttrFloat
func TFE_OpSetAttrFloat(op *C.TFE_Op, name *C.char, value float32) {
	setEagerAttr(op, name, scalarAttr(value))
}

//export TFE_OpSetAttrFloatList
func TFE_OpSetAttrFloatList(op *C.TFE_Op, name *C.char, values *float32, n C.int) {
	setEagerAttr(op, name, listAttr(values, n, same))
}

//export TFE_OpSetAttrBool
func TFE_OpSetAttrBool(op *C.TFE_Op, name *C.char, value C.uchar) {
	setEagerAttr(op, name, scalarAttr(goBool(value)))
}

//export TFE_OpSetAttrBoolList
func TFE_OpSetAttrBoolList(op *C.TFE_Op, name *C.char, values *C.uchar, n C.int) {
	setEagerAttr(op, name, listAttr(values, n, goBool))
}

//export TFE_OpSetAttrType
func TFE_OpSetAttrType(op *C.TFE_Op, name *C.char, value C.TF_DataType) {
	setEagerAttr(op, name, scalarAttr(goDType(value)))
}

//export TFE_OpSetAttrTypeList
func TFE_OpSetAttrTypeList(op *C.TFE_Op, name *C.char, values *C.TF_DataType, n C.int) {
	setEagerAttr(op, name, listAttr(values, n, goDType))
}

//export TFE_OpSetAttrFunction
func TFE_OpSetAttrFunction(op *C.TFE_Op, name *C.char, value *C.TFE_Op) {
	setEagerAttr(op, name, func() (*tfpb.AttrValue, error) { return opdef.Value(functionValue(value)) })
}

//export TFE_OpSetAttrFunctionList
func TFE_OpSetAttrFunctionList(op *C.TFE_Op, name *C.char, values **C.TFE_Op, n C.int) {
	setEagerAttr(op, name, listAttr(values, n, functionValue))
}

//export TFE_OpSetAttrFunctionName
func TFE_OpSetAttrFunctionName(op *C.TFE_Op, name *C.char, value *byte, length C.size_t) {
	setEagerAttr(op, name, functionNameAttr(value, length))
}

//export TFE_OpSetAttrShape
func TFE_OpSetAttrShape(op *C.TFE_Op, name *C.char, dims *C.int64_t, rank C.int, st *C.TF_Status) {
	trySetEagerAttr(op, name, shapeAttr(dims, rank), st)
}

//export TFE_OpSetAttrShapeList
func TFE_OpSetAttrShapeList(op *C.TFE_Op, name *C.char, dims **C.int64_t, ranks *C.int, n C.int, st *C.TF_Status) {
	trySetEagerAttr(op, name, shapesAttr(dims, ranks, n), st)
}

//export TFE_OpSetAttrTensor
func TFE_OpSetAttrTensor(op *C.TFE_Op, name *C.char, value *C.TF_Tensor, st *C.TF_Status) {
	trySetEagerAttr(op, name, tensorAttr(value), st)
}

//export TFE_OpSetAttrValueProto
func TFE_OpSetAttrValueProto(op *C.TFE_Op, name *C.char, value *byte, length C.size_t, st *C.TF_Status) {
	trySetEagerAttr(op, name, protoAttr(value, length), st)
}
