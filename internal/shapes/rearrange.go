package shapes

import (
	"slices"

	"github.com/weft/weft/tensor"
)

// Squeeze appends to dst the sizes in dims without those at the given axes, which must be 1 or unknown. With no axes
// it drops every size of 1.
func Squeeze(dst, dims, axes []int) ([]int, error) {
	for _, axis := range axes {
		if _, err := Axis(axis, len(dims)); err != nil {
			return nil, err
		}
	}
	for i, size := range dims {
		named := slices.Contains(axes, i) || slices.Contains(axes, i-len(dims))
		if named && size != 1 && size >= 0 {
			return nil, invalid("cannot squeeze axis %d of shape %v: its size is not 1", i, tensor.ShapeOf(dims...))
		}
		if !named && (size != 1 || len(axes) > 0) {
			dst = append(dst, size)
		}
	}
	return dst, nil
}

// Permutation checks that perm lists each of rank axes once, and rewrites those that count from the end.
func Permutation(perm []int, rank int) error {
	if len(perm) != rank || rank > tensor.MaxRank {
		return invalid("perm must list %d axes, but is %v", rank, slices.Clone(perm))
	}
	var seen [tensor.MaxRank]bool
	for i, axis := range perm {
		axis, err := Axis(axis, rank)
		if err != nil {
			return err
		}
		if seen[axis] {
			return invalid("perm %v lists axis %d twice", slices.Clone(perm), axis)
		}
		perm[i], seen[axis] = axis, true
	}
	return nil
}

// Sections checks that sizes add up to total, and replaces the one that may be -1 with what the others leave.
func Sections(sizes []int, total int) error {
	rest, sum := -1, 0
	for i, size := range sizes {
		switch {
		case size == -1 && rest < 0:
			rest = i
		case size < 0 || sum+size < 0:
			return invalid("sizes %v must not be negative, except for one that may be -1", slices.Clone(sizes))
		default:
			sum += size
		}
	}
	if total < 0 {
		return nil
	}
	if sum > total || rest < 0 && sum != total {
		return invalid("sizes %v must add up to %d, the size of the axis", slices.Clone(sizes), total)
	}
	if rest >= 0 {
		sizes[rest] = total - sum
	}
	return nil
}
