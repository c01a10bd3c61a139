package suggest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/suggest"
)

func TestHint(t *testing.T) {
	names := []string{"MatMul", "BatchMatMul", "BatchMatMulV2", "Relu", "dense/x", "serving_default_input_1"}
	for _, c := range []struct{ name, want string }{
		{"relu", `; did you mean "Relu"?`},
		{"Matmol", `; did you mean "MatMul"?`},
		{"matmul", `; did you mean "MatMul", "BatchMatMul" or "BatchMatMulV2"?`},
		{"serving_default_input", `; did you mean "serving_default_input_1"?`},
		{"x", `; did you mean "dense/x"?`},
		{"Convolution", ""},
		{"", ""},
		{strings.Repeat("MatMul", 1000), ""},
	} {
		if got := suggest.Hint(c.name, slices.Values(names)); got != c.want {
			t.Errorf("Hint(%.20q) = %s, want %s", c.name, got, c.want)
		}
	}
}
