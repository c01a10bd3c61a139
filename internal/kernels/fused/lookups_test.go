package fused

import (
	"errors"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/kernels/steptest"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A GraphDef may hold this op with any attributes and inputs.
func TestLookupsRefuseWhatDoesNotFit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	index := tensor.Scalar[int32](1)
	for name, c := range map[string]struct {
		attrs        map[string]any
		table, index *tensor.Dense
	}{
		"more parts":    {map[string]any{"is_table": []bool{true, false}}, steptest.Random(r, 2, 3), index},
		"no table":      {map[string]any{"is_table": []bool{false}}, steptest.Random(r, 2, 3), index},
		"open shape":    {map[string]any{"shape": tensor.ShapeOf(-1, 3)}, steptest.Random(r, 2, 3), index},
		"axis":          {map[string]any{"axis": 2}, steptest.Random(r, 2, 3), index},
		"few indices":   {map[string]any{"shape": tensor.ShapeOf(2, 3)}, steptest.Random(r, 2, 3), index},
		"wide rows":     {nil, steptest.Random(r, 2, 4), index},
		"short table":   {nil, steptest.Random(r, 1, 3), index},
		"empty table":   {nil, steptest.Random(r, 0, 3), index},
		"scalar table":  {nil, steptest.Random(r), index},
		"float indices": {nil, steptest.Random(r, 2, 3), tensor.Scalar[float32](1)},
	} {
		attrs := map[string]any{
			"N": 1, "Tindices": []tensor.DType{c.index.DType()}, "is_table": []bool{true},
			"shape": tensor.ShapeOf(1, 3), "axis": 1,
		}
		maps.Copy(attrs, c.attrs)
		step, err := vectorStep(t, "_WeftLookups", 2, 1, attrs)
		if err == nil {
			_, err = step.Run(c.table, c.index)
		}
		if !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: got %v, want InvalidArgument", name, err)
		}
	}
}
