// Package args reads and checks the small inputs that steer a kernel: axes, sizes and indices. Its errors are
// InvalidArgument and name the argument.
package args

import (
	"slices"

	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Invalid returns an InvalidArgument error.
func Invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// Rank checks that t has the given rank.
func Rank(t *tensor.Dense, name string, rank int) error {
	if t.Rank() != rank {
		return Invalid("%s must have rank %d, but has shape %v", name, rank, t.Shape())
	}
	return nil
}

// MinRank checks that t has at least the given rank.
func MinRank(t *tensor.Dense, name string, rank int) error {
	if t.Rank() < rank {
		return Invalid("%s must have rank %d or more, but has shape %v", name, rank, t.Shape())
	}
	return nil
}

// Dims checks that t has the given sizes, of which negative ones match any.
func Dims(t *tensor.Dense, name string, dims ...int) error {
	if !slices.EqualFunc(t.Dims(), dims, func(have, want int) bool { return have == want || want < 0 }) {
		return Invalid("%s must have shape %v, but has %v", name, tensor.ShapeOf(dims...), t.Shape())
	}
	return nil
}

// Scalar returns the value of a tensor of rank 0.
func Scalar[T tensor.Element](t *tensor.Dense, name string) (T, error) {
	if err := Rank(t, name, 0); err != nil {
		return *new(T), err
	}
	return tensor.MustData[T](t)[0], nil
}

// Int returns the value of an integer tensor of rank 0.
func Int(t *tensor.Dense, name string) (int, error) {
	if err := Rank(t, name, 0); err != nil {
		return 0, err
	}
	var one [1]int
	return AppendInts(one[:0], t)[0], nil
}

// Vector appends the values of an integer tensor of rank 1 to dst, which is usually an array on the stack.
func Vector(dst []int, t *tensor.Dense, name string) ([]int, error) {
	if err := Rank(t, name, 1); err != nil {
		return nil, err
	}
	return AppendInts(dst, t), nil
}

// Indices returns the values of an integer tensor of any size in scratch memory, so that a kernel is compiled once
// for all index dtypes.
func Indices(c *kernel.Call, t *tensor.Dense) ([]int, error) {
	indices, err := kernel.Scratch[int](c, t.Len())
	if err != nil {
		return nil, err
	}
	return AppendInts(indices[:0], t), nil
}

// AppendInts appends the values of an integer tensor to dst. It appends nothing for another dtype.
func AppendInts(dst []int, t *tensor.Dense) []int {
	switch t.DType().Storage() {
	case tensor.Int32:
		return appendInts[int32](dst, t)
	case tensor.Int64:
		return appendInts[int64](dst, t)
	case tensor.Int16:
		return appendInts[int16](dst, t)
	case tensor.Int8:
		return appendInts[int8](dst, t)
	case tensor.Uint8:
		return appendInts[uint8](dst, t)
	case tensor.Uint16:
		return appendInts[uint16](dst, t)
	case tensor.Uint32:
		return appendInts[uint32](dst, t)
	case tensor.Uint64:
		return appendInts[uint64](dst, t)
	}
	return dst
}

func appendInts[T num.Integer](dst []int, t *tensor.Dense) []int {
	for _, v := range tensor.MustData[T](t) {
		dst = append(dst, int(v))
	}
	return dst
}

// SetInts makes output o, of dtype int32 or int64, hold values under the given sizes.
func SetInts(c *kernel.Call, o int, values []int, dims ...int) error {
	out, err := c.Out(o, dims...)
	if err != nil {
		return err
	}
	if out.DType() == tensor.Int32 {
		return storeInts(tensor.MustData[int32](out), values)
	}
	return storeInts(tensor.MustData[int64](out), values)
}

func storeInts[T num.Index](dst []T, values []int) error {
	for i := range dst {
		if dst[i] = T(values[i]); int(dst[i]) != values[i] {
			return Invalid("%d does not fit in the output's dtype, int32", values[i])
		}
	}
	return nil
}
