package graph

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/callsite"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Input feeds one argument of a signature: it is a [Tensor], or a [List] for an argument that takes several.
type Input interface{ appendTo([]Tensor) []Tensor }

// List feeds an argument that takes several tensors, such as the values of ConcatV2.
type List []Tensor

func (t Tensor) appendTo(flat []Tensor) []Tensor { return append(flat, t) }
func (l List) appendTo(flat []Tensor) []Tensor   { return append(flat, l...) }

// OpSpec describes an operation to add.
type OpSpec struct {
	Type string // an op, or a function of the graph
	Name string // unique in the graph; Type if empty
	// Input has one entry for each input argument of the signature.
	Input []Input
	// Attrs holds the values that [opdef.Value] takes. Those with defaults, and the types and lengths that follow from
	// the inputs, may be left out.
	Attrs map[string]any
	// ControlDependencies must finish before the operation starts.
	ControlDependencies []*Operation
	// Device is a full or partial device name. It is checked when a session places the operation.
	Device string
	// ColocateWith must be on the same device as the operation.
	ColocateWith []*Operation
}

// AddOperation checks an operation, infers its output shapes and adds it. An op that has been removed from TensorFlow
// is Unimplemented, and any other mistake InvalidArgument.
func (g *Graph) AddOperation(spec OpSpec) (*Operation, error) {
	stack := callsite.Here()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.addSpec(spec, stack)
}

// AddPlaceholders adds a Placeholder of unknown shape for each type, named prefix0, prefix1 and so on.
func (g *Graph) AddPlaceholders(prefix string, dtypes ...tensor.DType) ([]Tensor, error) {
	tensors := make([]Tensor, len(dtypes))
	err := g.Extend(func(tx *Tx) (err error) {
		for i := 0; i < len(dtypes) && err == nil; i++ {
			tensors[i].Op, err = tx.AddOperation(OpSpec{
				Type: "Placeholder", Name: prefix + strconv.Itoa(i), Attrs: map[string]any{"dtype": dtypes[i]},
			})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return tensors, nil
}

func (g *Graph) addSpec(spec OpSpec, stack callsite.Stack) (*Operation, error) {
	n := g.newNode(cmp.Or(spec.Name, spec.Type), spec.Type, spec.Device)
	n.Op.stack, n.Control = stack, distinct(spec.ControlDependencies)
	err := g.readSpec(n, spec)
	if err == nil {
		err = g.add(n)
	}
	if err != nil {
		return nil, n.Op.Wrap(err)
	}
	return n.Op, nil
}

// newNode begins the next operation, which is not part of the graph until add accepts it.
func (g *Graph) newNode(name, opType, device string) *Node {
	n := &Node{Op: &Operation{graph: g, id: len(g.nodes)}, Name: name, Type: opType, Device: device}
	n.Op.node.Store(n)
	return n
}

// readSpec sets the signature, attributes and inputs of n.
func (g *Graph) readSpec(n *Node, spec OpSpec) (err error) {
	if n.Def, err = g.opDef(spec.Type); err != nil {
		return invalid("%v", err) // as TF_FinishOperation reports it; an import gives NotFound
	}
	if n.Attrs, err = opdef.Values(spec.Attrs); err != nil {
		return err
	}
	if len(spec.Input) != len(n.Def.InputArg) {
		return invalid("%d inputs are given, but it takes %d: %q", len(spec.Input), len(n.Def.InputArg), argNames(n.Def))
	}
	n.Inputs = make([]Tensor, 0, len(spec.Input))
	for i, arg := range n.Def.InputArg {
		if err := g.readInput(n, arg, spec.Input[i]); err != nil {
			return status.Wrapf(err, "input %q", arg.GetName())
		}
	}
	return g.colocate(n, spec.ColocateWith)
}

func argNames(def *tfpb.OpDef) []string {
	names := make([]string, len(def.InputArg))
	for i, arg := range def.InputArg {
		names[i] = arg.GetName()
	}
	return names
}

// readInput appends the tensors of one argument to n's inputs, and sets the attributes that follow from them.
func (g *Graph) readInput(n *Node, arg *tfpb.OpDef_ArgDef, input Input) error {
	switch _, isList := input.(List); {
	case input == nil:
		return invalid("it is nil")
	case isList && !opdef.IsList(arg):
		return invalid("it takes one tensor, not a list")
	case !isList && opdef.IsList(arg):
		return invalid("it takes a list, not one tensor")
	}
	start := len(n.Inputs)
	n.Inputs = input.appendTo(n.Inputs)
	types := make([]tensor.DType, len(n.Inputs)-start)
	for i, t := range n.Inputs[start:] {
		if err := g.checkTensor(t); err != nil {
			return err
		}
		types[i] = t.DType().Base()
	}
	infer := func(name string, value any) {
		if name != "" && n.Attrs[name] == nil {
			n.Attrs[name] = mustValue(value)
		}
	}
	infer(arg.GetNumberAttr(), len(types))
	infer(arg.GetTypeListAttr(), types)
	if len(types) > 0 {
		infer(arg.GetTypeAttr(), types[0])
	}
	want, err := opdef.ArgLen(arg, n.Attrs)
	if err == nil && want != len(types) {
		return invalid("it has %d tensors, but attribute %q calls for %d",
			len(types), cmp.Or(arg.NumberAttr, arg.TypeListAttr), want)
	}
	return err
}

// mustValue converts a value of a type that opdef.Value always accepts.
func mustValue(value any) *tfpb.AttrValue {
	v, _ := opdef.Value(value)
	return v
}

func (g *Graph) colocate(n *Node, with []*Operation) error {
	groups := n.Attrs.Strings(ColocationAttr)
	for _, op := range with {
		if err := g.checkOperation(op); err != nil {
			return status.Wrapf(err, "colocation")
		}
		groups = append(groups, ColocationPrefix+op.Name())
	}
	if len(groups) > 0 {
		slices.Sort(groups)
		n.Attrs[ColocationAttr] = mustValue(slices.Compact(groups))
	}
	return nil
}

// A part is an output or an attribute. A few bytes of a file can call for any number of either, so a graph may have only
// so many for each operation, and a reserve.
const (
	bytesPerPart = 128
	partsPerOp   = 64
	spareParts   = 1 << 21
)

func (n *Node) parts() int { return len(n.OutTypes) + len(n.Def.GetAttr()) }

func (g *Graph) admitParts(n *Node) error {
	if limit := spareParts + partsPerOp*len(g.nodes); g.parts+n.parts() > limit {
		return status.Errorf(status.ResourceExhausted,
			"the graph would have more than %d outputs and attributes, the limit for %d operations", limit, len(g.nodes))
	}
	return budget.Admit(n.parts(), bytesPerPart)
}

// add completes n and makes it part of the graph.
func (g *Graph) add(n *Node) error {
	switch other := g.byName[n.Name]; {
	case other != nil:
		return invalid("the name is taken by %v", other)
	case !utf8.ValidString(n.Name) || !utf8.ValidString(n.Device):
		return invalid("the name or the device is not UTF-8")
	}
	if err := opdef.CheckDeprecation(n.Def, g.versions.Producer); err != nil {
		return err
	}
	for _, op := range n.Control {
		if err := g.checkOperation(op); err != nil {
			return status.Wrapf(err, "control input")
		}
	}
	if n.Type == "Const" {
		n.constant = new(constant)
	}
	if err := g.complete(n); err != nil {
		return err
	}
	if n.FullType == nil {
		n.FullType = fullType(n)
	}
	g.nodes, g.parts = append(g.nodes, n), g.parts+n.parts()
	g.byName[n.Name] = n.Op
	for from, to := range n.sources {
		link(from, to)
	}
	return nil
}

// complete checks the attributes and inputs of a new or edited node, and works out what follows from them.
func (g *Graph) complete(n *Node) (err error) {
	n.Attrs = opdef.WithDefaults(n.Def, n.Attrs)
	if err := opdef.Validate(n.Def, n.Attrs); err != nil {
		return err
	}
	if n.InTypes, n.OutTypes, err = opdef.Types(n.Def, n.Attrs); err != nil {
		return err
	}
	if len(n.Inputs) != len(n.InTypes) {
		return invalid("%d inputs are given, but it takes %d: %v", len(n.Inputs), len(n.InTypes), brief(n.InTypes))
	}
	for i, t := range n.Inputs {
		if t == (Tensor{}) && topo.IsMerge(n.Type) { // a back edge that Tx.CloseLoop will connect
			continue
		}
		if err := g.checkInput(n, i, t); err != nil {
			return err
		}
	}
	if err := g.admitParts(n); err != nil {
		return err
	}
	return g.infer(n)
}

func brief(types []tensor.DType) string { return opdef.Format(mustValue(types)) }

// checkInput checks that t can feed input i of n.
func (g *Graph) checkInput(n *Node, i int, t Tensor) error {
	if err := g.checkTensor(t); err != nil {
		return status.Wrapf(err, "input %d", i)
	}
	if !opdef.Accepts(n.InTypes[i], t.DType()) {
		return invalid("input %d (%s) is %v, but must be %v", i, t.Name(), t.DType(), n.InTypes[i])
	}
	return nil
}

func link(from Tensor, to Consumer) { from.Op.uses = append(from.Op.uses, use{from.Index, to}) }

// unlink searches from the end, so that undoing the latest links takes constant time each.
func unlink(from Tensor, to Consumer) {
	uses := from.Op.uses
	for i := len(uses) - 1; i >= 0; i-- {
		if uses[i] == (use{from.Index, to}) {
			from.Op.uses = slices.Delete(uses, i, i+1)
			return
		}
	}
}
