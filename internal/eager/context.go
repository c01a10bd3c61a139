// Package eager runs one op at a time on values, with no graph for the caller to build.
//
// The first execution of an op with given attributes and input types adds it to a hidden graph and prepares a callable,
// which later executions reuse. Variables, tables and queues last as long as the [Context].
package eager

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/refcache"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

// A Context holds the devices, functions and resources that ops share. It is safe for concurrent use.
type Context struct {
	options    []session.Option
	devices    []device.Info
	functions  *graph.Graph  // has no operations
	revision   atomic.Uint64 // of the functions
	containers session.Containers
	prepared   refcache.Cache[*prepared]

	mu       sync.Mutex
	current  *page // takes the next op; nil when a new one is due
	pages    map[*page]bool
	numbered int // operations so far, for their names
	closed   bool
}

// NewContext returns a context whose ops run as they would in a session with the given options.
func NewContext(options ...session.Option) (*Context, error) {
	c := &Context{functions: graph.New(), pages: map[*page]bool{}}
	c.options = append(slices.Clip(options), session.WithContainers(&c.containers))
	s, err := session.New(c.functions, options...)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if c.devices, err = s.Devices(context.Background()); err != nil {
		return nil, err
	}
	return c, nil
}

// Devices lists the context's devices. The first is where values and ops are unless they ask for another.
func (c *Context) Devices() []device.Info { return slices.Clone(c.devices) }

// FindDevice returns the full name of the first device that a full or partial name matches, or InvalidArgument.
func (c *Context) FindDevice(name string) (string, error) {
	pattern, err := device.Parse(name)
	if err != nil {
		return "", err
	}
	matches := device.Filter(c.devices, pattern)
	if len(matches) == 0 {
		return "", status.Errorf(status.InvalidArgument, "unknown device %q; the first of the %d devices is %q",
			name, len(c.devices), c.devices[0].Name)
	}
	return matches[0].Name.String(), nil
}

// OpDef returns the signature of an op or of one of the context's functions, or NotFound.
func (c *Context) OpDef(name string) (*tfpb.OpDef, error) { return c.functions.OpDef(name) }

// HasFunction reports whether the context has a function of the given name.
func (c *Context) HasFunction(name string) bool { return c.functions.Function(name) != nil }

// AddFunction makes a copy of fn executable, by its name and through attributes.
func (c *Context) AddFunction(fn *tfpb.FunctionDef) error {
	return c.editFunctions(func() error { return c.functions.AddFunction(fn, nil) })
}

// RemoveFunction undoes [Context.AddFunction].
func (c *Context) RemoveFunction(name string) error {
	return c.editFunctions(func() error { return c.functions.RemoveFunction(name) })
}

func (c *Context) editFunctions(edit func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := edit(); err != nil {
		return err
	}
	c.revision.Add(1)
	c.turnPage()
	return nil
}

// ClearCaches forgets every prepared op, which also restarts seeded random streams.
func (c *Context) ClearCaches() {
	c.prepared.Clear()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turnPage()
}

// Close cancels the executions in flight and waits for them. Later ones are Cancelled.
func (c *Context) Close() error {
	c.mu.Lock()
	c.closed = true
	for p := range c.pages {
		c.closePage(p)
	}
	c.mu.Unlock()
	c.prepared.Clear()
	return nil
}
