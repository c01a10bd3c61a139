package op_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Package tests runs what the control-flow builders build, and compares graphs with TensorFlow's.

type tensors = []graph.Tensor

func TestNames(t *testing.T) {
	s := op.NewScope()
	op.NoOp(s.WithName("NoOp_1"))
	op.NoOp(s)
	op.NoOp(s)
	op.NoOp(s.SubScope("NoOp").SubScope("inner").WithName("x"))
	op.NoOp(op.NewScopeWithGraph(s.Graph()))
	var got []string
	for _, o := range s.Graph().Operations() {
		got = append(got, o.Name())
	}
	if diff := cmp.Diff([]string{"NoOp_1", "NoOp", "NoOp_2", "NoOp_3/inner/x", "NoOp_3"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestConcurrentConstructors(t *testing.T) {
	s := op.NewScope()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 50 {
				op.Neg(s, op.Const(s, 1))
			}
		})
	}
	wg.Wait()
	if g, err := s.Finalize(); err != nil || g.NumOperations() != 400 {
		t.Errorf("%d operations: %v", s.Graph().NumOperations(), err)
	}
}

func TestScopeSettings(t *testing.T) {
	s := op.NewScope()
	first := op.NoOp(s)
	inner := s.WithDevice("/job:a/cpu:0").WithControlDependencies(first).WithAttr("_mark", 1).WithDevice("CPU:1")
	a, b := op.NoOp(inner), op.NoOp(inner.WithDevice("").WithoutControlDependencies())
	got := fmt.Sprintf("%q %d %d; %q %d",
		a.Device(), len(a.ControlInputs()), a.Attrs().Int("_mark"), b.Device(), len(b.ControlInputs()))
	if want := `"/job:a/device:CPU:1" 1 1; "" 0`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestResultsFollowTheSignature(t *testing.T) {
	s := op.NewScope()
	indices, values, shapes := op.SparseSplit(s, op.Const(s, int64(0)), op.Const(s, [][]int64{{0}}),
		op.Const(s, []bool{true}), op.Const(s, []int64{4}), 2)
	if s.Err() != nil || indices[1].Index != 1 || values[0].Index != 2 || shapes[1].Index != 5 {
		t.Errorf("got %v, %v, %v: %v", indices, values, shapes, s.Err())
	}
}

func TestConst(t *testing.T) {
	type celsius float32
	matrix, _ := tensor.FromSlice([]int32{1, 2, 3, 4}, 2, 2)
	empty, _ := tensor.New(tensor.String, 0, 0)
	for _, c := range []struct {
		value any
		want  *tensor.Dense
	}{
		{7, tensor.Scalar[int32](7)},
		{0.5, tensor.Scalar(0.5)},
		{"text", tensor.Scalar("text")},
		{[]byte{1, 2}, tensor.Vector[uint8](1, 2)},
		{[]celsius{3}, tensor.Vector[float32](3)},
		{[]tensor.F16{tensor.NewF16(2)}, tensor.Vector(tensor.NewF16(2))},
		{[][]int{{1, 2}, {3, 4}}, matrix},
		{[2][2]int32{{1, 2}, {3, 4}}, matrix},
		{[][]string{}, empty},
		{matrix, matrix},
	} {
		got, err := op.Const(op.NewScope(), c.value).Constant()
		if err != nil || !got.Equal(c.want) {
			t.Errorf("Const(%#v) = %v, %v", c.value, got, err)
		}
	}
}

func TestFirstErrorNamesItsLine(t *testing.T) {
	type endless []endless
	one := func(s *op.Scope) tensors { return tensors{op.Const(s, 1)} }
	forever := func(s *op.Scope, _ tensors) graph.Tensor { return op.Const(s, true) }
	same := func(_ *op.Scope, v tensors) tensors { return v }
	for want, build := range map[string]func(s *op.Scope){
		"uneven":                 func(s *op.Scope) { op.Const(s, [][]int{{1}, {2, 3}}) },
		"cannot hold a Go":       func(s *op.Scope) { op.Const(s, []any{1}) },
		"nested more than":       func(s *op.Scope) { op.Const(s, endless{}) },
		"the value is nil":       func(s *op.Scope) { op.Const(s, nil) },
		"malformed device":       func(s *op.Scope) { s.WithDevice("cpu") },
		`the name "a b" must be`: func(s *op.Scope) { op.NoOp(s.WithName("a b")) },
		"must be int32":          func(s *op.Scope) { op.AddV2(s, op.Const(s, 1), op.Const(s, 1.0)) },
		`did you mean "message"`: func(s *op.Scope) {
			s.AddOperation(graph.OpSpec{Type: "PreventGradient", Attrs: map[string]any{"mesage": ""}})
		},
		"there are no branches": func(s *op.Scope) { op.Case(s, op.Const(s, 0)) },
		"but another returns [bool]": func(s *op.Scope) {
			_ = op.If(s, op.Const(s, true), one, func(s *op.Scope) tensors { return tensors{op.Const(s, true)} })[0]
		},
		"at least one variable": func(s *op.Scope) { op.While(s, nil, forever, same) },
		"must be a bool scalar": func(s *op.Scope) {
			_ = op.While(s, one(s), func(_ *op.Scope, v tensors) graph.Tensor { return v[0] }, same)[0]
		},
		"the body returns []": func(s *op.Scope) {
			_ = op.While(s, one(s), forever, func(*op.Scope, tensors) tensors { return nil })[0]
		},
		"LoopShapes can allow both": func(s *op.Scope) {
			_ = op.While(s, one(s), forever, func(s *op.Scope, v tensors) tensors { return tensors{op.Pack(s, v)} })[0]
		},
		"make it an argument": func(s *op.Scope) {
			outside := one(s)
			_ = op.Call(s, op.Function(s, "f", nil, func(*op.Scope, tensors) tensors { return outside }))
		},
	} {
		for _, s := range []*op.Scope{op.NewScope(), op.NewScope().WithSwitchMerge()} {
			build(s)
			operations := s.Graph().NumOperations()
			later := op.Neg(s, op.Const(s, 1))
			_, err := s.Finalize()
			if !errors.Is(err, status.InvalidArgument) || !strings.Contains(err.Error(), want) ||
				!strings.Contains(err.Error(), "at op_test.go:") {
				t.Errorf("got %v, want %s", err, want)
			}
			if later != (graph.Tensor{}) || s.Graph().NumOperations() != operations {
				t.Errorf("%s: a constructor went on after the error", want)
			}
		}
	}
}

// A program indexes the results of a builder before it looks at the error.
func TestBuildersKeepTheirLengthsAfterAnError(t *testing.T) {
	for _, s := range []*op.Scope{op.NewScope(), op.NewScope().WithSwitchMerge()} {
		bad := op.Const(s, nil)
		pair := func(s *op.Scope) tensors { return tensors{bad, op.Neg(s, bad)} }
		f := op.Function(s, "f", nil, func(s *op.Scope, _ tensors) tensors { return pair(s) })
		got := []int{
			len(op.If(s, bad, pair, pair)), len(op.Case(s, bad, pair, pair)), len(op.Split(s, bad, bad, 2)),
			len(op.While(s, pair(s), nil, nil)), len(op.For(s, bad, bad, bad, pair(s), nil)), len(op.Call(s, f)),
			len(op.IdentityN(s, pair(s))),
		}
		if diff := cmp.Diff([]int{2, 2, 2, 2, 2, 2, 2}, got); diff != "" {
			t.Error(diff)
		}
	}
}
