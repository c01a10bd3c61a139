// Package array holds the kernels that select, rearrange, build and inspect tensors. Most only move elements, so one
// kernel serves every dtype, and the output shares the input's memory wherever its elements lie together.
//
// The package also exports gathering, scattering and slice assignment, for the ops that apply them to variables.
package array

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	for op, f := range map[string]kernel.Func{
		"BroadcastTo":  broadcastTo,
		"Concat":       concatV1,
		"ConcatV2":     concatV2,
		"ExpandDims":   expandDims,
		"Fill":         fill,
		"Gather":       gatherV1,
		"Rank":         rank,
		"Reshape":      reshape,
		"Shape":        shape,
		"ShapeN":       shape,
		"Size":         size,
		"Slice":        slice,
		"Snapshot":     forward,
		"Split":        split,
		"SplitV":       splitV,
		"StopGradient": forward,
		"Tile":         tile,
		"Transpose":    transpose,
		"ZerosLike":    zerosLike,
	} {
		t.Add(op, table.Plain(f))
	}
	for op, constructor := range map[string]kernel.Constructor{
		"GatherNd":                 newGatherNd,
		"GatherV2":                 newGatherV2,
		"OnesLike":                 newOnesLike,
		"Pack":                     newPack,
		"Pad":                      newPad,
		"PadV2":                    newPad,
		"Squeeze":                  newSqueeze,
		"StridedSlice":             newStridedSlice,
		"StridedSliceGrad":         newStridedSliceGrad,
		"TensorStridedSliceUpdate": newTensorStridedSliceUpdate,
		"Unpack":                   newUnpack,
	} {
		t.Add(op, constructor)
	}
	t.Where("Tidx", tensor.Int32).Add("Range", table.Plain(sequence[int32]))
	t.Where("Tidx", tensor.Int64).Add("Range", table.Plain(sequence[int64]))
	t.Where("Tidx", tensor.Float32).Add("Range", table.Plain(sequence[float32]))
	t.Where("Tidx", tensor.Float64).Add("Range", table.Plain(sequence[float64]))
	return t
})
