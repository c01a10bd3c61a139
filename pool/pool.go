// Package pool runs many isolated instances of a model in one process, with one copy of its weights.
//
// A model is loaded once. An instance is made from it on first use, and shares every variable and table with the others
// until it writes to one. [Pool.Acquire] lends the least busy instance, and waits in a bounded queue when all are full.
package pool

import (
	"container/list"
	"context"
	"errors"
	"sync"

	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var (
	// ErrFull is the error of an [Pool.Acquire] that finds the queue full. Its code is ResourceExhausted.
	ErrFull = status.Errorf(status.ResourceExhausted, "every instance of the model is busy, and its queue is full")

	errClosed = status.Errorf(status.Cancelled, "the pool has been closed")
)

// A Pool is the instances of one model. It is safe for concurrent use. The caller must close it.
type Pool struct {
	template *savedmodel.Model // never runs
	config   *config

	mu       sync.Mutex
	state    *session.State // that an instance starts in; nil once closed
	slots    []slot
	waiting  list.List // of chan *Instance, oldest first
	replicas map[*replica]struct{}
}

// A slot is the place of one instance.
type slot struct {
	users   int
	replica *replica // nil while unloaded
}

// A replica is one life of an instance, from its first use until it is unloaded and its last user has left.
type replica struct {
	users int
	ready chan struct{} // closed once model or err is set
	model *savedmodel.Model
	err   error
}

// New returns a pool whose instances start in the present state of m. It takes m over, even if it fails.
func New(m *savedmodel.Model, options ...Option) (*Pool, error) {
	if m == nil {
		return nil, invalid("the model is nil")
	}
	c, err := newConfig(options)
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return newPool(m, c)
}

func newPool(m *savedmodel.Model, c *config) (*Pool, error) {
	state, err := m.Session().State()
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return &Pool{template: m, config: c, state: state, slots: make([]slot, c.instances), replicas: map[*replica]struct{}{}}, nil
}

// SignatureKeys is [savedmodel.Model.SignatureKeys].
func (p *Pool) SignatureKeys() []string { return p.template.SignatureKeys() }

// Signature is [savedmodel.Model.Signature]. The result holds for every instance.
func (p *Pool) Signature(key string) (*savedmodel.Signature, error) { return p.template.Signature(key) }

// Acquire lends the instance with the fewest users, and among those one that is already loaded. When all are full it
// waits its turn until ctx ends, or returns [ErrFull] at once. The caller must release the instance.
func (p *Pool) Acquire(ctx context.Context) (*Instance, error) {
	in, err := p.reserve(ctx)
	if err != nil {
		return nil, err
	}
	if r := in.replica; in.state != nil {
		// Other users may be waiting for this instance, so its loading does not end with one caller's context.
		model, err := p.template.Replicate(context.WithoutCancel(ctx), in.state)
		r.model, r.err, in.state = model, err, nil
		close(r.ready)
	}
	select {
	case <-in.replica.ready:
		if err = in.replica.err; err == nil {
			in.Model = in.replica.model
			return in, nil
		}
		in.Unload()
	case <-ctx.Done():
		err = status.Convert(ctx.Err())
	}
	in.Release()
	return nil, err
}

// reserve returns a place in an instance, which may not be loaded yet.
func (p *Pool) reserve(ctx context.Context) (*Instance, error) {
	if err := ctx.Err(); err != nil {
		return nil, status.Convert(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state == nil {
		return nil, errClosed
	}
	if i := p.leastBusy(); p.slots[i].users < p.config.concurrency {
		return p.enter(i), nil
	}
	if p.waiting.Len() >= p.config.queue {
		return nil, ErrFull
	}
	turn := make(chan *Instance, 1)
	place := p.waiting.PushBack(turn)
	var in *Instance
	p.mu.Unlock()
	select {
	case in = <-turn:
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.waiting.Remove(place)
	if in == nil && len(turn) > 0 { // The turn came just as the context ended.
		in = <-turn
	}
	switch {
	case in != nil:
		return in, nil
	case p.state == nil:
		return nil, errClosed
	}
	return nil, status.Convert(ctx.Err())
}

func (p *Pool) leastBusy() int {
	best := 0
	for i, s := range p.slots {
		if b := p.slots[best]; s.users < b.users || s.users == b.users && b.replica == nil && s.replica != nil {
			best = i
		}
	}
	return best
}

// enter takes a place in slot i. The caller holds the lock.
func (p *Pool) enter(i int) *Instance {
	s, in := &p.slots[i], &Instance{pool: p, index: i}
	if s.replica == nil {
		s.replica, in.state = &replica{ready: make(chan struct{})}, p.state
		p.replicas[s.replica] = struct{}{}
	}
	s.users++
	s.replica.users++
	in.replica = s.replica
	return in
}

// Do calls f with an instance, which it releases afterwards. If f panics or fails with Internal, the instance's state
// is in doubt, so it is unloaded too.
func (p *Pool) Do(ctx context.Context, f func(*Instance) error) error {
	in, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	sound := false
	defer func() {
		if !sound {
			in.Unload()
		}
		in.Release()
	}()
	err = f(in)
	sound = !errors.Is(err, status.Internal)
	return err
}

// Call is [savedmodel.Model.Call] on the least busy instance.
func (p *Pool) Call(ctx context.Context, key string, inputs map[string]*tensor.Dense) (
	outputs map[string]*tensor.Dense, err error,
) {
	err = p.Do(ctx, func(in *Instance) error {
		outputs, err = in.Call(ctx, key, inputs)
		return err
	})
	return outputs, err
}

// Replicate unloads every instance, and has them start in the given state from now on. See [Instance.Snapshot]. Whoever
// holds an instance meanwhile goes on with its old state, which is lost when they release it.
func (p *Pool) Replicate(state *session.State) error {
	// This checks the state, and frees the template's hold on the old weights.
	if err := p.template.Session().SetState(state); err != nil {
		return err
	}
	p.update(func() {
		if p.state != nil {
			p.state = state
		}
		p.unloadAll()
	})
	return nil
}

// Unload is [Instance.Unload] for every instance.
func (p *Pool) Unload() { p.update(p.unloadAll) }

func (p *Pool) unloadAll() {
	for i := range p.slots {
		p.slots[i].replica = nil
	}
}

// update makes a change under the lock, and then closes the replicas that are neither in a slot nor in use.
func (p *Pool) update(change func()) {
	var unused []*replica
	p.mu.Lock()
	change()
	if len(p.replicas) > 0 {
		kept := map[*replica]bool{}
		for _, s := range p.slots {
			kept[s.replica] = true
		}
		for r := range p.replicas {
			if r.users == 0 && !kept[r] {
				unused = append(unused, r)
				delete(p.replicas, r)
			}
		}
	}
	p.mu.Unlock()
	for _, r := range unused {
		_ = r.close() // A local session always closes.
	}
}

func (r *replica) close() error {
	if <-r.ready; r.model == nil {
		return nil
	}
	return r.model.Close()
}

// Stats is a pool at one moment.
type Stats struct {
	// Loaded counts the instances that hold a state, Busy those that are lent (once for each user), and Waiting the
	// callers in the queue.
	Loaded, Busy, Waiting int
}

// Stats returns what the pool is doing.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := Stats{Waiting: p.waiting.Len()}
	for _, s := range p.slots {
		if stats.Busy += s.users; s.replica != nil {
			stats.Loaded++
		}
	}
	return stats
}

// Close ends the calls that wait or run with Cancelled, and frees the model.
func (p *Pool) Close() error {
	p.mu.Lock()
	replicas, closed := p.replicas, p.state == nil
	p.state, p.replicas = nil, nil
	p.unloadAll()
	for p.waiting.Len() > 0 {
		close(p.waiting.Remove(p.waiting.Front()).(chan *Instance))
	}
	p.mu.Unlock()
	if closed {
		return nil
	}
	var errs []error
	for r := range replicas {
		errs = append(errs, r.close())
	}
	if p.config.source != nil {
		errs = append(errs, p.config.source.Close())
	}
	return errors.Join(append(errs, p.template.Close())...)
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
