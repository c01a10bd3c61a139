package ir

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/internal/unfuse"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	// Past maxInlineDepth nested calls, or maxInlined copied nodes, a call stays a call. A small library can therefore
	// not grow exponentially.
	maxInlineDepth = 64
	maxInlined     = 1 << 20
	// maxInstantiations bounds the distinct bodies of one run, of which attributes can ask for ever more.
	maxInstantiations = 1 << 16
)

type sharedBody struct {
	graph *Graph
	body  *fnbody.Body
}

// located is an error that names its node.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

// add appends a node whose edges are in place, expanding whatever functions it names.
func (b *builder) add(g *Graph, n *Node) error {
	label := n.Label()
	if err := b.expand(g, n); err != nil {
		if errors.As(err, new(located)) { // The name of the innermost node starts with those of the calls around it.
			return err
		}
		return located{label.Wrap(err)}
	}
	g.Nodes = append(g.Nodes, n)
	return nil
}

func (b *builder) expand(g *Graph, n *Node) (err error) {
	if n.Value != nil {
		return nil
	}
	if b.snapshot.Library.Function(n.Op) != nil {
		return b.inline(g, n, &tfpb.NameAttrList{Name: n.Op, Attr: n.Attrs})
	}
	if slices.Contains(unfuse.Ops[:], n.Op) {
		return b.inlineFused(g, n)
	}
	in := baseTypes(n.InTypes())
	switch n.Op {
	case "Const", "HostConst":
		var value *tensor.Dense
		if value, err = n.Attrs.Tensor("value"); err == nil && value.DType() != n.Out[0] {
			err = invalid("the value is %v, but attribute \"dtype\" is %v", value.DType(), n.Out[0])
		}
		if err == nil {
			n.SetConst(value)
		}
	case "PartitionedCall", "StatefulPartitionedCall", "BatchFunction": // Batching is the caller's business.
		err = b.inline(g, n, n.Attrs.Func("f"))
	case "RemoteCall":
		n.In = n.In[1:]
		err = b.inline(g, n, n.Attrs.Func("f"))
	case "SymbolicGradient":
		err = b.inlineGradient(g, n)
	case "If", "StatelessIf", "_If":
		n.Op = If
		err = b.nest(n, in[1:], n.Out, n.Attrs.Func("then_branch"), n.Attrs.Func("else_branch"))
	case "Case", "StatelessCase":
		n.Op = Case
		err = b.nest(n, in[1:], n.Out, n.Attrs.Funcs("branches")...)
	case "While", "StatelessWhile", "_While":
		n.Op = While
		if err = b.nest(n, in, nil, n.Attrs.Func("cond")); err == nil && len(n.Bodies[0].Rets) != 1 {
			err = invalid("the condition must return one value, not %d", len(n.Bodies[0].Rets))
		}
		if err == nil {
			err = b.nest(n, in, in, n.Attrs.Func("body"))
		}
	case "For":
		err = b.nest(n, in[2:], in[3:], n.Attrs.Func("body"))
	}
	return err
}

func baseTypes(types []tensor.DType) []tensor.DType {
	for i, dtype := range types {
		types[i] = dtype.Base()
	}
	return types
}

// instantiate returns a function's body, checked against the types of a call. Nil results are not checked.
func (b *builder) instantiate(f *tfpb.NameAttrList, args, rets []tensor.DType) (*fnbody.Body, error) {
	if err := b.ctx.Err(); err != nil {
		return nil, status.Convert(err)
	}
	fn := b.snapshot.Library.Function(f.GetName())
	if fn == nil {
		return nil, status.Errorf(status.NotFound, "the graph has no function %q", f.GetName())
	}
	return b.instantiateDef(fn, f, args, rets)
}

func (b *builder) instantiateDef(fn *tfpb.FunctionDef, f *tfpb.NameAttrList, args, rets []tensor.DType) (
	*fnbody.Body, error,
) {
	key := fnbody.Key(fn, f.GetAttr())
	body := b.bodies[key]
	if body == nil {
		if len(b.bodies) == maxInstantiations {
			return nil, status.Errorf(status.ResourceExhausted,
				"the run instantiates over %d functions", maxInstantiations)
		}
		var err error
		if body, err = fnbody.Instantiate(fn, f.GetAttr(), b.snapshot.Library.Function); err != nil {
			return nil, err
		}
		b.bodies[key] = body
	}
	if !slices.Equal(body.ArgTypes, args) {
		return nil, invalid("function %q takes %v, but is given %v", body.Name(), body.ArgTypes, args)
	}
	if rets != nil && !slices.Equal(body.RetTypes, rets) {
		return nil, invalid("function %q returns %v, but must return %v", body.Name(), body.RetTypes, rets)
	}
	return body, nil
}

// results returns the output types of n in the form that instantiate checks, even if there are none.
func results(types []tensor.DType) []tensor.DType { return append([]tensor.DType{}, types...) }

func (b *builder) mayInline(body *fnbody.Body) bool {
	return len(b.open) < maxInlineDepth && b.expanded+len(body.Nodes) <= maxInlined && !slices.Contains(b.open, body)
}

func (b *builder) inline(g *Graph, n *Node, f *tfpb.NameAttrList) error {
	body, err := b.instantiate(f, baseTypes(n.InTypes()), results(n.Out))
	if err != nil {
		return err
	}
	return b.inlineBody(g, n, body)
}

// inlineBody puts a copy of body between two IdentityN nodes, the second of which is n. They keep a call's meaning:
// nothing in it starts before all its inputs, a dead input kills all of it, and it ends with its control outputs.
func (b *builder) inlineBody(g *Graph, n *Node, body *fnbody.Body) error {
	n.Def, n.Attrs = nil, nil
	if !b.mayInline(body) {
		n.Op, n.Callee = Call, b.share(body)
		return nil
	}
	gate := &Node{
		Name: n.Name + "/_inputs", Op: "IdentityN", Device: n.Device, Origin: n.Origin,
		In: n.In, Control: n.Control, Out: body.ArgTypes,
	}
	g.Nodes = append(g.Nodes, gate)
	rets, must, err := b.copyBody(g, body, n, n.Name+"/", gate.Output, gate)
	n.Op, n.In, n.Control = "IdentityN", rets, append(must, gate)
	return err
}

// inlineGradient calls the gradient that the library gives a function, and otherwise derives one.
func (b *builder) inlineGradient(g *Graph, n *Node) error {
	f := n.Attrs.Func("f")
	if name := b.snapshot.Library.Gradient(f.GetName()); name != "" {
		return b.inline(g, n, &tfpb.NameAttrList{Name: name, Attr: f.GetAttr()})
	}
	in := baseTypes(n.InTypes())
	key := opdef.Key(opdef.Attrs{"f": n.Attrs["f"], "Tin": n.Attrs["Tin"], "Tout": n.Attrs["Tout"]})
	fn := b.gradients[key]
	if fn == nil {
		extended := *b.snapshot
		var err error
		if fn, extended.Library, err = grad.Function(b.ctx, b.snapshot.Library, f, in, n.Out); err != nil {
			return err
		}
		if b.gradients == nil {
			b.gradients = map[string]*tfpb.FunctionDef{}
		}
		b.snapshot, b.gradients[key] = &extended, fn
	}
	body, err := b.instantiateDef(fn, nil, in, results(n.Out))
	if err != nil {
		return err
	}
	return b.inlineBody(g, n, body)
}

// inlineFused calls the ordinary ops that TensorFlow's optimiser fused into n.
func (b *builder) inlineFused(g *Graph, n *Node) error {
	// No function of a library can have a space in its name.
	fn, err := unfuse.Function(n.Op+" "+strconv.Itoa(len(b.bodies)), n.Op, n.Attrs)
	if err != nil {
		return err
	}
	body, err := b.instantiateDef(fn, nil, baseTypes(n.InTypes()), results(n.Out))
	if err != nil {
		return err
	}
	return b.inlineBody(g, n, body)
}

// nest gives n a body of its own for each function.
func (b *builder) nest(n *Node, args, rets []tensor.DType, functions ...*tfpb.NameAttrList) error {
	for _, f := range functions {
		if n.Op != While {
			rets = results(rets)
		}
		body, err := b.instantiate(f, args, rets)
		if err != nil {
			return err
		}
		g := newBody(body)
		prefix := n.Name + "/" + strconv.Itoa(len(n.Bodies)) + "/"
		n.Bodies = append(n.Bodies, g)
		if b.mayInline(body) {
			if err := b.fill(g, body, n, prefix); err != nil {
				return err
			}
			continue
		}
		call := &Node{Name: prefix + body.Name(), Op: Call, Origin: n.Origin, Out: body.RetTypes, Keep: true}
		for _, arg := range g.Args {
			call.In = append(call.In, arg.Output(0))
		}
		for o := range call.Out {
			g.Rets = append(g.Rets, call.Output(o))
		}
		g.Nodes, call.Callee = append(g.Nodes, call), b.share(body)
	}
	return nil
}

func newBody(body *fnbody.Body) *Graph {
	g := new(Graph)
	for i, arg := range body.Args {
		g.AddArg(arg.Name, body.ArgTypes[i])
	}
	return g
}

// fill copies body into a graph that has only its arguments.
func (b *builder) fill(g *Graph, body *fnbody.Body, caller *Node, prefix string) error {
	rets, must, err := b.copyBody(g, body, caller, prefix, func(i int) Value { return g.Args[i].Output(0) }, nil)
	g.Rets = rets
	if len(must) > 0 {
		g.Nodes = append(g.Nodes, &Node{Name: prefix + "_effects", Op: "NoOp", Control: must, Keep: true})
	}
	return err
}

// share returns the one graph that all remaining calls of body run. It is filled later, so recursion ends here.
func (b *builder) share(body *fnbody.Body) *Graph {
	key := fnbody.Key(body.Def, body.Attrs)
	g := b.shared[key]
	if g == nil {
		g = newBody(body)
		b.shared[key], b.pending = g, append(b.pending, sharedBody{g, body})
		b.module.Functions = append(b.module.Functions, g)
	}
	return g
}

func (b *builder) buildShared() error {
	for next := 0; next < len(b.pending); next++ {
		f := b.pending[next]
		if err := b.fill(f.graph, f.body, new(Node), f.body.Name()+"/"); err != nil {
			return err
		}
	}
	return nil
}

// mustRun returns the nodes that run in every call: the control outputs or, in a function from before there were
// any, all that are stateful.
func mustRun(body *fnbody.Body) []int {
	if len(body.ControlRets) > 0 {
		return body.ControlRets
	}
	var stateful []int
	for i := range body.Nodes {
		if body.Nodes[i].Def.GetIsStateful() {
			stateful = append(stateful, i)
		}
	}
	return stateful
}

func neededNodes(body *fnbody.Body, must []int) []bool {
	needed := make([]bool, len(body.Nodes))
	stack := slices.Clone(must)
	push := func(refs []fnbody.Ref) {
		for _, ref := range refs {
			if !ref.IsArg() {
				stack = append(stack, ref.Node)
			}
		}
	}
	for push(body.Rets); len(stack) > 0; {
		i := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !needed[i] {
			needed[i] = true
			push(body.Nodes[i].Inputs)
			stack = append(stack, body.Nodes[i].Control...)
		}
	}
	return needed
}

// copyBody appends the needed nodes of body to g, and returns its results and the nodes that must run. Nodes without
// inputs wait for gate, if there is one.
func (b *builder) copyBody(g *Graph, body *fnbody.Body, caller *Node, prefix string, arg func(int) Value, gate *Node) (
	rets []Value, must []*Node, err error,
) {
	b.open, b.expanded = append(b.open, body), b.expanded+len(body.Nodes)+1
	defer func() { b.open = b.open[:len(b.open)-1] }()
	roots := mustRun(body)
	needed := neededNodes(body, roots)
	nodes := make([]Node, len(body.Nodes))
	values := func(refs []fnbody.Ref) []Value {
		list := make([]Value, len(refs))
		for i, ref := range refs {
			if ref.IsArg() {
				list[i] = arg(ref.Index)
			} else {
				list[i] = nodes[ref.Node].Output(ref.Index)
			}
		}
		return list
	}
	for i := range nodes {
		nodes[i].Out = body.Nodes[i].OutTypes
	}
	for i := range nodes {
		if !needed[i] {
			continue
		}
		n, source := &nodes[i], &body.Nodes[i]
		n.Name, n.Op, n.Def, n.Attrs = prefix+source.Name, source.Op, source.Def, source.Attrs
		n.Device, n.Origin, n.In = caller.Device, caller.Origin, values(source.Inputs)
		for _, before := range source.Control {
			n.Control = append(n.Control, &nodes[before])
		}
		for _, before := range source.ArgControl {
			n.Control = append(n.Control, arg(before).Node)
		}
		if gate != nil && len(n.In)+len(n.Control) == 0 {
			n.Control = []*Node{gate}
		}
		if strings.TrimPrefix(n.Op, "Ref") == "Enter" { // Each copy of a loop is a frame of its own.
			n.Attrs = maps.Clone(n.Attrs)
			frame := prefix + n.Attrs.String("frame_name")
			n.Attrs["frame_name"] = &tfpb.AttrValue{Value: &tfpb.AttrValue_S{S: []byte(frame)}}
		}
		if err := b.add(g, n); err != nil {
			return nil, nil, err
		}
	}
	for _, i := range roots {
		must = append(must, &nodes[i])
	}
	if len(must) > 0 && slices.ContainsFunc(body.Nodes, func(n fnbody.Node) bool { return n.Op == "Switch" }) {
		// An effect on a branch that is not taken must not make the whole call dead.
		trigger := &Node{Name: prefix + "_trigger", Op: "ControlTrigger", Origin: caller.Origin, Control: must}
		g.Nodes, must = append(g.Nodes, trigger), []*Node{trigger}
	}
	return values(body.Rets), must, nil
}
