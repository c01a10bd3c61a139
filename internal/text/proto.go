package text

import (
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Marshal returns a message's wire form, which is the same each time.
func Marshal(m proto.Message) (string, error) {
	buf, err := Grow([]byte(nil), proto.Size(m))
	if err != nil {
		return "", err
	}
	if buf, err = (proto.MarshalOptions{Deterministic: true, UseCachedSize: true}).MarshalAppend(buf, m); err != nil {
		return "", status.Errorf(status.InvalidArgument, "cannot serialize: %w", err)
	}
	return String(buf), nil
}

// ParseTensor reads a serialized TensorProto.
func ParseTensor(s string) (*tensor.Dense, error) {
	var p tfpb.TensorProto
	if err := proto.Unmarshal(Bytes(s), &p); err != nil {
		return nil, status.Errorf(status.InvalidArgument, "%.40q is not a serialized TensorProto", s)
	}
	return tensor.FromProto(&p)
}
