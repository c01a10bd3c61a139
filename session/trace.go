package session

import (
	"sync"
	"time"

	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A Step reports one execution of a step of a plan. After optimisation a step may stand for several operations; it
// has the name of the last, and an op of Weft's own. Its tensors are valid only during the observer's call.
type Step struct {
	Name, Op, Device string
	Start            time.Time
	Duration         time.Duration
	// Depth is the number of conditionals, loops and calls around the step. Their own steps include its time.
	Depth int
	// An input may have been overwritten by an output, and an output that nothing reads may be nil.
	Inputs, Outputs []*tensor.Dense
	// Attrs are the attributes of the step's op, which the observer must not change.
	Attrs opdef.Attrs
}

// A Trace is what a run's options ask of its backend. Each field may be nil.
type Trace struct {
	Options  *tfpb.RunOptions
	Metadata *tfpb.RunMetadata
	Observer func(*Step)
}

// observer returns the engine's hook for the trace, or nil.
func (t *Trace) observer() func(*exec.Event) {
	var record func(*exec.Event)
	if t.Metadata != nil && (t.Options == nil || t.Options.GetTraceLevel() != tfpb.RunOptions_NO_TRACE) {
		t.Metadata.StepStats = new(tfpb.StepStats)
		record = exec.Recorder(t.Metadata.StepStats)
	}
	if t.Observer == nil {
		return record
	}
	var mu sync.Mutex
	return func(e *exec.Event) {
		mu.Lock()
		defer mu.Unlock()
		if record != nil {
			record(e)
		}
		t.Observer((*Step)(e))
	}
}
