package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// resolveBranches removes the conditionals of a dataflow graph if all their predicates are constants, as the training
// flag of a frozen model is. The graph then needs no dataflow, and the other passes apply in full.
func resolveBranches(e *editor) {
	if !e.Flow || e.Blocking {
		return
	}
	b := &branches{dead: make([]bool, len(e.Nodes)), taken: make([]int, len(e.Nodes))}
	for _, n := range e.Nodes {
		if !b.visit(n) {
			return
		}
	}
	if slices.ContainsFunc(e.Rets, b.isDead) {
		return // The run fails, and dataflow says why.
	}
	for _, n := range e.Nodes {
		switch {
		case b.dead[n.ID]:
			n.Op, n.Keep = "NoOp", false
		case n.Op == "Switch" || n.Op == "RefSwitch":
			e.replace(n, n.In[0], n.In[0])
		case n.Op == "Merge" || n.Op == "RefMerge":
			e.replace(n, n.In[b.taken[n.ID]], e.constant(n, tensor.Scalar(int32(b.taken[n.ID]))))
		}
	}
	e.Linearize()
	e.dirty = true
}

type branches struct {
	dead  []bool
	taken []int // the live output of a Switch, or input of a Merge
}

func (b *branches) isDead(v ir.Value) bool {
	return b.dead[v.Node.ID] || (v.Node.Op == "Switch" || v.Node.Op == "RefSwitch") && b.taken[v.Node.ID] != v.Index
}

// visit works out whether n is dead, and reports whether that is certain.
func (b *branches) visit(n *ir.Node) bool {
	isMerge := n.Op == "Merge" || n.Op == "RefMerge"
	isSwitch := n.Op == "Switch" || n.Op == "RefSwitch"
	switch {
	case n.IsControlFlow() && !isMerge && !isSwitch:
		return false
	case isMerge:
		b.taken[n.ID] = slices.IndexFunc(n.In, func(v ir.Value) bool { return !b.isDead(v) })
		b.dead[n.ID] = b.taken[n.ID] < 0
		return true
	}
	b.dead[n.ID] = slices.ContainsFunc(n.In, b.isDead) ||
		slices.ContainsFunc(n.Control, func(before *ir.Node) bool { return b.dead[before.ID] })
	if !isSwitch || b.dead[n.ID] {
		return true
	}
	predicate := n.In[1]
	for range maxDepth {
		if isIdentity(predicate.Node) {
			predicate = predicate.Node.In[predicate.Index]
		} else if predicate.Node.Op == "Switch" {
			predicate = predicate.Node.In[0]
		}
	}
	value := predicate.Node.Value
	if value == nil || value.Rank() != 0 {
		return false
	}
	if tensor.MustData[bool](value)[0] {
		b.taken[n.ID] = 1
	}
	return true
}

// maxDepth bounds how far a matcher looks back from a node.
const maxDepth = 8
