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
		// Pairing the inner axis with the one that is contiguous in the source makes a transpose read whole lines.
		for i, a := range axes {
			if a.from == 1 {
				axes[i], axes[last] = axes[last], a
			}
		}
		outer, axes = axes[last], axes[:last]
	}
	walk(moverFor(dst, src), dst, to, src, from, axes, outer, inner)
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

// tile is how many columns a strided plane copies at a time, so that the lines it reads stay in cache.
const tile = 32

func (typed[T]) plane(dst *tensor.Dense, to int, src *tensor.Dense, from int, outer, inner axis) {
	d, s := elements[T](dst), elements[T](src)
	if inner.to == 1 && inner.n > 4 && (inner.from == 1 || inner.from == 0) {
		for i := range outer.n {
			if row, at := d[to+i*outer.to:][:inner.n], from+i*outer.from; inner.from == 1 {
				copy(row, s[at:][:inner.n])
			} else {
				fill(row, s[at])
			}
		}
		return
	}
	for start := 0; start < inner.n; start += tile {
		for i := range outer.n {
			at, of := to+i*outer.to+start*inner.to, from+i*outer.from+start*inner.from
			for range min(tile, inner.n-start) {
				d[at] = s[of]
				at, of = at+inner.to, of+inner.from
			}
		}
	}
}

// words moves elements of four bytes, which have a vector transpose.
type words struct{ typed[float32] }

func (w words) plane(dst *tensor.Dense, to int, src *tensor.Dense, from int, outer, inner axis) {
	if inner.to == 1 && outer.from == 1 && min(inner.n, outer.n) >= 8 && inner.from >= outer.n && outer.to >= inner.n {
		vec.Transpose(elements[float32](dst)[to:], outer.to, elements[float32](src)[from:], inner.from, inner.n, outer.n)
		return
	}
	w.typed.plane(dst, to, src, from, outer, inner)
}
