package permute

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/tensor"
)

func TestPermutations(t *testing.T) {
	last := []int{0, 2, 3, 1}
	for name, c := range map[string]struct{ got, want []int }{
		"inverse":          {Inverse(last), []int{0, 3, 1, 2}},
		"there and back":   {Compose(last, Inverse(last)), nil},
		"twice":            {Compose(last, last), []int{0, 3, 1, 2}},
		"after nothing":    {Compose(nil, last), last},
		"without one axis": {Without(last, []int{1}), []int{0, 2, 1}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestApply(t *testing.T) {
	x, _ := tensor.FromSlice([]int32{1, 2, 3, 4, 5, 6}, 2, 3)
	want, _ := tensor.FromSlice([]int32{1, 4, 2, 5, 3, 6}, 3, 2)
	if got, err := Apply(x, []int{1, 0}); err != nil || !got.Equal(want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
}
