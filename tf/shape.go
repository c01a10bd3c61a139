package tf

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/tensor"
)

// Shape is what is known of a tensor's dimensions before it exists. A size of -1 is unknown, and the zero Shape has an
// unknown number of dimensions.
type Shape struct {
	dims []int64 // nil if the rank is unknown
}

// ScalarShape returns the shape with no dimensions.
func ScalarShape() Shape { return MakeShape() }

// MakeShape returns the shape with the given sizes.
func MakeShape(shape ...int64) Shape { return Shape{append([]int64{}, shape...)} }

// WrapShape converts a native shape.
func WrapShape(s tensor.Shape) Shape {
	if s.Rank() < 0 {
		return Shape{}
	}
	return MakeShape(widen(s.Dims())...)
}

// Native converts s to a native shape.
func (s Shape) Native() tensor.Shape {
	if s.dims == nil {
		return tensor.Shape{}
	}
	return tensor.ShapeOf(narrow(s.dims)...)
}

// NumDimensions returns the rank, or -1 if it is unknown.
func (s Shape) NumDimensions() int {
	if s.dims == nil {
		return -1
	}
	return len(s.dims)
}

// Size returns the size of a dimension, or -1 if it is unknown or there is no such dimension.
func (s Shape) Size(dim int) int64 {
	if uint(dim) < uint(len(s.dims)) {
		return s.dims[dim]
	}
	return -1
}

// IsFullySpecified reports whether the rank and every size are known.
func (s Shape) IsFullySpecified() bool { return s.Native().IsKnown() }

// ToSlice returns a copy of the sizes, or InvalidArgument if the rank is unknown.
func (s Shape) ToSlice() ([]int64, error) {
	if s.dims == nil {
		return nil, invalid("a shape with an unknown number of dimensions has no list of sizes")
	}
	return slices.Clone(s.dims), nil
}

// String formats the shape as [?, 784], or as ? if the rank is unknown.
func (s Shape) String() string {
	if s.dims == nil {
		return "?"
	}
	return "[" + strings.Join(each(s.dims, formatSize), ", ") + "]"
}

func formatSize(size int64) string {
	if size < 0 {
		return "?"
	}
	return strconv.FormatInt(size, 10)
}

func widen(dims []int) []int64  { return each(dims, func(size int) int64 { return int64(size) }) }
func narrow(dims []int64) []int { return each(dims, func(size int64) int { return int(size) }) }
