package vec

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/isa"
)

func TestBinary(t *testing.T) {
	special := []float32{nan, inf, -inf, 0, 1, 6, 7, -2}
	a, b := random(maxCall+100), random(maxCall+101)
	for i := range len(special) * len(special) {
		a[i], b[i] = special[i%len(special)], special[i/len(special)]
	}
	isa.Each(t, func(t *testing.T) {
		for op := Add; op <= SigmoidGrad; op++ {
			for _, n := range lengths {
				got, what := output(t, n), fmt.Sprint("op ", op)
				op.Apply(got, a, b)
				check(t, what, got, 0, func(i int) float64 { return float64(op.Of(a[i], b[i])) })
				op.ApplyScalar(got, a, 0.3)
				check(t, what+", scalar", got, 0, func(i int) float64 { return float64(op.Of(a[i], 0.3)) })
				op.ApplyScalarLeft(got, 0.3, b)
				check(t, what+", scalar left", got, 0, func(i int) float64 { return float64(op.Of(0.3, b[i])) })
			}
		}
	})
}

var matrices = [][2]int{{1, 1}, {5, 1}, {3, 3}, {101, 3}, {40, 15}, {7, 37}, {700, 67}, {3, 4099}, {2, maxCall + 5}}

func TestRows(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for _, size := range matrices {
			rows, n := size[0], size[1]
			x, row, shift, column := random(rows*n), random(n + 1)[1:], random(n + 2)[2:], random(rows)
			got := output(t, len(x))
			Sub.ApplyRow(got, x, row)
			check(t, "row", got, 0, func(i int) float64 { return float64(x[i] - row[i%n]) })
			Sub.ApplyRows(got, n, Operand{Data: x, Stride: n}, Operand{Data: column, Stride: 1, Splat: true})
			check(t, "column", got, 0, func(i int) float64 { return float64(x[i] - column[i/n]) })
			Sub.ApplyRows(got, n, Operand{Data: column, Stride: 1, Splat: true}, Operand{Data: row})
			check(t, "outer", got, 0, func(i int) float64 { return float64(column[i/n] - row[i%n]) })
			ScaleShift(got, x, row, shift)
			check(t, "ScaleShift", got, 1e-6, func(i int) float64 { return float64(x[i]*row[i%n] + shift[i%n]) })
		}
	})
}

func TestAxpyAndFill(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for _, n := range lengths {
			x, got := random(n), output(t, n)
			Fill(got, 3)
			Axpy(got, 0.5, x, got)
			check(t, "Axpy", got, 0, func(i int) float64 { return 0.5*float64(x[i]) + 3 })
		}
	})
}

func TestAdam(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for i, n := range lengths {
			a := Adam{Alpha: 0.5, Beta1: 0.75, Beta2: 0.875, Epsilon: 0.01, Nesterov: i%2 == 0}
			w0, m0, g := random(n), random(n+1), random(n+2)
			w, m, v := slices.Clone(w0), slices.Clone(m0[:n]), slices.Repeat([]float32{2}, n)
			a.Update(w, m, v, g)
			check(t, "m", m, 1e-6, func(i int) float64 { return float64(0.75*m0[i] + 0.25*g[i]) })
			check(t, "v", v, 1e-6, func(i int) float64 { return float64(0.875*2 + 0.125*g[i]*g[i]) })
			check(t, "w", w, 1e-6, func(i int) float64 {
				step := m[i]
				if a.Nesterov {
					step = 0.75*m[i] + 0.25*g[i]
				}
				return float64(w0[i]) - 0.5*float64(step)/(math.Sqrt(float64(v[i]))+0.01)
			})
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	for _, n := range []int{4, 64, 4096} {
		x, y := random(n), make([]float32, n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Add.Apply(y, x, x)
			}
		})
	}
}
