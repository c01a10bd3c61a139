package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// sinkAll moves what is known outside conditionals and loops into their bodies, outermost first.
func sinkAll(o *optimizer) {
	for g := range o.module.Graphs() {
		e := edit(g)
		for _, n := range g.Nodes {
			if n.Bodies == nil || !e.free(n) {
				continue
			}
			if smaller := e.sink(n); smaller != n {
				e.insert(n, smaller)
			}
		}
		e.finish()
	}
}

// firstPassed returns the position of the first input of n that its bodies take.
func firstPassed(n *ir.Node) int {
	if n.Op == ir.While {
		return 0
	}
	return 1
}

// isInvariant reports whether a While's body returns variable i as it got it.
func isInvariant(n *ir.Node, i int) bool {
	body := n.Bodies[1]
	return ir.Resolve(body.Rets[i]) == body.Args[i].Output(0)
}

// sink gives the bodies of n their own copies of the constants and variable handles that n passes them. It returns
// the node that replaces n, or n.
func (e *editor) sink(n *ir.Node) *ir.Node {
	if n.Op == ir.For {
		return n
	}
	first := firstPassed(n)
	drop := make([]bool, len(n.In)-first)
	for i := range drop {
		source := input(n, first+i).Node
		fixed := len(source.Control) == 0 && (source.Op == ir.Const || source.IsVariable())
		if n.Op == ir.While { // In dataflow, what reads an output waits for the loop, and is dead if the loop is.
			fixed = fixed && isInvariant(n, i) && (!e.Flow || e.useCount(n.Output(i)) == 0)
		}
		if drop[i] = fixed; !fixed {
			continue
		}
		for _, body := range n.Bodies {
			arg := body.Args[i]
			*arg = *source
			arg.Keep = false
		}
	}
	if n.Op == ir.While && !e.Flow {
		return reshapeLoop(n, drop, unlistInvariants(n, drop))
	}
	if !slices.Contains(drop, true) {
		return n
	}
	if n.Op == ir.While {
		return reshapeLoop(n, drop, nil)
	}
	n.In = append(n.In[:first:first], without(n.In[first:], drop)...)
	for _, body := range n.Bodies {
		body.Args = without(body.Args, drop)
		body.Prune()
	}
	return n
}

func without[T any](list []T, drop []bool) []T {
	kept := make([]T, 0, len(list))
	for i, v := range list {
		if i >= len(drop) || !drop[i] {
			kept = append(kept, v)
		}
	}
	return kept
}

// reshapeLoop returns a While without the variables in drop, and with the inputs in swap, and forwards n to it. The
// outputs for those variables, which are invariant or unused, become n's inputs. With nothing to do it returns n.
func reshapeLoop(n *ir.Node, drop []bool, swap map[int]ir.Value) *ir.Node {
	if !slices.Contains(drop, true) && len(swap) == 0 {
		return n
	}
	loop := *n
	loop.In, loop.Out, loop.Facts = nil, nil, nil
	n.Forward, n.Bodies = slices.Clone(n.In), nil
	for i, in := range n.In {
		if drop[i] {
			continue
		}
		if swapped, ok := swap[i]; ok {
			in = swapped
		} else {
			n.Forward[i] = loop.Output(len(loop.In))
		}
		loop.In, loop.Out = append(loop.In, in), append(loop.Out, in.DType())
		fact := shapeFact(n.Output(i))
		fact.DType = in.DType()
		loop.Facts = append(loop.Facts, fact)
	}
	loop.Bodies[1].Rets = without(loop.Bodies[1].Rets, drop)
	for _, body := range loop.Bodies {
		for i, arg := range body.Args {
			if drop[i] && arg.Op == ir.Arg {
				arg.Op = "NoOp"
			}
		}
		body.Args = without(body.Args, drop)
		body.Prune()
	}
	return &loop
}

// unlistInvariants finds the lists that are made from a tensor and that a loop only indexes, and makes the loop index
// the tensor. It returns the tensors by variable.
func unlistInvariants(n *ir.Node, dropped []bool) map[int]ir.Value {
	swap := map[int]ir.Value{}
	for i := range n.In {
		if list := input(n, i).Node; !dropped[i] && list.Op == "TensorListFromTensor" && isInvariant(n, i) {
			swap[i] = input(list, 0)
		}
	}
	body := n.Bodies[1]
	if len(swap) == 0 || body.Flow {
		return nil
	}
	variable := map[*ir.Node]int{}
	for i := range swap {
		variable[n.Bodies[0].Args[i]], variable[body.Args[i]] = i, i
	}
	for _, user := range slices.Concat(n.Bodies[0].Nodes, body.Nodes) {
		for _, in := range user.In {
			if i, ok := variable[in.Node]; ok && swap[i].Node != nil {
				if user.Op != "TensorListGetItem" || in.Node != body.Args[i] || user.Out[0] != swap[i].DType() {
					delete(swap, i)
				}
			}
		}
	}
	for at, ret := range body.Rets {
		if i, ok := variable[ret.Node]; ok && at != i {
			delete(swap, i)
		}
	}
	for i, source := range swap {
		n.Bodies[0].Args[i].Out, body.Args[i].Out = []tensor.DType{source.DType()}, []tensor.DType{source.DType()}
	}
	axis := newConst("axis", tensor.Scalar[int32](0))
	for _, get := range body.Nodes {
		if get.Op != "TensorListGetItem" {
			continue
		}
		if i, ok := variable[get.In[0].Node]; ok && swap[i].Node != nil {
			keep := get.Keep
			*get = *newNode(get, "GatherV2", gatherAttrs(get.Out[0]), get.Out[0], get.In[0], get.In[1], axis.Output(0))
			get.Keep = keep
		}
	}
	body.Nodes = slices.Insert(body.Nodes, 0, axis)
	body.Prune()
	return swap
}

func gatherAttrs(dtype tensor.DType) opdef.Attrs {
	return withAttrs(nil, map[string]any{"Tparams": dtype, "Tindices": tensor.Int32, "Taxis": tensor.Int32})
}
