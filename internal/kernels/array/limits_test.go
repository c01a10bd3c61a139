package array

import (
	"errors"
	"maps"
	"math"
	"testing"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// TestHugeSizes gives kernels sizes that would overflow, exhaust memory or take for ever if they were believed.
func TestHugeSizes(t *testing.T) {
	const huge = 1 << 61
	hollow, x := noise(tensor.Float32, huge, 0), noise(tensor.Float32, 2, 2)
	long := tensor.Vector[int64]
	for _, test := range []struct {
		op    string
		attrs attrs
		ins   []*tensor.Dense
		want  error
	}{
		{"Transpose", nil, []*tensor.Dense{hollow, vector(1, 0)}, nil},
		{"ConcatV2", attrs{"N": 2}, []*tensor.Dense{hollow, hollow, scalar(1)}, nil},
		{"ConcatV2", attrs{"N": 4}, []*tensor.Dense{hollow, hollow, hollow, hollow, scalar(0)}, status.InvalidArgument},
		{"Split", attrs{"num_split": 2}, []*tensor.Dense{scalar(1), hollow}, nil},
		{"Where", nil, []*tensor.Dense{hollow}, nil},
		{"Roll", attrs{"Tshift": tensor.Int32, "Taxis": tensor.Int32}, []*tensor.Dense{hollow, scalar(1), scalar(0)}, nil},
		{"MatrixBandPart", attrs{"Tindex": tensor.Int32}, []*tensor.Dense{hollow, scalar(0), scalar(0)}, nil},
		{"MatrixDiagPart", nil, []*tensor.Dense{hollow}, nil},
		{"UniqueV2", attrs{"Taxis": tensor.Int32}, []*tensor.Dense{hollow, vector(1)}, nil},
		{"Reshape", attrs{"Tshape": tensor.Int64}, []*tensor.Dense{x, long(huge, 8, -1)}, status.InvalidArgument},
		{"Tile", attrs{"Tmultiples": tensor.Int64}, []*tensor.Dense{x, long(2*huge, 1)}, status.InvalidArgument},
		{"Tile", attrs{"Tmultiples": tensor.Int64}, []*tensor.Dense{x, long(1<<50, 1)}, status.ResourceExhausted},
		{"Pad", attrs{"Tpaddings": tensor.Int64},
			[]*tensor.Dense{x, shaped(long(math.MaxInt64, math.MaxInt64, 0, 0), 2, 2)}, status.InvalidArgument},
		{"Slice", attrs{"Index": tensor.Int64},
			[]*tensor.Dense{x, long(1, 0), long(math.MaxInt64, 1)}, status.InvalidArgument},
		{"StridedSlice", attrs{"Index": tensor.Int64},
			[]*tensor.Dense{x, long(math.MaxInt64), long(math.MinInt64), long(math.MinInt64)}, nil},
		{"SplitV", attrs{"num_split": 3},
			[]*tensor.Dense{x, long(math.MaxInt64, math.MaxInt64, 4), scalar(0)}, status.InvalidArgument},
		{"Range", attrs{"Tidx": tensor.Int64},
			[]*tensor.Dense{long(math.MinInt64), long(math.MaxInt64), long(1)}, status.InvalidArgument},
		{"SpaceToBatchND", attrs{"Tblock_shape": tensor.Int64},
			[]*tensor.Dense{noise(tensor.Float32, 1, 0, 0), long(huge, huge), shaped(vector(0, 0, 0, 0), 2, 2)},
			status.InvalidArgument},
	} {
		values := attrs{"T": tensor.Float32}
		maps.Copy(values, test.attrs)
		if _, err := newHarness(t, test.op, values).try(test.ins...); !errors.Is(err, test.want) {
			t.Errorf("%s: got error %v, want %v", test.op, err, test.want)
		}
	}
}
