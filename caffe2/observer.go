package caffe2

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/proto/caffe2pb"
)

// An Observer is told of each run of the nets to which it is attached, on the goroutine of that run. It must be
// comparable, as a pointer is.
type Observer interface {
	NetRan(net *Net, elapsed time.Duration, err error)
}

// An OperatorObserver is also told of each operator that succeeds. While one is attached, a net runs its operators one
// at a time, with nothing fused.
type OperatorObserver interface {
	Observer
	// OperatorRan must not change def.
	OperatorRan(position int, def *caffe2pb.OperatorDef, elapsed time.Duration)
}

// Attach adds an observer, from the next run on.
func (n *Net) Attach(o Observer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observers = append(slices.Clip(n.observers), o)
}

// Detach removes an observer, and reports whether it was attached.
func (n *Net) Detach(o Observer) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.Index(n.observers, o)
	if i >= 0 {
		n.observers = slices.Concat(n.observers[:i], n.observers[i+1:])
	}
	return i >= 0
}

// NumObservers returns how many observers are attached.
func (n *Net) NumObservers() int { return len(n.attached()) }

func (n *Net) attached() []Observer {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.observers
}

func (n *Net) runObserved(ctx context.Context, observers []Observer) error {
	var detailed []OperatorObserver
	var each timer
	for _, o := range observers {
		if o, ok := o.(OperatorObserver); ok {
			detailed = append(detailed, o)
		}
	}
	if len(detailed) > 0 {
		each = func(position int, elapsed time.Duration) {
			for _, o := range detailed {
				o.OperatorRan(position, n.program.steps[position].def, elapsed)
			}
		}
	}
	begun := time.Now()
	err := n.program.run(ctx, n.workspace, each)
	elapsed := time.Since(begun)
	for _, o := range observers {
		o.NetRan(n, elapsed, err)
	}
	return err
}

// A Timing is the total time of a number of runs.
type Timing struct {
	Runs  int
	Total time.Duration
}

// Mean returns the time of one run, or zero if there was none.
func (t Timing) Mean() time.Duration { return t.Total / time.Duration(max(t.Runs, 1)) }

func (t *Timing) add(elapsed time.Duration) { t.Runs, t.Total = t.Runs+1, t.Total+elapsed }

// A TimeObserver times the runs of a net that succeed. The zero value is ready.
type TimeObserver struct {
	mu     sync.Mutex
	timing Timing
}

// NetRan implements [Observer].
func (o *TimeObserver) NetRan(_ *Net, elapsed time.Duration, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		o.timing.add(elapsed)
	}
}

// Timing returns the time of the runs so far.
func (o *TimeObserver) Timing() Timing {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.timing
}

// An OperatorTiming is the time of one operator of a net.
type OperatorTiming struct {
	Type string
	Timing
}

// A ProfileObserver times one net and each of its operators. The zero value is ready.
type ProfileObserver struct {
	TimeObserver
	operators []OperatorTiming
}

// OperatorRan implements [OperatorObserver].
func (o *ProfileObserver) OperatorRan(position int, def *caffe2pb.OperatorDef, elapsed time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.operators) <= position {
		o.operators = append(o.operators, OperatorTiming{})
	}
	o.operators[position].Type = def.GetType()
	o.operators[position].add(elapsed)
}

// Operators returns the time of each operator, by position.
func (o *ProfileObserver) Operators() []OperatorTiming {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.operators)
}

// A RunCountObserver counts the runs of nets. The zero value is ready.
type RunCountObserver struct {
	mu           sync.Mutex
	runs, failed int
}

// NetRan implements [Observer].
func (o *RunCountObserver) NetRan(_ *Net, _ time.Duration, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.runs++; err != nil {
		o.failed++
	}
}

// Counts returns the number of runs, and how many of them failed.
func (o *RunCountObserver) Counts() (runs, failed int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.runs, o.failed
}

// A Benchmark is the result of [Net.Benchmark].
type Benchmark struct {
	Net Timing
	// Operators is by position. Its times add up to more than the net's, because nothing is fused.
	Operators []OperatorTiming
}

// Benchmark runs the net warmUp times, and then times a number of runs. With byOperator it does both again, timing each
// operator. The attached observers see none of these runs.
func (n *Net) Benchmark(ctx context.Context, warmUp, runs int, byOperator bool) (Benchmark, error) {
	measure := func(discarded, kept Observer) error {
		for i := range max(warmUp, 0) + runs {
			observer := kept
			if i < warmUp {
				observer = discarded
			}
			if err := n.runObserved(ctx, []Observer{observer}); err != nil {
				return err
			}
		}
		return nil
	}
	var whole TimeObserver
	var parts ProfileObserver
	err := measure(&TimeObserver{}, &whole)
	if err == nil && byOperator {
		err = measure(&ProfileObserver{}, &parts)
	}
	return Benchmark{whole.Timing(), parts.Operators()}, err
}
