package sparse

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func eval(t *testing.T, op string, attrs map[string]any, ins ...*tensor.Dense) ([]*tensor.Dense, error) {
	t.Helper()
	sub, err := Kernels().Sub(op, attrs)
	if err != nil {
		t.Fatal(err)
	}
	return sub.Eval(t.Context(), 0, ins...)
}

func matrix[T tensor.Element](t *testing.T, data []T, rows, columns int) *tensor.Dense {
	t.Helper()
	m, err := tensor.FromSlice(data, rows, columns)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestMatMulOfUnsortedEntries(t *testing.T) {
	const m, k, entries = 67, 45, 900
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 15, 16, 131} {
		// Small integers keep every sum exact.
		dense, want := make([]float32, k*n), make([]float32, m*n)
		for i := range dense {
			dense[i] = float32(random.IntN(9) - 4)
		}
		var indices []int64
		var values []float32
		for range entries {
			row, column, v := random.IntN(m), random.IntN(k), float32(random.IntN(9)-4)
			indices, values = append(indices, int64(row), int64(column)), append(values, v)
			for j := range n {
				want[row*n+j] += v * dense[column*n+j]
			}
		}
		outs, err := eval(t, "SparseTensorDenseMatMul", map[string]any{"T": tensor.Float32},
			matrix(t, indices, entries, 2), tensor.Vector(values...), tensor.Vector[int64](m, k), matrix(t, dense, k, n))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, tensor.MustData[float32](outs[0])); diff != "" {
			t.Errorf("%d columns (-want +got):\n%s", n, diff)
		}
	}
}

func TestHostileSizes(t *testing.T) {
	long, zero, none := tensor.Vector[int64], tensor.Scalar[int64](0), matrix[int64](t, nil, 0, 2)
	of := map[string]any{"T": tensor.Int64}
	for _, test := range []struct {
		op    string
		attrs map[string]any
		ins   []*tensor.Dense
		want  status.Code
	}{
		{"SparseFillEmptyRows", of, []*tensor.Dense{none, long(), long(1<<50, 1), zero}, status.ResourceExhausted},
		{"SparseFillEmptyRows", of, []*tensor.Dense{none, long(), long(-1, 1), zero}, status.InvalidArgument},
		{"SerializeManySparse", of, []*tensor.Dense{none, long(), long(1<<50, 1)}, status.ResourceExhausted},
		{"SetSize", of, []*tensor.Dense{none, long(), long(1<<40, 1<<40)}, status.InvalidArgument},
		{"SparseReshape", nil, []*tensor.Dense{none, long(1<<40, 1<<40), long(-1)}, status.InvalidArgument},
		{"SparseReshape", nil, []*tensor.Dense{matrix(t, []int64{0}, 1, 1), long(0), long(0, 0)}, status.InvalidArgument},
		{"RaggedRange", of, []*tensor.Dense{long(math.MinInt64), long(math.MaxInt64), long(1)}, status.InvalidArgument},
		{
			"DenseToDenseSetOperation", map[string]any{"T": tensor.Int64, "set_operation": "union"},
			[]*tensor.Dense{matrix[int64](t, nil, 1<<50, 0), matrix[int64](t, nil, 1<<50, 0)}, status.OK,
		},
	} {
		if _, err := eval(t, test.op, test.attrs, test.ins...); status.CodeOf(err) != test.want {
			t.Errorf("%s: got %v, want %v", test.op, err, test.want)
		}
	}
}
