package safety_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A lengthy is work on a square matrix that takes far longer than reading it.
type lengthy func(s *op.Scope, x graph.Tensor) graph.Tensor

func lengthyWork() map[string]lengthy {
	type edge = graph.Tensor
	ones := []int64{1, 1, 1, 1}
	as := func(s *op.Scope, x edge, dims ...int32) edge { return op.Reshape(s, x, op.Const(s, dims)) }
	image := func(s *op.Scope, x edge) edge {
		return op.ExpandDims(s, op.ExpandDims(s, x, op.Const(s, 0)), op.Const(s, 3))
	}
	first := func(a, _ edge) edge { return a }
	return map[string]lengthy{
		"loop": func(s *op.Scope, x edge) edge { return forever(s, x, func(_ *op.Scope, _, x edge) edge { return x }) },
		"frames": func(s *op.Scope, x edge) edge {
			return forever(s.WithSwitchMerge(), x, func(_ *op.Scope, _, x edge) edge { return x })
		},
		"queue": func(s *op.Scope, _ edge) edge {
			types := []tensor.DType{tensor.Float32}
			return op.QueueDequeueV2(s, op.FIFOQueueV2(s, types), types)[0]
		},
		"MatMul":        func(s *op.Scope, x edge) edge { return op.MatMul(s, x, x) },
		"MatMul int32":  func(s *op.Scope, x edge) edge { x = op.Cast(s, x, tensor.Int32); return op.MatMul(s, x, x) },
		"MatMul double": func(s *op.Scope, x edge) edge { x = op.Cast(s, x, tensor.Float64); return op.MatMul(s, x, x) },
		"Conv2D": func(s *op.Scope, x edge) edge {
			return op.Conv2D(s, as(s, x, 1, 64, -1, 64), as(s, x, 64, -1, 64, 64), ones, "SAME")
		},
		"DepthwiseConv2dNative": func(s *op.Scope, x edge) edge {
			return op.DepthwiseConv2dNative(s, as(s, x, 1, 1024, -1, 16), as(s, x, 1024, -1, 16, 1), ones, "SAME")
		},
		"MaxPool": func(s *op.Scope, x edge) edge {
			return op.MaxPool(s, image(s, x), []int64{1, 999, 999, 1}, ones, "SAME")
		},
		"AvgPool": func(s *op.Scope, x edge) edge {
			return op.AvgPool(s, image(s, x), []int64{1, 999, 999, 1}, ones, "SAME")
		},
		"Dilation2D": func(s *op.Scope, x edge) edge {
			return op.Dilation2D(s, image(s, x), op.ExpandDims(s, x, op.Const(s, 2)), ones, ones, "SAME")
		},
		"LRN":              func(s *op.Scope, x edge) edge { return op.LRN(s, as(s, x, 1, 1, 1, -1), op.LRNDepthRadius(1<<20)) },
		"MatrixInverse":    func(s *op.Scope, x edge) edge { return op.MatrixInverse(s, x) },
		"Qr":               func(s *op.Scope, x edge) edge { return first(op.Qr(s, x)) },
		"Svd":              func(s *op.Scope, x edge) edge { values, _, _ := op.Svd(s, x); return values },
		"Eig":              func(s *op.Scope, x edge) edge { return first(op.Eig(s, x, tensor.Complex64)) },
		"SelfAdjointEigV2": func(s *op.Scope, x edge) edge { return first(op.SelfAdjointEigV2(s, x)) },
		"TopKV2":           func(s *op.Scope, x edge) edge { return first(op.TopKV2(s, as(s, x, -1), op.Size(s, x))) },
		"Unique":           func(s *op.Scope, x edge) edge { return first(op.Unique(s, as(s, x, -1))) },
		"AsString":         func(s *op.Scope, x edge) edge { return op.AsString(s, x) },
		"FFT":              func(s *op.Scope, x edge) edge { return op.FFT(s, op.Cast(s, as(s, x, -1), tensor.Complex64)) },
		"RaggedRange": func(s *op.Scope, x edge) edge {
			_, values := op.RaggedRange(s, op.Const(s, 0), op.Mul(s, op.Size(s, x), op.Const(s, 16)), op.Const(s, 1))
			return values
		},
		"NonMaxSuppression": func(s *op.Scope, x edge) edge {
			scores := op.Sum(s, as(s, x, -1, 4), op.Const(s, 1))
			return op.NonMaxSuppression(s, as(s, x, -1, 4), scores, op.Size(s, x), op.NonMaxSuppressionIouThreshold(1))
		},
	}
}

// interrupter returns a function that starts the work, lets its deadline pass, and returns how late it then stopped.
func (work lengthy) interrupter(t testing.TB, side int) func(after time.Duration) time.Duration {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	fetch := work(s, x)
	sess, matrix := open(t, s), must(tensor.New(tensor.Float32, side, side))
	for i := range matrix.Len() {
		tensor.MustData[float32](matrix)[i] = rand.Float32()
	}
	return func(after time.Duration) time.Duration {
		ctx, cancel := context.WithTimeout(t.Context(), after)
		defer cancel()
		var err error
		for err == nil { // A fast machine may finish in time.
			_, err = sess.Run(ctx, session.Feeds{x: matrix}, tensors{fetch})
		}
		if !errors.Is(err, status.DeadlineExceeded) {
			t.Fatalf("got %v, want DeadlineExceeded", err)
		}
		deadline, _ := ctx.Deadline()
		return time.Since(deadline)
	}
}

func TestLengthyWorkStops(t *testing.T) {
	for name, work := range lengthyWork() {
		t.Run(name, func(t *testing.T) { work.interrupter(t, 512)(10 * time.Millisecond) })
	}
}

// BenchmarkCancellation reports the longest time that a run took to return after its deadline.
func BenchmarkCancellation(b *testing.B) {
	for name, work := range lengthyWork() {
		b.Run(name, func(b *testing.B) {
			interrupt, worst := work.interrupter(b, 4096), time.Duration(0)
			for i := 0; b.Loop(); i++ {
				worst = max(worst, interrupt(time.Duration(1+i%4)*40*time.Millisecond))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(worst.Seconds()*1000, "ms-late")
		})
	}
}
