package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// maxHoisted bounds the elements of a product computed ahead for all time steps, where its shape is known.
const maxHoisted = 1 << 26

func improveLoops(e *editor) {
	for _, n := range e.Nodes {
		if !e.is(n, ir.While) || e.Flow || n.Bodies[0].Flow || n.Bodies[1].Flow {
			continue
		}
		wanted := make([]bool, len(n.Out))
		for o := range wanted {
			wanted[o] = e.useCount(n.Output(o)) > 0
		}
		e.hoistProducts(n)
		if smaller := reshapeLoop(n, unusedVariables(n, wanted), nil); smaller != n {
			e.insert(n, smaller)
		}
	}
}

// unusedVariables marks the variables of a While on which neither its wanted outputs, its condition nor its effects
// depend.
func unusedVariables(n *ir.Node, wanted []bool) []bool {
	unused := slices.Repeat([]bool{true}, len(n.In))
	variable, seen := map[*ir.Node]int{}, map[*ir.Node]bool{}
	stack := []*ir.Node{n.Bodies[0].Rets[0].Node}
	for _, body := range n.Bodies {
		for i, arg := range body.Args {
			variable[arg] = i
		}
		for _, inner := range body.Nodes {
			if inner.MustRun() {
				stack = append(stack, inner)
			}
		}
	}
	for i, want := range wanted {
		if want {
			stack = append(stack, n.Bodies[1].Args[i])
		}
	}
	for len(stack) > 0 {
		inner := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[inner] {
			continue
		}
		seen[inner] = true
		if i, ok := variable[inner]; ok {
			unused[i], stack = false, append(stack, n.Bodies[1].Rets[i].Node)
		}
		for _, in := range inner.In {
			stack = append(stack, in.Node)
		}
	}
	return unused
}

// hoistProducts finds where a loop multiplies step t of an invariant sequence by constant weights, and adds a constant
// bias, as the input side of a recurrent cell does. It does that for all steps at once, before the loop, where the
// weights are read once and not once a step.
func (e *editor) hoistProducts(n *ir.Node) {
	body := edit(n.Bodies[1])
	outside := map[*ir.Node]ir.Value{}
	for i, arg := range body.Args {
		if isInvariant(n, i) {
			outside[arg] = input(n, i)
		}
	}
	var args []*ir.Node
	for _, inner := range body.Nodes {
		if !body.isFloat(inner, "MatMul", "BiasAdd") || inner.In[1].Const() == nil {
			continue
		}
		step := input(inner, 0).Node
		if step.Op != "GatherV2" || step.Keep || step.Attrs.Int("batch_dims") != 0 || step.In[1].Shape().Rank() != 0 {
			continue
		}
		sequence, invariant := outside[step.In[0].Node]
		if axis, ok := ints(step.In[2]); !invariant || !ok || !slices.Equal(axis, []int{0}) {
			continue
		}
		all, ok := e.forAllSteps(n, inner, sequence)
		if !ok {
			continue
		}
		arg := addInvariant(n, all)
		outside[arg], args = all, append(args, arg)
		body.replace(inner, body.add(inner, step.Op, step.Attrs, arg.Output(0), step.In[1], step.In[2]))
	}
	body.Nodes = append(args, body.Nodes...)
	body.finish()
}

// forAllSteps inserts before loop what inner computes for one step of sequence, if the shapes prove that it succeeds.
func (e *editor) forAllSteps(loop, inner *ir.Node, sequence ir.Value) (ir.Value, bool) {
	shape, operand := sequence.Shape(), inner.In[1].Const()
	op, attrs, fits := inner.Op, inner.Attrs, false
	if inner.Op == "MatMul" {
		transposed, depth := inner.Attrs.Bool("transpose_b"), 0
		if transposed {
			depth = 1
		}
		op, attrs = "BatchMatMulV2", withAttrs(nil, map[string]any{"T": tensor.Float32, "adj_y": transposed})
		fits = !inner.Attrs.Bool("transpose_a") && operand.Rank() == 2 && operand.Dim(depth) == shape.Dim(2) &&
			tensor.ShapeOf(shape.Dim(0), shape.Dim(1), operand.Dim(1-depth)).Len() <= maxHoisted
	} else {
		fits = isChannelsLast(inner) && operand.Rank() == 1 && operand.Len() == shape.Dim(2)
	}
	if !fits || shape.Rank() != 3 {
		return ir.Value{}, false
	}
	weights := e.insert(loop, newConst(inner.Name, operand)).Output(0)
	return e.insert(loop, newNode(inner, op, attrs, tensor.Float32, sequence, weights)).Output(0), true
}

// addInvariant gives a While another variable, and returns the body's argument for it, which the caller puts among
// the body's nodes.
func addInvariant(n *ir.Node, value ir.Value) *ir.Node {
	n.In, n.Out = append(slices.Clip(n.In), value), append(slices.Clip(n.Out), value.DType())
	cond, body := n.Bodies[0], n.Bodies[1]
	cond.AddArg(value.Node.Name, value.DType())
	cond.Prune()
	arg := &ir.Node{
		Name: value.Node.Name, Op: ir.Arg, ID: added,
		Out: []tensor.DType{value.DType()}, Facts: []shapeinfer.Fact{shapeFact(value)},
	}
	body.Args, body.Rets = append(body.Args, arg), append(body.Rets, arg.Output(0))
	return arg
}
