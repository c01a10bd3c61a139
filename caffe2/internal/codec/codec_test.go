package codec_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/caffe2/internal/codec"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// TestOtherEncodings covers those that Caffe2 writes only when asked to, or wrote in the past.
func TestOtherEncodings(t *testing.T) {
	for text, want := range map[string]any{
		`data_format: 1 raw_data: "\x80\x3f\x00\xc0"`:      tensor.Vector[float32](1, -2),
		`data_type: UINT8 byte_data: "\x01\xff"`:           tensor.Vector[uint8](1, 255),
		`data_type: BOOL byte_data: "\x00\x02"`:            tensor.Vector(false, true),
		`data_type: INT16 byte_data: "\x01\x00\xff\xff"`:   tensor.Vector[int16](1, -1),
		`data_type: INT16 byte_data: "\x01\x00\xff\xff\1"`: status.InvalidArgument,
		`data_type: REBATCHING_BUFFER`:                     status.InvalidArgument,
		`data_format: 9`:                                   status.Unimplemented,
		`dims: -1`:                                         status.InvalidArgument,
	} {
		var p caffe2pb.BlobProto
		if err := prototext.Unmarshal([]byte(`type: "Tensor" tensor { dims: 2 `+text+`}`), &p); err != nil {
			t.Fatal(err)
		}
		var a codec.Assembler
		var got any = status.CodeOf(a.Add(&p))
		if got == status.OK {
			got, _ = a.Value()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}
