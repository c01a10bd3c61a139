package graph

import (
	"slices"

	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// lastLegacyProducer is the last version that wrote a Placeholder's unknown shape as a scalar's.
const lastLegacyProducer = 21

// Fact returns all that is known of t without running the graph. The caller must not change what it refers to.
func (t Tensor) Fact() shapeinfer.Fact {
	if t.Op == nil {
		return shapeinfer.Fact{}
	}
	return at(t.Op.Node().Facts, t.Index)
}

// Shape returns t's static shape. It is a hint: a run may feed t any value of its type.
func (t Tensor) Shape() tensor.Shape { return t.Fact().Shape }

// Handle describes the tensors inside a resource or variant, such as a variable's value. It is empty if unknown.
func (t Tensor) Handle() []tensor.Spec { return slices.Clone(t.Fact().Handle) }

// Constant returns a copy of t's value if that is known without a run, and otherwise nil. It knows every Const, and the
// small tensors that array and math ops compute from constants and static shapes.
func (t Tensor) Constant() (*tensor.Dense, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	value, err := t.Op.Node().Value()
	if value == nil && err == nil {
		value = t.Fact().Value
	}
	if value == nil {
		return nil, err
	}
	return value.Clone()
}

// SetShape merges shape into t's static shape, for the operations added from now on to use. It is InvalidArgument if
// the two contradict each other. As in TensorFlow, the shape is not exported.
func (t Tensor) SetShape(shape tensor.Shape) error { return t.declare(shapeinfer.Fact{Shape: shape}) }

// SetHandle replaces what [Tensor.Handle] returns, for the operations added from now on to use.
func (t Tensor) SetHandle(contents []tensor.Spec) error {
	return t.declare(shapeinfer.Fact{Handle: slices.Clone(contents)})
}

// SetShape is [Tensor.SetShape] for an output of an operation that tx added.
func (tx *Tx) SetShape(t Tensor, shape tensor.Shape) error {
	return tx.declare(t, shapeinfer.Fact{Shape: shape})
}

// SetHandle is [Tensor.SetHandle] for an output of an operation that tx added.
func (tx *Tx) SetHandle(t Tensor, contents []tensor.Spec) error {
	return tx.declare(t, shapeinfer.Fact{Handle: slices.Clone(contents)})
}

// declare is not an edit: it changes no result.
func (t Tensor) declare(f shapeinfer.Fact) error {
	if err := t.Check(); err != nil {
		return err
	}
	g := t.Op.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.checkTensor(t); err != nil {
		return err
	}
	n := *t.Op.Node()
	n.Facts, n.declared = slices.Clone(n.Facts), slices.Clone(n.declared)
	if err := n.declare(t.Index, f); err != nil {
		return err
	}
	g.publish(&n)
	return nil
}

func (tx *Tx) declare(t Tensor, f shapeinfer.Fact) error {
	n, err := tx.added(t.Op)
	if err != nil {
		return err
	}
	if err := t.Check(); err != nil {
		return err
	}
	return n.declare(t.Index, f)
}

// declare adds the shape and handle of f to output i, in place.
func (n *Node) declare(i int, f shapeinfer.Fact) error {
	if f.Shape.Rank() > tensor.MaxRank {
		return n.Op.Wrap(invalid("rank %d is above the limit of %d", f.Shape.Rank(), tensor.MaxRank))
	}
	if err := refine(&n.Facts[i], f); err != nil {
		return n.Op.Wrap(status.Wrapf(err, "output %d", i))
	}
	for len(n.declared) <= i {
		n.declared = append(n.declared, shapeinfer.Fact{})
	}
	if refine(&n.declared[i], f) != nil { // an edit has overruled what was declared before
		n.declared[i] = f
	}
	return nil
}

// refine adds the shape and handle of f to a fact, unless the shapes contradict each other.
func refine(fact *shapeinfer.Fact, f shapeinfer.Fact) error {
	shape, err := fact.Shape.Merge(f.Shape)
	if err != nil {
		return err
	}
	fact.Shape = shape
	if len(f.Handle) > 0 {
		fact.Handle = f.Handle
	}
	return nil
}

// infer sets n.Facts to a new slice. If it fails, they are left unknown.
func (g *Graph) infer(n *Node) error {
	if g.calls == nil {
		g.calls = shapeinfer.NewFunctions(func(name string) *tfpb.FunctionDef { return g.library.Function(name) })
	}
	node := shapeinfer.Node{
		Attrs: n.Attrs, Op: n.Type, Inputs: make([]shapeinfer.Fact, len(n.Inputs)), Outputs: n.OutTypes,
		Functions: g.calls, LegacyShapes: g.versions.Producer <= lastLegacyProducer,
	}
	for i, t := range n.Inputs {
		if t.Op != nil && !topo.IsBackEdge(t.Op.Type(), n.Type) {
			node.Inputs[i] = t.Fact()
		}
		node.Inputs[i].DType = n.InTypes[i]
	}
	var err error
	if n.Facts = nil; !hasPlaceholder(n) {
		n.Facts, err = shapeinfer.Infer(&node)
	}
	if n.Facts == nil {
		n.Facts = make([]shapeinfer.Fact, len(n.OutTypes))
		for i, dtype := range n.OutTypes {
			n.Facts[i].DType = dtype
		}
	}
	for i := range min(len(n.declared), len(n.Facts)) {
		_ = refine(&n.Facts[i], n.declared[i]) // what an edit has made untrue no longer counts
	}
	return err
}

// hasPlaceholder reports whether an attribute awaits a value from the function that n will be part of.
func hasPlaceholder(n *Node) bool {
	return slices.ContainsFunc(n.Def.GetAttr(), func(attr *tfpb.OpDef_AttrDef) bool {
		return n.Attrs[attr.GetName()].GetPlaceholder() != ""
	})
}

func sameFacts(a, b []shapeinfer.Fact) bool { return slices.EqualFunc(a, b, shapeinfer.Fact.Equal) }

// inferAfter brings the facts of everything that depends on an edited operation up to date. An operation whose inputs
// no longer suit it gets unknown shapes and is no error, since the next edit may mend it.
func (g *Graph) inferAfter(edited *Operation) {
	ops, edges := dependents(edited)
	order, _ := topo.Sort(len(ops), edges) // edits keep the graph free of cycles
	changed := map[*Operation]bool{edited: true}
	for _, i := range order {
		old := ops[i].Node()
		if !slices.ContainsFunc(old.Inputs, func(t Tensor) bool { return changed[t.Op] }) {
			continue
		}
		n := *old
		_ = g.infer(&n)
		if !sameFacts(old.Facts, n.Facts) {
			changed[n.Op] = true
			g.publish(&n)
		}
	}
}
