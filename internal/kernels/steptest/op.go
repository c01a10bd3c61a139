package steptest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Op returns a step for a family's kernel. The attributes are Go values, as [opdef.Values] takes them.
func Op(t testing.TB, family table.Table, op string, values map[string]any) *Step {
	t.Helper()
	attrs, err := opdef.Values(values)
	if err != nil {
		t.Fatal(err)
	}
	attrs = opdef.WithDefaults(opdef.Lookup(op), attrs)
	def, found := family.Find(op, attrs)
	in, out, err := opdef.Types(opdef.Lookup(op), attrs)
	if !found || err != nil {
		t.Fatalf("no kernel for %s with %v: %v", op, values, err)
	}
	f, err := def.New(&kernel.Node{Attrs: attrs, Name: op, Op: op, Inputs: in, Outputs: out})
	if err != nil {
		t.Fatal(err)
	}
	return New(t, f, out...)
}

// Must is [Step.Run], and ends the test on an error.
func (s *Step) Must(t testing.TB, ins ...*tensor.Dense) []*tensor.Dense {
	outs, err := s.Run(ins...)
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
	return outs
}

// Float64s returns the elements of a float32 or float64 tensor.
func Float64s(t *tensor.Dense) []float64 {
	if t.DType() == tensor.Float64 {
		return tensor.MustData[float64](t)
	}
	wide := make([]float64, t.Len())
	for i, v := range tensor.MustData[float32](t) {
		wide[i] = float64(v)
	}
	return wide
}

// Widen returns a float32 tensor as float64.
func Widen(t *tensor.Dense) *tensor.Dense {
	wide, _ := tensor.FromSlice(Float64s(t), t.Dims()...) // The sizes are those of a tensor.
	return wide
}

// Near checks that each element of got, a float32 or float64 tensor, is within tolerance·(1+|want|) of want.
func Near(t testing.TB, got *tensor.Dense, want []float64, tolerance float64) {
	t.Helper()
	if got.Len() != len(want) {
		t.Fatalf("got shape %v, want %d elements", got.Shape(), len(want))
	}
	for i, v := range Float64s(got) {
		if !(math.Abs(v-want[i]) <= tolerance*(1+math.Abs(want[i]))) {
			t.Fatalf("element %d of %v is %v, want %v", i, got.Shape(), v, want[i])
		}
	}
}

// Distort runs the step on valid inputs, and then on many near misses of them: with other sizes, ranks and integers.
// Those may fail, but the test does if one panics.
func (s *Step) Distort(t *testing.T, ins ...*tensor.Dense) {
	t.Helper()
	s.Must(t, ins...)
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		distorted, victim := slices.Clone(ins), r.IntN(len(ins))
		from, to := 1+r.IntN(4), r.IntN(4)
		switch dims := slices.Clone(ins[victim].Dims()); r.IntN(4) {
		case 0:
			for i, in := range ins {
				distorted[i] = resized(in, replaced(in.Dims(), from, to))
			}
		case 1:
			distorted[victim] = resized(ins[victim], replaced(dims, from, to))
		case 2:
			distorted[victim] = resized(ins[victim], append(dims, to)[:r.IntN(len(dims)+2)])
		default:
			distorted[victim] = resized(ins[victim], dims)
			disturb(r, distorted[victim])
		}
		s.survive(t, distorted)
	}
}

func (s *Step) survive(t *testing.T, ins []*tensor.Dense) {
	defer func() {
		if value := recover(); value != nil {
			t.Fatalf("panic on %v: %v", ins, value)
		}
	}()
	if _, err := s.Run(ins...); status.CodeOf(err) == status.Internal {
		t.Fatalf("on %v: %v", ins, err)
	}
}

func replaced(dims []int, from, to int) []int {
	dims = slices.Clone(dims)
	for i, size := range dims {
		if size == from {
			dims[i] = to
		}
	}
	return dims
}

// resized returns a tensor with the given small sizes that starts with t's elements.
func resized(t *tensor.Dense, dims []int) *tensor.Dense {
	out, _ := tensor.New(t.DType(), dims...)
	copy(out.Bytes(), t.Bytes())
	return out
}

// disturb changes one element of t.
func disturb(r *rand.Rand, t *tensor.Dense) {
	if t.Len() == 0 {
		return
	}
	switch at := r.IntN(t.Len()); t.DType() {
	case tensor.Int32:
		tensor.MustData[int32](t)[at] = []int32{math.MinInt32, -1, 0, 1, 5, 1000}[r.IntN(6)]
	case tensor.Int64:
		tensor.MustData[int64](t)[at] = []int64{math.MinInt64, -1, 0, 1, 5, math.MaxInt64}[r.IntN(6)]
	case tensor.Float32:
		tensor.MustData[float32](t)[at] = float32([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(3)])
	}
}
