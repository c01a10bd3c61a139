package grad

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

func addControl(t table) {
	t.add(partitionedCall, "PartitionedCall", "StatefulPartitionedCall")
	t.add(symbolicGradient, "SymbolicGradient")
	t.add(conditional, "If", "StatelessIf", "Case", "StatelessCase")
	t.add(loop, "While", "StatelessWhile")
	t.add(switchRule, "Switch", "RefSwitch")
	t.add(merge, "Merge", "RefMerge")
	t.add(func(n *node) { n.fail(invalid("its gradient is prevented: %s", n.String("message"))) }, "PreventGradient")
	t.add(func(n *node) { // all that is left of a frame once a While has replaced it
		if is(n.forward, "Exit") == is(n.in[0].Op, "Enter") {
			n.dxs[0] = n.dys[0]
		} else {
			n.fail(irregularLoop(n.forward))
		}
	}, "Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration")
	t.constant("StopGradient LoopCond")
}

// merge sends the gradient back to the input that arrived. It is dead for the others.
func merge(n *node) {
	for i := range n.in {
		n.want(i, func() expr { return n.dy(0).op("Switch", n.out[1].with("Equal", i)).output(1) })
	}
}

// switchRule takes the gradient of the side that ran.
func switchRule(n *node) {
	sides := make([]expr, 2)
	for o := range sides {
		dy := n.wrap(n.dys[o].Dense(n.s))
		if !n.has(o) {
			dy = n.in[0].zeros()
		}
		sides[o] = dy.op("Switch", n.in[1]).output(o)
	}
	n.set(0, n.op("Merge", sides))
}

// conditional runs the gradient of the branch that ran. The forward operation gets one further output: an optional in
// which each branch packs what its gradient needs.
func conditional(n *node) {
	functions := n.Funcs("branches")
	isIf := n.Has("then_branch")
	if isIf {
		functions = []*tfpb.NameAttrList{n.Func("then_branch"), n.Func("else_branch")}
	}
	args := n.in[1:]
	dys, dtypes := n.seeds()
	results := make([]tensor.DType, len(args)) // invalid for an argument without a gradient in any branch
	branches := make([]*branch, len(functions))
	for i, f := range functions {
		t := n.open(f, values(args))
		if t == nil {
			return
		}
		t.differentiate(dtypes, n.wanted[1:])
		t.split(nil)
		branches[i] = &branch{tape: t}
		branches[i].bound, branches[i].packed = t.bind(slices.Concat(t.Inputs, t.Outputs), unwrap(slices.Concat(args, n.out)))
		for a, dx := range t.dxs {
			if dx.Exists() {
				results[a] = dx.Values.DType().Base()
			}
		}
	}
	optional := n.packBranches(branches, isIf)
	if n.s.Err() != nil || slices.Max(append(results, tensor.Invalid)) == tensor.Invalid {
		return
	}
	backward := make([]op.Branch, len(branches))
	for i, b := range branches {
		backward[i] = func(s *op.Scope) []graph.Tensor { return b.backward(builder{s}, optional, args, dys, results) }
	}
	var dxs []graph.Tensor
	if isIf {
		dxs = op.If(n.s, n.in[0].Tensor, backward[0], backward[1])
	} else {
		dxs = op.Case(n.s, n.in[0].Tensor, backward...)
	}
	for a, dtype := range results {
		if dtype != tensor.Invalid && len(dxs) > 0 {
			n.dxs[a+1].Values, dxs = dxs[0], dxs[1:]
		}
	}
}

type branch struct {
	*tape
	bound  bindings
	packed []graph.Tensor
}

// packBranches returns the optional, or the zero Tensor if no branch needs one.
func (n *node) packBranches(branches []*branch, isIf bool) graph.Tensor {
	needed := slices.ContainsFunc(branches, func(b *branch) bool { return len(b.packed) > 0 })
	functions := make([]*tfpb.NameAttrList, len(branches))
	for i, b := range branches {
		if needed {
			optional := b.op("OptionalNone")
			if len(b.packed) > 0 {
				optional = b.op("OptionalFromValue", b.wrapAll(b.packed))
			}
			functions[i] = b.extend("branch_forward", nil, []graph.Tensor{optional.Tensor})
		}
		needed = n.adopt(b.tape) && needed
	}
	if !needed {
		return graph.Tensor{}
	}
	edit := attrs{"Tout": append(slices.Clip(n.Types("Tout")), tensor.Variant)}
	if shapes := n.Shapes("output_shapes"); len(shapes) > 0 {
		edit["output_shapes"] = append(slices.Clip(shapes), tensor.ShapeOf())
	}
	if isIf {
		edit["then_branch"], edit["else_branch"] = functions[0], functions[1]
	} else {
		edit["branches"] = functions
	}
	n.fail(n.forward.SetAttrs(edit))
	return n.forward.Output(len(n.out))
}

func (b *branch) backward(in builder, optional graph.Tensor, args []expr, dys []graph.Tensor,
	results []tensor.DType,
) (dxs []graph.Tensor) {
	if len(b.packed) > 0 {
		dtypes, shapes := specs(b.packed)
		unpacked := in.wrap(optional).op("OptionalGetValue", attrs{"output_types": dtypes, "output_shapes": shapes})
		for i, x := range b.packed {
			b.bound[x] = unpacked.output(i).Tensor
		}
	}
	for a, dx := range b.replay(in.s, b.bound, dys) {
		switch x := in.wrap(args[a].Tensor); {
		case dx.Exists():
			dxs = append(dxs, dx.Dense(in.s))
		case results[a] == tensor.Variant:
			dxs = append(dxs, x.zeros().Tensor)
		case results[a] != tensor.Invalid:
			dxs = append(dxs, x.filled(results[a], 0).Tensor)
		}
	}
	return dxs
}
