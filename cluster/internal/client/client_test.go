package client

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/op"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
)

// TestTheMasterGetsWhatItLacks follows a graph as it grows and is edited.
func TestTheMasterGetsWhatItLacks(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	h, calls := rpc.Handlers{}, make(chan string, 100)
	note := func(call string, def *tfpb.GraphDef) {
		for _, n := range def.GetNode() {
			call += " " + n.Name
		}
		calls <- call
	}
	rpc.CreateSession.Handle(h, func(_ context.Context, r *pb.CreateSessionRequest) (*pb.CreateSessionResponse, error) {
		note("create", r.GraphDef)
		return nil, nil
	})
	rpc.ExtendSession.Handle(h, func(_ context.Context, r *pb.ExtendSessionRequest) (*pb.ExtendSessionResponse, error) {
		note("extend", r.GraphDef)
		return nil, nil
	})
	rpc.CloseSession.Handle(h, func(context.Context, *pb.CloseSessionRequest) (*pb.Empty, error) {
		note("close", nil)
		return nil, nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	server := rpc.NewServer(h, nil)
	defer server.Stop()
	go func() { _ = server.Serve(l) }()
	conn, err := rpc.Dialer{StartupWait: time.Minute}.Dial("the master", l.Addr().String())
	check(err)

	s := op.NewScope()
	c := New(conn, "", s.Graph(), nil)
	use := func() { check(c.inSession(t.Context(), func(context.Context, *remote) error { return nil })) }
	a := op.NoOp(s.WithName("a"))
	use()
	use()
	check(op.NoOp(s.WithName("b")).AddControlInput(a)) // The master has not seen what is edited.
	use()
	check(a.SetDevice("/job:ps"))
	use()
	check(c.Close())
	close(calls)
	var got []string
	for call := range calls {
		got = append(got, call)
	}
	if diff := cmp.Diff([]string{"create a", "extend b", "close", "create a b", "close"}, got); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}
