package session

import (
	"slices"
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
	var stats *tfpb.StepStats
	if t.Metadata != nil && (t.Options == nil || t.Options.GetTraceLevel() != tfpb.RunOptions_NO_TRACE) {
		stats = new(tfpb.StepStats)
		t.Metadata.StepStats = stats
	}
	if stats == nil && t.Observer == nil {
		return nil
	}
	var mu sync.Mutex
	return func(e *exec.Event) {
		mu.Lock()
		defer mu.Unlock()
		if stats != nil {
			record(stats, (*Step)(e))
		}
		if t.Observer != nil {
			t.Observer((*Step)(e))
		}
	}
}

// maxStats bounds the steps recorded for a device, since a loop can make any number.
const maxStats = 1 << 18

func record(stats *tfpb.StepStats, s *Step) {
	at := slices.IndexFunc(stats.DevStats, func(d *tfpb.DeviceStepStats) bool { return d.GetDevice() == s.Device })
	if at < 0 {
		at, stats.DevStats = len(stats.DevStats), append(stats.DevStats, &tfpb.DeviceStepStats{Device: s.Device})
	}
	onDevice := stats.DevStats[at]
	if len(onDevice.NodeStats) == maxStats {
		return
	}
	node := &tfpb.NodeExecStats{
		NodeName: s.Name, TimelineLabel: s.Name + " = " + s.Op + "()",
		AllStartMicros: s.Start.UnixMicro(), AllStartNanos: s.Start.UnixNano(),
		ScheduledMicros: s.Start.UnixMicro(), ScheduledNanos: s.Start.UnixNano(),
		OpEndRelMicros: s.Duration.Microseconds(), OpEndRelNanos: s.Duration.Nanoseconds(),
		AllEndRelMicros: s.Duration.Microseconds(), AllEndRelNanos: s.Duration.Nanoseconds(),
	}
	for slot, out := range s.Outputs {
		if out != nil {
			node.Output = append(node.Output, &tfpb.NodeOutput{Slot: int32(slot), TensorDescription: &tfpb.TensorDescription{
				Dtype: tfpb.DataType(out.DType()), Shape: out.Shape().Proto(),
				AllocationDescription: &tfpb.AllocationDescription{RequestedBytes: int64(out.Len() * out.DType().Size())},
			}})
		}
	}
	onDevice.NodeStats = append(onDevice.NodeStats, node)
}
