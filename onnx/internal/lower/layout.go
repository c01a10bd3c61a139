package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// This file holds the operations on axes that work on a value as it is stored, and so keep its transpose pending.

// transpose returns x with its axes in the given order, which is nil for the present one. It adds no operation.
func (x *value) transpose(order ...int) *value {
	if len(order) == 0 {
		return x
	}
	if rank := x.shape().Rank(); rank < 0 {
		x = x.ensure(tensor.ShapeOfRank(len(order)))
	} else if rank != len(order) {
		invalid("a tensor of shape %v must have rank %d here", x.shape(), len(order))
	}
	if slices.IsSorted(order) {
		return x
	}
	key := fmt.Sprint(order)
	if view := x.views[key]; view != nil {
		return view
	}
	view := &value{b: x.b, t: x.t, home: x.home, dense: x.dense, name: x.name, filler: x.filler}
	view.perm = permute.Compose(x.perm, order)
	if x.isWeight() {
		if x.views == nil {
			x.views = map[string]*value{}
		}
		x.views[key] = view
	}
	return view
}

// stored returns the tensor of which x is a pending transpose, or else x.
func (x *value) stored() *value { return x.transpose(permute.Inverse(x.perm)...) }

func (x *value) storedAxis(axis int) int {
	if x.perm == nil {
		return axis
	}
	return x.perm[axis]
}

// inPlace applies f, which keeps the rank, to the stored tensor and the axis that stands for the given one there.
func (x *value) inPlace(axis int, f func(stored *value, axis int) *value) *value {
	if x.shape().Rank() < 0 {
		return f(x, axis)
	}
	perm := x.perm
	stored, axis := x.stored(), x.storedAxis(x.axis(axis))
	return f(stored, axis).transpose(perm...)
}

// moveAxis moves one axis, and keeps the others in order.
func (x *value) moveAxis(from, to int) *value {
	if from == to {
		return x
	}
	from, to = x.axis(from), x.axis(to)
	return x.transpose(slices.Insert(slices.Delete(upTo(x.rank()), from, from+1), to, from)...)
}

func (x *value) channelsLast() *value  { return x.moveAxis(1, -1) }
func (x *value) channelsFirst() *value { return x.moveAxis(-1, 1) }

// align returns tensors that broadcast together as values do, and the transpose that makes a result of them right. It
// chooses the layout of the largest value, so that only smaller ones and constants are moved.
func align(values ...*value) (stored []*value, perm []int) {
	rank := 0
	for _, x := range values {
		if x.shape().Rank() < 0 {
			return values, nil
		}
		rank = max(rank, x.rank())
	}
	largest := -1.0
	for _, x := range values {
		if size := x.guessSize(); x.dense == nil && x.rank() == rank && (size > largest || size == largest && perm == nil) {
			largest, perm = size, x.perm
		}
	}
	if perm == nil {
		return values, nil
	}
	return each(values, func(x *value) *value {
		if x.rank() == 0 {
			return x
		}
		return x.unsqueeze(upTo(rank - x.rank())...).transpose(permute.Inverse(perm)...)
	}), perm
}

func (x *value) guessSize() float64 {
	const typical = 16
	size := 1.0
	for _, dim := range x.shape().Dims() {
		if dim < 0 {
			dim = typical
		}
		size *= float64(dim)
	}
	return size
}

// unsqueeze inserts axes of size 1 at the given positions of the result.
func (x *value) unsqueeze(axes ...int) *value {
	if len(axes) == 0 {
		return x
	}
	if x.shape().Rank() < 0 && len(axes) == 1 {
		return x.b.op("ExpandDims", x, axes[0])
	}
	if x.rank()+len(axes) > tensor.MaxRank {
		invalid("a tensor can have at most %d axes", tensor.MaxRank)
	}
	for _, axis := range slices.Sorted(slices.Values(resolveAll(axes, x.rank()+len(axes)))) {
		x = x.insertAxis(axis)
	}
	return x
}

func (x *value) insertAxis(axis int) *value {
	switch {
	case x.dense != nil || x.filler != nil:
		return x.reshapeTo(x.b.integers(slices.Insert(x.shape().Dims(), axis, 1)))
	case x.perm == nil:
		return x.b.op("ExpandDims", x, axis)
	}
	at := x.perm[len(x.perm)-1] + 1
	if axis < len(x.perm) {
		at = x.perm[axis]
	}
	perm := slices.Insert(each(x.perm, func(stored int) int { return 2*stored + 1 }), axis, 2*at)
	return x.stored().insertAxis(at).transpose(permute.Ranking(perm)...)
}

// squeeze drops axes of size 1.
func (x *value) squeeze(axes ...int) *value {
	switch {
	case len(axes) == 0:
		return x
	case x.shape().Rank() < 0:
		return x.b.op("Squeeze", x, attrs{"squeeze_dims": axes})
	}
	axes = resolveAll(axes, x.rank())
	perm := permute.Without(x.perm, axes)
	return x.b.op("Squeeze", x.stored(), attrs{"squeeze_dims": each(axes, x.storedAxis)}).transpose(perm...)
}

// reshape takes sizes as [builder.vector] does. One may be -1.
func (x *value) reshape(sizes ...any) *value { return x.reshapeTo(x.b.vector(sizes...)) }

func (x *value) flat() *value {
	if x.shape().Rank() == 1 {
		return x
	}
	return x.reshape(-1)
}

// scalar returns the only element.
func (x *value) scalar() *value {
	if x.shape().Rank() == 0 {
		return x
	}
	return x.reshape()
}

// flatten returns the matrix whose columns are the axes from the given one on.
func (x *value) flatten(axis int) *value {
	dims := x.dims()
	return x.reshape(x.b.product(dims[:axis]), x.b.product(dims[axis:]))
}

func (x *value) reshapeTo(shape *value) *value {
	dims, known := shape.ints()
	if known && x.dense != nil {
		reshaped := x.b.constant(must(x.constant().Reshape(dims...)))
		reshaped.name = x.name
		return reshaped
	}
	if x.perm != nil && x.dense == nil {
		if y := x.reshapeStored(shape.partial()); y != nil {
			return y
		}
	}
	y := x.b.op("Reshape", x, shape)
	if y.shape().IsKnown() && y.dense == nil {
		y.filler = x.filler
	}
	return y
}

// A block is a run of axes before a reshape, and the run after it that holds the same elements.
type block struct{ from, to []int }

// blocks pairs the axes of two shapes, whose sizes must be positive. It is nil if they hold different counts.
func blocks(from, to []int) []block {
	var all []block
	for i, j := 0, 0; i < len(from) && j < len(to); {
		next, have, want := block{[]int{i}, []int{j}}, from[i], to[j]
		for i, j = i+1, j+1; have != want; {
			switch {
			case have < want && i < len(from):
				next.from, have, i = append(next.from, i), have*from[i], i+1
			case have > want && j < len(to):
				next.to, want, j = append(next.to, j), want*to[j], j+1
			default:
				return nil
			}
		}
		if i == len(from) || j == len(to) { // what is left has size 1
			next.from, next.to = append(next.from, span(i, len(from))...), append(next.to, span(j, len(to))...)
		}
		all = append(all, next)
	}
	return all
}

// comparableSizes returns the sizes of both sides of a reshape, with 1 for a leading axis that is unknown on both and
// so must be the same. It fails if anything else is unknown or empty.
func comparableSizes(shape tensor.Shape, target []int) (from, to []int, ok bool) {
	from, to = shape.Dims(), slices.Clone(target)
	if len(to) == 0 {
		return nil, nil, false
	}
	if from[0] < 0 && (to[0] == shapeinfer.Unknown || to[0] == -1) {
		from[0], to[0] = 1, 1
	} else if i := slices.Index(to, -1); i >= 0 && shape.Len() > 0 {
		to[i] = 1
		to[i] = shape.Len() / max(tensor.ShapeOf(to...).Len(), 1)
	}
	count := tensor.ShapeOf(from...).Len()
	return from, to, count > 0 && count == tensor.ShapeOf(to...).Len()
}

// reshapeStored reshapes x without undoing its layout, if the axes that are merged lie together in memory. A channel
// shuffle thus moves elements only within each pixel. It returns nil if that cannot be done.
func (x *value) reshapeStored(target []int) *value {
	from, to, ok := comparableSizes(x.shape(), target)
	if !ok {
		return nil
	}
	groups := blocks(from, to)
	if x.size(0) < 0 {
		to[0] = -1
	}
	for _, g := range groups {
		if at := each(g.from, x.storedAxis); slices.Max(at)-slices.Min(at) >= len(at) {
			return nil
		}
	}
	slices.SortFunc(groups, func(a, b block) int { return cmp.Compare(x.perm[a.from[0]], x.perm[b.from[0]]) })
	var before, after []int
	for _, g := range groups {
		before, after = append(before, g.from...), append(after, g.to...)
	}
	sizes := each(after, func(axis int) int { return to[axis] })
	return x.b.op("Reshape", x.transpose(before...), sizes).transpose(permute.Inverse(after)...)
}

// reduce applies one of TensorFlow's reductions.
func (x *value) reduce(opType string, keep bool, axes ...int) *value {
	if x.shape().Rank() < 0 {
		return x.b.op(opType, x, axes, attrs{"keep_dims": keep})
	}
	axes = resolveAll(axes, x.rank())
	perm, stored := x.perm, each(axes, x.storedAxis)
	if !keep {
		perm = permute.Without(perm, axes)
	}
	return x.b.op(opType, x.stored(), stored, attrs{"keep_dims": keep}).transpose(perm...)
}

func (x *value) sum(axes ...int) *value { return x.reduce("Sum", false, axes...) }

func concat(axis int, parts ...*value) *value {
	b, rank := parts[0].b, parts[0].shape().Rank()
	switch {
	case len(parts) == 1:
		return parts[0]
	case rank < 0 || slices.ContainsFunc(parts, func(x *value) bool { return x.shape().Rank() != rank }):
		return b.op("ConcatV2", parts, int32(axis))
	}
	stored, perm := align(parts...)
	if axis = resolve(axis, rank); perm != nil {
		axis = perm[axis]
	}
	return b.op("ConcatV2", stored, int32(axis)).transpose(perm...)
}

// split cuts x along an axis into parts of the given sizes.
func (x *value) split(axis int, sizes *value, count int) []*value {
	if x.perm != nil {
		axis = x.axis(axis)
	}
	perm := x.perm
	stored, axis := x.stored(), x.storedAxis(axis)
	parts := x.b.ops("SplitV", stored, sizes, int32(axis), attrs{"num_split": count})
	return each(parts, func(part *value) *value { return part.transpose(perm...) })
}

// chunks cuts x into equal parts.
func (x *value) chunks(axis, count int) []*value {
	return x.split(axis, x.b.vector(slices.Repeat([]*value{x.dim(axis).div(count)}, count)), count)
}

// take gathers the slices of an axis that indices, which are not negative, name.
func (x *value) take(axis int, indices *value) *value {
	if indices.shape().Rank() != 1 {
		return x.b.op("GatherV2", x, indices, axis)
	}
	return x.inPlace(axis, func(stored *value, axis int) *value { return x.b.op("GatherV2", stored, indices, axis) })
}

func (x *value) reverse(axis int) *value {
	return x.inPlace(axis, func(stored *value, axis int) *value { return x.b.op("ReverseV2", stored, []int{axis}) })
}

// A cut is Python's [from:to:step] on one axis.
type cut struct {
	axis           int
	from, to, step any
}

func (x *value) slice(axis int, from, to any) *value { return x.cut(cut{axis, from, to, 1}) }

func (x *value) cut(cuts ...cut) *value {
	const maskBits = 31
	rank, perm := x.rank(), x.perm
	from, to, step := slices.Repeat([]any{0}, rank), slices.Repeat([]any{end}, rank), slices.Repeat([]any{1}, rank)
	whole := 1<<min(rank, maskBits) - 1
	for _, c := range cuts {
		at := x.storedAxis(x.axis(c.axis))
		from[at], to[at], step[at], whole = c.from, c.to, c.step, whole&^(1<<at)
	}
	b := x.b
	return b.op("StridedSlice", x.stored(), b.vector(from...), b.vector(to...), b.vector(step...),
		attrs{"begin_mask": whole, "end_mask": whole}).transpose(perm...)
}

// A margin is the number of elements to add at both ends of an axis. A negative one removes elements.
type margin struct {
	axis          int
	before, after *value
}

// crop applies the negative part of each margin, and returns the positive parts that may not be zero.
func (x *value) crop(margins []margin) (*value, []margin) {
	var cuts []cut
	var rest []margin
	for _, m := range margins {
		if front, back := m.before.neg().max(0), m.after.neg().max(0); !front.is(0) || !back.is(0) {
			cuts = append(cuts, cut{m.axis, front, x.dim(m.axis).sub(back).max(0), 1})
		}
		if m = (margin{m.axis, m.before.max(0), m.after.max(0)}); !m.before.is(0) || !m.after.is(0) {
			rest = append(rest, m)
		}
	}
	if len(cuts) > 0 {
		x = x.cut(cuts...)
	}
	return x, rest
}

// pad adds margins that hold the scalar filler, or zeros if that is nil.
func (x *value) pad(filler *value, margins ...margin) *value {
	x, margins = x.crop(margins)
	if len(margins) == 0 {
		return x
	}
	perm, amounts := x.perm, slices.Repeat([]any{0}, 2*x.rank())
	for _, m := range margins {
		at := x.storedAxis(x.axis(m.axis))
		amounts[2*at], amounts[2*at+1] = m.before, m.after
	}
	table, shape := x.b.vector(amounts...).reshape(x.rank(), 2), x.stored().shape().Dims()
	for _, m := range margins {
		shape[x.storedAxis(x.axis(m.axis))] = -1
	}
	if filler == nil || filler.is(0) {
		return x.b.op("Pad", x.stored(), table).ensure(tensor.ShapeOf(shape...)).transpose(perm...)
	}
	return x.b.op("PadV2", x.stored(), table, filler).ensure(tensor.ShapeOf(shape...)).transpose(perm...)
}

// along returns a tensor that broadcasts against one of the given rank as if its axes began at axis.
func (x *value) along(axis, rank int) *value {
	if axis+x.rank() > rank {
		invalid("a tensor of shape %v does not fit axis %d and on of one of rank %d", x.shape(), axis, rank)
	}
	return x.unsqueeze(span(x.rank(), rank-axis)...)
}
