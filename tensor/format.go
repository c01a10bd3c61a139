package tensor

import (
	"fmt"
	"strings"
)

const (
	// Tensors with more than summarizeFrom elements print only edge entries at each end of an axis.
	summarizeFrom = 1000
	edge          = 3
	// printLimit bounds the output for a high rank, where even the edges are too many.
	printLimit = 1 << 16
)

// At returns element i in row-major order, as the Go type of the dtype's storage. It panics if i is out of range.
// Loops are much faster over [Data].
func (t *Dense) At(i int) any {
	switch t.DType().Storage() {
	case Float32:
		return elements[float32](t)[i]
	case Float64:
		return elements[float64](t)[i]
	case Float16:
		return elements[F16](t)[i]
	case BFloat16:
		return elements[BF16](t)[i]
	case Complex64:
		return elements[complex64](t)[i]
	case Complex128:
		return elements[complex128](t)[i]
	case Bool:
		return elements[bool](t)[i]
	case Int8:
		return elements[int8](t)[i]
	case Int16:
		return elements[int16](t)[i]
	case Int32:
		return elements[int32](t)[i]
	case Int64:
		return elements[int64](t)[i]
	case Uint8:
		return elements[uint8](t)[i]
	case Uint16:
		return elements[uint16](t)[i]
	case Uint32:
		return elements[uint32](t)[i]
	case Uint64:
		return elements[uint64](t)[i]
	case String:
		return elements[string](t)[i]
	case Resource:
		return elements[*Handle](t)[i]
	}
	return elements[Box](t)[i]
}

// String returns the dtype, shape and elements, a row to a line. The middle of a large tensor is left out.
func (t *Dense) String() string {
	if t == nil {
		return "<nil>"
	}
	var b strings.Builder
	b.WriteString(t.Spec().String())
	switch {
	case t.Len() == 0:
		b.WriteString(" []")
		return b.String()
	case t.Rank() < 2:
		b.WriteByte(' ')
	default:
		b.WriteByte('\n')
	}
	t.print(&b, 0, 0, t.Len())
	return b.String()
}

// print writes the n elements from offset, which span the axes from axis on.
func (t *Dense) print(b *strings.Builder, axis, offset, n int) {
	if axis == t.Rank() {
		if t.DType() == String {
			fmt.Fprintf(b, "%.200q", t.At(offset))
		} else {
			fmt.Fprint(b, t.At(offset))
		}
		return
	}
	separator := " "
	if axis < t.Rank()-1 {
		separator = "\n" + strings.Repeat(" ", axis+1)
	}
	size := t.Dim(axis)
	b.WriteByte('[')
	for i := 0; i < size; i++ {
		if i > 0 {
			b.WriteString(separator)
		}
		if b.Len() > printLimit {
			b.WriteString("...")
			break
		}
		if i == edge && size > 2*edge && t.Len() > summarizeFrom {
			b.WriteString("..." + separator)
			i = size - edge
		}
		t.print(b, axis+1, offset+i*(n/size), n/size)
	}
	b.WriteByte(']')
}
