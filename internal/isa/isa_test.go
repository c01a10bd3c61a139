package isa

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChoose(t *testing.T) {
	for name, want := range map[string]Level{"": AVX2, "go": Go, "GO": Go, "avx2": AVX2, "avx512": AVX2, "x": AVX2} {
		if got := choose([]Level{Go, AVX2}, name); got != want {
			t.Errorf("WEFT_ISA=%q chose %v, want %v", name, got, want)
		}
	}
}

func TestEachVisitsEveryLevelAndRestores(t *testing.T) {
	before := Current()
	var seen []Level
	Each(t, func(*testing.T) { seen = append(seen, Current()) })
	if diff := cmp.Diff(append(Supported(), before), append(seen, Current())); diff != "" {
		t.Error(diff)
	}
}
