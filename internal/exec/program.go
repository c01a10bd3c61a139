package exec

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Program is a request that can be run many times, at once too. It follows edits to the graph.
type Program struct {
	engine  *Engine
	request ir.Request
	dtypes  []tensor.DType
	plans   variants
}

// A Sink receives a run's results, in order. Each is read-only, and valid only during the call.
type Sink interface {
	Put(i int, value *tensor.Dense) error
}

// A Reserver is a Sink that can offer fresh memory for a large result before it is computed. If the run uses the
// memory, the value that Put gets is already there.
type Reserver interface {
	// Reserve returns room for result i, or nil.
	Reserve(i int, spec tensor.Spec) []byte
}

// reserveFrom is the size in bytes from which copying a result costs more than asking where it should go.
const reserveFrom = 64 << 10

type reservable struct {
	result int
	spec   tensor.Spec
}

// reservables lists the large results of known size that steps of a linear graph compute.
func reservables(g *ir.Graph) []reservable {
	var list []reservable
	for i, ret := range g.Rets {
		spec := tensor.Spec{DType: ret.DType(), Shape: ret.Shape()}
		if !g.Flow && len(ret.Node.In) > 0 && spec.DType.IsPlain() &&
			spec.Shape.Len() >= reserveFrom/spec.DType.Size() && slices.Index(g.Rets, ret) == i {
			list = append(list, reservable{i, spec})
		}
	}
	return list
}

// Prepare checks a request. Compiling waits for the first run, which knows the shapes of the feeds.
func (e *Engine) Prepare(request ir.Request) (*Program, error) {
	if e.closed.Load() {
		return nil, ErrClosed
	}
	if err := request.Check(e.graph.Snapshot()); err != nil {
		return nil, err
	}
	p := &Program{engine: e, request: request}
	p.plans.lock = make(chan struct{}, 1)
	for _, t := range request.Feeds {
		p.dtypes = append(p.dtypes, t.DType().Base())
	}
	return p, nil
}

// Check compiles the program for feeds of any shape without running it, to find what would stop every run.
func (p *Program) Check(ctx context.Context) error {
	_, err := p.compile(ctx, make([]tensor.Shape, len(p.dtypes)), false)
	return err
}

func (p *Program) checkFeed(i int, value *tensor.Dense) error {
	if value == nil {
		return status.Errorf(status.InvalidArgument, "the value fed to %q is nil", p.request.Feeds[i].Name())
	}
	if value.DType() != p.dtypes[i] {
		return status.Errorf(status.InvalidArgument, "%q takes %v, but is fed %v",
			p.request.Feeds[i].Name(), p.dtypes[i], value.Spec())
	}
	return nil
}

// Run runs the program on feeds, which are in the request's order. Settings may be nil.
func (p *Program) Run(ctx context.Context, feeds []*tensor.Dense, sink Sink, settings *Settings) error {
	if len(feeds) != len(p.dtypes) {
		return status.Errorf(status.InvalidArgument, "the run takes %d feeds, not %d", len(p.dtypes), len(feeds))
	}
	for i, value := range feeds {
		if err := p.checkFeed(i, value); err != nil {
			return err
		}
	}
	held := p.engine.runners.get(p.engine.newRunner)
	r := held.value
	if err := r.admit(); err != nil {
		return err
	}
	r.begin(ctx, settings)
	defer func() { // The sink is the caller's code, and may panic.
		r.end()
		p.engine.runners.put(held)
		r.leave()
	}()
	v, err := p.planFor(r.Ctx, feeds)
	if err != nil {
		return err
	}
	if lender, ok := sink.(Lender); ok && v.keeps {
		if err := lender.Detach(); err != nil {
			return err
		}
	}
	return v.run(r, feeds, sink)
}

func (v *variant) run(r *runner, feeds []*tensor.Dense, sink Sink) error {
	held := v.frames.get(v.plan.newFrame)
	f, failed := held.value, true
	defer func() {
		f.clear(failed)
		v.frames.put(held)
	}()
	for i, arg := range f.args() {
		borrow(arg, feeds[i])
	}
	for _, large := range v.large {
		if reserver, ok := sink.(Reserver); ok {
			invoke.Offer(f.results()[large.result], reserver.Reserve(large.result, large.spec))
		}
	}
	if err := f.run(r); err != nil {
		return err
	}
	failed = false
	for i, value := range f.results() {
		if err := sink.Put(i, value); err != nil {
			return err
		}
	}
	return nil
}

// borrow puts a feed in a slot. Whatever record of ownership it came with belongs to another run.
func borrow(slot, feed *tensor.Dense) {
	to, from := invoke.Header(slot), invoke.Header(feed)
	to.Ptr, to.Len, to.Buf, to.DType = from.Ptr, from.Len, mem.Borrowed, from.DType
	invoke.SetDims(to, from.Dims)
}
