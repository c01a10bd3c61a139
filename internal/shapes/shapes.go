// Package shapes is the arithmetic of dimensions, written once for kernels and shape functions. A size of -1 is
// unknown, and errors are InvalidArgument.
package shapes

import (
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// Product multiplies sizes taken from one tensor. It is -1 if one is unknown, unless another is 0.
func Product(dims []int) int {
	n, known := 1, true
	for _, d := range dims {
		n *= d
		known = known && d >= 0
	}
	if !known && n != 0 {
		return -1
	}
	return n
}

// Split returns the number of elements before, along and after an axis.
func Split(dims []int, axis int) (outer, size, inner int) {
	return Product(dims[:axis]), dims[axis], Product(dims[axis+1:])
}

// Axis checks that axis is in [-rank, rank) and returns it counted from the front.
func Axis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, invalid("axis %d is not in [%d, %d)", axis, -rank, rank)
	}
	if axis < 0 {
		axis += rank
	}
	return axis, nil
}

// Strides appends the row-major strides of dims to dst.
func Strides(dst, dims []int) []int { return BroadcastStrides(dst, dims, len(dims), false) }

// BroadcastStrides appends to dst the row-major strides of dims, aligned to the end of rank axes. Added axes have
// stride 0, and so have those of size 1 if stretch is set.
func BroadcastStrides(dst, dims []int, rank int, stretch bool) []int {
	for range rank {
		dst = append(dst, 0)
	}
	for i, stride := 1, 1; i <= len(dims); i++ {
		size := dims[len(dims)-i]
		if size != 1 || !stretch {
			dst[len(dst)-i] = stride
		}
		stride *= size
	}
	return dst
}

// Broadcast appends to dst the sizes that a and b broadcast to.
func Broadcast(dst, a, b []int) ([]int, error) {
	for i := max(len(a), len(b)); i > 0; i-- {
		x, y := 1, 1
		if i <= len(a) {
			x = a[len(a)-i]
		}
		if i <= len(b) {
			y = b[len(b)-i]
		}
		switch {
		case x == y || y == 1 || y < 0 && x != 1:
			dst = append(dst, x)
		case x == 1 || x < 0:
			dst = append(dst, y)
		default:
			return nil, invalid("shapes %v and %v do not broadcast", tensor.ShapeOf(a...), tensor.ShapeOf(b...))
		}
	}
	return dst, nil
}
