package lower

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The tests of package onnx hold the lowerings to ONNX Runtime's results.

func TestBlocks(t *testing.T) {
	type axes = []int
	for _, c := range []struct {
		from, to []int
		want     []block
	}{
		{axes{2, 6, 5}, axes{2, 2, 3, 5}, []block{{axes{0}, axes{0}}, {axes{1}, axes{1, 2}}, {axes{2}, axes{3}}}},
		{axes{2, 3}, axes{3, 2}, []block{{axes{0, 1}, axes{0, 1}}}},
		{axes{4, 8, 1, 1}, axes{4, 8}, []block{{axes{0}, axes{0}}, {axes{1, 2, 3}, axes{1}}}},
		{axes{4}, axes{3}, nil},
	} {
		if diff := cmp.Diff(c.want, blocks(c.from, c.to), cmp.AllowUnexported(block{})); diff != "" {
			t.Errorf("%v to %v (-want +got):\n%s", c.from, c.to, diff)
		}
	}
}
