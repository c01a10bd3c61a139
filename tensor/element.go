package tensor

import (
	"math"
	"strconv"

	"github.com/x448/float16"

	"github.com/weft/weft/proto/tfpb"
)

// Plain is the set of element types that hold no pointers.
type Plain interface {
	float32 | float64 | F16 | BF16 | complex64 | complex128 | bool |
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Element is the set of Go types that a [Dense] can hold.
type Element interface {
	Plain | string | *Handle | Box
}

// DTypeOf returns the dtype whose elements are of type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *F16:
		return Float16
	case *BF16:
		return BFloat16
	case *complex64:
		return Complex64
	case *complex128:
		return Complex128
	case *bool:
		return Bool
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	case *string:
		return String
	case **Handle:
		return Resource
	}
	return Variant
}

// F16 is an IEEE 754 half-precision number, the element of [Float16]. It is a struct so that nothing adds two as
// integers.
type F16 struct{ Bits uint16 }

// NewF16 rounds f to the nearest F16, ties to even.
func NewF16(f float32) F16 { return F16{float16.Fromfloat32(f).Bits()} }

// Float32 returns the number exactly.
func (h F16) Float32() float32 { return float16.Frombits(h.Bits).Float32() }

func (h F16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', 4, 32) }

// BF16 is the upper half of a float32, the element of [BFloat16].
type BF16 struct{ Bits uint16 }

// NewBF16 rounds f to the nearest BF16, ties to even.
func NewBF16(f float32) BF16 {
	bits := math.Float32bits(f)
	if f != f {
		return BF16{uint16(bits>>16) | 0x40} // Rounding could carry a NaN into an infinity.
	}
	return BF16{uint16((bits + 0x7fff + bits>>16&1) >> 16)}
}

// Float32 returns the number exactly.
func (b BF16) Float32() float32 { return math.Float32frombits(uint32(b.Bits) << 16) }

func (b BF16) String() string { return strconv.FormatFloat(float64(b.Float32()), 'g', 3, 32) }

// A Handle names a resource, such as a variable, table or queue, and is the element of [Resource]. It is not changed
// once it is in a tensor.
type Handle struct {
	Device, Container, Name string
	// Type names the kind of resource, and Hash is TensorFlow's code for it, if the handle came from there.
	Type string
	Hash uint64
	// Contents describes the tensors that the resource holds, where that is known.
	Contents []Spec
	// Object is the resource itself when it is in no container and lives as long as its handles.
	Object any
}

func (h *Handle) String() string {
	if h == nil {
		return "<no resource>"
	}
	return "<" + h.Type + " " + h.Container + "/" + h.Name + ">"
}

// A Spec describes a tensor without holding one.
type Spec struct {
	DType DType
	Shape Shape
}

func (s Spec) String() string { return s.DType.String() + s.Shape.String() }

// A Box is the element of [Variant]. Value is nil in an empty one.
type Box struct{ Value Boxed }

// Boxed is what a variant can hold: a list, a map, an optional. Such values are immutable.
type Boxed interface {
	// TypeName returns TensorFlow's name for the type, such as "tensorflow::TensorList".
	TypeName() string
	// Encode returns the value in TensorFlow's wire form.
	Encode() *tfpb.VariantTensorDataProto
}

func (b Box) String() string {
	if b.Value == nil {
		return "<empty variant>"
	}
	return "<" + b.Value.TypeName() + ">"
}

// Encoded is a variant's value as it came off the wire. The kernels that know its type decode it.
type Encoded struct{ Proto *tfpb.VariantTensorDataProto }

// TypeName implements [Boxed].
func (e Encoded) TypeName() string { return e.Proto.GetTypeName() }

// Encode implements [Boxed].
func (e Encoded) Encode() *tfpb.VariantTensorDataProto { return e.Proto }
