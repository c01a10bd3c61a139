package export

import (
	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/tensor"
)

func addReductions(t table) {
	for opType, name := range map[string]string{
		"Sum": "ReduceSum", "Mean": "ReduceMean", "Prod": "ReduceProd", "Max": "ReduceMax", "Min": "ReduceMin",
		"Any": "ReduceMax", "All": "ReduceMin", "EuclideanNorm": "ReduceL2",
	} {
		t.add(widened(func(n *node) value { return n.reduce(name) }), opType)
	}
	t.add(widened(position), "ArgMax", "ArgMin")
	t.add(widened(func(n *node) value {
		return n.op("CumSum", n.in, attrs{"exclusive": n.Attrs.Bool("exclusive"), "reverse": n.Attrs.Bool("reverse")})
	}), "Cumsum")
	t["TopKV2"] = func(n *node) []value {
		best := n.ops(2, "TopK", n.in[0], n.vector(n.in[1]))
		return []value{best[0], n.cast(best[1].as(tensor.Int64), n.Out[1])}
	}
	t.add(func(n *node) value {
		x := n.in[0]
		return n.op(n.Op, x.stored(), attrs{"axis": x.storedAxis(-1)}).transpose(x.perm...)
	}, "Softmax", "LogSoftmax")
	t.add(segmentSum, "UnsortedSegmentSum")
}

func (n *node) reduce(name string) value {
	x, keep := n.in[0], n.Attrs.Bool("keep_dims")
	if x.dtype == tensor.Bool {
		x = n.cast(x, tensor.Int32)
	}
	axes, ok := n.in[1].ints()
	options := attrs{"keepdims": keep, "noop_with_empty_axes": true}
	var y value
	switch {
	case !ok:
		y = n.op(name, x, n.vector(n.in[1]), options)
	case len(axes) == 0 && name == "ReduceL2":
		y = n.op("Abs", x)
	case len(axes) == 0:
		y = x
	default:
		stored, perm := each(axes, x.storedAxis), x.perm
		if !keep && perm != nil {
			perm = permute.Without(perm, each(axes, func(axis int) int { return (axis + len(perm)) % len(perm) }))
		}
		y = n.op(name, x.stored(), stored, attrs{"keepdims": keep}).transpose(perm...)
	}
	if n.Out[0] == tensor.Bool { // the largest of no integers is negative
		return n.op("Greater", y.stored(), n.number(0, y)).transpose(y.perm...)
	}
	return y
}

func position(n *node) value {
	axis, ok := n.axis(1)
	if !ok {
		return value{}
	}
	x := n.in[0]
	if x.dtype == tensor.Bool {
		x = n.cast(x, tensor.Int32)
	}
	return n.result(n.op(n.Op, x, attrs{"axis": axis, "keepdims": false}).as(tensor.Int64))
}

// segmentSum scatters into one row more than it needs. That last row takes what has a negative segment.
func segmentSum(n *node) value {
	rank, ok := n.rank(1)
	if !ok {
		return value{}
	}
	data, count := n.in[0], n.vector(n.in[2])
	zeros := n.op("Expand", n.number(0, data), n.join(n.op("Add", count, 1), n.sizes(data, rank, tensor.MaxRank)))
	rows := n.op("Unsqueeze", n.op("Max", n.int64(n.in[1]), -1), []int{-1})
	return n.op("Slice", n.op("ScatterND", zeros, rows, data, attrs{"reduction": "add"}), []int{0}, count)
}
