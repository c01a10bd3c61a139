package rendezvous

import (
	"context"
	"sync"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Table holds the values that one step sends on one task. A nil value is a dead one. The zero Table is ready.
type Table struct {
	mu    sync.Mutex
	slots map[string]*slot
	err   error
}

// A slot is made by whichever side comes first.
type slot struct {
	ready       chan struct{}
	sent, taken bool
	value       *tensor.Dense
	err         error
}

func (t *Table) slot(key string) *slot {
	if t.slots == nil {
		t.slots = map[string]*slot{}
	}
	if t.slots[key] == nil {
		t.slots[key] = &slot{ready: make(chan struct{})}
	}
	return t.slots[key]
}

// Put leaves a value for [Table.Take]. It does not wait.
func (t *Table) Put(key string, value *tensor.Dense) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return t.err
	}
	s := t.slot(key)
	if s.sent {
		return status.Errorf(status.Aborted, "%q was sent twice", key)
	}
	s.sent, s.value = true, value
	if close(s.ready); s.taken {
		delete(t.slots, key)
	}
	return nil
}

// Take waits for a value, and removes it.
func (t *Table) Take(ctx context.Context, key string) (*tensor.Dense, error) {
	s, err := t.claim(key)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.ready:
		return s.value, s.err
	case <-ctx.Done():
		return nil, status.Convert(context.Cause(ctx))
	}
}

func (t *Table) claim(key string) (*slot, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return nil, t.err
	}
	s := t.slot(key)
	if s.taken {
		return nil, status.Errorf(status.Aborted, "%q was received twice", key)
	}
	if s.taken = true; s.sent {
		delete(t.slots, key)
	}
	return s, nil
}

// Abort drops the values, and makes all who wait or come later fail with the first error that it is given.
func (t *Table) Abort(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return
	}
	for _, s := range t.slots {
		if !s.sent {
			s.err = err
			close(s.ready)
		}
	}
	t.slots, t.err = nil, err
}
