package features

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

func TestOfExample(t *testing.T) {
	types := []tensor.DType{tensor.Float32}
	for _, test := range []struct {
		name   string
		sparse int
		shape  tensor.Shape
		want   []int // where each kind of output starts, and the end; nil for an error
	}{
		{"fixed", 1, tensor.ShapeOf(2), []int{0, 3, 4, 6}},
		{"variable length", 1, tensor.ShapeOf(-1, 2), []int{0, 3, 4, 6}},
		{"unknown inner size", 1, tensor.ShapeOf(2, -1), nil},
		{"overflowing shape", 1, tensor.ShapeOf(1<<40, 1<<40), nil},
		{"miscounted", 2, tensor.ShapeOf(2), nil},
	} {
		attrs, err := opdef.Values(map[string]any{
			"num_sparse": test.sparse, "sparse_types": types, "Tdense": types, "dense_shapes": []tensor.Shape{test.shape},
			"ragged_value_types": types, "ragged_split_types": []tensor.DType{tensor.Int64},
		})
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		if g, err := OfExample(attrs); err == nil {
			got = []int{g.SparseAt, g.DenseAt, g.RaggedAt, g.End}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}
