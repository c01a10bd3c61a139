package caffe2

import (
	"maps"
	"slices"
	"sync"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type config struct {
	root     string
	readOnly bool
	session  []session.Option
}

// An Option configures a workspace.
type Option func(*config)

// WithRootFolder gives the folder in which Save and Load find their databases. They reach nothing outside it, and
// without one they fail with PermissionDenied.
func WithRootFolder(path string) Option { return func(c *config) { c.root, c.readOnly = path, false } }

// WithReadOnlyFolder is [WithRootFolder] for Load alone.
func WithReadOnlyFolder(path string) Option {
	return func(c *config) { c.root, c.readOnly = path, true }
}

// WithSession configures the sessions that run the workspace's nets.
func WithSession(options ...session.Option) Option {
	return func(c *config) { c.session = append(c.session, options...) }
}

// A Workspace holds blobs and nets by name. A blob is empty, or holds a *tensor.Dense, a string or any other Go value.
//
// A workspace is safe for concurrent use, and each read or write of a blob is atomic. It needs no closing.
type Workspace struct {
	config
	parent *Workspace
	// overlay keeps writes from reaching the parent, whose blobs are then constants.
	overlay  bool
	counters *counters

	mu sync.RWMutex
	// The tensors are never changed, so they can be read without the lock.
	blobs map[string]any
	nets  map[string]*Net
}

// NewWorkspace returns an empty workspace.
func NewWorkspace(options ...Option) *Workspace {
	w := &Workspace{counters: &counters{}, blobs: map[string]any{}}
	for _, apply := range options {
		apply(&w.config)
	}
	return w
}

// NewChild returns a workspace with w's options and counters that sees w's blobs. Writing one of those changes it in w;
// new blobs and nets belong to the child.
func (w *Workspace) NewChild() *Workspace {
	return &Workspace{config: w.config, parent: w, counters: w.counters, blobs: map[string]any{}}
}

func (w *Workspace) newOverlay() *Workspace {
	child := w.NewChild()
	child.overlay = true
	return child
}

// RootFolder returns the folder for Save and Load, or "" if there is none.
func (w *Workspace) RootFolder() string { return w.root }

// Reset removes the workspace's own blobs and nets.
func (w *Workspace) Reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.blobs)
	clear(w.nets)
}

// find returns a blob's value and the workspace that has it, which is nil if none does.
func (w *Workspace) find(name string) (any, *Workspace) {
	for ; w != nil; w = w.parent {
		w.mu.RLock()
		value, ok := w.blobs[name]
		w.mu.RUnlock()
		if ok {
			return value, w
		}
	}
	return nil, nil
}

func (w *Workspace) noBlob(name string) error {
	return status.Errorf(status.NotFound, "there is no blob %q%s", name, suggest.Hint(name, slices.Values(w.Blobs())))
}

// get returns a blob's value without copying it.
func (w *Workspace) get(name string) (any, error) {
	value, owner := w.find(name)
	if owner == nil {
		return nil, w.noBlob(name)
	}
	return value, nil
}

// tensor returns a blob's tensor without copying it. An empty blob is NotFound.
func (w *Workspace) tensor(name string) (*tensor.Dense, error) {
	value, err := w.get(name)
	if err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case *tensor.Dense:
		return v, nil
	case nil:
		return nil, status.Errorf(status.NotFound, "blob %q is empty", name)
	}
	return nil, status.Errorf(status.InvalidArgument, "blob %q holds a %T, not a tensor", name, value)
}

// set takes over value.
func (w *Workspace) set(name string, value any) {
	_, owner := w.find(name)
	for v := w; v != owner; v = v.parent {
		if v.overlay {
			owner = v
			break
		}
	}
	if owner == nil {
		owner = w
	}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	owner.blobs[name] = value
}

// CreateBlob adds an empty blob, unless there is one of that name.
func (w *Workspace) CreateBlob(name string) {
	if w.parent.Has(name) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.blobs[name]; !ok {
		w.blobs[name] = nil
	}
}

// copied returns a tensor's clone, and any other value as it is.
func copied(value any) (any, error) {
	t, ok := value.(*tensor.Dense)
	if !ok {
		return value, nil
	}
	if t == nil {
		return nil, status.Errorf(status.InvalidArgument, "the tensor is nil")
	}
	return t.Clone()
}

// Feed stores a value in a blob, which it creates if need be. A tensor is copied.
func (w *Workspace) Feed(name string, value any) error {
	value, err := copied(value)
	if err != nil {
		return status.Wrapf(err, "blob %q", name)
	}
	w.set(name, value)
	return nil
}

// Fetch returns a blob's value, which is nil if it is empty. A tensor is copied.
func (w *Workspace) Fetch(name string) (any, error) {
	value, err := w.get(name)
	if err != nil {
		return nil, err
	}
	return copied(value)
}

// FetchTensor returns a copy of a blob's tensor.
func (w *Workspace) FetchTensor(name string) (*tensor.Dense, error) {
	t, err := w.tensor(name)
	if err != nil {
		return nil, err
	}
	return t.Clone()
}

// Has reports whether the workspace or an ancestor has a blob.
func (w *Workspace) Has(name string) bool {
	_, owner := w.find(name)
	return owner != nil
}

// LocalBlobs returns the sorted names of the workspace's own blobs.
func (w *Workspace) LocalBlobs() []string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Sorted(maps.Keys(w.blobs))
}

// Blobs returns the sorted names of the blobs of the workspace and its ancestors.
func (w *Workspace) Blobs() []string {
	var names []string
	for ; w != nil; w = w.parent {
		names = append(names, w.LocalBlobs()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// RemoveBlob removes one of the workspace's own blobs, and reports whether there was one.
func (w *Workspace) RemoveBlob(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, ok := w.blobs[name]
	delete(w.blobs, name)
	return ok
}

// ResetBlob empties a blob.
func (w *Workspace) ResetBlob(name string) error {
	if !w.Has(name) {
		return w.noBlob(name)
	}
	w.set(name, nil)
	return nil
}

// BlobSize returns the bytes of a blob's tensor or string, and zero for any other value.
func (w *Workspace) BlobSize(name string) (int, error) {
	value, err := w.get(name)
	size := 0
	switch v := value.(type) {
	case string:
		size = len(v)
	case *tensor.Dense:
		if size = len(v.Bytes()); v.DType() == tensor.String {
			for _, s := range tensor.MustData[string](v) {
				size += len(s)
			}
		}
	}
	return size, err
}
