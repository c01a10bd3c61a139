package serve

import (
	"bytes"
	"testing"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

func TestRequestsAreDecodedWithinTheBudget(t *testing.T) {
	defer budget.SetLimit(budget.SetLimit(128 << 20))
	const emptyVariant = "\x7a\x00"
	for count, want := range map[int]status.Code{10: status.OK, 1 << 21: status.ResourceExhausted} {
		p, data := new(tfpb.TensorProto), mem.SliceBuffer(bytes.Repeat([]byte(emptyVariant), count))
		err := budgetedCodec{encoding.GetCodecV2("proto")}.Unmarshal(mem.BufferSlice{data}, p)
		if status.CodeOf(err) != want || err == nil && len(p.GetVariantVal()) != count {
			t.Errorf("%d variants: got %d and %v, want %v", count, len(p.GetVariantVal()), err, want)
		}
	}
}
