package client

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A program is a signature by name. The master caches its plan, so only one with connections has any state there.
type program struct {
	client *Client
	dtypes []tensor.DType
	names  *tfpb.CallableOptions
}

func (c *Client) newProgram(s session.Signature) (*program, error) {
	request := ir.Request{Feeds: s.Feeds, Fetches: s.Fetches, Targets: s.Targets, Connections: s.Connections}
	if err := request.Check(c.graph.Snapshot()); err != nil {
		return nil, err
	}
	p := &program{client: c, names: &tfpb.CallableOptions{Feed: names(s.Feeds), Fetch: names(s.Fetches)}}
	for _, t := range s.Feeds {
		p.dtypes = append(p.dtypes, t.DType().Base())
	}
	for _, op := range s.Targets {
		p.names.Target = append(p.names.Target, op.Name())
	}
	for to, from := range s.Connections {
		p.names.TensorConnection = append(p.names.TensorConnection,
			&tfpb.TensorConnection{FromTensor: from.Name(), ToTensor: to.Name()})
	}
	return p, nil
}

func names(tensors []graph.Tensor) []string {
	list := make([]string, len(tensors))
	for i, t := range tensors {
		list[i] = t.Name()
	}
	return list
}

// Prepare checks a signature. The master first hears of it when it runs.
func (c *Client) Prepare(_ context.Context, s session.Signature) (session.Program, error) {
	return c.newProgram(s)
}

// feed returns the wire form of the value for feed i.
func (p *program) feed(i int, value *tensor.Dense) (*tfpb.NamedTensorProto, error) {
	switch name := p.names.Feed[i]; {
	case value == nil:
		return nil, status.Errorf(status.InvalidArgument, "the value fed to %q is nil", name)
	case value.DType() != p.dtypes[i]:
		return nil, status.Errorf(status.InvalidArgument, "%q takes %v, but is fed %v", name, p.dtypes[i], value.Spec())
	default:
		return &tfpb.NamedTensorProto{Name: name, Tensor: value.Proto()}, nil
	}
}

func (p *program) Run(ctx context.Context, values []*tensor.Dense, sink session.Sink, trace *session.Trace) (err error) {
	if len(values) != len(p.dtypes) {
		return status.Errorf(status.InvalidArgument, "the run takes %d feeds, not %d", len(p.dtypes), len(values))
	}
	request := &pb.RunStepRequest{Feed: make([]*tfpb.NamedTensorProto, len(values)), Target: p.names.Target}
	for i, value := range values {
		if request.Feed[i], err = p.feed(i, value); err != nil {
			return err
		}
	}
	if trace != nil {
		if request.Options = trace.Options; trace.Options == nil && trace.Metadata != nil {
			request.Options = &tfpb.RunOptions{TraceLevel: tfpb.RunOptions_FULL_TRACE}
		}
	}
	return p.client.inSession(ctx, func(ctx context.Context, r *remote) error {
		var metadata *tfpb.RunMetadata
		if len(p.names.TensorConnection) > 0 {
			metadata, err = p.runCallable(ctx, r, request.Feed, sink)
		} else {
			metadata, err = p.runStep(ctx, r, request, sink)
		}
		if err == nil && trace != nil && trace.Metadata != nil {
			proto.Reset(trace.Metadata)
			proto.Merge(trace.Metadata, metadata)
		}
		return err
	})
}

// runStep answers the fetches that are also feeds itself, because TensorFlow's master refuses them.
func (p *program) runStep(ctx context.Context, r *remote, request *pb.RunStepRequest, sink session.Sink) (
	*tfpb.RunMetadata, error,
) {
	request.Fetch = slices.DeleteFunc(slices.Clone(p.names.Fetch), func(name string) bool {
		return slices.Contains(p.names.Feed, name)
	})
	if len(request.Fetch)+len(request.Target) == 0 {
		return nil, deliver(p.names.Fetch, request.Feed, sink)
	}
	response, err := r.runStep(ctx, request)
	if err != nil {
		return nil, err
	}
	return response.Metadata, deliver(p.names.Fetch, slices.Concat(request.Feed, response.Tensor), sink)
}

func (r *remote) runStep(ctx context.Context, request *pb.RunStepRequest) (*pb.RunStepResponse, error) {
	request.SessionHandle, request.RequestId, request.StoreErrorsInResponseBody = r.handle, rpc.NewID(), true
	request.Fetch = slices.Compact(slices.Sorted(slices.Values(request.Fetch)))
	response, err := rpc.RunStep.Call(ctx, r.conn, request)
	if err != nil {
		return nil, err
	}
	if err = rpc.Unflatten(response.StatusCode, response.StatusErrorMessage); err != nil {
		return nil, rpc.Blame(ctx, err)
	}
	return response, nil
}

// deliver gives sink the named values, in order.
func deliver(fetches []string, values []*tfpb.NamedTensorProto, sink session.Sink) error {
	byName := make(map[string]*tfpb.TensorProto, len(values))
	for _, value := range values {
		byName[value.GetName()] = value.GetTensor()
	}
	for i, name := range fetches {
		if err := put(sink, i, name, byName[name]); err != nil {
			return err
		}
	}
	return nil
}

func put(sink session.Sink, i int, name string, p *tfpb.TensorProto) error {
	if p == nil {
		return status.Errorf(status.Internal, "the master left out the fetch %q", name)
	}
	value, err := tensor.FromProto(p)
	if err != nil {
		return status.Wrapf(err, "the fetch %q", name)
	}
	return sink.Put(i, value)
}

// runCallable is the only way to run with connections.
func (p *program) runCallable(ctx context.Context, r *remote, feeds []*tfpb.NamedTensorProto, sink session.Sink) (
	*tfpb.RunMetadata, error,
) {
	handle, ok := r.callables.Load(p)
	if !ok {
		response, err := rpc.MakeCallable.Call(ctx, r.conn,
			&pb.MakeCallableRequest{SessionHandle: r.handle, Options: p.names, RequestId: rpc.NewID()})
		if err != nil {
			return nil, err
		}
		handle, _ = r.callables.LoadOrStore(p, response.Handle) // The session's end frees the loser of a race.
	}
	request := &pb.RunCallableRequest{SessionHandle: r.handle, Handle: handle.(int64), RequestId: rpc.NewID()}
	for _, feed := range feeds {
		request.Feed = append(request.Feed, feed.Tensor)
	}
	response, err := rpc.RunCallable.Call(ctx, r.conn, request)
	if err != nil {
		return nil, err
	}
	fetches := make([]*tfpb.TensorProto, len(p.names.Fetch))
	copy(fetches, response.Fetch)
	for i, name := range p.names.Fetch {
		if err := put(sink, i, name, fetches[i]); err != nil {
			return nil, err
		}
	}
	return response.Metadata, nil
}

// Close frees the program's callable, if it has one. Whatever it cannot free goes with the session.
func (p *program) Close() error {
	if len(p.names.TensorConnection) == 0 {
		return nil
	}
	c := p.client
	ctx, cancel := context.WithTimeout(c.lifetime, closeWait)
	defer cancel()
	_ = c.do(ctx, func(ctx context.Context) error {
		return c.exclusively(ctx, func() (err error) {
			if c.current == nil {
				return nil
			}
			if handle, ok := c.current.callables.LoadAndDelete(p); ok {
				_, err = rpc.ReleaseCallable.Call(ctx, c.conn,
					&pb.ReleaseCallableRequest{SessionHandle: c.current.handle, Handle: handle.(int64)})
			}
			return err
		})
	})
	return nil
}
