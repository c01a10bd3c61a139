// Package par runs loops on the process's one pool of workers.
//
// The goroutine that calls [Team.For] works too, and takes over the share of any worker that is late, so it never
// waits for one that has not started. Workers spin briefly between loops and then park.
package par

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/status"
)

// Durations of work, in the nanoseconds that callers estimate.
const (
	minShared = 4_000     // below this, handing work over costs more than it saves
	minChunk  = 1_000     // the least work worth an atomic operation
	maxChunk  = 1_000_000 // the most work between two polls for cancellation
	minWake   = 50_000    // the work that pays for waking a parked thread
)

// A Task is the body of a loop.
type Task interface {
	// Run handles the items in [lo, hi). No two calls of one loop that overlap in time have the same worker index.
	Run(worker, lo, hi int)
}

// Func makes a Task of a function.
type Func func(worker, lo, hi int)

// Run calls f.
func (f Func) Run(worker, lo, hi int) { f(worker, lo, hi) }

// A Team is one run's claim on the pool: a context and a limit on workers. The zero value has no deadline and may use
// every processor. A Team must not be copied after use.
type Team struct {
	ctx     context.Context
	limit   int
	workers atomic.Int32 // 0 until first needed, because reading GOMAXPROCS takes a lock
	busy    atomic.Bool  // whether loop is in use
	loop    *loop
}

// Reset prepares the team for a run that ends with ctx and uses at most limit workers, the caller included. A limit
// of 0 means GOMAXPROCS. No loop may be running.
func (t *Team) Reset(ctx context.Context, limit int) {
	t.ctx, t.limit = ctx, limit
	if t.workers.Load() != 0 {
		t.workers.Store(0)
	}
}

// Workers returns a bound on the worker indices that tasks see. It does not change until the next Reset.
func (t *Team) Workers() int {
	if t.limit == 1 {
		return 1
	}
	if n := t.workers.Load(); n != 0 {
		return int(n)
	}
	n := runtime.GOMAXPROCS(0)
	pool.resize(n)
	if t.limit > 0 {
		n = min(n, t.limit)
	}
	t.workers.CompareAndSwap(0, int32(n))
	return int(t.workers.Load())
}

// Err returns a coded error once the team's context has ended.
func (t *Team) Err() error {
	if t.ctx == nil {
		return nil
	}
	if err := t.ctx.Err(); err != nil {
		return status.Convert(err)
	}
	return nil
}

// For runs task over the items [0, n), each of which takes roughly cost nanoseconds, and returns when all are done.
// It stops early if the context ends or the task panics; a panic becomes an Internal error.
//
// Successive loops of one length tend to give each worker the same items. Short loops, and loops started while
// another of this team is running, stay on the calling goroutine as worker 0.
func (t *Team) For(n, cost int, task Task) error {
	if n <= 0 {
		return nil
	}
	cost = min(max(cost, 1), maxChunk)
	if n < minShared && n*cost < minShared {
		return runChunk(task, 0, 0, n)
	}
	if n == 1 || t.Workers() == 1 || !t.busy.CompareAndSwap(false, true) {
		return t.runAlone(n, cost, task)
	}
	defer t.busy.Store(false)
	if t.loop == nil {
		t.loop = &loop{team: t, done: make(chan struct{}, 1)}
	}
	return t.loop.run(n, cost, task)
}

func (t *Team) runAlone(n, cost int, task Task) error {
	for lo := 0; lo < n; {
		if err := t.Err(); err != nil {
			return err
		}
		hi := lo + min(maxChunk/cost, n-lo)
		if err := runChunk(task, 0, lo, hi); err != nil {
			return err
		}
		lo = hi
	}
	return nil
}

func runChunk(task Task, worker, lo, hi int) (err error) {
	defer func() {
		if r := recover(); r != nil {
			if err = Abandoned(r); err == nil {
				err = status.Errorf(status.Internal, "panic in a parallel task: %v", r)
			}
		}
	}()
	task.Run(worker, lo, hi)
	return nil
}
