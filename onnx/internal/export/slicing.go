package export

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/tensor"
)

// end is past the last element of any axis.
const end = math.MaxInt64

func addSlicing(t table) {
	t.add(slice, "Slice")
	t.add(stridedSlice, "StridedSlice")
	t.add(reverse, "ReverseV2")
	t.add(reverseSequence, "ReverseSequence")
	t.add(gather, "Gather", "GatherV2")
	t.add(func(n *node) value {
		if n.inShape(1).Dim(-1) == 0 {
			return n.refuse("empty indices")
		}
		return n.op("GatherND", n.in[0], n.int64(n.in[1]))
	}, "GatherNd")
	t.add(func(n *node) value { return n.op("NonZero", n.in[0]).transpose(1, 0) }, "Where")
	for suffix, reduction := range map[string]string{"Update": "none", "Add": "add", "Max": "max", "Min": "min"} {
		t.add(func(n *node) value {
			return n.op("ScatterND", n.in[0], n.int64(n.in[1]), n.in[2], attrs{"reduction": reduction})
		}, "TensorScatter"+suffix)
	}
	t.add(func(n *node) value {
		zeros := n.op("Expand", n.number(0, n.in[1]), n.vector(n.in[2]))
		return n.op("ScatterND", zeros, n.int64(n.in[0]), n.in[1], attrs{"reduction": "add"})
	}, "ScatterNd")
}

func slice(n *node) value {
	from, sizes := n.vector(n.in[1]), n.vector(n.in[2])
	return n.op("Slice", n.in[0], from, n.where(n.op("Less", sizes, 0), lift(end), n.op("Add", from, sizes)))
}

// stridedSlice slices, then drops axes, then inserts axes. Those after an ellipsis are counted from the end, so the
// rank need not be known.
func stridedSlice(n *node) value {
	steps, ok := n.ints(3)
	if !ok {
		return value{}
	}
	mask := func(name string) uint64 { return uint64(n.Attrs.Int(name+"_mask")) & (1<<len(steps) - 1) }
	ellipsis := mask("ellipsis")
	added := mask("new_axis") &^ ellipsis
	dropped := mask("shrink_axis") &^ added &^ ellipsis
	// place returns the axis for item i among those that are not in skipped.
	place := func(i int, skipped uint64) int {
		if ellipsis == 0 || i < bits.TrailingZeros64(ellipsis) {
			return i - bits.OnesCount64(skipped&(1<<i-1))
		}
		return i - len(steps) + bits.OnesCount64(skipped>>i)
	}
	var items, axes, strides, squeezed, unsqueezed []int
	for i, step := range steps {
		switch bit := uint64(1) << i; {
		case added&bit != 0:
			unsqueezed = append(unsqueezed, place(i, dropped))
		case dropped&bit != 0:
			items, axes, strides = append(items, i), append(axes, place(i, added)), append(strides, 1)
			squeezed = append(squeezed, place(i, added))
		case ellipsis&bit == 0 && (mask("begin")&mask("end")&bit == 0 || step != 1):
			items, axes, strides = append(items, i), append(axes, place(i, added)), append(strides, step)
		}
	}
	x := n.in[0]
	if len(items) > 0 {
		var from, to []any
		for k, i := range items {
			first, last := n.bound(1, i), n.bound(2, i)
			switch bit, sign := uint64(1)<<i, min(max(strides[k], -1), 1); {
			case dropped&bit != 0:
				last = n.successor(first)
			case mask("end")&bit != 0:
				last = lift([]int{sign * end})
				fallthrough
			default:
				if mask("begin")&bit != 0 {
					first = lift([]int{min(sign, 0)})
				}
			}
			from, to = append(from, first), append(to, last)
		}
		x = n.op("Slice", x.stored(), n.join(from...), n.join(to...), each(axes, x.storedAxis), strides).transpose(x.perm...)
	}
	if len(squeezed) > 0 {
		x = n.op("Squeeze", x, squeezed)
	}
	if len(unsqueezed) > 0 {
		x = n.op("Unsqueeze", x, unsqueezed)
	}
	return x
}

// bound returns element i of an input as a vector of one.
func (n *node) bound(input, i int) value {
	if known, ok := n.in[input].ints(); ok && i < len(known) {
		return lift(known[i : i+1])
	}
	return n.op("Gather", n.int64(n.in[input]), []int{i})
}

// successor returns the end of the slice that holds only the given index.
func (n *node) successor(index value) value {
	switch known, ok := index.ints(); {
	case !ok:
		return n.where(n.op("Equal", index, -1), lift(end), n.op("Add", index, 1))
	case known[0] == -1:
		return lift([]int{end})
	default:
		return lift([]int{known[0] + 1})
	}
}

func reverse(n *node) value {
	axes, ok := n.ints(1)
	if !ok {
		return value{}
	}
	if len(axes) == 0 {
		return n.in[0]
	}
	all := func(v int) []int { return slices.Repeat([]int{v}, len(axes)) }
	return n.op("Slice", n.in[0], all(-1), all(-end), axes, all(-1))
}

func reverseSequence(n *node) value {
	batch, time := n.Attrs.Int("batch_dim"), n.Attrs.Int("seq_dim")
	if min(batch, time) != 0 || max(batch, time) != 1 {
		return n.refuse("axes other than the first two")
	}
	return n.op("ReverseSequence", n.in[0], n.int64(n.in[1]), attrs{"batch_axis": batch, "time_axis": time})
}

func gather(n *node) value {
	axis, ok, batch := 0, true, n.Attrs.Int("batch_dims")
	if n.Op == "GatherV2" {
		axis, ok = n.axis(2)
	}
	indices := n.in[1]
	if indices.dtype != tensor.Int32 || batch != 0 {
		indices = n.int64(indices)
	}
	if axis < 0 && batch != 0 && n.inShape(0).Rank() >= 0 {
		axis += n.inShape(0).Rank()
	}
	if batch < 0 && n.inShape(1).Rank() >= 0 {
		batch += n.inShape(1).Rank()
	}
	switch {
	case !ok:
		return value{}
	case batch == 0:
		return n.op("Gather", n.in[0], indices, attrs{"axis": axis})
	case batch == axis && batch > 0:
		return n.op("GatherND", n.in[0], n.op("Unsqueeze", indices, []int{-1}), attrs{"batch_dims": batch})
	}
	return n.refuse("axes between the batch and the gathered one")
}
