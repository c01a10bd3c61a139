package ir

import (
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Export writes a module as a GraphDef in which the request's feeds, fetches and targets have their names. A feed must
// be the first output of its operation, which becomes a Placeholder.
func Export(ctx context.Context, m *Module, r *Request) (*tfpb.GraphDef, error) {
	if len(m.Functions) > 0 {
		return nil, status.Errorf(status.Unimplemented, "a graph with recursive or very deep calls cannot be written optimised")
	}
	w := newWriter(ctx, new(tfpb.FunctionDefLibrary))
	for i, t := range r.Feeds {
		if t.Index != 0 {
			return nil, invalid("the feed %q cannot become a Placeholder: it is not a first output", t.Name())
		}
		w.names[m.Main.Args[i]], w.taken[t.Op.Name()] = t.Op.Name(), true
	}
	fetched := map[*graph.Operation][]Value{}
	var ends []*graph.Operation
	reserve := func(op *graph.Operation) {
		if !w.taken[op.Name()] {
			w.taken[op.Name()], ends = true, append(ends, op)
		}
	}
	for i, t := range r.Fetches {
		reserve(t.Op)
		for len(fetched[t.Op]) <= t.Index { // Outputs that are not fetched only hold the places of those that are.
			fetched[t.Op] = append(fetched[t.Op], m.Main.Rets[i])
		}
		fetched[t.Op][t.Index] = m.Main.Rets[i]
	}
	for _, op := range r.Targets {
		reserve(op)
	}
	if err := w.writeGraph(m.Main); err != nil {
		return nil, err
	}
	for _, op := range ends {
		w.writeEnd(op.Name(), fetched[op])
	}
	return w.def, nil
}

type writer struct {
	ctx   context.Context
	def   *tfpb.GraphDef
	names map[*Node]string
	taken map[string]bool
	next  int
	// after holds the control inputs that make a node follow all that must run.
	after []string
}

func newWriter(ctx context.Context, library *tfpb.FunctionDefLibrary) *writer {
	def := &tfpb.GraphDef{Library: library, Versions: &tfpb.VersionDef{Producer: graph.Version}}
	return &writer{ctx: ctx, def: def, names: map[*Node]string{}, taken: map[string]bool{}}
}

func (w *writer) unique(name string) string {
	if !graph.ValidName(name) {
		name = "node"
	}
	for base := name; w.taken[name]; w.next++ {
		name = base + "_" + strconv.Itoa(w.next)
	}
	w.taken[name] = true
	return name
}

func (w *writer) name(n *Node) string {
	if w.names[n] == "" {
		w.names[n] = w.unique(n.Name)
	}
	return w.names[n]
}

func (w *writer) inputs(values []Value) (names []string, types []tensor.DType) {
	for _, v := range values {
		name := w.name(v.Node)
		if v.Index > 0 {
			name += ":" + strconv.Itoa(v.Index)
		}
		names, types = append(names, name), append(types, v.DType().Base())
	}
	return names, types
}

// writeGraph spells out, as control edges, the order that a linear graph's effects have by position.
func (w *writer) writeGraph(g *Graph) error {
	var previous []string
	for _, n := range g.Nodes {
		node, err := w.nodeDef(n)
		if err != nil {
			return n.Label().Wrap(err)
		}
		for _, before := range n.Control {
			node.Input = append(node.Input, "^"+w.name(before))
		}
		if !g.Flow && n.IsStateful() {
			node.Input, previous = append(node.Input, previous...), []string{"^" + node.Name}
		} else if n.Keep {
			w.after = append(w.after, "^"+node.Name)
		}
		w.def.Node = append(w.def.Node, node)
	}
	w.after = append(w.after, previous...)
	return nil
}

// writeEnd adds a node that gives values once all that must run has.
func (w *writer) writeEnd(name string, values []Value) {
	inputs, types := w.inputs(values)
	node := &tfpb.NodeDef{Name: name, Op: "NoOp", Input: append(inputs, w.after...)}
	if len(types) > 0 {
		node.Op = "IdentityN"
		node.Attr, _ = opdef.Values(map[string]any{"T": types}) // A list of dtypes is always a value.
	}
	w.def.Node = append(w.def.Node, node)
}

func (w *writer) nodeDef(n *Node) (*tfpb.NodeDef, error) {
	inputs, types := w.inputs(n.In)
	node := &tfpb.NodeDef{Name: w.name(n), Op: n.Op, Input: inputs, Attr: opdef.Attrs{}}
	for _, attr := range opdef.Lookup(n.Op).GetAttr() {
		if n.Bodies == nil && n.Attrs.Has(attr.GetName()) {
			node.Attr[attr.GetName()] = n.Attrs[attr.GetName()]
		}
	}
	functions, err := w.writeBodies(n)
	if err != nil {
		return nil, err
	}
	var values map[string]any
	switch {
	case n.Op == Arg:
		node.Op, values = "Placeholder", map[string]any{"dtype": n.Out[0], "shape": n.Output(0).Shape()}
	case n.Op == Const:
		values = map[string]any{"dtype": n.Out[0], "value": n.Value}
	case n.Op == Deref:
		node.Op, values = "Snapshot", map[string]any{"T": n.Out[0]}
	case n.Op == "IdentityN" && len(types) == 0:
		node.Op = "NoOp"
	case n.Op == "IdentityN":
		values = map[string]any{"T": types}
	case n.Op == If:
		values = map[string]any{"Tcond": types[0], "Tin": types[1:], "Tout": n.Out, "then_branch": functions[0], "else_branch": functions[1]}
	case n.Op == Case:
		values = map[string]any{"Tin": types[1:], "Tout": n.Out, "branches": functions}
	case n.Op == While:
		values = map[string]any{"T": types, "cond": functions[0], "body": functions[1]}
	case n.Op == For:
		values = map[string]any{"T": types[3:], "body": functions[0]}
	case n.IsVariable() && n.Attrs.String("shared_name") == "":
		values = map[string]any{"shared_name": n.Name}
	case strings.HasPrefix(n.Op, "_Weft") && node.Attr["N"] != nil || n.Op == "_WeftElementwise":
		values = map[string]any{"N": len(types) - len(n.Attrs.Types("Tindices"))}
	}
	attrs, err := opdef.Values(values)
	maps.Copy(node.Attr, attrs)
	return node, err
}

// writeBodies adds a function to the library for each of n's bodies.
func (w *writer) writeBodies(n *Node) ([]*tfpb.NameAttrList, error) {
	var functions []*tfpb.NameAttrList
	for _, body := range n.Bodies {
		inner := newWriter(w.ctx, w.def.Library)
		if err := inner.writeGraph(body); err != nil {
			return nil, err
		}
		effects := inner.unique("effects")
		inner.writeEnd(effects, nil)
		g, err := importer.FromGraphDef(w.ctx, inner.def)
		if err != nil {
			return nil, err
		}
		spec := funcdef.Spec{
			Name:           strings.ToLower(n.Op) + "_" + strconv.Itoa(len(w.def.Library.Function)),
			ControlOutputs: []*graph.Operation{g.Operation(effects)},
		}
		for _, arg := range body.Args {
			spec.Inputs = append(spec.Inputs, g.Operation(inner.name(arg)).Output(0))
		}
		for _, ret := range body.Rets {
			spec.Outputs = append(spec.Outputs, g.Operation(inner.name(ret.Node)).Output(ret.Index))
		}
		fn, err := funcdef.FromGraph(g, spec)
		if err != nil {
			return nil, err
		}
		w.def.Library.Function, functions = append(w.def.Library.Function, fn), append(functions, funcdef.Ref(fn, nil))
	}
	return functions, nil
}
