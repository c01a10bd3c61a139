package session

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/tensor"
)

// A Callable is a prepared run: feeds and fetches go by position. It is safe for concurrent use.
type Callable struct {
	session *Session
	fetches int
	program atomic.Pointer[Program] // nil once closed
}

// NewCallable prepares a run. It checks the signature; compiling waits for the first run, which knows the shapes of
// the feeds, or for [Callable.Check].
func (s *Session) NewCallable(ctx context.Context, signature Signature) (*Callable, error) {
	if s.closed.Load() {
		return nil, exec.ErrClosed
	}
	if err := s.checkOwnership(signature); err != nil {
		return nil, err
	}
	program, err := s.backend.Prepare(ctx, signature.clone())
	if err != nil {
		return nil, err
	}
	c := &Callable{session: s, fetches: len(signature.Fetches)}
	c.program.Store(&program)
	return c, nil
}

func (c *Callable) load() (Program, error) {
	if program := c.program.Load(); program != nil {
		return *program, nil
	}
	return nil, invalid("the callable has been closed")
}

// Check reports, without running anything, what would stop every local run: ops that have no kernel, all in one error,
// bad attributes, or an impossible placement.
func (c *Callable) Check(ctx context.Context) error {
	program, err := c.load()
	if p, ok := program.(localProgram); ok {
		return p.Check(ctx)
	}
	return err
}

// Run returns the values of the fetches.
func (c *Callable) Run(ctx context.Context, feeds []*tensor.Dense, options ...RunOption) ([]*tensor.Dense, error) {
	out := make([]*tensor.Dense, c.fetches)
	if err := c.RunInto(ctx, feeds, out, options...); err != nil {
		return nil, err
	}
	return out, nil
}

var sinks = sync.Pool{New: func() any { return new(results) }}

// RunInto writes each fetch into the tensor at its position in out, which must have its dtype and shape. Where out
// has nil, it stores a new tensor. Tensors are written in order, so one that is also a feed must not be fetched
// later in the list. Once warm, a run of the common ops into the caller's tensors allocates nothing.
func (c *Callable) RunInto(ctx context.Context, feeds, out []*tensor.Dense, options ...RunOption) error {
	if len(out) != c.fetches {
		return invalid("the callable has %d fetches, not %d", c.fetches, len(out))
	}
	sink := sinks.Get().(*results)
	*sink = out
	err := c.RunTo(ctx, feeds, sink, options...)
	*sink = nil
	sinks.Put(sink)
	return err
}

// RunTo lends each fetch to sink, for callers that would only copy it somewhere else.
func (c *Callable) RunTo(ctx context.Context, feeds []*tensor.Dense, sink Sink, options ...RunOption) error {
	program, err := c.load()
	if err != nil {
		return err
	}
	config := newRunConfig(options)
	if len(config.targets)+len(config.names) > 0 {
		return invalid("a callable's targets are part of its signature, not options of a run")
	}
	return c.session.execute(ctx, program, feeds, sink, config)
}

// Close frees the callable's plans. Runs in flight finish.
func (c *Callable) Close() error {
	if program := c.program.Swap(nil); program != nil {
		return (*program).Close()
	}
	return nil
}
