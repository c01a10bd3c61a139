package gemm

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/status"
)

// wholeNumbers returns small integers, whose sums are exact in any order.
func wholeNumbers[T Number](r *rand.Rand, n int) []T {
	values := [...]T{-2, -1, 0, 1, 2, 3, -3, 1}
	s := make([]T, n)
	for i := range s {
		s[i] = values[r.Uint32()%8]
	}
	return s
}

func (m Matrix[T]) at(base, i, j int) T {
	if m.Transposed {
		i, j = j, i
	}
	return m.Data[base+i*m.Stride+j]
}

func randomMatrix[T Number](r *rand.Rand, count, rows, cols int) (m Matrix[T], size int) {
	if m.Transposed = r.IntN(2) == 0; m.Transposed {
		rows, cols = cols, rows
	}
	m.Stride = cols + r.IntN(2)*3
	size = max((rows-1)*m.Stride+cols, 0)
	m.Data = wholeNumbers[T](r, count*size)
	return m, size
}

// checkProduct multiplies with a random choice of every option, and compares with the definition.
func checkProduct[T Number](t *testing.T, r *rand.Rand, m, n, k int) {
	t.Helper()
	coin := func() bool { return r.IntN(2) == 0 }
	p := Product[T]{M: m, N: n, K: k, CStride: n + r.IntN(2)}
	axis := Axis{Size: 1 + r.IntN(2), C: m * p.CStride, Bias: n}
	p.A, axis.A = randomMatrix[T](r, axis.Size, m, k)
	p.B, axis.B = randomMatrix[T](r, axis.Size, k, n)
	p.C = wholeNumbers[T](r, axis.Size*axis.C)
	if r.IntN(4) == 0 {
		axis.A = 0
	}
	if r.IntN(4) == 0 {
		p.Scale = wholeNumbers[T](r, axis.Size*n)
	}
	if coin() {
		p.Bias = wholeNumbers[T](r, axis.Size*n)
	}
	p.Residual = [][]T{nil, p.C, wholeNumbers[T](r, len(p.C))}[r.IntN(3)]
	if _, ok := any(p.C).([]float32); ok {
		ops := []vec.Unary{vec.Identity, vec.Relu, vec.Relu6, vec.LeakyRelu, vec.HardSwish}
		p.Activation = vec.Activation{Op: ops[r.IntN(len(ops))], Alpha: 0.5}
	}

	want := slices.Clone(p.C)
	for b := range axis.Size {
		for i := range m {
			row := want[b*axis.C+i*p.CStride:][:n]
			for j := range row {
				var sum T
				for l := range k {
					sum += p.A.at(b*axis.A, i, l) * p.B.at(b*axis.B, l, j)
				}
				if p.Scale != nil {
					sum *= p.Scale[b*n+j]
				}
				if p.Bias != nil {
					sum += p.Bias[b*n+j]
				}
				if p.Residual != nil {
					sum += p.Residual[b*axis.C+i*p.CStride+j]
				}
				row[j] = sum
			}
			if row, ok := any(row).([]float32); ok {
				p.Activation.Apply(row, row)
			}
		}
	}

	team := []*par.Team{nil, new(par.Team)}[r.IntN(2)]
	if WorthPacking(k, n) && coin() {
		var err error
		if p.Packed, err = Pack(team, k, n, p.B, p.Scale, axis); err != nil {
			t.Fatal(err)
		}
		axis.B = 1
	}
	if axis.Size > 1 {
		p.Batch = []Axis{axis}
	}
	if err := Multiply(team, &p); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(want, p.C) {
		t.Fatalf("%T %d×%d×%d, transposed %t %t, packed %t:\n%s",
			p.C, m, k, n, p.A.Transposed, p.B.Transposed, p.Packed != nil, cmp.Diff(want, p.C))
	}
}

func checkShapes[T Number](t *testing.T, rounds int) {
	r := rand.New(rand.NewPCG(1, 2))
	for range rounds {
		checkProduct[T](t, r, r.IntN(20), r.IntN(150), r.IntN(40))
		checkProduct[T](t, r, r.IntN(5), r.IntN(300), r.IntN(10))
		checkProduct[T](t, r, r.IntN(100), 1, r.IntN(20))
	}
	for range max(rounds/250, 1) {
		for _, s := range [][3]int{
			{1, 1, 9000}, {1, 1000, 130}, {2, 300, 70}, {3, 257, 600}, {200, 1, 77}, {99, 3, 50},
			{49, 80, 1100}, {130, 200, 100}, {1100, 20, 9}, {530, 130, 270},
		} {
			checkProduct[T](t, r, s[0], s[1], s[2])
		}
	}
}

func TestMultiply(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		checkShapes[float32](t, 800)
		checkShapes[float64](t, 300)
	})
	checkShapes[complex64](t, 30)
	checkShapes[complex128](t, 30)
	checkShapes[int8](t, 30)
	checkShapes[int16](t, 30)
	checkShapes[int32](t, 30)
	checkShapes[int64](t, 30)
}

func noise(n int) []float32 {
	s := make([]float32, n)
	for i := range s {
		s[i] = rand.Float32() - 0.5
	}
	return s
}

func dense(m, n, k int) *Product[float32] {
	return &Product[float32]{
		M: m, N: n, K: k, C: make([]float32, m*n), CStride: n,
		A: Matrix[float32]{Data: noise(m * k), Stride: k}, B: Matrix[float32]{Data: noise(k * n), Stride: n},
	}
}

func TestResultsDoNotDependOnWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	isa.Each(t, func(t *testing.T) {
		for _, p := range []*Product[float32]{dense(1, 900, 700), dense(50, 130, 1100), dense(601, 33, 300)} {
			p.Activation.Op = vec.Tanh
			var want []float32
			for _, limit := range []int{1, 2, 5} {
				var team par.Team
				team.Reset(t.Context(), limit)
				if err := Multiply(&team, p); err != nil {
					t.Fatal(err)
				}
				if want == nil {
					want = slices.Clone(p.C)
				} else if !slices.Equal(want, p.C) {
					t.Errorf("%d×%d×%d differs with %d workers", p.M, p.K, p.N, limit)
				}
			}
		}
	})
}

func TestActivationsKeepNaN(t *testing.T) {
	nan := float32(math.NaN())
	isa.Each(t, func(t *testing.T) {
		for _, op := range []vec.Unary{vec.Relu, vec.Relu6, vec.LeakyRelu} {
			p := dense(1, 2, 1)
			p.A.Data, p.B.Data, p.Activation.Op = []float32{1}, []float32{nan, 2}, op
			if err := Multiply(nil, p); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff([]float32{nan, 2}, p.C, cmpopts.EquateNaNs()); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestBadDescriptionsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Product[float32]){
		"short A":         func(p *Product[float32]) { p.A.Data = p.A.Data[1:] },
		"short B":         func(p *Product[float32]) { p.B.Data = p.B.Data[1:] },
		"short C":         func(p *Product[float32]) { p.C = p.C[1:] },
		"short bias":      func(p *Product[float32]) { p.Bias = noise(3) },
		"short scale":     func(p *Product[float32]) { p.Scale = noise(3) },
		"short residual":  func(p *Product[float32]) { p.Residual = noise(11) },
		"negative size":   func(p *Product[float32]) { p.K = -1 },
		"negative stride": func(p *Product[float32]) { p.A.Stride = -5 },
		"overflow":        func(p *Product[float32]) { p.CStride = math.MaxInt/2 + 1 },
		"batch":           func(p *Product[float32]) { p.Batch = []Axis{{Size: 2, C: 12}} },
		"patches":         func(p *Product[float32]) { p.Patches = Patches{[]Dim{{2, 1}}, []Dim{{5, 1}}} },
	} {
		p := dense(3, 4, 5)
		spoil(p)
		if err := Multiply(nil, p); !errors.Is(err, status.Internal) {
			t.Errorf("%s: got %v, want an Internal error", name, err)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var team par.Team
	team.Reset(ctx, 0)
	if err := Multiply(&team, dense(200, 200, 200)); status.CodeOf(err) != status.CodeOf(team.Err()) {
		t.Errorf("got %v, want %v", err, team.Err())
	}
}
