package array

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestLargeScattersApplyInOrder(t *testing.T) {
	const height, width, updates = 53, 67, 1009
	values := func(dims ...int) *tensor.Dense {
		data, random := make([]float32, shapes.Product(dims)), rand.New(rand.NewPCG(1, uint64(dims[0])))
		for i := range data {
			data[i] = float32(random.NormFloat64())
		}
		return shaped(tensor.Vector(data...), dims...)
	}
	target, rows, src := values(height, width), scattered(updates, height), values(updates, width)
	for op, combine := range map[string]func(a, b float32) float32{
		"TensorScatterUpdate": func(_, b float32) float32 { return b },
		"TensorScatterAdd":    func(a, b float32) float32 { return a + b },
		"TensorScatterSub":    func(a, b float32) float32 { return a - b },
		"TensorScatterMin":    func(a, b float32) float32 { return min(a, b) },
		"TensorScatterMax":    func(a, b float32) float32 { return max(a, b) },
	} {
		want := slices.Clone(tensor.MustData[float32](target))
		for i, v := range tensor.MustData[float32](src) {
			at := int(tensor.MustData[int32](rows)[i/width])*width + i%width
			want[at] = combine(want[at], v)
		}
		h := newHarness(t, op, attrs{"T": tensor.Float32, "Tindices": tensor.Int32})
		got := h.run(t, target, shaped(rows, updates, 1), src)[0]
		if diff := cmp.Diff(want, tensor.MustData[float32](got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", op, diff)
		}
	}
}

func TestScatterRows(t *testing.T) {
	for _, test := range []struct {
		name             string
		how              Combine
		indices, updates *tensor.Dense
		want             []int32
		err              error
	}{
		{"one value for all", Assign, vector(2, 0), scalar(7), []int32{7, 20, 7}, nil},
		{"repeated", Mul, vector(1, 1), vector(2, 3), []int32{10, 120, 30}, nil},
		{"quotient", Div, scalar(2), scalar(-4), []int32{10, 20, -7}, nil},
		{"zero divisor", Div, vector(0, 1), vector(2, 0), []int32{10, 20, 30}, status.InvalidArgument},
		{"out of range", Add, vector(0, 3), vector(1, 1), []int32{10, 20, 30}, status.InvalidArgument},
		{"too few updates", Add, vector(0, 1), vector(1), []int32{10, 20, 30}, status.InvalidArgument},
	} {
		dst := vector(10, 20, 30)
		sub := table.NewSub(func(c *kernel.Call) error { return Scatter(c, dst, c.In(0), c.In(1), test.how) })
		if _, err := sub.Eval(t.Context(), 0, test.indices, test.updates); !errors.Is(err, test.err) {
			t.Errorf("%s: got error %v, want %v", test.name, err, test.err)
		}
		if diff := cmp.Diff(test.want, tensor.MustData[int32](dst)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}
