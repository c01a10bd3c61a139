package codec

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// check takes a nil want to mean InvalidArgument.
func check(t *testing.T, text string, got *tensor.Dense, err error, want *tensor.Dense) {
	t.Helper()
	if want == nil && !errors.Is(err, status.InvalidArgument) || want != nil && (err != nil || !got.Equal(want)) {
		t.Errorf("%s: got %v and error %v, want %v", text, got, err, want)
	}
}

func TestTensor(t *testing.T) {
	nibbles, _ := tensor.Vector[int8](-8, 7, -1).Bitcast(tensor.Int4)
	for text, want := range map[string]*tensor.Dense{
		`data_type: 1 dims: 2 float_data: [1, 2]`:         tensor.Vector[float32](1, 2),
		`data_type: 3 dims: 2 int32_data: [-1, 5]`:        tensor.Vector[int8](-1, 5),
		`data_type: 10 int32_data: 15360`:                 tensor.Scalar(tensor.NewF16(1)),
		`data_type: 12 uint64_data: 4294967295`:           tensor.Scalar[uint32](1<<32 - 1),
		`data_type: 15 double_data: [1, 2]`:               tensor.Scalar(1 + 2i),
		`data_type: 9 dims: 2 raw_data: "\x00\x07"`:       tensor.Vector(false, true),
		`data_type: 8 dims: 1 string_data: "a"`:           tensor.Vector("a"),
		`data_type: 22 dims: 3 raw_data: "\x78\x0f"`:      nibbles,
		`data_type: 7 dims: 0`:                            tensor.Vector[int64](),
		`data_type: 1 dims: 3 float_data: [1, 2]`:         nil,
		`data_type: 1 raw_data: "12345"`:                  nil,
		`data_type: 8 dims: 1099511627776`:                nil,
		`data_type: 99`:                                   nil,
		`data_type: 1 dims: [4611686018427387904, 4, -1]`: nil,
	} {
		p := new(onnxpb.TensorProto)
		if err := prototext.Unmarshal([]byte(text), p); err != nil {
			t.Fatal(err)
		}
		got, err := Tensor(p, nil)
		if check(t, text, got, err, want); want != nil {
			p, _ = Proto("t", want)
			got, err = Tensor(p, nil)
			check(t, text+", written again", got, err, want)
		}
	}
}

func TestSparse(t *testing.T) {
	matrix, _ := tensor.FromSlice([]float32{0, 5, 6, 0}, 2, 2)
	for indices, want := range map[string]*tensor.Dense{
		`dims: 2 int64_data: [1, 2]`:            matrix,
		`dims: [2, 2] int64_data: [0, 1, 1, 0]`: matrix,
		`dims: [2, 2] int64_data: [0, 2, 1, 0]`: nil,
		`dims: 2 int64_data: [-1, 2]`:           nil,
		`dims: 1 int64_data: 1`:                 nil,
	} {
		p := new(onnxpb.SparseTensorProto)
		text := `dims: [2, 2] values {data_type: 1 dims: 2 float_data: [5, 6]} indices {data_type: 7 ` + indices + `}`
		if err := prototext.Unmarshal([]byte(text), p); err != nil {
			t.Fatal(err)
		}
		got, err := Sparse(p, nil)
		check(t, indices, got, err, want)
	}
}
