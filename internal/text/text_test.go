package text

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/status"
)

func TestArenaStringsDoNotOverlap(t *testing.T) {
	var arena Arena
	var got, want []string
	for i := range 400 {
		parts := []string{strings.Repeat("x", i*i), strconv.Itoa(i), ""}[:i%4]
		joined, joinErr := arena.Join(parts, ", ")
		copied, err := arena.Copy([]byte(strconv.Itoa(i)))
		if joinErr != nil || err != nil {
			t.Fatal(joinErr, err)
		}
		got, want = append(got, joined, copied), append(want, strings.Join(parts, ", "), strconv.Itoa(i))
	}
	if !slices.Equal(got, want) {
		t.Error("a later string changed an earlier one")
	}
}

func TestGrowRefusesHugeSizes(t *testing.T) {
	if _, err := Grow([]string{"a"}, math.MaxInt); !errors.Is(err, status.ResourceExhausted) {
		t.Errorf("got %v, want ResourceExhausted", err)
	}
}

func TestParseNumber(t *testing.T) {
	for s, want := range map[string][3]bool{ // as int32, uint32 and float32
		" +7\n": {true, true, true}, "-7": {true, false, true}, "4000000000": {false, true, true},
		"0x1f": {false, false, true}, "1e99": {false, false, true}, "-nan(1)": {false, false, true},
		"": {}, "1_0": {}, "1 2": {}, "++1": {}, "0x": {},
	} {
		var got [3]bool
		_, got[0] = ParseNumber[int32](s)
		_, got[1] = ParseNumber[uint32](s)
		_, got[2] = ParseNumber[float32](s)
		if got != want {
			t.Errorf("%q: accepted %v, want %v", s, got, want)
		}
	}
}
