package par

import (
	"math"
	"sync/atomic"
	"time"
)

// cacheLine covers the pair of lines that processors fetch together.
const cacheLine = 128

// A loop is the shared state of one call of For. Its items are grouped in chunks, and the chunks in one share for
// each member.
type loop struct {
	team     *Team
	task     Task
	n, grain int // items, and items in a chunk
	maxTake  uint64
	shares   []share
	failure  atomic.Pointer[error]
	_        [cacheLine]byte
	pending  atomic.Int32 // helpers that hold an offer or are working, plus callerParked
	_        [cacheLine]byte
	helpers  []*worker
	done     chan struct{}
	unaided  int // work done since a parked worker was last woken
}

const callerParked = 1 << 30

// A share is a range of chunks: the first in the high half of the word, the end in the low half. Its owner takes from
// the front and the others from the back, which leaves the owner the items that are in its cache.
type share struct {
	span atomic.Uint64
	_    [cacheLine - 8]byte
}

// take removes half of what is left, up to limit chunks.
func (s *share) take(own bool, limit uint64) (lo, hi uint64) {
	for {
		span := s.span.Load()
		lo, hi = span>>32, span&math.MaxUint32
		if lo == hi {
			return lo, hi
		}
		count := min((hi-lo+1)/2, limit)
		if own && s.span.CompareAndSwap(span, span+count<<32) {
			return lo, lo + count
		}
		if !own && s.span.CompareAndSwap(span, span-count) {
			return hi - count, hi
		}
	}
}

func (l *loop) run(n, cost int, task Task) error {
	spare := pool.enter()
	defer pool.leave()

	grain := max((minChunk+cost-1)/cost, n/math.MaxInt32+1)
	chunks := (n-1)/grain + 1
	l.unaided = min(l.unaided+min(n, minWake)*min(cost, minWake/2), minWake)
	want := min(l.team.Workers()-1, spare, max(chunks/max(minShared/2/(grain*cost), 1)-1, 1), chunks-1)
	l.helpers = pool.reserve(l.helpers[:0], want, l.unaided == minWake)
	if len(l.helpers) == 0 {
		return l.team.runAlone(n, cost, task)
	}

	members := len(l.helpers) + 1
	if cap(l.shares) < members {
		l.shares = make([]share, members)
	}
	l.task, l.n, l.grain, l.shares = task, n, grain, l.shares[:members]
	l.maxTake = uint64(max(maxChunk/cost/grain, 1))
	for i := range l.shares {
		lo, hi := uint64(chunks)*uint64(i)/uint64(members), uint64(chunks)*uint64(i+1)/uint64(members)
		l.shares[i].span.Store(lo<<32 | hi)
	}
	l.pending.Store(int32(len(l.helpers)))
	for i, w := range l.helpers {
		if w.offer(l, i+1) {
			l.unaided = 0
		}
	}
	l.work(0)
	l.join()
	l.task = nil
	if l.failure.Load() != nil {
		return *l.failure.Swap(nil)
	}
	return nil
}

// work empties the member's own share, then the others'.
func (l *loop) work(member int) {
	for i := range l.shares {
		s := &l.shares[(member+i)%len(l.shares)]
		for l.failure.Load() == nil {
			lo, hi := s.take(i == 0, l.maxTake)
			if lo == hi {
				break
			}
			err := l.team.Err()
			if err == nil {
				err = runChunk(l.task, member, int(lo)*l.grain, int(min(hi*uint64(l.grain), uint64(l.n))))
			}
			if err != nil {
				l.fail(err)
			}
		}
	}
}

func (l *loop) fail(err error) { l.failure.CompareAndSwap(nil, &err) }

// join withdraws the offers that nobody took and waits for the helpers that did start.
func (l *loop) join() {
	for _, w := range l.helpers {
		if w.withdraw(l) {
			l.pending.Add(-1)
		}
	}
	var start time.Time
	for spins := 1; l.pending.Load() != 0; spins++ {
		pause()
		switch {
		case spins == spinsPerCheck:
			start = time.Now()
		case spins%spinsPerCheck == 0 && time.Since(start) > callerSpin:
			// A helper has probably lost its processor; let it have this one.
			if l.pending.Add(callerParked) != callerParked {
				<-l.done
			}
			return
		}
	}
}

// leave is a helper's last access to the loop.
func (l *loop) leave() {
	if l.pending.Add(-1) == callerParked {
		l.done <- struct{}{}
	}
}
