package cwise

// A Layout tells where two operands hold the elements that broadcast to each element of a result.
type Layout struct {
	// axes starts with the innermost and has at least two. Neighbours along which both operands are stretched alike are
	// merged, so that the usual broadcasts are just a matrix.
	axes []axis
}

type axis struct {
	size   int
	stride [2]int // 0 where the operand is stretched
}

// Reset lays out operands of sizes a and b, which broadcast to out. It keeps none of the slices.
func (l *Layout) Reset(out, a, b []int) {
	l.axes = l.axes[:0]
	next := [2]int{1, 1}
	for i := 1; i <= len(out); i++ {
		current := axis{size: out[len(out)-i]}
		if current.size == 1 {
			continue
		}
		for k, dims := range [2][]int{a, b} {
			if i <= len(dims) && dims[len(dims)-i] != 1 {
				current.stride[k] = next[k]
				next[k] *= current.size
			}
		}
		if last := len(l.axes) - 1; last >= 0 && l.axes[last].continuesAs(current) {
			l.axes[last].size *= current.size
		} else {
			l.axes = append(l.axes, current)
		}
	}
	for len(l.axes) < 2 {
		l.axes = append(l.axes, axis{1, [2]int{1, 1}})
	}
}

func (a axis) continuesAs(outer axis) bool {
	return outer.stride == [2]int{a.stride[0] * a.size, a.stride[1] * a.size}
}

// block returns the largest matrix of results that starts at element at and ends by end, and where its operands start.
func (l *Layout) block(at, end int) (rows, cols int, start [2]int) {
	inner, outer := l.axes[0], l.axes[1]
	if at == 0 && end == inner.size*outer.size {
		return outer.size, inner.size, start
	}
	rest := at
	for _, a := range l.axes {
		i := rest % a.size
		rest /= a.size
		start[0], start[1] = start[0]+i*a.stride[0], start[1]+i*a.stride[1]
	}
	if col := at % inner.size; col > 0 || end-at < inner.size {
		return 1, min(inner.size-col, end-at), start
	}
	return min(outer.size-at/inner.size%outer.size, (end-at)/inner.size), inner.size, start
}

// Gather fills dst with the elements of src, the layout's first operand, that go with the results from at on.
func Gather[T any](l *Layout, dst, src []T, at int) {
	splat, stride := l.axes[0].stride[0] == 0, l.axes[1].stride[0]
	for len(dst) > 0 {
		rows, cols, start := l.block(at, at+len(dst))
		for r := range rows {
			row, from := dst[r*cols:][:cols], src[start[0]+r*stride:]
			if splat {
				value := from[0]
				for i := range row {
					row[i] = value
				}
			} else {
				copy(row, from)
			}
		}
		dst, at = dst[rows*cols:], at+rows*cols
	}
}

// An operand presents an input as if it had the shape of the result, a grain at a time.
type operand[T any] struct {
	data      []T
	stretched bool
	layout    Layout
	buffers   []T // a grain for each worker, or just one for all to share if the input is a scalar
}

func (o *operand[T]) reset(data []T, dims, out []int, n, workers int) {
	if o.data, o.stretched = data, len(data) != n; !o.stretched {
		return
	}
	size := (workers-1)*Grain + min(n, Grain)
	if len(o.buffers) < size {
		o.buffers = make([]T, size)
	}
	if len(data) > 1 {
		o.layout.Reset(out, dims, dims)
		return
	}
	for i := range min(n, Grain) {
		o.buffers[i] = data[0]
	}
}

// at returns the elements for results lo to hi, which are at most a grain.
func (o *operand[T]) at(worker, lo, hi int) []T {
	switch {
	case !o.stretched:
		return o.data[lo:hi]
	case len(o.data) == 1:
		return o.buffers[:hi-lo]
	}
	buffer := o.buffers[worker*Grain:][:hi-lo]
	Gather(&o.layout, buffer, o.data, lo)
	return buffer
}
