package op_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tf"
	"github.com/weft/weft/tf/op"
)

func TestNamesDevicesAndDependencies(t *testing.T) {
	root := op.NewScope()
	first := op.NoOp(root)
	var got []string
	for _, s := range []*op.Scope{
		root.SubScope("a"), root.WithDevice("/device:CPU:0").SubScope("a").SubScope("a"),
		root.WithControlDependencies(first).SubScope("a"),
	} {
		got = append(got, strings.Join(strings.Fields(describe(op.NoOp(s))), " "))
	}
	if diff := cmp.Diff([]string{"a/NoOp", "a_1/a/NoOp /device:CPU:0", "a_2/NoOp NoOp"}, got); diff != "" {
		t.Error(diff)
	}
}

func describe(o *tf.Operation) string {
	text := o.Name() + " " + o.Device()
	for _, control := range o.Native().ControlInputs() {
		text += " " + control.Name()
	}
	return text
}

func TestListsAndSingleResultsKeepTheirOrder(t *testing.T) {
	s := op.NewScope()
	splits := []tf.Output{op.Placeholder(s.SubScope("a"), tf.Int64), op.Placeholder(s.SubScope("b"), tf.Int64)}
	list, last := op.RaggedGather(s, splits, op.Placeholder(s, tf.Float), op.Const(s, []int32{0}), 2)
	if err := s.Err(); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]int{0, 1, 2}, []int{list[0].Index, list[1].Index, last.Index}); diff != "" {
		t.Error(diff)
	}
}

func TestGradientsAreNamedAfterTheScope(t *testing.T) {
	s := op.NewScope()
	x := op.Placeholder(s, tf.Float)
	dx := op.Gradients(s.SubScope("train"), []tf.Output{op.Square(s, x)}, []tf.Output{x})
	if s.Err() != nil || !strings.HasPrefix(dx[0].Op.Name(), "train/Gradients/") {
		t.Errorf("got %v, %v", dx, s.Err())
	}
}

func TestTheFirstErrorStopsEveryScope(t *testing.T) {
	for name, c := range map[string]struct {
		mistake func(*op.Scope)
		want    status.Code
	}{
		"constant":  {func(s *op.Scope) { op.Const(s, 1) }, status.InvalidArgument},
		"nil value": {func(s *op.Scope) { op.Const(s, (*tf.Tensor)(nil)) }, status.InvalidArgument},
		"same name": {func(s *op.Scope) { op.NoOp(s); op.NoOp(s) }, status.InvalidArgument},
		"no input":  {func(s *op.Scope) { op.Unpack(s, tf.Output{}, 2) }, status.InvalidArgument},
		"gradients": {func(s *op.Scope) { op.Gradients(s.WithDevice("/cpu:0"), nil, nil) }, status.Unimplemented},
		"finalized": {func(s *op.Scope) { _, _ = s.Finalize() }, status.FailedPrecondition},
	} {
		root := op.NewScope()
		c.mistake(root.SubScope("sub"))
		later := op.Placeholder(root, tf.Float)
		if _, err := root.Finalize(); later.Op != nil || !errors.Is(err, c.want) {
			t.Errorf("%s: got %v and %v, want %v", name, later, err, c.want)
		}
	}
}
