package master

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/cluster/internal/split"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/refcache"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A plan is one combination of feeds, fetches and targets, with its parts registered on their tasks. The graph only
// grows, so a plan stays right.
type plan struct {
	session *session
	request ir.Request
	*split.Result
	handles map[*split.Part]string
}

// plan returns the plan for a signature, of which it reads only the names. The caller releases it.
func (s *session) plan(ctx context.Context, signature *tfpb.CallableOptions, partial bool) (*refcache.Entry[*plan], error) {
	key := []byte{0}
	if partial {
		key[0] = 1
	}
	key, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(key, &tfpb.CallableOptions{
		Feed: signature.GetFeed(), Fetch: signature.GetFetch(), Target: signature.GetTarget(),
		TensorConnection: signature.GetTensorConnection(),
	})
	if err != nil {
		return nil, invalid("the names of the run: %w", err)
	}
	return s.plans.Acquire(key, func() (*plan, error) {
		p := &plan{session: s, request: ir.Request{Partial: partial}, handles: map[*split.Part]string{}}
		if err := p.resolve(signature); err != nil {
			return nil, err
		}
		return p, p.register(ctx)
	})
}

// resolve finds the tensors and operations of a signature.
func (p *plan) resolve(signature *tfpb.CallableOptions) (err error) {
	g, r := p.session.graph, &p.request
	find := func(names ...string) []graph.Tensor {
		tensors := make([]graph.Tensor, len(names))
		for i := 0; i < len(names) && err == nil; i++ {
			tensors[i], err = g.Tensor(names[i])
		}
		return tensors
	}
	r.Feeds, r.Fetches = find(signature.GetFeed()...), find(signature.GetFetch()...)
	r.Connections = map[graph.Tensor]graph.Tensor{}
	for _, c := range signature.GetTensorConnection() {
		ends := find(c.GetToTensor(), c.GetFromTensor())
		r.Connections[ends[0]] = ends[1]
	}
	if err != nil {
		return err
	}
	for _, target := range signature.GetTarget() {
		name, _ := graph.ParseTensorName(target)
		op, err := g.Find(name)
		if err != nil {
			return err
		}
		r.Targets = append(r.Targets, op)
	}
	return nil
}

func (p *plan) register(ctx context.Context) (err error) {
	s := p.session
	snapshot := s.graph.Snapshot()
	if err := p.request.Check(snapshot); err != nil {
		return err
	}
	if p.Result, err = split.Split(ctx, snapshot, &p.request, &s.placer); err != nil {
		return err
	}
	handles := make([]string, len(p.Parts))
	err = each(ctx, p.Parts, func(ctx context.Context, i int, part *split.Part) error {
		response, err := call(ctx, s.cluster, part.Task, rpc.RegisterGraph, &pb.RegisterGraphRequest{
			SessionHandle: s.handle, CreateWorkerSessionCalled: true, GraphDef: part.Graph,
			GraphOptions: s.config.GraphOptions, ConfigProto: s.config,
		})
		handles[i] = response.GetGraphHandle()
		return err
	})
	for i, part := range p.Parts {
		p.handles[part] = handles[i]
	}
	if err != nil {
		_ = p.Close()
	}
	return err
}

// Close frees the parts on their tasks, unless the session's end is about to.
func (p *plan) Close() error {
	if s := p.session; s.lifetime.Err() == nil {
		go tidy(p.Parts, func(ctx context.Context, part *split.Part) (err error) {
			if p.handles[part] != "" {
				_, err = call(ctx, s.cluster, part.Task, rpc.DeregisterGraph, &pb.DeregisterGraphRequest{
					SessionHandle: s.handle, CreateWorkerSessionCalled: true, GraphHandle: p.handles[part],
				})
			}
			return err
		})
	}
	return nil
}

// An instalment is what one round of RunGraph calls gives and takes: all of a step, or some of a partial run.
type instalment struct {
	step int64
	// feeds and wanted are parallel to the plan's feeds and fetches. A feed that is not given is nil.
	feeds   []*tfpb.TensorProto
	wanted  []bool
	last    bool
	options *tfpb.RunOptions
}

// newStepID leaves the top byte clear, as TensorFlow does.
func newStepID() int64 { return rpc.NewID() >> 7 }

func (p *plan) checkFeed(i int, value *tfpb.TensorProto) error {
	if t, dtype := p.request.Feeds[i], tensor.DType(value.GetDtype()); dtype != t.DType().Base() {
		return invalid("%q takes %v, but is fed %v", t.Name(), t.DType().Base(), dtype)
	}
	return nil
}

// runOnce runs a whole step.
func (p *plan) runOnce(ctx context.Context, feeds []*tfpb.TensorProto, options *tfpb.RunOptions) (
	[]*tfpb.TensorProto, *tfpb.RunMetadata, error,
) {
	if len(feeds) != len(p.request.Feeds) {
		return nil, nil, invalid("the run takes %d feeds, not %d", len(p.request.Feeds), len(feeds))
	}
	for i, value := range feeds {
		if err := p.checkFeed(i, value); err != nil {
			return nil, nil, err
		}
	}
	in := &instalment{step: newStepID(), feeds: feeds, options: options}
	defer p.cleanUp(in.step)
	return p.run(ctx, in)
}

// cleanUp frees what a step left on its tasks. Nobody waits for that.
func (p *plan) cleanUp(step int64) {
	go tidy(p.Parts, func(ctx context.Context, part *split.Part) error {
		_, err := call(ctx, p.session.cluster, part.Task, rpc.CleanupGraph, &pb.CleanupGraphRequest{StepId: step})
		return err
	})
}

// run returns the fetches by their positions in the plan.
func (p *plan) run(ctx context.Context, in *instalment) ([]*tfpb.TensorProto, *tfpb.RunMetadata, error) {
	ctx, cancel := p.session.bound(ctx, in.options)
	defer cancel()
	fetches, stats := make([]*tfpb.TensorProto, len(p.request.Fetches)), make([]*tfpb.StepStats, len(p.Parts))
	err := each(ctx, p.Parts, func(ctx context.Context, i int, part *split.Part) (err error) {
		stats[i], err = p.runPart(ctx, part, in, fetches)
		return err
	})
	if err != nil {
		return nil, nil, rpc.Blame(ctx, err)
	}
	metadata := new(tfpb.RunMetadata)
	for i, part := range p.Parts {
		if stats[i] != nil {
			metadata.StepStats = &tfpb.StepStats{DevStats: append(metadata.StepStats.GetDevStats(), stats[i].DevStats...)}
		}
		if in.options.GetOutputPartitionGraphs() {
			metadata.PartitionGraphs = append(metadata.PartitionGraphs, part.Graph)
		}
	}
	return fetches, metadata, nil
}

func (p *plan) runPart(ctx context.Context, part *split.Part, in *instalment, fetches []*tfpb.TensorProto) (
	*tfpb.StepStats, error,
) {
	request := &pb.RunGraphRequest{
		SessionHandle: p.session.handle, CreateWorkerSessionCalled: true, GraphHandle: p.handles[part],
		StepId: in.step, RequestId: rpc.NewID(), StoreErrorsInResponseBody: true,
		IsPartial: p.request.Partial, IsLastPartialRun: in.last,
		ExecOpts: &pb.ExecutorOpts{RecordTimeline: in.options.GetTraceLevel() != tfpb.RunOptions_NO_TRACE},
	}
	for _, feed := range part.Feeds {
		if value := in.feeds[feed.Index]; value != nil {
			request.Send = append(request.Send, &tfpb.NamedTensorProto{Name: feed.Key, Tensor: value})
		}
	}
	positions := map[string]int{}
	for _, fetch := range part.Fetches {
		if !p.request.Partial || in.wanted[fetch.Index] {
			request.RecvKey, positions[fetch.Key] = append(request.RecvKey, fetch.Key), fetch.Index
		}
	}
	response, err := call(ctx, p.session.cluster, part.Task, rpc.RunGraph, request)
	if err == nil {
		err = rpc.Unflatten(response.StatusCode, response.StatusErrorMessage)
	}
	if err != nil {
		return nil, err
	}
	for _, named := range response.Recv {
		if i, ok := positions[named.GetName()]; ok && named.Tensor != nil {
			fetches[i] = named.Tensor
			delete(positions, named.Name)
		}
	}
	if len(positions) > 0 {
		return nil, status.Errorf(status.Internal, "%v left out %d of its fetches", part.Task, len(positions))
	}
	return response.StepStats, nil
}
