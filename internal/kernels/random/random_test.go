package random

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/internal/philox"
)

func TestPermuteIsAPermutation(t *testing.T) {
	for _, size := range []int{1, 50, 70001} {
		var want, got []uint64
		for i := range uint64(size) {
			want, got = append(want, i), append(got, permute(i, uint64(size-1), []int{1, 2, 3}, 4))
		}
		if slices.Sort(got); !slices.Equal(want, got) {
			t.Errorf("the places of %d indices repeat", size)
		}
	}
}

func TestRejectionMethodsHaveTheRightMeans(t *testing.T) {
	const samples = 20000
	tests := []struct {
		name string
		mean float64
		draw func(philox.Generator) float64
	}{
		{"gamma 0.5", 0.5, func(g philox.Generator) float64 { return drawGamma(g, 0.5, 0) }},
		{"gamma 9", 9, func(g philox.Generator) float64 { return drawGamma(g, 9, 0) }},
		{"Poisson 3", 3, func(g philox.Generator) float64 { return drawPoisson(g, 3, 0) }},
		{"Poisson 300", 300, func(g philox.Generator) float64 { return drawPoisson(g, 300, 0) }},
		{"binomial 20, 0.1", 2, func(g philox.Generator) float64 { return binomialByInversion(g, 20, 0.1) }},
		{"binomial 40, 0.3", 12, func(g philox.Generator) float64 { return binomialByRejection(g, 40, 0.3) }},
	}
	for _, test := range tests {
		sum := 0.0
		for i := range samples {
			sum += test.draw(philox.FromSeed(1, 2).Skip(i * blocksPerSample))
		}
		if diff := cmp.Diff(test.mean, sum/samples, cmpopts.EquateApprox(0.02, 0)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}
