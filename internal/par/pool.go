package par

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	workerSpin    = 400 * time.Microsecond // spans the serial steps between two loops of a run
	yieldEvery    = 50 * time.Microsecond  // bounds how long a spinning worker keeps other goroutines waiting
	callerSpin    = 300 * time.Microsecond
	spinsPerCheck = 64 // spins between looks at the clock
)

var pool workerPool

type workerPool struct {
	procs   atomic.Int32 // GOMAXPROCS when last read
	workers atomic.Pointer[[]*worker]
	growing sync.Mutex
	_       [cacheLine]byte
	callers atomic.Int32 // goroutines inside a shared loop
	_       [cacheLine]byte
}

// resize makes room for procs-1 workers. Their goroutines start on first use.
func (p *workerPool) resize(procs int) {
	if int(p.procs.Load()) == procs {
		return
	}
	p.growing.Lock()
	defer p.growing.Unlock()
	var workers []*worker
	if old := p.workers.Load(); old != nil {
		workers = *old
	}
	for len(workers) < procs-1 {
		w := &worker{wake: make(chan struct{}, 1)}
		w.parked.Store(true)
		workers = append(workers, w)
	}
	p.workers.Store(&workers)
	p.procs.Store(int32(procs))
}

// enter counts a caller in and returns the number of processors that callers leave to workers.
func (p *workerPool) enter() int { return int(p.procs.Load() - p.callers.Add(1)) }

func (p *workerPool) leave() { p.callers.Add(-1) }

// reserve appends up to want free workers to list, parked ones only if wake is set. All callers draw on the same
// first few workers, so that callers and workers together do not outnumber the processors.
func (p *workerPool) reserve(list []*worker, want int, wake bool) []*worker {
	workers := *p.workers.Load()
	spare := min(max(int(p.procs.Load()-p.callers.Load()), 0), len(workers))
	for _, w := range workers[:spare] {
		if len(list) >= want {
			break
		}
		if (wake || !w.parked.Load()) && w.taken.CompareAndSwap(false, true) {
			list = append(list, w)
		}
	}
	return list
}

// A worker is reserved by a caller, then offered a loop. Whoever removes the offer, the worker by accepting it or the
// caller by withdrawing it, ends the reservation.
type worker struct {
	offered atomic.Pointer[loop]
	member  int
	_       [cacheLine]byte
	taken   atomic.Bool
	parked  atomic.Bool
	start   sync.Once
	wake    chan struct{}
	_       [cacheLine]byte
}

// offer invites a reserved worker into l, and reports whether it had to be woken.
func (w *worker) offer(l *loop, member int) bool {
	w.member = member
	w.offered.Store(l)
	if !w.parked.Load() || !w.parked.CompareAndSwap(true, false) {
		return false
	}
	w.start.Do(func() { go w.serve() })
	w.wake <- struct{}{}
	return true
}

// withdraw takes back the offer of l, unless the worker has accepted it.
func (w *worker) withdraw(l *loop) bool {
	if w.offered.Load() != l || !w.offered.CompareAndSwap(l, nil) {
		return false
	}
	w.taken.Store(false)
	return true
}

func (w *worker) serve() {
	for range w.wake {
		for {
			for l := w.spin(); l != nil; l = w.spin() {
				l.work(w.member)
				w.taken.Store(false)
				l.leave()
			}
			// An offer made just before parked is set sends no wake-up, so look once more.
			w.parked.Store(true)
			if w.offered.Load() == nil || !w.parked.CompareAndSwap(true, false) {
				break
			}
		}
	}
}

// spin accepts the next offer, or returns nil if none comes soon.
func (w *worker) spin() *loop {
	var start time.Time
	nextYield := yieldEvery
	for spins := 1; ; spins++ {
		if l := w.offered.Load(); l != nil && w.offered.CompareAndSwap(l, nil) {
			return l
		}
		pause()
		if spins%spinsPerCheck != 0 {
			continue
		}
		if spins == spinsPerCheck {
			start = time.Now()
		}
		switch waited := time.Since(start); {
		case waited > workerSpin || pool.callers.Load() >= pool.procs.Load():
			return nil
		case waited > nextYield:
			nextYield = waited + yieldEvery
			runtime.Gosched()
		}
	}
}
