package array

import (
	"testing"

	"github.com/weft/weft/tensor"
)

// TestRetiredOps covers the ops that TensorFlow does not let a new graph have, and so cannot record.
func TestRetiredOps(t *testing.T) {
	x := shaped(vector(1, 2, 3, 4), 2, 2)
	for _, test := range []struct {
		op   string
		ins  []*tensor.Dense
		want *tensor.Dense
	}{
		{"TileGrad", []*tensor.Dense{x, vector(2, 1)}, shaped(vector(4, 6), 1, 2)},
		{"BatchMatrixDiag", []*tensor.Dense{vector(5, 6)}, shaped(vector(5, 0, 0, 6), 2, 2)},
		{"BatchMatrixDiagPart", []*tensor.Dense{x}, vector(1, 4)},
		{"BatchMatrixSetDiag", []*tensor.Dense{x, vector(5, 6)}, shaped(vector(5, 2, 3, 6), 2, 2)},
		{"BatchMatrixBandPart", []*tensor.Dense{x, tensor.Scalar[int64](0), tensor.Scalar[int64](-1)},
			shaped(vector(1, 2, 0, 4), 2, 2)},
		{"_ParallelConcatStart", nil, vector(0, 0)},
		{"_ParallelConcatUpdate", []*tensor.Dense{x, shaped(vector(5, 6), 1, 2)}, shaped(vector(1, 2, 5, 6), 2, 2)},
	} {
		h := newHarness(t, test.op, attrs{"T": tensor.Int32, "dtype": tensor.Int32, "shape": tensor.ShapeOf(2), "loc": 1})
		if got := h.run(t, test.ins...)[0]; !got.Equal(test.want) {
			t.Errorf("%s: got %v, want %v", test.op, got, test.want)
		}
	}
}
