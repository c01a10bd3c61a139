package rpc

import (
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/weft/weft/status"
)

// Flatten returns an error as the two fields of a response.
func Flatten(err error) (code int32, message string) {
	return int32(status.CodeOf(err)), strings.ToValidUTF8(err.Error(), "\uFFFD")
}

// Unflatten is the inverse of [Flatten]. It returns nil for the code zero.
func Unflatten(code int32, message string) error {
	switch c := status.Code(code); {
	case c == status.OK:
		return nil
	case c < status.OK || c > status.Unauthenticated:
		return status.Errorf(status.Unknown, "%s", message)
	default:
		return status.Errorf(c, "%s", message)
	}
}

// fromGRPC returns the error that a peer sent. TensorFlow fills the trailer for details with a message of its own,
// which gRPC takes for a contradiction. It then reports Internal, and has the real code and message only in its text.
func fromGRPC(err error) error {
	s := grpcstatus.Convert(err)
	rest, mismatch := strings.CutPrefix(s.Message(), "grpc-status-details-bin mismatch: grpc-status=")
	if name, quoted, ok := strings.Cut(rest, ", grpc-message="); mismatch && ok {
		var message string
		_, problem := fmt.Sscanf(quoted, "%q", &message)
		for code := codes.Canceled; code <= codes.Unauthenticated && problem == nil; code++ {
			if code.String() == name {
				return Unflatten(int32(code), message)
			}
		}
	}
	return Unflatten(int32(s.Code()), s.Message())
}

// Blame returns why ctx has ended, if it has, and otherwise err. A peer that was told the deadline may notice it a
// moment sooner than ctx does, and report it as anything.
func Blame(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return status.Convert(context.Cause(ctx))
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < 2*time.Millisecond {
		return status.Convert(context.DeadlineExceeded)
	}
	return err
}
