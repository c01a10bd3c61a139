package op

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tf"
)

// Scope adds operations to a graph under a common name, device and control dependencies. A scope and those derived
// from it are not safe for concurrent use.
type Scope struct {
	*root
	prefix    string         // empty, or ends in a slash
	subscopes map[string]int // how often each name has been asked for
	device    string
	control   []*tf.Operation
}

// root is what all scopes that derive from one share.
type root struct {
	graph *tf.Graph
	err   error
}

// NewScope returns the root scope of a new graph.
func NewScope() *Scope { return NewScopeWithGraph(tf.NewGraph()) }

// NewScopeWithGraph returns a root scope that adds to g.
func NewScopeWithGraph(g *tf.Graph) *Scope {
	s := &Scope{root: &root{graph: g}, subscopes: map[string]int{}}
	if g.Native() == nil {
		s.err = status.Errorf(status.InvalidArgument, "the scope's graph is nil")
	}
	return s
}

// Finalize returns the graph, or the first error. After it, every scope with the same root has an error.
func (s *Scope) Finalize() (*tf.Graph, error) {
	if s.err != nil {
		return nil, s.err
	}
	s.err = status.Errorf(status.FailedPrecondition, "the scope has been finalized; NewScopeWithGraph extends its graph")
	return s.graph, nil
}

// Err returns the first error of any scope with the same root.
func (s *Scope) Err() error { return s.err }

// UpdateErr records that adding an operation of the given type failed, unless there is an error already.
func (s *Scope) UpdateErr(op string, err error) {
	if s.err == nil {
		s.err = status.Wrapf(err, "failed to add operation %q", op)
	}
}

// AddOperation adds an operation with s's prefix, device and control dependencies. It returns nil if there is an error.
func (s *Scope) AddOperation(args tf.OpSpec) *tf.Operation {
	if s.err != nil {
		return nil
	}
	args.Name, args.Device = s.prefix+cmp.Or(args.Name, args.Type), s.device
	args.ControlDependencies = slices.Concat(args.ControlDependencies, s.control)
	op, err := s.graph.AddOperation(args)
	s.UpdateErr(args.Type, err)
	return op
}

// SubScope returns a scope whose operations' names begin with namespace and a slash. One that s has given out before
// gets a suffix: _1, _2 and so on.
func (s *Scope) SubScope(namespace string) *Scope {
	sub := *s
	sub.prefix, sub.subscopes = s.prefix+namespace, map[string]int{}
	if n := s.subscopes[namespace]; n > 0 {
		sub.prefix += "_" + strconv.Itoa(n)
	}
	s.subscopes[namespace]++
	if sub.prefix != "" {
		sub.prefix += "/"
	}
	return &sub
}

// WithControlDependencies returns a scope whose operations also wait for ops to finish.
func (s *Scope) WithControlDependencies(ops ...*tf.Operation) *Scope {
	waiting := *s
	waiting.control = slices.Concat(s.control, ops)
	return &waiting
}

// WithDevice returns a scope whose operations ask for a device. The empty name clears it.
func (s *Scope) WithDevice(device string) *Scope {
	placed := *s
	placed.device = device
	return &placed
}
