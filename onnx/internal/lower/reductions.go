package lower

import "github.com/weft/weft/tensor"

// A reducer applies one of TensorFlow's reductions over a node's axes.
type reducer func(opType string, x *value) *value

func addReductions(t table) {
	add := func(name string, f func(r reducer, x *value) *value) {
		t.add(name, func(n *node) *value {
			return f(n.reducer(n.int("keepdims", 1) != 0), n.in(0)).cast(n.in(0).dtype())
		})
	}
	add("ReduceSum", func(r reducer, x *value) *value { return r("Sum", x) })
	add("ReduceMean", func(r reducer, x *value) *value { return r("Mean", x) })
	add("ReduceProd", func(r reducer, x *value) *value { return r("Prod", x) })
	add("ReduceMax", func(r reducer, x *value) *value { return r(forBool(x, "Any", "Max"), x) })
	add("ReduceMin", func(r reducer, x *value) *value { return r(forBool(x, "All", "Min"), x) })
	add("ReduceL1", func(r reducer, x *value) *value { return r("Sum", x.abs()) })
	add("ReduceL2", func(r reducer, x *value) *value { return r("Sum", x.real().square()).apply("Sqrt") })
	add("ReduceSumSquare", func(r reducer, x *value) *value { return r("Sum", x.wide().square()) })
	add("ReduceLogSum", func(r reducer, x *value) *value { return r("Sum", x.real()).apply("Log") })
	t.add("ReduceLogSumExp", logSumExp)
	t.add("ArgMax", position("ArgMax"))
	t.add("ArgMin", position("ArgMin"))
	t.add("CumSum", cumulative("Cumsum"))
	t.add("CumProd", cumulative("Cumprod"))
}

func forBool(x *value, logical, numeric string) string {
	if x.dtype() == tensor.Bool {
		return logical
	}
	return numeric
}

// reducer reads a node's axes. None means all, unless noop_with_empty_axes is set.
func (n *node) reducer(keep bool) reducer {
	axes, data := n.listed("axes", 1), n.in(0)
	if axes == nil || axes.size(0) == 0 {
		axes = n.integers(nil)
	}
	if axes.size(0) <= 0 && !n.flag("noop_with_empty_axes") {
		all := n.count(axes.total().equal(0).choose(data.dynamicRank(), 0))
		axes = concat(0, axes, all)
	}
	return func(opType string, x *value) *value {
		if known, ok := axes.ints(); ok {
			return x.reduce(opType, keep, known...)
		}
		y := n.op(opType, x, axes, attrs{"keep_dims": keep})
		switch rank := x.shape().Rank(); {
		case keep:
			return y.ensure(tensor.ShapeOfRank(rank))
		case rank >= 0 && axes.size(0) >= 0:
			return y.ensure(tensor.ShapeOfRank(rank - axes.size(0)))
		}
		return y
	}
}

// dynamicRank returns the rank as an int64 scalar.
func (x *value) dynamicRank() *value {
	if rank := x.shape().Rank(); rank >= 0 {
		return x.b.integer(rank)
	}
	return x.b.op("Rank", x).int64()
}

func logSumExp(n *node) *value {
	x := n.in(0).real()
	peak := n.reducer(true)("Max", x)
	peak = peak.apply("IsFinite").choose(peak, 0)
	y := n.reducer(n.int("keepdims", 1) != 0)("Sum", x.sub(peak).apply("Exp")).apply("Log")
	return y.add(peak.reshapeTo(y.sizes())).cast(n.in(0).dtype())
}

func position(opType string) func(*node) *value {
	return func(n *node) *value {
		x, axis, last := n.in(0), n.int("axis", 0), n.flag("select_last_index")
		if last {
			x = x.reverse(axis)
		}
		y := x.inPlace(axis, func(x *value, axis int) *value { return n.op(opType, x, axis).unsqueeze(axis) })
		if last {
			y = y.from(x.dim(axis).sub(1))
		}
		if n.int("keepdims", 1) == 0 {
			return y.squeeze(axis)
		}
		return y
	}
}

func cumulative(opType string) func(*node) *value {
	return func(n *node) *value {
		return n.op(opType, n.in(0), n.in(1).scalar(), attrs{"exclusive": n.flag("exclusive"), "reverse": n.flag("reverse")})
	}
}
