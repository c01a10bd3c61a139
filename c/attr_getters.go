package main

// #include "bridge.h"
import "C"

import (
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A getter says what one of the functions that read an attribute accepts. In TensorFlow they differ in the code for an
// attribute that is absent.
type getter struct {
	kind   string // as opdef.Kind spells it; "list" is any list, and "" anything
	absent status.Code
}

func (g getter) get(op *C.TF_Operation, name *C.char, st *C.TF_Status, use func(*tfpb.AttrValue) error) {
	report(st, func() error {
		operation := operationOf(op)
		v := operation.Attrs()[goString(name)]
		if v == nil {
			return status.Errorf(g.absent, "%v has no attribute %q", operation, goString(name))
		}
		kind := opdef.Kind(v)
		bothLists := v.GetList() != nil && strings.HasPrefix(g.kind, "list")
		if g.kind != "" && g.kind != kind && (!bothLists || g.kind != "list" && kind != "list") {
			return invalid("attribute %q of %v is of kind %s, not %s", goString(name), operation, kind, g.kind)
		}
		return use(v)
	})
}

func getScalar[T any](
	op *C.TF_Operation, name *C.char, kind string, to *T, st *C.TF_Status, read func(*tfpb.AttrValue) T,
) {
	getter{kind, status.NotFound}.get(op, name, st, func(v *tfpb.AttrValue) error {
		store(to, read(v))
		return nil
	})
}

func getList(op *C.TF_Operation, name *C.char, st *C.TF_Status, use func(*tfpb.AttrValue_ListValue) error) {
	getter{"list", status.InvalidArgument}.get(op, name, st, func(v *tfpb.AttrValue) error { return use(v.GetList()) })
}

func getNumbers[From, To any](
	op *C.TF_Operation, name *C.char, to *To, room C.int, st *C.TF_Status,
	read func(*tfpb.AttrValue_ListValue) []From, convert func(From) To,
) {
	getList(op, name, st, func(l *tfpb.AttrValue_ListValue) error {
		fill(to, room, read(l), convert)
		return nil
	})
}

// attrType returns the TF_AttrType of a kind such as "int" or "list(int)".
func attrType(kind string) (_ C.TF_AttrType, isList C.uchar) {
	element, listed := strings.CutPrefix(strings.TrimSuffix(kind, ")"), "list(")
	kinds := []string{"string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"}
	return C.TF_AttrType(max(slices.Index(kinds, element), 0)), cBool(listed)
}

func rankOf(shape *tfpb.TensorShapeProto) int {
	if shape.GetUnknownRank() {
		return -1
	}
	return len(shape.GetDim())
}

func cDim(d *tfpb.TensorShapeProto_Dim) C.int64_t { return C.int64_t(d.GetSize()) }

// totalSize returns TF_AttrMetadata.total_size.
func totalSize(v *tfpb.AttrValue) (size int) {
	switch opdef.Kind(v) {
	case "string":
		return len(v.GetS())
	case "shape":
		return rankOf(v.GetShape())
	case "list(string)":
		for _, s := range v.GetList().GetS() {
			size += len(s)
		}
	case "list(shape)":
		for _, shape := range v.GetList().GetShape() {
			size += max(rankOf(shape), 0)
		}
	default:
		return -1
	}
	return size
}

//export TF_OperationGetAttrMetadata
func TF_OperationGetAttrMetadata(op *C.TF_Operation, name *C.char, st *C.TF_Status) (m C.TF_AttrMetadata) {
	getter{"", status.InvalidArgument}.get(op, name, st, func(v *tfpb.AttrValue) error {
		kind := opdef.Kind(v)
		if v.GetValue() == nil {
			return invalid("attribute %q has no value", goString(name))
		}
		if kind == "list" { // an empty one
			kind = opdef.FindAttr(operationOf(op).OpDef(), goString(name)).GetType()
		}
		m._type, _ = attrType(kind)
		m.list_size, m.total_size = -1, C.int64_t(totalSize(v))
		if l := v.GetList(); l != nil {
			m.is_list = 1
			m.list_size = C.int64_t(max(len(l.GetS()), len(l.GetI()), len(l.GetF()), len(l.GetB()), len(l.GetType()),
				len(l.GetShape()), len(l.GetTensor()), len(l.GetFunc())))
		}
		return nil
	})
	return m
}

//export TF_OperationGetAttrString
func TF_OperationGetAttrString(op *C.TF_Operation, name *C.char, value *byte, room C.size_t, st *C.TF_Status) {
	getter{"string", status.InvalidArgument}.get(op, name, st, func(v *tfpb.AttrValue) error {
		copy(array(value, min(room, C.size_t(len(v.GetS())))), v.GetS())
		return nil
	})
}

// pack lays rows end to end in storage, and records where each begins.
func pack[T any](starts **T, rows [][]T, storage []T) error {
	next := unsafe.SliceData(storage)
	for i, slots := 0, results(starts, len(rows)); i < len(rows); i++ {
		if len(rows[i]) > len(storage) {
			return invalid("the storage is too small for element %d; TF_AttrMetadata.total_size says what is needed", i)
		}
		slots[i], storage = next, storage[copy(storage, rows[i]):]
		next = (*T)(unsafe.Add(unsafe.Pointer(next), len(rows[i])*int(unsafe.Sizeof(*next))))
	}
	return nil
}

//export TF_OperationGetAttrStringList
func TF_OperationGetAttrStringList(
	op *C.TF_Operation, name *C.char, values **byte, lengths *C.size_t, room C.int,
	storage *byte, storageSize C.size_t, st *C.TF_Status,
) {
	getList(op, name, st, func(l *tfpb.AttrValue_ListValue) error {
		n := fill(lengths, room, l.GetS(), func(s []byte) C.size_t { return C.size_t(len(s)) })
		return pack(values, l.GetS()[:n], array(storage, storageSize))
	})
}

//export TF_OperationGetAttrInt
func TF_OperationGetAttrInt(op *C.TF_Operation, name *C.char, value *int64, st *C.TF_Status) {
	getScalar(op, name, "int", value, st, (*tfpb.AttrValue).GetI)
}

//export TF_OperationGetAttrIntList
func TF_OperationGetAttrIntList(op *C.TF_Operation, name *C.char, values *int64, room C.int, st *C.TF_Status) {
	getNumbers(op, name, values, room, st, (*tfpb.AttrValue_ListValue).GetI, same)
}

//export TF_OperationGetAttrFloat
func TF_OperationGetAttrFloat(op *C.TF_Operation, name *C.char, value *float32, st *C.TF_Status) {
	getScalar(op, name, "float", value, st, (*tfpb.AttrValue).GetF)
}

//export TF_OperationGetAttrFloatList
func TF_OperationGetAttrFloatList(op *C.TF_Operation, name *C.char, values *float32, room C.int, st *C.TF_Status) {
	getNumbers(op, name, values, room, st, (*tfpb.AttrValue_ListValue).GetF, same)
}

//export TF_OperationGetAttrBool
func TF_OperationGetAttrBool(op *C.TF_Operation, name *C.char, value *C.uchar, st *C.TF_Status) {
	getScalar(op, name, "bool", value, st, func(v *tfpb.AttrValue) C.uchar { return cBool(v.GetB()) })
}

//export TF_OperationGetAttrBoolList
func TF_OperationGetAttrBoolList(op *C.TF_Operation, name *C.char, values *C.uchar, room C.int, st *C.TF_Status) {
	getNumbers(op, name, values, room, st, (*tfpb.AttrValue_ListValue).GetB, cBool)
}

func cDataType(dtype tfpb.DataType) C.TF_DataType { return C.TF_DataType(dtype) }

//export TF_OperationGetAttrType
func TF_OperationGetAttrType(op *C.TF_Operation, name *C.char, value *C.TF_DataType, st *C.TF_Status) {
	getScalar(op, name, "type", value, st, func(v *tfpb.AttrValue) C.TF_DataType { return cDataType(v.GetType()) })
}

//export TF_OperationGetAttrTypeList
func TF_OperationGetAttrTypeList(op *C.TF_Operation, name *C.char, values *C.TF_DataType, room C.int, st *C.TF_Status) {
	getNumbers(op, name, values, room, st, (*tfpb.AttrValue_ListValue).GetType, cDataType)
}

//export TF_OperationGetAttrShape
func TF_OperationGetAttrShape(op *C.TF_Operation, name *C.char, dims *C.int64_t, room C.int, st *C.TF_Status) {
	getter{"shape", status.NotFound}.get(op, name, st, func(v *tfpb.AttrValue) error {
		shape, err := tensor.ShapeFromProto(v.GetShape())
		fill(dims, room, shape.Dims(), cSize)
		return err
	})
}

//export TF_OperationGetAttrShapeList
func TF_OperationGetAttrShapeList(
	op *C.TF_Operation, name *C.char, dims **C.int64_t, ranks *C.int, room C.int,
	storage *C.int64_t, storageSize C.int, st *C.TF_Status,
) {
	getter{"list(shape)", status.NotFound}.get(op, name, st, func(v *tfpb.AttrValue) error {
		shapes := v.GetList().GetShape()
		n := fill(ranks, room, shapes, func(s *tfpb.TensorShapeProto) C.int { return C.int(rankOf(s)) })
		rows := mapped(shapes[:n], func(s *tfpb.TensorShapeProto) []C.int64_t { return mapped(s.GetDim(), cDim) })
		return pack(dims, rows, array(storage, max(storageSize, 0)))
	})
}

//export TF_OperationGetAttrTensorShapeProto
func TF_OperationGetAttrTensorShapeProto(op *C.TF_Operation, name *C.char, out *C.TF_Buffer, st *C.TF_Status) {
	getter{"shape", status.InvalidArgument}.get(op, name, st, func(v *tfpb.AttrValue) error {
		return serialize(out, v.GetShape())
	})
}

// fillOwned is [fill] for objects that the caller will own. If one cannot be made, it frees the others.
func fillOwned[From, To any](
	to **To, room C.int, from []From, create func(From) (*To, error), free func(*To),
) (err error) {
	slots := results(to, min(max(int(room), 0), len(from)))
	for i := range slots {
		if slots[i], err = create(from[i]); err != nil {
			for _, made := range slots[:i] {
				free(made)
			}
			clear(slots)
			return err
		}
	}
	return nil
}

//export TF_OperationGetAttrTensorShapeProtoList
func TF_OperationGetAttrTensorShapeProtoList(
	op *C.TF_Operation, name *C.char, out **C.TF_Buffer, room C.int, st *C.TF_Status,
) {
	getList(op, name, st, func(l *tfpb.AttrValue_ListValue) error {
		create := func(shape *tfpb.TensorShapeProto) (*C.TF_Buffer, error) { return newBuffer(shape) }
		return fillOwned(out, room, l.GetShape(), create, func(b *C.TF_Buffer) { C.TF_DeleteBuffer(b) })
	})
}

//export TF_OperationGetAttrTensor
func TF_OperationGetAttrTensor(op *C.TF_Operation, name *C.char, value **C.TF_Tensor, st *C.TF_Status) {
	if value != nil {
		store(value, nil)
	}
	getter{"tensor", status.NotFound}.get(op, name, st, func(v *tfpb.AttrValue) error {
		return fillOwned(value, 1, []*tfpb.TensorProto{v.GetTensor()}, cTensorFromProto, deleteTensor)
	})
}

//export TF_OperationGetAttrTensorList
func TF_OperationGetAttrTensorList(op *C.TF_Operation, name *C.char, values **C.TF_Tensor, room C.int, st *C.TF_Status) {
	getter{"list(tensor)", status.NotFound}.get(op, name, st, func(v *tfpb.AttrValue) error {
		return fillOwned(values, room, v.GetList().GetTensor(), cTensorFromProto, deleteTensor)
	})
}

//export TF_OperationGetAttrValueProto
func TF_OperationGetAttrValueProto(op *C.TF_Operation, name *C.char, out *C.TF_Buffer, st *C.TF_Status) {
	getter{"", status.InvalidArgument}.get(op, name, st, func(v *tfpb.AttrValue) error { return serialize(out, v) })
}

//export TF_OperationGetNumAttrs
func TF_OperationGetNumAttrs(op *C.TF_Operation) C.int {
	return shielded(func() C.int { return C.int(len(operationOf(op).Attrs())) })
}

// attrName returns the i-th of an operation's attribute names, in sorted order.
func attrName(op *C.TF_Operation, i C.int) (string, error) {
	names := slices.Sorted(maps.Keys(operationOf(op).Attrs()))
	if i < 0 || int(i) >= len(names) {
		return "", status.Errorf(status.OutOfRange, "%v has %d attributes, so none at %d", operationOf(op), len(names), i)
	}
	return names[i], nil
}

//export TF_OperationGetAttrNameLength
func TF_OperationGetAttrNameLength(op *C.TF_Operation, i C.int) C.int {
	return answer(nil, -1, func() (C.int, error) {
		name, err := attrName(op, i)
		return C.int(len(name)), err
	})
}

//export TF_OperationGetAttrName
func TF_OperationGetAttrName(op *C.TF_Operation, i C.int, out *byte, st *C.TF_Status) {
	report(st, func() error {
		name, err := attrName(op, i)
		copy(array(out, len(name)), name)
		return err
	})
}
