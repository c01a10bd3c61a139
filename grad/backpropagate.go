package grad

import (
	"context"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A pass is one request for gradients, with all the functions that it descends into.
type pass struct {
	ctx      context.Context
	name     string // tells the tensor arrays that hold this pass's gradients from those of other passes
	flat     bool   // do not give each operation's gradient a subscope
	integers bool   // integer tensors have gradients too
	depth    int    // of the functions being differentiated
	spent    int    // operations of the functions differentiated so far

	ignoreOverrides bool // those that name no gradient of this process
}

func inexact(dtype tensor.DType) bool { return dtype.IsFloat() || dtype.IsComplex() }

func (p *pass) differentiable(t graph.Tensor) bool {
	dtype := t.DType().Base()
	if dtype == tensor.Resource && len(t.Handle()) == 1 {
		dtype = t.Handle()[0].DType
	}
	return inexact(dtype) || dtype == tensor.Resource || dtype == tensor.Variant || p.integers && dtype.IsInteger()
}

// flood returns the items that next leads to from start, those included.
func flood[T comparable](start []T, next func(T) []T) map[T]bool {
	seen := map[T]bool{}
	for stack := slices.Clone(start); len(stack) > 0; {
		item := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !seen[item] {
			seen[item] = true
			stack = append(stack, next(item)...)
		}
	}
	return seen
}

func operations(tensors []graph.Tensor) []*graph.Operation {
	ops := make([]*graph.Operation, 0, len(tensors))
	for _, t := range tensors {
		if t.Op != nil {
			ops = append(ops, t.Op)
		}
	}
	return ops
}

// producers returns the operations of those tensors that are active.
func producers(tensors []graph.Tensor, active map[graph.Tensor]bool) []*graph.Operation {
	return operations(slices.DeleteFunc(slices.Clone(tensors), func(t graph.Tensor) bool { return !active[t] }))
}

func byID(a, b *graph.Operation) int { return a.ID() - b.ID() }

func setOf[T comparable](items []T) map[T]bool { return flood(items, func(T) []T { return nil }) }

func ancestors(ops []*graph.Operation) map[*graph.Operation]bool {
	return flood(ops, predecessors)
}

func predecessors(o *graph.Operation) []*graph.Operation {
	return append(operations(o.Node().Inputs), o.Node().Control...)
}

// between returns the differentiable tensors that lie on a path from xs to ys. A path also leads from each value of
// loops to its key, as it does from the result of a loop's body to its argument.
func (p *pass) between(ys, xs, stops []graph.Tensor, loops map[graph.Tensor]graph.Tensor) map[graph.Tensor]bool {
	stopped := setOf(stops)
	// Each operation is crossed once in each direction, so the cost is linear even with many inputs and outputs.
	reached := map[*graph.Operation][]graph.Tensor{}
	readers := map[graph.Tensor][]*graph.Operation{}
	carried := map[graph.Tensor][]graph.Tensor{}
	useful := flood(ys, func(t graph.Tensor) []graph.Tensor {
		if result, ok := loops[t]; ok {
			carried[result] = append(carried[result], t)
			return []graph.Tensor{result}
		}
		if !p.differentiable(t) || stopped[t] {
			return nil
		}
		if reached[t.Op] = append(reached[t.Op], t); len(reached[t.Op]) > 1 || p.isConstant(t.Op) {
			return nil
		}
		for _, in := range t.Op.Node().Inputs {
			readers[in] = append(readers[in], t.Op)
		}
		return t.Op.Node().Inputs
	})
	xs = slices.DeleteFunc(slices.Clone(xs), func(x graph.Tensor) bool { return !useful[x] || !p.differentiable(x) })
	return flood(xs, func(t graph.Tensor) []graph.Tensor {
		next := carried[t]
		for _, reader := range readers[t] {
			next = append(next, reached[reader]...)
			delete(reached, reader)
		}
		return next
	})
}

// backpropagate visits each operation between xs and ys after all that read it, and applies its rule.
func (p *pass) backpropagate(s *op.Scope, seeds []Gradient, ys, xs, stops []graph.Tensor) []Gradient {
	t := &totals{builder{s}, map[graph.Tensor][]Gradient{}}
	var seeded []graph.Tensor
	for i, y := range ys {
		if seeds[i].Exists() {
			seeded = append(seeded, y)
		}
	}
	active := p.between(seeded, xs, stops, nil)
	if replaceFrames(s, seeded, active) {
		active = p.between(seeded, xs, stops, nil)
	}
	for i, y := range ys {
		if active[y] {
			t.add(y, seeds[i])
		}
	}
	order, err := reverseOrder(seeded, active)
	s.Fail(err)
	for _, o := range order {
		if s.Err() != nil {
			break
		}
		p.visit(t, o, active, stops)
	}
	dxs := make([]Gradient, len(xs))
	for i, x := range xs {
		dxs[i] = t.sum(x)
	}
	return dxs
}

func reverseOrder(ys []graph.Tensor, active map[graph.Tensor]bool) ([]*graph.Operation, error) {
	order, err := postorder(producers(ys, active),
		func(o *graph.Operation) []*graph.Operation { return producers(o.Node().Inputs, active) })
	slices.Reverse(order)
	return order, err
}

// postorder lists roots and all that they need, each after what it needs.
func postorder(roots []*graph.Operation, needs func(*graph.Operation) []*graph.Operation) ([]*graph.Operation, error) {
	type visit struct {
		op   *graph.Operation
		rest []*graph.Operation
	}
	var order []*graph.Operation
	finished := map[*graph.Operation]bool{}
	for stack := []visit{{rest: roots}}; ; {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			if top.op == nil {
				return order, nil
			}
			finished[top.op], order, stack = true, append(order, top.op), stack[:len(stack)-1]
			continue
		}
		next := top.rest[0]
		top.rest = top.rest[1:]
		if done, seen := finished[next]; !seen {
			finished[next], stack = false, append(stack, visit{next, needs(next)})
		} else if !done {
			return nil, next.Wrap(status.Errorf(status.Unimplemented,
				"a gradient cannot start or end inside a loop of Enter, Merge and NextIteration"))
		}
	}
}

func (p *pass) visit(t *totals, o *graph.Operation, active map[graph.Tensor]bool, stops []graph.Tensor) {
	state := o.Node()
	n := &node{Attrs: state.Attrs, pass: p, forward: o, dxs: make([]Gradient, len(state.Inputs))}
	for _, in := range state.Inputs {
		n.wanted = append(n.wanted, active[in])
	}
	if !slices.Contains(n.wanted, true) || p.isConstant(o) {
		return
	}
	for _, out := range o.Outputs() {
		if n.dys = append(n.dys, Gradient{}); !slices.Contains(stops, out) {
			n.dys[out.Index] = t.sum(out)
		}
	}
	if !slices.ContainsFunc(n.dys, Gradient.Exists) {
		return
	}
	if n.s = t.s; !p.flat {
		n.s = n.s.SubScope(o.Name() + "_grad")
	}
	if state.Device != "" {
		n.s = n.s.WithDevice(state.Device)
	}
	n.in, n.out = n.wrapAll(state.Inputs), n.wrapAll(o.Outputs())
	n.apply()
	for i, in := range state.Inputs {
		if n.wanted[i] && n.dxs[i].Exists() {
			n.check(i)
			t.add(in, n.dxs[i])
		}
	}
}

// totals collects what each reader of a tensor contributes to its gradient.
type totals struct {
	builder
	parts map[graph.Tensor][]Gradient
}

func (t *totals) add(x graph.Tensor, g Gradient) {
	if g.Exists() {
		t.parts[x] = append(t.parts[x], g)
	}
}

// sum is sparse only if all parts are.
func (t *totals) sum(x graph.Tensor) Gradient {
	parts := t.parts[x]
	switch len(parts) {
	case 0:
		return Gradient{}
	case 1:
		return parts[0]
	}
	var dense, values, indices []expr
	var total Gradient
	for _, g := range parts {
		if g.IsSparse() {
			values, indices, total = append(values, t.wrap(g.Values)), append(indices, t.wrap(g.Indices)), g
		} else {
			dense = append(dense, t.wrap(g.Values))
		}
	}
	if len(values) > 1 {
		total.Values, total.Indices = t.concat(0, values...).Tensor, t.concat(0, indices...).Tensor
	}
	if len(dense) > 0 {
		if total.Exists() {
			dense = append(dense, t.wrap(total.Dense(t.s)))
		}
		total = Gradient{Values: t.op("AddN", dense).Tensor}
	}
	t.parts[x] = []Gradient{total}
	return total
}
