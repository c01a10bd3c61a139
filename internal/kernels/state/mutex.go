package state

import (
	"cmp"
	"sync"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A mutex is held while its channel is full, so that waiting for it can be cancelled.
type mutex chan struct{}

// A lock is one acquisition of a mutex. It is a resource of its run too, so a run that fails still releases it.
type lock struct {
	mutex  mutex
	handle *tensor.Handle
	once   sync.Once
}

// TypeName implements [tensor.Boxed].
func (*lock) TypeName() string { return "tensorflow::Mutex::SharedLockReleaser" }

// Encode implements [tensor.Boxed]. A lock means nothing outside its process, so only its type is written.
func (l *lock) Encode() *tfpb.VariantTensorDataProto {
	return &tfpb.VariantTensorDataProto{TypeName: l.TypeName()}
}

// Close releases the mutex.
func (l *lock) Close() error {
	l.once.Do(func() { <-l.mutex })
	return nil
}

func newMutex(n *kernel.Node) (kernel.Func, error) {
	h := tensor.Handle{
		Device:    n.Device,
		Container: cmp.Or(n.String("container"), invoke.DefaultContainer),
		Name:      cmp.Or(n.String("shared_name"), n.Name),
		Type:      "tensorflow::Mutex",
	}
	return func(c *kernel.Call) error {
		h := h
		if h.Name == AnonymousName {
			h.Name, h.Object = c.UniqueName("_AnonymousMutex"), make(mutex, 1)
		}
		return c.SetHandle(0, &h)
	}, nil
}

func mutexLock(c *kernel.Call) error {
	h, err := c.Handle(0)
	if err != nil {
		return err
	}
	m, err := kernel.Find(c, h, func() (mutex, error) { return make(mutex, 1), nil })
	if err != nil {
		return err
	}
	select {
	case m <- struct{}{}:
	case <-c.Context().Done():
		return status.Wrapf(c.Context().Err(), "waiting for mutex %q", h.Name)
	}
	held := &lock{mutex: m, handle: c.StepHandle("MutexLock", "")}
	if _, err := kernel.Find(c, held.handle, func() (*lock, error) { return held, nil }); err != nil {
		return cmp.Or(held.Close(), err)
	}
	return kernel.SetScalar(c, 0, tensor.Box{Value: held})
}

func consumeMutexLock(c *kernel.Call) error {
	box, err := args.Scalar[tensor.Box](c.In(0), "mutex_lock")
	if err != nil {
		return err
	}
	held, ok := box.Value.(*lock)
	if !ok {
		return args.Invalid("mutex_lock must come from MutexLock, but is %v", box)
	}
	c.Delete(held.handle)
	return held.Close()
}
