package lower

import (
	"errors"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

func addControl(t table) {
	t["If"] = conditional
	t["Loop"] = loop
	t["Scan"] = scan
}

// inside builds a branch or the body of a loop in its scope.
func (b *builder) inside(s *op.Scope, f func() []graph.Tensor) []graph.Tensor {
	region, scope := b.region, b.scope
	defer func() { b.region, b.scope = region, scope }()
	check(s.Err())
	b.region, b.scope = s, s
	return f()
}

// A form is what is known of a value that passes into or out of a region.
type form struct {
	spec tensor.Spec // of the elements, for a sequence
	// empty is set for a sequence that has no elements, and so agrees with any other.
	sequence, empty bool
}

func formOf(x *value) form {
	if x.list != nil {
		return form{x.list.element, true, x.list.isEmpty()}
	}
	return form{spec: tensor.Spec{DType: x.dtype(), Shape: x.shape()}}
}

// join returns the form of a value that has either.
func (f form) join(g form) form {
	switch {
	case f.sequence != g.sequence:
		invalid("a value is a sequence on one path and a tensor on another")
	case f.empty:
		return g
	case g.empty:
		return f
	case f.spec.DType != g.spec.DType:
		invalid("a value is %v on one path and %v on another", f.spec.DType, g.spec.DType)
	}
	f.spec.Shape = f.spec.Shape.Relax(g.spec.Shape)
	return f
}

func (f form) equal(g form) bool {
	return f.empty == g.empty && f.spec.DType == g.spec.DType && f.spec.Shape.Equal(g.spec.Shape)
}

// edgeShape returns the shape of the tensor that carries a value.
func (f form) edgeShape() tensor.Shape {
	if f.sequence {
		return tensor.Shape{}
	}
	return f.spec.Shape
}

// receive returns the values that tensors of the given forms carry.
func (b *builder) receive(tensors []graph.Tensor, forms []form) []*value {
	check(b.scope.Err())
	return each(upTo(len(forms)), func(i int) *value {
		x := &value{b: b, t: tensors[i]}
		if forms[i].sequence {
			x.list = &list{element: forms[i].spec, unused: forms[i].empty}
		}
		return x
	})
}

// branch returns the results of then if the scalar condition is true, and those of otherwise if not.
func (b *builder) branch(condition *value, then, otherwise func() []*value) []*value {
	switch {
	case condition.is(1):
		return then()
	case condition.is(0):
		return otherwise()
	}
	var forms []form
	build := func(f func() []*value) op.Branch {
		return func(s *op.Scope) []graph.Tensor {
			return b.inside(s, func() []graph.Tensor {
				results := f()
				if forms == nil {
					forms = each(results, formOf)
				} else if len(results) != len(forms) {
					invalid("one branch has %d outputs, and the other %d", len(forms), len(results))
				}
				for i, x := range results {
					forms[i] = forms[i].join(formOf(x))
				}
				return edges(results)
			})
		}
	}
	results := op.If(b.scope, condition.edge(), build(then), build(otherwise))
	return b.receive(results, forms)
}

// errLoosened abandons the body of a loop, to build it again for variables of which less is known.
var errLoosened = errors.New("the forms of a loop's variables changed")

// A lesson is what the earlier attempts at the loops around a loop found of its variables. Starting from it keeps the
// attempts at nested loops from multiplying.
type lesson struct {
	forms []form
	// inner holds the lessons of the loops inside, in order, and next counts those that this attempt has met.
	inner []*lesson
	next  int
}

// nextInner returns the lesson of the next loop inside. Outside all loops there is nothing to remember.
func (l *lesson) nextInner() *lesson {
	if l == nil {
		return new(lesson)
	}
	if l.next++; l.next > len(l.inner) {
		l.inner = append(l.inner, new(lesson))
	}
	return l.inner[l.next-1]
}

// loosen widens forms by those that were learnt, and goes on to learn from them.
func (l *lesson) loosen(forms []form) {
	alike := func(f, g form) bool { return f.sequence == g.sequence && (f.empty || f.spec.DType == g.spec.DType) }
	if slices.EqualFunc(forms, l.forms, alike) {
		for i, learnt := range l.forms {
			forms[i] = forms[i].join(learnt)
		}
	}
	l.forms = forms
}

// while replaces variables with the results of body for as long as test is true of them. They may change their shapes.
func (b *builder) while(initial []*value, test func([]*value) *value, body func([]*value) []*value) []*value {
	forms, outer := each(initial, formOf), b.lesson
	defer func() { b.lesson = outer }()
	b.lesson = outer.nextInner()
	b.lesson.loosen(forms)
	testIn := func(s *op.Scope, vars []graph.Tensor) graph.Tensor {
		return b.inside(s, func() []graph.Tensor { return []graph.Tensor{test(b.receive(vars, forms)).edge()} })[0]
	}
	bodyIn := func(s *op.Scope, vars []graph.Tensor) []graph.Tensor {
		return b.inside(s, func() []graph.Tensor {
			results, before := body(b.receive(vars, forms)), slices.Clone(forms)
			for i, x := range results {
				forms[i] = forms[i].join(formOf(x))
			}
			if !slices.EqualFunc(before, forms, form.equal) {
				fail(errLoosened)
			}
			return edges(results)
		})
	}
	attempt := func() (results []graph.Tensor, err error) {
		defer catch(&err)
		b.lesson.next = 0
		start := each(upTo(len(initial)), func(i int) graph.Tensor {
			if x := initial[i]; x.list != nil && x.list.isEmpty() {
				return (&list{element: forms[i].spec}).build(b)
			}
			return initial[i].edge()
		})
		return op.While(b.scope, start, testIn, bodyIn, op.LoopShapes(each(forms, form.edgeShape)...)), nil
	}
	for {
		if results, err := attempt(); !errors.Is(err, errLoosened) {
			return b.receive(must(results, err), forms)
		}
	}
}

// repeat replaces variables with the results of body for each i from 0 to below count.
func (b *builder) repeat(count *value, initial []*value, body func(i *value, vars []*value) []*value) []*value {
	return b.while(append([]*value{b.integer(0)}, initial...),
		func(vars []*value) *value { return vars[0].less(count) },
		func(vars []*value) []*value { return append([]*value{vars[0].add(1)}, body(vars[0], vars[1:])...) })[1:]
}

// collect returns the sequence of f(i) for each i from 0 to below count.
func (b *builder) collect(count *value, f func(i *value) *value) *value {
	return b.repeat(count, b.emptyLists(1), func(i *value, vars []*value) []*value {
		return []*value{vars[0].push(f(i))}
	})[0]
}

func conditional(n *node) []*value {
	then, otherwise := n.graph("then_branch"), n.graph("else_branch")
	return n.branch(n.in(0).scalar(), func() []*value { return n.run(then) }, func() []*value { return n.run(otherwise) })
}

// accumulate returns the first count results of a body as they are, and appends the others to their sequences in vars.
func accumulate(vars, results []*value, count int) []*value {
	for i := count; i < len(results); i++ {
		results[i] = vars[i].push(results[i])
	}
	return results
}

// loop carries the number of the iteration, the condition, the node's variables, and a sequence for each scan output.
func loop(n *node) []*value {
	body, carried := n.graph("body"), max(len(n.inputs)-2, 0)
	scanned := len(body.Output) - 1 - carried
	if scanned < 0 {
		invalid("the body has %d outputs, too few for the condition and %d variables", len(body.Output), carried)
	}
	limit, proceed := n.integer(end), n.lift(true)
	if n.optional(0) != nil {
		limit = n.in(0).scalar()
	}
	if n.optional(1) != nil {
		proceed = n.in(1).scalar()
	}
	initial := slices.Concat([]*value{n.integer(0), proceed}, each(span(2, 2+carried), n.anyInput), n.emptyLists(scanned))
	final := n.while(initial,
		func(vars []*value) *value { return vars[0].less(limit).and(vars[1]) },
		func(vars []*value) []*value {
			results := accumulate(vars[1:], n.run(body, vars[:2+carried]...), 1+carried)
			results[0] = results[0].scalar()
			return append([]*value{vars[0].add(1)}, results...)
		})[2:]
	return append(final[:carried], each(final[carried:], (*value).stack)...)
}

func scan(n *node) []*value {
	body, count := n.graph("body"), n.positive("num_scan_inputs")
	first := 0
	if n.version < 9 {
		first = 1
	}
	states := len(n.inputs) - first - count
	if states < 0 || len(body.Output) < states {
		invalid("it has %d inputs and its body %d outputs, too few for %d scan inputs", len(n.inputs), len(body.Output), count)
	}
	inputs := each(span(first, len(n.inputs)), n.in)
	if n.version < 9 {
		return n.scanBatch(body, inputs, states)
	}
	outputs := len(body.Output) - states
	for i, axis := range n.intsOr("scan_input_axes", count, 0) {
		inputs[states+i] = inputs[states+i].moveAxis(axis, 0)
	}
	results := n.scanRows(body, inputs, states, n.intsOr("scan_input_directions", count, 0))
	directions := n.intsOr("scan_output_directions", outputs, 0)
	for i, axis := range n.intsOr("scan_output_axes", outputs, 0) {
		if directions[i] != 0 {
			results[states+i] = results[states+i].reverse(0)
		}
		results[states+i] = results[states+i].moveAxis(0, axis)
	}
	return results
}

// scanRows runs body on the states and on each row of the other inputs. It returns the states and the stacked outputs.
func (n *node) scanRows(body *onnxpb.GraphProto, inputs []*value, states int, directions []int) []*value {
	rows := each(upTo(len(directions)), func(i int) *value {
		x := inputs[states+i]
		if directions[i] != 0 {
			x = x.reverse(0)
		}
		return x.settled()
	})
	initial := slices.Concat(inputs[:states], n.emptyLists(len(body.Output)-states))
	final := n.repeat(rows[0].dim(0), initial, func(i *value, vars []*value) []*value {
		args := slices.Concat(vars[:states], each(rows, func(x *value) *value { return x.take(0, i) }))
		return accumulate(vars, n.run(body, args...), states)
	})
	return append(final[:states], each(final[states:], (*value).stack)...)
}

// settled does x's pending transpose now, so that a loop that reads x does not do it in every iteration.
func (x *value) settled() *value {
	if x.perm == nil || x.dense != nil {
		return x
	}
	return x.b.wrap(x.edge())
}

// scanBatch is version 8 of Scan, whose inputs and outputs all begin with a batch axis.
func (n *node) scanBatch(body *onnxpb.GraphProto, inputs []*value, states int) []*value {
	directions, longest := n.intsOr("directions", len(inputs)-states, 0), inputs[states].dim(1)
	final := n.repeat(inputs[0].dim(0), n.emptyLists(len(body.Output)), func(i *value, vars []*value) []*value {
		length := longest
		if n.optional(0) != nil {
			length = n.inRank(0, 1).take(0, i).int64()
		}
		item := each(inputs, func(x *value) *value { return x.take(0, i) })
		for j := states; j < len(item); j++ {
			item[j] = item[j].slice(0, 0, length)
		}
		results := n.scanRows(body, item, states, directions)
		for j := states; j < len(results); j++ {
			results[j] = results[j].pad(nil, margin{0, n.integer(0), longest.sub(length)})
		}
		return accumulate(vars, results, 0)
	})
	return each(final, (*value).stack)
}
