package caffe2_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func planWith(t *testing.T, step string) (*caffe2.Workspace, *caffe2pb.PlanDef) {
	t.Helper()
	const nets = `
		network { name: "a" op { type: "Add" input: ["a", "one"] output: "a" } }
		network { name: "b" op { type: "Add" input: ["b", "one"] output: "b" } }
		network { name: "test" op { type: "GT" input: ["a", "two"] output: "stop" } }
		network { name: "report" op { type: "Copy" input: "a" output: "b" } }
		network { name: "local" op { type: "Iter" output: "i" } op { type: "Cast" input: "i" output: "b" } }
		network { name: "bad" op { type: "Not" input: "one" output: "c" } }`
	w := workspaceWith(t, map[string]*tensor.Dense{"a": floats(0), "b": floats(0), "one": floats(1), "two": floats(2)})
	return w, must(caffe2.ParsePlan([]byte(nets + "execution_step {" + step + "}")))(t)
}

func TestPlans(t *testing.T) {
	for _, c := range []struct {
		step string
		a, b float32
	}{
		{`network: ["a", "b"]`, 1, 1},
		{`network: "a" num_iter: 0`, 0, 0},
		{`num_iter: 3 substep { network: "a" num_iter: 2 } substep { network: "b" }`, 6, 3},
		{`network: ["a", "test", "b"] should_stop_blob: "stop"`, 3, 2},
		{`network: ["a", "test", "b"] should_stop_blob: "stop" only_once: true`, 1, 1},
		{`concurrent_substeps: true num_iter: 2 substep { network: "a" num_iter: 3 } substep { network: "b" }`, 6, 2},
		{`num_concurrent_instances: 4 substep { create_workspace: true network: "local" num_iter: 1 }`, 0, 1},
		{`num_iter: 3 substep { create_workspace: true network: "local" num_iter: 2 }`, 0, 2},
		{`network: "a" num_iter: 5 report_net: "report" report_interval: 1000`, 5, 5},
		{`substep { network: "report" run_every_ms: 1 } substep { network: "a" num_iter: 50 }`, 50, 50},
	} {
		t.Run(c.step, func(t *testing.T) {
			w, plan := planWith(t, c.step)
			running := w.StartPlan(t.Context(), plan)
			check(t, running.Wait())
			same(t, []bool{running.Done(), running.Succeeded()}, []bool{true, true})
			holds(t, w, map[string]any{"a": floats(c.a), "b": floats(c.b)})
		})
	}
}

func TestBadPlans(t *testing.T) {
	const endless = `substep { network: "a" should_stop_blob: "never" }`
	for _, c := range []struct {
		step string
		code status.Code
		text string
	}{
		{`network: "absent"`, status.NotFound, "absent"},
		{`network: "a" substep {}`, status.InvalidArgument, "both substeps and nets"},
		{`network: "a" num_iter: 1 should_stop_blob: "stop"`, status.InvalidArgument, "num_iter"},
		{`network: "a" should_stop_blob: "one"`, status.InvalidArgument, "one bool"},
		{`concurrent_substeps: true substep { network: "bad" }` + endless, status.InvalidArgument, `net "bad"`},
		{`num_concurrent_instances: 1000 substep { num_concurrent_instances: 1000 substep {} }`,
			status.ResourceExhausted, "at once"},
		{strings.Repeat("substep {", 70) + strings.Repeat("}", 70), status.ResourceExhausted, "deep"},
	} {
		w, plan := planWith(t, c.step)
		fails(t, w.RunPlan(t.Context(), plan), c.code, c.text)
	}

	w, plan := planWith(t, endless)
	ctx, cancel := context.WithCancel(t.Context())
	running := w.StartPlan(ctx, plan)
	same(t, running.Done(), false)
	cancel()
	fails(t, running.Wait(), status.Cancelled, "")
	same(t, running.Succeeded(), false)
}
