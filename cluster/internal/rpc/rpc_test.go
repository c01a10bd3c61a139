package rpc

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/status"
)

func TestErrorsKeepTheirCodes(t *testing.T) {
	h := Handlers{}
	CloseSession.Handle(h, func(ctx context.Context, r *pb.CloseSessionRequest) (*pb.Empty, error) {
		switch r.SessionHandle {
		case "panic":
			panic("a bug")
		case "details": // as TensorFlow sends them, which is not a google.rpc.Status
			_ = grpc.SetTrailer(ctx, metadata.Pairs("grpc-status-details-bin", "\x0a\x03\x0a\x01k"))
			return nil, status.Errorf(status.Aborted, `task "a", restarted`)
		case "long":
			return nil, status.Errorf(status.DataLoss, "\xff%s", strings.Repeat("é", 1<<20))
		}
		return nil, nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := NewServer(h, nil)
	defer server.Stop()
	go func() { _ = server.Serve(l) }()
	conn, err := Dialer{StartupWait: time.Minute}.Dial("the task", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for handle, want := range map[string]status.Code{
		"": status.OK, "panic": status.Internal, "long": status.DataLoss, "details": status.Aborted,
	} {
		for _, peer := range []Peer{conn, h} {
			_, err := CloseSession.Call(t.Context(), peer, &pb.CloseSessionRequest{SessionHandle: handle})
			if status.CodeOf(err) != want {
				t.Errorf("%q through a %T: got %v, want %v", handle, peer, status.CodeOf(err), want)
			}
		}
	}
	if _, err := GetStatus.Call(t.Context(), conn, new(pb.Empty)); status.CodeOf(err) != status.Unimplemented {
		t.Errorf("a call without a handler: got %v", err)
	}
}

func TestRequestsAreAdmittedOnce(t *testing.T) {
	var r Requests
	for id := range int64(3 * remembered) {
		if err := r.Admit(id); err != nil {
			t.Fatal(err)
		}
	}
	for id, want := range map[int64]status.Code{0: status.OK, 1: status.OK, 2 * remembered: status.Aborted} {
		if err := r.Admit(id); status.CodeOf(err) != want {
			t.Errorf("request %d again: got %v, want %v", id, err, want)
		}
	}
}
