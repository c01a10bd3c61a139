package master

import (
	"cmp"
	"context"
	"slices"

	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
)

func (s *session) runStep(ctx context.Context, r *pb.RunStepRequest) (*pb.RunStepResponse, error) {
	if r.PartialRunHandle != "" {
		return s.runInstalment(ctx, r)
	}
	// Clients list the same names in any order.
	signature := &tfpb.CallableOptions{Fetch: sortedSet(r.Fetch), Target: sortedSet(r.Target)}
	var feeds []*tfpb.TensorProto
	for _, feed := range slices.SortedFunc(slices.Values(r.Feed), func(a, b *tfpb.NamedTensorProto) int {
		return cmp.Compare(a.GetName(), b.GetName())
	}) {
		signature.Feed, feeds = append(signature.Feed, feed.GetName()), append(feeds, feed.GetTensor())
	}
	entry, err := s.plan(ctx, signature, false)
	if err != nil {
		return nil, err
	}
	defer entry.Release()
	fetches, metadata, err := entry.Value.runOnce(ctx, feeds, r.Options)
	if err != nil {
		return nil, err
	}
	response := &pb.RunStepResponse{Metadata: metadata}
	for i, name := range signature.Fetch {
		response.Tensor = append(response.Tensor, &tfpb.NamedTensorProto{Name: name, Tensor: fetches[i]})
	}
	return response, nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// makeCallable checks and remembers a signature. Its plan is cached like any other.
func (s *session) makeCallable(ctx context.Context, r *pb.MakeCallableRequest) (*pb.MakeCallableResponse, error) {
	entry, err := s.plan(ctx, r.Options, false)
	if err != nil {
		return nil, err
	}
	entry.Release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastHandle++
	s.callables[s.lastHandle] = r.Options
	return &pb.MakeCallableResponse{Handle: s.lastHandle}, nil
}

func (s *session) runCallable(ctx context.Context, r *pb.RunCallableRequest) (*pb.RunCallableResponse, error) {
	s.mu.Lock()
	signature := s.callables[r.Handle]
	s.mu.Unlock()
	if signature == nil {
		return nil, invalid("the session has no callable %d", r.Handle)
	}
	entry, err := s.plan(ctx, signature, false)
	if err != nil {
		return nil, err
	}
	defer entry.Release()
	fetches, metadata, err := entry.Value.runOnce(ctx, r.Feed, signature.RunOptions)
	return &pb.RunCallableResponse{Fetch: fetches, Metadata: metadata}, err
}

func (s *session) releaseCallable(_ context.Context, r *pb.ReleaseCallableRequest) (*pb.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.callables, r.Handle)
	return nil, nil
}
