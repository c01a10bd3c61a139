package graph

import (
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// Library is the functions of a graph at one moment. It does not change, and nor may the functions that it returns.
type Library struct {
	functions  map[string]func() *tfpb.FunctionDef
	gradients  map[string]string // by function
	registered map[string]string // gradients by op type
}

// Function returns the function of the given name, or nil.
func (l *Library) Function(name string) *tfpb.FunctionDef {
	if get := l.functions[name]; get != nil {
		return get()
	}
	return nil
}

// Gradient returns the name of the function that computes the named one's gradient, or "" if none was given.
func (l *Library) Gradient(name string) string { return l.gradients[name] }

// Names returns the names of the functions, sorted.
func (l *Library) Names() []string { return slices.Sorted(maps.Keys(l.functions)) }

// Proto returns a copy of the library as a wire message, sorted by name.
func (l *Library) Proto() *tfpb.FunctionDefLibrary {
	p := new(tfpb.FunctionDefLibrary)
	for _, name := range l.Names() {
		p.Function = append(p.Function, proto.CloneOf(l.Function(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(l.gradients)) {
		p.Gradient = append(p.Gradient, &tfpb.GradientDef{FunctionName: name, GradientFunc: l.gradients[name]})
	}
	for _, op := range slices.Sorted(maps.Keys(l.registered)) {
		p.RegisteredGradients = append(p.RegisteredGradients,
			&tfpb.RegisteredGradient{RegisteredOpType: op, GradientFunc: l.registered[op]})
	}
	return p
}

// Library returns the graph's functions as they are now, in constant time.
func (g *Graph) Library() *Library {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sharedLibrary = true
	return g.library
}

// Function returns the function of the given name, or nil. The caller must not change it.
func (g *Graph) Function(name string) *tfpb.FunctionDef {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.library.Function(name)
}

// AddFunction adds a copy of fn and, unless it is nil, a copy of gradient as the function that computes fn's gradient.
// See [Graph.AddLibrary].
func (g *Graph) AddFunction(fn, gradient *tfpb.FunctionDef) error {
	lib := &tfpb.FunctionDefLibrary{Function: []*tfpb.FunctionDef{fn}}
	if gradient != nil {
		lib.Function = append(lib.Function, gradient)
		lib.Gradient = []*tfpb.GradientDef{
			{FunctionName: fn.GetSignature().GetName(), GradientFunc: gradient.GetSignature().GetName()},
		}
	}
	return g.AddLibrary(lib)
}

// AddLibrary adds copies of functions, and their gradients. Adding what the graph already has does nothing. It is
// InvalidArgument to take the name of an op or of a different function, or to give a function a second gradient.
// A body is checked only when it is called, so functions can be added in any order.
func (g *Graph) AddLibrary(lib *tfpb.FunctionDefLibrary) error {
	lib = proto.CloneOf(lib)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.addLibrary(lib)
}

// AddLibrary is [Graph.AddLibrary] without the copy: lib's functions must not be changed afterwards.
func (tx *Tx) AddLibrary(lib *tfpb.FunctionDefLibrary) error { return tx.g.addLibrary(lib) }

// AddDeferredFunction is [Tx.AddLibrary] for one function that costs something to produce and may never be needed.
// get is called at most once, on first use, and must return a function of that name without using the graph.
func (tx *Tx) AddDeferredFunction(name string, get func() *tfpb.FunctionDef) error {
	g := tx.g
	if name == "" || g.library.functions[name] != nil || opdef.Lookup(name) != nil {
		return g.addLibrary(&tfpb.FunctionDefLibrary{Function: []*tfpb.FunctionDef{get()}})
	}
	g.ownLibrary().functions[name] = sync.OnceValue(get)
	g.versions.MinConsumer = max(g.versions.MinConsumer, functionsVersion)
	return nil
}

func (g *Graph) addLibrary(lib *tfpb.FunctionDefLibrary) error {
	functions, gradients := map[string]*tfpb.FunctionDef{}, map[string]string{}
	for _, fn := range lib.GetFunction() {
		name := fn.GetSignature().GetName()
		have := g.library.Function(name)
		if have == nil {
			have = functions[name]
		}
		switch {
		case name == "":
			return invalid("a function has no name")
		case have != nil:
			if diff := (DiffOptions{}).Function(have, fn); diff != "" {
				return invalid("there is already a different function named %q:\n%s", name, diff)
			}
		case opdef.Lookup(name) != nil:
			return invalid("function %q has the name of an op", name)
		default:
			functions[name] = fn
		}
	}
	for _, def := range lib.GetGradient() {
		name := def.GetFunctionName()
		for _, have := range []string{g.library.gradients[name], gradients[name]} {
			if have != "" && have != def.GetGradientFunc() {
				return invalid("function %q already has the gradient %q, so cannot have %q", name, have, def.GetGradientFunc())
			}
		}
		gradients[name] = def.GetGradientFunc()
	}
	if len(functions)+len(gradients)+len(lib.GetRegisteredGradients()) == 0 {
		return nil
	}
	l := g.ownLibrary()
	for name, gradient := range gradients {
		if l.functions[name] != nil && l.gradients[name] != gradient {
			g.edits.Add(1) // a SymbolicGradient of it now means something else
		}
	}
	for name, fn := range functions {
		l.functions[name] = func() *tfpb.FunctionDef { return fn }
	}
	maps.Copy(l.gradients, gradients)
	for _, def := range lib.RegisteredGradients {
		l.registered[def.GetRegisteredOpType()] = def.GetGradientFunc()
	}
	g.versions.MinConsumer = max(g.versions.MinConsumer, functionsVersion)
	return nil
}

// RemoveFunction removes a function and the record of its gradient. Operations that call it stay, and fail to run until
// a function of that name is added again. As in TensorFlow, an unknown name is InvalidArgument.
func (g *Graph) RemoveFunction(name string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.library.functions[name] == nil {
		return status.Errorf(status.InvalidArgument,
			"no function %q%s", name, suggest.Hint(name, maps.Keys(g.library.functions)))
	}
	l := g.ownLibrary()
	delete(l.functions, name)
	delete(l.gradients, name)
	g.edits.Add(1)
	return nil
}

// ownLibrary returns the library, ready to be changed.
func (g *Graph) ownLibrary() *Library {
	if old := g.library; g.sharedLibrary || old.functions == nil {
		l := &Library{map[string]func() *tfpb.FunctionDef{}, map[string]string{}, map[string]string{}}
		maps.Copy(l.functions, old.functions)
		maps.Copy(l.gradients, old.gradients)
		maps.Copy(l.registered, old.registered)
		g.library, g.sharedLibrary = l, false
	}
	g.calls = nil
	return g.library
}
