package math

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/kernels/steptest"
	"github.com/weft/weft/tensor"
)

// naiveReduce folds one element at a time.
func naiveReduce(x *tensor.Dense, axes []int32, fold func(a, b float64) float64) []float64 {
	var totals []float64
	for i, v := range tensor.MustData[float32](x) {
		at, stride := 0, 1
		for axis, rest := x.Rank()-1, i; axis >= 0; axis, rest = axis-1, rest/x.Dim(axis) {
			if !slices.Contains(axes, int32(axis)) {
				at, stride = at+rest%x.Dim(axis)*stride, stride*x.Dim(axis)
			}
		}
		if at == len(totals) {
			totals = append(totals, float64(v))
		} else {
			totals[at] = fold(totals[at], float64(v))
		}
	}
	return totals
}

func TestLargeReductions(t *testing.T) {
	folds := map[string]func(a, b float64) float64{
		"Sum": func(a, b float64) float64 { return a + b }, "Max": math.Max, "Min": math.Min,
	}
	for _, tc := range []struct {
		dims []int
		axes []int32
	}{
		{[]int{100_003}, []int32{0}},
		{[]int{3, 40_001}, []int32{1}},
		{[]int{2001, 37}, []int32{1}},
		{[]int{301, 1031}, []int32{0}},
		{[]int{2, 20_011, 3}, []int32{1}},
		{[]int{5003, 3, 5}, []int32{1}},
		{[]int{7, 5, 1, 33, 19}, []int32{0, 3}},
		{[]int{3, 5, 7, 11, 13}, []int32{4, 0, 2}},
	} {
		x := steptest.Random(rand.New(rand.NewPCG(1, 0)), tc.dims...)
		for op, fold := range folds {
			t.Run(fmt.Sprint(op, tc.dims, tc.axes), func(t *testing.T) {
				want := naiveReduce(x, tc.axes, fold)
				for _, in := range []*tensor.Dense{x, steptest.Widen(x)} {
					got := steptest.Op(t, Kernels(), op, map[string]any{"T": in.DType()}).
						Must(t, in, tensor.Vector(tc.axes...))
					steptest.Near(t, got[0], want, 1e-3)
				}
			})
		}
	}
}

func TestLongMeanKeepsPrecision(t *testing.T) {
	for _, width := range []int{1, 2} {
		x, _ := tensor.FromSlice(slices.Repeat([]float32{0.1}, width<<21), 1<<21, width)
		got := steptest.Op(t, Kernels(), "Mean", map[string]any{"T": tensor.Float32}).Must(t, x, tensor.Scalar[int32](0))
		steptest.Near(t, got[0], slices.Repeat([]float64{0.1}, width), 1e-5)
	}
}

func TestLargeUnsortedSegmentSum(t *testing.T) {
	const rows, segments = 3001, 53
	random := rand.New(rand.NewPCG(1, 2))
	for _, width := range []int{1, 67} {
		x, ids, want := steptest.Random(random, rows, width), make([]int32, rows), make([]float64, segments*width)
		for r := range ids {
			if ids[r] = random.Int32N(segments+1) - 1; ids[r] >= 0 {
				for i, v := range tensor.MustData[float32](x)[r*width:][:width] {
					want[int(ids[r])*width+i] += float64(v)
				}
			}
		}
		attrs := map[string]any{"T": tensor.Float32, "Tindices": tensor.Int32}
		got := steptest.Op(t, Kernels(), "UnsortedSegmentSum", attrs).
			Must(t, x, tensor.Vector(ids...), tensor.Scalar[int32](segments))
		steptest.Near(t, got[0], want, 1e-4)
	}
}

func TestTopKIsAStableSort(t *testing.T) {
	const rows, n = 40, 1001
	x := steptest.Random(rand.New(rand.NewPCG(3, 0)), rows, n)
	data := tensor.MustData[float32](x)
	for i, v := range data {
		data[i] = float32(math.Round(float64(v) * 20))
	}
	for _, k := range []int{1, 17, n - 1, n} {
		var want []int32
		for row := range slices.Chunk(data, n) {
			order := make([]int32, n)
			for i := range order {
				order[i] = int32(i)
			}
			slices.SortStableFunc(order, func(i, j int32) int { return cmp.Compare(row[j], row[i]) })
			want = append(want, order[:k]...)
		}
		got := steptest.Op(t, Kernels(), "TopK", map[string]any{"T": tensor.Float32, "k": k}).Must(t, x)
		if !slices.Equal(want, tensor.MustData[int32](got[1])) {
			t.Errorf("k = %d: %s", k, gocmp.Diff(want, tensor.MustData[int32](got[1])))
		}
	}
}

func TestApproxTopKIsExact(t *testing.T) {
	for largest, want := range map[bool][]float64{true: {9, 4}, false: {-2, 1}} {
		attrs := map[string]any{"T": tensor.Float32, "k": 2, "is_max_k": largest}
		steptest.Near(t, steptest.Op(t, Kernels(), "ApproxTopK", attrs).
			Must(t, tensor.Vector[float32](4, -2, 9, 1))[0], want, 0)
	}
}

func TestSegmentsWithACount(t *testing.T) {
	const huge = math.MaxFloat32
	for op, want := range map[string][]float64{
		"SegmentSumV2": {5, 0, 4}, "SegmentProdV2": {6, 1, 4}, "SegmentMaxV2": {3, -huge, 4}, "SegmentMinV2": {2, huge, 4},
	} {
		attrs := map[string]any{"T": tensor.Float32, "Tindices": tensor.Int32}
		x, ids := tensor.Vector[float32](2, 3, 4), tensor.Vector[int32](0, 0, 2)
		steptest.Near(t, steptest.Op(t, Kernels(), op, attrs).Must(t, x, ids, tensor.Scalar[int32](3))[0], want, 0)
	}
}

func TestWarmAggregatesDoNotAllocate(t *testing.T) {
	x, axis := steptest.Random(rand.New(rand.NewPCG(4, 0)), 300, 7, 70), tensor.Scalar[int32](1)
	for op, ins := range map[string][]*tensor.Dense{
		"Sum": {x, tensor.Vector[int32](0, 2)}, "Mean": {x, axis}, "Max": {x, axis}, "ArgMax": {x, axis},
	} {
		step := steptest.Op(t, Kernels(), op, map[string]any{"T": tensor.Float32})
		run := func() { step.Must(t, ins...) }
		if n := testing.AllocsPerRun(10, run); n != 0 {
			t.Errorf("%s allocates %v times", op, n)
		}
	}
}

func TestAggregatesSurviveBadInputs(t *testing.T) {
	x, row := steptest.Random(rand.New(rand.NewPCG(5, 0)), 4, 3), tensor.Vector[float32](1, 2, 3, 4)
	ids, one, five := tensor.Vector[int64](0, 1, 1, 3), tensor.Scalar[int64](1), tensor.Scalar[int64](5)
	two, four := tensor.Scalar[int32](2), tensor.Scalar[int32](4)
	places, _ := tensor.FromSlice([]int64{0, 0, 0, 1, 1, 0, 2, 1}, 4, 2)
	for op, ins := range map[string][]*tensor.Dense{
		"Mean": {x, one}, "EuclideanNorm": {x, one}, "ArgMin": {x, one}, "Cumsum": {x, one}, "Cross": {x, x},
		"SegmentMax": {x, ids}, "SegmentMean": {x, ids}, "UnsortedSegmentProd": {x, ids, five},
		"SparseSegmentMean": {x, ids, ids}, "SparseSegmentSqrtNWithNumSegments": {x, ids, ids, five},
		"SparseSegmentMeanGrad": {x, ids, ids, four}, "SparseSegmentSumGradV2": {x, ids, ids, four},
		"DenseBincount": {ids, five, row}, "RaggedBincount": {tensor.Vector[int64](0, 1, 4), ids, five, row},
		"SparseBincount":      {places, ids, tensor.Vector[int64](3, 2), five, row},
		"HistogramFixedWidth": {x, tensor.Vector[float32](0, 1), two},
		"TopKV2":              {x, two}, "NthElement": {x, two}, "IsotonicRegression": {x}, "Betainc": {x, x, x},
		"SobolSample": {four, two, two},
	} {
		t.Run(op, func(t *testing.T) {
			attrs := map[string]any{
				"T": tensor.Float32, "Tidx": tensor.Int64, "Tindices": tensor.Int64, "Tsegmentids": tensor.Int64,
				"Tnumsegments": tensor.Int64,
			}
			steptest.Op(t, Kernels(), op, attrs).Distort(t, ins...)
		})
	}
}

func BenchmarkSum(b *testing.B) {
	for _, tc := range []struct {
		dims []int
		axis int32
	}{
		{[]int{1 << 20}, 0}, {[]int{1024, 1024}, 0}, {[]int{1024, 1024}, 1}, {[]int{8, 49, 1280}, 1},
		{[]int{1 << 18, 3}, 0}, {[]int{1 << 18, 3}, 1}, {[]int{1 << 16, 2, 4}, 1},
	} {
		b.Run(fmt.Sprint(tc.dims, tc.axis), func(b *testing.B) {
			x := steptest.Random(rand.New(rand.NewPCG(1, 0)), tc.dims...)
			axis := tensor.Scalar(tc.axis)
			step := steptest.Op(b, Kernels(), "Sum", map[string]any{"T": tensor.Float32})
			run := func() { step.Must(b, x, axis) }
			b.SetBytes(int64(4 * x.Len()))
			for b.Loop() {
				run()
			}
		})
	}
}
