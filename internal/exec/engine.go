package exec

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/status"
)

// Options configure an [Engine].
type Options struct {
	Env invoke.Env
	// Threads bounds the workers of one run. Zero means GOMAXPROCS.
	Threads int
	// RunMemory, when positive, bounds the bytes of one run's temporaries.
	RunMemory int
	// Skip names the optimisation passes to leave out.
	Skip []string
	// Place may be nil.
	Place ir.Placer
	// State, if not nil, is where kernels keep theirs, so that engines for parts of one graph can share it.
	State *sync.Map
	// Poison fills fresh outputs with NaNs and checks shapes against those inferred, for tests of kernels.
	Poison bool
}

// An Engine runs programs on one graph. It is safe for concurrent use.
type Engine struct {
	graph   *graph.Graph
	options Options
	state   sync.Map // of kernels, by node, unless the options give another place

	closed   atomic.Bool
	lifetime context.Context
	cancel   context.CancelFunc

	runners   cache[*runner]
	shards    [8]shard
	nextShard atomic.Uint32
}

// A shard counts some of the runs in flight. One counter for all would be the only memory that concurrent runs write
// in common.
type shard struct {
	runs atomic.Int64
	_    [120]byte
}

// New returns an engine for g.
func New(g *graph.Graph, options Options) *Engine {
	e := &Engine{graph: g, options: options}
	e.options.State = cmp.Or(options.State, &e.state)
	e.lifetime, e.cancel = context.WithCancel(context.Background())
	return e
}

func (e *Engine) newRunner() *runner {
	r := &runner{engine: e, shard: &e.shards[e.nextShard.Add(1)%uint32(len(e.shards))]}
	r.Env, r.Arena.Limit, r.Arena.Poison = &e.options.Env, e.options.RunMemory, e.options.Poison
	return r
}

// admit counts a run as in flight, unless the engine is closed.
func (r *runner) admit() error {
	if r.shard.runs.Add(1); r.engine.closed.Load() {
		r.leave()
		return ErrClosed
	}
	return nil
}

func (r *runner) leave() { r.shard.runs.Add(-1) }

// ErrClosed is the error of a run that starts after [Engine.Close].
var ErrClosed error = closedError{}

type closedError struct{}

func (closedError) Error() string { return "the session has been closed" }
func (closedError) Unwrap() error { return status.Cancelled }

// Close cancels the runs in flight, waits for them, and refuses all later ones.
func (e *Engine) Close() {
	e.closed.Store(true)
	e.cancel()
	for i := range e.shards {
		for pause := 10 * time.Microsecond; e.shards[i].runs.Load() > 0; pause = min(2*pause, time.Millisecond) {
			time.Sleep(pause)
		}
	}
	e.runners.resident.Store(nil)
	e.state.Clear()
}

// Held returns the bytes that the engine keeps for the temporaries of its next run.
func (e *Engine) Held() int {
	held := e.runners.resident.Load()
	if !held.take() {
		return 0
	}
	defer held.busy.Store(false)
	return held.value.Arena.Held()
}
