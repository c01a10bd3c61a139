package topo

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSort(t *testing.T) {
	for name, c := range map[string]struct {
		n            int
		edges        []Edge
		order, cycle []int
	}{
		"sorted":        {n: 3, edges: []Edge{{0, 2}}, order: []int{0, 1, 2}},
		"lowest first":  {n: 4, edges: []Edge{{2, 0}, {2, 0}, {0, 1}}, order: []int{2, 0, 1, 3}},
		"self loop":     {n: 2, edges: []Edge{{1, 1}}, cycle: []int{1}},
		"cycle, a tail": {n: 5, edges: []Edge{{0, 1}, {1, 2}, {2, 3}, {3, 1}, {3, 4}}, cycle: []int{1, 2, 3}},
	} {
		order, cycle := Sort(c.n, c.edges)
		if diff := cmp.Diff([][]int{c.order, c.cycle}, [][]int{order, cycle}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestDescribe(t *testing.T) {
	if got, want := Describe([]int{1, 2}, strconv.Itoa), `"1" → "2" → "1"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
