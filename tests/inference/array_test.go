package inference

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func arrayCalls() []family {
	return slices.Concat(reshapeCalls(), joinCalls(), selectCalls(), buildCalls(), blockCalls())
}

func reshapeCalls() []family {
	return []family{
		{"Shape Size Rank ZerosLike OnesLike StopGradient Where Diag MatrixDiag MatrixDiagPart Unique UniqueWithCounts",
			func(d draw) call { return of(nil, counting(d.dims(0, 3)...)) }},
		{"Reshape", func(d draw) call {
			dims := d.dims(0, 4)
			cut := d.between(0, len(dims))
			to := append([]int{shapes.Product(dims[cut:])}, dims[:cut]...)
			if d.flip() {
				to[d.between(0, cut)] = -1
			}
			return of(nil, counting(dims...), vector(to...))
		}},
		{"Squeeze", func(d draw) call {
			dims := d.narrowed(d.dims(0, 5))
			axes := slices.DeleteFunc(d.axes(len(dims)), func(axis int) bool { return dims[axis] != 1 })
			return of(attrs{"squeeze_dims": axes}, counting(dims...))
		}},
		{"ExpandDims", func(d draw) call { return of(nil, counting(d.dims(0, 3)...), scalar(d.between(-3, 3))) }},
		{"Transpose", func(d draw) call {
			dims := d.dims(0, 4)
			return of(nil, counting(dims...), vector(d.permutation(len(dims))...))
		}},
		{"ReverseV2", func(d draw) call {
			dims := d.dims(1, 4)
			return of(nil, counting(dims...), vector(d.axes(len(dims))...))
		}},
		{"Bitcast", func(d draw) call {
			to := []tensor.DType{tensor.Int8, tensor.Float32, tensor.Int64}[d.between(0, 2)]
			return of(attrs{"type": to}, counting(d.dims(0, 3)...))
		}},
		{"BroadcastArgs BroadcastGradientArgs", func(d draw) call {
			dims := d.dims(0, 4)
			return of(nil, vector(d.narrowed(dims)...), vector(d.narrowed(dims)...))
		}},
	}
}

func joinCalls() []family {
	return []family{
		{"Pack", func(d draw) call {
			dims, n := d.dims(0, 3), d.between(1, 3)
			_, axis := d.axis(len(dims) + 1)
			c := of(attrs{"N": n, "axis": axis})
			for range n {
				c.ins = append(c.ins, d.indices(99, dims...))
			}
			return c
		}},
		{"ConcatV2", func(d draw) call {
			dims := d.dims(1, 3)
			axis, spelling := d.axis(len(dims))
			return of(attrs{"N": 2}, counting(dims...), d.indices(99, with(dims, axis, d.size())...), scalar(spelling))
		}},
		{"Unpack", func(d draw) call {
			dims := d.dims(1, 3)
			axis, spelling := d.axis(len(dims))
			return of(attrs{"num": dims[axis], "axis": spelling}, counting(dims...))
		}},
		{"Split", func(d draw) call {
			return of(attrs{"num_split": d.between(1, 3)}, scalar(d.between(-2, 2)), counting(d.dims(1, 3)...))
		}},
		{"SplitV", func(d draw) call {
			dims, a, b := d.dims(1, 3), d.size(), d.size()
			axis, spelling := d.axis(len(dims))
			sizes := [][]int{{a, b}, {-1, b}, {a, -1}}[d.between(0, 2)]
			return of(attrs{"num_split": 2}, counting(with(dims, axis, a+b)...), vector(sizes...), scalar(spelling))
		}},
		{"DynamicPartition", func(d draw) call {
			dims := d.dims(0, 3)
			return of(attrs{"num_partitions": 3}, counting(dims...), d.indices(3, dims[:d.between(0, len(dims))]...))
		}},
		{"DynamicStitch", func(d draw) call {
			a, b, each := d.dims(0, 2), d.dims(0, 2), d.dims(0, 2)
			return of(attrs{"N": 2}, d.indices(6, a...), d.indices(6, b...),
				counting(slices.Concat(a, each)...), counting(slices.Concat(b, each)...))
		}},
	}
}

func selectCalls() []family {
	return []family{
		{"Slice", func(d draw) call {
			dims := d.dims(0, 3)
			var begin, sizes []int
			for i, size := range dims {
				begin = append(begin, d.between(0, size))
				sizes = append(sizes, d.between(-1, size-begin[i]))
			}
			return of(nil, counting(dims...), vector(begin...), vector(sizes...))
		}},
		{"StridedSlice", func(d draw) call {
			n := d.between(0, 3)
			masks := attrs{"ellipsis_mask": 1 << d.between(0, n) >> 1}
			for _, name := range []string{"begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask"} {
				masks[name] = d.between(0, 1<<n-1)
			}
			strides := d.numbers(n, -2, 3)
			for i, stride := range strides {
				strides[i] = cmp.Or(stride, 1)
			}
			return of(masks, counting(d.dims(0, 4)...),
				vector(d.numbers(n, -5, 5)...), vector(d.numbers(n, -5, 5)...), vector(strides...))
		}},
		{"GatherV2", func(d draw) call {
			dims := d.dims(1, 3)
			axis, spelling := d.axis(len(dims))
			batch := d.between(0, axis)
			indices := d.indices(dims[axis], slices.Concat(dims[:batch], d.dims(0, 2))...)
			return of(attrs{"batch_dims": batch}, counting(dims...), indices, scalar(spelling))
		}},
		{"GatherNd", func(d draw) call {
			dims := d.dims(1, 3)
			return of(nil, counting(dims...), d.indices(slices.Min(dims), append(d.dims(0, 2), d.between(0, len(dims)))...))
		}},
		{"TensorScatterUpdate TensorScatterAdd", func(d draw) call {
			dims, indices, updates := d.points()
			return of(nil, counting(dims...), indices, updates)
		}},
		{"ScatterNd", func(d draw) call {
			dims, indices, updates := d.points()
			return of(nil, indices, updates, vector(dims...))
		}},
		{"UniqueV2 UniqueWithCountsV2", func(d draw) call {
			return of(nil, d.indices(2, d.dims(1, 3)...), vector(d.numbers(d.between(0, 1), -2, 2)...))
		}},
		{"MatrixDiagPartV3", func(d draw) call { return of(nil, counting(d.dims(2, 4)...), d.band(), scalar(0)) }},
		{"MatrixSetDiagV3", func(d draw) call {
			batch, n := d.dims(0, 2), d.between(2, 4)
			return of(nil, counting(append(batch, n, n)...), counting(append(batch, 3, n)...), vector(-1, 1))
		}},
	}
}

// points returns the sizes of a tensor, points in it, and an update for each.
func (d draw) points() (dims []int, indices, updates *tensor.Dense) {
	dims, outer := d.dims(1, 3), d.dims(1, 2)
	depth := d.between(1, len(dims))
	return dims, d.indices(slices.Min(dims), append(outer, depth)...), counting(slices.Concat(outer, dims[depth:])...)
}

func (d draw) band() *tensor.Dense {
	lower := d.between(-2, 2)
	if d.flip() {
		return scalar(lower)
	}
	return vector(lower, lower+d.between(0, 2))
}

func buildCalls() []family {
	paddings := func(d draw, values attrs) call {
		dims := d.dims(0, 3)
		return of(values, counting(dims...), d.indices(3, len(dims), 2))
	}
	return []family{
		{"Fill", func(d draw) call { return of(nil, vector(d.dims(0, 3)...), scalar(7)) }},
		{"Range", func(d draw) call {
			return of(nil, scalar(d.between(-9, 9)), scalar(d.between(-9, 9)), scalar(d.between(-3, 3)))
		}},
		{"Tile", func(d draw) call {
			dims := d.dims(0, 3)
			return of(nil, counting(dims...), vector(d.dims(len(dims), len(dims))...))
		}},
		{"BroadcastTo", func(d draw) call {
			dims := d.dims(0, 4)
			return of(nil, counting(d.narrowed(dims)...), vector(dims...))
		}},
		{"OneHot", func(d draw) call {
			return of(attrs{"axis": d.between(-1, 2)}, d.indices(5, d.dims(0, 2)...), scalar(d.size()), scalar(1), scalar(0))
		}},
		{"Pad", func(d draw) call { return paddings(d, nil) }},
		{"MirrorPad MirrorPadGrad", func(d draw) call { return paddings(d, attrs{"mode": d.oneOf("REFLECT", "SYMMETRIC")}) }},
		{"MatrixDiagV3", func(d draw) call {
			sizes := d.numbers(2, 0, 4)
			return of(nil, counting(d.dims(1, 3)...), d.band(), scalar(2*sizes[0]-1), scalar(2*sizes[1]-1), scalar(0))
		}},
	}
}

func blockCalls() []family {
	return []family{
		{"SpaceToBatchND BatchToSpaceND", func(d draw) call {
			n := d.between(1, 2)
			return of(nil, counting(append([]int{12}, d.dims(n, 3)...)...), vector(d.numbers(n, 1, 3)...), d.indices(3, n, 2))
		}},
		{"SpaceToDepth DepthToSpace", func(d draw) call {
			return of(attrs{"block_size": 2, "data_format": d.oneOf("NHWC", "NCHW")},
				counting(d.size(), 4*d.size(), 2*d.size(), 4*d.size()))
		}},
		{"ExtractImagePatches", func(d draw) call {
			values := attrs{"ksizes": d.window(2), "strides": d.window(2), "rates": d.window(2), "padding": d.padding()}
			return of(values, counting(d.image(2, d.size())...))
		}},
	}
}
