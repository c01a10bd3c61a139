package invoke

import (
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync"
)

const (
	// DefaultContainer holds the resources that name no container.
	DefaultContainer = "localhost"
	// StepContainer is the container in the handles of resources that last for one run.
	StepContainer = "__per_step"
)

// A Name identifies a resource.
type Name struct{ Container, Name string }

// NameOf returns the name of a resource, in the default container if container is empty.
func NameOf(container, name string) Name {
	if container == "" {
		container = DefaultContainer
	}
	return Name{container, name}
}

// Resources holds variables, tables and queues by name. One that is an [io.Closer] is closed when it is dropped.
// The zero value is empty and ready.
type Resources struct {
	mu      sync.RWMutex
	objects map[Name]any
	unnamed int
}

// Get returns a resource, or nil.
func (r *Resources) Get(name Name) any {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.objects[name]
}

// GetOrAdd returns the resource of that name, which is object if there was none.
func (r *Resources) GetOrAdd(name Name, object any) any {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found, ok := r.objects[name]; ok {
		return found
	}
	if r.objects == nil {
		r.objects = map[Name]any{}
	}
	r.objects[name] = object
	return object
}

// Unique returns a name that starts with prefix and that it has not returned before.
func (r *Resources) Unique(prefix string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unnamed++
	return prefix + "_" + strconv.Itoa(r.unnamed)
}

// Delete drops a resource and reports whether there was one.
func (r *Resources) Delete(name Name) bool {
	r.mu.Lock()
	object, ok := r.objects[name]
	delete(r.objects, name)
	r.mu.Unlock()
	if closer, ok := object.(io.Closer); ok {
		_ = closer.Close() // The resource is gone either way, and nobody could act on the error.
	}
	return ok
}

// All returns the resources held at the time of the call.
func (r *Resources) All() iter.Seq2[Name, any] {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return maps.All(maps.Clone(r.objects))
}

// Reset drops every resource in the given containers, or in all if none is given.
func (r *Resources) Reset(containers ...string) {
	for name := range r.All() {
		if len(containers) == 0 || slices.Contains(containers, name.Container) {
			r.Delete(name)
		}
	}
}

// Empty reports whether there are no resources. It does not lock, so no run may be using r.
func (r *Resources) Empty() bool { return len(r.objects) == 0 }
