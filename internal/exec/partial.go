package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Partial is a dataflow run that is suspended between instalments of feeds and fetches.
type Partial struct {
	program *Program
	// lifetime bounds the blocking nodes, which go on waiting between instalments.
	lifetime context.Context
	cancel   context.CancelFunc

	mu           sync.Mutex
	runner       *runner // nil once the run is over
	frame        *flowFrame
	fed, fetched []bool
}

// Start sets up a partial run. Nothing in it is optimised, so nothing moves across a feed or fetch.
func (e *Engine) Start(ctx context.Context, request ir.Request, settings *Settings) (*Partial, error) {
	request.Partial = true
	program, err := e.Prepare(request)
	if err != nil {
		return nil, err
	}
	m, err := ir.Build(ctx, e.graph.Snapshot(), &request, e.options.Place)
	if err != nil {
		return nil, err
	}
	plan, err := compileModule(e, m)
	if err != nil {
		return nil, err
	}
	p := &Partial{
		program: program, runner: e.newRunner(), frame: newFlowFrame(plan.flow),
		fed: make([]bool, len(request.Feeds)), fetched: make([]bool, len(request.Fetches)),
	}
	p.lifetime, p.cancel = context.WithCancel(e.lifetime)
	p.runner.begin(p.lifetime, settings)
	p.frame.start()
	return p, nil
}

// Run feeds values to the given feeds, and runs until the given fetches are there; both are positions in the
// request. The instalment that leaves nothing to feed or fetch also waits for the targets. A mistake in the arguments
// leaves the run as it was, and any other error ends it.
func (p *Partial) Run(ctx context.Context, feeds []int, values []*tensor.Dense, fetches []int, sink Sink) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.runner
	if r == nil {
		return status.Errorf(status.InvalidArgument, "the partial run is over; set up a new one")
	}
	if err := r.admit(); err != nil {
		return err
	}
	defer r.leave()
	fed, fetched, err := p.check(feeds, values, fetches)
	if err != nil {
		return err
	}
	p.fed, p.fetched = fed, fetched
	last := !slices.Contains(fed, false) && !slices.Contains(fetched, false)
	defer context.AfterFunc(ctx, p.cancel)()
	if err = ctx.Err(); err == nil {
		err = p.advance(feeds, values, fetches, sink, last)
	}
	if err != nil || last {
		p.end()
	}
	if err != nil && ctx.Err() != nil {
		return status.Convert(ctx.Err())
	}
	return err
}

// check returns what will have been fed and fetched after an instalment.
func (p *Partial) check(feeds []int, values []*tensor.Dense, fetches []int) (fed, fetched []bool, err error) {
	request := &p.program.request
	fed, fetched = slices.Clone(p.fed), slices.Clone(p.fetched)
	for at, i := range feeds {
		if fed[i] {
			return nil, nil, status.Errorf(status.InvalidArgument, "%q has already been fed", request.Feeds[i].Name())
		}
		if err := p.program.checkFeed(i, values[at]); err != nil {
			return nil, nil, err
		}
		fed[i] = true
	}
	blockers := p.blockers(fed)
	for _, i := range fetches {
		if p.fetched[i] {
			return nil, nil, status.Errorf(status.InvalidArgument, "%q has already been fetched",
				request.Fetches[i].Name())
		}
		if feed, ok := blockers[i]; ok {
			return nil, nil, status.Errorf(status.InvalidArgument, "%q cannot be computed yet: it needs the feed %q",
				request.Fetches[i].Name(), request.Feeds[feed].Name())
		}
		fetched[i] = true
	}
	return fed, fetched, nil
}

// blockers maps each fetch that depends on a missing feed to one such feed.
func (p *Partial) blockers(fed []bool) map[int]int {
	plan, blockers := p.frame.plan, map[int]int{}
	seen := make([]bool, len(plan.nodes))
	for feed, id := range plan.args {
		for stack := []int{id}; !fed[feed] && len(stack) > 0; {
			edges := plan.nodes[stack[len(stack)-1]].edges
			stack = stack[:len(stack)-1]
			for _, e := range edges {
				if e.to == result {
					blockers[e.input] = feed
				} else if !seen[e.to] {
					seen[e.to], stack = true, append(stack, e.to)
				}
			}
		}
	}
	return blockers
}

func (p *Partial) advance(feeds []int, values []*tensor.Dense, fetches []int, sink Sink, last bool) error {
	f := p.frame
	for at, i := range feeds {
		own, err := values[at].Clone() // The run outlives the call that lent the value.
		if err != nil {
			return err
		}
		invoke.Share(f.in[i], own)
		f.feed(i)
	}
	goal := func() bool {
		return !last && !slices.ContainsFunc(fetches, func(i int) bool { return !f.arrived[i] })
	}
	if err := f.advance(p.runner, goal); err != nil {
		return err
	}
	for at, i := range fetches {
		if err := f.checkResult(i); err != nil {
			return err
		}
		if err := sink.Put(at, f.out[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Partial) end() {
	if p.runner != nil {
		p.cancel()
		p.frame.clear(true)
		p.runner.end()
		p.runner, p.frame = nil, nil
	}
}

// Close abandons what is left of the run.
func (p *Partial) Close() {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
}
