package main

/*
#cgo noescape TF_AllocateTensor
#cgo noescape TF_StringCopy
#cgo nocallback TF_AllocateTensor
#cgo nocallback TF_StringCopy
#include "bridge.h"
*/
import "C"

import (
	"runtime/cgo"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// The sizes of a tensor pass between C and Go without conversion, so int must be 64 bits wide.
const _ = unsafe.Sizeof(int(0)) - C.sizeof_int64_t

// borrow makes header the value of t, without copying. The header, and each string in it, is valid for as long as t is.
// Strings are appended to spare.
func borrow(header *tensor.Dense, t *C.TF_Tensor, spare *[]string) error {
	if t == nil {
		return invalid("a tensor is NULL")
	}
	dtype, dims := tensor.DType(t.dtype), unsafe.Slice((*int)(unsafe.Pointer(t.dims)), t.rank)
	if !dtype.IsValid() || dtype.IsRef() {
		return invalid("a tensor has the type %d, which is no TF_DataType", t.dtype)
	}
	n, err := tensor.Count(dims)
	if err != nil {
		return err
	}
	if dtype == tensor.Resource && len(dims) == 0 && t.storage.value == 0 {
		return parseHandle(header, bytesAt(t.storage.data, t.storage.length))
	}
	data, room := t.storage.data, int(t.storage.length)/elementSize(dtype)
	if n > room || data == nil && n > 0 {
		return invalid("a %v tensor of shape %v has only %d bytes", dtype, dims, t.storage.length)
	}
	switch {
	case dtype == tensor.String:
		values, err := viewStrings(unsafe.Slice((*C.TF_TString)(data), n), spare)
		if err != nil {
			return err
		}
		data = unsafe.Pointer(unsafe.SliceData(values))
	case !dtype.IsPlain() && n > 0:
		if t.storage.value == 0 {
			return invalid("a %v tensor must be one that the library returned", dtype)
		}
		data = invoke.Header(cgo.Handle(t.storage.value).Value().(*tensor.Dense)).Ptr
	}
	h := invoke.Header(header)
	h.Ptr, h.Len, h.DType = data, n, int32(dtype)
	invoke.SetDims(h, dims)
	return nil
}

// parseHandle reads a scalar resource that the caller made, which holds a serialized ResourceHandleProto.
func parseHandle(header *tensor.Dense, data []byte) error {
	p := new(tfpb.ResourceHandleProto)
	if err := parse(data, p); err != nil {
		return err
	}
	value, err := tensor.FromProto(&tfpb.TensorProto{
		Dtype: tfpb.DataType_DT_RESOURCE, ResourceHandleVal: []*tfpb.ResourceHandleProto{p},
	})
	if err == nil {
		*header = *value
	}
	return err
}

// elementSize returns the bytes that an element takes in C memory.
func elementSize(dtype tensor.DType) int {
	if dtype == tensor.String {
		return C.sizeof_TF_TString
	}
	return dtype.Size()
}

// goTensor returns a copy of t.
func goTensor(t *C.TF_Tensor) *tensor.Dense {
	header := new(tensor.Dense)
	must(borrow(header, t, new([]string)))
	must(detach(header))
	value, err := header.Clone()
	must(err)
	return value
}

// allocateTensor returns nil if there is no memory.
func allocateTensor(dtype tensor.DType, dims []int, size int) *C.TF_Tensor {
	firstDim := (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(dims)))
	return C.TF_AllocateTensor(cDType(dtype), firstDim, C.int(len(dims)), C.size_t(size))
}

// cTensor returns a copy of value that the caller of the library owns.
func cTensor(value *tensor.Dense) (*C.TF_Tensor, error) {
	dtype, dims := value.DType(), value.Dims()
	size := value.Len() * elementSize(dtype)
	var held *tensor.Dense
	if !dtype.IsPlain() && dtype != tensor.String {
		var err error
		if held, err = value.Clone(); err != nil {
			return nil, err
		}
	}
	t := allocateTensor(dtype, dims, size)
	switch {
	case t == nil:
		return nil, outOfMemory(size)
	case held != nil:
		t.storage.value = C.uintptr_t(cgo.NewHandle(held))
	case dtype == tensor.String:
		t.storage.owns_strings = true
		if err := writeStrings(unsafe.Slice((*C.TF_TString)(t.storage.data), value.Len()), value); err != nil {
			C.TF_DeleteTensor(t)
			return nil, err
		}
	default:
		copy(unsafe.Slice((*byte)(t.storage.data), size), value.Bytes())
	}
	return t, nil
}

func deleteTensor(t *C.TF_Tensor) { C.TF_DeleteTensor(t) }

//export weft_release_value
func weft_release_value(handle C.uintptr_t) { cgo.Handle(handle).Delete() }

// stringBytes is TF_TString_GetDataPointer and TF_TString_GetSize without two calls into C for each element.
func stringBytes(s *C.TF_TString) []byte {
	p := unsafe.Pointer(s)
	switch small := (*C.TF_TString_Small)(p); small.size & C.TF_TSTR_TYPE_MASK {
	case C.TF_TSTR_SMALL:
		return bytesAt(unsafe.Pointer(&small.str), min(C.size_t(small.size>>2), C.TF_TString_SmallCapacity))
	case C.TF_TSTR_LARGE:
		large := (*C.TF_TString_Large)(p)
		return bytesAt(unsafe.Pointer(large.ptr), large.size>>2)
	case C.TF_TSTR_OFFSET:
		offset := (*C.TF_TString_Offset)(p)
		return bytesAt(unsafe.Add(p, offset.offset), C.size_t(offset.size>>2))
	default:
		view := (*C.TF_TString_View)(p)
		return bytesAt(unsafe.Pointer(view.ptr), view.size>>2)
	}
}

// viewStrings appends the cells to spare, as strings that share their bytes, and returns those.
func viewStrings(cells []C.TF_TString, spare *[]string) ([]string, error) {
	if err := budget.Admit(len(cells), tensor.String.Size()); err != nil {
		return nil, err
	}
	first := len(*spare)
	*spare = slices.Grow(*spare, len(cells))[:first+len(cells)]
	values := (*spare)[first:]
	for i := range cells {
		data := stringBytes(&cells[i])
		values[i] = unsafe.String(unsafe.SliceData(data), len(data))
	}
	return values, nil
}

// detach moves the bytes of a borrowed tensor's strings, if it has any, into one allocation of Go's.
func detach(t *tensor.Dense) error {
	if t.DType() != tensor.String {
		return nil
	}
	values := tensor.MustData[string](t)
	total := totalLength(values)
	if err := budget.Admit(total, 1); err != nil {
		return err
	}
	var all strings.Builder
	all.Grow(total)
	for i, s := range values {
		all.WriteString(s)
		values[i] = all.String()[all.Len()-len(s):]
	}
	return nil
}

func totalLength(values []string) (total int) {
	for _, s := range values {
		total += len(s)
	}
	return total
}

// writeStrings fills empty cells.
func writeStrings(cells []C.TF_TString, value *tensor.Dense) error {
	values := tensor.MustData[string](value)
	if err := budget.Admit(totalLength(values), 1); err != nil { // In Go, equal strings may have shared their bytes.
		return err
	}
	for i, s := range values {
		if len(s) > C.TF_TString_SmallCapacity {
			C.TF_StringCopy(&cells[i], (*C.char)(unsafe.Pointer(unsafe.StringData(s))), C.size_t(len(s)))
			continue
		}
		small := (*C.TF_TString_Small)(unsafe.Pointer(&cells[i]))
		small.size = C.uint8_t(len(s) << 2)
		copy(bytesAt(unsafe.Pointer(&small.str), C.TF_TString_SmallCapacity), s)
	}
	return nil
}

func cTensorFromProto(p *tfpb.TensorProto) (*C.TF_Tensor, error) {
	value, err := tensor.FromProto(p)
	if err != nil {
		return nil, err
	}
	return cTensor(value)
}

//export TF_TensorFromProto
func TF_TensorFromProto(from *C.TF_Buffer, to *C.TF_Tensor, st *C.TF_Status) {
	report(st, func() error {
		p := new(tfpb.TensorProto)
		if err := parse(bufferBytes(from), p); err != nil {
			return err
		}
		if to == nil {
			return invalid("the tensor to fill is NULL")
		}
		t, err := cTensorFromProto(p)
		if err != nil {
			return err
		}
		defer C.TF_DeleteTensor(t)
		if !C.weft_tensor_assign(to, t) {
			return outOfMemory(int(t.rank) * C.sizeof_int64_t)
		}
		return nil
	})
}
