// Package permute is the arithmetic of permutations of axes. In a permutation, element i is the axis of the source that
// becomes axis i of the result.
package permute

import (
	"slices"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// Inverse returns the permutation that undoes perm.
func Inverse(perm []int) []int {
	undo := make([]int, len(perm))
	for i, axis := range perm {
		undo[axis] = i
	}
	return undo
}

// Compose returns the permutation that does first, which may be nil, and then second. It is nil for the identity.
func Compose(first, second []int) []int {
	both := slices.Clone(second)
	for i := 0; i < len(both) && first != nil; i++ {
		both[i] = first[second[i]]
	}
	if slices.IsSorted(both) {
		return nil
	}
	return both
}

// Without returns what remains of perm once the given axes of its result are dropped.
func Without(perm, dropped []int) []int {
	var kept []int
	for axis, source := range perm {
		if !slices.Contains(dropped, axis) {
			kept = append(kept, source)
		}
	}
	return Ranking(kept)
}

// Ranking replaces distinct numbers with their positions in sorted order.
func Ranking(values []int) []int {
	sorted, ranks := slices.Sorted(slices.Values(values)), make([]int, len(values))
	for i, v := range values {
		ranks[i] = slices.Index(sorted, v)
	}
	return ranks
}

// Apply returns a transposed copy of t.
func Apply(t *tensor.Dense, perm []int) (*tensor.Dense, error) {
	source := shapes.Strides(nil, t.Dims())
	var dims, strides []int
	for _, axis := range perm {
		dims, strides = append(dims, t.Dim(axis)), append(strides, source[axis])
	}
	moved, err := tensor.New(t.DType(), dims...)
	if err == nil && moved.Len() > 0 {
		move.Strided(moved, 0, shapes.Strides(nil, dims), t, 0, strides, dims)
	}
	return moved, err
}
