package npy

import (
	"archive/zip"
	"encoding/binary"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Encode writes t as a .npy file. A bfloat16 becomes a float32 and a quantized dtype its integer. Strings are Unicode
// if all are valid UTF-8, and bytes otherwise; NumPy drops the zeros at the end of either.
func Encode(w io.Writer, t *tensor.Dense) error {
	h := &header{dims: t.Dims()}
	dtype, body := t.DType(), t.Bytes()
	switch {
	case dtype == tensor.String:
		return h.encodeStrings(w, tensor.MustData[string](t))
	case dtype == tensor.BFloat16:
		dtype, body = tensor.Float32, nil
		for _, v := range tensor.MustData[tensor.BF16](t) {
			body = binary.LittleEndian.AppendUint32(body, uint32(v.Bits)<<16)
		}
	case dtype.IsQuantized() || dtype == tensor.Int4 || dtype == tensor.Uint4:
		dtype = dtype.Storage()
	}
	if h.kind, h.size = kindOf(dtype), dtype.Size(); h.kind == 0 {
		return invalid("NumPy has no type for %v", dtype)
	}
	if _, err := w.Write(h.encode()); err != nil {
		return err
	}
	_, err := w.Write(body)
	return err
}

func (h *header) encodeStrings(w io.Writer, values []string) error {
	h.kind, h.size = 'U', 4
	width := func(s string) int { return 4 * utf8.RuneCountInString(s) }
	if slices.ContainsFunc(values, func(s string) bool { return !utf8.ValidString(s) }) {
		h.kind, h.size, width = 'S', 1, func(s string) int { return len(s) }
	}
	for _, s := range values {
		h.size = max(h.size, width(s))
	}
	if err := budget.Admit(len(values), h.size); err != nil {
		return status.Wrapf(err, "NumPy pads every string to the longest")
	}
	body := make([]byte, len(values)*h.size)
	for i, s := range values {
		element := body[i*h.size:]
		if h.kind == 'S' {
			copy(element, s)
			continue
		}
		for j, r := range []rune(s) {
			binary.LittleEndian.PutUint32(element[4*j:], uint32(r))
		}
	}
	_, err := w.Write(append(h.encode(), body...))
	return err
}

// EncodeArchive writes an uncompressed .npz file.
func EncodeArchive(w io.Writer, arrays []Array) error {
	archive := zip.NewWriter(w)
	for _, a := range arrays {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: a.Name + ".npy", Method: zip.Store})
		if err == nil {
			err = Encode(entry, a.Value)
		}
		if err != nil {
			return status.Wrapf(err, "array %q", a.Name)
		}
	}
	return archive.Close()
}
