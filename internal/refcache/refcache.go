// Package refcache keeps a bounded number of values that must be closed, and closes none while it is in use.
package refcache

import (
	"io"
	"sync"
	"sync/atomic"
)

// Capacity is the most values that a cache keeps.
const Capacity = 1024

// A Cache maps keys to values. The zero value is empty and ready, and it is safe for concurrent use.
type Cache[V io.Closer] struct {
	last    atomic.Pointer[Entry[V]] // spares a caller who repeats a key the lock and the hash
	mu      sync.Mutex
	entries map[string]*Entry[V]
	clock   uint64
}

// An Entry is a value that stays open until it is released.
type Entry[V io.Closer] struct {
	Value V
	key   string
	users atomic.Int64 // the cache is one
	used  uint64       // the cache's clock
}

// Release ends one use of the entry.
func (e *Entry[V]) Release() {
	if e.users.Add(-1) == 0 {
		_ = e.Value.Close() // Nobody is left to tell.
	}
}

func (e *Entry[V]) hold() bool {
	for {
		if n := e.users.Load(); n == 0 || e.users.CompareAndSwap(n, n+1) {
			return n > 0
		}
	}
}

// Acquire returns the entry for key, which the caller releases. If there is none, it calls create, without a lock, and
// makes room by dropping the entry that has gone unused the longest.
func (c *Cache[V]) Acquire(key []byte, create func() (V, error)) (*Entry[V], error) {
	if e := c.last.Load(); e != nil && e.key == string(key) && e.hold() {
		return e, nil
	}
	c.mu.Lock()
	e := c.use(c.entries[string(key)])
	c.mu.Unlock()
	if e != nil {
		return e, nil
	}
	value, err := create()
	if err != nil {
		return nil, err
	}
	e = &Entry[V]{Value: value, key: string(key)}
	e.users.Store(1)
	held, dropped := c.add(e)
	if dropped != nil {
		dropped.Release()
	}
	return held, nil
}

// use holds e, if it is not nil, for a caller that has the lock.
func (c *Cache[V]) use(e *Entry[V]) *Entry[V] {
	if e != nil {
		c.clock++
		e.used = c.clock
		e.users.Add(1)
		c.last.Store(e)
	}
	return e
}

func (c *Cache[V]) add(e *Entry[V]) (held, dropped *Entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if rival := c.use(c.entries[e.key]); rival != nil {
		return rival, e
	}
	if len(c.entries) == Capacity {
		for _, other := range c.entries {
			if dropped == nil || other.used < dropped.used {
				dropped = other
			}
		}
		delete(c.entries, dropped.key)
	}
	if c.entries == nil {
		c.entries = map[string]*Entry[V]{}
	}
	c.entries[e.key] = e
	return c.use(e), dropped
}

// Clear drops every entry. Those in use are closed when they are released.
func (c *Cache[V]) Clear() {
	c.mu.Lock()
	entries := c.entries
	c.entries = nil
	c.last.Store(nil)
	c.mu.Unlock()
	for _, e := range entries {
		e.Release()
	}
}
