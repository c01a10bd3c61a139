package exec

import (
	"sync"
	"sync/atomic"
)

// A cache recycles objects that are costly to warm up. The first stays for good, so that a lone caller always finds
// it; those that concurrent callers add go when the garbage collector finds them idle. All pass through a pool that is
// local to each processor, so that steady callers write no memory in common.
type cache[T any] struct {
	resident atomic.Pointer[entry[T]]
	pool     sync.Pool
}

type entry[T any] struct {
	value T
	// busy decides who has the resident, which may be in the pool although it was taken directly.
	busy atomic.Bool
	_    [128]byte
}

func (e *entry[T]) take() bool { return e != nil && e.busy.CompareAndSwap(false, true) }

func (c *cache[T]) get(create func() T) *entry[T] {
	for {
		e, _ := c.pool.Get().(*entry[T])
		if e == nil {
			break
		}
		if e.take() {
			return e
		}
	}
	if e := c.resident.Load(); e.take() {
		return e
	}
	e := &entry[T]{value: create()}
	e.busy.Store(true)
	c.resident.CompareAndSwap(nil, e)
	return e
}

func (c *cache[T]) put(e *entry[T]) {
	e.busy.Store(false)
	c.pool.Put(e)
}
