package pool

import (
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
)

// An Instance is a model that is on loan from a pool, with its signatures, functions and variables. What its user
// changes stays for its next user, and no other instance sees it.
type Instance struct {
	// Model may be used until the instance is released.
	*savedmodel.Model

	pool     *Pool
	index    int
	replica  *replica
	state    *session.State // set for the one user who must load the replica
	released bool           // guarded by the pool's lock
}

// Index says which of the pool's instances this is, from 0.
func (in *Instance) Index() int { return in.index }

// Snapshot returns the instance's variables and tables, for [Pool.Replicate]. It copies no variable.
func (in *Instance) Snapshot() (*session.State, error) { return in.Session().State() }

// Unload frees the instance's own state and plans once its present users have released it. Its next user finds it in
// the state that the pool starts instances in.
func (in *Instance) Unload() {
	in.pool.update(func() {
		if s := &in.pool.slots[in.index]; s.replica == in.replica {
			s.replica = nil
		}
	})
}

// Close unloads and releases the instance. Unlike its model's Close, it leaves the pool whole.
func (in *Instance) Close() error {
	in.Unload()
	in.Release()
	return nil
}

// Release returns the instance to its pool. Only the first call does anything.
func (in *Instance) Release() {
	p := in.pool
	p.mu.Lock()
	s := &p.slots[in.index]
	if !in.released {
		in.released = true
		s.users--
		in.replica.users--
		if first := p.waiting.Front(); first != nil {
			p.waiting.Remove(first).(chan *Instance) <- p.enter(in.index)
		}
	}
	unloaded := s.replica != in.replica
	p.mu.Unlock()
	if unloaded {
		p.update(func() {})
	}
}
