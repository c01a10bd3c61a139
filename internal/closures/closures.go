// Package closures holds the Go functions that operations name by token, and the kernel that calls them. It lies below
// package custom so that a program that registers none can still say what a graph lacks.
package closures

import (
	"sync"

	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
)

// An Entry is what a token stands for.
type Entry struct {
	Run, Gradient kernel.Func
	// Definition is for package custom.
	Definition any
}

// GradientAttr marks an operation that calls the Gradient of its token's entry, and not Run.
const GradientAttr = "_closure_gradient"

var entries sync.Map

// Add registers an entry, and returns the function that removes it.
func Add(token string, e *Entry) (remove func(), err error) {
	if _, taken := entries.LoadOrStore(token, e); taken {
		return nil, status.Errorf(status.AlreadyExists, "a closure is already registered under the token %q", token)
	}
	return func() { entries.CompareAndDelete(token, e) }, nil
}

// Find returns a token's entry, or NotFound.
func Find(token string) (*Entry, error) {
	if e, ok := entries.Load(token); ok {
		return e.(*Entry), nil
	}
	return nil, status.Errorf(status.NotFound,
		"no Go closure is registered under the token %q in this process; custom.Register adds one", token)
}

// Kernel looks the token up at each call, since a plan outlives registrations.
func Kernel(n *kernel.Node) (kernel.Func, error) {
	token, backward := n.String("token"), n.Bool(GradientAttr)
	return func(c *kernel.Call) error {
		e, err := Find(token)
		switch {
		case err != nil:
			return err
		case !backward:
			return e.Run(c)
		case e.Gradient == nil:
			return status.Errorf(status.NotFound, "the closure registered under the token %q has no gradient", token)
		}
		return e.Gradient(c)
	}, nil
}
