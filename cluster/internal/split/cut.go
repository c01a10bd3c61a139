package split

import (
	"slices"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/tensor"
)

const (
	opSend = "_Send"
	opRecv = "_Recv"
)

func (n *node) isFeed() bool { return n.op == opRecv && n.port > 0 }

// A cutter sees a graph through a request's feeds and connections.
type cutter struct {
	snapshot *graph.Snapshot
	request  *ir.Request
	feeds    map[graph.Tensor]*node
	nodes    map[*graph.Operation]*node
	needed   []*graph.Node
}

func (c *cutter) value(t graph.Tensor) value {
	if from, ok := c.request.Connections[t]; ok {
		t = from
	}
	if feed := c.feeds[t]; feed != nil {
		return feed.output(0)
	}
	return c.node(t.Op).output(t.Index)
}

// node returns the node for an operation, and notes it as needed.
func (c *cutter) node(op *graph.Operation) *node {
	if n := c.nodes[op]; n != nil {
		return n
	}
	source := c.snapshot.Node(op)
	if feed := c.feeds[op.Output(0)]; feed != nil && strings.HasPrefix(source.Type, "Placeholder") {
		return feed
	}
	n := &node{name: source.Name, op: source.Type, attrs: source.Attrs, fullType: source.FullType, out: source.OutTypes}
	c.nodes[op], c.needed = n, append(c.needed, source)
	return n
}

// connect gives every needed node its edges, which makes more nodes needed.
func (c *cutter) connect() error {
	for next := 0; next < len(c.needed); next++ {
		source := c.needed[next]
		n := c.nodes[source.Op]
		for i, t := range source.Inputs {
			if n.in = append(n.in, c.value(t)); source.InTypes[i].IsRef() && !n.in[i].dtype().IsRef() {
				return source.Op.Wrap(invalid("input %d must be a variable, so %q cannot be fed", i, t.Name()))
			}
		}
		for _, op := range source.Control {
			n.control = append(n.control, c.node(op))
		}
	}
	return nil
}

// order returns the positions of the needed nodes in an order of execution.
func (c *cutter) order() ([]int, error) {
	slices.SortFunc(c.needed, func(a, b *graph.Node) int { return a.Op.ID() - b.Op.ID() })
	position := make(map[*node]int32, len(c.needed))
	for i, source := range c.needed {
		position[c.nodes[source.Op]] = int32(i)
	}
	var edges []topo.Edge
	for i, source := range c.needed {
		n := c.nodes[source.Op]
		before := slices.Clone(n.control)
		for _, in := range n.in {
			if !topo.IsBackEdge(in.node.op, n.op) {
				before = append(before, in.node)
			}
		}
		for _, from := range before {
			if !from.isFeed() {
				edges = append(edges, topo.Edge{From: position[from], To: int32(i)})
			}
		}
	}
	order, cycle := topo.Sort(len(c.needed), edges)
	if cycle != nil {
		return nil, invalid("the run has a cycle: %s", topo.Describe(cycle, func(i int) string { return c.needed[i].Name }))
	}
	return order, nil
}

// cut adds the nodes that a request needs, each on its device.
func (s *splitter) cut(r *ir.Request) error {
	c := &cutter{snapshot: s.snapshot, request: r, feeds: map[graph.Tensor]*node{}, nodes: map[*graph.Operation]*node{}}
	for i, t := range r.Feeds {
		c.feeds[t] = &node{name: t.Op.Name() + "/feed", op: opRecv, port: i + 1, out: []tensor.DType{t.DType().Base()}}
	}
	var fetches []value
	for _, t := range r.Fetches {
		fetches = append(fetches, c.value(t))
	}
	var targets []*node
	for _, op := range r.Targets {
		targets = append(targets, c.node(op))
	}
	if err := c.connect(); err != nil {
		return err
	}
	order, err := c.order()
	if err != nil {
		return err
	}
	placed, err := s.placer.Place(c.needed)
	if err != nil {
		return err
	}
	devices := map[string]*device.Info{}
	for i, d := range s.placer.Devices {
		devices[d.Name.String()] = &s.placer.Devices[i]
	}
	for _, source := range c.needed {
		s.names[source.Name] = 1
	}
	for _, t := range r.Feeds {
		s.emit(c.feeds[t])
	}
	for _, i := range order {
		n := c.nodes[c.needed[i].Op]
		n.device = devices[placed[i]]
		if err := s.add(n); err != nil {
			return err
		}
	}
	for i, v := range fetches {
		v = resolve(v)
		s.roots = append(s.roots, s.emit(&node{
			name: r.Fetches[i].Op.Name() + "/fetch", op: opSend, port: i + 1, in: []value{v}, device: s.host(v.node.device),
		}))
	}
	for _, n := range targets {
		if !n.isFeed() {
			s.roots = append(s.roots, resolveControl(n))
		}
	}
	return nil
}

// host returns the device through which the master reaches d: d itself, if that is a CPU, or else its task's first.
func (s *splitter) host(d *device.Info) *device.Info {
	switch {
	case d == nil:
		return &s.placer.Devices[0]
	case d.Name.Type == device.CPU:
		return d
	}
	cpu := d.Name.Process()
	cpu.Type = device.CPU
	if found := s.find(cpu); found != nil {
		return found
	}
	return d
}

// find returns the first device that matches a partial name, or nil.
func (s *splitter) find(pattern device.Name) *device.Info {
	if i := slices.IndexFunc(s.placer.Devices, func(d device.Info) bool { return pattern.Matches(d.Name) }); i >= 0 {
		return &s.placer.Devices[i]
	}
	return nil
}
