package npy

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// IsArray reports whether data begins as a .npy file does.
func IsArray(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// IsArchive reports whether data begins as a .npz file does.
func IsArchive(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06"))
}

// Decode reads a .npy file of any version, byte order and axis order. It takes data over.
func Decode(data []byte) (*tensor.Dense, error) {
	h, body, err := splitHeader(data)
	if err != nil {
		return nil, err
	}
	dtype, err := h.dtype()
	if err != nil {
		return nil, err
	}
	n, err := tensor.Count(h.dims)
	if err != nil {
		return nil, err
	}
	if h.size > 0 && len(body)/h.size < n {
		return nil, invalid("the file is cut short: it has %d of %d elements", len(body)/h.size, n)
	}
	body = body[:n*h.size]
	if h.bigEndian {
		h.swapBytes(body)
	}
	stored := slices.Clone(h.dims)
	if h.fortran {
		slices.Reverse(stored)
	}
	var t *tensor.Dense
	if dtype == tensor.String {
		t, err = h.decodeStrings(body, stored)
	} else {
		t, err = tensor.FromBytes(dtype, body, stored...)
	}
	if err != nil || !h.fortran {
		return t, err
	}
	return reverseAxes(t, h.dims)
}

func splitHeader(data []byte) (*header, []byte, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return nil, nil, invalid("this is not a NumPy array; numpy.save writes one")
	}
	if len(rest) < 6 {
		return nil, nil, invalid("the file is cut short in its header")
	}
	length, start := uint32(binary.LittleEndian.Uint16(rest[2:])), 4
	if rest[0] > 1 {
		length, start = binary.LittleEndian.Uint32(rest[2:]), 6
	}
	if rest = rest[start:]; length > maxHeader || int(length) > len(rest) {
		return nil, nil, invalid("the file is cut short in its header")
	}
	h, err := parseHeader(string(rest[:length]))
	return h, rest[length:], err
}

func (h *header) swapBytes(body []byte) {
	word := h.size
	switch h.kind {
	case 'S':
		return
	case 'U':
		word = 4
	case 'c':
		word /= 2
	}
	for w := range slices.Chunk(body, word) {
		slices.Reverse(w)
	}
}

// decodeStrings reads elements that are padded with zeros: bytes, or UTF-32 code points.
func (h *header) decodeStrings(body []byte, dims []int) (*tensor.Dense, error) {
	t, err := tensor.New(tensor.String, dims...)
	if err != nil {
		return nil, err
	}
	values := tensor.MustData[string](t)
	for i := range values {
		element := body[i*h.size : (i+1)*h.size]
		if h.kind == 'U' {
			var text []byte
			for w := range slices.Chunk(element, 4) {
				text = append(text, string(rune(binary.LittleEndian.Uint32(w)))...)
			}
			element = text
		}
		values[i] = string(bytes.TrimRight(element, "\x00"))
	}
	return t, nil
}

// reverseAxes returns the transpose of t, whose sizes are dims.
func reverseAxes(t *tensor.Dense, dims []int) (*tensor.Dense, error) {
	out, err := tensor.New(t.DType(), dims...)
	if err != nil || out.Len() == 0 {
		return out, err
	}
	to, from := make([]int, len(dims)), make([]int, len(dims))
	before := 1
	for axis, n := range dims {
		from[axis] = before
		before *= n
		to[axis] = out.Len() / before
	}
	move.Strided(out, 0, to, t, 0, from, dims)
	return out, nil
}

// An Array is one entry of a .npz file.
type Array struct {
	Name  string
	Value *tensor.Dense
}

// DecodeArchive reads a .npz file, compressed or not.
func DecodeArchive(data []byte) ([]Array, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if archive == nil { // Names that would be unsafe as paths are an error that leaves the archive usable.
		return nil, invalid("this is not a whole .npz file: %w", err)
	}
	var arrays []Array
	for _, f := range archive.File {
		name := strings.TrimSuffix(f.Name, ".npy")
		value, err := decodeEntry(f)
		if err != nil {
			return nil, status.Wrapf(err, "array %q", name)
		}
		arrays = append(arrays, Array{name, value})
	}
	return arrays, nil
}

func decodeEntry(f *zip.File) (*tensor.Dense, error) {
	size := int(min(f.UncompressedSize64, uint64(budget.Limit())))
	if err := budget.Admit(size, 1); err != nil {
		return nil, err
	}
	r, err := f.Open()
	if err != nil {
		return nil, invalid("%w", err)
	}
	defer r.Close()
	data, err := io.ReadAll(r) // The reader holds the entry to its stated size and checksum.
	if err != nil {
		return nil, invalid("%w", err)
	}
	return Decode(data)
}
