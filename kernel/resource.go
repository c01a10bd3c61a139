package kernel

import (
	"reflect"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Handle returns the handle in input i, in any of its spellings: a resource, a ref edge, or TensorFlow 1's two
// strings.
func (c *Call) Handle(i int) (*tensor.Handle, error) {
	in := c.s.Ins[i]
	switch {
	case in.DType() == tensor.String && in.Len() == 2:
		names := tensor.MustData[string](in)
		return &tensor.Handle{Container: names[0], Name: names[1]}, nil
	case in.DType().Storage() == tensor.Resource && in.Len() > 0:
		if h := tensor.MustData[*tensor.Handle](in)[0]; h != nil {
			return h, nil
		}
	}
	return nil, status.Errorf(status.InvalidArgument, "input %d, %v, holds no resource handle", i, in.Spec())
}

// SetHandle makes output o refer to a resource, in the spelling that the output's dtype calls for. For a ref to a
// variable, h.Object comes from [Variable.Ref].
func (c *Call) SetHandle(o int, h *tensor.Handle) error {
	if c.s.Info.Outputs[o] == tensor.String {
		return c.Set(o, tensor.Vector(h.Container, h.Name))
	}
	return SetScalar(c, o, h)
}

func (c *Call) container(h *tensor.Handle) (*invoke.Resources, invoke.Name) {
	if h.Container == invoke.StepContainer {
		return c.s.Run.Step, invoke.NameOf(h.Container, h.Name)
	}
	return c.s.Run.Env.Resources, invoke.NameOf(h.Container, h.Name)
}

// Resource returns the object that the handle in input i refers to. See [Find].
func Resource[T any](c *Call, i int) (T, error) {
	h, err := c.Handle(i)
	if err != nil {
		return *new(T), err
	}
	return Find[T](c, h, nil)
}

// Find returns the object that h refers to, or InvalidArgument if that is not a T. If there is none, it stores the
// result of create in h's container, or returns NotFound if create is nil.
//
// An object that is an io.Closer is closed when it is deleted, its container is reset, or its session closes. One
// with a method Bytes() int64 counts towards the session's reported memory.
func Find[T any](c *Call, h *tensor.Handle, create func() (T, error)) (T, error) {
	var none T
	object := h.Object
	if object == nil {
		resources, name := c.container(h)
		if object = resources.Get(name); object == nil {
			if create == nil {
				return none, status.Errorf(status.NotFound,
					"resource %s/%s does not exist: it was never initialized, or it was deleted", name.Container, name.Name)
			}
			made, err := create()
			if err != nil {
				return none, err
			}
			object = resources.GetOrAdd(name, stored(made))
		}
	}
	if v, ok := object.(*invoke.Variable); ok {
		object = wrapVariable(v)
	}
	found, ok := object.(T)
	if !ok {
		return none, status.Errorf(status.InvalidArgument, "resource %q is a %T, not a %v", h.Name, object, reflect.TypeFor[T]())
	}
	return found, nil
}

// stored returns the form in which containers hold an object: the engine reads variables too.
func stored(object any) any {
	if v, ok := object.(*Variable); ok {
		return &v.v
	}
	return object
}

// Delete removes the resource that h names from its container, and reports whether it was there.
func (c *Call) Delete(h *tensor.Handle) bool {
	resources, name := c.container(h)
	return resources.Delete(name)
}

// StepHandle returns a handle for [Find] to a resource that lasts until the end of the current run. Equal names
// give the same resource, and an empty name one that is new.
func (c *Call) StepHandle(kind, name string) *tensor.Handle {
	if name == "" {
		name = c.s.Run.Step.Unique(kind)
	}
	return &tensor.Handle{Container: invoke.StepContainer, Name: name, Type: kind}
}

// UniqueName returns a resource name that starts with prefix and is new in the session.
func (c *Call) UniqueName(prefix string) string { return c.s.Run.Env.Resources.Unique(prefix) }
