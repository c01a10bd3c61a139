package ir

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// lower chooses each graph's executor and makes the reads of ref variables explicit.
func lower(m *Module, partial bool) error {
	graphs := slices.Collect(m.Graphs())
	// A call may reach any shared function, so it blocks if anything but the main graph does.
	callsBlock := slices.ContainsFunc(graphs[1:], func(g *Graph) bool {
		return slices.ContainsFunc(g.Nodes, (*Node).Blocks)
	})
	for _, g := range slices.Backward(graphs) {
		for _, n := range g.Nodes {
			if n.Op == Call {
				n.Callee.Blocking = callsBlock
			}
			if _, own := n.deviceKernel(); own { // The passes know only the CPU's kernels, and leave such nodes alone.
				n.Keep = true
			}
			g.Blocking = g.Blocking || n.Blocks()
			g.Flow = g.Flow || n.IsControlFlow()
		}
		g.Flow = g.Flow || g.Blocking || partial && g == m.Main
		if err := insertDerefs(g); err != nil {
			return err
		}
		if !g.Flow {
			g.Linearize()
		}
		g.Prune()
	}
	return nil
}

// Kernel returns the node's kernel for its device, or else for the CPU.
func (n *Node) Kernel() (kernel.Def, bool) {
	if def, ok := n.deviceKernel(); ok {
		return def, true
	}
	return kernels.Find(n.Op, kernel.CPU, n.Attrs)
}

// deviceKernel returns the node's kernel for its device, if that is not a CPU.
func (n *Node) deviceKernel() (kernel.Def, bool) {
	_, local, _ := strings.Cut(n.Device, "/device:")
	deviceType, _, _ := strings.Cut(local, ":")
	if deviceType == "" || deviceType == kernel.CPU {
		return kernel.Def{}, false
	}
	return kernels.Find(n.Op, deviceType, n.Attrs)
}

// Blocks reports whether the node may wait for another, so that it needs a goroutine of its own.
func (n *Node) Blocks() bool {
	switch {
	case n.Op == Call:
		return n.Callee.Blocking
	case n.Bodies != nil:
		return slices.ContainsFunc(n.Bodies, func(g *Graph) bool { return g.Blocking })
	case n.IsRecv():
		return true
	case !n.IsStateful():
		return false
	}
	def, _ := n.Kernel()
	return def.Flags&kernel.Blocking != 0
}

// Linearize drops the control edges of a pruned graph that needs no dataflow: the order of its nodes already honours
// them. A pure node that only control edges led to is then no longer needed, as in TensorFlow's optimiser, unless it
// may be there to fail.
func (g *Graph) Linearize() {
	g.Flow = false
	for _, n := range g.Nodes {
		for _, before := range n.Control {
			before.Keep = before.Keep || before.IsRead() || before.Op == "EnsureShape" || before.Op == "Placeholder"
		}
		n.Control = nil
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *Node) bool { return n.Op == "NoOp" })
}

// refInputs tells, for each input of n, whether its signature takes a variable there. It is nil if it takes none.
func refInputs(n *Node) ([]bool, error) {
	if n.Def == nil || !n.IsStateful() {
		return nil, nil
	}
	types, err := opdef.ArgTypes(n.Def.GetInputArg(), n.Attrs)
	if err != nil || !slices.ContainsFunc(types, tensor.DType.IsRef) {
		return nil, err
	}
	refs := make([]bool, len(types))
	for i, dtype := range types {
		refs[i] = dtype.IsRef()
	}
	return refs, nil
}

// passesRef reports whether n, given a variable where it asks for a value, hands on the variable. In TensorFlow these
// ops share its memory, so their consumers see what is assigned later.
func passesRef(n *Node) bool {
	return !n.Keep && (n.Op == "Identity" || n.Op == "Switch" || n.Op == "Enter" && n.Attrs.Bool("is_constant"))
}

// maxWaits is the most control edges that a Deref gets.
const maxWaits = 8

// insertDerefs puts a Deref before each consumer that takes a value from a ref edge, and before each such result.
func insertDerefs(g *Graph) error {
	if !slices.ContainsFunc(g.Nodes, func(n *Node) bool { return slices.ContainsFunc(n.Out, tensor.DType.IsRef) }) {
		return nil
	}
	takes := make([][]bool, len(g.Nodes))
	assigns := false
	for i, n := range g.Nodes {
		var err error
		if takes[i], err = refInputs(n); err != nil {
			return n.Label().Wrap(err)
		}
		assigns = assigns || takes[i] != nil
	}
	nodes := make([]*Node, 0, len(g.Nodes))
	deref := func(name string, v Value, origin *Node) Value {
		read := &Node{
			Name: name, Op: Deref, Device: origin.Device, Origin: origin.Origin,
			In: []Value{v}, Out: []tensor.DType{v.DType().Base()},
		}
		nodes = append(nodes, read)
		return read.Output(0)
	}
	for at, n := range g.Nodes {
		var waits []*Node
		for i, in := range n.In {
			switch {
			case !in.DType().IsRef() || takes[at] != nil && takes[at][i]:
			case i == 0 && assigns && passesRef(n):
				n.Out = slices.Repeat([]tensor.DType{in.DType()}, len(n.Out))
			default:
				if waits == nil {
					waits = predecessors(n)
				}
				if len(waits) > maxWaits { // Many reads that each wait for many nodes would take quadratic room.
					all := &Node{Name: n.Name + "/_ready", Op: "NoOp", Device: n.Device, Origin: n.Origin, Control: waits}
					nodes, waits = append(nodes, all), []*Node{all}
				}
				n.In[i] = deref(n.Name+"/_read"+strconv.Itoa(i), in, n)
				n.In[i].Node.Control = waits
			}
		}
		nodes = append(nodes, n)
	}
	for i, ret := range g.Rets {
		if ret.DType().IsRef() {
			g.Rets[i] = deref(ret.Node.Name+"/_fetch", ret, ret.Node)
		}
	}
	g.Nodes = nodes
	return nil
}

// predecessors returns what n waits for before it reads its inputs. Constants are there from the start, and a Merge
// waits for no input in particular.
func predecessors(n *Node) []*Node {
	if strings.HasSuffix(n.Op, "Merge") {
		return nil
	}
	waits := slices.Clone(n.Control)
	for _, in := range n.In {
		if in.Const() == nil && !in.Node.IsVariable() {
			waits = append(waits, in.Node)
		}
	}
	return waits
}
