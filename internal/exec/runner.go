package exec

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Settings vary from run to run. The zero value is a plain run.
type Settings struct {
	// Observer is called after each step, and from several goroutines if some steps block.
	Observer func(*Event)
	// Rendezvous carries the values of Send and Recv. Without one they pair up within the run.
	Rendezvous Rendezvous
}

// An Event reports one execution of a step. Its tensors are valid only during the observer's call.
type Event struct {
	Name, Op, Device string
	Start            time.Time
	Duration         time.Duration
	// Depth is the number of conditionals, loops and calls around the step. Their own events include its time.
	Depth           int
	Inputs, Outputs []*tensor.Dense // an output that nothing reads may be nil
	Attrs           opdef.Attrs
}

// A runner is what one goroutine executes steps with.
type runner struct {
	invoke.Run // first, so that runnerOf can find the rest
	Settings
	engine *Engine
	depth  int
	ctx    *runContext
	step   invoke.Resources
	shard  *shard
}

// runnerOf returns the runner of a step. It is for the engine's own kernels, which only runners call.
func runnerOf(c *kernel.Call) *runner { return (*runner)(unsafe.Pointer(table.State(c).Run)) }

// execute runs a step whose inputs are in place. The caller recovers from panics, and unwinds to mark then.
func (r *runner) execute(s *step, call *invoke.Call, mark invoke.Mark) (err error) {
	call.Run = &r.Run
	if r.Observer == nil {
		err = s.run(table.Call(call))
	} else {
		err = r.observe(s, call)
	}
	if r.Mark() != mark {
		r.Unwind(mark)
	}
	if err != nil {
		return s.blame(err)
	}
	for _, o := range s.used {
		if !invoke.IsSet(call.Outs[o]) {
			return s.label.Wrap(status.Errorf(status.Internal, "the kernel did not set output %d", o))
		}
	}
	return r.Team.Err()
}

// blame names the step in its kernel's error.
func (s *step) blame(err error) error {
	if inner, ok := err.(nested); ok { //nolint:errorlint // Only a call's own result is nested.
		return inner.error
	}
	return s.label.Wrap(err)
}

func (r *runner) observe(s *step, call *invoke.Call) error {
	e := &Event{
		Name: s.label.Name, Op: s.label.Op, Device: s.label.Device, Depth: r.depth, Attrs: s.attrs, Start: time.Now(),
	}
	if err := s.run(table.Call(call)); err != nil {
		return err
	}
	e.Duration, e.Inputs, e.Outputs = time.Since(e.Start), call.Ins, make([]*tensor.Dense, len(call.Outs))
	for o, out := range call.Outs {
		if invoke.IsSet(out) {
			e.Outputs[o] = out
		}
	}
	r.Observer(e)
	return nil
}

// A runContext ends when the caller's context does or the engine closes. Most runs only poll Err, so the channel that
// joins the two, which costs allocations, is made when something first waits on it.
type runContext struct {
	context.Context
	engine *Engine

	mu     sync.Mutex
	joined context.Context
	stop   func()
}

func (c *runContext) Err() error {
	if c.engine.closed.Load() {
		return context.Canceled
	}
	return c.Context.Err()
}

func (c *runContext) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.joined == nil {
		joined, cancel := context.WithCancel(c.Context)
		unhook := context.AfterFunc(c.engine.lifetime, cancel)
		c.joined, c.stop = joined, func() { unhook(); cancel() }
	}
	return c.joined.Done()
}

// Value consults the joined context, so that package context can attach children to it without a goroutine each.
func (c *runContext) Value(key any) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.joined != nil {
		return c.joined.Value(key)
	}
	return c.Context.Value(key)
}

// begin binds the runner to a run.
func (r *runner) begin(ctx context.Context, settings *Settings) {
	if r.ctx == nil {
		r.ctx = &runContext{engine: r.engine}
	}
	r.ctx.Context, r.Step = ctx, &r.step
	r.bind(r.ctx)
	if settings != nil {
		r.Settings = *settings
	}
}

func (r *runner) bind(ctx context.Context) {
	r.Ctx, r.Arena.Ctx = ctx, ctx
	r.Team.Reset(ctx, r.engine.options.Threads)
}

// end drops all that the run left behind.
func (r *runner) end() {
	if r.ctx.joined != nil {
		r.ctx.stop()
		r.ctx = nil // Whatever waited on it may still hold it.
	} else {
		r.ctx.Context = context.Background()
	}
	if !r.step.Empty() {
		r.step.Reset()
	}
	r.Settings = Settings{}
	r.Arena.EndRun()
}

// fork returns a runner for a blocking step, which shares the run but none of its memory.
func (r *runner) fork() *runner {
	child := r.engine.newRunner()
	child.Settings, child.depth, child.Step = r.Settings, r.depth, r.Step
	return child
}
