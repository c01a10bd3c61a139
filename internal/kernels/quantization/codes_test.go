package quantization

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/tensor"
)

func TestCodesSurviveTheirValues(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.QUint8, tensor.QInt8, tensor.QUint16, tensor.QInt16} {
		s := newSpan(dtype, -1.1, 1.7)
		decode, encode := s.decoder(), s.encoder()
		for code := int32(s.lowest); code <= int32(s.highest); code++ {
			if exact, fast := s.code(s.value(code)), encode.code(decode.at(float32(code))); exact != code || fast != code {
				t.Fatalf("%v: code %d came back as %d, and as %d in single precision", dtype, code, exact, fast)
			}
		}
	}
}

func TestChannelsFromAnyStart(t *testing.T) {
	ch := channels{count: 3, inner: 5, total: 30}
	for start := range ch.total {
		var got, want []int
		ch.walk(start, ch.total-1, func(channel, lo, hi int) { got = append(got, slices.Repeat([]int{channel}, hi-lo)...) })
		for i := start; i < ch.total-1; i++ {
			want = append(want, i/ch.inner%ch.count)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("from %d (-want +got):\n%s", start, diff)
		}
	}
}

// TensorFlow no longer builds graphs with the first version, so it has no golden.
func TestFirstVersionTakesItsRangeFromAttributes(t *testing.T) {
	sub, err := Kernels().Sub("QuantizeAndDequantize", map[string]any{
		"T": tensor.Float32, "range_given": true, "input_min": float32(-4), "input_max": float32(3), "num_bits": 3,
	})
	if err != nil {
		t.Fatal(err)
	}
	outs, err := sub.Eval(t.Context(), 0, tensor.Vector[float32](-9, -1.4, 0.5, 1.5, 9))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]float32{-4, -1, 0, 2, 3}, tensor.MustData[float32](outs[0])); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
