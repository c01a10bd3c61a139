package optimize

import (
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// An editor is one pass's access to one graph. What it tells of uses is as of the start of the pass.
type editor struct {
	*ir.Graph
	first  []int // for each node, the place of its first output in uses
	uses   []use
	waited []bool // whether a control edge leaves the node
	added  map[*ir.Node][]*ir.Node
	dirty  bool
	// framed is set if the graph has dataflow loops, which a new constant would have to enter.
	framed bool
}

type use struct {
	count int
	by    *ir.Node // the last consumer; nil for a result
}

func edit(g *ir.Graph) *editor {
	e := &editor{Graph: g, first: make([]int, len(g.Nodes)), waited: make([]bool, len(g.Nodes))}
	outputs := 0
	for i, n := range g.Nodes {
		e.first[i], outputs = outputs, outputs+len(n.Out)
		e.framed = e.framed || n.Op == "Enter" || n.Op == "RefEnter"
	}
	e.uses = make([]use, outputs)
	note := func(v ir.Value, by *ir.Node) {
		u := &e.uses[e.first[v.Node.ID]+v.Index]
		u.count, u.by = u.count+1, by
	}
	for _, n := range g.Nodes {
		for _, in := range n.In {
			note(in, n)
		}
		for _, before := range n.Control {
			e.waited[before.ID] = true
		}
	}
	for _, ret := range g.Rets {
		note(ret, nil)
	}
	return e
}

// finish puts the added nodes in their places, and drops what is no longer needed.
func (e *editor) finish() {
	if !e.dirty {
		return
	}
	if len(e.added) > 0 {
		nodes := make([]*ir.Node, 0, len(e.Nodes)+len(e.added))
		for _, n := range e.Nodes {
			nodes = append(append(nodes, e.added[n]...), n)
		}
		e.Nodes = nodes
	}
	e.Prune()
}

const added = -1 // the ID of a node that the pass has made

// useCount returns how many inputs and results read v.
func (e *editor) useCount(v ir.Value) int {
	if v.Node.ID == added {
		return 1
	}
	return e.uses[e.first[v.Node.ID]+v.Index].count
}

// free reports whether n matters only for its outputs, so that it can be replaced.
func (e *editor) free(n *ir.Node) bool {
	return !n.Keep && n.Forward == nil && len(n.Control) == 0 && n.ID != added && !e.waited[n.ID]
}

// is reports whether n is free and one of the given ops.
func (e *editor) is(n *ir.Node, ops ...string) bool {
	return n != nil && slices.Contains(ops, n.Op) && e.free(n)
}

// isFloat is [editor.is] for a node whose first output is float32.
func (e *editor) isFloat(n *ir.Node, ops ...string) bool {
	return e.is(n, ops...) && n.Out[0] == tensor.Float32
}

// soleUser returns the only node that reads v, if it reads it once and is free.
func (e *editor) soleUser(v ir.Value) *ir.Node {
	if v.Node.ID == added {
		return nil
	}
	if u := e.uses[e.first[v.Node.ID]+v.Index]; u.count == 1 && u.by != nil && e.free(u.by) {
		return u.by
	}
	return nil
}

// replace makes n's consumers read other values.
func (e *editor) replace(n *ir.Node, with ...ir.Value) {
	n.Forward, e.dirty = append([]ir.Value{}, with...), true
}

// insert places a new node just before at, which is one of the graph's.
func (e *editor) insert(at, n *ir.Node) *ir.Node {
	if e.added == nil {
		e.added = map[*ir.Node][]*ir.Node{}
	}
	n.ID, e.added[at], e.dirty = added, append(e.added[at], n), true
	return n
}

// add inserts a node with one output of at's dtype, under at's name, and infers its shape.
func (e *editor) add(at *ir.Node, op string, attrs opdef.Attrs, in ...ir.Value) ir.Value {
	return e.insert(at, newNode(at, op, attrs, at.Out[0], in...)).Output(0)
}

// constant inserts a constant before at.
func (e *editor) constant(at *ir.Node, value *tensor.Dense) ir.Value {
	return e.insert(at, newConst(at.Name, intern(value))).Output(0)
}

func newNode(like *ir.Node, op string, attrs opdef.Attrs, out tensor.DType, in ...ir.Value) *ir.Node {
	n := &ir.Node{
		Name: like.Name, Op: op, Device: like.Device, Origin: like.Origin, Def: opdef.Lookup(op), Attrs: attrs,
		In: in, Out: []tensor.DType{out},
	}
	if n.Def != nil {
		n.Attrs = opdef.WithDefaults(n.Def, attrs)
	}
	n.Facts, _ = inferOp(n) // A new node that cannot work is like the old one: its kernel says why.
	return n
}

func newConst(name string, value *tensor.Dense) *ir.Node {
	n := &ir.Node{Name: name}
	n.SetConst(value)
	return n
}

// withAttrs returns a copy of base with some attributes set to Go values of this package's own choosing.
func withAttrs(base opdef.Attrs, values map[string]any) opdef.Attrs {
	attrs, err := opdef.Values(values)
	if err != nil {
		panic(err)
	}
	merged := make(opdef.Attrs, len(base)+len(attrs))
	maps.Copy(merged, base)
	maps.Copy(merged, attrs)
	return merged
}

func shapeFact(v ir.Value) shapeinfer.Fact {
	return shapeinfer.Fact{DType: v.DType(), Shape: v.Shape()}
}
