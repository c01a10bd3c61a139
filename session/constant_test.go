package session_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestConstant(t *testing.T) {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Int32, op.PlaceholderShape(tensor.ShapeOf(5000)))
	axis, one := op.Const(s, 0), op.Const(s, 1)
	ones := op.Fill(s.WithDevice("/device:GPU:0"), op.Shape(s, x), one)
	for _, test := range []struct {
		name string
		of   graph.Tensor
		want *tensor.Dense
		code status.Code
	}{
		{"const", one, tensor.Scalar[int32](1), status.OK},
		{"from a static shape", op.Sum(s, op.AddV2(s, ones, ones), axis), tensor.Scalar[int32](10000), status.OK},
		{"fed", op.Sum(s, x, axis), nil, status.OK},
		{"random", op.Sum(s, op.RandomShuffle(s, ones), axis), nil, status.OK},
		{"file", op.ReadFile(s, op.Const(s, "go.mod")), nil, status.OK},
		{"failing", op.Div(s, ones, axis), nil, status.InvalidArgument},
	} {
		got, err := session.Constant(t.Context(), test.of)
		if status.CodeOf(err) != test.code || (got == nil) != (test.want == nil) || got != nil && !cmp.Equal(got, test.want) {
			t.Errorf("%s: got %v, %v; want %v, %v", test.name, got, err, test.want, test.code)
		}
	}
}
