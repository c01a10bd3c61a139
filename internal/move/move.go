// Package move copies elements between tensors of any one dtype. It is compiled once an element width, so kernels that
// only rearrange data need no type parameter. Offsets and strides count elements; one out of range panics.
package move

import (
	"unsafe"

	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/tensor"
)

// Copy copies n elements from src[from:] to dst[to:].
func Copy(dst *tensor.Dense, to int, src *tensor.Dense, from, n int) {
	moverFor(dst, src).copy(dst, to, src, from, n)
}

// Fill sets n elements of dst from to on to src[from].
func Fill(dst *tensor.Dense, to, n int, src *tensor.Dense, from int) {
	moverFor(dst, src).fill(dst, to, n, src, from)
}

// Zero sets n elements of dst from to on to the zero value.
func Zero(dst *tensor.Dense, to, n int) { moverFor(dst, dst).zero(dst, to, n) }

// Gather copies rows of width elements: row i of dst[to:] becomes row indices[i] of src[from:].
func Gather(dst *tensor.Dense, to int, src *tensor.Dense, from int, indices []int, width int) {
	moverFor(dst, src).gather(dst, to, src, from, indices, width)
}

// Scatter copies rows of width elements: row indices[i] of dst[to:] becomes row i of src[from:].
func Scatter(dst *tensor.Dense, to int, src *tensor.Dense, from int, indices []int, width int) {
	moverFor(dst, src).scatter(dst, to, src, from, indices, width)
}

// axis is one loop of a strided copy.
type axis struct{ n, to, from int }

// Strided copies a block with the given sizes between two layouts. Source strides may be zero or negative, so it
// slices, reverses, transposes, broadcasts and tiles.
func Strided(dst *tensor.Dense, to int, toStrides []int, src *tensor.Dense, from int, fromStrides, dims []int) {
	var buffer [8]axis
	axes := buffer[:0]
	for i, n := range dims {
		a, last := axis{n, toStrides[i], fromStrides[i]}, len(axes)-1
		switch {
		case n == 0:
			return
		case n == 1:
		case last >= 0 && axes[last].to == a.to*n && axes[last].from == a.from*n:
			axes[last] = axis{axes[last].n * n, a.to, a.from}
		default:
			axes = append(axes, a)
		}
	}
	inner, outer := axis{1, 1, 1}, axis{1, 0, 0}
	if last := len(axes) - 1; last >= 0 {
		inner, axes = axes[last], axes[:last]
	}
	if last := len(axes) - 1; last >= 0 {
		i := partner(axes, inner)
		axes[i], axes[last] = axes[last], axes[i]
		outer, axes = axes[last], axes[:last]
	}
	walk(moverFor(dst, src), dst, to, src, from, axes, outer, inner)
}

// short is the length below which starting a loop costs more than running it.
const short = 8

// partner picks the axis that makes a plane with the inner one.
func partner(axes []axis, inner axis) int {
	best := len(axes) - 1
	for i, a := range axes {
		if a.from == 1 {
			best = i // A transpose then reads whole lines.
		}
	}
	for i := len(axes) - 1; i >= 0 && max(inner.n, axes[best].n) < short; i-- {
		if axes[i].n > axes[best].n {
			best = i
		}
	}
	return best
}

func walk(m mover, dst *tensor.Dense, to int, src *tensor.Dense, from int, axes []axis, outer, inner axis) {
	if len(axes) == 0 {
		m.plane(dst, to, src, from, outer, inner)
		return
	}
	for i := range axes[0].n {
		walk(m, dst, to+i*axes[0].to, src, from+i*axes[0].from, axes[1:], outer, inner)
	}
}

type mover interface {
	copy(dst *tensor.Dense, to int, src *tensor.Dense, from, n int)
	fill(dst *tensor.Dense, to, n int, src *tensor.Dense, from int)
	zero(dst *tensor.Dense, to, n int)
	gather(dst *tensor.Dense, to int, src *tensor.Dense, from int, indices []int, width int)
	scatter(dst *tensor.Dense, to int, src *tensor.Dense, from int, indices []int, width int)
	plane(dst *tensor.Dense, to int, src *tensor.Dense, from int, outer, inner axis)
}

func moverFor(dst, src *tensor.Dense) mover {
	storage := dst.DType().Storage()
	if storage != src.DType().Storage() {
		panic("move: copying " + src.DType().String() + " to " + dst.DType().String())
	}
	switch storage {
	case tensor.String:
		return typed[string]{}
	case tensor.Resource:
		return typed[*tensor.Handle]{}
	case tensor.Variant:
		return typed[tensor.Box]{}
	}
	switch storage.Size() {
	case 1:
		return typed[uint8]{}
	case 2:
		return typed[uint16]{}
	case 4:
		return words{}
	case 8:
		return typed[uint64]{}
	}
	return typed[[2]uint64]{}
}

func elements[T any](t *tensor.Dense) []T {
	return unsafe.Slice((*T)((*mem.Header)(unsafe.Pointer(t)).Ptr), t.Len())
}

type typed[T any] struct{}

func (typed[T]) copy(dst *tensor.Dense, to int, src *tensor.Dense, from, n int) {
	copy(elements[T](dst)[to:to+n], elements[T](src)[from:from+n])
}

func (typed[T]) fill(dst *tensor.Dense, to, n int, src *tensor.Dense, from int) {
	if n > 0 {
		fill(elements[T](dst)[to:to+n], elements[T](src)[from])
	}
}

func fill[T any](dst []T, value T) {
	head := dst[:min(len(dst), 32)]
	for i := range head {
		head[i] = value
	}
	for n := len(head); n < len(dst); {
		n += copy(dst[n:], dst[:min(n, 2048)])
	}
}

func (typed[T]) zero(dst *tensor.Dense, to, n int) { clear(elements[T](dst)[to : to+n]) }

func (typed[T]) gather(dst *tensor.Dense, to int, src *tensor.Dense, from int, indices []int, width int) {
	d, s := elements[T](dst)[to:], elements[T](src)[from:]
	if width == 1 {
		for i, row := range indices {
			d[i] = s[row]
		}
		return
	}
	for i, row := range indices {
		copy(d[i*width:][:width], s[row*width:][:width])
	}
}

func (typed[T]) scatter(dst *tensor.Dense, to int, src *tensor.Dense, from int, indices []int, width int) {
	d, s := elements[T](dst)[to:], elements[T](src)[from:]
	if width == 1 {
		for i, row := range indices {
			d[row] = s[i]
		}
		return
	}
	for i, row := range indices {
		copy(d[row*width:][:width], s[i*width:][:width])
	}
}

// tile is how many columns are copied at a time where a row's elements are further apart than the rows, so that the
// lines they share stay in cache.
const tile = 64

func (typed[T]) plane(dst *tensor.Dense, to int, src *tensor.Dense, from int, outer, inner axis) {
	d, s := elements[T](dst), elements[T](src)
	switch {
	case inner.to == 1 && inner.from == 1 && inner.n > 4:
		for i := range outer.n {
			copy(d[to+i*outer.to:][:inner.n], s[from+i*outer.from:][:inner.n])
		}
		return
	case inner.to == 1 && inner.from == 0 && inner.n >= short:
		for i := range outer.n {
			fill(d[to+i*outer.to:][:inner.n], s[from+i*outer.from])
		}
		return
	case inner.n < min(short, outer.n):
		outer, inner = inner, outer
	}
	width := inner.n
	if outer.n > 1 && (abs(inner.to) > abs(outer.to) || abs(inner.from) > abs(outer.from)) {
		width = tile
	}
	for start := 0; start < inner.n; start += width {
		for i := range outer.n {
			line(d, to+i*outer.to+start*inner.to, s, from+i*outer.from+start*inner.from,
				axis{min(width, inner.n-start), inner.to, inner.from})
		}
	}
}

func abs(n int) int { return max(n, -n) }

// line copies along one axis, which is not empty. Checking both its ends covers the elements between them.
func line[T any](dst []T, to int, src []T, from int, a axis) {
	_, _ = &dst[to+(a.n-1)*a.to], &src[from+(a.n-1)*a.from]
	d, s, size := unsafe.Pointer(&dst[to]), unsafe.Pointer(&src[from]), int(unsafe.Sizeof(dst[0]))
	dStep, sStep := a.to*size, a.from*size
	for ; a.n > 2; a.n -= 2 {
		*(*T)(d), *(*T)(unsafe.Add(d, dStep)) = *(*T)(s), *(*T)(unsafe.Add(s, sStep))
		d, s = unsafe.Add(d, 2*dStep), unsafe.Add(s, 2*sStep)
	}
	if *(*T)(d) = *(*T)(s); a.n == 2 {
		*(*T)(unsafe.Add(d, dStep)) = *(*T)(unsafe.Add(s, sStep))
	}
}

// words moves elements of four bytes, which have a vector transpose and fill.
type words struct{ typed[float32] }

func (w words) plane(dst *tensor.Dense, to int, src *tensor.Dense, from int, outer, inner axis) {
	d, s := elements[float32](dst), elements[float32](src)
	switch {
	case inner.to == 1 && inner.n <= 4 && outer.to == inner.n && outer.from == 1 && outer.n >= 16 && inner.from > 1:
		vec.Transpose(d[to:], outer.to, s[from:], inner.from, inner.n, outer.n)
		return
	case inner.to != 1 || inner.n < 16:
	case outer.from == 1 && outer.n >= 4 && inner.from >= outer.n && outer.to >= inner.n:
		vec.Transpose(d[to:], outer.to, s[from:], inner.from, inner.n, outer.n)
		return
	case inner.from == 0:
		for i := range outer.n {
			vec.Fill(d[to+i*outer.to:][:inner.n], s[from+i*outer.from])
		}
		return
	}
	w.typed.plane(dst, to, src, from, outer, inner)
}
