package serve

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/wire"
)

// budgetedCodec refuses a request that is small as it is sent, but would pass the memory budget once decoded.
type budgetedCodec struct{ encoding.CodecV2 }

func (c budgetedCodec) Unmarshal(data mem.BufferSlice, v any) error {
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	if m, ok := v.(proto.Message); ok {
		if err := wire.Admit(whole.ReadOnlyData(), m); err != nil {
			return err
		}
	}
	return c.CodecV2.Unmarshal(mem.BufferSlice{whole}, v)
}
