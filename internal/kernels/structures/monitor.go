package structures

import (
	"slices"
	"sync"

	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
)

// A monitor is the lock of a resource that ops wait on. Unlike with a [sync.Cond], a wait ends with its run.
type monitor struct {
	sync.Mutex
	changed chan struct{} // nil while nobody waits
	dropped bool
}

// Unlock wakes the waiters too, since what they wait for may have come about.
func (m *monitor) Unlock() {
	m.notify()
	m.Mutex.Unlock()
}

func (m *monitor) notify() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Close ends every wait, when the resource's container drops it.
func (m *monitor) Close() error {
	m.Lock()
	defer m.Unlock()
	m.dropped = true
	return nil
}

// await gives up the lock until ready, which is called with the lock held, is true.
func (m *monitor) await(c *kernel.Call, ready func() bool) error {
	// Only before the first sleep can this op have changed anything. Waking others after that would never end.
	for first := true; !ready(); first = false {
		if m.dropped {
			return status.Errorf(status.Cancelled, "the resource was deleted while the op waited for it")
		}
		if first {
			m.notify()
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Mutex.Unlock()
		select {
		case <-changed:
		case <-c.Context().Done():
		}
		m.Lock()
		if err := c.Context().Err(); err != nil {
			return status.Wrapf(err, "the op was waiting")
		}
	}
	return nil
}

// A line serves the ops that wait on a monitor in the order of their arrival.
type line []*kernel.Call

// serve calls f once the ops ahead of c are done. The caller holds m's lock.
func (l *line) serve(c *kernel.Call, m *monitor, f func() error) error {
	*l = append(*l, c)
	defer func() { *l = slices.DeleteFunc(*l, func(waiter *kernel.Call) bool { return waiter == c }) }()
	if err := m.await(c, func() bool { return (*l)[0] == c }); err != nil {
		return err
	}
	return f()
}
