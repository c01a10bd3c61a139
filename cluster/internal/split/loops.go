package split

import (
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/topo"
)

// A loop is what TensorFlow calls a frame.
type loop struct {
	name     string
	parent   *loop
	depth    int
	parallel int
	// conditions holds the LoopCond nodes. A loop that spans devices needs exactly one.
	conditions []*node
	// turns holds, for each device, a node that runs there once in every iteration.
	turns map[*device.Info]*node
}

// maxLoopDepth bounds the loops around a node.
const maxLoopDepth = 256

// findLoops gives each node the loop that its outputs are in.
func (s *splitter) findLoops() error {
	loops := map[string]*loop{}
	for _, n := range s.nodes {
		from := append([]*node{}, n.control...)
		for _, in := range n.in {
			if !topo.IsBackEdge(in.node.op, n.op) {
				from = append(from, in.node)
			}
		}
		for _, other := range from {
			if n.loop = from[0].loop; other.loop != n.loop {
				return n.wrap(invalid("its inputs %q and %q are in different loops", from[0].name, other.name))
			}
		}
		if err := n.followLoop(loops); err != nil {
			return n.wrap(err)
		}
	}
	return nil
}

// followLoop moves a node's outputs into or out of a loop, if it is an op that does so.
func (n *node) followLoop(loops map[string]*loop) error {
	switch {
	case n.is("Enter"):
		name := n.attrs.String("frame_name")
		if loops[name] == nil {
			loops[name] = &loop{
				name: name, parent: n.loop, parallel: n.attrs.Int("parallel_iterations"), turns: map[*device.Info]*node{},
			}
			if n.loop != nil {
				loops[name].depth = n.loop.depth + 1
			}
		}
		if loops[name].parent != n.loop || loops[name].depth > maxLoopDepth {
			return invalid("loop %q is entered from two different loops, or is over %d loops deep", name, maxLoopDepth)
		}
		n.loop = loops[name]
	case n.is("Exit") && n.loop == nil:
		return invalid("it is not inside a loop")
	case n.is("Exit"):
		n.loop = n.loop.parent
	case n.op == "LoopCond" && n.loop != nil:
		n.loop.conditions = append(n.loop.conditions, n)
	case n.op == opSend && n.port > 0 && n.loop != nil:
		return invalid("%q is inside loop %q, so it cannot be fetched; fetch the loop's Exit", n.in[0].node.name, n.loop.name)
	}
	return nil
}

func (n *node) isInvariant() bool { return n.is("Enter") && n.attrs.Bool("is_constant") }

// gatherLoops puts the two inputs of each loop variable beside its Merge. Each comes in only some iterations, whereas a
// Recv waits in all of them.
func (s *splitter) gatherLoops() {
	for _, n := range s.nodes {
		for _, in := range n.in {
			if from := in.node; n.is("Merge") && (from.is("NextIteration") || from.is("Enter") && !from.isInvariant()) {
				from.device = n.device
			}
		}
	}
}

// turn returns a node that runs on a device once in every iteration of l. It belongs to a loop variable that does
// nothing but follow l's condition, without which a device would not know how many iterations there are.
func (t *transfers) turn(l *loop, on *device.Info) (*node, error) {
	if n := l.turns[on]; n != nil {
		return n, nil
	}
	if len(l.conditions) != 1 {
		return nil, invalid("loop %q spans devices, so it needs one LoopCond, not %d", l.name, len(l.conditions))
	}
	scope := l.conditions[0].name + "/follow"
	var start *node
	var err error
	if l.parent == nil {
		start = t.token(scope, on)
	} else if start, err = t.turn(l.parent, on); err != nil {
		return nil, err
	}
	entered := t.enter(scope, on, start.output(0), l.name, l.parallel).output(0)
	merge := t.merge(scope, on, entered, entered)
	l.turns[on] = merge
	again, err := t.bring(l.conditions[0].output(0), on)
	if err != nil {
		return nil, err
	}
	route := t.pass(scope, "Switch", on, 2, merge.output(0), again)
	merge.in[1] = t.pass(scope, "NextIteration", on, 1, route.output(1)).output(0)
	return merge, nil
}
