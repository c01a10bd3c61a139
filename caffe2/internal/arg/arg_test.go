package arg_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/caffe2/internal/arg"
)

func TestGetters(t *testing.T) {
	l := arg.List{
		arg.New("n", 1), arg.New("n", 2), arg.New("off", false), arg.New("x", 0.5), arg.New("s", ""),
		arg.New("ns", []int{3, 4}), arg.New("ss", []string{"a"}),
	}
	for name, c := range map[string]struct{ got, want any }{
		"the last of a name": {l.Int("n", 0), 2},
		"an int as a float":  {l.Float("n", 0), 2.0},
		"another kind":       {l.Int("x", 7), 7},
		"false":              {l.Bool("off", true), false},
		"an empty string":    {l.Text("s", "fallback"), ""},
		"lists": {[]any{l.Ints("ns"), l.Texts("ss"), l.Ints("absent")},
			[]any{[]int{3, 4}, []string{"a"}, []int(nil)}},
		"without": {[]bool{l.Without("n").Has("n"), l.Has("n", "x"), l.Has("n", "absent")},
			[]bool{false, true, false}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
