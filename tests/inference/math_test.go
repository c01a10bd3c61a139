package inference

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func mathCalls() []family {
	return slices.Concat(elementwiseCalls(), aggregateCalls())
}

func elementwiseCalls() []family {
	pair := func(tensorOf func(...int) *tensor.Dense) func(draw) call {
		return func(d draw) call {
			dims := d.dims(0, 4)
			return of(nil, tensorOf(d.narrowed(dims)...), tensorOf(d.narrowed(dims)...))
		}
	}
	return []family{
		{"Neg Abs Square", func(d draw) call { return of(nil, counting(d.dims(0, 3)...)) }},
		{"Exp Sqrt Tanh IsNan", func(d draw) call { return of(nil, floats(d.dims(0, 3)...)) }},
		{"AddV2 Sub Mul FloorDiv FloorMod Maximum Minimum Equal Less BitwiseAnd", pair(counting)},
		{"RealDiv Pow SquaredDifference Atan2", pair(floats)},
		{"LogicalAnd", pair(bools)},
		{"Cast", func(d draw) call {
			to := []tensor.DType{tensor.Int64, tensor.Int8, tensor.Float32}[d.between(0, 2)]
			return of(attrs{"DstT": to}, counting(d.dims(0, 3)...))
		}},
		{"AddN", func(d draw) call {
			dims := d.dims(0, 3)
			return of(attrs{"N": 2}, counting(dims...), counting(dims...))
		}},
		{"Select", func(d draw) call {
			dims := d.dims(0, 3)
			return of(nil, bools(dims[:d.between(0, len(dims))]...), counting(dims...), counting(dims...))
		}},
		{"SelectV2", func(d draw) call {
			dims := d.dims(0, 3)
			return of(nil, bools(d.narrowed(dims)...), counting(d.narrowed(dims)...), counting(d.narrowed(dims)...))
		}},
	}
}

func aggregateCalls() []family {
	// matrices returns the sizes of two matrices that can be multiplied, and whether each is given transposed.
	matrices := func(d draw) (a, b []int, flipA, flipB bool) {
		k := d.size()
		a, b, flipA, flipB = []int{d.size(), k}, []int{k, d.size()}, d.flip(), d.flip()
		if flipA {
			slices.Reverse(a)
		}
		if flipB {
			slices.Reverse(b)
		}
		return a, b, flipA, flipB
	}
	return []family{
		{"Sum Prod Mean Max Min", func(d draw) call {
			dims := d.dims(0, 4)
			return of(attrs{"keep_dims": d.flip()}, counting(dims...), vector(d.axes(len(dims))...))
		}},
		{"ArgMax ArgMin Cumsum Cumprod", func(d draw) call {
			return of(nil, floats(d.dims(1, 4)...), scalar(d.between(-3, 3)))
		}},
		{"MatMul", func(d draw) call {
			a, b, flipA, flipB := matrices(d)
			return of(attrs{"transpose_a": flipA, "transpose_b": flipB}, floats(a...), floats(b...))
		}},
		{"BatchMatMulV2", func(d draw) call {
			a, b, flipA, flipB := matrices(d)
			batch := d.dims(0, 2)
			return of(attrs{"adj_x": flipA, "adj_y": flipB},
				floats(append(d.narrowed(batch), a...)...), floats(append(d.narrowed(batch), b...)...))
		}},
		{"UnsortedSegmentSum UnsortedSegmentMax", func(d draw) call {
			dims, n := d.dims(1, 3), d.size()
			return of(nil, floats(dims...), d.indices(n, dims[:d.between(1, len(dims))]...), scalar(n))
		}},
	}
}
