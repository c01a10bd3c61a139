package philox

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The answers are those published with the algorithm.
func TestKnownAnswers(t *testing.T) {
	const ones = math.MaxUint64
	tests := []struct {
		gen  Generator
		want Block
	}{
		{Generator{}, Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{Generator{[2]uint64{ones, ones}, ones}, Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
	}
	for _, test := range tests {
		if diff := cmp.Diff(test.want, test.gen.Next()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestSkipCarriesAsNextDoes(t *testing.T) {
	start := Generator{Counter: [2]uint64{math.MaxUint64 - 2, 7}, Key: 1}
	stepped := start
	for range 5 {
		stepped.Next()
	}
	if diff := cmp.Diff(stepped, start.Skip(5)); diff != "" {
		t.Errorf("(-stepped +skipped):\n%s", diff)
	}
}

func TestReservationsFollowEachOther(t *testing.T) {
	s := NewStream(1, 2)
	first := s.Reserve(10)
	s.ReserveWords(5)
	if diff := cmp.Diff(first.Skip(12), s.Reserve(1)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBelow(t *testing.T) {
	words := FromSeed(1, 2).Words()
	for _, n := range []uint32{0, 1, 3, 8, math.MaxUint32} {
		for range 100 {
			if got := words.Below(n); got >= max(n, 1) {
				t.Fatalf("Below(%d) = %d", n, got)
			}
		}
	}
}
