package vec

import (
	"math"
	"math/rand/v2"
	"testing"
)

// lengths reach every kind of step of every vector width, and the cut between calls.
var lengths = []int{0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 33, 63, 64, 67, 131, 1000, sumBlock + 3, maxCall + 19}

var (
	inf = float32(math.Inf(1))
	nan = float32(math.NaN())
)

func random(n int) []float32 {
	r := rand.New(rand.NewPCG(uint64(n), 1))
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(r.NormFloat64())
	}
	return x
}

// output returns a slice of n elements to fill, and fails the test if anything is written just past it.
func output(t *testing.T, n int) []float32 {
	const guard, mark = 16, 12345
	x := make([]float32, n+guard)
	for i := range x {
		x[i] = mark
	}
	t.Cleanup(func() {
		for _, v := range x[n:] {
			if v != mark {
				t.Errorf("wrote %v past the end of %d elements", v, n)
			}
		}
	})
	return x[:n:n]
}

// ulps returns the distance between got and want in units of want's last place.
func ulps(got float32, want float64) float64 {
	rounded := float32(want)
	switch {
	case got == rounded, math.IsNaN(float64(got)) && math.IsNaN(want):
		return 0
	case math.IsNaN(float64(got)) || math.IsNaN(want) || math.IsInf(float64(rounded), 0):
		return math.Inf(1)
	}
	_, exponent := math.Frexp(want)
	return math.Abs(float64(got)-want) / math.Ldexp(1, exponent-24)
}

// check compares got with want(i), within tolerance·(1 + |want|).
func check(t *testing.T, what string, got []float32, tolerance float64, want func(i int) float64) {
	t.Helper()
	for i, g := range got {
		if w := want(i); ulps(g, w) != 0 && !(math.Abs(float64(g)-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(got), g, w)
		}
	}
}
