// Package ir is the engine's private, mutable form of the part of a graph that one run needs: cut at the feeds, with
// calls inlined and the bodies of conditionals and loops nested inside their nodes.
package ir

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The ops that exist only here, and those that stand for several of TensorFlow's.
const (
	Arg   = "_Arg"   // a feed, or an argument of a body
	Const = "Const"  // Node.Value
	Deref = "_Deref" // reads the variable behind a ref edge
	Call  = "_Call"  // runs Node.Callee
	Case  = "Case"   // runs the body that input 0 numbers, or the last
	If    = "If"     // runs body 0 if input 0 is true, and otherwise body 1
	While = "While"  // runs body 1 for as long as body 0 gives true
	For   = "For"    // runs body 0 for each index of the range in inputs 0 to 2
)

// A Value is one output of a node.
type Value struct {
	Node  *Node
	Index int
}

// DType returns the type of the edge.
func (v Value) DType() tensor.DType { return v.Node.Out[v.Index] }

// Fact returns what is certain of the value.
func (v Value) Fact() shapeinfer.Fact {
	if v.Index < len(v.Node.Facts) {
		return v.Node.Facts[v.Index]
	}
	return shapeinfer.Fact{DType: v.DType()}
}

// Shape returns what is certain of the value's shape.
func (v Value) Shape() tensor.Shape { return v.Fact().Shape }

// Const returns the value if it is a constant that waits for nothing, and otherwise nil.
func (v Value) Const() *tensor.Dense {
	if len(v.Node.Control) > 0 {
		return nil
	}
	return v.Node.Value
}

// A Node is one operation.
type Node struct {
	// Name is the same in every compilation, because kernels' state is kept under it.
	Name, Op, Device string
	Def              *tfpb.OpDef // nil for the ops that exist only here
	Attrs            opdef.Attrs
	// Origin is the user's operation that the node is, or is part of.
	Origin *graph.Operation

	In      []Value
	Control []*Node // empty unless the graph is Flow
	Out     []tensor.DType
	// Facts holds for every run, unlike a graph's static shapes. It may be nil.
	Facts []shapeinfer.Fact

	Value  *tensor.Dense // of a Const
	Bodies []*Graph      // of an If, Case, While or For, which owns them
	Callee *Graph        // of a Call; one of Module.Functions

	// Keep makes the node run although nothing reads it.
	Keep bool
	// Forward, once set, holds the values that replace the node's outputs.
	Forward []Value
	// ID is the node's position, as of the last Graph.Prune.
	ID int
}

// Output returns output o.
func (n *Node) Output(o int) Value { return Value{n, o} }

// InTypes returns the types of the input edges.
func (n *Node) InTypes() []tensor.DType {
	types := make([]tensor.DType, len(n.In))
	for i, in := range n.In {
		types[i] = in.DType()
	}
	return types
}

// Label identifies a node in messages, and holds nothing else of it alive.
type Label struct {
	Name, Op, Device string
	Origin           *graph.Operation
}

// Label returns the node's label.
func (n *Node) Label() Label { return Label{n.Name, n.Op, n.Device, n.Origin} }

func (l Label) String() string {
	if l.Origin != nil && l.Origin.Name() == l.Name {
		return l.Origin.String()
	}
	if l.Origin != nil && l.Origin.Site() != "" {
		return fmt.Sprintf("op %q (%s, in an operation created at %s)", l.Name, l.Op, l.Origin.Site())
	}
	return fmt.Sprintf("op %q (%s)", l.Name, l.Op)
}

// Wrap puts the label before err's message.
func (l Label) Wrap(err error) error { return status.Wrapf(err, "%v", l) }

// SetConst turns the node into a constant.
func (n *Node) SetConst(value *tensor.Dense) {
	value = invoke.Alias(value, mem.Constant)
	n.Op, n.Def, n.Attrs, n.In, n.Bodies, n.Value = Const, nil, nil, nil, nil, value
	n.Out = []tensor.DType{value.DType()}
	n.Facts = []shapeinfer.Fact{{DType: value.DType(), Shape: value.Shape(), Value: value}}
}

// IsVariable reports whether the node gives the handle of a named variable, and does nothing else.
func (n *Node) IsVariable() bool {
	return n.Op == "VariableV2" || n.Op == "Variable" ||
		n.Op == "VarHandleOp" && n.Attrs.String("shared_name") != anonymous
}

// anonymous is the shared_name with which TensorFlow asks for a new resource at every execution.
const anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// IsRead reports whether the node gets values from a variable, and does nothing else.
func (n *Node) IsRead() bool {
	return n.Op == Deref || n.Op == "ReadVariableOp" || n.Op == "ResourceGather" || n.Op == "ResourceGatherNd"
}

// MustRun reports whether the node runs even if nothing reads its outputs.
func (n *Node) MustRun() bool {
	if n.Bodies != nil {
		return n.Keep || slices.ContainsFunc(n.Bodies,
			func(g *Graph) bool { return slices.ContainsFunc(g.Nodes, (*Node).MustRun) })
	}
	return n.Keep || n.IsStateful() && !n.IsRead()
}

// IsStateful reports whether the node may read or change state, so that it has to stay in its place.
func (n *Node) IsStateful() bool {
	switch {
	case n.Op == Deref || n.Op == Call || n.Bodies != nil:
		return true
	case n.Def == nil || n.IsVariable():
		return false
	case strings.HasPrefix(n.Op, "TensorArray"): // The signatures of the second versions do not say so.
		return true
	case n.Op == "ReadFile" || n.Op == "MatchingFiles": // They see what the run has written.
		return true
	}
	return n.Def.GetIsStateful() || slices.ContainsFunc(n.Def.GetInputArg(), (*tfpb.OpDef_ArgDef).GetIsRef)
}

// IsControlFlow reports whether the node routes live and dead values, or moves them between frames.
func (n *Node) IsControlFlow() bool {
	switch strings.TrimPrefix(n.Op, "Ref") {
	case "Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "ControlTrigger":
		return true
	}
	return n.IsSend() || n.IsRecv()
}

// IsSend reports whether the node hands a value to another task.
func (n *Node) IsSend() bool { return n.Op == "_Send" || n.Op == "_HostSend" || n.Op == "Send" }

// IsRecv reports whether the node waits for a value from another task.
func (n *Node) IsRecv() bool { return n.Op == "_Recv" || n.Op == "_HostRecv" || n.Op == "Recv" }

// A Graph is the nodes of a run or of a body.
type Graph struct {
	// Nodes is in an order of execution, but for the edges from NextIteration to Merge. It includes Args.
	Nodes []*Node
	Args  []*Node
	Rets  []Value
	// Flow is set if the graph needs the dataflow executor. Otherwise it has no control edges: the order of Nodes is
	// that of the effects.
	Flow bool
	// Blocking is set if a node may wait for something outside the run's own goroutine.
	Blocking bool
}

// A Module is everything that one run needs.
type Module struct {
	Main *Graph
	// Functions holds the bodies that were not inlined, because they are recursive or too large.
	Functions []*Graph
}

// Graphs yields every graph of the module, each before the bodies inside it.
func (m *Module) Graphs() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) {
		queue := append([]*Graph{m.Main}, m.Functions...)
		for i := 0; i < len(queue) && yield(queue[i]); i++ {
			for _, n := range queue[i].Nodes {
				queue = append(queue, n.Bodies...)
			}
		}
	}
}

// Resolve follows replacements to the value that now stands for v.
func Resolve(v Value) Value {
	end := v
	for end.Node.Forward != nil {
		end = end.Node.Forward[end.Index]
	}
	for v.Node.Forward != nil { // Shortening the path keeps long chains linear.
		next := &v.Node.Forward[v.Index]
		v, *next = *next, end
	}
	return end
}

// Prune applies replacements, drops the nodes that nothing needs, and renumbers the rest.
func (g *Graph) Prune() {
	const unseen, seen = -1, 0
	for _, n := range g.Nodes {
		n.ID = unseen
	}
	var stack []*Node
	visit := func(n *Node) {
		if n.ID == unseen {
			n.ID = seen
			stack = append(stack, n)
		}
	}
	for i, ret := range g.Rets {
		g.Rets[i] = Resolve(ret)
		visit(g.Rets[i].Node)
	}
	for _, n := range g.Nodes {
		if n.Forward == nil && (n.Keep || n.Op == Arg || !g.Flow && n.MustRun()) {
			visit(n)
		}
	}
	for len(stack) > 0 {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for i, in := range n.In {
			n.In[i] = Resolve(in)
			visit(n.In[i].Node)
		}
		for _, before := range n.Control {
			visit(before)
		}
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *Node) bool { return n.ID == unseen })
	for i, n := range g.Nodes {
		n.ID = i
	}
}
