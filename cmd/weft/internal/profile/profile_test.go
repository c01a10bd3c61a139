package profile

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

func TestPercentiles(t *testing.T) {
	var s samples
	for d := range time.Duration(200) {
		s.add(200 - d)
	}
	if diff := cmp.Diff(Latency{Min: 1, Mean: 100, P50: 100, P90: 180, P99: 198, Max: 200}, s.latency()); diff != "" {
		t.Error(diff)
	}
}

func TestMeasure(t *testing.T) {
	var calls atomic.Int64
	failure := errors.New("the 100th run fails")
	run := func(context.Context, ...session.RunOption) error {
		if calls.Add(1) == 100 {
			return failure
		}
		return nil
	}
	if m, err := Measure(t.Context(), run, &Load{Runs: 25, Callers: 4}); err != nil || m.Runs != 25 || calls.Load() != 25 {
		t.Errorf("got %+v, %v after %d calls", m, err, calls.Load())
	}
	if _, err := Measure(t.Context(), run, &Load{Duration: time.Hour, Callers: 2}); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestALoopIsNotChargedForItsBody(t *testing.T) {
	r := &recorder{byName: map[[2]string]*Cost{}}
	for _, s := range []session.Step{
		{Name: "body", Op: "Add", Depth: 1, Duration: 30}, {Name: "body", Op: "Add", Depth: 1, Duration: 40},
		{Name: "loop", Op: "While", Duration: 80}, {Name: "after", Op: "Add", Duration: 20},
	} {
		r.observe(&s)
	}
	r.endRun()
	want := []*Cost{{Op: "Add", Calls: 3, Time: 90, Share: 0.9}, {Op: "While", Calls: 1, Time: 10, Share: 0.1}}
	if diff := cmp.Diff(want, summarize(r.steps, 1).Ops, cmpopts.IgnoreUnexported(Cost{})); diff != "" {
		t.Error(diff)
	}
}

func TestFLOPs(t *testing.T) {
	for _, c := range []struct {
		op, layout string
		shapes     [][]int // of the inputs, then the output
		want       float64
	}{
		{"MatMul", "", [][]int{{5, 2}, {3, 5}, {2, 3}}, 2 * 2 * 3 * 5},
		{"BatchMatMulV2", "", [][]int{{7, 2, 5}, {5, 3}, {7, 2, 3}}, 2 * 7 * 2 * 3 * 5},
		{"Conv2D", "", [][]int{{1, 8, 8, 3}, {3, 3, 3, 4}, {1, 6, 6, 4}}, 2 * 36 * 4 * 27},
		{"_WeftDepthwise", "", [][]int{{1, 8, 8, 3}, {3, 3, 3, 2}, {1, 6, 6, 6}}, 2 * 36 * 6 * 9},
		{"Conv2DBackpropInput", "", [][]int{{4}, {3, 3, 3, 4}, {1, 6, 6, 4}, {1, 8, 8, 3}}, 2 * 36 * 4 * 27},
		{"_WeftAttention", "BSHD", [][]int{{1, 5, 2, 4}, {1, 7, 2, 4}, {1, 7, 2, 8}, {1, 5, 2, 8}}, 2 * 2 * 5 * 7 * (4 + 8)},
		{"AddV2", "", [][]int{{2}, {2}, {2}}, 0},
	} {
		s := &session.Step{Op: c.op}
		s.Attrs, _ = opdef.Values(map[string]any{"layout": c.layout})
		for _, dims := range c.shapes {
			value, _ := tensor.New(tensor.Float32, dims...)
			s.Inputs = append(s.Inputs, value)
		}
		s.Inputs, s.Outputs = s.Inputs[:len(c.shapes)-1], s.Inputs[len(c.shapes)-1:]
		if got := flops(s); got != c.want {
			t.Errorf("%s: got %v, want %v", c.op, got, c.want)
		}
	}
}
