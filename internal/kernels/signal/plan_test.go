package signal

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/tensor"
)

var near = cmp.Options{
	cmp.Comparer(func(a, b complex128) bool { return cmplx.Abs(a-b) < 1e-9 }),
	cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }),
}

func run(t *testing.T, op string, ins ...*tensor.Dense) *tensor.Dense {
	t.Helper()
	sub, err := Kernels().Sub(op, map[string]any{"Tcomplex": tensor.Complex128, "Treal": tensor.Float64})
	if err != nil {
		t.Fatal(err)
	}
	outs, err := sub.Eval(t.Context(), 0, ins...)
	if err != nil {
		t.Fatal(err)
	}
	return outs[0]
}

func TestTransformsMatchTheDefinition(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 6, 8, 31, 37, 74, 105, 128, 211, 400, 429} {
		signal, wide, spectrum := make([]float64, n), make([]complex128, n), make([]complex128, n)
		for i := range signal {
			signal[i] = rand.NormFloat64()
			wide[i] = complex(signal[i], 0)
			for k := range spectrum {
				spectrum[k] += cmplx.Rect(signal[i], -2*math.Pi*float64(i*k%n)/float64(n))
			}
		}
		length, half := tensor.Vector(int32(n)), spectrum[:n/2+1]
		got := []any{
			tensor.MustData[complex128](run(t, "FFT", tensor.Vector(wide...))),
			tensor.MustData[complex128](run(t, "IFFT", tensor.Vector(spectrum...))),
			tensor.MustData[complex128](run(t, "RFFT", tensor.Vector(signal...), length)),
			tensor.MustData[float64](run(t, "IRFFT", tensor.Vector(half...), length)),
		}
		if diff := cmp.Diff([]any{spectrum, wide, half, signal}, got, near); diff != "" {
			t.Errorf("length %d (-want +got):\n%s", n, diff)
		}
	}
}

func TestChosenAxes(t *testing.T) {
	data := make([]float64, 5*6)
	for i := range data {
		data[i] = rand.NormFloat64()
	}
	matrix, _ := tensor.FromSlice(data, 5, 6)
	spread, _ := matrix.Reshape(5, 1, 6, 1)
	lengths, axes := tensor.Vector[int32](5, 6), tensor.Vector[int32](0, -2)
	half, full := run(t, "RFFTND", spread, lengths, axes), run(t, "RFFT2D", matrix, lengths)
	back := run(t, "IFFTND", run(t, "FFTND", half, lengths, axes), lengths, axes) // padded to 6, and cut again below
	want := []any{[]int{5, 1, 4, 1}, tensor.MustData[complex128](full), data}
	back = run(t, "IRFFTND", back, lengths, axes)
	got := []any{half.Dims(), tensor.MustData[complex128](half), tensor.MustData[float64](back)}
	if diff := cmp.Diff(want, got, near); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
