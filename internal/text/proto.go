package text

import (
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/wire"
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
	if err := wire.Decode(Bytes(s), &p); err != nil {
		return nil, status.Wrapf(err, "%.40q", s)
	}
	return tensor.FromProto(&p)
}
