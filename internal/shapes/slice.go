package shapes

import (
	"math"
	"math/bits"

	"github.com/weft/weft/tensor"
)

// Unknown stands for a bound or step of a slice whose value is not known.
const Unknown = math.MinInt

// maxSliceEntries is how many entries the 32-bit masks of a strided slice can describe.
const maxSliceEntries = 31

// SliceMasks holds the attributes of a strided slice. Bit i of each describes entry i of begin, end and strides.
type SliceMasks struct{ Begin, End, Ellipsis, NewAxis, Shrink int }

// A Span selects Len indices of an axis: Start, Start+Step and so on. Len is -1 if it is not known.
type Span struct{ Start, Step, Len int }

// Resolve applies a slice in Python's style to a tensor of the given sizes. It appends a span for each of that
// tensor's axes to spans, and the sizes of the result, with axes added and dropped, to out.
func (m SliceMasks) Resolve(spans []Span, out, dims, begin, end, strides []int) ([]Span, []int, error) {
	n := len(strides)
	if len(begin) != n || len(end) != n || n > maxSliceEntries {
		return nil, nil, invalid("begin, end and strides must have one length, at most %d, but have %d, %d and %d",
			maxSliceEntries, len(begin), len(end), n)
	}
	if m.Ellipsis&(m.Ellipsis-1) != 0 {
		return nil, nil, invalid("a slice may have one ellipsis, but ellipsis_mask is %#b", m.Ellipsis)
	}
	indexed := n - bits.OnesCount(uint((m.Ellipsis|m.NewAxis)&(1<<n-1)))
	if indexed > len(dims) {
		return nil, nil, invalid("the slice indexes %d axes, but the input has shape %v", indexed, tensor.ShapeOf(dims...))
	}
	axis, skipped := 0, len(dims)-indexed
	for i := 0; i <= n; i++ {
		switch bit := 1 << i; {
		case i == n || m.Ellipsis&bit != 0:
			for ; skipped > 0; skipped-- {
				spans, out = append(spans, Span{0, 1, dims[axis]}), append(out, dims[axis])
				axis++
			}
		case m.NewAxis&bit != 0:
			out = append(out, 1)
		case strides[i] == 0:
			return nil, nil, invalid("strides[%d] must not be 0", i)
		case m.Shrink&bit != 0:
			span, err := index(dims[axis], begin[i], strides[i], axis)
			if err != nil {
				return nil, nil, err
			}
			spans = append(spans, span)
			axis++
		default:
			span := interval(dims[axis], begin[i], end[i], strides[i], m.Begin&bit != 0, m.End&bit != 0)
			spans, out = append(spans, span), append(out, span.Len)
			axis++
		}
	}
	return spans, out, nil
}

// index is the span of x[at].
func index(size, at, step, axis int) (Span, error) {
	switch {
	case size < 0 || at == Unknown:
		return Span{Unknown, 1, 1}, nil
	case step < 0 && step != Unknown:
		return Span{}, invalid("a single index needs a positive stride, but axis %d has %d", axis, step)
	case at < -size || at >= size:
		return Span{}, invalid("slice index %d is out of bounds for axis %d, which has size %d", at, axis, size)
	case at < 0:
		at += size
	}
	return Span{at, 1, 1}, nil
}

// interval is the span of x[begin:end:step], where either bound may be left open.
func interval(size, begin, end, step int, openBegin, openEnd bool) Span {
	if size < 0 || step == Unknown || begin == Unknown && !openBegin || end == Unknown && !openEnd {
		return Span{Unknown, step, -1}
	}
	first, last := 0, size
	if step < 0 {
		first, last = size-1, -1
	}
	clamp := func(at int, open bool, limit int) int {
		if open {
			return limit
		}
		if at < 0 {
			at += size
		}
		return min(max(at, min(first, last)), max(first, last))
	}
	begin, end = clamp(begin, openBegin, first), clamp(end, openEnd, last)
	switch {
	case step > 0 && end > begin:
		return Span{begin, step, (end-begin-1)/step + 1}
	case step < 0 && end < begin:
		return Span{begin, step, (end-begin+1)/step + 1}
	}
	return Span{0, step, 0}
}
