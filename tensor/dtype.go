package tensor

import (
	"strconv"
	"strings"

	"github.com/weft/weft/status"
)

// DType is the type of a tensor's elements. Its numbers are those of TensorFlow's DataType.
type DType int32

// The dtypes. The quantized ones are held as the integers of the same size and sign, and those narrower than 16 bits
// that Go has no type for as one uint8 or int8 an element.
const (
	Invalid DType = iota
	Float32
	Float64
	Int32
	Uint8
	Int16
	Int8
	String
	Complex64
	Int64
	Bool
	QInt8
	QUint8
	QInt32
	BFloat16
	QInt16
	QUint16
	Uint16
	Complex128
	Float16
	Resource
	Variant
	Uint32
	Uint64
	Float8E5M2
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E4M3B11FNUZ
	Float8E5M2FNUZ
	Int4
	Uint4
)

// refOffset separates a dtype from that of a reference to a variable of it.
const refOffset = 100

type class uint8

const (
	floating class = 1 << iota
	integer
	unsigned
	complexNumber
	quantized
	pointers
)

type traits struct {
	name    string
	size    uint8
	class   class
	storage DType
}

var dtypes = [...]traits{
	Invalid:           {"invalid", 0, 0, Invalid},
	Float32:           {"float32", 4, floating, Float32},
	Float64:           {"float64", 8, floating, Float64},
	Int32:             {"int32", 4, integer, Int32},
	Uint8:             {"uint8", 1, integer | unsigned, Uint8},
	Int16:             {"int16", 2, integer, Int16},
	Int8:              {"int8", 1, integer, Int8},
	String:            {"string", 16, pointers, String},
	Complex64:         {"complex64", 8, complexNumber, Complex64},
	Int64:             {"int64", 8, integer, Int64},
	Bool:              {"bool", 1, 0, Bool},
	QInt8:             {"qint8", 1, quantized, Int8},
	QUint8:            {"quint8", 1, quantized | unsigned, Uint8},
	QInt32:            {"qint32", 4, quantized, Int32},
	BFloat16:          {"bfloat16", 2, floating, BFloat16},
	QInt16:            {"qint16", 2, quantized, Int16},
	QUint16:           {"quint16", 2, quantized | unsigned, Uint16},
	Uint16:            {"uint16", 2, integer | unsigned, Uint16},
	Complex128:        {"complex128", 16, complexNumber, Complex128},
	Float16:           {"float16", 2, floating, Float16},
	Resource:          {"resource", 8, pointers, Resource},
	Variant:           {"variant", 16, pointers, Variant},
	Uint32:            {"uint32", 4, integer | unsigned, Uint32},
	Uint64:            {"uint64", 8, integer | unsigned, Uint64},
	Float8E5M2:        {"float8_e5m2", 1, floating, Uint8},
	Float8E4M3FN:      {"float8_e4m3fn", 1, floating, Uint8},
	Float8E4M3FNUZ:    {"float8_e4m3fnuz", 1, floating, Uint8},
	Float8E4M3B11FNUZ: {"float8_e4m3b11fnuz", 1, floating, Uint8},
	Float8E5M2FNUZ:    {"float8_e5m2fnuz", 1, floating, Uint8},
	Int4:              {"int4", 1, integer, Int8},
	Uint4:             {"uint4", 1, integer | unsigned, Uint8},
}

// reference describes every ref dtype: the value on a ref edge is a handle to its variable.
var reference = traits{"", 8, pointers, Resource}

func (d DType) traits() *traits {
	if uint32(d) < uint32(len(dtypes)) {
		return &dtypes[d]
	}
	if d.IsRef() {
		return &reference
	}
	return &dtypes[Invalid]
}

// ParseDType returns the dtype that [DType.String] names so.
func ParseDType(name string) (DType, error) {
	base, isRef := strings.CutSuffix(name, "_ref")
	for d := Float32; int(d) < len(dtypes); d++ {
		if dtypes[d].name != base {
			continue
		}
		if isRef {
			return d.Ref(), nil
		}
		return d, nil
	}
	return Invalid, status.Errorf(status.InvalidArgument, "no dtype is called %q; try float32, int64, string", name)
}

// String returns the dtype's name as TensorFlow's Python spells it: float32, qint8, int64_ref.
func (d DType) String() string {
	switch {
	case d.IsRef():
		return dtypes[d.Base()].name + "_ref"
	case d == Invalid || d.IsValid():
		return dtypes[d].name
	}
	return "DType(" + strconv.Itoa(int(d)) + ")"
}

// IsValid reports whether d is a dtype or a reference to one.
func (d DType) IsValid() bool { return d.traits().size != 0 }

// Size returns the bytes that one element takes in a [Dense]. For strings, resources and variants that is the size
// of the Go value, not of what it points to.
func (d DType) Size() int { return int(d.traits().size) }

// Storage returns the dtype whose Go type holds d's elements: Int8 for QInt8, and d itself for most.
func (d DType) Storage() DType { return d.traits().storage }

// IsPlain reports whether elements are just bytes, as all but strings, resources and variants are.
func (d DType) IsPlain() bool { return d.traits().class&pointers == 0 && d.IsValid() }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return d.traits().class&floating != 0 }

// IsInteger reports whether d is a signed or unsigned integer type that is not quantized.
func (d DType) IsInteger() bool { return d.traits().class&integer != 0 }

// IsUnsigned reports whether d is an unsigned integer type, quantized or not.
func (d DType) IsUnsigned() bool { return d.traits().class&unsigned != 0 }

// IsComplex reports whether d is Complex64 or Complex128.
func (d DType) IsComplex() bool { return d.traits().class&complexNumber != 0 }

// IsQuantized reports whether d is one of the QInt and QUint types.
func (d DType) IsQuantized() bool { return d.traits().class&quantized != 0 }

// IsRef reports whether d is the type of an edge that refers to a TensorFlow 1 variable.
func (d DType) IsRef() bool { return d > refOffset && int(d) < refOffset+len(dtypes) }

// Ref returns the type of a reference to a variable of type d.
func (d DType) Ref() DType { return d.Base() + refOffset }

// Base returns the type that d refers to, or d if it is no reference.
func (d DType) Base() DType {
	if d.IsRef() {
		return d - refOffset
	}
	return d
}
