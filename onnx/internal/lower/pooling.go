package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addPooling(t table) {
	t["MaxPool"] = maxPool
	t.add("AveragePool", averagePool)
	t.add("LpPool", lpPool)
	t.add("MaxUnpool", maxUnpool)
	t.add("GlobalMaxPool", func(n *node) *value { return overPixels("Max", n.inAtLeast(0, 2)) })
	t.add("GlobalAveragePool", func(n *node) *value { return overPixels("Mean", n.inAtLeast(0, 2)) })
	t.add("GlobalLpPool", func(n *node) *value {
		return n.norm(n.inAtLeast(0, 2), func(x *value) *value { return overPixels("Sum", x) })
	})
}

func overPixels(opType string, x *value) *value { return x.reduce(opType, true, span(2, x.rank())...) }

// norm returns the p-norms of x over whatever sum adds up.
func (n *node) norm(x *value, sum func(*value) *value) *value {
	p := 2.0
	if a := n.attributes["p"]; a != nil {
		p = float64(a.GetI()) + float64(a.GetF()) // version 1 of the pools has a float
	}
	switch wide := x.wide(); p {
	case 1:
		return sum(wide.abs()).cast(x.dtype())
	case 2:
		return sum(wide.square()).apply("Sqrt").cast(x.dtype())
	default:
		return sum(wide.abs().pow(p)).pow(1 / p).cast(x.dtype())
	}
}

// A pool is the geometry of a pooling node.
type pool struct {
	x *value // channels-last
	// declared has the node's pads. In windows they reach just as far as the last window does.
	declared, windows []window
}

func (n *node) pool() pool {
	x, sizes := n.image(0)
	p := pool{x: x, declared: n.windowsOver(x, sizes)}
	for _, w := range p.declared {
		size := x.dim(w.axis)
		count := w.positions(size)
		if n.flag("ceil_mode") && n.autoPad() == "NOTSET" { // but no window begins in the trailing pad
			count = w.positions(size.add(w.stride - 1)).min(size.add(w.before).divUp(w.stride))
		}
		if size.dense != nil || n.flag("ceil_mode") {
			w.after = w.spread(count).sub(size).sub(w.before).max(0)
		}
		p.windows = append(p.windows, w)
	}
	return p
}

// isPlanar reports whether TensorFlow's pooling ops can take the windows.
func (p pool) isPlanar() bool { return len(p.windows) <= 2 && allEqual(dilationsOf(p.windows), 1) }

// gathered replaces the window's axis of a padded tensor with two: the windows, and the elements of each.
func (w window) gathered(x *value, axis int) *value {
	return x.take(axis, w.taps(x.dim(axis).add(w.stride-w.extent()).div(w.stride).max(0)))
}

// slide reduces the windows of x one axis at a time.
func slide(opType string, x, filler *value, windows []window) *value {
	x = x.pad(filler, marginsOf(windows)...)
	for _, w := range windows {
		x = w.gathered(x, w.axis).reduce(opType, false, w.axis+1)
	}
	return x
}

func maxPool(n *node) []*value {
	p := n.pool()
	var y *value
	if p.isPlanar() && !slices.ContainsFunc(p.windows, window.mayBeAllPadding) {
		x, windows, restore := asPlanar(p.x, p.windows)
		x, padding := padded(x, windows, x.lowest())
		y = restore(n.op("MaxPool", x, padding, attrs{"ksize": sizesOf(windows), "strides": stridesOf(windows)}))
	} else {
		y = slide("Max", p.x, p.x.lowest(), p.windows)
	}
	if !n.wants(1) {
		return []*value{y.channelsFirst()}
	}
	return []*value{y.channelsFirst(), p.peaks(y, n.flag("storage_order")).channelsFirst()}
}

func (w window) mayBeAllPadding() bool {
	amounts, ok := knownMargins([]window{w})
	return ok && slices.Max(amounts) >= w.size
}

// peaks returns the offset in the node's input of the first element of each window that equals its maximum.
func (p pool) peaks(maxima *value, columnMajor bool) *value {
	b, input := p.x.b, p.x.channelsFirst()
	dims, all := input.dims(), b.count(input.total())
	values := p.x.pad(p.x.lowest(), marginsOf(p.windows)...)
	offsets := all.reshape(dims).channelsLast().pad(b.integer(end), marginsOf(p.windows)...)
	var inner []int
	for i, w := range p.windows {
		values, offsets = w.gathered(values, 1+2*i), w.gathered(offsets, 1+2*i)
		inner = append(inner, 2+2*i)
	}
	isPeak := values.equal(maxima.unsqueeze(inner...)).or(values.differs(values))
	first := isPeak.choose(offsets, end).reduce("Min", false, inner...)
	if !columnMajor {
		return first
	}
	order := upTo(len(dims))
	slices.Reverse(order[2:])
	slices.Reverse(dims[2:])
	return all.reshape(dims).transpose(order...).flat().take(0, first)
}

// means returns the mean of each window of x with zeros in the pads.
func (p pool) means(x *value) *value {
	if !p.isPlanar() {
		return slide("Mean", x, nil, p.windows)
	}
	return averages(x.pad(nil, marginsOf(p.windows)...), p.windows, "VALID")
}

func averages(x *value, windows []window, padding string) *value {
	x, windows, restore := asPlanar(x, windows)
	return restore(x.b.op("AvgPool", x, attrs{"padding": padding, "ksize": sizesOf(windows), "strides": stridesOf(windows)}))
}

// isSame reports whether the windows are those of TensorFlow's SAME padding.
func (p pool) isSame() bool {
	return !slices.ContainsFunc(p.windows, func(w window) bool {
		size := p.x.size(w.axis)
		total := w.size - 1
		if size >= 0 {
			total = max((size-1)/w.stride*w.stride+w.size-size, 0)
		}
		return size < 0 && w.stride > 1 || !w.before.is(float64(total/2)) || !w.after.is(float64(total-total/2))
	})
}

func averagePool(n *node) *value {
	p, withPads := n.pool(), n.flag("count_include_pad")
	if p.isPlanar() && p.isSame() && !withPads {
		return averages(p.x, p.windows, "SAME").channelsFirst()
	}
	y := p.means(p.x.wide())
	// Scale each mean by the share of its window that counts.
	var share *value
	for i, w := range p.windows {
		if w.before.is(0) && w.after.is(0) || withPads && !n.flag("ceil_mode") {
			continue
		}
		from, size := w.before, p.x.dim(w.axis)
		if withPads {
			from, size = n.integer(0), size.add(w.before).add(p.declared[i].after)
		}
		counted := w.taps(y.dim(w.axis)).sub(from).inRange(size).cast(y.dtype()).reduce("Mean", false, 1)
		if counted = counted.along(w.axis, y.rank()); share != nil {
			counted = counted.mul(share)
		}
		share = counted
	}
	if share != nil {
		y = y.mul(share.equal(0).choose(0, share.apply("Reciprocal")))
	}
	return y.cast(p.x.dtype()).channelsFirst()
}

func lpPool(n *node) *value {
	p, area := n.pool(), 1.0
	for _, w := range p.windows {
		area *= float64(w.size)
	}
	return n.norm(p.x, func(x *value) *value { return p.means(x).mul(area) }).channelsFirst()
}

func maxUnpool(n *node) *value {
	x, sizes := n.image(0)
	x = x.channelsFirst()
	dims := x.dims()
	for _, w := range n.windows(sizes, 2) {
		dims[w.axis] = w.spread(dims[w.axis]).sub(w.before).sub(w.after)
	}
	if n.optional(2) != nil {
		dims = n.in(2).cast(tensor.Int64).elements("sizes", len(dims))
	}
	return n.fill(n.vector(n.product(dims)), x.like(0)).put(n.in(1).flat(), x.flat()).reshape(dims)
}
