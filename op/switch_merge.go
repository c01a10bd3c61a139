package op

import (
	"slices"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// lowered is the region of a branch or loop that is made of Switch and Merge, and lies in the same graph as its
// surroundings.
type lowered struct {
	outer, inside *Scope
	// enter returns the stand-in of a tensor from outside.
	enter    func(graph.Tensor) graph.Tensor
	isLoop   bool
	trigger  *graph.Operation // runs exactly when the region does
	members  map[*graph.Operation]bool
	standIns map[graph.Tensor]graph.Tensor
	entered  map[graph.Tensor]bool // the stand-ins
	stateful []*graph.Operation    // added since the last call of finish
}

func newLowered(s *Scope) *lowered {
	r := &lowered{
		outer: s.WithoutControlDependencies(), inside: s.WithoutControlDependencies(),
		members: map[*graph.Operation]bool{}, standIns: map[graph.Tensor]graph.Tensor{}, entered: map[graph.Tensor]bool{},
	}
	r.inside.region = r
	return r
}

func (r *lowered) capture(t graph.Tensor) graph.Tensor {
	if r.members[t.Op] || r.entered[t] {
		return t
	}
	if _, ok := r.standIns[t]; !ok {
		r.standIns[t] = r.enter(t)
		r.entered[r.standIns[t]] = true
	}
	return r.standIns[t]
}

// captureControl turns the control edge into a tensor, since only tensors can enter a loop.
func (r *lowered) captureControl(op *graph.Operation) *graph.Operation {
	if r.members[op] {
		return op
	}
	done := Const(r.outer.WithControlDependencies(op), true)
	return Identity(r.inside, done).Op
}

// pivot is needed where there are no inputs, and where a loop's invariants would let an operation run once too often.
func (r *lowered) pivot(inputs []graph.Tensor) *graph.Operation {
	if slices.ContainsFunc(inputs, func(t graph.Tensor) bool { return !r.isLoop || !r.entered[t] }) {
		return nil
	}
	return r.trigger
}

func (r *lowered) adopt(op *graph.Operation) {
	r.members[op] = true
	if hasEffects(op) {
		r.stateful = append(r.stateful, op)
	}
}

// finish returns the results as tensors of the region that wait for its effects, and whether there were any.
func (r *lowered) finish(results []graph.Tensor) (_ []graph.Tensor, effects bool) {
	stateful := r.stateful
	results = identities(r.inside.WithControlDependencies(stateful...), results)
	r.stateful = nil
	return results, len(stateful) > 0
}

// keep makes the effects of a finished branch or loop part of those of the region around it, through its result t.
func keep(s *Scope, t graph.Tensor) {
	switch r := s.region.(type) {
	case *lowered:
		r.stateful = append(r.stateful, t.Op)
	case *function:
		r.stateful = append(r.stateful, t.Op)
	}
}

// refAware returns the form of an op that takes t as it is, a reference or not.
func refAware(opType string, t graph.Tensor) string {
	if t.DType().IsRef() {
		return "Ref" + opType
	}
	return opType
}

func switchIf(s *Scope, pred graph.Tensor, then, otherwise Branch) []graph.Tensor {
	s = s.subScope("If")
	s.failAt("If", checkPredicate(pred))
	pred = Identity(s, pred) // carries the control dependencies
	var results [2][]graph.Tensor
	effects := false
	for i, branch := range []Branch{then, otherwise} {
		r := newLowered(s)
		r.enter = func(t graph.Tensor) graph.Tensor {
			return graph.Tensor{Op: build(r.outer, refAware("Switch", t), t, pred).op, Index: 1 - i}
		}
		r.trigger = Identity(r.inside, pred).Op
		var own bool
		results[i], own = r.finish(branch(r.inside))
		effects = effects || own
		s.failAt("If", checkBranch(results[0], results[i]))
	}
	merged := make([]graph.Tensor, len(results[0]))
	for i := 0; i < len(merged) && s.Err() == nil; i++ {
		merged[i].Op = s.add(graph.OpSpec{Type: "Merge", Input: []graph.Input{graph.List{results[1][i], results[0][i]}}})
	}
	if effects && s.Err() == nil {
		keep(s, merged[0])
	}
	return merged
}

// switchCase tries the branches in turn.
func switchCase(s *Scope, index graph.Tensor, branches []Branch) []graph.Tensor {
	var from func(i int) Branch
	from = func(i int) Branch {
		if i == len(branches)-1 {
			return branches[i]
		}
		return func(s *Scope) []graph.Tensor { return If(s, Equal(s, index, Const(s, i)), branches[i], from(i+1)) }
	}
	return from(0)(s.subScope("Case"))
}

func (l *loop) switchWhile(s *Scope, cond Condition, body Body) []graph.Tensor {
	s = s.subScope("While")
	enter := func(s *Scope, opType string, t graph.Tensor, constant bool) graph.Tensor {
		return build(s, opType, t, attr{"frame_name", strings.TrimSuffix(s.prefix, "/")},
			attr{"is_constant", constant}, attr{"parallel_iterations", l.parallel}).one()
	}
	r := newLowered(s)
	r.isLoop = true
	r.enter = func(t graph.Tensor) graph.Tensor { return enter(r.outer, refAware("Enter", t), t, true) }

	vars := make([]graph.Tensor, len(l.initial))
	for i, t := range l.initial {
		first := enter(s, "Enter", t, false) // it also holds the place of the back edge
		vars[i].Op = r.inside.add(graph.OpSpec{Type: "Merge", Input: []graph.Input{graph.List{first, first}}})
		if s.Err() != nil {
			return outputsOr(vars, nil)
		}
		s.Fail(vars[i].SetShape(l.shapes[i]))
	}
	merges := slices.Clone(vars)
	r.trigger = vars[0].Op
	pred, testEffects := r.finish([]graph.Tensor{cond(r.inside, slices.Clone(vars))})
	s.failAt("While", checkPredicate(pred[0]))
	proceed := LoopCond(r.inside, pred[0])

	exits := make([]graph.Tensor, len(vars))
	for i, t := range merges {
		done, again := Switch(r.inside, t, proceed)
		exits[i].Op = r.outer.add(graph.OpSpec{Type: "Exit", Input: []graph.Input{done}})
		vars[i] = Identity(r.inside, again)
	}
	if r.trigger = vars[0].Op; s.Err() != nil {
		return outputsOr(vars, nil)
	}
	// Waiting for the trigger stops a result that the test computed from starting an iteration after the last.
	results, effects := r.finish(identities(r.inside.WithControlDependencies(r.trigger), body(r.inside, vars)))
	s.failAt("While", l.check("the body's result", results))
	for i := 0; i < len(merges) && s.Err() == nil; i++ {
		if next := NextIteration(r.inside, results[i]); next.Op != nil {
			s.Fail(merges[i].Op.SetInput(1, next))
		}
	}
	if effects || testEffects {
		keep(s, exits[0])
	}
	return exits
}

func (l *loop) switchFor(s *Scope, start, limit, delta graph.Tensor, body ForBody) []graph.Tensor {
	s = s.subScope("For")
	direction := Sign(s, delta)
	counted := &loop{
		initial:  slices.Concat([]graph.Tensor{Reshape(s, start, Const(s, []int{}))}, l.initial),
		shapes:   slices.Concat([]tensor.Shape{tensor.ShapeOf()}, l.shapes),
		parallel: l.parallel,
	}
	return counted.switchWhile(s, func(s *Scope, vars []graph.Tensor) graph.Tensor {
		return Less(s, Mul(s, vars[0], direction), Mul(s, limit, direction))
	}, func(s *Scope, vars []graph.Tensor) []graph.Tensor {
		next := Reshape(s, AddV2(s, vars[0], delta), Const(s, []int{}))
		return slices.Concat([]graph.Tensor{next}, body(s, vars[0], vars[1:]))
	})[1:]
}
