package num

import (
	"math"
	"unsafe"
)

// IsFloat reports whether T is a floating-point type.
func IsFloat[T Real]() bool { return T(1)/2 != 0 }

// Limits returns the lowest and the highest finite value of T.
func Limits[T Real]() (lowest, highest T) {
	var zero T
	bits := 8 * unsafe.Sizeof(zero)
	switch {
	case IsFloat[T]():
		largest := math.MaxFloat64
		if bits == 32 {
			largest = math.MaxFloat32
		}
		return T(-largest), T(largest)
	case zero-1 > 0:
		return 0, zero - 1
	}
	highest = T(uint64(1)<<(bits-1) - 1)
	return -highest - 1, highest
}

// Extremes returns the values that no T is below or above: the infinities, or the [Limits] of an integer type.
func Extremes[T Real]() (bottom, top T) {
	if IsFloat[T]() {
		return T(math.Inf(-1)), T(math.Inf(1))
	}
	return Limits[T]()
}
