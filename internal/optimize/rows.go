package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// collectRows finds the lists that are reserved before a loop, set once in each iteration, and stacked after it. Each
// becomes a tensor of zeros whose rows the loop overwrites in place, which allocates nothing and needs no stacking.
func collectRows(e *editor) {
	for _, n := range e.Nodes {
		if !e.is(n, ir.While) || e.Flow || n.Bodies[0].Flow || n.Bodies[1].Flow {
			continue
		}
		cond, body := edit(n.Bodies[0]), edit(n.Bodies[1])
		for i := range n.In {
			stack, set := e.soleUser(n.Output(i)), body.soleUser(body.Args[i].Output(0))
			if !e.is(stack, "TensorListStack") || !body.is(set, "TensorListSetItem") ||
				body.useCount(set.Output(0)) > 1 ||
				cond.useCount(cond.Args[i].Output(0)) > 0 {
				continue
			}
			shape, ok := stackedShape(stack)
			if !ok {
				continue
			}
			dtype := stack.Out[0]
			n.In[i], n.Out = e.zeros(n, dtype, shape), slices.Clone(n.Out)
			n.Out[i] = dtype
			for _, arg := range []*ir.Node{cond.Args[i], body.Args[i]} {
				arg.Out, arg.Facts = []tensor.DType{dtype}, nil
			}
			set.Op, set.Def, set.Attrs = "_WeftSetRow", nil, withAttrs(nil, map[string]any{"T": dtype})
			if set.Out, set.Facts = []tensor.DType{dtype}, nil; i < len(n.Facts) {
				n.Facts[i] = shapeFact(n.In[i])
			}
			e.replace(stack, n.Output(i))
		}
	}
}

// stackedShape returns the shape of the stack of a list that a loop fills, if it is the same however many rows the
// loop sets.
func stackedShape(stack *ir.Node) (tensor.Shape, bool) {
	list := input(stack, 0)
	if list.Node.Op != ir.While {
		return tensor.Shape{}, false
	}
	body := list.Node.Bodies[1]
	reserve, set := input(list.Node, list.Index).Node, body.Rets[list.Index].Node
	if reserve.Op != "TensorListReserve" || set.Op != "TensorListSetItem" || set.In[0].Node != body.Args[list.Index] {
		return tensor.Shape{}, false
	}
	dtype, row := stack.Out[0], set.In[2].Shape()
	declared, ok := elementShape(input(reserve, 0))
	asked, alsoOK := elementShape(input(stack, 1))
	merged, err := declared.Merge(asked)
	length, _ := ints(input(reserve, 1))
	if !ok || !alsoOK || err != nil || !row.IsKnown() || !dtype.IsPlain() || len(length) != 1 || length[0] < 1 ||
		set.In[2].DType() != dtype || reserve.Attrs.Type("element_dtype") != dtype ||
		set.Attrs.Bool("resize_if_index_out_of_bounds") ||
		!slices.Contains([]int{-1, length[0]}, stack.Attrs.Int("num_elements")) {
		return row, false
	}
	// Where the declarations leave a size open, stacking a list that nothing set is an error, and here gives zeros.
	shape := tensor.ShapeOf(append(length, row.Dims()...)...)
	return shape, merged.Compatible(row) && shape.Len() >= 0 && shape.Len() <= maxHoisted
}

// elementShape reads a constant that declares the shape of a list's elements.
func elementShape(v ir.Value) (tensor.Shape, bool) {
	dims, ok := ints(v)
	if !ok || v.Shape().Rank() == 0 {
		return tensor.Shape{}, ok && dims[0] == -1
	}
	return tensor.ShapeOf(dims...), v.Shape().Rank() == 1
}

// zeros inserts a Fill with zero.
func (e *editor) zeros(at *ir.Node, dtype tensor.DType, shape tensor.Shape) ir.Value {
	zero, _ := tensor.FromBytes(dtype, make([]byte, dtype.Size())) // The dtype is plain.
	attrs := withAttrs(nil, map[string]any{"T": dtype, "index_type": tensor.Int64})
	fill := newNode(at, "Fill", attrs, dtype, e.constant(at, shapeTensor(shape)), e.constant(at, zero))
	return e.insert(at, fill).Output(0)
}
