package caffe2

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	maxStepDepth = 64
	// maxConcurrency bounds the goroutines of a plan, which multiply as steps nest.
	maxConcurrency = 1 << 14
	// maxInterval bounds a timer's milliseconds, so that they fit a duration.
	maxInterval = 1 << 40
)

// A plan is a checked PlanDef.
type plan struct {
	steps []*caffe2pb.ExecutionStep
	nets  map[string]*caffe2pb.NetDef
}

func newPlan(def *caffe2pb.PlanDef) (*plan, error) {
	p := &plan{steps: def.GetExecutionStep(), nets: map[string]*caffe2pb.NetDef{}}
	for _, net := range def.GetNetwork() {
		if p.nets[net.GetName()] != nil {
			return nil, status.Errorf(status.InvalidArgument, "the plan has two nets named %q", net.GetName())
		}
		p.nets[net.GetName()] = net
	}
	for _, step := range p.steps {
		if err := p.check(step, 0, 1); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// check takes the number of copies of the step's ancestors that can run at once.
func (p *plan) check(s *caffe2pb.ExecutionStep, depth, width int) error {
	if isConcurrent(s) {
		width *= min(len(s.GetSubstep())*max(int(s.GetNumConcurrentInstances()), 1), maxConcurrency+1)
	}
	problem := ""
	switch {
	case depth >= maxStepDepth || width > maxConcurrency:
		return status.Errorf(status.ResourceExhausted, "steps may nest %d deep, and run %d at once", maxStepDepth,
			maxConcurrency)
	case len(s.GetSubstep()) > 0 && len(s.GetNetwork()) > 0:
		problem = "has both substeps and nets"
	case s.GetCriteriaNetwork() != "":
		problem = "has a criteria_network, which should_stop_blob replaces"
	case s.GetShouldStopBlob() != "" && s.NumIter != nil:
		problem = "has both num_iter and should_stop_blob"
	case s.GetOnlyOnce() && s.GetShouldStopBlob() == "":
		problem = "has only_once without should_stop_blob"
	case s.GetReportNet() != "" && s.GetReportInterval() <= 0, s.GetRunEveryMs() < 0:
		problem = "needs a positive interval"
	}
	if problem != "" {
		return status.Errorf(status.InvalidArgument, "step %q %s", s.GetName(), problem)
	}
	for _, name := range append(slices.Clip(s.GetNetwork()), s.GetReportNet()) {
		if name != "" && p.nets[name] == nil {
			return status.Errorf(status.NotFound, "step %q runs net %q, which the plan does not have", s.GetName(), name)
		}
	}
	for _, sub := range s.GetSubstep() {
		if err := p.check(sub, depth+1, width); err != nil {
			return err
		}
	}
	return nil
}

func isConcurrent(s *caffe2pb.ExecutionStep) bool {
	return s.GetConcurrentSubsteps() || s.GetNumConcurrentInstances() > 1
}

// RunPlan runs the steps of a plan in order. Each net is created in the workspace when it first runs, over any other of
// its name. The first failure ends all the steps that run beside it.
func (w *Workspace) RunPlan(ctx context.Context, def *caffe2pb.PlanDef) error {
	p, err := newPlan(def)
	if err != nil {
		return err
	}
	return p.run(ctx, w)
}

func (p *plan) run(ctx context.Context, w *Workspace) error {
	e := &execution{plan: p, workspace: w}
	for _, step := range p.steps {
		if err := e.step(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// An execution is the part of a plan's run that shares a workspace.
type execution struct {
	*plan
	workspace *Workspace
	// created maps a net's name to a function that creates it once.
	created sync.Map
}

func (e *execution) net(ctx context.Context, name string) error {
	create, ok := e.created.Load(name)
	if !ok {
		create, _ = e.created.LoadOrStore(name, sync.OnceValues(func() (*Net, error) {
			return e.workspace.CreateNet(e.nets[name], true)
		}))
	}
	n, err := create.(func() (*Net, error))()
	if err != nil {
		return err
	}
	return n.Run(ctx)
}

type task func(context.Context) error

// together runs tasks concurrently, and returns the first error.
func together(ctx context.Context, tasks []task) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group sync.WaitGroup
	var once sync.Once
	var first error
	for _, run := range tasks {
		group.Go(func() {
			if err := run(ctx); err != nil {
				once.Do(func() { first = err })
				cancel()
			}
		})
	}
	group.Wait()
	return first
}

// every runs a task on a timer until done is closed, and then once more.
func every(milliseconds int64, done <-chan struct{}, run task) task {
	return func(ctx context.Context) error {
		ticker := time.NewTicker(time.Duration(min(milliseconds, maxInterval)) * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return status.Convert(ctx.Err())
			case <-done:
				return run(ctx)
			case <-ticker.C:
				if err := run(ctx); err != nil {
					return err
				}
			}
		}
	}
}

func (e *execution) step(ctx context.Context, s *caffe2pb.ExecutionStep) error {
	if s.GetCreateWorkspace() {
		e = &execution{plan: e.plan, workspace: e.workspace.NewChild()}
	}
	var body, reporters []task
	done := make(chan struct{})
	if name := s.GetReportNet(); name != "" {
		report := func(ctx context.Context) error { return e.net(ctx, name) }
		reporters = append(reporters, every(1000*int64(s.GetReportInterval()), done, report))
	}
	for _, name := range s.GetNetwork() {
		body = append(body, func(ctx context.Context) error { return e.net(ctx, name) })
	}
	for _, sub := range s.GetSubstep() {
		run := func(ctx context.Context) error { return e.step(ctx, sub) }
		if sub.GetRunEveryMs() > 0 {
			reporters = append(reporters, every(sub.GetRunEveryMs(), done, run))
		} else {
			body = append(body, run)
		}
	}
	if isConcurrent(s) && len(s.GetSubstep()) > 0 {
		all := slices.Repeat(body, max(int(s.GetNumConcurrentInstances()), 1))
		body = []task{func(ctx context.Context) error { return together(ctx, all) }}
	}
	if len(reporters) == 0 {
		return status.Wrapf(e.loop(ctx, s, body), "step %q", s.GetName())
	}
	return status.Wrapf(together(ctx, append(reporters, func(ctx context.Context) error {
		err := e.loop(ctx, s, body)
		if err == nil {
			close(done)
		}
		return err
	})), "step %q", s.GetName())
}

// loop repeats the body of a step, and checks the stop blob after each part of it.
func (e *execution) loop(ctx context.Context, s *caffe2pb.ExecutionStep, body []task) error {
	times, endless := int64(1), s.GetShouldStopBlob() != "" && !s.GetOnlyOnce()
	if s != nil && s.NumIter != nil {
		times = s.GetNumIter()
	}
	for ; len(body) > 0 && (endless || times > 0); times-- {
		for _, run := range body {
			if err := ctx.Err(); err != nil {
				return status.Convert(err)
			}
			if err := run(ctx); err != nil {
				return err
			}
			if stop, err := e.shouldStop(s.GetShouldStopBlob()); stop || err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *execution) shouldStop(blob string) (bool, error) {
	value, _ := e.workspace.find(blob)
	if blob == "" || value == nil {
		return false, nil
	}
	if t, ok := value.(*tensor.Dense); ok && t.DType() == tensor.Bool && t.Len() == 1 {
		return tensor.MustData[bool](t)[0], nil
	}
	return false, status.Errorf(status.InvalidArgument, "stop blob %q must hold one bool", blob)
}

// A BackgroundPlan is a plan that runs on a goroutine of its own.
type BackgroundPlan struct {
	done chan struct{}
	err  error
}

// StartPlan runs a copy of a plan in the background, until it is finished or ctx ends.
func (w *Workspace) StartPlan(ctx context.Context, def *caffe2pb.PlanDef) *BackgroundPlan {
	b := &BackgroundPlan{done: make(chan struct{})}
	def = proto.CloneOf(def)
	go func() {
		defer close(b.done)
		b.err = w.RunPlan(ctx, def)
	}()
	return b
}

// Done reports whether the plan has ended.
func (b *BackgroundPlan) Done() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// Succeeded reports whether the plan has ended without an error.
func (b *BackgroundPlan) Succeeded() bool { return b.Done() && b.err == nil }

// Wait returns the plan's error, once it has ended.
func (b *BackgroundPlan) Wait() error {
	<-b.done
	return b.err
}
