package graph

import (
	"iter"
	"maps"
	"slices"

	"github.com/weft/weft/internal/callsite"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/proto/tfpb"
)

// Tx adds several operations and functions to a graph as one step. It is valid only during [Graph.Extend].
type Tx struct {
	g    *Graph
	mark int // the ID of the first operation that it added
}

// Extend calls f, and keeps everything that f added only if it returns nil. Nobody else sees any of it sooner.
//
// The graph is locked meanwhile: f may read operations and tensors, except for their consumers, but must go through tx
// for everything else.
func (g *Graph) Extend(f func(tx *Tx) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	tx := &Tx{g, len(g.nodes)}
	library, versions, parts, done := g.library, g.versions, g.parts, false
	g.sharedLibrary = true
	defer func() {
		if !done {
			tx.dropOperations()
			g.library, g.sharedLibrary, g.calls = library, true, nil
			g.versions, g.parts = versions, parts
		}
	}()
	if err := f(tx); err != nil {
		return err
	}
	for _, n := range g.nodes[tx.mark:] {
		if i := slices.Index(n.Inputs, Tensor{}); i >= 0 {
			return n.Op.Wrap(invalid("input %d is not connected", i))
		}
	}
	done = true
	return nil
}

func (tx *Tx) dropOperations() {
	g := tx.g
	sources := map[*Operation]bool{}
	for _, n := range g.nodes[tx.mark:] {
		delete(g.byName, n.Name)
		for from := range n.sources {
			if from.Op.id < tx.mark {
				sources[from.Op] = true
			}
		}
	}
	for op := range sources {
		op.uses = slices.DeleteFunc(op.uses, func(u use) bool { return u.Op.id >= tx.mark })
	}
	g.nodes = slices.Delete(g.nodes, tx.mark, len(g.nodes))
}

// Operation is [Graph.Operation].
func (tx *Tx) Operation(name string) *Operation { return tx.g.byName[name] }

// Names yields the name of every operation, in no particular order.
func (tx *Tx) Names() iter.Seq[string] { return maps.Keys(tx.g.byName) }

// AddOperation is [Graph.AddOperation].
func (tx *Tx) AddOperation(spec OpSpec) (*Operation, error) {
	return tx.g.addSpec(spec, callsite.Here())
}

// Edges are the inputs of an operation that is added from a NodeDef.
type Edges struct {
	// Inputs has one entry a tensor. For a Merge, a zero Tensor holds the place of an edge that [Tx.CloseLoop] connects.
	Inputs  []Tensor
	Control []*Operation
}

// AddNode adds the operation that def describes, with the given edges in place of the inputs that def names. If
// assigned is set, def's device is where the operation has been placed. An unknown op type is NotFound. The graph keeps
// def's attribute map and edges.Inputs, which must not be changed afterwards.
func (tx *Tx) AddNode(def *tfpb.NodeDef, edges Edges, assigned bool) (_ *Operation, err error) {
	n := tx.g.newNode(def.GetName(), def.GetOp(), def.GetDevice())
	n.Attrs, n.FullType, n.Assigned = def.GetAttr(), def.GetExperimentalType(), assigned && n.Device != ""
	n.Inputs, n.Control = edges.Inputs, distinct(edges.Control)
	if unknown := def.ProtoReflect().GetUnknown(); len(unknown) > 0 || def.GetExperimentalDebugInfo() != nil {
		n.extra = &tfpb.NodeDef{ExperimentalDebugInfo: def.ExperimentalDebugInfo}
		n.extra.ProtoReflect().SetUnknown(unknown)
	}
	if n.Def, err = tx.g.opDef(n.Type); err == nil {
		err = tx.g.add(n)
	}
	if err != nil {
		return nil, n.Op.Wrap(err)
	}
	return n.Op, nil
}

// CloseLoop connects the output of a NextIteration to an input that was left open in a Merge.
func (tx *Tx) CloseLoop(from Tensor, to Consumer) error {
	n, err := tx.added(to.Op)
	if err != nil {
		return err
	}
	if to.Index < 0 || to.Index >= len(n.Inputs) || n.Inputs[to.Index] != (Tensor{}) {
		return n.Op.Wrap(invalid("input %d is not open", to.Index))
	}
	if err := tx.g.checkInput(n, to.Index, from); err != nil {
		return n.Op.Wrap(err)
	}
	if !topo.IsBackEdge(from.Op.Type(), n.Type) {
		return n.Op.Wrap(invalid("only a NextIteration can close a loop, not %v", from.Op))
	}
	n.Inputs[to.Index] = from
	link(from, to)
	return nil
}

// added returns the state of an operation that tx added. Nobody else has seen it, so it may be changed in place.
func (tx *Tx) added(op *Operation) (*Node, error) {
	if err := tx.g.checkOperation(op); err != nil {
		return nil, err
	}
	if op.id < tx.mark {
		return nil, invalid("%v was in the graph before", op)
	}
	return op.Node(), nil
}
