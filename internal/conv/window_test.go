package conv

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/status"
)

// windowValues returns small integers, whose sums are exact in any order and whose maxima often tie.
func windowValues(r *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(r.IntN(9) - 4)
	}
	return x
}

func windowPoison(n int) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, n) }

func windowAxis(in, size, stride, dilation, before, after int) WindowAxis {
	return WindowAxis{in, max((in+before+after-(size-1)*dilation-1+stride)/stride, 0), size, stride, dilation, before}
}

func windowCases() []Window {
	cases := []Window{
		{1, 1030, windowAxis(3, 3, 1, 1, 1, 1), windowAxis(59, 3, 1, 1, 1, 1)}, // several segments a row
		{1, 5, windowAxis(21, 3, 1, 2, 1, 1), windowAxis(300, 5, 2, 1, 2, 2)},  // several bands
		{2, 83, windowAxis(6, 2, 2, 1, 0, 0), windowAxis(7, 3, 3, 1, 1, 1)},    // windows that partition the input
		{2, 3, windowAxis(2, 3, 1, 1, 4, 4), windowAxis(2, 3, 1, 1, 20, 20)},   // windows wholly in the padding
		{2, 3, windowAxis(0, 1, 1, 1, 1, 1), windowAxis(4, 3, 1, 1, 1, 1)},
		{0, 3, windowAxis(4, 3, 1, 1, 1, 1), windowAxis(4, 3, 1, 1, 1, 1)},
	}
	r := rand.New(rand.NewPCG(1, 1))
	axis := func(limit int) WindowAxis {
		size := []int{1, 2, 3, 3, 3, 5, 5, 7}[r.IntN(8)]
		return windowAxis(1+r.IntN(limit), size, 1+r.IntN(5)/2, 1+r.IntN(5)/4, r.IntN(size), r.IntN(size))
	}
	for range 120 {
		cases = append(cases, Window{1 + r.IntN(2), []int{1, 2, 3, 8, 19, 32, 83}[r.IntN(7)], axis(7), axis(24)})
	}
	return cases
}

// windowVisit calls f with the pixel numbers of every output and input that a tap joins, in order.
func windowVisit(w Window, f func(out, in, tap int)) {
	for out := range w.Batch * w.Y.Out * w.X.Out {
		for tap := range w.Y.Size * w.X.Size {
			y := out/w.X.Out%w.Y.Out*w.Y.Stride - w.Y.Pad + tap/w.X.Size*w.Y.Dilation
			x := out%w.X.Out*w.X.Stride - w.X.Pad + tap%w.X.Size*w.X.Dilation
			if 0 <= y && y < w.Y.In && 0 <= x && x < w.X.In {
				f(out, (out/w.X.Out/w.Y.Out*w.Y.In+y)*w.X.In+x, tap)
			}
		}
	}
}

// windowCheck runs f on a poisoned result and compares that with want.
func windowCheck(t *testing.T, what any, want []float32, f func(got []float32) error) {
	t.Helper()
	got := windowPoison(len(want))
	if err := f(got); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(want, got) {
		t.Fatalf("%+v: %s", what, cmp.Diff(want, got))
	}
}

func TestDepthwise(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		r, team := rand.New(rand.NewPCG(2, 2)), new(par.Team)
		for i, w := range windowCases() {
			d := Depthwise{w, []int{1, 1, 3}[i%3]}
			depth := w.Channels * d.Multiplier
			x, filter := windowValues(r, w.inputSize()), windowValues(r, d.filterSize())
			dy := windowValues(r, w.outputSize()*d.Multiplier)
			y, dx, dFilter := make([]float32, len(dy)), make([]float32, len(x)), make([]float32, len(filter))
			windowVisit(w, func(out, in, tap int) {
				for c := range depth {
					o, i, k := out*depth+c, in*w.Channels+c/d.Multiplier, tap*depth+c
					y[o] += x[i] * filter[k]
					dx[i] += dy[o] * filter[k]
					dFilter[k] += dy[o] * x[i]
				}
			})
			e := DepthwiseEpilogue{Activation: vec.Activation{Op: vec.Unary(r.IntN(4)), Alpha: 0.5}}
			if r.IntN(2) == 0 {
				e.Scale = windowValues(r, depth)
				vec.Mul.ApplyRow(y, y, e.Scale)
			}
			if r.IntN(2) == 0 {
				e.Bias = windowValues(r, depth)
				vec.Add.ApplyRow(y, y, e.Bias)
			}
			e.Activation.Apply(y, y)
			scratch := windowPoison(d.FilterGradScratch())
			windowCheck(t, d, y, func(got []float32) error { return d.Forward(team, got, x, filter, scratch, e) })
			windowCheck(t, d, dx, func(got []float32) error { return d.InputGrad(team, got, dy, filter, scratch) })
			windowCheck(t, d, dFilter, func(got []float32) error { return d.FilterGrad(team, got, x, dy, scratch) })
		}
	})
}

func TestPooling(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		r, team := rand.New(rand.NewPCG(3, 3)), new(par.Team)
		for _, w := range windowCases() {
			x, dy := windowValues(r, w.inputSize()), windowValues(r, w.outputSize())
			largest, from := slices.Repeat([]float32{-math.MaxFloat32}, len(dy)), make([]int, len(dy))
			mean, count, dx := make([]float32, len(dy)), make([]float32, len(dy)), make([]float32, len(x))
			windowVisit(w, func(out, in, _ int) {
				for c := range w.Channels {
					o, i := out*w.Channels+c, in*w.Channels+c
					mean[o] += x[i]
					count[o]++
					if x[i] > largest[o] {
						largest[o], from[o] = x[i], i
					}
				}
			})
			for o := range dy {
				if count[o] > 0 {
					mean[o] /= count[o]
					dx[from[o]] += dy[o]
				}
			}
			windowCheck(t, w, largest, func(got []float32) error { return MaxPool(team, w, got, x) })
			windowCheck(t, w, mean, func(got []float32) error { return AvgPool(team, w, got, x) })
			windowCheck(t, w, dx, func(got []float32) error { return MaxPoolGrad(team, w, got, x, dy) })
		}
	})
}

func TestWindowStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var team par.Team
	team.Reset(ctx, 0)
	w := Window{1, 8, windowAxis(64, 9, 1, 1, 4, 4), windowAxis(64, 9, 1, 1, 4, 4)}
	x, y := make([]float32, w.inputSize()), make([]float32, w.outputSize())
	for _, err := range []error{MaxPool(&team, w, y, x), MaxPoolGrad(&team, w, slices.Clone(x), x, y)} {
		if !errors.Is(err, status.Cancelled) {
			t.Errorf("got %v, want Cancelled", err)
		}
	}
}

func BenchmarkDepthwise(b *testing.B) {
	for _, c := range [][4]int{
		{112, 32, 3, 1}, {112, 96, 3, 2}, {56, 144, 3, 1}, {28, 192, 3, 1}, {14, 576, 3, 1}, {7, 960, 3, 1},
		{28, 240, 5, 1}, {14, 384, 7, 1},
	} {
		axis := windowAxis(c[0], c[2], c[3], 1, c[2]/2, c[2]/2)
		d := Depthwise{Window{1, c[1], axis, axis}, 1}
		r := rand.New(rand.NewPCG(4, 4))
		x, filter, y := windowValues(r, d.inputSize()), windowValues(r, d.filterSize()), make([]float32, d.outputSize())
		e := DepthwiseEpilogue{Bias: windowValues(r, c[1]), Activation: vec.Activation{Op: vec.Relu6}}
		b.Run(fmt.Sprintf("size=%d/depth=%d/window=%d/stride=%d", c[0], c[1], c[2], c[3]), func(b *testing.B) {
			team := new(par.Team)
			b.ReportAllocs()
			for b.Loop() {
				if err := d.Forward(team, y, x, filter, nil, e); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkMaxPool(b *testing.B) {
	for _, c := range [][3]int{{32, 32, 32}, {32, 8, 128}, {2, 32, 32}} {
		axis := windowAxis(c[1], 2, 2, 1, 0, 0)
		w, r := Window{c[0], c[2], axis, axis}, rand.New(rand.NewPCG(5, 5))
		x, y, dx := windowValues(r, w.inputSize()), windowValues(r, w.outputSize()), make([]float32, w.inputSize())
		for name, f := range map[string]func(*par.Team) error{
			"forward":  func(team *par.Team) error { return MaxPool(team, w, y, x) },
			"gradient": func(team *par.Team) error { return MaxPoolGrad(team, w, dx, x, y) },
		} {
			b.Run(fmt.Sprintf("%s/batch=%d/size=%d/depth=%d", name, c[0], c[1], c[2]), func(b *testing.B) {
				for team := new(par.Team); b.Loop(); {
					if err := f(team); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
