package exec

import (
	"strings"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type flowKind uint8

const (
	flowKernel flowKind = iota
	flowBlocking
	flowArg
	flowConst
	flowSwitch
	flowMerge
	flowEnter
	flowInvariant // an Enter whose value every iteration sees
	flowExit
	flowNext
	flowTrigger
	flowSend
	flowRecv
)

// An edge leads from an output of a node to an input of another, or to a result.
type edge struct {
	output int // or control
	to     int // a node, or result
	input  int // the input of the node, or the index of the result
}

const (
	control = -1
	result  = -1
)

type flowNode struct {
	*step
	kind     flowKind
	loop     int // the loop that the node runs in
	into     int // the loop that its edges lead into
	in, out  int // its first slots
	inputs   int
	controls int
	edges    []edge
	constant *tensor.Dense
	transfer *Transfer
}

// A flowLoop is what TensorFlow calls a frame. The first of a plan is the part outside all loops.
type flowLoop struct {
	name       string
	parent     int
	nodes      []int
	enters     int
	invariants []int
	exits      []int
}

// A flowPlan runs each node when its inputs have arrived.
type flowPlan struct {
	nodes []flowNode
	loops []flowLoop
	roots []int
	args  []int
	rets  []ir.Label
	slots int
}

func kindOf(n *ir.Node) flowKind {
	switch strings.TrimPrefix(n.Op, "Ref") {
	case ir.Arg:
		return flowArg
	case ir.Const:
		return flowConst
	case "Switch", "_SwitchN":
		return flowSwitch
	case "Merge":
		return flowMerge
	case "Enter":
		if n.Attrs.Bool("is_constant") {
			return flowInvariant
		}
		return flowEnter
	case "Exit":
		return flowExit
	case "NextIteration":
		return flowNext
	case "ControlTrigger":
		return flowTrigger
	}
	switch {
	case n.IsSend():
		return flowSend
	case n.IsRecv():
		return flowRecv
	case n.Blocks():
		return flowBlocking
	}
	return flowKernel
}

func newFlowPlan(g *ir.Graph, steps []step) (*flowPlan, error) {
	p := &flowPlan{nodes: make([]flowNode, len(g.Nodes)), loops: make([]flowLoop, 1)}
	for id, n := range g.Nodes {
		node := &p.nodes[id]
		node.step, node.kind, node.constant = &steps[id], kindOf(n), n.Value
		node.inputs, node.controls = len(n.In), len(n.Control)
		node.in, node.out, p.slots = p.slots, p.slots+len(n.In), p.slots+len(n.In)+len(n.Out)
		node.info.Dying = make([]bool, len(n.In))
		for i, in := range n.In {
			node.info.Dying[i] = true // Each input has a slot and a reference of its own.
			p.nodes[in.Node.ID].edges = append(p.nodes[in.Node.ID].edges, edge{in.Index, id, i})
		}
		for _, before := range n.Control {
			p.nodes[before.ID].edges = append(p.nodes[before.ID].edges, edge{control, id, control})
		}
		if len(n.In)+len(n.Control) == 0 && node.kind != flowArg {
			p.roots = append(p.roots, id)
		}
		if node.kind == flowSend || node.kind == flowRecv {
			node.transfer = new(NewTransfer(n.Attrs))
		}
	}
	for _, arg := range g.Args {
		p.args = append(p.args, arg.ID)
	}
	if err := p.findLoops(g); err != nil {
		return nil, err
	}
	for i, ret := range g.Rets {
		from := &p.nodes[ret.Node.ID]
		if from.into != 0 {
			return nil, from.label.Wrap(status.Errorf(status.InvalidArgument,
				"it is inside loop %q, so it cannot be fetched; fetch the loop's Exit", p.loops[from.into].name))
		}
		from.edges, p.rets = append(from.edges, edge{ret.Index, result, i}), append(p.rets, from.label)
	}
	return p, nil
}

// findLoops gives each node its loop, which all its edges must come from.
func (p *flowPlan) findLoops(g *ir.Graph) error {
	type loopKey struct {
		parent int
		name   string
	}
	known := map[loopKey]int{}
	for id, n := range g.Nodes {
		node := &p.nodes[id]
		for _, in := range n.In {
			if !topo.IsBackEdge(in.Node.Op, n.Op) {
				node.loop = p.nodes[in.Node.ID].into
			}
		}
		if len(n.In) == 0 && len(n.Control) > 0 {
			node.loop = p.nodes[n.Control[0].ID].into
		}
		node.into = node.loop
		switch node.kind {
		case flowEnter, flowInvariant:
			key := loopKey{node.loop, n.Attrs.String("frame_name")}
			if known[key] == 0 {
				known[key], p.loops = len(p.loops), append(p.loops, flowLoop{name: key.name, parent: key.parent})
			}
			node.into = known[key]
			loop := &p.loops[node.into]
			if loop.enters++; node.kind == flowInvariant {
				loop.invariants = append(loop.invariants, id)
			}
		case flowExit, flowNext:
			if node.loop == 0 {
				return node.label.Wrap(status.Errorf(status.InvalidArgument, "it is not inside a loop"))
			}
			if loop := &p.loops[node.loop]; node.kind == flowExit {
				node.into, loop.exits = loop.parent, append(loop.exits, id)
			}
		}
		p.loops[node.loop].nodes = append(p.loops[node.loop].nodes, id)
	}
	for _, from := range p.nodes {
		for _, e := range from.edges {
			if to := &p.nodes[e.to]; to.loop != from.into {
				return to.label.Wrap(status.Errorf(status.InvalidArgument,
					"it has inputs from different frames: %q is in frame %q, and another in %q",
					from.label.Name, p.loops[from.into].name, p.loops[to.loop].name))
			}
		}
	}
	return nil
}
