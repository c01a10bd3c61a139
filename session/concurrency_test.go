package session_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// endless returns tensors that never finish: loops of both kinds, and a dequeue.
func endless(s *op.Scope) map[string]graph.Tensor {
	loop := func(s *op.Scope) graph.Tensor {
		return op.While(s, tensors{op.Const(s, float32(0))},
			func(s *op.Scope, v tensors) graph.Tensor { return op.Equal(s, v[0], v[0]) },
			func(s *op.Scope, v tensors) tensors { return tensors{op.Cos(s, v[0])} })[0]
	}
	types := []tensor.DType{tensor.Float32}
	return map[string]graph.Tensor{
		"While": loop(s), "frames": loop(s.WithSwitchMerge()), "dequeue": op.QueueDequeueV2(s, op.FIFOQueueV2(s, types), types)[0],
	}
}

func TestRunsStop(t *testing.T) {
	s := op.NewScope()
	one := op.Const(s, 1)
	for name, fetch := range endless(s) {
		t.Run(name, func(t *testing.T) {
			sess := open(t, s, session.WithTimeout(5*time.Millisecond))
			_, err := sess.Run(t.Context(), nil, tensors{fetch})
			expectError(t, err, status.DeadlineExceeded)

			sess = open(t, s)
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(5*time.Millisecond, cancel)
			_, err = sess.Run(ctx, nil, tensors{fetch})
			expectError(t, err, status.Cancelled)
			expect(t, sess, nil, one, tensor.Scalar[int32](1))

			time.AfterFunc(5*time.Millisecond, func() { _ = sess.Close() })
			_, err = sess.Run(context.Background(), nil, tensors{fetch})
			expectError(t, err, status.Cancelled)
			_, err = sess.Run(t.Context(), nil, tensors{one})
			expectError(t, err, status.Cancelled, "closed")
		})
	}
}

func TestDequeueAndEnqueueInOneRun(t *testing.T) {
	s := op.NewScope()
	types := []tensor.DType{tensor.Float32}
	queue, x := op.FIFOQueueV2(s, types), op.Placeholder(s, tensor.Float32)
	taken := op.QueueDequeueV2(s, queue, types)[0]
	put := op.QueueEnqueueV2(s, queue, tensors{op.Neg(s, x)})
	out, err := open(t, s).Run(t.Context(), session.Feeds{x: floats(3)}, tensors{taken}, session.Targets(put))
	if err != nil || !out[0].Equal(floats(-3)) {
		t.Fatalf("got %v, %v", out, err)
	}
}

// Readers must see a whole value of the variable, whatever writers, new operations and Close do meanwhile.
func TestSharedSession(t *testing.T) {
	s := op.NewScope()
	handle, read, value, assign := variable(s, "v")
	axis := op.Const(s, 0)
	spread := op.Sub(s, op.Max(s, read, axis), op.Min(s, read, axis))
	bump := op.AssignAddVariableOp(s, handle, op.OnesLike(s, read))
	sess := open(t, s)
	perform(t, sess, session.Feeds{value: floats(make([]float32, 10000)...)}, assign)
	var wg sync.WaitGroup
	for worker := range 64 {
		wg.Go(func() {
			for round := range 30 {
				fetch, options := spread, []session.RunOption(nil)
				switch {
				case worker == 0 && round == 29:
					_ = sess.Close()
				case worker%8 == 1:
					options = append(options, session.Targets(bump))
				case worker%8 == 2:
					fetch = op.Identity(s, spread)
				}
				out, err := sess.Run(t.Context(), nil, tensors{fetch}, options...)
				if !errors.Is(err, status.Cancelled) && (err != nil || !out[0].Equal(tensor.Scalar[float32](0))) {
					t.Errorf("got %v, %v", out, err)
				}
			}
		})
	}
	wg.Wait()
}
