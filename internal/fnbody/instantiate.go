package fnbody

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// maxTensors bounds the inputs and outputs of all the nodes of a body together. A list's length is a single integer in
// the file, so a short function could otherwise stand for any number.
const maxTensors = 1 << 24

// Instantiate checks fn and builds its body for the given attribute values. It does not descend into the functions
// that the body calls, so its cost is linear in fn's size and recursion is the caller's to bound.
func Instantiate(fn *tfpb.FunctionDef, attrs opdef.Attrs, lib Library) (*Body, error) {
	b := builder{
		Body:  &Body{Def: fn, Attrs: opdef.WithDefaults(fn.GetSignature(), attrs)},
		lib:   lib,
		args:  map[string]span{},
		nodes: make(map[string]int, len(fn.GetNodeDef())),
	}
	for _, step := range []func() error{b.declareArgs, b.declareNodes, b.connect, b.declareRets, b.sort} {
		if err := step(); err != nil {
			return nil, status.Wrapf(err, "function %q", b.Name())
		}
	}
	return b.Body, nil
}

// span is n consecutive tensors.
type span struct {
	Ref
	n int
}

type builder struct {
	*Body
	lib   Library
	args  map[string]span
	nodes map[string]int
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

func (b *builder) declareArgs() (err error) {
	sig := b.Def.GetSignature()
	if err := opdef.Validate(sig, b.Attrs); err != nil {
		return err
	}
	if b.ArgTypes, b.RetTypes, err = opdef.Types(sig, b.Attrs); err != nil {
		return err
	}
	for i, def := range sig.GetInputArg() {
		n, err := opdef.ArgLen(def, b.Attrs)
		if err != nil {
			return err
		}
		if _, taken := b.args[def.Name]; taken {
			return invalid("two arguments are named %q", def.Name)
		}
		b.args[def.Name] = span{Ref{ArgNode, len(b.Args)}, n}
		for j := range n {
			arg := Arg{Name: def.Name, Def: def, Attrs: b.Def.GetArgAttr()[uint32(i)].GetAttr()}
			if n > 1 {
				arg.Name += "_" + strconv.Itoa(j)
			}
			b.Args = append(b.Args, arg)
		}
	}
	return nil
}

func (b *builder) declareNodes() error {
	b.Nodes = make([]Node, len(b.Def.GetNodeDef()))
	tensors := 0
	for i, def := range b.Def.GetNodeDef() {
		if _, taken := b.nodes[def.GetName()]; taken {
			return invalid("two operations are named %q", def.GetName())
		}
		b.nodes[def.GetName()] = i
		n := &b.Nodes[i]
		*n = Node{Name: def.GetName(), Op: def.GetOp(), Device: def.GetDevice(), Source: def}
		if err := b.declare(n); err != nil {
			return n.wrap(err)
		}
		if tensors += len(n.InTypes) + len(n.OutTypes); tensors > maxTensors {
			return status.Errorf(status.ResourceExhausted, "the body has more than %d inputs and outputs", maxTensors)
		}
	}
	return nil
}

func (n *Node) wrap(err error) error { return status.Wrapf(err, "op %q (%s)", n.Name, n.Op) }

func (b *builder) declare(n *Node) error {
	if n.Def, n.Func = b.lib.Signature(n.Op); n.Def == nil {
		return opdef.Unknown(n.Op)
	}
	attrs, err := opdef.Substitute(n.Source.GetAttr(), b.Attrs)
	if err != nil {
		return err
	}
	n.Attrs = opdef.WithDefaults(n.Def, attrs)
	if err := opdef.Validate(n.Def, n.Attrs); err != nil {
		return err
	}
	n.InTypes, n.OutTypes, err = opdef.Types(n.Def, n.Attrs)
	return err
}

func (b *builder) connect() error {
	for i := range b.Nodes {
		n := &b.Nodes[i]
		if err := b.connectNode(n); err != nil {
			return n.wrap(err)
		}
	}
	return nil
}

func (b *builder) connectNode(n *Node) (err error) {
	n.Inputs = make([]Ref, 0, len(n.InTypes))
	for _, input := range n.Source.GetInput() {
		if name, ok := strings.CutPrefix(input, "^"); ok {
			err = b.addControl(n, name)
		} else if len(n.Control)+len(n.ArgControl) > 0 {
			err = invalid("input %q follows a control input", input)
		} else {
			n.Inputs, err = b.appendTensors(n.Inputs, input, n.InTypes)
		}
		if err != nil {
			return err
		}
	}
	if len(n.Inputs) < len(n.InTypes) {
		return invalid("it has %d inputs, but needs %d", len(n.Inputs), len(n.InTypes))
	}
	slices.Sort(n.Control)
	n.Control = slices.Compact(n.Control)
	return nil
}

func (b *builder) addControl(n *Node, name string) error {
	if i, ok := b.nodes[name]; ok {
		n.Control = append(n.Control, i)
		return nil
	}
	arg, ok := b.args[name]
	if !ok {
		return b.unknown(name)
	}
	if arg.n > 0 { // the tensors of a list arrive together, so the first stands for all
		n.ArgControl = append(n.ArgControl, arg.Index)
	}
	return nil
}

// appendTensors appends the tensors that name stands for to refs, whose types must come to be a prefix of want.
func (b *builder) appendTensors(refs []Ref, name string, want []tensor.DType) ([]Ref, error) {
	s, err := b.resolve(name)
	if err != nil {
		return nil, err
	}
	if len(refs)+s.n > len(want) {
		return nil, invalid("with %q there are more than the %d tensors needed", name, len(want))
	}
	for i := range s.n {
		r := Ref{s.Node, s.Index + i}
		if have := b.Type(r); !opdef.Accepts(want[len(refs)], have) {
			return nil, invalid("%q is %v, but %v is needed", name, have, want[len(refs)])
		}
		refs = append(refs, r)
	}
	return refs, nil
}

// resolve reads "argument", "argument:index", "node:output" or "node:output:index".
func (b *builder) resolve(name string) (span, error) {
	if s, ok := b.args[name]; ok {
		return s, nil
	}
	head, rest, _ := strings.Cut(name, ":")
	if s, ok := b.args[head]; ok && rest != "" && rest[0] >= '0' && rest[0] <= '9' {
		return s.element(name, rest)
	}
	i, ok := b.nodes[head]
	if !ok {
		return span{}, b.unknown(head)
	}
	output, index, indexed := strings.Cut(rest, ":")
	start, end, err := opdef.ArgRange(b.Nodes[i].Def.GetOutputArg(), b.Nodes[i].Attrs, output)
	if err != nil {
		return span{}, status.Wrapf(err, "%q does not read node:output:index", name)
	}
	s := span{Ref{i, start}, end - start}
	if indexed {
		return s.element(name, index)
	}
	return s, nil
}

func (s span) element(name, index string) (span, error) {
	i, err := strconv.Atoi(index)
	if err != nil || i < 0 || i >= s.n {
		return span{}, invalid("the index of %q is out of range: there are %d tensors", name, s.n)
	}
	return span{Ref{s.Node, s.Index + i}, 1}, nil
}

func (b *builder) unknown(name string) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(b.args)), maps.Keys(b.nodes))
	return invalid("no argument or operation %q%s", name, suggest.Hint(name, slices.Values(names)))
}

func (b *builder) declareRets() error {
	for _, def := range b.Def.GetSignature().GetOutputArg() {
		n, err := opdef.ArgLen(def, b.Attrs)
		if err != nil {
			return err
		}
		name, ok := b.Def.GetRet()[def.Name]
		if !ok {
			return invalid("nothing is returned for output %q", def.Name)
		}
		end := len(b.Rets) + n
		if b.Rets, err = b.appendTensors(b.Rets, name, b.RetTypes[:end]); err != nil {
			return status.Wrapf(err, "output %q", def.Name)
		}
		if len(b.Rets) < end {
			return invalid("output %q needs %d tensors, but %q has fewer", def.Name, n, name)
		}
	}
	for _, output := range slices.Sorted(maps.Keys(b.Def.GetControlRet())) {
		name := b.Def.ControlRet[output]
		i, ok := b.nodes[name]
		if !ok {
			return status.Wrapf(b.unknown(name), "control output %q", output)
		}
		b.ControlRets = append(b.ControlRets, i)
	}
	return nil
}

// sort puts the nodes in topological order and renumbers everything that refers to them.
func (b *builder) sort() error {
	var edges []topo.Edge
	for i := range b.Nodes {
		n := &b.Nodes[i]
		for _, r := range n.Inputs {
			if !r.IsArg() && !topo.IsBackEdge(b.Nodes[r.Node].Op, n.Op) {
				edges = append(edges, topo.Edge{From: int32(r.Node), To: int32(i)})
			}
		}
		for _, from := range n.Control {
			edges = append(edges, topo.Edge{From: int32(from), To: int32(i)})
		}
	}
	order, cycle := topo.Sort(len(b.Nodes), edges)
	if cycle != nil {
		return invalid("the body has a cycle: %s", topo.Describe(cycle, func(i int) string { return b.Nodes[i].Name }))
	}
	if slices.IsSorted(order) {
		return nil
	}
	position := make([]int, len(order))
	sorted := make([]Node, len(order))
	for to, from := range order {
		position[from], sorted[to] = to, b.Nodes[from]
	}
	renumber := func(refs []Ref, control []int) {
		for i, r := range refs {
			if !r.IsArg() {
				refs[i].Node = position[r.Node]
			}
		}
		for i, node := range control {
			control[i] = position[node]
		}
	}
	for i := range sorted {
		renumber(sorted[i].Inputs, sorted[i].Control)
	}
	renumber(b.Rets, b.ControlRets)
	b.Nodes = sorted
	return nil
}
