package op

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/callsite"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
)

// Scope adds operations to a graph under a common name, device and control dependencies. Its methods derive new scopes
// and do not change it. Scopes are safe for concurrent use, except for those passed to a closure.
type Scope struct {
	first *firstError
	*target
	region region // nil outside control flow

	prefix      string // empty, or ends in a slash
	name        string
	device      string
	control     []*graph.Operation
	colocate    []*graph.Operation
	attrs       map[string]any
	switchMerge bool
}

// firstError is shared by all scopes that derive from one.
type firstError struct {
	mu  sync.Mutex
	err error
}

// target is a graph under construction.
type target struct {
	graph *graph.Graph
	outer *target // where the function is called, if graph is a function's body

	mu    sync.Mutex
	taken map[string]int // the last suffix tried for each name handed out
}

func newTarget(g *graph.Graph, outer *target) *target {
	return &target{graph: g, outer: outer, taken: map[string]int{}}
}

// unique returns name, or name_1, name_2 and so on if an operation or scope has it.
func (t *target) unique(name string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := name
	for {
		if _, used := t.taken[next]; !used && t.graph.Operation(next) == nil {
			t.taken[next] = 0
			return next
		}
		t.taken[name]++
		next = name + "_" + strconv.Itoa(t.taken[name])
	}
}

// NewScope returns the root scope of a new graph.
func NewScope() *Scope { return NewScopeWithGraph(graph.New()) }

// NewScopeWithGraph returns a root scope that adds to g.
func NewScopeWithGraph(g *graph.Graph) *Scope {
	s := &Scope{first: new(firstError), target: newTarget(cmp.Or(g, graph.New()), nil)}
	if g == nil {
		s.Fail(invalid("the graph is nil"))
	}
	return s
}

// Graph returns the graph that s adds to.
func (s *Scope) Graph() *graph.Graph { return s.graph }

// Finalize returns the graph, or the first error. The scope can still be used, to extend the graph.
func (s *Scope) Finalize() (*graph.Graph, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	return s.graph, nil
}

// Err returns the first error of any scope that derives from the same root.
func (s *Scope) Err() error {
	s.first.mu.Lock()
	defer s.first.mu.Unlock()
	return s.first.err
}

// Fail records err, unless it is nil or there is an error already. It lets code that builds on this package report
// errors as constructors do.
func (s *Scope) Fail(err error) {
	s.first.mu.Lock()
	defer s.first.mu.Unlock()
	if s.first.err == nil {
		s.first.err = err
	}
}

// failAt is Fail with the name of a builder, and the line of the program that called it, before err's message.
func (s *Scope) failAt(builder string, err error) {
	if err == nil {
		return
	}
	if site := callsite.Here().Site(); site != "" {
		builder += " at " + site
	}
	s.Fail(status.Wrapf(err, "%s", builder))
}

func (s *Scope) derive() *Scope {
	derived := *s
	return &derived
}

// SubScope returns a scope whose operations' names begin with name and a slash. A name that is in use gets a suffix:
// _1, _2 and so on.
func (s *Scope) SubScope(name string) *Scope {
	sub := s.derive()
	sub.prefix, sub.name = s.unique(s.prefix+name)+"/", ""
	return sub
}

// WithName returns a scope whose operations have the given name in place of their type's. A name that is in use gets a
// suffix: _1, _2 and so on.
func (s *Scope) WithName(name string) *Scope {
	named := s.derive()
	named.name = name
	return named
}

// WithDevice returns a scope whose operations ask for a device. The parts that a partial name leaves out come from s's
// device; the empty name clears it.
func (s *Scope) WithDevice(name string) *Scope {
	inner, err := device.Parse(name)
	s.failAt("WithDevice", err)
	outer, _ := device.Parse(s.device) // it was written by Name.String
	placed := s.derive()
	if placed.device = ""; name != "" {
		placed.device = inner.WithDefaults(outer).String()
	}
	return placed
}

// WithControlDependencies returns a scope whose operations also wait for ops to finish.
func (s *Scope) WithControlDependencies(ops ...*graph.Operation) *Scope {
	waiting := s.derive()
	waiting.control = slices.Concat(s.control, ops)
	return waiting
}

// WithoutControlDependencies returns a scope whose operations wait for none of s's control dependencies.
func (s *Scope) WithoutControlDependencies() *Scope {
	free := s.derive()
	free.control = nil
	return free
}

// ColocateWith returns a scope whose operations must also share a device with ops.
func (s *Scope) ColocateWith(ops ...*graph.Operation) *Scope {
	colocated := s.derive()
	colocated.colocate = slices.Concat(s.colocate, ops)
	return colocated
}

// WithAttr returns a scope whose operations have an attribute, such as an internal one, unless they set it themselves.
func (s *Scope) WithAttr(name string, value any) *Scope {
	marked := s.derive()
	marked.attrs = map[string]any{}
	maps.Copy(marked.attrs, s.attrs)
	marked.attrs[name] = value
	return marked
}

// WithSwitchMerge returns a scope in which [If], [Case], [While] and [For] build TensorFlow 1's control flow, of Switch,
// Merge, Enter, Exit and NextIteration, in place of functions.
func (s *Scope) WithSwitchMerge() *Scope {
	lowered := s.derive()
	lowered.switchMerge = true
	return lowered
}

// AddOperation adds an operation of any type, a custom op or a function included, as a constructor does. It returns nil
// if there is an error.
func (s *Scope) AddOperation(spec graph.OpSpec) *graph.Operation {
	if s.Err() != nil {
		return nil
	}
	s.failAt(spec.Type, s.checkAttrNames(spec))
	spec.ControlDependencies = slices.Concat(s.control, spec.ControlDependencies)
	if s.region != nil {
		admit(s.region, &spec)
	}
	return s.add(spec)
}

// checkAttrNames catches typing mistakes, which a graph would take for the attributes of a newer TensorFlow.
func (s *Scope) checkAttrNames(spec graph.OpSpec) error {
	def, err := s.graph.OpDef(spec.Type)
	if err != nil {
		return nil // the graph reports it, with the place
	}
	for name := range spec.Attrs {
		if opdef.FindAttr(def, name) != nil || strings.HasPrefix(name, "_") {
			continue
		}
		var known []string
		for _, attr := range def.Attr {
			known = append(known, attr.GetName())
		}
		return invalid("no attribute %q%s", name, suggest.Hint(name, slices.Values(known)))
	}
	return nil
}

// add adds an operation whose edges are already those that it needs within s's region.
func (s *Scope) add(spec graph.OpSpec) *graph.Operation {
	spec.Name = s.unique(s.prefix + cmp.Or(spec.Name, s.name, strings.TrimLeft(spec.Type, "_")))
	if !graph.ValidName(spec.Name) {
		s.failAt(spec.Type, invalid(`the name %q must be letters, digits and dots, and then any of "_-/>"`, spec.Name))
	}
	if s.Err() != nil {
		return nil
	}
	spec.Device = cmp.Or(spec.Device, s.device)
	spec.ColocateWith = slices.Concat(s.colocate, spec.ColocateWith)
	if len(s.attrs) > 0 {
		attrs := maps.Clone(s.attrs)
		maps.Copy(attrs, spec.Attrs)
		spec.Attrs = attrs
	}
	op, err := s.graph.AddOperation(spec)
	if err != nil {
		s.Fail(err)
		return nil
	}
	if s.region != nil {
		s.region.adopt(op)
	}
	return op
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
