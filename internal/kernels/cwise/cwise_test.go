package cwise

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/kernels/steptest"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func subtract(a, b float32) float32 { return a - b }

type differenceLoop struct{}

func (differenceLoop) Apply(dst, a, b, c []float32) {
	for i := range dst {
		dst[i] = a[i] - b[i] - c[i]
	}
}

func broadcastAll(dims ...[]int) (all []int) {
	for _, d := range dims {
		all, _ = shapes.Broadcast(nil, all, d)
	}
	return all
}

func ternaryDifference(c *kernel.Call) error {
	out, err := c.Reuse(0, broadcastAll(c.In(0).Dims(), c.In(1).Dims(), c.In(2).Dims()), 0, 1, 2)
	if err != nil {
		return err
	}
	return Ternary(c, Simple, out, c.In(0).Dims(), differenceLoop{})
}

func TestKernelsBroadcast(t *testing.T) {
	cases := map[string]struct {
		f      kernel.Func
		inputs int // the result is the first less the others
	}{
		"Map":     {Map(Library, func(x float32) float32 { return x }), 1},
		"Rows":    {Rows(Library, func(_ *kernel.Call, dst, x []float32, _ int) { copy(dst, x) }), 1},
		"Vector":  {Vector(Broadcast, vec.Sub), 2},
		"Map2":    {Map2(Broadcast, Simple, subtract), 2},
		"Ternary": {ternaryDifference, 3},
	}
	for name, c := range cases {
		r, step := rand.New(rand.NewPCG(1, 1)), steptest.New(t, c.f, tensor.Float32)
		for range 300 {
			all := steptest.Broadcastable(r, c.inputs)
			if name == "Rows" {
				all[0] = append([]int{2}, all[0]...)
			}
			var ins []*tensor.Dense
			for _, dims := range all {
				ins = append(ins, steptest.Random(r, dims...))
			}
			outs, err := step.RunDying(ins...)
			if dims := broadcastAll(all...); err != nil || !slices.Equal(outs[0].Dims(), dims) {
				t.Fatalf("%s%v gave shape %v and error %v", name, all, outs[0].Dims(), err)
			}
			for i, got := range tensor.MustData[float32](outs[0]) {
				want := steptest.At(ins[0], outs[0].Dims(), i)
				for _, in := range ins[1:] {
					want -= steptest.At(in, outs[0].Dims(), i)
				}
				if got != want {
					t.Fatalf("%s%v: element %d is %v, want %v", name, all, i, got, want)
				}
			}
		}
	}
}

func TestRules(t *testing.T) {
	cases := []struct {
		rule Rule
		a, b []int
		ok   bool
	}{
		{Broadcast, []int{2, 3}, []int{2}, false},
		{SameShape, []int{2, 3}, []int{3}, false},
		{SameShape, []int{2, 3}, []int{6}, false},
		{SameSize, []int{200, 300}, []int{300, 200}, true},
		{SameSize, []int{2, 3}, []int{1}, false},
		{AlongAxis1, []int{2, 3, 4}, []int{3}, true},
	}
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range cases {
		outs, err := steptest.New(t, Vector(c.rule, vec.Sub), tensor.Float32).
			Run(steptest.Random(r, c.a...), steptest.Random(r, c.b...))
		if c.ok && (err != nil || !slices.Equal(outs[0].Dims(), c.a)) || !c.ok && !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%+v gave shape %v and error %v", c, outs[0].Dims(), err)
		}
	}
}

func TestWarmKernelsAllocateNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	a, b := steptest.Random(r, 300, 200), steptest.Random(r, 200)
	for name, f := range map[string]kernel.Func{
		"Activation": Activation[float32](vec.Activation{Op: vec.Tanh}),
		"Vector":     Vector(Broadcast, vec.Sub),
		"Map2":       Map2(Broadcast, Simple, subtract),
	} {
		step := steptest.New(t, f, tensor.Float32)
		if n := testing.AllocsPerRun(20, func() { _, _ = step.Run(a, b) }); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func BenchmarkVector(b *testing.B) {
	r := rand.New(rand.NewPCG(4, 4))
	for name, dims := range map[string][2][]int{
		"tiny": {{1}, {}}, "small": {{1, 64}, {64}}, "smallRows": {{8, 64}, {64}},
		"same": {{128, 384}, {128, 384}}, "rows": {{128, 384}, {384}}, "columns": {{128, 384}, {128, 1}},
		"colours": {{224, 224, 3}, {3}},
	} {
		x, y := steptest.Random(r, dims[0]...), steptest.Random(r, dims[1]...)
		b.Run(name, func(b *testing.B) {
			step := steptest.New(b, Vector(Broadcast, vec.Add), tensor.Float32)
			for b.Loop() {
				_, _ = step.Run(x, y)
			}
		})
	}
}
