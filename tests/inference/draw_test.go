package inference

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// A draw makes the random choices of one trial.
type draw struct{ *rapid.T }

// between returns a number in [lo, hi], or lo if there is none.
func (d draw) between(lo, hi int) int { return rapid.IntRange(lo, max(lo, hi)).Draw(d.T, "number") }

func (d draw) flip() bool { return rapid.Bool().Draw(d.T, "flip") }

func (d draw) oneOf(names ...string) string { return rapid.SampledFrom(names).Draw(d.T, "name") }

// numbers returns n numbers in [lo, hi].
func (d draw) numbers(n, lo, hi int) []int {
	return rapid.SliceOfN(rapid.IntRange(lo, max(lo, hi)), n, n).Draw(d.T, "numbers")
}

// size returns the size of an axis, which is seldom 0.
func (d draw) size() int {
	return rapid.SampledFrom([]int{2, 3, 1, 4, 1, 2, 3, 5, 0, 2}).Draw(d.T, "size")
}

// dims returns the sizes of a tensor with a rank in [lo, hi].
func (d draw) dims(lo, hi int) []int {
	dims := make([]int, d.between(lo, hi))
	for i := range dims {
		dims[i] = d.size()
	}
	return dims
}

// axis returns one of rank axes, and a spelling of it from either end.
func (d draw) axis(rank int) (axis, spelling int) {
	if axis = d.between(0, rank-1); d.flip() {
		return axis, axis - rank
	}
	return axis, axis
}

// axes returns distinct axes in any order.
func (d draw) axes(rank int) []int { return d.permutation(rank)[:d.between(0, rank)] }

func (d draw) permutation(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return rapid.Permutation(all).Draw(d.T, "permutation")
}

// narrowed returns sizes that broadcast to dims.
func (d draw) narrowed(dims []int) []int {
	dims = slices.Clone(dims[d.between(0, len(dims)):])
	for i := range dims {
		if d.flip() {
			dims[i] = 1
		}
	}
	return dims
}

// indices returns an int32 tensor of values in [0, limit).
func (d draw) indices(limit int, dims ...int) *tensor.Dense {
	return ints(d.numbers(shapes.Product(dims), 0, limit-1), dims...)
}

// partOf returns some of what is true of t: nothing, its rank, some sizes, its shape, some elements, or all.
func (d draw) partOf(t *tensor.Dense) shapeinfer.Fact {
	fact := shapeinfer.Fact{DType: t.DType(), Shape: t.Shape()}
	hide := func(values []int, unknown int) []int {
		for i := range values {
			if d.flip() {
				values[i] = unknown
			}
		}
		return values
	}
	switch d.oneOf("value", "sizes", "elements", "shape", "value", "rank", "nothing") {
	case "nothing":
		fact.Shape = tensor.Shape{}
	case "rank":
		fact.Shape = tensor.ShapeOfRank(t.Rank())
	case "sizes":
		fact.Shape = tensor.ShapeOf(hide(fact.Shape.Dims(), -1)...)
	case "elements":
		fact.Partial = hide(args.AppendInts(nil, t), shapeinfer.Unknown)
	case "value":
		fact.Value = t
	}
	return fact
}

func filled[T int32 | float32 | bool](dims []int, value func(i int) T) *tensor.Dense {
	data := make([]T, shapes.Product(dims))
	for i := range data {
		data[i] = value(i)
	}
	t, _ := tensor.FromSlice(data, dims...) // The lengths match.
	return t
}

// counting returns int32 elements that all differ, so that a misplaced one shows.
func counting(dims ...int) *tensor.Dense {
	return filled(dims, func(i int) int32 { return int32(i + 1) })
}

func floats(dims ...int) *tensor.Dense {
	return filled(dims, func(i int) float32 { return float32(i%7 + 1) })
}

func bools(dims ...int) *tensor.Dense { return filled(dims, func(i int) bool { return i%3 == 0 }) }

func ints(values []int, dims ...int) *tensor.Dense {
	return filled(dims, func(i int) int32 { return int32(values[i]) })
}

func vector(values ...int) *tensor.Dense { return ints(values, len(values)) }

func scalar(value int) *tensor.Dense { return ints([]int{value}) }

// with returns a copy of dims that has another size at one axis.
func with(dims []int, axis, size int) []int {
	return slices.Replace(slices.Clone(dims), axis, axis+1, size)
}

func of(values attrs, ins ...*tensor.Dense) call { return call{values, ins} }
