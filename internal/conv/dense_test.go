package conv

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
)

func noise[T float32 | float64](r *rand.Rand, n int) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = T(r.Float32() - 0.4)
	}
	return s
}

func square(batch, size, in, out, taps, stride int) Shape {
	a := windowAxis(size, taps, stride, 1, (taps-1)/2, taps/2)
	return Shape{Batch: batch, InChannels: in, OutChannels: out, Groups: 1, Axes: [3]WindowAxis{Flat(), a, a}}
}

// A denseCase holds operands, and the three results by the definition.
type denseCase[T float32 | float64] struct {
	Shape
	x, filter, dy  []T
	y, dx, dFilter []float64
}

func newOperands[T float32 | float64](r *rand.Rand, s Shape) *denseCase[T] {
	return &denseCase[T]{
		Shape: s, x: noise[T](r, s.Batch*s.inPixels()*s.InChannels), filter: noise[T](r, s.depth()*s.OutChannels),
		dy: noise[T](r, s.Batch*s.outPixels()*s.OutChannels),
	}
}

func newDenseCase[T float32 | float64](r *rand.Rand, s Shape) *denseCase[T] {
	c := newOperands[T](r, s)
	c.y, c.dx, c.dFilter = make([]float64, len(c.dy)), make([]float64, len(c.x)), make([]float64, len(c.filter))
	in, out := s.InChannels/s.Groups, s.OutChannels/s.Groups
	for pixel := range s.Batch * s.outPixels() {
		for tap := range s.taps() {
			source, scale, inside := pixel/s.outPixels()*s.inPixels(), 1, true
			for i, p, k := 2, pixel, tap; i >= 0; i-- {
				a := s.Axes[i]
				at := p%a.Out*a.Stride - a.Pad + k%a.Size*a.Dilation
				inside = inside && at >= 0 && at < a.In
				source, scale, p, k = source+at*scale, scale*a.In, p/a.Out, k/a.Size
			}
			for i := 0; inside && i < s.InChannels; i++ {
				xi, wi, yi := source*s.InChannels+i, (tap*in+i%in)*s.OutChannels+i/in*out, pixel*s.OutChannels+i/in*out
				for o := range out {
					x, w, dy := float64(c.x[xi]), float64(c.filter[wi+o]), float64(c.dy[yi+o])
					c.y[yi+o] += x * w
					c.dx[xi] += dy * w
					c.dFilter[wi+o] += x * dy
				}
			}
		}
	}
	return c
}

func (c *denseCase[T]) expect(t *testing.T, what string, want []float64, f func(got []T) error) {
	t.Helper()
	got := slices.Repeat([]T{T(math.NaN())}, len(want))
	if err := f(got); err != nil {
		t.Fatalf("%s of %+v: %v", what, c.Shape, err)
	}
	largest := 1.0
	for _, x := range want {
		largest = max(largest, math.Abs(x))
	}
	for i, x := range got {
		if !(math.Abs(float64(x)-want[i]) <= 8e-6*largest) {
			t.Fatalf("%s of %+v: element %d is %v, want %v", what, c.Shape, i, x, want[i])
		}
	}
}

func (c *denseCase[T]) check(t *testing.T, r *rand.Rand) {
	t.Helper()
	team, s, n := new(par.Team), &c.Shape, c.OutChannels
	filter, grad := Filter[T]{Data: c.filter}, GradFilter[T]{Data: c.filter}
	c.expect(t, "Forward", c.y, func(y []T) error { return Forward(team, s, y, c.x, filter, gemm.Epilogue[T]{}) })
	c.expect(t, "FilterGrad", c.dFilter, func(dw []T) error { return FilterGrad(team, s, dw, c.x, c.dy) })
	c.expect(t, "InputGrad", c.dx, func(dx []T) error { return InputGrad(team, s, dx, c.dy, grad) })
	c.expect(t, "packed InputGrad", c.dx, func(dx []T) error {
		packed, err := grad.Packed(team, s)
		if err != nil {
			return err
		}
		return InputGrad(team, s, dx, c.dy, packed)
	})

	filter.Scale = noise[T](r, n)
	e := gemm.Epilogue[T]{Bias: noise[T](r, n)}
	slope := 1.0
	if isFloat32[T]() {
		slope = float64(r.IntN(2)) / 2
		if e.Activation.Op = vec.Relu; slope != 0 {
			e.Activation = vec.Activation{Op: vec.LeakyRelu, Alpha: float32(slope)}
		}
	}
	want := make([]float64, len(c.y))
	for i, y := range c.y {
		y = y*float64(filter.Scale[i%n]) + float64(e.Bias[i%n]+c.dy[i])
		want[i] = max(y, slope*y)
	}
	packed, err := filter.Packed(team, s)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range []Filter[T]{filter, packed} {
		c.expect(t, "fused Forward", want, func(y []T) error {
			copy(y, c.dy)
			e.Residual = y
			return Forward(team, s, y, c.x, f, e)
		})
	}
}

func randomShape(r *rand.Rand) Shape {
	groups := 1 + r.IntN(5)/3
	s := Shape{Batch: r.IntN(3), InChannels: groups * r.IntN(7), OutChannels: groups * r.IntN(20), Groups: groups}
	for i := range s.Axes {
		if s.Axes[i] = Flat(); i > 0 || r.IntN(4) == 0 {
			size, dilation, before := 1+r.IntN(3), 1+r.IntN(3)*r.IntN(3), r.IntN(3)*r.IntN(3)
			s.Axes[i] = windowAxis(max((size-1)*dilation+1-before, 0)+r.IntN(8), size, 1+r.IntN(4), dilation, before, r.IntN(2))
		}
	}
	return s
}

func winogradShapes() []Shape {
	valid := square(2, 13, 17, 70, 3, 1)
	valid.Axes[1], valid.Axes[2] = windowAxis(13, 3, 1, 1, 0, 0), windowAxis(21, 3, 1, 1, 4, 0)
	return []Shape{valid, square(1, 14, 150, 81, 3, 1), square(5, 23, 32, 3, 3, 1), square(2, 7, 150, 144, 3, 1)}
}

func TestDenseConvolution(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	far := square(1, 3, 2, 2, 3, 1)
	far.Axes[1], far.Axes[2] = windowAxis(3, 3, 1, 1<<29, 1<<29, 1<<29), windowAxis(3, 3, 1<<29, 1, 1<<29, 1<<29)
	volume := square(1, 130, 8, 1, 2, 2)
	volume.Axes[0] = windowAxis(5, 2, 1, 1, 1, 0)
	shapes := append(winogradShapes(), far, volume,
		square(1, 7, 70, 48, 3, 1), square(3, 4, 128, 64, 3, 1),
		square(1, 420, 3, 2, 3, 2), square(9, 90, 8, 1, 3, 2), square(1, 9, 600, 20, 3, 2), square(2, 9, 33, 70, 1, 1))
	for _, g := range [][3]int{{32, 32, 8}, {48, 24, 24}, {36, 72, 36}, {40, 24, 4}, {32, 2, 2}} {
		s := square(1, 9, g[0], g[1], 3, 1+g[1]%16/8)
		s.Groups = g[2]
		shapes = append(shapes, s)
	}
	for range 400 {
		shapes = append(shapes, randomShape(r))
	}
	var cases []*denseCase[float32]
	for _, s := range shapes {
		cases = append(cases, newDenseCase[float32](r, s))
	}
	isa.Each(t, func(t *testing.T) {
		for _, c := range cases {
			c.check(t, r)
		}
		for range 50 {
			newDenseCase[float64](r, randomShape(r)).check(t, r)
		}
	})
}

func TestWinogradDoesNotDependOnWorkers(t *testing.T) {
	if isa.Current() == isa.Go {
		t.Skip("Winograd's algorithm needs assembly")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for _, s := range winogradShapes() {
		if !suitsWinograd[float32](&s) {
			t.Errorf("%+v does not use the algorithm", s)
		}
		c := newOperands[float32](rand.New(rand.NewPCG(3, 4)), s)
		results := func(limit int) []float32 {
			var team par.Team
			team.Reset(t.Context(), limit)
			y, dw := make([]float32, len(c.dy)), make([]float32, len(c.filter))
			if err := Forward(&team, &s, y, c.x, Filter[float32]{Data: c.filter}, gemm.Epilogue[float32]{}); err != nil {
				t.Fatal(err)
			}
			if err := FilterGrad(&team, &s, dw, c.x, c.dy); err != nil {
				t.Fatal(err)
			}
			return append(y, dw...)
		}
		if !slices.Equal(results(1), results(5)) {
			t.Errorf("%+v differs between 1 and 5 workers", s)
		}
	}
}

// BenchmarkDense counts the operations of the direct algorithm. It rotates through copies of the packed filter, since
// in a whole network the weights come from main memory.
func BenchmarkDense(b *testing.B) {
	for _, s := range []Shape{
		square(1, 224, 3, 64, 7, 2), square(1, 224, 3, 32, 3, 2), square(1, 56, 64, 64, 3, 1),
		square(1, 28, 128, 128, 3, 1), square(1, 14, 256, 256, 3, 1), square(1, 7, 512, 512, 3, 1),
		square(1, 55, 16, 64, 3, 1), square(1, 56, 128, 128, 3, 2), square(1, 56, 64, 256, 1, 1),
		square(1, 56, 256, 64, 1, 1), square(1, 14, 1024, 256, 1, 1), square(1, 14, 256, 1024, 1, 1),
		square(1, 7, 2048, 512, 1, 1), square(1, 7, 512, 2048, 1, 1), square(8, 28, 256, 256, 3, 1),
		square(32, 32, 3, 32, 3, 1), square(32, 16, 32, 64, 3, 1), square(32, 8, 64, 128, 3, 1),
	} {
		c, team := newOperands[float32](rand.New(rand.NewPCG(1, 2)), s), new(par.Team)
		name := fmt.Sprintf("%dx%d_%dto%d_k%ds%d",
			s.Batch, s.Axes[1].In, s.InChannels, s.OutChannels, s.Axes[1].Size, s.Axes[1].Stride)
		run := func(b *testing.B, step func(i int) error) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := step(i); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(2*float64(len(c.dy)*s.depth())*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
		}
		b.Run("forward/"+name, func(b *testing.B) {
			filters := make([]Filter[float32], min(16<<20/len(c.filter), 100))
			for i := range filters {
				var err error
				if filters[i], err = (Filter[float32]{Data: c.filter}).Packed(team, &s); err != nil {
					b.Fatal(err)
				}
			}
			run(b, func(i int) error {
				return Forward(team, &s, c.dy, c.x, filters[i%len(filters)], gemm.Epilogue[float32]{})
			})
		})
		if s.Batch < 32 {
			continue
		}
		b.Run("input/"+name, func(b *testing.B) {
			run(b, func(int) error { return InputGrad(team, &s, c.x, c.dy, GradFilter[float32]{Data: c.filter}) })
		})
		b.Run("filter/"+name, func(b *testing.B) {
			run(b, func(int) error { return FilterGrad(team, &s, c.filter, c.x, c.dy) })
		})
	}
}
