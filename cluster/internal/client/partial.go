package client

import (
	"context"
	"sync/atomic"

	"github.com/weft/weft/cluster/internal/rpc"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A partialRun belongs to the session that it was set up in, so an edit or a Reset ends it.
type partialRun struct {
	*program
	remote *remote
	handle string
	closed atomic.Bool
}

// Start sets up a partial run on the master.
func (c *Client) Start(ctx context.Context, s session.Signature) (session.Instalments, error) {
	p, err := c.newProgram(s)
	if err != nil {
		return nil, err
	}
	run := &partialRun{program: p}
	err = c.inSession(ctx, func(ctx context.Context, r *remote) error {
		response, err := rpc.PartialRunSetup.Call(ctx, r.conn, &pb.PartialRunSetupRequest{
			SessionHandle: r.handle, Feed: p.names.Feed, Fetch: p.names.Fetch, Target: p.names.Target, RequestId: rpc.NewID(),
		})
		run.remote, run.handle = r, response.GetPartialRunHandle()
		return err
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}

func (p *partialRun) Run(ctx context.Context, feeds []int, values []*tensor.Dense, fetches []int, sink session.Sink) error {
	if p.closed.Load() {
		return status.Errorf(status.InvalidArgument, "the partial run is over; set up a new one")
	}
	request := &pb.RunStepRequest{PartialRunHandle: p.handle}
	for at, i := range feeds {
		feed, err := p.feed(i, values[at])
		if err != nil {
			return err
		}
		request.Feed = append(request.Feed, feed)
	}
	var wanted []string
	for _, i := range fetches {
		wanted = append(wanted, p.names.Fetch[i])
	}
	request.Fetch = wanted
	return p.client.do(ctx, func(ctx context.Context) error {
		response, err := p.remote.runStep(ctx, request)
		if err != nil {
			return err
		}
		return deliver(wanted, response.Tensor, sink)
	})
}

// Close refuses further instalments. The protocol cannot abandon a run, so the tasks keep it until the session ends.
func (p *partialRun) Close() error {
	p.closed.Store(true)
	return nil
}
