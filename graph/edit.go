package graph

import (
	"maps"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// edit lets change alter a shallow copy of op's state, and publishes the copy if change returns nil.
func (op *Operation) edit(change func(g *Graph, n *Node) error) error {
	if op == nil || op.graph == nil {
		return invalid("the operation is nil; its constructor may have failed")
	}
	g := op.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.checkOperation(op); err != nil {
		return err
	}
	old := op.Node()
	n := *old
	if err := change(g, &n); err != nil {
		return op.Wrap(err)
	}
	g.publish(&n)
	g.parts += n.parts() - old.parts()
	g.edits.Add(1)
	if !sameFacts(old.Facts, n.Facts) {
		g.inferAfter(op)
	}
	return nil
}

// SetDevice replaces the device that op asks for.
func (op *Operation) SetDevice(device string) error {
	return op.edit(func(_ *Graph, n *Node) error {
		if !utf8.ValidString(device) {
			return invalid("the device is not UTF-8")
		}
		n.Device, n.Assigned = device, false
		return nil
	})
}

// SetFullType replaces the full type of op's outputs with a copy of t. Nil removes it.
func (op *Operation) SetFullType(t *tfpb.FullTypeDef) error {
	return op.edit(func(_ *Graph, n *Node) error {
		n.FullType = proto.CloneOf(t)
		return nil
	})
}

// SetAttr sets an attribute to one of the values that [opdef.Value] takes. See [Operation.SetAttrs].
func (op *Operation) SetAttr(name string, value any) error {
	return op.SetAttrs(map[string]any{name: value})
}

// SetAttrs sets attributes that must change together. The operation is checked as a new one is, and its outputs must
// still suit their consumers. The static shapes of everything that depends on it are inferred again.
func (op *Operation) SetAttrs(values map[string]any) error {
	return op.edit(func(g *Graph, n *Node) error { return g.setAttrs(n, values) })
}

func (g *Graph) setAttrs(n *Node, values map[string]any) error {
	attrs, err := opdef.Values(values)
	if err != nil {
		return err
	}
	if n.constant != nil && (attrs.Has("value") || attrs.Has("dtype")) {
		n.constant = new(constant)
	}
	for name, v := range n.Attrs {
		if !attrs.Has(name) {
			attrs[name] = v
		}
	}
	n.Attrs = attrs
	return g.recheck(n)
}

// ClearAttr removes an attribute, or gives it its default if it has one. Removing one that op needs is InvalidArgument.
func (op *Operation) ClearAttr(name string) error {
	return op.edit(func(g *Graph, n *Node) error {
		n.Attrs = maps.Clone(n.Attrs)
		delete(n.Attrs, name)
		return g.recheck(n)
	})
}

// recheck is complete for a node that may have consumers.
func (g *Graph) recheck(n *Node) error {
	if err := g.complete(n); err != nil {
		return err
	}
	for _, u := range n.Op.uses {
		if u.output != ControlIndex && !opdef.Accepts(u.DType(), at(n.OutTypes, u.output)) {
			return invalid("output %d would no longer be the %v that %v takes", u.output, u.DType(), u.Op)
		}
	}
	return nil
}

// AddControlInput makes op wait for another operation. It does nothing if op already has that control input, and is
// InvalidArgument if the edge would make a cycle.
func (op *Operation) AddControlInput(from *Operation) error {
	return op.edit(func(g *Graph, n *Node) error {
		if err := g.checkOperation(from); err != nil || slices.Contains(n.Control, from) {
			return err
		}
		if err := g.allowEdge(from, op); err != nil {
			return err
		}
		n.Control = append(slices.Clip(n.Control), from)
		link(Tensor{from, ControlIndex}, Consumer{op, ControlIndex})
		return nil
	})
}

// RemoveControlInput removes a control input, or returns NotFound.
func (op *Operation) RemoveControlInput(from *Operation) error {
	return op.edit(func(_ *Graph, n *Node) error {
		i := slices.Index(n.Control, from)
		if i < 0 {
			return status.Errorf(status.NotFound, "%v is not a control input", from)
		}
		n.Control = slices.Concat(n.Control[:i], n.Control[i+1:])
		unlink(Tensor{from, ControlIndex}, Consumer{op, ControlIndex})
		return nil
	})
}

// ClearControlInputs removes all of op's control inputs.
func (op *Operation) ClearControlInputs() error {
	return op.edit(func(_ *Graph, n *Node) error {
		for _, from := range n.Control {
			unlink(Tensor{from, ControlIndex}, Consumer{op, ControlIndex})
		}
		n.Control = nil
		return nil
	})
}

// SetInput makes t feed input i of op, in place of the tensor that does. An index out of range is OutOfRange. It is
// InvalidArgument if t has another type, if its shape contradicts the old tensor's, or if the edge would make a cycle
// other than a loop from NextIteration to Merge. The static shapes of everything that depends on op are inferred again.
func (op *Operation) SetInput(i int, t Tensor) error {
	return op.edit(func(g *Graph, n *Node) error {
		if err := g.checkOperation(t.Op); err != nil {
			return err
		}
		if err := t.Check(); err != nil {
			return status.Errorf(status.OutOfRange, "%v", err)
		}
		if i < 0 || i >= len(n.Inputs) {
			return status.Errorf(status.OutOfRange, "there is no input %d: it has %d", i, len(n.Inputs))
		}
		old := n.Inputs[i]
		if !t.Shape().Compatible(old.Shape()) {
			return invalid("input %d cannot change from %v to %v: the shapes differ", i, old, t)
		}
		n.Inputs = slices.Clone(n.Inputs)
		n.Inputs[i] = t
		if err := g.complete(n); err != nil {
			return err
		}
		if !topo.IsBackEdge(t.Op.Type(), n.Type) {
			if err := g.allowEdge(t.Op, op); err != nil {
				return err
			}
		}
		unlink(old, Consumer{op, i})
		link(t, Consumer{op, i})
		return nil
	})
}

// AddLoopVariables gives a While or StatelessWhile one more input and output for each initial value. cond and body
// name the functions that take the longer list of variables, and replace op's. It returns the new outputs.
func (op *Operation) AddLoopVariables(cond, body *tfpb.NameAttrList, initial ...Tensor) ([]Tensor, error) {
	var added []Tensor
	err := op.edit(func(g *Graph, n *Node) error {
		if n.Type != "While" && n.Type != "StatelessWhile" {
			return invalid("only a While or StatelessWhile has loop variables")
		}
		first := len(n.Inputs)
		types, shapes := n.Attrs.Types("T"), n.Attrs.Shapes("output_shapes")
		for _, t := range initial {
			if err := g.checkTensor(t); err != nil {
				return err
			}
			if err := g.allowEdge(t.Op, op); err != nil {
				return err
			}
			types = append(types, t.DType().Base())
			if len(shapes) > 0 { // nothing says that the body keeps the initial value's shape
				shapes = append(shapes, tensor.Shape{})
			}
		}
		n.Inputs = slices.Concat(n.Inputs, initial)
		values := map[string]any{"T": types, "output_shapes": shapes, "cond": cond, "body": body}
		if err := g.setAttrs(n, values); err != nil {
			return err
		}
		for i, t := range initial {
			link(t, Consumer{op, first + i})
		}
		added = op.outputs(first, len(types))
		return nil
	})
	return added, err
}

// allowEdge checks that an edge would not make a cycle.
func (g *Graph) allowEdge(from, to *Operation) error {
	if !g.unordered && from.id < to.id {
		return nil
	}
	if reached, _ := dependents(to); slices.Contains(reached, from) {
		return invalid("an edge from %v would make a cycle", from)
	}
	g.unordered = true
	return nil
}

// dependents returns op and all that depends on it within one iteration of any loop, and the edges among them by
// position.
func dependents(op *Operation) (ops []*Operation, edges []topo.Edge) {
	ops = []*Operation{op}
	position := map[*Operation]int32{op: 0}
	for i := 0; i < len(ops); i++ {
		for _, u := range ops[i].uses {
			if u.output != ControlIndex && topo.IsBackEdge(ops[i].Type(), u.Op.Type()) {
				continue
			}
			to, seen := position[u.Op]
			if !seen {
				to = int32(len(ops))
				position[u.Op], ops = to, append(ops, u.Op)
			}
			edges = append(edges, topo.Edge{From: int32(i), To: to})
		}
	}
	return ops, edges
}
