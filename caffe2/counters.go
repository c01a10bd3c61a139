package caffe2

import (
	"sync"
	"sync/atomic"
)

// The counters that every workspace keeps.
const (
	// CounterNetRuns counts runs of nets, and CounterNetFailures those of them that failed.
	CounterNetRuns     = "caffe2/net_runs"
	CounterNetFailures = "caffe2/net_failures"
	// CounterGraphs counts translations to a graph. If it keeps rising, the shapes of inputs vary too much to be cached.
	CounterGraphs = "caffe2/graphs"
)

// counters maps names to *atomic.Int64.
type counters struct{ sync.Map }

// Count adds to a counter, which starts at zero. A workspace shares its counters with its children.
func (w *Workspace) Count(name string, delta int64) {
	value, ok := w.counters.Load(name)
	if !ok {
		value, _ = w.counters.LoadOrStore(name, new(atomic.Int64))
	}
	value.(*atomic.Int64).Add(delta)
}

// Counters returns the counters that have been added to.
func (w *Workspace) Counters() map[string]int64 {
	values := map[string]int64{}
	for name, value := range w.counters.Range {
		values[name.(string)] = value.(*atomic.Int64).Load()
	}
	return values
}
