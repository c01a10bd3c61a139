package session

import (
	"context"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/tensor"
)

// A PartialRun is one run whose feeds are given, and whose fetches are taken, in instalments, each exactly once.
// Values computed for one instalment serve the next.
type PartialRun struct {
	session     *Session
	signature   Signature
	instalments Instalments
}

// NewPartialRun sets up a partial run with all the feeds, fetches and targets that it will have.
func (s *Session) NewPartialRun(ctx context.Context, signature Signature) (*PartialRun, error) {
	if s.closed.Load() {
		return nil, exec.ErrClosed
	}
	if len(signature.Connections) > 0 {
		return nil, invalid("a partial run cannot have connections")
	}
	if err := s.checkOwnership(signature); err != nil {
		return nil, err
	}
	signature = signature.clone()
	seen := map[graph.Tensor]bool{}
	signature.Fetches = slices.DeleteFunc(signature.Fetches, func(t graph.Tensor) bool {
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
	instalments, err := s.backend.Start(ctx, signature)
	if err != nil {
		return nil, err
	}
	return &PartialRun{s, signature, instalments}, nil
}

// Run gives some of the feeds and returns some of the fetches. The instalment that leaves nothing to feed or fetch
// also waits for the targets, and ends the run.
//
// A tensor that was not set up or has been used, or a fetch that needs a feed still to come, is InvalidArgument and
// changes nothing. Any other error ends the run.
func (p *PartialRun) Run(ctx context.Context, feeds Feeds, fetches []graph.Tensor) ([]*tensor.Dense, error) {
	var fed, fetched []int
	var values []*tensor.Dense
	for t, value := range feeds {
		i := slices.Index(p.signature.Feeds, t)
		if i < 0 {
			return nil, invalid("%q was not set up as a feed of the partial run", t.Name())
		}
		fed, values = append(fed, i), append(values, value)
	}
	for _, t := range fetches {
		i := slices.Index(p.signature.Fetches, t)
		if i < 0 {
			return nil, invalid("%q was not set up as a fetch of the partial run", t.Name())
		}
		fetched = append(fetched, i)
	}
	ctx, cancel := p.session.bound(ctx, 0)
	defer cancel()
	out := make(results, len(fetches))
	if err := p.instalments.Run(ctx, fed, values, fetched, &out); err != nil {
		return nil, err
	}
	return out, nil
}

// Close abandons what is left of the run, and frees its values.
func (p *PartialRun) Close() error { return p.instalments.Close() }
