package export

import (
	"slices"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/tensor"
)

func addArrays(t table) {
	t.add(func(n *node) value { return n.result(n.shape(n.in[0])) }, "Shape")
	t["ShapeN"] = func(n *node) []value { return each(n.in, func(x value) value { return n.result(n.shape(x)) }) }
	t.add(func(n *node) value { return n.result(n.op("Size", n.in[0].stored()).as(tensor.Int64)) }, "Size")
	t.add(func(n *node) value { return n.result(n.op("Size", n.shape(n.in[0]))) }, "Rank")
	t.add(reshape, "Reshape")
	t.add(func(n *node) value { return n.op("Unsqueeze", n.in[0], n.vector(n.in[1])) }, "ExpandDims")
	t.add(squeeze, "Squeeze")
	t.add(transpose, "Transpose")
	t.add(func(n *node) value { return n.concat(n.in[:len(n.in)-1], len(n.in)-1) }, "ConcatV2")
	t.add(func(n *node) value { return n.concat(n.in[1:], 0) }, "Concat")
	t.add(pack, "Pack")
	t["Unpack"] = unpack
	t["Split"] = func(n *node) []value { return n.split(n.in[1], 0, attrs{"num_outputs": len(n.Out)}) }
	t["SplitV"] = splitSizes
	t.add(func(n *node) value { return n.op("Tile", n.in[0], n.vector(n.in[1])) }, "Tile")
	t.add(func(n *node) value { return n.op("Expand", n.in[0], n.vector(n.in[1])) }, "BroadcastTo")
	t.add(broadcastArgs, "BroadcastArgs")
	t.add(func(n *node) value { return n.op("Expand", n.in[1], n.vector(n.in[0])) }, "Fill")
	t.add(func(n *node) value { return n.op("Expand", n.number(0, n.in[0]), n.shape(n.in[0])) }, "ZerosLike")
	t.add(func(n *node) value { return n.op("Expand", n.number(1, n.in[0]), n.shape(n.in[0])) }, "OnesLike")
	t.add(func(n *node) value { return n.op("Range", n.in) }, "Range")
	for opType, name := range map[string]string{
		"RandomUniform": "RandomUniformLike", "RandomStandardNormal": "RandomNormalLike",
	} {
		t.add(func(n *node) value {
			return n.op(name, n.op("Expand", n.number(0, value{dtype: n.Out[0]}), n.vector(n.in[0])))
		}, opType)
	}
	t.add(pad, "Pad", "PadV2", "MirrorPad")
	t.add(oneHot, "OneHot")
	t.add(bandPart, "MatrixBandPart")
	t.add(spaceToBatch, "SpaceToBatchND")
	t.add(batchToSpace, "BatchToSpaceND")
}

// reshape states all sizes if it can, because ONNX cannot work out a −1 beside a zero.
func reshape(n *node) value {
	if shape := n.Output(0).Shape(); shape.Len() == 0 {
		return n.reshape(n.in[0], shape.Dims())
	}
	return n.reshape(n.in[0], n.vector(n.in[1]))
}

func squeeze(n *node) value {
	if axes := n.Attrs.Ints("squeeze_dims"); len(axes) > 0 {
		return n.op("Squeeze", n.in[0], axes)
	}
	return n.op("Squeeze", n.in[0])
}

func transpose(n *node) value {
	perm, ok := n.ints(1)
	if !ok {
		return value{}
	}
	if !slices.Equal(slices.Sorted(slices.Values(perm)), span(0, len(perm))) {
		return n.refuse("the axes are no permutation")
	}
	return n.in[0].transpose(perm...)
}

func (n *node) concat(parts []value, axisInput int) value {
	axis, ok := n.axis(axisInput)
	if !ok {
		return value{}
	}
	stored, perm := n.align(parts)
	return n.op("Concat", stored, attrs{"axis": value{perm: perm}.storedAxis(axis)}).transpose(perm...)
}

func pack(n *node) value {
	axis := n.Attrs.Int("axis")
	return n.op("Concat", each(n.in, func(x value) value { return n.op("Unsqueeze", x, []int{axis}) }), attrs{"axis": axis})
}

func unpack(n *node) []value {
	return each(span(0, len(n.Out)), func(i int) value {
		return n.op("Gather", n.in[0], i, attrs{"axis": n.Attrs.Int("axis")})
	})
}

// split takes the sizes as an input, or the number of equal parts as attributes.
func (n *node) split(x value, axisInput int, parts any) []value {
	axis, ok := n.axis(axisInput)
	if !ok {
		return nil
	}
	stored := n.ops(len(n.Out), "Split", x.stored(), parts, attrs{"axis": x.storedAxis(axis)})
	return each(stored, func(part value) value { return part.transpose(x.perm...) })
}

// splitSizes works out the size that is −1, which ONNX does not.
func splitSizes(n *node) []value {
	sizes := n.vector(n.in[1])
	if known, ok := sizes.ints(); !ok || slices.Contains(known, -1) {
		total := n.op("Gather", n.shape(n.in[0]), n.vector(n.in[2]))
		rest := n.op("Sub", total, n.op("ReduceSum", n.op("Max", sizes, 0)))
		sizes = n.where(n.op("Less", sizes, 0), rest, sizes)
	}
	return n.split(n.in[0], 2, sizes)
}

func broadcastArgs(n *node) value {
	blank := func(shape value) value { return n.op("Expand", constant(tensor.Scalar(false)), n.vector(shape)) }
	return n.result(n.shape(n.op("And", blank(n.in[0]), blank(n.in[1]))))
}

// pads turns a table with a row for each axis into ONNX's list: all that is before, and then all that is after.
func (n *node) pads(table value) value {
	if known, ok := table.ints(); ok {
		half := len(known) / 2
		return lift(each(span(0, 2*half), func(i int) int { return known[i%half*2+i/half] }))
	}
	return n.vector(table.transpose(1, 0))
}

func pad(n *node) value {
	x := n.in[0]
	if n.Attrs.String("mode") == "SYMMETRIC" {
		return n.padSymmetric()
	}
	filler, axes, options := value{}, value{}, attrs{}
	switch n.Op {
	case "PadV2":
		filler = n.in[2]
	case "MirrorPad":
		options["mode"] = "reflect"
	}
	pads := n.pads(n.in[1])
	if known, ok := pads.ints(); ok && len(known) == 2*len(x.perm) {
		undo := permute.Inverse(x.perm)
		pads = lift(each(span(0, len(known)), func(i int) int { return known[i/len(undo)*len(undo)+undo[i%len(undo)]] }))
	} else if x.perm != nil {
		axes = lift(x.perm)
	}
	return n.op("Pad", x.stored(), pads, filler, axes, options).transpose(x.perm...)
}

// padSymmetric mirrors the edges too, which no mode of ONNX's Pad does.
func (n *node) padSymmetric() value {
	amounts, ok := n.ints(1)
	if !ok {
		return value{}
	}
	x := n.in[0]
	for axis := range len(amounts) / 2 {
		parts := []value{x}
		if before := amounts[2*axis]; before > 0 {
			parts = slices.Insert(parts, 0, n.op("Slice", x, []int{before - 1}, []int{-end}, []int{axis}, []int{-1}))
		}
		if after := amounts[2*axis+1]; after > 0 {
			parts = append(parts, n.op("Slice", x, []int{-1}, []int{-1 - after}, []int{axis}, []int{-1}))
		}
		if len(parts) > 1 {
			x = n.op("Concat", parts, attrs{"axis": axis})
		}
	}
	return x
}

// oneHot compares, because ONNX's OneHot counts a negative index from the end.
func oneHot(n *node) value {
	classes, axis := n.op("Range", 0, n.int64(n.in[1]), 1), n.Attrs.Int("axis")
	if axis >= 0 {
		rank, ok := n.rank(0)
		if !ok {
			return value{}
		}
		classes = n.reshape(classes, append([]int{-1}, slices.Repeat([]int{1}, max(rank-axis, 0))...))
	}
	return n.where(n.op("Equal", n.op("Unsqueeze", n.int64(n.in[0]), []int{axis}), classes), n.in[2], n.in[3])
}

func bandPart(n *node) value {
	x := n.in[0]
	for i, upper := range []bool{true, false} {
		width, ok := n.axis(1 + i)
		switch {
		case !ok:
			return value{}
		case width >= 0 && upper:
			x = n.op("Trilu", x, -width)
		case width >= 0:
			x = n.op("Trilu", x, width, attrs{"upper": false})
		}
	}
	return x
}

// blockLayout returns the block shape of SpaceToBatchND or BatchToSpaceND, and the order of axes that takes
// [batch, blocks, block, blocks, block, ..., rest] to [block..., batch, blocks..., rest].
func (n *node) blockLayout() (block, order []int, ok bool) {
	rank, known := n.rank(0)
	if block, ok = n.ints(1); !ok || !known {
		return nil, nil, false
	}
	count := len(block)
	order = each(span(0, count), func(i int) int { return 2 + 2*i })
	order = append(append(order, 0), each(span(0, count), func(i int) int { return 1 + 2*i })...)
	return block, append(order, span(1+2*count, rank+count)...), true
}

func spaceToBatch(n *node) value {
	block, order, ok := n.blockLayout()
	if !ok {
		return value{}
	}
	x := n.op("Pad", n.in[0], n.pads(n.in[2]), value{}, span(1, 1+len(block)))
	batch, rest := n.sizes(x, 0, 1), n.sizes(x, 1+len(block), tensor.MaxRank)
	split, joined := []any{batch}, []any{n.op("Mul", batch, shapes.Product(block))}
	for i, size := range block {
		count := n.op("Div", n.sizes(x, 1+i, 2+i), size)
		split, joined = append(split, count, []int{size}), append(joined, count)
	}
	return n.reshape(n.reshape(x, n.join(append(split, rest)...)).transpose(order...), n.join(append(joined, rest)...))
}

func batchToSpace(n *node) value {
	block, order, ok := n.blockLayout()
	if !ok {
		return value{}
	}
	x := n.in[0]
	batch, rest := n.op("Div", n.sizes(x, 0, 1), shapes.Product(block)), n.sizes(x, 1+len(block), tensor.MaxRank)
	counts := n.sizes(x, 1, 1+len(block))
	x = n.reshape(x, n.join(block, batch, counts, rest)).transpose(permute.Inverse(order)...)
	x = n.reshape(x, n.join(batch, n.op("Mul", counts, block), rest))
	return n.op("Pad", x, n.op("Neg", n.pads(n.in[2])), value{}, span(1, 1+len(block)))
}
