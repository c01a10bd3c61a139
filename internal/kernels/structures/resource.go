package structures

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/state"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// addVersions lists a kernel under an op's name with each of the suffixes.
func addVersions(t table.Table, op string, suffixes []string, constructor kernel.Constructor, flags ...kernel.Flags) {
	for _, suffix := range suffixes {
		t.Add(op+suffix, constructor, flags...)
	}
}

// onResource makes a kernel of a function of the resource at input 0.
func onResource[T any](f func(T, *kernel.Call) error) kernel.Constructor {
	return table.Plain(func(c *kernel.Call) error {
		resource, err := kernel.Resource[T](c, 0)
		if err != nil {
			return err
		}
		return f(resource, c)
	})
}

// lockedResource is onResource for a function that needs the resource to itself.
func lockedResource[T sync.Locker](f func(T, *kernel.Call) error) kernel.Constructor {
	return onResource(func(resource T, c *kernel.Call) error {
		resource.Lock()
		defer resource.Unlock()
		return f(resource, c)
	})
}

// setStepResource stores a new resource until the end of the run, and outputs its handle.
func setStepResource[T any](c *kernel.Call, kind string, resource T) error {
	h := c.StepHandle(kind, "")
	if _, err := kernel.Find(c, h, func() (T, error) { return resource, nil }); err != nil {
		return err
	}
	return c.SetHandle(0, h)
}

// privateName is the name of a resource that one node keeps to itself.
type privateName struct {
	once sync.Once
	name string
	err  error

	container string
}

// Release drops the resource when its session ends, for containers that outlive sessions.
func (p *privateName) Release(resources *invoke.Resources) {
	if p.name != "" {
		resources.Delete(invoke.NameOf(p.container, p.name))
	}
}

// get numbers the sessions that share containers, for each node. So the name is the same in all sessions that do not
// share, whatever the order of their runs, and state can move between them.
func (p *privateName) get(c *kernel.Call, node string) (string, error) {
	p.once.Do(func() {
		var users *atomic.Int64
		users, p.err = kernel.Find(c, &tensor.Handle{Container: "__private_names", Name: node},
			func() (*atomic.Int64, error) { return new(atomic.Int64), nil })
		if p.err == nil {
			p.name = fmt.Sprintf("_%d_%s", users.Add(1), node)
		}
	})
	return p.name, p.err
}

// sessionResource returns the kernel that outputs the handle of a node's resource, which it creates on first use. If
// another node created it, check says whether it suits this one too. An anonymous resource is new at each execution.
func sessionResource[T any](n *kernel.Node, kind string, create func(*kernel.Call) (T, error), check func(T) error,
) kernel.Func {
	named := tensor.Handle{
		Device: n.Device, Container: cmp.Or(n.String("container"), invoke.DefaultContainer),
		Name: n.String("shared_name"), Type: kind,
	}
	if named.Name == "" && n.Bool("use_node_name_sharing") {
		named.Name = n.Name
	}
	anonymous := !n.Has("shared_name") || named.Name == state.AnonymousName
	private := kernel.State(n, func() *privateName { return &privateName{container: named.Container} })
	return func(c *kernel.Call) (err error) {
		h := named
		if anonymous {
			h.Name = c.UniqueName("_Anonymous")
			if h.Object, err = create(c); err != nil {
				return err
			}
		} else if h.Name == "" {
			if h.Name, err = private.get(c, n.Name); err != nil {
				return err
			}
		}
		resource, err := kernel.Find(c, &h, func() (T, error) { return create(c) })
		if err != nil {
			return err
		}
		if err := check(resource); err != nil {
			return err
		}
		return c.SetHandle(0, &h)
	}
}
