package exec

import (
	"context"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/tensor"
)

// background is the goroutines on which a dataflow frame's blocking nodes wait. They share no counted memory with
// the frame: values cross in both directions as immutable tensors.
type background struct {
	ctx     context.Context
	cancel  context.CancelFunc
	done    chan outcome
	running int
}

type outcome struct {
	node    int
	outputs []*tensor.Dense
	dead    bool
	err     error
}

func (b *background) start(r *runner, work func(ctx context.Context) outcome) {
	if b.ctx == nil {
		b.ctx, b.cancel = context.WithCancel(r.Ctx)
		b.done = make(chan outcome, 8)
	}
	b.running++
	go func(ctx context.Context, done chan<- outcome) { done <- work(ctx) }(b.ctx, b.done)
}

// abandon cancels the goroutines and waits for them.
func (b *background) abandon() {
	if b.ctx == nil {
		return
	}
	b.cancel()
	for ; b.running > 0; b.running-- {
		<-b.done
	}
	*b = background{}
}

// detach starts a blocking node.
func (f *flowFrame) detach(r *runner, id int) error {
	s, call := f.plan.nodes[id].step, &f.nodes[id].call
	own := &invoke.Call{Info: call.Info, Ins: make([]*tensor.Dense, len(call.Ins)), Local: call.Local}
	for i, in := range call.Ins {
		var err error
		if own.Ins[i], err = invoke.Keep(in); err != nil {
			return s.label.Wrap(err)
		}
	}
	for range call.Outs {
		own.Outs = append(own.Outs, new(tensor.Dense))
	}
	child := r.fork()
	f.background.start(r, func(ctx context.Context) outcome {
		child.bind(ctx)
		outputs, err := child.executeDetached(s, own)
		call.Local = own.Local // The frame does not look at the node until the outcome arrives.
		return outcome{node: id, outputs: outputs, err: err}
	})
	return nil
}

func (r *runner) executeDetached(s *step, call *invoke.Call) (outputs []*tensor.Dense, err error) {
	mark := r.Mark()
	defer func() {
		if value := recover(); value != nil {
			r.Unwind(mark)
			err = s.label.Wrap(invoke.Recovered(value))
		}
		clearAll(call.Outs)
	}()
	if err := r.execute(s, call, mark); err != nil {
		return nil, err
	}
	outputs = make([]*tensor.Dense, len(call.Outs))
	for _, o := range s.used {
		if outputs[o], err = invoke.Keep(call.Outs[o]); err != nil {
			return nil, s.label.Wrap(err)
		}
	}
	return outputs, nil
}

// collectBackground finishes the blocking nodes that are done, after waiting for one if wait is set.
func (f *flowFrame) collectBackground(r *runner, wait bool) error {
	for b := &f.background; b.running > 0 && (wait || len(b.done) > 0); wait = false {
		select {
		case o := <-b.done:
			if b.running--; o.err != nil {
				return o.err
			}
			for i, value := range o.outputs {
				if value != nil {
					invoke.Share(f.nodes[o.node].call.Outs[i], value)
				}
			}
			f.finish(o.node, o.dead)
		case <-r.Ctx.Done():
			return r.Team.Err()
		}
	}
	return r.Team.Err()
}
