package exec

import (
	"slices"
	"sync"

	"github.com/weft/weft/proto/tfpb"
)

// Recorder returns an observer that adds each step to stats.
func Recorder(stats *tfpb.StepStats) func(*Event) {
	var mu sync.Mutex
	return func(e *Event) {
		mu.Lock()
		defer mu.Unlock()
		record(stats, e)
	}
}

// maxStats bounds the steps recorded for a device, since a loop can make any number.
const maxStats = 1 << 18

func record(stats *tfpb.StepStats, s *Event) {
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
