package strings

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// newStringFormat puts a summary of each input in place of the template's placeholders.
func newStringFormat(n *kernel.Node) (kernel.Func, error) {
	pieces, edge := strings.Split(n.String("template"), n.String("placeholder")), n.Int("summarize")
	if len(pieces)-1 != len(n.Inputs) {
		return nil, args.Invalid("the template has %d placeholders, but there are %d inputs", len(pieces)-1, len(n.Inputs))
	}
	return func(c *kernel.Call) error {
		p := printer{call: c, buf: []byte(pieces[0])}
		for i, piece := range pieces[1:] {
			p.summarize(c.In(i), edge)
			p.write(piece)
		}
		if p.err != nil {
			return p.err
		}
		return kernel.SetScalar(c, 0, text.String(p.buf))
	}, nil
}

// A printer lays tensors out in nested brackets. It stops at its first error.
type printer struct {
	call    *kernel.Call
	buf     []byte
	err     error
	scratch []byte

	element appender
	edge    int // how many entries to show at each end of an axis
}

func (p *printer) write(s string) {
	if p.err == nil && len(s) > cap(p.buf)-len(p.buf) {
		if p.err = p.call.Err(); p.err == nil {
			p.buf, p.err = text.Grow(p.buf, len(s))
		}
	}
	if p.err == nil {
		p.buf = append(p.buf, s...)
	}
}

func (p *printer) summarize(t *tensor.Dense, edge int) {
	var nested bool
	if p.element, nested = elementAppender(t); edge < 0 || edge > t.Len() {
		edge = t.Len()
	}
	p.edge = edge
	switch {
	case t.Rank() == 0:
		p.flat(1)
	case nested:
		p.axis(t.Dims(), 0, 0)
	default:
		p.write("[")
		p.flat(t.Len())
		p.write("]")
	}
}

func (p *printer) writeElement(i int) {
	p.scratch = p.element(p.scratch[:0], i)
	p.write(text.String(p.scratch))
}

// flat prints the first of n elements.
func (p *printer) flat(n int) {
	for i := 0; i < min(n, p.edge) && p.err == nil; i++ {
		if i > 0 {
			p.write(" ")
		}
		p.writeElement(i)
	}
	if n > p.edge {
		p.write("...")
	}
}

// axis prints the block with the given sizes that starts at an element. Its depth is bounded by tensor.MaxRank.
func (p *printer) axis(dims []int, depth, at int) {
	if len(dims) == 0 {
		p.writeElement(at)
		return
	}
	gap, stride := " ", shapes.Product(dims[1:])
	if len(dims) > 1 {
		gap = strings.Repeat("\n", len(dims)-1) + strings.Repeat(" ", depth+1)
	}
	p.write("[")
	for i := 0; i < dims[0] && p.err == nil; i++ {
		elided := i == p.edge && i < dims[0]-p.edge
		if i > 0 || elided {
			p.write(gap)
		}
		if elided {
			p.write("...")
			i = dims[0] - p.edge - 1
		} else {
			p.axis(dims[1:], depth+1, at+i*stride)
		}
	}
	p.write("]")
}

// elementAppender returns how to print t's elements, and whether TensorFlow nests them by axis.
func elementAppender(t *tensor.Dense) (appender, bool) {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		data := tensor.MustData[string](t)
		return func(dst []byte, i int) []byte { return appendQuoted(dst, data[i]) }, true
	case dtype == tensor.Bool:
		data := t.Bytes()
		return func(dst []byte, i int) []byte { return append(dst, '0'+min(data[i], 1)) }, true
	case dtype.IsInteger() || dtype.IsQuantized():
		return integerAppender(t), true
	case dtype.IsFloat() && dtype.Size() > 1:
		at, wide := floatReader(t), dtype == tensor.Float64
		return func(dst []byte, i int) []byte { return appendRoundTrip(dst, at(i), wide) }, true
	case dtype == tensor.Variant:
		data := tensor.MustData[tensor.Box](t)
		return func(dst []byte, i int) []byte { return append(appendVariant(append(dst, '<'), data[i]), '>') }, false
	case dtype == tensor.Resource:
		data := tensor.MustData[*tensor.Handle](t)
		return func(dst []byte, i int) []byte { return fmt.Appendf(dst, "<%v>", data[i]) }, false
	}
	return func(dst []byte, _ int) []byte { return append(dst, '?') }, false
}

// appendRoundTrip prints the digits that the type always keeps or, if they read back as another number, all that
// may matter.
func appendRoundTrip(dst []byte, x float64, wide bool) []byte {
	bits, few, many := 32, 6, 9
	if wide {
		bits, few, many = 64, 15, 17
	}
	short := conversion{verb: 'g', precision: few}.appendFloat(dst, x)
	if back, err := strconv.ParseFloat(string(short[len(dst):]), bits); err == nil && back == x {
		return short
	}
	return conversion{verb: 'g', precision: many}.appendFloat(dst, x)
}

// appendQuoted escapes ASCII as C does, and leaves other bytes alone.
func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, b := range text.Bytes(s) {
		switch i := strings.IndexByte("\n\r\t\"'\\", b); {
		case i >= 0:
			dst = append(dst, '\\', `nrt"'\`[i])
		case b < ' ' || b == 0x7f:
			dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}
