// Package view draws graphs, as a page that needs nothing but a browser or as DOT.
package view

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/savedmodel"
)

// A Graph is one drawing. Its JSON form is what the page's script reads.
type Graph struct {
	Title string `json:"title"`
	// Function is the name by which nodes call this graph, if it is a function's body.
	Function string  `json:"function,omitempty"`
	Nodes    []*Node `json:"nodes"`
}

// A Node is an operation. Other nodes are referred to by their positions.
type Node struct {
	Name   string `json:"name"`
	Op     string `json:"op"`
	Device string `json:"device,omitempty"`
	// Inputs has a node and the index of one of its outputs for each input.
	Inputs  [][2]int    `json:"inputs,omitempty"`
	Control []int       `json:"control,omitempty"`
	Outputs []string    `json:"outputs,omitempty"`
	Attrs   [][2]string `json:"attrs,omitempty"`
	Calls   []string    `json:"calls,omitempty"`
	// Role is "input" or "output" for a port of the signature, and Port is its name there.
	Role string        `json:"role,omitempty"`
	Port string        `json:"port,omitempty"`
	Time time.Duration `json:"time,omitempty"`
}

// New returns a drawing of some operations of one graph. The ports of s, which may be nil, are marked and added if they
// are missing; any other edge from outside is left out.
func New(title string, ops []*graph.Operation, s *savedmodel.Signature) *Graph {
	g, index := &Graph{Title: title, Nodes: []*Node{}}, map[*graph.Operation]int{}
	if s == nil {
		s = new(savedmodel.Signature)
	}
	var all []*graph.Operation
	for _, p := range s.Inputs {
		all = append(all, p.Tensor.Op)
	}
	all = append(all, ops...)
	slices.SortFunc(all, func(a, b *graph.Operation) int { return a.ID() - b.ID() })
	all = slices.Compact(all)
	for i, op := range all {
		index[op] = i
	}
	for _, op := range all {
		g.Nodes = append(g.Nodes, newNode(op, index))
	}
	mark := func(role string, ports []savedmodel.Port) {
		for _, p := range ports {
			if i, ok := index[p.Tensor.Op]; ok {
				g.Nodes[i].Role, g.Nodes[i].Port = role, p.Name
			}
		}
	}
	mark("output", s.Outputs)
	mark("input", s.Inputs)
	return g
}

func newNode(op *graph.Operation, index map[*graph.Operation]int) *Node {
	state := op.Node()
	n := &Node{Name: state.Name, Op: state.Type, Device: state.Device, Calls: model.Callees(state.Attrs)}
	if op.Graph().Function(n.Op) != nil {
		n.Calls = append(n.Calls, n.Op)
	}
	for _, t := range state.Inputs {
		if from, ok := index[t.Op]; ok {
			n.Inputs = append(n.Inputs, [2]int{from, t.Index})
		}
	}
	for _, control := range state.Control {
		if from, ok := index[control]; ok {
			n.Control = append(n.Control, from)
		}
	}
	for _, t := range op.Outputs() {
		n.Outputs = append(n.Outputs, t.DType().String()+t.Shape().String())
	}
	for _, name := range slices.Sorted(maps.Keys(state.Attrs)) {
		if name != "_output_shapes" {
			n.Attrs = append(n.Attrs, [2]string{name, opdef.Format(state.Attrs[name])})
		}
	}
	return n
}

// SetTimes gives each node the time of the step that has its name.
func (g *Graph) SetTimes(times map[string]time.Duration) {
	for _, n := range g.Nodes {
		n.Time = times[n.Name]
	}
}

// maxFunctionNodes bounds the nodes of the functions in one page.
const maxFunctionNodes = 100_000

// Functions returns drawings of the functions that the given graphs call, directly or not. It leaves out those that
// cannot be built without a caller's attributes, and those past a limit on the size of a page.
func Functions(ctx context.Context, library *graph.Library, callers []*Graph) ([]*Graph, error) {
	all, seen, nodes := slices.Clone(callers), map[string]bool{}, 0
	for i := 0; i < len(all); i++ {
		for _, n := range all[i].Nodes {
			for _, name := range n.Calls {
				fn := library.Function(name)
				if seen[name] || fn == nil || nodes > maxFunctionNodes || ctx.Err() != nil {
					continue
				}
				seen[name] = true
				if body, err := funcdef.ToGraph(fn, nil, library); err == nil {
					s := &savedmodel.Signature{Inputs: ports(body.Inputs), Outputs: ports(body.Outputs)}
					g := New(name, body.Graph.Operations(), s)
					g.Function, all, nodes = name, append(all, g), nodes+len(g.Nodes)
				}
			}
		}
	}
	return all[len(callers):], ctx.Err()
}

func ports(tensors []graph.Tensor) []savedmodel.Port {
	list := make([]savedmodel.Port, len(tensors))
	for i, t := range tensors {
		list[i].Tensor = t
	}
	return list
}
