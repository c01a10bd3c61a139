// Package place gives operations their devices.
package place

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Placer places the operations of one graph, a run's worth at a time. Operations share a device if one is colocated
// with the other or takes a resource or ref edge from it. A stateful operation stays where it was first placed.
type Placer struct {
	// Devices lists the candidates. Of those that match a request, the first wins.
	Devices []device.Info
	// Soft lets an operation leave a type or number of device that does not exist.
	Soft bool
	// Log, if not nil, gets a line for each operation when it is first placed.
	Log io.Writer

	mu       sync.Mutex
	stateful map[*graph.Operation]pinned
	logged   map[*graph.Operation]bool
}

// pinned is where an operation was placed while it asked for request.
type pinned struct {
	request string
	device  device.Name
}

// groups is a union-find over a run's operations and those they are colocated with.
type groups struct {
	nodes  []*graph.Node
	index  map[*graph.Operation]int
	parent []int
}

func (g *groups) add(n *graph.Node) int {
	i, ok := g.index[n.Op]
	if !ok {
		i = len(g.nodes)
		g.index[n.Op], g.nodes, g.parent = i, append(g.nodes, n), append(g.parent, i)
	}
	return i
}

func (g *groups) root(i int) int {
	for g.parent[i] != i {
		g.parent[i] = g.parent[g.parent[i]]
		i = g.parent[i]
	}
	return i
}

func (g *groups) join(a, b int) { g.parent[g.root(a)] = g.root(b) }

// follows reports whether input i of n ties it to the input's producer.
func follows(n *graph.Node, i int) bool {
	dtype := n.InTypes[i]
	if dtype != tensor.Resource && !dtype.IsRef() {
		return false
	}
	for _, attr := range n.Def.GetAttr() { // A function's body is placed apart from its call.
		if strings.Contains(attr.GetType(), "func") {
			return false
		}
	}
	return opdef.Lookup(n.Type) != nil // Otherwise it calls a function by name.
}

func newGroups(nodes []*graph.Node) *groups {
	g := &groups{index: make(map[*graph.Operation]int, len(nodes))}
	for _, n := range nodes {
		g.add(n)
	}
	for i := 0; i < len(g.nodes); i++ {
		n := g.nodes[i]
		for _, name := range n.Colocations() {
			if op := n.Op.Graph().Operation(name); op != nil {
				g.join(i, g.add(op.Node()))
			}
		}
		for at, in := range n.Inputs {
			if in.Op != nil && follows(n, at) {
				g.join(i, g.add(in.Op.Node()))
			}
		}
	}
	return g
}

// Place returns the full name of each node's device.
func (p *Placer) Place(nodes []*graph.Node) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := make([]string, len(nodes))
	chosen, err := p.choose(nodes)
	if err != nil {
		return nil, err
	}
	spelled := map[device.Name]string{}
	for i, n := range nodes {
		if spelled[chosen[i]] == "" {
			spelled[chosen[i]] = chosen[i].String()
		}
		names[i] = spelled[chosen[i]]
		if n.Def.GetIsStateful() && len(p.Devices) > 1 {
			if p.stateful == nil {
				p.stateful = map[*graph.Operation]pinned{}
			}
			p.stateful[n.Op] = pinned{n.Device, chosen[i]}
		}
		p.log(n, names[i])
	}
	return names, nil
}

func (p *Placer) log(n *graph.Node, name string) {
	if p.Log == nil || p.logged[n.Op] {
		return
	}
	if p.logged == nil {
		p.logged = map[*graph.Operation]bool{}
	}
	p.logged[n.Op] = true
	fmt.Fprintf(p.Log, "%s: (%s): %s\n", n.Name, n.Type, name)
}

// A request is what a group asks for, and the member that last narrowed it.
type request struct {
	name device.Name
	by   *graph.Node
}

func (p *Placer) choose(nodes []*graph.Node) ([]device.Name, error) {
	g := newGroups(nodes)
	requests := map[int]request{}
	// Owners of state go first: where the users of a resource ask for another device, the resource wins.
	for _, owners := range []bool{true, false} {
		for i, n := range g.nodes {
			if tied := isTied(n); tied != owners {
				if err := p.narrow(requests, g.root(i), n, tied); err != nil {
					return nil, err
				}
			}
		}
	}
	chosen, found := make([]device.Name, len(nodes)), map[device.Name]device.Name{}
	for i := range nodes {
		r := requests[g.root(i)]
		name, ok := found[r.name]
		if !ok {
			var err error
			if name, err = p.match(r); err != nil {
				return nil, err
			}
			found[r.name] = name
		}
		chosen[i] = name
	}
	return chosen, nil
}

func isTied(n *graph.Node) bool {
	for i := range n.InTypes {
		if follows(n, i) {
			return true
		}
	}
	return false
}

// narrow adds what n asks for to its group's request.
func (p *Placer) narrow(requests map[int]request, group int, n *graph.Node, yields bool) error {
	pin, isPinned := p.stateful[n.Op]
	if n.Device == "" && !isPinned {
		return nil
	}
	name, err := device.Parse(n.Device)
	if err != nil {
		return n.Op.Wrap(err)
	}
	if isPinned && pin.request == n.Device {
		name = pin.device
	}
	r := requests[group]
	merged, err := r.name.Merge(name)
	switch {
	case err == nil:
		requests[group] = request{merged, n}
	case !yields && !p.Soft:
		return n.Op.Wrap(status.Errorf(status.InvalidArgument,
			"it asks for device %q, but must share a device with %v, which is on %q; soft placement would move it",
			n.Device, r.by.Op, r.name))
	}
	return nil
}

func (p *Placer) match(r request) (device.Name, error) {
	patterns := []device.Name{r.name}
	if p.Soft && (r.by == nil || !r.by.Assigned) {
		patterns = append(patterns, r.name.Process(), device.Name{})
	}
	for _, pattern := range patterns {
		if matches := device.Filter(p.Devices, pattern); len(matches) > 0 {
			return matches[0].Name, nil
		}
	}
	var have []string
	for _, d := range p.Devices {
		have = append(have, d.Name.String())
	}
	return device.Name{}, r.by.Op.Wrap(status.Errorf(status.InvalidArgument,
		"it asks for device %q, but the session has only %s; soft placement would move it there",
		r.name, strings.Join(have, ", ")))
}
