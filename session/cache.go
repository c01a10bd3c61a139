package session

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/graph"
)

// maxPrograms bounds the signatures that Run remembers. State is not in programs, so forgetting one costs only time.
const maxPrograms = 256

// A programCache holds the programs of the signatures that Run has seen. Readers take no lock.
type programCache struct {
	mu      sync.Mutex
	entries atomic.Pointer[map[string]*cached]
	order   []string // a queue, from which entries that were used get a second chance
}

type cached struct {
	program Program
	used    atomic.Bool
	// users counts the cache itself and the runs in flight, if the program has anything to close.
	users   atomic.Int64
	counted bool
}

func (e *cached) hold() bool {
	if !e.used.Load() {
		e.used.Store(true)
	}
	for e.counted {
		if n := e.users.Load(); n == 0 || e.users.CompareAndSwap(n, n+1) {
			return n > 0
		}
	}
	return true
}

func (e *cached) release() {
	if e.counted && e.users.Add(-1) == 0 {
		_ = e.program.Close() // A backend frees what is left when it closes.
	}
}

func appendKey(key []byte, s Signature) []byte {
	for _, list := range [...][]graph.Tensor{s.Feeds, s.Fetches} {
		key = binary.AppendUvarint(key, uint64(len(list)))
		for _, t := range list {
			key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(t.Op.ID())), uint64(t.Index))
		}
	}
	for _, op := range s.Targets {
		key = binary.AppendUvarint(key, uint64(op.ID()))
	}
	return key
}

func (c *programCache) load() map[string]*cached {
	if entries := c.entries.Load(); entries != nil {
		return *entries
	}
	return nil
}

// acquire returns the program for a signature. The caller releases it.
func (c *programCache) acquire(ctx context.Context, backend Backend, s Signature) (*cached, error) {
	var buffer [128]byte
	key := appendKey(buffer[:0], s)
	if e := c.load()[string(key)]; e != nil && e.hold() {
		return e, nil
	}
	program, err := backend.Prepare(ctx, s.clone())
	if err != nil {
		return nil, err
	}
	_, isLocal := program.(localProgram)
	e := &cached{program: program, counted: !isLocal}
	e.users.Store(1)
	held, dropped := c.add(string(key), e)
	if dropped != nil {
		dropped.release()
	}
	return held, nil
}

// add stores e unless its key is taken. It returns the entry to use, held, and any that the cache has let go of.
func (c *programCache) add(key string, e *cached) (held, dropped *cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.load()[key]; other != nil && other.hold() {
		return other, e
	}
	entries := map[string]*cached{key: e}
	maps.Copy(entries, c.load())
	for len(c.order) == maxPrograms {
		oldest := c.order[0]
		if c.order = c.order[1:]; entries[oldest].used.Swap(false) {
			c.order = append(c.order, oldest)
		} else {
			dropped = entries[oldest]
			delete(entries, oldest)
		}
	}
	e.hold()
	c.order = append(c.order, key)
	c.entries.Store(&entries)
	return e, dropped
}

func (c *programCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Store(nil)
	c.order = nil
}

func (s Signature) clone() Signature {
	return Signature{slices.Clone(s.Feeds), slices.Clone(s.Fetches), slices.Clone(s.Targets), maps.Clone(s.Connections)}
}
