package serve

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func hasJSON(dtype tensor.DType) bool {
	switch dtype {
	case tensor.Float32, tensor.Float64, tensor.Float16, tensor.BFloat16, tensor.Bool, tensor.String:
		return true
	}
	return dtype.IsInteger() && dtype != tensor.Int4 && dtype != tensor.Uint4
}

// A column gathers one input's elements from nested lists.
type column struct {
	dtype tensor.DType
	// dims holds the length of the lists at each depth, or -1 until the first of them has ended.
	dims   []int
	ranked bool // whether elements have been seen, so that lists can be no deeper
	plain  []byte
	texts  []string
	count  int // the instances that have a value for it
	// charge is told of the memory that the elements take, in steps.
	charge  func(bytes int) error
	pending int
}

// read adds a value that lies inside depth lists.
func (c *column) read(s *scanner, depth int) {
	isList := s.peek() == '['
	switch {
	case !isList && depth == len(c.dims):
		c.ranked = true
		c.element(s)
		return
	case !isList || depth == len(c.dims) && c.ranked:
		s.fail("the lists of a tensor must all be equally deep")
		return
	case depth >= tensor.MaxRank-1:
		s.fail("the lists are too deep")
		return
	case depth == len(c.dims):
		c.dims = append(c.dims, -1)
	}
	length := s.list(func() { c.read(s, depth+1) })
	if c.dims[depth] >= 0 && c.dims[depth] != length {
		s.fail("a list has %d items, but an earlier one beside it has %d", length, c.dims[depth])
	}
	c.dims[depth] = length
}

func (c *column) element(s *scanner) {
	const step = 64 << 10
	size := c.dtype.Size()
	if c.pending += size; c.pending >= step {
		s.abort(c.charge(c.pending))
		c.pending = 0
	}
	if c.dtype == tensor.String {
		c.texts = append(c.texts, s.bytes())
		return
	}
	word := s.word()
	bits, ok := parseElement(word, c.dtype)
	if !ok {
		s.fail("%.40q is not of type %v", word, c.dtype)
	}
	c.plain = binary.LittleEndian.AppendUint64(c.plain, bits)[:len(c.plain)+size]
}

func parseElement(word []byte, dtype tensor.DType) (bits uint64, ok bool) {
	switch dtype {
	case tensor.Bool:
		if string(word) == "true" {
			return 1, true
		}
		return 0, string(word) == "false"
	case tensor.Float64:
		f, ok := parseFloat(word, 64)
		return math.Float64bits(f), ok
	case tensor.Float32:
		f, ok := parseFloat(word, 32)
		return uint64(math.Float32bits(float32(f))), ok
	case tensor.Float16:
		f, ok := parseFloat(word, 32)
		return uint64(tensor.NewF16(float32(f)).Bits), ok
	case tensor.BFloat16:
		f, ok := parseFloat(word, 32)
		return uint64(tensor.NewBF16(float32(f)).Bits), ok
	}
	if dtype.IsUnsigned() {
		n, err := strconv.ParseUint(string(word), 10, 8*dtype.Size())
		return n, err == nil
	}
	n, err := strconv.ParseInt(string(word), 10, 8*dtype.Size())
	return uint64(n), err == nil
}

// parseFloat rounds a number that is too large to an infinity.
func parseFloat(word []byte, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(string(word), bits)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// tensor returns what was read, with the outer sizes first.
func (c *column) tensor(outer ...int) (*tensor.Dense, error) {
	if c.dtype == tensor.String {
		return tensor.FromSlice(c.texts, append(outer, c.dims...)...)
	}
	return tensor.FromBytes(c.dtype, c.plain, append(outer, c.dims...)...)
}

// A printer writes one output as nested lists, a part at a time and in order.
type printer struct {
	dims    []int
	next    int
	element func(out []byte, i int) []byte
}

// newPrinter writes strings in base64 if they are binary.
func newPrinter(t *tensor.Dense, isBinary bool) (*printer, error) {
	const bytesPerItem = 16
	if !hasJSON(t.DType()) {
		return nil, invalid("%v has no JSON form; use gRPC", t.DType())
	}
	items := 1.0 // An empty tensor may still be a great many lists.
	for _, d := range t.Dims() {
		items *= float64(max(d, 1))
	}
	if err := budget.Admit(int(min(items, math.MaxInt32)), bytesPerItem); err != nil {
		return nil, status.Wrapf(err, "writing %v", t.Spec())
	}
	p := &printer{dims: t.Dims(), element: func(out []byte, i int) []byte { return appendElement(out, t.At(i), isBinary) }}
	if floats, err := tensor.Data[float32](t); err == nil {
		p.element = func(out []byte, i int) []byte { return appendFloat(out, float64(floats[i]), 32) }
	}
	return p, nil
}

// print appends the next part that lies inside depth lists.
func (p *printer) print(out []byte, depth int) []byte {
	if depth == len(p.dims) {
		p.next++
		return p.element(out, p.next-1)
	}
	return appendList(out, p.dims[depth], func(out []byte, _ int) []byte { return p.print(out, depth+1) })
}

func appendList(out []byte, n int, item func(out []byte, i int) []byte) []byte {
	out = append(out, '[')
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		out = item(out, i)
	}
	return append(out, ']')
}

func appendElement(out []byte, value any, isBinary bool) []byte {
	switch value := value.(type) {
	case float64:
		return appendFloat(out, value, 64)
	case interface{ Float32() float32 }:
		return appendFloat(out, float64(value.Float32()), 32)
	case string:
		if isBinary {
			return append(base64.StdEncoding.AppendEncode(append(out, `{"b64":"`...), []byte(value)), `"}`...)
		}
		return appendString(out, value)
	}
	return fmt.Append(out, value)
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // Every string has a form.
	return append(out, quoted...)
}

// appendFloat writes the shortest digits that give f back, with a point or an exponent so that clients read a float.
func appendFloat(out []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case f == math.Trunc(f) && math.Abs(f) < 1e15:
		return strconv.AppendFloat(out, f, 'f', 1, bits)
	}
	return strconv.AppendFloat(out, f, 'g', -1, bits)
}
