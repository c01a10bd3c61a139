package tf

import (
	"reflect"

	"github.com/weft/weft/tensor"
)

// DataType is the type of a tensor's elements. It has the numbers of [tensor.DType], and converts to and from it.
type DataType uint32

// The data types.
const (
	Float        = DataType(tensor.Float32)
	Double       = DataType(tensor.Float64)
	Half         = DataType(tensor.Float16)
	Bfloat16     = DataType(tensor.BFloat16)
	Float8e5m2   = DataType(tensor.Float8E5M2)
	Float8e4m3fn = DataType(tensor.Float8E4M3FN)
	Complex      = Complex64
	Complex64    = DataType(tensor.Complex64)
	Complex128   = DataType(tensor.Complex128)
	Int4         = DataType(tensor.Int4)
	Int8         = DataType(tensor.Int8)
	Int16        = DataType(tensor.Int16)
	Int32        = DataType(tensor.Int32)
	Int64        = DataType(tensor.Int64)
	Uint4        = DataType(tensor.Uint4)
	Uint8        = DataType(tensor.Uint8)
	Uint16       = DataType(tensor.Uint16)
	Uint32       = DataType(tensor.Uint32)
	Uint64       = DataType(tensor.Uint64)
	Qint8        = DataType(tensor.QInt8)
	Qint16       = DataType(tensor.QInt16)
	Qint32       = DataType(tensor.QInt32)
	Quint8       = DataType(tensor.QUint8)
	Quint16      = DataType(tensor.QUint16)
	Bool         = DataType(tensor.Bool)
	String       = DataType(tensor.String)
)

func (dt DataType) native() tensor.DType { return tensor.DType(dt) }

func wrapDataType(dtype tensor.DType) DataType { return DataType(dtype) }

// elementTypes has the Go type of each dtype that is its own storage.
var elementTypes = [...]any{
	tensor.Float32: float32(0), tensor.Float64: float64(0), tensor.Float16: tensor.F16{}, tensor.BFloat16: tensor.BF16{},
	tensor.Complex64: complex64(0), tensor.Complex128: complex128(0), tensor.Bool: false, tensor.String: "",
	tensor.Int8: int8(0), tensor.Int16: int16(0), tensor.Int32: int32(0), tensor.Int64: int64(0),
	tensor.Uint8: uint8(0), tensor.Uint16: uint16(0), tensor.Uint32: uint32(0), tensor.Uint64: uint64(0),
	tensor.Resource: (*tensor.Handle)(nil), tensor.Variant: tensor.Box{},
}

// TypeOf returns the type of [Tensor.Value] for a tensor of the given data type and shape, or nil if dt is none.
func TypeOf(dt DataType, shape []int64) reflect.Type {
	if !dt.native().IsValid() {
		return nil
	}
	t := reflect.TypeOf(elementTypes[dt.native().Base().Storage()])
	for range shape {
		t = reflect.SliceOf(t)
	}
	return t
}

// dataTypeOf returns the data type whose elements are of type t, or of the basic type that t is defined as.
func dataTypeOf(t reflect.Type) (DataType, bool) {
	basic := t.Kind() != reflect.Struct && t.Kind() != reflect.Pointer
	for dtype, zero := range elementTypes {
		element := reflect.TypeOf(zero)
		plain := tensor.DType(dtype).IsPlain()
		if element != nil && (plain && element == t || basic && element.Kind() == t.Kind()) {
			return DataType(dtype), true
		}
	}
	return 0, false
}
