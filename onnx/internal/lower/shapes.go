package lower

import (
	"slices"

	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

func addShapes(t table) {
	t.add("Identity", func(n *node) *value { return n.anyInput(0) })
	t.add("Constant", constant)
	t.add("ConstantOfShape", constantOfShape)
	t.add("Range", arange)
	t.add("EyeLike", eyeLike)
	t.add("Shape", shapeOf)
	t.add("Size", func(n *node) *value { return n.in(0).total() })
	t.add("Reshape", reshape)
	t.add("Flatten", flatten)
	t.add("Squeeze", squeeze)
	t.add("Unsqueeze", unsqueeze)
	t.add("Transpose", transpose)
	t.add("Expand", expand)
	t.add("Tile", tile)
	t.add("Concat", func(n *node) *value { return concat(n.int("axis", 1), n.all()...) })
	t["Split"] = split
	t.add("DepthToSpace", depthToSpace)
	t.add("SpaceToDepth", func(n *node) *value {
		return rearrange("SpaceToDepth", n.inRank(0, 4).channelsLast(), n.positive("blocksize"))
	})
}

func constant(n *node) *value {
	switch {
	case n.has("value_float"):
		return n.lift(float32(n.float("value_float", 0)))
	case n.has("value_floats"):
		return n.floatVector("value_floats")
	case n.has("value_int"):
		return n.integer(n.int("value_int", 0))
	case n.has("value_ints"):
		return n.integers(n.ints("value_ints"))
	case n.has("value_string"):
		return n.lift(n.text("value_string", ""))
	case n.has("value_strings"):
		return n.constant(tensor.Vector(n.texts("value_strings")...))
	case n.has("sparse_value"):
		p := n.attribute("sparse_value", onnxpb.AttributeProto_SPARSE_TENSOR).GetSparseTensor()
		return n.constant(must(codec.Sparse(p, n.folder)))
	}
	return n.tensor("value")
}

func (n *node) floatVector(name string) *value { return n.constant(tensor.Vector(n.floats(name)...)) }

func constantOfShape(n *node) *value {
	filler := n.lift(float32(0))
	if n.has("value") {
		filler = n.tensor("value").scalar()
	}
	return n.fill(n.in(0).flat(), filler)
}

// arange is empty where TensorFlow's Range would refuse a limit on the wrong side of the start.
func arange(n *node) *value {
	dtype := n.in(0).dtype()
	bounds := each(upTo(3), func(i int) *value {
		if dtype.IsInteger() {
			return n.in(i).scalar().int64()
		}
		return n.in(i).scalar().wide()
	})
	start, limit, delta := bounds[0], bounds[1], bounds[2]
	return n.op("Range", start, delta.greater(0).choose(limit.max(start), limit.min(start)), delta).cast(dtype)
}

// diagonals returns column − row for the matrices of x.
func (x *value) diagonals() *value {
	return x.b.count(x.dim(-1)).sub(x.b.count(x.dim(-2)).unsqueeze(1))
}

func eyeLike(n *node) *value {
	return n.inRank(0, 2).diagonals().equal(n.int("k", 0)).cast(n.dtype("dtype", n.in(0).dtype()))
}

func shapeOf(n *node) *value {
	x, from, to := n.in(0), n.int("start", 0), n.int("end", end)
	rank := x.shape().Rank()
	if rank < 0 {
		return x.sizes().slice(0, from, to)
	}
	clamp := func(i int) int {
		if i < 0 {
			return max(i+rank, 0)
		}
		return min(i, rank)
	}
	return n.vector(each(span(clamp(from), clamp(to)), x.dim))
}

// reshape copies the input's size where the shape has a zero, unless allowzero is set.
func reshape(n *node) *value {
	x, shape := n.in(0), n.listed("shape", 1)
	if shape == nil {
		invalid("the shape is missing")
	}
	if known, ok := shape.ints(); n.flag("allowzero") || ok && !slices.Contains(known, 0) {
		return x.reshapeTo(shape)
	}
	if shape.size(0) < 0 || x.shape().Rank() < 0 {
		own := x.sizes().pad(nil, margin{0, n.integer(0), shape.total().sub(x.dynamicRank())})
		return x.reshapeTo(shape.equal(0).choose(own, shape).ensure(shape.shape()))
	}
	sizes := shape.elements("sizes", shape.length())
	for i, size := range sizes[:min(len(sizes), x.rank())] {
		if size.is(0) {
			sizes[i] = x.dim(i)
		} else if size.dense == nil {
			sizes[i] = size.equal(0).choose(x.dim(i), size)
		}
	}
	return x.reshape(sizes)
}

func flatten(n *node) *value {
	x, axis := n.in(0), n.int("axis", 1)
	if x.shape().Rank() < 0 {
		product := func(from, to int) *value { return x.sizes().slice(0, from, to).reduce("Prod", false, 0) }
		return x.reshape(product(0, axis), product(axis, end))
	}
	if axis != x.rank() {
		axis = x.axis(axis)
	}
	return x.flatten(axis)
}

// otherAxes returns, in order, the axes below rank that are not among the given ones.
func otherAxes(rank, axes *value) *value {
	b := rank.b
	others := b.op("ListDiff", b.count(rank), axes.wrapped(rank))
	if known, ok := rank.int(); ok && axes.size(0) >= 0 {
		return others.ensure(tensor.ShapeOf(known - axes.size(0)))
	}
	return others
}

func squeeze(n *node) *value {
	x, axes := n.in(0), n.listed("axes", 1)
	if axes == nil || axes.size(0) == 0 {
		return n.op("Squeeze", x)
	}
	if known, ok := axes.ints(); ok {
		return x.squeeze(known...)
	}
	return x.reshapeTo(x.sizes().take(0, otherAxes(x.dynamicRank(), axes)))
}

func unsqueeze(n *node) *value {
	x, axes := n.in(0), n.listed("axes", 1)
	if axes == nil {
		invalid("the axes are missing")
	}
	if known, ok := axes.ints(); ok && (x.shape().Rank() >= 0 || len(known) == 1) {
		return x.unsqueeze(known...)
	}
	rank := x.dynamicRank().add(axes.total())
	return x.reshapeTo(n.fill(n.vector(rank), n.integer(1)).put(otherAxes(rank, axes), x.sizes()))
}

// put returns x with the rows that indices name replaced.
func (x *value) put(indices, rows *value) *value {
	return x.b.op("TensorScatterUpdate", x, indices.unsqueeze(1), rows)
}

func transpose(n *node) *value {
	x, perm := n.in(0), n.ints("perm")
	if len(perm) == 0 {
		perm = upTo(x.rank())
		slices.Reverse(perm)
	}
	if len(perm) > tensor.MaxRank {
		invalid("a tensor can have at most %d axes", tensor.MaxRank)
	}
	return x.transpose(resolveAll(perm, len(perm))...)
}

// expand broadcasts both ways: a 1 in the shape keeps the input's size.
func expand(n *node) *value {
	x, shape := n.in(0), n.in(1).flat()
	if shape.size(0) < 0 || x.shape().Rank() < 0 {
		return x.broadcastTo(n.op("BroadcastArgs", x.sizes(), shape))
	}
	wanted := shape.elements("sizes", shape.length())
	x = x.unsqueeze(upTo(len(wanted) - x.rank())...)
	sizes := x.dims()
	for i, want := range wanted {
		switch at := len(sizes) - len(wanted) + i; {
		case want.is(1):
		case sizes[at].is(1) || want.dense != nil:
			sizes[at] = want
		default:
			sizes[at] = want.equal(1).choose(sizes[at], want)
		}
	}
	return x.broadcastTo(n.vector(sizes))
}

func (x *value) broadcastTo(shape *value) *value { return x.b.op("BroadcastTo", x, shape) }

func tile(n *node) *value {
	x := n.in(0)
	if n.optional(2) == nil {
		return n.op("Tile", x, n.in(1))
	}
	// Version 1 repeats one axis.
	axis := n.in(2).scalar().wrapped(x.dynamicRank())
	return n.op("Tile", x, n.count(x.rank()).equal(axis).choose(n.in(1).scalar().int64(), 1))
}

func split(n *node) []*value {
	x, axis, sizes, count := n.in(0), n.int("axis", 0), n.listed("split", 1), len(n.outputs)
	switch {
	case count == 0 || n.int("num_outputs", count) != count:
		invalid("it has %d outputs, but num_outputs is %d", count, n.int("num_outputs", 0))
	case sizes != nil && sizes.size(0) != 0:
		return x.split(axis, sizes, count)
	case n.version < 18:
		return x.chunks(axis, count)
	}
	chunk := x.dim(axis).divUp(count)
	return x.split(axis, n.vector(slices.Repeat([]*value{chunk}, count-1), x.dim(axis).sub(chunk.mul(count-1))), count)
}

func depthToSpace(n *node) *value {
	x, block := n.inRank(0, 4).channelsLast(), n.positive("blocksize")
	if n.choice("mode", "DCR", "CRD") == "CRD" {
		dims := x.dims()
		x = x.reshape(dims[:3], dims[3].div(block*block), block*block).moveAxis(4, 3).reshape(dims)
	}
	return rearrange("DepthToSpace", x, block)
}

// rearrange moves blocks between the channels and the pixels of an image that is channels-last.
func rearrange(opType string, x *value, block int) *value {
	if block > 1 {
		x = x.b.op(opType, x, attrs{"block_size": block})
	}
	return x.channelsFirst()
}
