// Package session runs graphs.
//
// A [Session] holds a graph's variables and other state, and a compiled plan for each combination of feeds, fetches
// and targets that it has run. It is safe for concurrent use, and its next run sees whatever has been added to or
// edited in the graph. A fed tensor is never written, and a fetched one belongs to the caller.
//
// [Session.Run] suits most uses. A [Callable] skips the lookup of the plan and can run without allocating; a
// [PartialRun] feeds and fetches in instalments.
package session

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/status"
)

// A Session runs one graph. Make one with [New], and Close it.
type Session struct {
	graph   *graph.Graph
	backend Backend
	timeout time.Duration

	closed   atomic.Bool
	closing  sync.Once
	programs programCache
}

// New returns a session for g, which may be empty and grow later.
func New(g *graph.Graph, options ...Option) (*Session, error) {
	if g == nil {
		return nil, invalid("a session needs a graph")
	}
	c, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	s := &Session{graph: g, timeout: time.Duration(c.proto.GetOperationTimeoutInMs()) * time.Millisecond}
	if c.connect != nil {
		s.backend, err = c.connect(g, c.proto)
	} else {
		s.backend, err = newLocal(g, c)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Graph returns the graph that the session runs.
func (s *Session) Graph() *graph.Graph { return s.graph }

// Devices lists the devices that operations can be placed on.
func (s *Session) Devices(ctx context.Context) ([]device.Info, error) { return s.backend.Devices(ctx) }

// Reset drops the variables, tables and queues in the named containers, or in the default one if none is named. Runs
// that wait on a dropped queue fail.
func (s *Session) Reset(ctx context.Context, containers ...string) error {
	if s.closed.Load() {
		return exec.ErrClosed
	}
	return s.backend.Reset(ctx, containers)
}

// Close cancels the runs in flight, waits for them, and frees the session's state. Later runs are Cancelled. Only the
// first call does anything.
func (s *Session) Close() (err error) {
	s.closing.Do(func() {
		s.closed.Store(true)
		err = s.backend.Close()
		s.programs.clear()
	})
	return err
}

// bound applies the timeout of a run, or else the session's.
func (s *Session) bound(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		timeout = s.timeout
	}
	if timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, timeout)
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
