// Package num names the sets of Go types that generic kernels range over.
package num

// Float is the floating-point types that Go computes in.
type Float interface{ float32 | float64 }

// Complex is the complex types.
type Complex interface{ complex64 | complex128 }

// Signed is the signed integer types.
type Signed interface{ int8 | int16 | int32 | int64 }

// Unsigned is the unsigned integer types.
type Unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// Integer is the integer types.
type Integer interface{ Signed | Unsigned }

// Index is the types of indices and sizes.
type Index interface{ int32 | int64 }

// Real is the ordered number types.
type Real interface{ Integer | Float }

// Field is the types with exact-looking division.
type Field interface{ Float | Complex }

// Number is every type with arithmetic.
type Number interface{ Real | Complex }
