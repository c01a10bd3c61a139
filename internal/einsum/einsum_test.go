package einsum

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/status"
)

func TestOutputDims(t *testing.T) {
	tests := []struct {
		equation string
		dims     [][]int
		want     []int // nil for an error
	}{
		{"ij,jk->ik", [][]int{{2, 3}, {-1, 4}}, []int{2, 4}},
		{"ii->i", [][]int{{-1, 3}}, []int{3}},
		{"i->ii", [][]int{{3}}, []int{3, 3}},
		{"i...,...j->j...i", [][]int{{2, 1, -1}, {7, 5, 1, 3}}, []int{3, 7, 5, -1, 2}},
		{"...->...", [][]int{{}}, []int{}},
		{"ij,jk->ik", [][]int{{2, 1}, {3, 4}}, nil},
		{"...i->i", [][]int{{2, 3}}, nil},
		{"i->j", [][]int{{2}}, nil},
		{"i..->i", [][]int{{2}}, nil},
		{"ij", [][]int{{2, 2}}, nil},
		{"i,i->", [][]int{{2}}, nil},
	}
	for _, test := range tests {
		var got []int
		e, err := Parse(test.equation, len(test.dims))
		if err == nil {
			var b *Binding
			if b, err = e.Bind(test.dims...); err == nil {
				got = b.OutputDims()
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil && !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: error %v (-want +got):\n%s", test.equation, err, diff)
		}
	}
}
