package strings

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestHugeResultsAreRefused(t *testing.T) {
	defer budget.SetLimit(budget.SetLimit(64 << 20))
	for _, test := range []struct {
		op    string
		attrs map[string]any
		ins   []*tensor.Dense
	}{
		{"AsString", map[string]any{"T": tensor.Int32, "width": 1 << 40}, []*tensor.Dense{tensor.Scalar[int32](1)}},
		{
			"StringNGrams",
			map[string]any{
				"separator": "", "left_pad": "", "right_pad": "", "ngram_widths": []int{1 << 30}, "pad_width": -1,
				"preserve_short_sequences": false,
			},
			[]*tensor.Dense{tensor.Vector("a"), tensor.Vector[int64](0, 1)},
		},
		{
			"StaticRegexReplace", map[string]any{"pattern": "", "rewrite": strings.Repeat("x", 1<<15)},
			[]*tensor.Dense{tensor.Scalar(strings.Repeat("a", 1<<15))},
		},
	} {
		sub, err := Kernels().Sub(test.op, test.attrs)
		if err == nil {
			_, err = sub.Eval(t.Context(), 0, test.ins...)
		}
		if !errors.Is(err, status.ResourceExhausted) {
			t.Errorf("%s: got %v, want ResourceExhausted", test.op, err)
		}
	}
}

func TestMalformedUTF8TakesTheLongestPrefix(t *testing.T) {
	for s, want := range map[string]int{
		"\x80a": 1, "\xc2": 1, "\xe2\x82a": 2, "\xf0\x9f\x98": 3, "\xf0\x80\x80": 1, "\xed\xa0\x80": 1,
	} {
		if r, size := nextUTF8(s); r != malformed || size != want {
			t.Errorf("%q: got %U of %d bytes, want a malformed sequence of %d", s, r, size, want)
		}
	}
}

func BenchmarkHashBucketFast(b *testing.B) {
	keys := make([]string, 4096)
	for i := range keys {
		keys[i] = fmt.Sprint("category_", i*7919)
	}
	sub, err := Kernels().Sub("StringToHashBucketFast", map[string]any{"num_buckets": 1000003})
	for err == nil && b.Loop() {
		_, err = sub.Eval(b.Context(), 0, tensor.Vector(keys...))
	}
	if err != nil {
		b.Fatal(err)
	}
}
