package grad

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// A guard is one side of a conditional of Switch and Merge. Its tensors are dead, and have no value, unless the
// predicate picks that side. Nil stands for the outside of all conditionals.
type guard struct {
	outer     *guard
	predicate graph.Tensor
	side      int
	depth     int
}

func (g *guard) level() int {
	if g == nil {
		return 0
	}
	return g.depth
}

// guardsOf returns the guard of each tensor of ops. Equal guards are the same pointer.
func guardsOf(ops []*graph.Operation) (map[graph.Tensor]*guard, error) {
	order, err := postorder(ops, func(o *graph.Operation) []*graph.Operation {
		return slices.DeleteFunc(predecessors(o), func(from *graph.Operation) bool { return is(from, "NextIteration") })
	})
	guards, ofOps, distinct := map[graph.Tensor]*guard{}, map[*graph.Operation]*guard{}, map[guard]*guard{}
	for _, o := range order {
		var around []*guard
		for _, x := range o.Node().Inputs {
			around = append(around, guards[x])
		}
		for _, before := range o.Node().Control {
			around = append(around, ofOps[before])
		}
		if is(o, "Merge") {
			ofOps[o] = enclosing(around[:o.NumInputs()], o.Node().Inputs)
		} else {
			ofOps[o] = slices.MaxFunc(append(around, nil), func(a, b *guard) int { return a.level() - b.level() })
		}
		for _, y := range o.Outputs() {
			if guards[y] = ofOps[o]; is(o, "Switch") && o.Input(1).Op.Type() != "LoopCond" {
				g := guard{ofOps[o], source(o.Input(1)), y.Index, ofOps[o].level() + 1}
				if distinct[g] == nil {
					distinct[g] = &g
				}
				guards[y] = distinct[g]
			}
		}
	}
	return guards, err
}

// enclosing returns the innermost guard around all those of a Merge's inputs, but for a loop's back edge.
func enclosing(guards []*guard, inputs []graph.Tensor) *guard {
	common := guards[0]
	for i, g := range guards {
		for g != common && !is(inputs[i].Op, "NextIteration") {
			if g.level() > common.level() {
				g = g.outer
			} else {
				common = common.outer
			}
		}
	}
	return common
}

// escape carries x out of its guards, so that a function can return it, and back in, for the gradient to read. outside
// is a blank where x is dead, and inside is dead again.
func (g *guard) escape(x expr) (outside, inside expr) {
	blank := x.b.op("OptionalNone")
	if empty, err := tensor.New(x.dtype(), 0); err == nil && x.dtype() != tensor.Variant {
		blank = x.b.value(empty)
	}
	var chain []*guard
	for outside = x; g != nil; g = g.outer {
		otherwise := blank.op("Switch", x.b.wrap(g.predicate)).output(1 - g.side)
		outside, chain = x.b.op("Merge", []expr{outside, otherwise}), append(chain, g)
	}
	inside = outside
	for _, g := range slices.Backward(chain) {
		inside = inside.op("Switch", x.b.wrap(g.predicate)).output(g.side)
	}
	hint(inside.Tensor, x.Shape())
	return outside, inside
}
