package array

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// A rearrangement is a call on tensors large enough to be shared among workers, and its meaning element by element.
type rearrangement struct {
	name, op string
	attrs    attrs
	in       []int
	// inputs returns the op's inputs, given the tensor to rearrange.
	inputs func(x *tensor.Dense) []*tensor.Dense
	// out is the sizes of the op's last output.
	out []int
	// source returns the coordinates in x of an element of that output. Any outside x mean zero.
	source func(at []int) []int
}

func then(rest ...*tensor.Dense) func(*tensor.Dense) []*tensor.Dense {
	return func(x *tensor.Dense) []*tensor.Dense { return append([]*tensor.Dense{x}, rest...) }
}

func twice(rest ...*tensor.Dense) func(*tensor.Dense) []*tensor.Dense {
	return func(x *tensor.Dense) []*tensor.Dense { return append([]*tensor.Dense{x, x}, rest...) }
}

func mirrored(at, size int) int { return min(max(at, -at), 2*size-2-at) }

func rearrangements() []rearrangement {
	index := attrs{"Index": tensor.Int32}
	gather := func(batchDims int) attrs {
		return attrs{"Tindices": tensor.Int32, "Taxis": tensor.Int32, "batch_dims": batchDims}
	}
	return []rearrangement{
		{"matrix", "Transpose", nil, []int{259, 263}, then(vector(1, 0)), []int{263, 259},
			func(a []int) []int { return []int{a[1], a[0]} }},
		{"heads", "Transpose", nil, []int{2, 67, 11, 33}, then(vector(0, 2, 1, 3)), []int{2, 11, 67, 33},
			func(a []int) []int { return []int{a[0], a[2], a[1], a[3]} }},
		{"channels", "Transpose", nil, []int{1, 131, 127, 3}, then(vector(0, 3, 1, 2)), []int{1, 3, 131, 127},
			func(a []int) []int { return []int{a[0], a[2], a[3], a[1]} }},
		{"inner", "Slice", index, []int{3, 151, 157}, then(vector(1, 2, 3), vector(2, -1, 150)), []int{2, 149, 150},
			func(a []int) []int { return []int{a[0] + 1, a[1] + 2, a[2] + 3} }},
		{"backwards", "StridedSlice", index, []int{401, 503}, then(vector(-1, 1), vector(0, 999), vector(-2, 3)),
			[]int{200, 168}, func(a []int) []int { return []int{400 - 2*a[0], 1 + 3*a[1]} }},
		{"vector", "ReverseV2", nil, []int{70001}, then(vector(0)), []int{70001},
			func(a []int) []int { return []int{70000 - a[0]} }},
		{"both", "Roll", attrs{"Tshift": tensor.Int32, "Taxis": tensor.Int32}, []int{251, 257},
			then(vector(3, -5), vector(0, 1)), []int{251, 257},
			func(a []int) []int { return []int{(a[0] + 248) % 251, (a[1] + 5) % 257} }},
		{"all", "Tile", nil, []int{5, 7, 3}, then(vector(9, 11, 5)), []int{45, 77, 15},
			func(a []int) []int { return []int{a[0] % 5, a[1] % 7, a[2] % 3} }},
		{"columns", "BroadcastTo", nil, []int{131, 1}, then(vector(3, 131, 129)), []int{3, 131, 129},
			func(a []int) []int { return []int{a[1], 0} }},
		{"channels", "ConcatV2", attrs{"N": 2}, []int{1031, 19}, twice(scalar(1)), []int{1031, 38},
			func(a []int) []int { return []int{a[0], a[1] % 19} }},
		{"long", "ConcatV2", attrs{"N": 2}, []int{2, 35001}, twice(scalar(1)), []int{2, 70002},
			func(a []int) []int { return []int{a[0], a[1] % 35001} }},
		{"last", "Pack", attrs{"N": 2, "axis": 1}, []int{20011}, twice(), []int{20011, 2},
			func(a []int) []int { return a[:1] }},
		{"middle", "Unpack", attrs{"num": 3, "axis": 1}, []int{2, 3, 17001}, then(), []int{2, 17001},
			func(a []int) []int { return []int{a[0], 2, a[1]} }},
		{"channels", "SplitV", attrs{"num_split": 2, "Tlen": tensor.Int32}, []int{1031, 37},
			then(vector(5, -1), scalar(1)), []int{1031, 32}, func(a []int) []int { return []int{a[0], a[1] + 5} }},
		{"image", "Pad", nil, []int{2, 61, 67, 5}, then(shaped(vector(0, 0, 1, 2, 3, 4, 0, 0), 4, 2)), []int{2, 64, 74, 5},
			func(a []int) []int { return []int{a[0], a[1] - 1, a[2] - 3, a[3]} }},
		{"wide", "MirrorPad", attrs{"mode": "REFLECT"}, []int{131, 137}, then(shaped(vector(130, 1, 2, 136), 2, 2)),
			[]int{262, 275}, func(a []int) []int { return []int{mirrored(a[0]-130, 131), mirrored(a[1]-2, 137)} }},
		{"rows", "GatherV2", gather(0), []int{101, 67}, then(scattered(613, 101), scalar(0)), []int{613, 67},
			func(a []int) []int { return []int{a[0] * 7919 % 101, a[1]} }},
		{"batches", "GatherV2", gather(1), []int{3, 41, 101}, then(shaped(scattered(3*307, 101), 3, 307), scalar(2)),
			[]int{3, 41, 307}, func(a []int) []int { return []int{a[0], a[1], (a[0]*307 + a[2]) * 7919 % 101} }},
		{"padded", "SpaceToBatchND", nil, []int{1, 129, 131, 9}, then(vector(2, 3), shaped(vector(1, 0, 4, 3), 2, 2)),
			[]int{6, 65, 46, 9}, func(a []int) []int { return []int{0, 2*a[1] + a[0]/3 - 1, 3*a[2] + a[0]%3 - 4, a[3]} }},
		{"cropped", "BatchToSpaceND", nil, []int{2, 4001, 9}, then(vector(2), shaped(vector(3, 2), 1, 2)),
			[]int{1, 7997, 9}, func(a []int) []int { return []int{(a[1] + 3) % 2, (a[1] + 3) / 2, a[2]} }},
		{"NCHW", "DepthToSpace", attrs{"block_size": 2, "data_format": "NCHW"}, []int{1, 12, 53, 59}, then(),
			[]int{1, 3, 106, 118}, func(a []int) []int { return []int{0, (a[2]%2*2+a[3]%2)*3 + a[1], a[2] / 2, a[3] / 2} }},
		{"NCHW", "SpaceToDepth", attrs{"block_size": 2, "data_format": "NCHW"}, []int{1, 3, 106, 118}, then(),
			[]int{1, 12, 53, 59}, func(a []int) []int { return []int{0, a[1] % 3, 2*a[2] + a[1]/6, 2*a[3] + a[1]/3%2} }},
	}
}

func (r rearrangement) prepare(tb testing.TB, dtype tensor.DType) (*harness, []*tensor.Dense) {
	values := attrs{"T": dtype, "Tparams": dtype}
	maps.Copy(values, r.attrs)
	return newHarness(tb, r.op, values), r.inputs(noise(dtype, r.in...))
}

// sources returns the number of the input's element that each of the output's is, or -1.
func (r rearrangement) sources() []int {
	var sources []int
	for at, more := make([]int, len(r.out)), true; more; more = advance(at, r.out) {
		sources = append(sources, rowMajor(r.source(at), r.in))
	}
	return sources
}

func TestLargeRearrangements(t *testing.T) {
	dtypes := []tensor.DType{tensor.Uint8, tensor.Float16, tensor.Float32, tensor.Int64, tensor.Complex128, tensor.String}
	for _, r := range rearrangements() {
		sources := r.sources()
		for _, dtype := range dtypes {
			t.Run(r.op+"/"+r.name+"/"+dtype.String(), func(t *testing.T) {
				h, ins := r.prepare(t, dtype)
				outs := h.run(t, ins...)
				move.Fill(outs[len(outs)-1], 0, len(sources), ins[0], 1) // The next run gets this memory back.
				outs = h.run(t, ins...)
				got, want := outs[len(outs)-1], noise(dtype, r.out...)
				if diff := cmp.Diff(r.out, got.Dims()); diff != "" {
					t.Fatalf("sizes (-want +got):\n%s", diff)
				}
				move.Zero(want, 0, want.Len())
				for i, source := range sources {
					if source >= 0 {
						move.Copy(want, i, ins[0], source, 1)
					}
				}
				if !got.Equal(want) {
					t.Errorf("got %v\nwant %v", got, want)
				}
			})
		}
	}
}

func TestWarmKernelsDoNotAllocate(t *testing.T) {
	x, index := noise(tensor.Float32, 4, 1, 6), attrs{"Index": tensor.Int32}
	calls := append(rearrangements(), []rearrangement{
		{op: "Reshape", in: x.Dims(), inputs: then(vector(-1, 3))},
		{op: "Shape", in: x.Dims(), inputs: then()},
		{op: "Size", in: x.Dims(), inputs: then()},
		{op: "Squeeze", in: x.Dims(), inputs: then()},
		{op: "ExpandDims", in: x.Dims(), inputs: then(scalar(1))},
		{op: "ZerosLike", in: x.Dims(), inputs: then()},
		{op: "OnesLike", in: x.Dims(), inputs: then()},
		{op: "StridedSlice", attrs: index, in: x.Dims(), inputs: then(vector(1), vector(2), vector(1))},
		{op: "StridedSliceGrad", attrs: index, in: x.Dims(), inputs: func(x *tensor.Dense) []*tensor.Dense {
			return []*tensor.Dense{vector(5, 1, 6), vector(1), vector(5), vector(1), x}
		}},
		{op: "Fill", inputs: func(x *tensor.Dense) []*tensor.Dense { return []*tensor.Dense{vector(3, 4), x} }},
		{op: "Range", attrs: attrs{"Tidx": tensor.Float32}, inputs: func(*tensor.Dense) []*tensor.Dense {
			return []*tensor.Dense{tensor.Scalar[float32](0), tensor.Scalar[float32](9), tensor.Scalar[float32](2)}
		}},
		{op: "OneHot", attrs: attrs{"TI": tensor.Int32}, inputs: func(x *tensor.Dense) []*tensor.Dense {
			return []*tensor.Dense{vector(1, 0), scalar(3), x, x}
		}},
		{op: "GatherNd", attrs: attrs{"Tindices": tensor.Int32}, in: x.Dims(), inputs: then(vector(1, 0))},
		{op: "TensorScatterAdd", attrs: attrs{"Tindices": tensor.Int32}, in: x.Dims(),
			inputs: then(shaped(vector(0, 1, 1, 3), 4, 1), x)},
		{op: "BroadcastGradientArgs", attrs: attrs{"T": tensor.Int32}, inputs: func(*tensor.Dense) []*tensor.Dense {
			return []*tensor.Dense{vector(2, 3), vector(3)}
		}},
	}...)
	for _, r := range calls {
		t.Run(r.op+"/"+r.name, func(t *testing.T) {
			h, ins := r.prepare(t, tensor.Float32)
			if n := testing.AllocsPerRun(10, func() { h.run(t, ins...) }); n > 0 {
				t.Errorf("%v allocations a call", n)
			}
		})
	}
}

func TestAdjacentElementsAreShared(t *testing.T) {
	index := attrs{"Index": tensor.Int32}
	for _, r := range []rearrangement{
		{op: "Transpose", inputs: then(vector(1, 0, 2))},
		{op: "Slice", attrs: index, inputs: then(vector(0, 0, 0), vector(2, 1, 6))},
		{op: "StridedSlice", attrs: index, inputs: then(vector(0), vector(3), vector(1))},
		{op: "Unpack", attrs: attrs{"num": 4}, inputs: then()},
		{op: "Tile", inputs: then(vector(1, 1, 1))},
		{op: "Pack", attrs: attrs{"N": 1}, inputs: then()},
		{op: "Pad", inputs: then(shaped(vector(0, 0, 0, 0, 0, 0), 3, 2))},
	} {
		r.in = []int{4, 1, 6}
		h, ins := r.prepare(t, tensor.Float32)
		if out := h.run(t, ins...)[0]; &out.Bytes()[0] != &ins[0].Bytes()[0] {
			t.Errorf("%s copied its input", r.op)
		}
	}
}

func BenchmarkRearrange(b *testing.B) {
	for _, r := range rearrangements() {
		b.Run(r.op+"/"+r.name, func(b *testing.B) {
			h, ins := r.prepare(b, tensor.Float32)
			b.SetBytes(int64(4 * shapes.Product(r.out)))
			for b.Loop() {
				h.run(b, ins...)
			}
		})
	}
}
