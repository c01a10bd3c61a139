package vec

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/isa"
)

// reference folds n elements of x that are stride apart.
func reference(op Reduction, x []float32, n, stride int) float64 {
	total := op.identity()
	for i := range n {
		total = op.fold(total, float64(x[i*stride]))
	}
	return total
}

func TestReductions(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for _, size := range append(matrices, [2]int{4, 0}) {
			rows, n := size[0], size[1]
			x := random(rows * n)
			Sub.ApplyScalar(x, x, 9) // all below zero, the value of an idle lane
			if len(x) > 20 {
				x[len(x)/2] = nan
			}
			for _, op := range []Reduction{Sum, Largest, Smallest} {
				got := output(t, rows)
				op.Rows(got, x, n)
				check(t, "Rows", got, 1e-6, func(r int) float64 { return reference(op, x[r*n:], n, 1) })
				got = output(t, n)
				op.Columns(got, x, rows, n)
				check(t, "Columns", got, 1e-6, func(c int) float64 { return reference(op, x[c:], rows, n) })
			}
		}
	})
}

func TestLongSumsStayAccurate(t *testing.T) {
	x := slices.Repeat([]float32{0.1}, 1_000_003)
	isa.Each(t, func(t *testing.T) {
		check(t, "Sum", []float32{Sum.Of(x)}, 5e-6, func(int) float64 { return 100_000.3 })
		check(t, "Dot", []float32{Dot(x, x)}, 5e-6, func(int) float64 { return 10_000.03 })
	})
}

func TestNormalizations(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for _, size := range matrices {
			rows, n := size[0], size[1]
			x, gamma, beta := random(rows*n), random(n + 1)[1:], random(n + 2)[2:]
			Sub.ApplyScalar(x, x, 100)
			logSum, mean, scale := make([]float64, rows), make([]float64, rows), make([]float64, rows)
			for r := range rows {
				mean[r] = reference(Sum, x[r*n:], n, 1) / float64(n)
				var powers, squares float64
				for _, v := range x[r*n:][:n] {
					powers += math.Exp(float64(v))
					squares += math.Pow(float64(v)-mean[r], 2)
				}
				logSum[r], scale[r] = math.Log(powers), 1/math.Sqrt(squares/float64(n)+0.5)
			}
			got := output(t, len(x))
			Softmax(got, x, n)
			check(t, "Softmax", got, 2e-7, func(i int) float64 { return math.Exp(float64(x[i]) - logSum[i/n]) })
			copy(got, x)
			LogSoftmax(got, got, n)
			check(t, "LogSoftmax", got, 1e-6, func(i int) float64 { return float64(x[i]) - logSum[i/n] })
			LayerNorm(got, x, gamma, beta, 0.5)
			check(t, "LayerNorm", got, 1e-4, func(i int) float64 {
				return (float64(x[i])-mean[i/n])*scale[i/n]*float64(gamma[i%n]) + float64(beta[i%n])
			})
		}
	})
}

func TestSoftmaxOfNonFiniteRows(t *testing.T) {
	x := []float32{-inf, 0, 0, 1, nan, 2, inf, 0, 0, -inf, -inf, -inf}
	want := append([]float32{0, 0.5, 0.5}, slices.Repeat([]float32{nan}, 9)...)
	isa.Each(t, func(t *testing.T) {
		got := output(t, len(x))
		Softmax(got, x, 3)
		check(t, "Softmax", got, 0, func(i int) float64 { return float64(want[i]) })
		LogSoftmax(got, x, 3)
		check(t, "LogSoftmax", got, 1e-7, func(i int) float64 { return math.Log(float64(want[i])) })
	})
}

func BenchmarkRows(b *testing.B) {
	const rows, n = 64, 128
	x, y := random(rows*n), make([]float32, rows*n)
	for name, f := range map[string]func(){
		"Softmax":   func() { Softmax(y, x, n) },
		"LayerNorm": func() { LayerNorm(y, x, x[:n], x[:n], 1e-3) },
		"Sum":       func() { Sum.Rows(y[:rows], x, n) },
		"Columns":   func() { Sum.Columns(y[:n], x, rows, n) },
		"Transpose": func() { Transpose(y, rows, x, n, rows, n) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(4 * rows * n)
			for b.Loop() {
				f()
			}
		})
	}
}
