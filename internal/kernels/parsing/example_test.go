package parsing

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// raggedParser returns a parser of the ragged feature "k", and its inputs for some records.
func raggedParser(t testing.TB, dtype tensor.DType, records ...string) (*table.Sub, []*tensor.Dense) {
	t.Helper()
	none := []tensor.DType{}
	sub, err := Kernels().Sub("ParseExampleV2", map[string]any{
		"num_sparse": 0, "sparse_types": none, "Tdense": none, "dense_shapes": []tensor.Shape{},
		"ragged_value_types": []tensor.DType{dtype}, "ragged_split_types": []tensor.DType{tensor.Int64},
	})
	if err != nil {
		t.Fatal(err)
	}
	empty := tensor.Vector[string]()
	return sub, []*tensor.Dense{tensor.Vector(records...), empty, empty, empty, tensor.Vector("k")}
}

func exampleWithList(tag uint64, list []byte) string {
	entry := appendField(appendField(nil, firstTag, []byte("k")), secondTag, appendField(nil, tag, list))
	return string(appendField(nil, firstTag, appendField(nil, firstTag, entry)))
}

func TestListEncodings(t *testing.T) {
	for _, test := range []struct {
		name, list string
		want       []int64 // nil for an error
	}{
		{"packed", "\x0a\x03\x01\x80\x01", []int64{1, 128}},
		{"loose", "\x08\x01\x08\x80\x01", []int64{1, 128}},
		{"both, around an unknown field", "\x08\x05\x78\x09\x0a\x01\x06", []int64{5, 6}},
		{"negative", "\x0a\x0a" + strings.Repeat("\xff", 9) + "\x01", []int64{-1}},
		{"long", "\x0a\x80\x01" + strings.Repeat("\x02", 128), slices.Repeat([]int64{2}, 128)},
		{"unfinished number", "\x0a\x02\x01\x80", nil},
		{"overlong number", "\x0a\x0b" + strings.Repeat("\xff", 10) + "\x01", nil},
		{"length past the end", "\x0a\x05\x01", nil},
	} {
		sub, ins := raggedParser(t, tensor.Int64, exampleWithList(int64ListTag, []byte(test.list)))
		var got []int64
		if outs, err := sub.Eval(t.Context(), 0, ins...); err == nil {
			got = tensor.MustData[int64](outs[0])
		} else if !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: %v", test.name, err)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}

func FuzzParseExample(f *testing.F) {
	f.Add(exampleWithList(int64ListTag, []byte("\x0a\x03\x01\x80\x01")))
	f.Add(exampleWithList(floatListTag, []byte("\x0d\x00\x00\x80\x3f")))
	f.Add(exampleWithList(bytesListTag, []byte("\x0a\x01a")))
	f.Fuzz(func(t *testing.T, record string) {
		for _, dtype := range []tensor.DType{tensor.Int64, tensor.Float32, tensor.String} {
			sub, ins := raggedParser(t, dtype, record)
			if _, err := sub.Eval(t.Context(), 0, ins...); err != nil && !errors.Is(err, status.InvalidArgument) {
				t.Error(err)
			}
		}
	})
}

func BenchmarkParseExample(b *testing.B) {
	record := exampleWithList(floatListTag, appendField(nil, firstTag, make([]byte, 64)))
	sub, ins := raggedParser(b, tensor.Float32, slices.Repeat([]string{record}, 1024)...)
	for b.Loop() {
		if _, err := sub.Eval(b.Context(), 0, ins...); err != nil {
			b.Fatal(err)
		}
	}
}
