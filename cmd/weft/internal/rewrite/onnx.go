package rewrite

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/status"
)

// ONNX returns the part as an ONNX model.
func (p *Part) ONNX(context.Context) (proto.Message, error) {
	return nil, status.Errorf(status.Unimplemented, "this build cannot export to ONNX")
}
