package model

import (
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Usual returns the signature with the given key. An empty key means the default one, the only one, or the one that is
// inferred for a model that declares none.
func (m *Model) Usual(key string) (*savedmodel.Signature, error) {
	switch keys := m.SignatureKeys(); {
	case len(keys) == 0 && key == "":
		return guessSignature(m.Graph()), nil
	case len(keys) == 0:
		return nil, status.Errorf(status.NotFound, "no signature %q: this %s has none; use --feed and --fetch", key, m.Format)
	case len(keys) == 1 && key == "":
		key = keys[0]
	case key == "" && !slices.Contains(keys, savedmodel.DefaultSignature):
		return nil, status.Errorf(status.InvalidArgument, "choose one of the signatures %q with --signature", keys)
	}
	return m.Signature(key)
}

// Select returns what a request asks to run. Its ports have the names that the request uses, which are those of the
// signature or of any tensor. Its inputs are those that the request feeds, and any others that the outputs need.
func (m *Model) Select(r Request) (*savedmodel.Signature, error) {
	chosen := len(r.Fetches)+len(r.Targets) > 0
	base, err := m.Usual(r.Signature)
	if err != nil {
		if r.Signature != "" || !chosen {
			return nil, err
		}
		base = &savedmodel.Signature{Key: guessedKey}
	}
	s := &savedmodel.Signature{Key: base.Key, Method: base.Method}
	if s.Inputs, err = m.ports("input", base.Inputs, slices.Sorted(maps.Keys(r.Feeds))); err != nil {
		return nil, err
	}
	if !chosen {
		s.Outputs, s.Targets = base.Outputs, base.Targets
	} else if s.Outputs, err = m.ports("output", base.Outputs, r.Fetches); err != nil {
		return nil, err
	}
	for _, name := range r.Targets {
		target, err := m.Graph().Find(name)
		if err != nil {
			return nil, err
		}
		s.Targets = append(s.Targets, target)
	}
	if len(s.Outputs)+len(s.Targets) == 0 && m.Guessed {
		return nil, status.Errorf(status.InvalidArgument, "the graph has no likely output; name one with --fetch")
	}
	declared := base.Inputs
	if m.Guessed { // The graph applies its own defaults, and the optimiser can then use them.
		declared = slices.DeleteFunc(slices.Clone(declared), func(p savedmodel.Port) bool { return p.Default != nil })
	}
	s.Inputs = append(s.Inputs, m.unfed(s, declared)...)
	return s, nil
}

// ports finds each name, once, among the declared ports or else in the graph.
func (m *Model) ports(kind string, declared []savedmodel.Port, names []string) ([]savedmodel.Port, error) {
	byName := map[string]savedmodel.Port{}
	for _, p := range declared {
		byName[p.Name] = p
	}
	var ports []savedmodel.Port
	seen := map[string]bool{}
	for _, name := range names {
		p, ok := byName[name]
		if !ok {
			t, err := m.Tensor(name)
			if err != nil && (m.Guessed || len(declared) == 0) {
				return nil, err
			} else if err != nil {
				return nil, status.Errorf(status.NotFound, "no %s or tensor %q; the %ss are %q%s",
					kind, name, kind, slices.Sorted(maps.Keys(byName)), suggest.Hint(name, maps.Keys(byName)))
			}
			p = portOf(t)
			p.Name = name
		}
		if !seen[name] {
			ports, seen[name] = append(ports, p), true
		}
	}
	return ports, nil
}

// portOf names a tensor as people do, without ":0".
func portOf(t graph.Tensor) savedmodel.Port {
	p := savedmodel.Port{Name: t.Name(), Tensor: t, Spec: tensor.Spec{DType: t.DType().Base(), Shape: t.Shape()}}
	if t.Index == 0 {
		p.Name = t.Op.Name()
	}
	return p
}

// unfed returns the declared inputs and other placeholders that s needs and does not have.
func (m *Model) unfed(s *savedmodel.Signature, declared []savedmodel.Port) []savedmodel.Port {
	given := map[graph.Tensor]bool{}
	for _, p := range s.Inputs {
		given[p.Tensor] = true
	}
	for _, asset := range m.Assets() {
		given[asset.Tensor] = true
	}
	stops := maps.Clone(given)
	for _, p := range declared {
		stops[p.Tensor] = true
	}
	ops, reached := walk(s, stops)
	var ports []savedmodel.Port
	for _, p := range declared {
		if reached[p.Tensor] && !given[p.Tensor] {
			ports, given[p.Tensor] = append(ports, p), true
		}
	}
	for _, op := range ops {
		if isPlaceholder(op) && !given[op.Output(0)] {
			ports = append(ports, portOf(op.Output(0)))
		}
	}
	return ports
}

// Needed returns the operations that a run of s executes, in the order of the graph.
func Needed(s *savedmodel.Signature) []*graph.Operation {
	stops := map[graph.Tensor]bool{}
	for _, p := range s.Inputs {
		stops[p.Tensor] = true
	}
	ops, _ := walk(s, stops)
	return ops
}

// walk goes back from the outputs and targets of s as far as the stops. It returns the operations that it passed, in
// the order of the graph, and the stops that it reached.
func walk(s *savedmodel.Signature, stops map[graph.Tensor]bool) ([]*graph.Operation, map[graph.Tensor]bool) {
	var ops []*graph.Operation
	seen, reached := map[*graph.Operation]bool{}, map[graph.Tensor]bool{}
	visit := func(op *graph.Operation) {
		if op != nil && !seen[op] {
			ops, seen[op] = append(ops, op), true
		}
	}
	read := func(t graph.Tensor) {
		if stops[t] {
			reached[t] = true
		} else {
			visit(t.Op)
		}
	}
	for _, p := range s.Outputs {
		read(p.Tensor)
	}
	for _, op := range s.Targets {
		visit(op)
	}
	for i := 0; i < len(ops); i++ {
		node := ops[i].Node()
		for _, t := range node.Inputs {
			read(t)
		}
		for _, op := range node.Control {
			visit(op)
		}
	}
	slices.SortFunc(ops, func(a, b *graph.Operation) int { return a.ID() - b.ID() })
	return ops, reached
}

// Callees returns the names of the functions that attributes refer to, sorted.
func Callees(attrs opdef.Attrs) []string {
	var names []string
	for _, value := range attrs {
		for _, f := range append([]*tfpb.NameAttrList{value.GetFunc()}, value.GetList().GetFunc()...) {
			if f != nil {
				names = append(names, f.GetName())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
