package lower

import (
	"cmp"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// A list describes a sequence. One whose items are known is only a list of values until an operation needs it as a
// TensorList.
type list struct {
	element tensor.Spec
	known   bool
	items   []*value
	// unused is set for a loop's variable that has not been seen to hold anything.
	unused bool
}

// maxItems bounds the sequences whose items are kept track of.
const maxItems = 1 << 10

// anyShape is the element shape of a TensorList that takes any.
const anyShape = int32(-1)

func (l *list) isEmpty() bool { return l.unused || l.known && len(l.items) == 0 }

func (l *list) build(b *builder) graph.Tensor {
	t := b.op("EmptyTensorList", anyShape, int32(-1), attrs{"element_dtype": cmp.Or(l.element.DType, tensor.Float32)})
	for _, item := range l.items {
		t = b.op("TensorListPushBack", t, item)
	}
	return t.t
}

func addSequences(t table) {
	t.add("SequenceEmpty", func(n *node) *value { return n.sequenceOf(n.dtype("dtype", tensor.Float32)) })
	t.add("SequenceConstruct", func(n *node) *value { return n.sequenceOf(n.in(0).dtype(), n.all()...) })
	t.add("SequenceLength", func(n *node) *value { return n.sequence(0).count() })
	t.add("SequenceAt", func(n *node) *value { return n.sequence(0).item(n.place(1, 0)) })
	t.add("SequenceInsert", sequenceInsert)
	t.add("SequenceErase", sequenceErase)
	t.add("SplitToSequence", splitToSequence)
	t.add("ConcatFromSequence", concatFromSequence)
	t["SequenceMap"] = sequenceMap

	// An optional that holds a value is that value.
	t.add("Optional", func(n *node) *value { return cmp.Or(n.optional(0), &value{b: n.builder, absent: true}) })
	t.add("OptionalHasElement", func(n *node) *value { return n.lift(n.optional(0) != nil && !n.inputs[0].absent) })
	t.add("OptionalGetElement", func(n *node) *value {
		if n.anyInput(0).absent {
			invalid("the optional is empty")
		}
		return n.inputs[0]
	})
}

func (b *builder) sequenceOf(dtype tensor.DType, items ...*value) *value {
	f := form{tensor.Spec{DType: dtype}, true, true}
	for _, item := range items {
		f = f.join(form{spec: formOf(item).spec, sequence: true})
	}
	l := &list{element: f.spec, known: true, items: items}
	if len(items) > maxItems {
		return &value{b: b, t: l.build(b), list: &list{element: f.spec}}
	}
	return &value{b: b, list: l}
}

// emptyLists returns sequences that take the dtype of what is first pushed on them.
func (b *builder) emptyLists(count int) []*value {
	return slices.Repeat([]*value{b.sequenceOf(tensor.Invalid)}, count)
}

func (n *node) sequence(i int) *value {
	if n.anyInput(i).list == nil {
		invalid("input %d is not a sequence", i)
	}
	return n.inputs[i]
}

// place returns the position in the node's sequence that input i gives, or else that of its end less back.
func (n *node) place(i, back int) *value {
	count := n.sequence(0).count()
	if n.optional(i) == nil {
		return count.sub(back)
	}
	return n.in(i).scalar().wrapped(count)
}

// count returns the length of a sequence.
func (x *value) count() *value {
	if x.list.known {
		return x.b.integer(len(x.list.items))
	}
	return x.b.op("TensorListLength", x).int64()
}

// knownPlace returns a position below the length of the sequence plus extra, if it and the items are known.
func (x *value) knownPlace(position *value, extra int) (int, bool) {
	i, ok := position.int()
	if ok = ok && x.list.known; ok && (i < 0 || i >= len(x.list.items)+extra) {
		invalid("the position %d is outside a sequence of %d", i, len(x.list.items))
	}
	return i, ok
}

func (x *value) item(position *value) *value {
	if i, ok := x.knownPlace(position, 0); ok {
		return x.list.items[i]
	}
	const largest = 1<<31 - 1
	element := x.list.element
	options := attrs{"element_dtype": element.DType}
	return x.b.op("TensorListGetItem", x, position.clip(-1, largest).int32(), anyShape, options).ensure(element.Shape)
}

func (x *value) push(item *value) *value {
	if !item.isTensor() {
		unimplemented("only tensors can be the elements of a sequence")
	}
	if x.list.known {
		return x.b.sequenceOf(item.dtype(), slices.Concat(x.list.items, []*value{item})...)
	}
	f := formOf(x).join(form{spec: formOf(item).spec, sequence: true})
	longer := x.b.op("TensorListPushBack", x, item)
	longer.list = &list{element: f.spec}
	return longer
}

// stack joins the items of a sequence along a new first axis. If there are none, sizes that are not known are zero.
func (x *value) stack() *value {
	b, element := x.b, x.list.element
	if x.list.known && len(x.list.items) > 0 {
		return b.op("Pack", x.list.items)
	}
	options := attrs{"element_dtype": element.DType}
	dims := element.Shape.Dims()
	if element.Shape.Rank() < 0 {
		return b.op("TensorListStack", x, anyShape, options)
	}
	shape := b.integers(dims)
	if !element.Shape.IsKnown() {
		shape = x.count().equal(0).choose(shape.max(0), shape)
	}
	return b.op("TensorListStack", x, shape.int32(), options).ensure(tensor.ShapeOf(append([]int{-1}, dims...)...))
}

// join concatenates the items of a sequence along their first axis.
func (x *value) join() *value {
	element := x.list.element
	dims := element.Shape.Dims()
	shape := x.b.lift(anyShape)
	if len(dims) > 0 {
		dims[0] = -1
		element.Shape, shape = tensor.ShapeOf(dims...), x.b.integers(dims).int32()
	}
	return x.b.op("TensorListConcatV2", x, shape, []int{}, attrs{"element_dtype": element.DType}).ensure(element.Shape)
}

// checked returns a position, and makes the run fail unless it is from 0 to below limit.
func checked(position, limit *value) *value { return position.b.count(limit).take(0, position) }

func sequenceInsert(n *node) *value {
	x, item, position := n.sequence(0), n.in(1), n.place(2, 0)
	if n.optional(2) == nil {
		return x.push(item)
	}
	if i, ok := x.knownPlace(position, 1); ok {
		return n.sequenceOf(item.dtype(), slices.Insert(slices.Clone(x.list.items), i, item)...)
	}
	last := x.count()
	x, position = x.push(item).built(), checked(position, last.add(1))
	return n.collect(last.add(1), func(i *value) *value {
		return x.item(i.equal(position).choose(last, i.sub(i.greater(position).int64())))
	})
}

// built returns a sequence as a TensorList, for a loop to read.
func (x *value) built() *value {
	return &value{b: x.b, t: x.edge(), list: &list{element: x.list.element}}
}

func sequenceErase(n *node) *value {
	x, position := n.sequence(0), n.place(1, 1)
	if i, ok := x.knownPlace(position, 0); ok {
		return n.sequenceOf(x.list.element.DType, slices.Delete(slices.Clone(x.list.items), i, i+1)...)
	}
	x, position = x.built(), checked(position, x.count())
	return n.collect(x.count().sub(1), func(i *value) *value { return x.item(i.add(i.atLeast(position).int64())) })
}

func splitToSequence(n *node) *value {
	x, sizes := n.in(0), n.integer(1)
	axis := x.axis(n.int("axis", 0))
	if n.optional(1) != nil {
		sizes = n.in(1).int64()
	}
	if sizes.rank() == 0 {
		total := x.dim(axis)
		sizes = n.op("Range", 0, total, sizes).from(total).min(sizes)
	}
	finish := func(part *value) *value {
		if n.optional(1) == nil && n.int("keepdims", 1) == 0 {
			return part.squeeze(axis)
		}
		return part
	}
	if count := sizes.size(0); count > 0 && count <= maxItems {
		return n.sequenceOf(x.dtype(), each(x.split(axis, sizes, count), finish)...)
	}
	starts := n.op("Cumsum", sizes, 0, attrs{"exclusive": true})
	return n.collect(sizes.dim(0), func(i *value) *value {
		return finish(x.take(axis, n.count(sizes.take(0, i)).add(starts.take(0, i))))
	})
}

func concatFromSequence(n *node) *value {
	n.require("axis")
	x, axis := n.sequence(0), n.int("axis", 0)
	switch {
	case n.flag("new_axis"):
		return x.stack().moveAxis(0, axis)
	case x.list.known && len(x.list.items) > 0:
		return concat(axis, x.list.items...)
	case axis == 0:
		return x.join()
	}
	return n.collect(x.count(), func(i *value) *value { return x.item(i).moveAxis(axis, 0) }).join().moveAxis(0, axis)
}

func sequenceMap(n *node) []*value {
	body, count := n.graph("body"), n.sequence(0).count()
	inputs := each(upTo(len(n.inputs)), func(i int) *value {
		if x := n.anyInput(i); x.list != nil {
			return x.built()
		}
		return n.inputs[i]
	})
	return n.repeat(count, n.emptyLists(len(body.Output)), func(i *value, vars []*value) []*value {
		args := slices.Clone(inputs)
		for j, x := range args {
			if x.list != nil {
				args[j] = x.item(i)
			}
		}
		return accumulate(vars, n.run(body, args...), 0)
	})
}
