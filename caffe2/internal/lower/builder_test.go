package lower_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/tensor"
)

func TestFeedsAcceptWhatTheGraphIsRightFor(t *testing.T) {
	original := tensor.Vector[int32](2)
	candidates := []*tensor.Dense{
		original, tensor.Vector[int32](2), tensor.Vector[int32](3), tensor.Vector[int32](2, 2), tensor.Vector[int64](2), nil,
	}
	for _, c := range []struct {
		opType          string
		inputs, outputs []string
		constant        bool
		accepted        int // of the first candidates
	}{
		{"Copy", []string{"x"}, []string{"y"}, true, 1},
		{"Reshape", []string{"table", "x"}, []string{"y", "old"}, false, 2},
		{"Copy", []string{"x"}, []string{"y"}, false, 3},
		{"SparseLengthsSum", []string{"table", "x", "lengths"}, []string{"y"}, false, 4},
	} {
		b := lower.NewBuilder(func(name string) (lower.Input, error) {
			value := original
			if name == "table" {
				value = tensor.Vector[float32](1, 2)
			}
			return lower.Input{Spec: value.Spec(), Value: value, Constant: c.constant}, nil
		})
		def := &caffe2pb.OperatorDef{Input: c.inputs, Output: c.outputs}
		if err := b.Add(0, def, lower.Operators()[c.opType]); err != nil {
			t.Fatal(err)
		}
		b.Finish()
		var got, want []bool
		for i, value := range candidates {
			got, want = append(got, b.Feeds[min(len(c.inputs)-1, 1)].Accepts(value)), append(want, i < c.accepted)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%+v: %s", c, diff)
		}
	}
}
