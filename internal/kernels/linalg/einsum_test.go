package linalg

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/tensor"
)

// naiveEinsum visits every combination of indices. The result is the last term.
func naiveEinsum(terms []string, sizes map[rune]int, data [][]float32) {
	at := map[rune]int{}
	element := func(i int) *float32 {
		offset := 0
		for _, letter := range terms[i] {
			offset = offset*sizes[letter] + at[letter]
		}
		return &data[i][offset]
	}
	var visit func(letters string)
	visit = func(letters string) {
		if letters == "" {
			product := float32(1)
			for i := range len(terms) - 1 {
				product *= *element(i)
			}
			*element(len(terms) - 1) += product
			return
		}
		letter := rune(letters[0])
		for at[letter] = 0; at[letter] < sizes[letter]; at[letter]++ {
			visit(strings.ReplaceAll(letters, letters[:1], ""))
		}
	}
	visit(strings.Join(terms, ""))
}

func TestRandomEquations(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	word := func(letters string) (s string) {
		for i := rng.IntN(5); i > 0 && letters != ""; i-- {
			s += string(letters[rng.IntN(len(letters))])
		}
		return s
	}
	for range 1500 {
		sizes := map[rune]int{'a': 1 + rng.IntN(3), 'b': 2, 'c': 3, 'd': 1 + 8*rng.IntN(2), 'e': 2 + 15*rng.IntN(2)}
		terms := []string{word("abcde"), word("abcde")}[rng.IntN(8)/7:]
		terms = append(terms, word(strings.Join(terms, "")))
		var tensors []*tensor.Dense
		var data [][]float32
		for i, term := range terms {
			var dims []int
			for _, letter := range term {
				dims = append(dims, sizes[letter])
			}
			x, _ := tensor.New(tensor.Float32, dims...)
			tensors, data = append(tensors, x), append(data, tensor.MustData[float32](x))
			for j := 0; j < x.Len() && i < len(terms)-1; j++ {
				data[i][j] = float32(rng.IntN(7) - 3)
			}
		}
		naiveEinsum(terms, sizes, data)
		n := len(terms) - 1
		equation := strings.Join(terms[:n], ",") + "->" + terms[n]
		got := run(t, "Einsum", map[string]any{"equation": equation, "N": n}, tensors[:n]...)[0]
		if diff := cmp.Diff(tensors[n], got); diff != "" {
			t.Fatalf("%s with sizes %v (-want +got):\n%s", equation, sizes, diff)
		}
	}
}
