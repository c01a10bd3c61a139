package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addIndexing(t table) {
	t.add("Slice", slice)
	t.add("Pad", pad)
	t.add("CenterCropPad", centerCropPad)
	t.add("Gather", gather)
	t.add("GatherElements", func(n *node) *value { return n.in(0).flat().take(0, n.elementOffsets()) })
	t.add("GatherND", gatherND)
	t.add("Scatter", scatterElements)
	t.add("ScatterElements", scatterElements)
	t.add("ScatterND", scatterND)
	t.add("TensorScatter", tensorScatter)
	t.add("Compress", compress)
	t.add("NonZero", nonZero)
	t.add("OneHot", oneHot)
	t.add("Trilu", trilu)
	t.add("ReverseSequence", func(n *node) *value {
		axes := attrs{"batch_dim": n.int("batch_axis", 1), "seq_dim": n.int("time_axis", 0)}
		return n.op("ReverseSequence", n.in(0), n.in(1), axes)
	})
}

func slice(n *node) *value {
	x, starts, ends := n.in(0), n.listed("starts", 1), n.listed("ends", 2)
	axes, steps := n.listed("axes", 3), n.listed("steps", 4)
	if starts == nil || ends == nil {
		invalid("the starts or the ends are missing")
	}
	if axes == nil {
		axes = n.count(starts.total())
	}
	if steps == nil {
		steps = n.fill(axes.sizes(), n.integer(1))
	}
	known, ok := axes.ints()
	if !ok || x.shape().Rank() < 0 {
		rank := x.dynamicRank()
		spread := func(given *value, fallback int) *value {
			return n.fill(n.vector(rank), n.integer(fallback)).put(axes.wrapped(rank), given)
		}
		y := n.op("StridedSlice", x, spread(starts, 0), spread(ends, end), spread(steps, 1))
		return y.ensure(tensor.ShapeOfRank(x.shape().Rank()))
	}
	known, count := resolveAll(known, x.rank()), len(known)
	from, to, step := starts.elements("starts", count), ends.elements("ends", count), steps.elements("steps", count)
	return x.cut(each(upTo(count), func(i int) cut { return cut{known[i], from[i], to[i], step[i]} })...)
}

// margins reads the amounts of Pad: those before each axis, and then those after.
func (n *node) margins() []margin {
	rank, pads := n.in(0).rank(), n.listed("pads", 1)
	if n.has("paddings") {
		pads = n.integers(n.ints("paddings"))
	}
	if pads == nil {
		invalid("the pads are missing")
	}
	axes := upTo(rank)
	if given := n.listed("axes", 3); given != nil {
		if known, ok := given.ints(); ok {
			axes = resolveAll(known, rank)
		} else {
			at := given.wrapped(n.integer(rank))
			pads = n.integers(make([]int, 2*rank)).put(concat(0, at, at.add(rank)), pads)
		}
	}
	amounts := pads.elements("pads", 2*len(axes))
	return each(upTo(len(axes)), func(i int) margin { return margin{axes[i], amounts[i], amounts[len(axes)+i]} })
}

func pad(n *node) *value {
	x, mode := n.in(0), n.choice("mode", "constant", "reflect", "edge", "wrap")
	if mode == "constant" {
		filler := x.like(n.float("value", 0))
		if n.optional(2) != nil && n.in(2).shape().Len() != 0 {
			filler = n.in(2).scalar()
		}
		return x.pad(filler, n.margins()...)
	}
	x, margins := x.crop(n.margins())
	for _, m := range margins {
		size := x.dim(m.axis)
		at := n.count(size.add(m.before).add(m.after)).sub(m.before)
		switch mode {
		case "reflect":
			at = at.reflected(size, false)
		case "edge":
			at = at.clip(0, size.sub(1))
		default:
			at = at.mod(size.max(1))
		}
		x = x.take(m.axis, at)
	}
	return x
}

// reflected folds indices into [0, size), by mirrors that stand on the outer elements or just beyond them.
func (x *value) reflected(size *value, beyond bool) *value {
	if beyond {
		period := size.mul(2).max(1)
		x = x.mod(period)
		return x.min(x.from(period.sub(1)))
	}
	period := size.sub(1).mul(2).max(1)
	x = x.mod(period)
	return x.min(x.from(period))
}

// axesOr returns the attribute "axes" for a tensor of the given rank, or all axes.
func (n *node) axesOr(rank int) []int {
	if axes := n.ints("axes"); len(axes) > 0 {
		return resolveAll(axes, rank)
	}
	return upTo(rank)
}

func centerCropPad(n *node) *value {
	x := n.in(0)
	axes := n.axesOr(x.rank())
	var margins []margin
	for i, size := range n.in(1).int64().elements("sizes", len(axes)) {
		growth := size.sub(x.dim(axes[i]))
		margins = append(margins, margin{axes[i], growth.div(2), growth.sub(growth.div(2))})
	}
	return x.pad(nil, margins...)
}

func gather(n *node) *value {
	x, axis := n.in(0), n.int("axis", 0)
	indices := n.in(1).wrapped(x.dim(axis))
	if i, ok := indices.int(); ok && axis == 0 && x.partial() != nil && indices.rank() <= 1 {
		return x.at(i).unsqueeze(upTo(indices.rank())...) // which keeps what is known of a shape
	}
	return x.take(axis, indices)
}

// checkedOffsets combines a coordinate for each of the sizes into offsets in row-major order. The offset is -1, which
// gathers and scatters refuse, where valid is false.
func checkedOffsets(sizes, coordinates []*value, valid *value) *value {
	offsets := coordinates[0]
	for i := 1; i < len(sizes); i++ {
		offsets = offsets.mul(sizes[i]).add(coordinates[i])
	}
	return valid.choose(offsets, -1)
}

func (x *value) inRange(size *value) *value { return x.atLeast(0).and(x.less(size)) }

// elementOffsets returns the offsets that the indices of GatherElements and ScatterElements stand for.
func (n *node) elementOffsets() *value {
	x := n.in(0)
	axis := x.axis(n.int("axis", 0))
	indices := n.inRank(1, x.rank()).wrapped(x.dim(axis))
	valid := indices.inRange(x.dim(axis))
	coordinates := each(upTo(x.rank()), func(i int) *value {
		if i == axis {
			return indices
		}
		if fits := indices.dim(i).atMost(x.dim(i)); !fits.is(1) {
			valid = valid.and(fits)
		}
		return n.count(indices.dim(i)).along(i, x.rank())
	})
	return checkedOffsets(x.dims(), coordinates, valid)
}

// rowOffsets returns the data of GatherND or ScatterND with the indexed axes merged into one, and indices into that.
// Each index has depth coordinates.
func (n *node) rowOffsets(batchAxes, depth int) (rows, offsets *value) {
	x, indices := n.in(0), n.inAtLeast(1, 1)
	if batchAxes < 0 || batchAxes >= indices.rank() || depth < 1 || depth > x.rank()-batchAxes {
		invalid("indices of shape %v with %d batch axes do not suit data of shape %v", indices.shape(), batchAxes, x.shape())
	}
	dims, indexed := x.dims(), batchAxes+depth
	sizes := n.vector(dims[batchAxes:indexed])
	indices = indices.ensure(tensor.ShapeOf(append(indices.shape().Dims()[:indices.rank()-1], depth)...)).wrapped(sizes)
	coordinates := each(upTo(indexed), func(i int) *value {
		if i < batchAxes {
			return n.count(dims[i]).along(i, indices.rank()-1)
		}
		return indices.take(-1, n.integer(i-batchAxes))
	})
	valid := indices.inRange(sizes).reduce("All", false, -1)
	return x.reshape(n.product(dims[:indexed]), dims[indexed:]), checkedOffsets(dims[:indexed], coordinates, valid)
}

func gatherND(n *node) *value {
	x, indices, batchAxes := n.in(0), n.in(1), n.int("batch_dims", 0)
	if batchAxes == 0 && (x.shape().Rank() < 0 || indices.size(-1) < 0) {
		return n.op("GatherNd", x, indices.wrapped(x.sizes().slice(0, 0, indices.dim(-1))))
	}
	rows, offsets := n.rowOffsets(batchAxes, indices.staticSize(-1))
	return rows.take(0, offsets)
}

func scatterElements(n *node) *value { return n.scatter(n.in(0).flat(), n.elementOffsets()) }

func scatterND(n *node) *value {
	depth := n.in(1).size(-1)
	if depth < 0 {
		depth = n.in(0).rank() + n.in(1).rank() - 1 - n.in(2).rank()
	}
	return n.scatter(n.rowOffsets(0, depth))
}

// scatter combines the node's updates with the rows at the given offsets, and returns them in the shape of its data.
func (n *node) scatter(rows, offsets *value) *value {
	offsets = offsets.flat()
	updates := n.in(2).reshape(offsets.dim(0), rows.dims()[1:])
	reduction := n.choice("reduction", "none", "add", "mul", "max", "min")
	if reduction == "mul" {
		offsets = offsets.less(0).choose(rows.dim(0), offsets) // a negative segment would be dropped, not refused
		rows = rows.mul(n.op("UnsortedSegmentProd", updates, offsets, rows.dim(0)))
	} else {
		suffix := map[string]string{"none": "Update", "add": "Add", "max": "Max", "min": "Min"}[reduction]
		rows = n.op("TensorScatter"+suffix, rows, offsets.unsqueeze(1), updates)
	}
	return rows.reshapeTo(n.in(0).sizes())
}

// tensorScatter writes an update into a cache, from a position that may differ for each item of the batch.
func tensorScatter(n *node) *value {
	cache := n.inAtLeast(0, 2)
	axis, update := cache.axis(n.int("axis", -2)), n.inRank(1, cache.rank())
	if axis == 0 {
		invalid("the axis cannot be that of the batch")
	}
	dims := cache.dims()
	coordinates := each(upTo(axis+1), func(i int) *value { return n.count(update.dim(i)).along(i, axis+1) })
	if n.optional(2) != nil {
		coordinates[axis] = coordinates[axis].add(n.inRank(2, 1).along(0, axis+1))
	}
	if n.choice("mode", "linear", "circular") == "circular" {
		coordinates[axis] = coordinates[axis].mod(dims[axis])
	}
	offsets := checkedOffsets(dims[:axis+1], coordinates, coordinates[axis].inRange(dims[axis])).flat()
	rows := cache.reshape(n.product(dims[:axis+1]), dims[axis+1:])
	return rows.put(offsets, update.reshape(offsets.dim(0), dims[axis+1:])).reshape(dims)
}

func compress(n *node) *value {
	x := n.in(0)
	if !n.has("axis") {
		x = x.flat()
	}
	return x.take(n.int("axis", 0), n.op("Where", n.in(1).flat()).flat())
}

func nonZero(n *node) *value {
	x := n.in(0)
	if x.shape().Rank() == 0 {
		x = x.flat()
	}
	return n.op("Where", x.differs(0)).transpose(1, 0)
}

func oneHot(n *node) *value {
	depth, values, axis := n.in(1).scalar().int64(), n.in(2).elements("values", 2), n.int("axis", -1)
	if axis < -1 {
		axis = resolve(axis, n.in(0).rank()+1)
	}
	return n.op("OneHot", n.in(0).wrapped(depth), depth.int32(), values[1], values[0], attrs{"axis": axis})
}

func trilu(n *node) *value {
	x, k := n.in(0), n.integer(0)
	if n.optional(1) != nil {
		k = n.in(1).scalar()
	}
	if n.int("upper", 1) != 0 {
		return x.diagonals().atLeast(k).choose(x, 0)
	}
	return x.diagonals().atMost(k).choose(x, 0)
}

// repeatEach repeats each slice of an axis count times in a row.
func (x *value) repeatEach(axis int, count *value) *value {
	if count.is(1) {
		return x
	}
	axis = x.axis(axis)
	dims := x.dims()
	spread := x.unsqueeze(axis + 1).broadcastTo(x.b.vector(slices.Insert(slices.Clone(dims), axis+1, count)))
	dims[axis] = dims[axis].mul(count)
	return spread.reshape(dims)
}
