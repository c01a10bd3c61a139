package variant

import (
	"unsafe"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/tensor"
)

// An Item is a tensor or a part of one, described without allocating a header. The zero Item is unset.
type Item struct {
	Source      *tensor.Dense
	Offset, Len int
	Dims        []int
}

// Whole returns all of t, or an unset item if t is nil.
func Whole(t *tensor.Dense) Item {
	if t == nil {
		return Item{}
	}
	return Item{t, 0, t.Len(), t.Dims()}
}

// Row returns t[i], without the first axis.
func Row(t *tensor.Dense, i int) Item {
	width := t.Len() / t.Dim(0)
	return Item{t, i * width, width, t.Dims()[1:]}
}

// IsSet reports whether the item has a value.
func (it Item) IsSet() bool { return it.Source != nil }

// CopyTo copies the item's elements, of which an unset item has none, to dst from offset on.
func (it Item) CopyTo(dst *tensor.Dense, offset int) {
	if it.Len > 0 {
		move.Copy(dst, offset, it.Source, it.Offset, it.Len)
	}
}

// Narrow turns a header that shares all of Source into one for just the item.
func (it Item) Narrow(header *tensor.Dense) {
	h := invoke.Header(header)
	if h.Len = it.Len; it.Len > 0 {
		h.Ptr = unsafe.Add(h.Ptr, it.Offset*header.DType().Size())
	}
	invoke.SetDims(h, it.Dims)
}

// Tensor returns the item as a tensor that shares its memory.
func (it Item) Tensor() *tensor.Dense {
	if len(it.Dims) == it.Source.Rank() {
		return it.Source
	}
	t := invoke.Alias(it.Source, invoke.Header(it.Source).Buf)
	it.Narrow(t)
	return t
}
