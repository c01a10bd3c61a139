package ir

import (
	"context"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Request says what a run takes and gives.
type Request struct {
	Feeds, Fetches []graph.Tensor
	Targets        []*graph.Operation
	// Connections makes the consumers of each key read its value in its place.
	Connections map[graph.Tensor]graph.Tensor
	// Partial makes the run one that is fed and fetched in instalments.
	Partial bool
}

// Check reports whether the request makes sense for the snapshot's graph.
func (r *Request) Check(s *graph.Snapshot) error {
	if len(r.Fetches) == 0 && len(r.Targets) == 0 {
		return invalid("a run needs at least one fetch or target")
	}
	tensors := slices.Concat(r.Feeds, r.Fetches)
	replaced := make(map[graph.Tensor]bool, len(r.Feeds))
	for to, from := range r.Connections {
		tensors, replaced[to] = append(tensors, to, from), true
		if from.DType().Base() != to.DType().Base() {
			return invalid("cannot connect %v to %v: their dtypes differ", from, to)
		}
	}
	ops := slices.Clone(r.Targets)
	for _, t := range tensors {
		if err := t.Check(); err != nil {
			return err
		}
		ops = append(ops, t.Op)
	}
	for _, op := range ops {
		if s.Node(op) == nil {
			return invalid("%v is not part of the session's graph", op)
		}
	}
	for _, t := range r.Feeds {
		if replaced[t] {
			return invalid("tensor %q is fed more than once", t.Name())
		}
		replaced[t] = true
	}
	return nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// A Placer gives each operation its device. The result is parallel to nodes.
type Placer func(nodes []*graph.Node) ([]string, error)

type builder struct {
	ctx      context.Context
	snapshot *graph.Snapshot
	module   Module
	bodies   map[string]*fnbody.Body
	shared   map[string]*Graph
	pending  []sharedBody
	open     []*fnbody.Body // being expanded, outermost first
	expanded int            // nodes copied out of functions

	gradients map[string]*tfpb.FunctionDef // derived for SymbolicGradient, by its attributes
}

// Build returns the module for a request that has passed its Check. A nil placer keeps the requested devices.
func Build(ctx context.Context, s *graph.Snapshot, r *Request, place Placer) (*Module, error) {
	b := &builder{ctx: ctx, snapshot: s, bodies: map[string]*fnbody.Body{}, shared: map[string]*Graph{}}
	if err := b.buildMain(r, place); err != nil {
		return nil, err
	}
	if err := b.buildShared(); err != nil {
		return nil, err
	}
	if err := lower(&b.module, r.Partial); err != nil {
		return nil, err
	}
	return &b.module, nil
}

// A cut is a graph seen through a request's feeds and connections.
type cut struct {
	snapshot *graph.Snapshot
	request  *Request
	args     map[graph.Tensor]*Node
	nodes    map[*graph.Operation]*Node
	needed   []*graph.Node
}

// value returns the IR for a tensor, and notes its operation as needed.
func (c *cut) value(t graph.Tensor) Value {
	if from, ok := c.request.Connections[t]; ok {
		t = from
	}
	if arg := c.args[t]; arg != nil {
		return arg.Output(0)
	}
	return c.node(t.Op).Output(t.Index)
}

func (c *cut) node(op *graph.Operation) *Node {
	if n := c.nodes[op]; n != nil {
		return n
	}
	source := c.snapshot.Node(op)
	if arg := c.args[op.Output(0)]; arg != nil && isPlaceholder(source.Type) {
		return arg
	}
	n := &Node{
		Name: source.Name, Op: source.Type, Device: source.Device, Def: source.Def, Attrs: source.Attrs,
		Origin: op, Out: source.OutTypes,
	}
	c.nodes[op], c.needed = n, append(c.needed, source)
	return n
}

func isPlaceholder(op string) bool {
	return op == "Placeholder" || op == "PlaceholderV2" || op == "PlaceholderWithDefault"
}

// connect gives every needed node its edges, which makes more nodes needed.
func (c *cut) connect() error {
	for next := 0; next < len(c.needed); next++ {
		source := c.needed[next]
		n := c.nodes[source.Op]
		n.In = make([]Value, len(source.Inputs))
		for i, t := range source.Inputs {
			if t.Op == nil {
				return source.Op.Wrap(invalid("input %d is not connected", i))
			}
			if n.In[i] = c.value(t); source.InTypes[i].IsRef() && !n.In[i].DType().IsRef() {
				return source.Op.Wrap(invalid("input %d must be a variable, so %q cannot be fed", i, t.Name()))
			}
		}
		for _, op := range source.Control {
			n.Control = append(n.Control, c.node(op))
		}
	}
	return nil
}

// order sorts the needed nodes for execution, as near to the order of their creation as their edges allow.
func (c *cut) order() ([]int, error) {
	slices.SortFunc(c.needed, func(a, b *graph.Node) int { return a.Op.ID() - b.Op.ID() })
	for i, source := range c.needed {
		c.nodes[source.Op].ID = i
	}
	var edges []topo.Edge
	for _, source := range c.needed {
		n := c.nodes[source.Op]
		for _, in := range n.In {
			if in.Node.Def != nil && !topo.IsBackEdge(in.Node.Op, n.Op) {
				edges = append(edges, topo.Edge{From: int32(in.Node.ID), To: int32(n.ID)})
			}
		}
		for _, before := range n.Control {
			if before.Def != nil {
				edges = append(edges, topo.Edge{From: int32(before.ID), To: int32(n.ID)})
			}
		}
	}
	order, cycle := topo.Sort(len(c.needed), edges)
	if cycle != nil {
		return nil, invalid("the run has a cycle: %s",
			topo.Describe(cycle, func(i int) string { return c.needed[i].Name }))
	}
	return order, nil
}

func (b *builder) buildMain(r *Request, place Placer) error {
	g := new(Graph)
	b.module.Main = g
	c := &cut{snapshot: b.snapshot, request: r, args: map[graph.Tensor]*Node{}, nodes: map[*graph.Operation]*Node{}}
	for _, t := range r.Feeds {
		c.args[t] = g.AddArg(t.Name(), t.DType().Base())
	}
	for _, t := range r.Fetches {
		g.Rets = append(g.Rets, c.value(t))
	}
	for _, op := range r.Targets {
		c.node(op).Keep = true
	}
	if err := c.connect(); err != nil {
		return err
	}
	order, err := c.order()
	if err != nil {
		return err
	}
	var devices []string
	if place != nil {
		if devices, err = place(c.needed); err != nil {
			return err
		}
	}
	for _, i := range order {
		source := c.needed[i]
		n := c.nodes[source.Op]
		if devices != nil {
			n.Device = devices[i]
		}
		value, err := source.Value()
		if value != nil {
			n.SetConst(value)
		}
		if err == nil {
			err = b.add(g, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AddArg appends an argument. The caller has added no other kind of node yet, or moves it to the front.
func (g *Graph) AddArg(name string, dtype tensor.DType) *Node {
	arg := &Node{Name: name, Op: Arg, Out: []tensor.DType{dtype}}
	g.Args, g.Nodes = append(g.Args, arg), append(g.Nodes, arg)
	return arg
}
