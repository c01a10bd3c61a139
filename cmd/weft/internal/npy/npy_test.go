package npy

import (
	"bytes"
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// saved is what scripts/npy_fixtures.py has NumPy write.
func saved() []Array {
	return []Array{
		{"plain", must(tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3))},
		{"big", must(tensor.FromSlice([]float64{1, 2, 3, 4, 5, 6}, 2, 3))},
		{"fortran", must(tensor.FromSlice([]int16{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 2, 3, 2))},
		{"half", tensor.Scalar(tensor.NewF16(1.5))},
		{"flags", tensor.Vector(true, false)},
		{"complex", tensor.Vector[complex64](1 + 2i)},
		{"empty", must(tensor.New(tensor.Uint64, 0, 3))},
		{"unicode", must(tensor.FromSlice([]string{"a", "é😀", "", "xyz"}, 2, 2))},
		{"bytes", tensor.Vector("\xff\x00a", "b")},
	}
}

func TestDecodeWhatNumPyWrote(t *testing.T) {
	got := must(DecodeArchive(must(os.ReadFile("testdata/arrays.npz"))))
	if diff := cmp.Diff(saved(), got); diff != "" {
		t.Error(diff)
	}
}

func TestRoundTrip(t *testing.T) {
	in := append(saved(), Array{"../a/b:0", tensor.Scalar(tensor.NewBF16(2))})
	want := append(saved(), Array{"../a/b:0", tensor.Scalar[float32](2)})
	var file bytes.Buffer
	if err := EncodeArchive(&file, in); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, must(DecodeArchive(file.Bytes()))); diff != "" {
		t.Error(diff)
	}
}

func TestEncodeLayout(t *testing.T) {
	var file bytes.Buffer
	if err := Encode(&file, tensor.Vector[int16](1, 258)); err != nil {
		t.Fatal(err)
	}
	header := "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }"
	want := magic + "\x01\x00\x76\x00" + header + strings.Repeat(" ", 0x75-len(header)) + "\n\x01\x00\x02\x01"
	if diff := cmp.Diff(want, file.String()); diff != "" {
		t.Error(diff)
	}
	if err := Encode(&file, tensor.Scalar(tensor.Box{})); err == nil {
		t.Error("a variant was written")
	}
}

func fileOf(descr, shape, body string) []byte {
	header := "{'descr': " + descr + ", 'fortran_order': True, 'shape': " + shape + "}"
	return append(binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(header))), header+body...)
}

func TestDecodeErrors(t *testing.T) {
	for _, c := range []struct {
		data []byte
		says string
	}{
		{[]byte("1,2"), "not a NumPy array"},
		{[]byte(magic + "\x01\x00\xff\xff{'descr'"), "cut short in its header"},
		{fileOf("'|O'", "(1,)", ""), "pickled"},
		{fileOf("[('a', '<f4')]", "(1,)", ""), "named fields"},
		{fileOf("'<M8[ns]'", "(1,)", ""), "M8 has no dtype"},
		{fileOf("'<f4'", "(-1,)", ""), "damaged"},
		{fileOf("'<f4'", "(2,)", "1234"), "1 of 2 elements"},
		{fileOf("'<f4'", "(99999999999999999999,)", ""), "impossible size"},
		{fileOf("'<f4'", "(4294967296, 4294967296)", ""), "4294967296"},
		{fileOf("'>U0'", "(9999999999999,)", ""), "budget"},
	} {
		if _, err := Decode(c.data); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("Decode(%q) = %v, want an error with %q", c.data, err, c.says)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(fileOf("'>U1'", "(2, 1)", "\x00\x00\x00a\x00\x00\x00b"))
	f.Add(fileOf("'>c8'", "()", "12345678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if value, err := Decode(data); err == nil && value == nil {
			t.Error("neither a value nor an error")
		}
	})
}
