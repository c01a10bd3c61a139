package lower

import (
	"cmp"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/op"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// A value is what an ONNX name stands for: a tensor, a sequence, or an empty optional.
type value struct {
	b *builder
	// t holds the value. A constant gets one only when an operation needs it, and it serves the region home.
	t    graph.Tensor
	home *op.Scope
	// dense is set for a constant, and name if that is an initializer.
	dense *tensor.Dense
	name  string
	// filler is set for a constant that t computes, because every element is this scalar.
	filler *tensor.Dense
	// perm is a transpose that is still to be done: axis i of the value is axis perm[i] of t or dense. It is never the
	// identity.
	perm []int
	// views holds the transposes of a constant, so that nodes which share a weight share those too.
	views map[string]*value

	list   *list
	absent bool
}

// weightFrom is the number of elements from which a constant is kept once, in the main graph.
const weightFrom = 64

func (x *value) isTensor() bool { return x.list == nil && !x.absent }

func (x *value) isWeight() bool { return x != nil && x.dense != nil && x.dense.Len() >= weightFrom }

func (x *value) dtype() tensor.DType {
	switch {
	case !x.isTensor():
		return tensor.Variant
	case x.dense != nil:
		return x.dense.DType()
	}
	return x.t.DType()
}

// shape returns the static shape, which holds in every run.
func (x *value) shape() (stored tensor.Shape) {
	switch {
	case !x.isTensor():
		return tensor.ShapeOf()
	case x.dense != nil:
		stored = x.dense.Shape()
	default:
		stored = x.t.Shape()
	}
	if x.perm == nil {
		return stored
	}
	return tensor.ShapeOf(each(x.perm, stored.Dim)...)
}

func (x *value) rank() int {
	rank := x.shape().Rank()
	if rank < 0 {
		unimplemented("the rank of a tensor is not known before the run; declare it in the model's inputs or value_info")
	}
	return rank
}

// size returns the size of an axis, or -1 if that is known only in a run.
func (x *value) size(axis int) int { return x.shape().Dim(axis) }

// staticSize is size for an axis that must be known.
func (x *value) staticSize(axis int) int {
	if x.size(x.axis(axis)) < 0 {
		unimplemented("axis %d of a tensor of shape %v must have a size that is known before the run", axis, x.shape())
	}
	return x.size(axis)
}

// axis resolves an axis that may count from the end.
func (x *value) axis(axis int) int { return resolve(axis, x.rank()) }

func resolve(axis, rank int) int {
	if axis < -rank || axis >= rank {
		invalid("the axis %d is not in [%d, %d)", axis, -rank, rank)
	}
	return (axis + rank) % rank
}

// resolveAll resolves axes, which must differ.
func resolveAll(axes []int, rank int) []int {
	resolved := each(axes, func(axis int) int { return resolve(axis, rank) })
	if len(slices.Compact(slices.Sorted(slices.Values(resolved)))) != len(axes) {
		invalid("the axes %v repeat", axes)
	}
	return resolved
}

// edge returns a tensor that holds x in ONNX's layout.
func (x *value) edge() graph.Tensor {
	b := x.b
	switch {
	case x.absent:
		unimplemented("an empty optional can only be tested")
	case x.list != nil && x.list.known:
		return x.list.build(b)
	case x.dense != nil:
		scope, home := b.scope, b.region
		if x.isWeight() {
			scope, home = b.root.WithName(operationName(cmp.Or(x.name, "Const"))), b.root
		}
		if x.constant(); x.home != home {
			x.t, x.home = op.Const(scope, x.dense), home
			check(scope.Err())
		}
	case x.perm != nil:
		return b.op("Transpose", x.stored(), x.perm).edge()
	}
	return x.t
}

// constant returns x's elements in ONNX's layout, or nil if they are known only in a run.
func (x *value) constant() *tensor.Dense {
	if x.dense == nil || x.perm == nil {
		return x.dense
	}
	x.dense, x.perm, x.home = must(permute.Apply(x.dense, x.perm)), nil, nil
	return x.dense
}

// asWeight spells out a constant that is one repeated element. A session would otherwise compute a large one, and pack
// it for the product that reads it, in every run.
func (x *value) asWeight() *value {
	if x.filler != nil && x.dense == nil {
		x.dense = must(tensor.New(x.dtype(), x.t.Shape().Dims()...))
		move.Fill(x.dense, 0, x.dense.Len(), x.filler, 0)
	}
	return x
}

// ints returns the elements of an integer constant.
func (x *value) ints() ([]int, bool) {
	if x.dense == nil || !x.dtype().IsInteger() {
		return nil, false
	}
	return args.AppendInts(nil, x.constant()), true
}

// int returns an integer constant that has one element.
func (x *value) int() (int, bool) {
	if x.dense == nil || x.dense.Len() != 1 || !x.dtype().IsInteger() {
		return 0, false
	}
	return args.AppendInts(nil, x.dense)[0], true
}

// is reports whether x is a constant with one element, which equals want.
func (x *value) is(want float64) bool {
	if x == nil || x.dense == nil || x.dense.Len() != 1 {
		return false
	}
	switch v := x.dense.At(0).(type) {
	case float32:
		return float64(v) == want
	case float64:
		return v == want
	case bool:
		return v == (want != 0)
	}
	v, ok := x.int()
	return ok && float64(v) == want
}

// partial returns what is known of the elements of an integer vector, with shapeinfer.Unknown for the rest. It is nil
// if nothing is.
func (x *value) partial() []int {
	if x.shape().Rank() != 1 {
		return nil
	}
	if known, ok := x.ints(); ok || x.dense != nil {
		return known
	}
	return x.t.Fact().Partial
}

// at returns element i of a vector.
func (x *value) at(i int) *value {
	if known := x.partial(); x.dtype() == tensor.Int64 && i >= 0 && i < len(known) && known[i] != shapeinfer.Unknown {
		return x.b.integer(known[i])
	}
	return x.b.op("StridedSlice", x, []int{i}, []int{i + 1}, []int{1}, attrs{"shrink_axis_mask": 1})
}

// elements returns the elements of a vector that describes axes, of which there must be count.
func (x *value) elements(what string, count int) []*value {
	if size := x.size(0); size >= 0 && size != count {
		invalid("there are %d %s, not %d", size, what, count)
	}
	return each(upTo(count), x.ensure(tensor.ShapeOf(count)).at)
}

// length returns the static length of a vector that describes axes.
func (x *value) length() int {
	if x.staticSize(0) > 2*tensor.MaxRank {
		invalid("a vector of %d elements is too long to describe axes", x.size(0))
	}
	return x.size(0)
}

// ensure returns x with the given static shape, which a run checks.
func (x *value) ensure(shape tensor.Shape) *value {
	if merged, err := x.shape().Merge(shape); err == nil && merged.Equal(x.shape()) {
		return x
	}
	return x.b.op("EnsureShape", x, attrs{"shape": shape})
}

// dim returns the size of an axis as an int64 scalar.
func (x *value) dim(axis int) *value {
	if x.shape().Rank() < 0 {
		return x.b.op("StridedSlice", x.sizes(), []int{axis}, []int{axis + 1}, []int{1}, attrs{"shrink_axis_mask": 1})
	}
	if axis = x.axis(axis); x.size(axis) >= 0 {
		return x.b.integer(x.size(axis))
	}
	return x.stored().sizes().at(x.storedAxis(axis))
}

func (x *value) dims() []*value { return each(upTo(x.rank()), x.dim) }

// sizes returns the shape as an int64 vector.
func (x *value) sizes() *value {
	if x.perm != nil || x.shape().IsKnown() {
		return x.b.vector(x.dims())
	}
	return x.b.op("Shape", x, attrs{"out_type": tensor.Int64})
}

// total returns the number of elements.
func (x *value) total() *value {
	if count := x.shape().Len(); count >= 0 {
		return x.b.integer(count)
	}
	return x.b.op("Size", x.stored(), attrs{"out_type": tensor.Int64})
}
