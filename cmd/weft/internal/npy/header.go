// Package npy reads and writes NumPy's .npy and .npz files.
package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	magic = "\x93NUMPY"
	// alignment is what the length of a header is padded to.
	alignment = 64
	// maxHeader is far more than the longest shape needs.
	maxHeader = 1 << 16
)

// A header describes the array that follows it.
type header struct {
	kind      byte // NumPy's letter for the class of the elements
	size      int  // of an element, in bytes
	bigEndian bool
	fortran   bool // the first axis varies fastest
	dims      []int
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// kindOf returns NumPy's letter for a dtype, or 0 if NumPy has no such type.
func kindOf(d tensor.DType) byte {
	switch {
	case d == tensor.Bool:
		return 'b'
	case d == tensor.Float16 || d == tensor.Float32 || d == tensor.Float64:
		return 'f'
	case d.IsComplex():
		return 'c'
	case d.Storage() != d || !d.IsInteger():
		return 0
	case d.IsUnsigned():
		return 'u'
	}
	return 'i'
}

func (h *header) dtype() (tensor.DType, error) {
	if h.kind == 'S' || h.kind == 'U' {
		return tensor.String, nil
	}
	for d := tensor.Float32; d.IsValid(); d++ {
		if kindOf(d) == h.kind && d.Size() == h.size {
			return d, nil
		}
	}
	return 0, invalid("NumPy's type %c%d has no dtype; convert the array with astype before saving it", h.kind, h.size)
}

// field returns the groups of pattern where it is the value of a key in a header's Python dictionary.
func field(text, key, pattern string) []string {
	return regexp.MustCompile(`['"]` + key + `['"]\s*:\s*` + pattern).FindStringSubmatch(text)
}

func parseHeader(text string) (*header, error) {
	descr := field(text, "descr", `['"]([<>|=]?)([a-zA-Z])(\d{0,8})(?:\[\w+\])?['"]`)
	order := field(text, "fortran_order", `(True|False)`)
	shape := field(text, "shape", `\(([\dL,\s]*)\)`)
	switch {
	case field(text, "descr", `\[`) != nil:
		return nil, invalid("the array is a table of named fields; save each field as an array of its own")
	case descr == nil || order == nil || shape == nil:
		return nil, invalid("the header is damaged")
	case descr[2] == "O":
		return nil, invalid("the array holds pickled Python objects; convert it with astype(str) or to a numeric type")
	}
	h := &header{kind: descr[2][0], bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	h.size, _ = strconv.Atoi(descr[3]) // No digits mean no size, which only strings may have.
	if h.kind == 'U' {
		h.size *= 4
	}
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", "L", "").Replace(shape[1])) {
		n, err := strconv.Atoi(word)
		if err != nil {
			return nil, invalid("the header has an impossible size, %s", word)
		}
		h.dims = append(h.dims, n)
	}
	return h, nil
}

// encode returns the start of a little-endian, row-major file.
func (h *header) encode() []byte {
	size := h.size
	if h.kind == 'U' {
		size /= 4
	}
	text := fmt.Appendf(nil, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (", h.kind, size)
	for _, n := range h.dims {
		text = fmt.Appendf(text, "%d,", n)
	}
	text = append(text, "), }"...)
	start := []byte(magic + "\x01\x00")
	padding := alignment - 1 - (len(start)+2+len(text))%alignment
	text = append(append(text, bytes.Repeat([]byte{' '}, padding)...), '\n')
	return append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...)
}
