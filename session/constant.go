package session

import (
	"context"
	"errors"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Constant returns t's value if it follows from constants and static shapes alone, and otherwise nil. Unlike
// [graph.Tensor.Constant] it runs whatever ops that takes, but not those with state, placeholders, control flow or calls.
func Constant(ctx context.Context, t graph.Tensor) (*tensor.Dense, error) {
	if value, err := t.Constant(); value != nil || err != nil {
		return value, err
	}
	g, result := constantPart(t)
	if g == nil {
		return nil, nil
	}
	s, err := New(g)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	values, err := s.Run(ctx, nil, []graph.Tensor{result})
	switch {
	case errors.Is(err, status.Unimplemented), errors.Is(err, status.PermissionDenied): // no kernel, or it reads a file
		return nil, nil
	case err != nil:
		return nil, err
	}
	return values[0], nil
}

// constantPart copies what t is computed from into a new graph, without devices or control edges. It returns nil if
// that is not constant.
func constantPart(t graph.Tensor) (*graph.Graph, graph.Tensor) {
	g, copies := graph.New(), map[graph.Tensor]graph.Tensor{}
	err := g.Extend(func(tx *graph.Tx) error {
		for pending := []graph.Tensor{t}; len(pending) > 0; {
			next := pending[len(pending)-1]
			if _, done := copies[next]; done {
				pending = pending[:len(pending)-1]
				continue
			}
			var err error
			if pending, err = copyConstant(tx, next, copies, pending); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, graph.Tensor{}
	}
	return g, copies[t]
}

// copyConstant copies t if its inputs have been copied, and otherwise adds those to pending.
func copyConstant(
	tx *graph.Tx, t graph.Tensor, copies map[graph.Tensor]graph.Tensor, pending []graph.Tensor,
) ([]graph.Tensor, error) {
	n := t.Op.Node()
	if value := t.Fact().Value; value != nil {
		op, err := tx.AddOperation(graph.OpSpec{
			Type: "Const", Name: t.Name(), Attrs: map[string]any{"dtype": value.DType(), "value": value},
		})
		copies[t] = graph.Tensor{Op: op}
		return pending, err
	}
	if !isFoldable(n) {
		return nil, status.FailedPrecondition
	}
	inputs, waiting := make([]graph.Tensor, len(n.Inputs)), len(pending)
	for i, input := range n.Inputs {
		if inputs[i] = copies[input]; inputs[i].Op == nil {
			pending = append(pending, input)
		}
	}
	if len(pending) > waiting {
		return pending, nil
	}
	def := n.NodeDef()
	def.Device = ""
	delete(def.Attr, graph.ColocationAttr)
	op, err := tx.AddNode(def, graph.Edges{Inputs: inputs}, false)
	for i := range n.OutTypes {
		copies[t.Op.Output(i)] = graph.Tensor{Op: op, Index: i}
	}
	return pending, err
}

func isFoldable(n *graph.Node) bool {
	for _, attr := range n.Def.GetAttr() {
		if strings.Contains(attr.GetType(), "func") {
			return false
		}
	}
	switch strings.TrimPrefix(n.Type, "Ref") {
	case "PlaceholderWithDefault", "Switch", "Merge", "Enter", "Exit", "NextIteration":
		return false
	}
	return opdef.Lookup(n.Type) != nil && !n.Def.GetIsStateful() && (len(n.Inputs) > 0 || n.Type == "Const")
}
