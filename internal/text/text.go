// Package text makes the strings that kernels output, many to an allocation and within the memory budget.
package text

import (
	"math"
	"unsafe"

	"github.com/weft/weft/internal/budget"
)

// maxBlock bounds the memory that one surviving short string keeps alive.
const maxBlock = 32 << 10

// An Arena carves strings out of blocks that it never writes twice. The zero value is ready for one goroutine.
type Arena struct {
	free  []byte
	block int
}

// take returns an empty slice with room for exactly n bytes.
func (a *Arena) take(n int) ([]byte, error) {
	if n > len(a.free) {
		a.block = min(max(2*a.block, 64), maxBlock)
		size := max(n, a.block)
		if err := budget.Admit(size, 1); err != nil {
			return nil, err
		}
		a.free = make([]byte, size)
	}
	taken := a.free[:0:n]
	a.free = a.free[n:]
	return taken, nil
}

// Copy returns a string with the contents of b.
func (a *Arena) Copy(b []byte) (string, error) {
	dst, err := a.take(len(b))
	if err != nil {
		return "", err
	}
	return String(append(dst, b...)), nil
}

// Join returns the parts with sep between them.
func (a *Arena) Join(parts []string, sep string) (string, error) {
	switch len(parts) {
	case 0:
		return "", nil
	case 1:
		return parts[0], nil
	}
	size := -len(sep)
	for _, part := range parts {
		size = min(size+len(sep)+len(part), math.MaxInt/2)
	}
	dst, err := a.take(size)
	if err != nil {
		return "", err
	}
	dst = append(dst, parts[0]...)
	for _, part := range parts[1:] {
		dst = append(append(dst, sep...), part...)
	}
	return String(dst), nil
}

// Grow returns s with room for n more elements, or ResourceExhausted. It doubles, so appending stays linear.
func Grow[T any](s []T, n int) ([]T, error) {
	if n <= cap(s)-len(s) {
		return s, nil
	}
	size := max(len(s)+min(n, math.MaxInt/2), 2*cap(s), 16)
	if err := budget.Admit(size, int(unsafe.Sizeof(*new(T)))); err != nil {
		return nil, err
	}
	return append(make([]T, 0, size), s...), nil
}

// Bytes returns the memory of s, which must not be written.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// String returns a string over the memory of b, which must not be written again.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
