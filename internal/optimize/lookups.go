package optimize

import (
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// joinLookups finds the concatenations and stacks of embeddings, and has the rows of the tables copied straight to their
// places.
func joinLookups(e *editor) {
	for _, n := range e.Nodes {
		if !e.isFloat(n, "ConcatV2", "Pack") {
			continue
		}
		shape := n.Output(0).Shape()
		count, axis, ok := joinAxis(n)
		if !ok || shape.Len() < 1 {
			continue
		}
		rows := shapes.Product(shape.Dims()[:axis])
		var parts, indices []ir.Value
		var types []tensor.DType
		var isTable []bool
		for i := range count {
			part := input(n, i)
			gather := e.lookupOf(part, rows)
			if gather != nil {
				part, indices = input(gather, 0), append(indices, input(gather, 1))
				types = append(types, input(gather, 1).DType())
			}
			parts, isTable, ok = append(parts, part), append(isTable, gather != nil), ok && part.Shape().IsKnown()
		}
		if ok && len(indices) > 1 {
			attrs := withAttrs(nil, map[string]any{
				"N": count, "Tindices": types, "is_table": isTable, "shape": shape, "axis": axis,
			})
			e.replace(n, e.add(n, "_WeftLookups", attrs, append(parts, indices...)...))
		}
	}
}

// joinAxis returns how many tensors a ConcatV2 or Pack joins, and along which axis of the result.
func joinAxis(n *ir.Node) (count, axis int, ok bool) {
	count, axis = len(n.In), n.Attrs.Int("axis")
	if n.Op == "ConcatV2" {
		count--
		given, _ := ints(input(n, count))
		if len(given) != 1 {
			return 0, 0, false
		}
		axis = given[0]
	}
	axis, err := shapes.Axis(axis, max(n.Output(0).Shape().Rank(), 0))
	return count, axis, err == nil
}

// lookupOf returns the gather of whole rows that only v reads, through any reshapes, if each of the given number of
// rows of v takes as many of its indices.
func (e *editor) lookupOf(v ir.Value, rows int) *ir.Node {
	for e.useCount(v) == 1 && isReshape(v.Node) && e.free(v.Node) && v.Shape().IsKnown() &&
		v.Shape().Len() == input(v.Node, 0).Shape().Len() {
		v = input(v.Node, 0)
	}
	n := v.Node
	if e.useCount(v) > 1 || !e.is(n, "Gather", "GatherV2") || n.Attrs.Int("batch_dims") != 0 {
		return nil
	}
	if n.Op == "GatherV2" {
		if axis, _ := ints(input(n, 2)); len(axis) != 1 || axis[0] != 0 || input(n, 2).Shape().Rank() != 0 {
			return nil
		}
	}
	table, count := input(n, 0).Shape(), input(n, 1).Shape().Len()
	if table.Rank() < 1 || table.Len() < 1 || count < 1 || count%rows != 0 {
		return nil
	}
	return n
}
