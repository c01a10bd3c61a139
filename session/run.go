package session

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// Feeds gives tensors of the graph their values for one run. Any tensor can be fed, not only a placeholder, and its
// static shape does not bind the value.
type Feeds map[graph.Tensor]*tensor.Dense

// A RunOption configures one run.
type RunOption func(*runConfig)

type runConfig struct {
	targets []*graph.Operation
	names   []string
	timeout time.Duration
	trace   Trace
}

// Targets runs operations for their effects.
func Targets(ops ...*graph.Operation) RunOption {
	return func(c *runConfig) { c.targets = append(c.targets, ops...) }
}

// TargetNames is [Targets] by name.
func TargetNames(names ...string) RunOption {
	return func(c *runConfig) { c.names = append(c.names, names...) }
}

// WithRunOptions applies a RunOptions proto. A local session reads timeout_in_ms and trace_level.
func WithRunOptions(p *tfpb.RunOptions) RunOption {
	return func(c *runConfig) {
		c.trace.Options, c.timeout = p, time.Duration(p.GetTimeoutInMs())*time.Millisecond
	}
}

// WithMetadata fills m with the statistics of each step, unless [WithRunOptions] asks for no trace.
func WithMetadata(m *tfpb.RunMetadata) RunOption { return func(c *runConfig) { c.trace.Metadata = m } }

// WithObserver calls f after each step of a local run. Calls do not overlap.
func WithObserver(f func(*Step)) RunOption { return func(c *runConfig) { c.trace.Observer = f } }

var noOptions runConfig

func newRunConfig(options []RunOption) *runConfig {
	if len(options) == 0 {
		return &noOptions
	}
	c := new(runConfig)
	for _, option := range options {
		option(c)
	}
	return c
}

func (s *Session) execute(ctx context.Context, p Program, feeds []*tensor.Dense, sink Sink, c *runConfig) error {
	ctx, cancel := s.bound(ctx, c.timeout)
	defer cancel()
	if c.trace.Options == nil && c.trace.Metadata == nil && c.trace.Observer == nil {
		return p.Run(ctx, feeds, sink, nil)
	}
	return p.Run(ctx, feeds, sink, &c.trace)
}

// Run computes the fetches from the feeds, and returns their values in the same order. It runs only the operations
// that the fetches and targets need, and stops soon after ctx ends.
func (s *Session) Run(ctx context.Context, feeds Feeds, fetches []graph.Tensor, options ...RunOption) (
	[]*tensor.Dense, error,
) {
	if s.closed.Load() {
		return nil, exec.ErrClosed
	}
	c := newRunConfig(options)
	signature := Signature{Feeds: make([]graph.Tensor, 0, len(feeds)), Fetches: fetches, Targets: c.targets}
	for _, name := range c.names {
		opName, _ := graph.ParseTensorName(name)
		op, err := s.graph.Find(opName)
		if err != nil {
			return nil, err
		}
		signature.Targets = append(signature.Targets, op)
	}
	for t := range feeds {
		signature.Feeds = append(signature.Feeds, t)
	}
	if err := s.checkOwnership(signature); err != nil {
		return nil, err
	}
	slices.SortFunc(signature.Feeds,
		func(a, b graph.Tensor) int { return cmp.Or(a.Op.ID()-b.Op.ID(), a.Index-b.Index) })
	entry, err := s.programs.acquire(ctx, s.backend, signature)
	if err != nil {
		return nil, err
	}
	defer entry.release()
	values := make([]*tensor.Dense, len(feeds)+len(fetches))
	for i, t := range signature.Feeds {
		values[i] = feeds[t]
	}
	out := results(values[len(feeds):])
	err = s.execute(ctx, entry.program, values[:len(feeds)], &out, c)
	if clear(values[:len(feeds)]); err != nil {
		return nil, err
	}
	return out, nil
}

// RunNames is [Session.Run] with tensors by name: "x:1", or "x" for "x:0".
func (s *Session) RunNames(ctx context.Context, feeds map[string]*tensor.Dense, fetches []string,
	options ...RunOption,
) ([]*tensor.Dense, error) {
	fed := make(Feeds, len(feeds))
	for name, value := range feeds {
		t, err := s.graph.Tensor(name)
		if err != nil {
			return nil, err
		}
		if _, twice := fed[t]; twice {
			return nil, invalid("%q and %q are one tensor, which is fed twice",
				strings.TrimSuffix(t.Name(), ":0"), t.Name())
		}
		fed[t] = value
	}
	tensors := make([]graph.Tensor, len(fetches))
	for i, name := range fetches {
		var err error
		if tensors[i], err = s.graph.Tensor(name); err != nil {
			return nil, err
		}
	}
	return s.Run(ctx, fed, tensors, options...)
}

// checkOwnership checks that the signature is of this graph, whose IDs then identify it.
func (s *Session) checkOwnership(signature Signature) error {
	for _, list := range [...][]graph.Tensor{signature.Feeds, signature.Fetches} {
		for _, t := range list {
			if err := t.Check(); err != nil {
				return err
			}
			if t.Op.Graph() != s.graph {
				return invalid("%v is not part of the session's graph", t.Op)
			}
		}
	}
	for _, op := range signature.Targets {
		if op == nil || op.Graph() != s.graph {
			return invalid("target %v is not part of the session's graph", op)
		}
	}
	return nil
}
