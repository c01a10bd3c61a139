package master

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/refcache"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
)

// A partialRun is one step whose tasks go on running between its instalments.
type partialRun struct {
	step int64

	mu           sync.Mutex
	entry        *refcache.Entry[*plan] // nil once the run is over
	fed, fetched []bool
}

func (s *session) setUpPartialRun(ctx context.Context, r *pb.PartialRunSetupRequest) (*pb.PartialRunSetupResponse, error) {
	signature := &tfpb.CallableOptions{Feed: sortedSet(r.Feed), Fetch: sortedSet(r.Fetch), Target: sortedSet(r.Target)}
	entry, err := s.plan(ctx, signature, true)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastHandle++
	handle := strconv.FormatInt(s.lastHandle, 10)
	s.partials[handle] = &partialRun{
		step: newStepID(), entry: entry, fed: make([]bool, len(signature.Feed)), fetched: make([]bool, len(signature.Fetch)),
	}
	return &pb.PartialRunSetupResponse{PartialRunHandle: handle}, nil
}

// runInstalment continues a partial run. A mistake in the request leaves the run as it was; any other error ends it.
func (s *session) runInstalment(ctx context.Context, r *pb.RunStepRequest) (*pb.RunStepResponse, error) {
	s.mu.Lock()
	run := s.partials[r.PartialRunHandle]
	s.mu.Unlock()
	if run != nil {
		run.mu.Lock()
		defer run.mu.Unlock()
	}
	if run == nil || run.entry == nil {
		return nil, invalid("the partial run is over, or was never set up")
	}
	p := run.entry.Value
	in, positions, err := run.admit(r)
	if err != nil {
		return nil, err
	}
	fetches, metadata, err := p.run(ctx, in)
	if err != nil || in.last {
		p.cleanUp(run.step)
		run.entry.Release()
		run.entry = nil
		s.mu.Lock()
		delete(s.partials, r.PartialRunHandle)
		s.mu.Unlock()
	}
	if err != nil {
		return nil, err
	}
	response := &pb.RunStepResponse{Metadata: metadata}
	for i, name := range r.Fetch {
		response.Tensor = append(response.Tensor, &tfpb.NamedTensorProto{Name: name, Tensor: fetches[positions[i]]})
	}
	return response, nil
}

// admit checks a request and notes its feeds and fetches as used. It also returns the position of each of its fetches.
func (run *partialRun) admit(r *pb.RunStepRequest) (in *instalment, positions []int, err error) {
	p := run.entry.Value
	fed, fetched := slices.Clone(run.fed), slices.Clone(run.fetched)
	in = &instalment{
		step: run.step, feeds: make([]*tfpb.TensorProto, len(fed)), wanted: make([]bool, len(fetched)), options: r.Options,
	}
	for _, feed := range r.Feed {
		i, err := p.position(feed.GetName(), p.request.Feeds, fed, "fed")
		if err == nil {
			err = p.checkFeed(i, feed.GetTensor())
		}
		if err != nil {
			return nil, nil, err
		}
		fed[i], in.feeds[i] = true, feed.Tensor
	}
	for _, name := range r.Fetch {
		i, err := p.position(name, p.request.Fetches, run.fetched, "fetched")
		if err != nil {
			return nil, nil, err
		}
		for _, feed := range p.Needs[i] {
			if !fed[feed] {
				return nil, nil, invalid("%q cannot be computed yet: it needs the feed %q", name, p.request.Feeds[feed].Name())
			}
		}
		fetched[i], in.wanted[i], positions = true, true, append(positions, i)
	}
	run.fed, run.fetched = fed, fetched
	in.last = !slices.Contains(fed, false) && !slices.Contains(fetched, false)
	return in, positions, nil
}

// position finds a tensor among those that were set up and are not yet used.
func (p *plan) position(name string, among []graph.Tensor, used []bool, verb string) (int, error) {
	t, err := p.session.graph.Tensor(name)
	if err != nil {
		return 0, err
	}
	switch i := slices.Index(among, t); {
	case i < 0:
		return 0, invalid("%q was not set up to be %s in the partial run", name, verb)
	case used[i]:
		return 0, invalid("%q has already been %s", name, verb)
	default:
		return i, nil
	}
}
