package profile

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// A Cost is what one step of a plan, or all the steps of one op, take in a run: the median time, and the mean of the rest.
type Cost struct {
	Name  string  `json:"name,omitempty"`
	Op    string  `json:"op"`
	Calls float64 `json:"calls"`
	// Time leaves out the steps inside a loop or conditional, which have costs of their own.
	Time time.Duration `json:"timeNs"`
	// Share is the fraction of the time of all steps.
	Share float64 `json:"share"`
	// FLOPs is known for products and convolutions, and is 0 for the rest.
	FLOPs  float64 `json:"flops"`
	Output string  `json:"output,omitempty"`

	times []time.Duration // one for each run that has ended
}

// GFLOPS returns the billions of floating-point operations in a second.
func (c *Cost) GFLOPS() float64 { return c.FLOPs / float64(max(c.Time, 1)) }

// A Profile is the steps of some runs.
type Profile struct {
	// Steps and Ops have the costliest first.
	Steps, Ops []*Cost

	trace []event
}

// An event is a span in Chrome's trace format, whose times are in microseconds.
type event struct {
	Name     string            `json:"name"`
	Category string            `json:"cat"`
	Phase    string            `json:"ph"`
	Start    float64           `json:"ts"`
	Duration float64           `json:"dur"`
	Process  int               `json:"pid"`
	Thread   int               `json:"tid"`
	Args     map[string]string `json:"args,omitempty"`
}

// maxEvents bounds a trace, since a loop can make any number of steps.
const maxEvents = 1 << 18

// A recorder adds up steps. It does little for each, because its time shows as gaps in the trace.
type recorder struct {
	steps  []*Cost
	byName map[[2]string]*Cost
	inner  []time.Duration // by depth, the time of the steps whose enclosing step has not ended
	spans  []span
}

type span struct {
	step     *Cost
	start    time.Time
	duration time.Duration
}

func (r *recorder) observe(s *session.Step) {
	c := r.byName[[2]string{s.Name, s.Op}]
	if c == nil {
		c = &Cost{Name: s.Name, Op: s.Op}
		if i := slices.IndexFunc(s.Outputs, func(t *tensor.Dense) bool { return t != nil }); i >= 0 {
			c.Output = s.Outputs[i].Spec().String()
		}
		r.byName[[2]string{s.Name, s.Op}], r.steps = c, append(r.steps, c)
	}
	for len(r.inner) < s.Depth+2 {
		r.inner = append(r.inner, 0)
	}
	c.Calls, c.FLOPs, c.Time = c.Calls+1, c.FLOPs+flops(s), c.Time+max(s.Duration-r.inner[s.Depth+1], 0)
	r.inner[s.Depth], r.inner[s.Depth+1] = r.inner[s.Depth]+s.Duration, 0
	if len(r.spans) < maxEvents {
		r.spans = append(r.spans, span{c, s.Start, s.Duration})
	}
}

func (r *recorder) endRun() {
	for _, c := range r.steps {
		c.times, c.Time = append(c.times, c.Time), 0
	}
}

// Record observes up to the given number of runs, and at least one, for about as long as limit.
func Record(ctx context.Context, run Runner, runs int, limit time.Duration) (*Profile, error) {
	r := &recorder{byName: map[[2]string]*Cost{}}
	var whole span
	done := 0
	for begun := time.Now(); done == 0 || done < runs && time.Since(begun) < limit; done++ {
		r.spans, whole.start = r.spans[:0], time.Now()
		if err := run(ctx, session.WithObserver(r.observe)); err != nil {
			return nil, err
		}
		whole.duration = time.Since(whole.start)
		r.endRun()
	}
	p := summarize(r.steps, done)
	whole.step = &Cost{Op: "run"}
	for _, s := range append([]span{whole}, r.spans...) {
		p.trace = append(p.trace, event{
			Name: s.step.Op, Category: "op", Phase: "X", Process: 1, Thread: 1,
			Start: float64(s.start.Sub(whole.start)) / 1e3, Duration: float64(s.duration) / 1e3,
			Args: map[string]string{"name": s.step.Name, "output": s.step.Output},
		})
	}
	return p, nil
}

// summarize turns the records of some runs into the costs of one, by step and by op.
func summarize(steps []*Cost, runs int) *Profile {
	p, byOp, total := &Profile{Steps: steps}, map[string]*Cost{}, time.Duration(0)
	for _, c := range steps {
		times := append(c.times, make([]time.Duration, runs-len(c.times))...) // The first runs may have skipped it.
		slices.Sort(times)
		c.Time, c.Calls, c.FLOPs = times[runs/2], c.Calls/float64(runs), c.FLOPs/float64(runs)
		op := byOp[c.Op]
		if op == nil {
			op = &Cost{Op: c.Op}
			byOp[c.Op], p.Ops = op, append(p.Ops, op)
		}
		op.Calls, op.FLOPs, op.Time, total = op.Calls+c.Calls, op.FLOPs+c.FLOPs, op.Time+c.Time, total+c.Time
	}
	for _, costs := range [][]*Cost{p.Steps, p.Ops} {
		slices.SortStableFunc(costs, func(a, b *Cost) int { return cmp.Compare(b.Time, a.Time) })
		for _, c := range costs {
			c.Share = float64(c.Time) / float64(max(total, 1))
		}
	}
	return p
}

// WriteTrace writes the last run in Chrome's trace format, which Perfetto opens.
func (p *Profile) WriteTrace(w io.Writer) error {
	// A viewer nests spans in the order in which they begin, but a loop is reported after its body.
	slices.SortStableFunc(p.trace, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.Duration, a.Duration))
	})
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": p.trace, "displayTimeUnit": "ns"})
}

// Times returns the time of each step by its name.
func (p *Profile) Times() map[string]time.Duration {
	times := map[string]time.Duration{}
	for _, c := range p.Steps {
		times[c.Name] += c.Time
	}
	return times
}
