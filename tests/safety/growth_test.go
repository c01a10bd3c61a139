package safety_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// greedy has graphs of a few operations that would use all the memory there is.
func greedy() map[string]func(*op.Scope) graph.Tensor {
	type edge = graph.Tensor
	floats := []tensor.DType{tensor.Float32}
	one := func(s *op.Scope) edge { return op.Const(s, float32(1)) }
	// repeat does something for its effect, without end.
	repeat := func(s *op.Scope, effect func(s *op.Scope, i edge) *graph.Operation) edge {
		return forever(s, one(s), func(s *op.Scope, i, x edge) edge {
			return op.Identity(s.WithControlDependencies(effect(s, i)), x)
		})
	}
	return map[string]func(*op.Scope) edge{
		"constant": func(s *op.Scope) edge { return op.Fill(s, op.Const(s, []int32{1 << 20, 1 << 20}), one(s)) },
		"text": func(s *op.Scope) edge {
			return forever(s, op.Const(s, "ab"), func(s *op.Scope, _, text edge) edge { return op.Add(s, text, text) })
		},
		"list": func(s *op.Scope) edge {
			empty := op.EmptyTensorList(s, op.Const(s, -1), op.Const(s, -1), tensor.Float32)
			return forever(s, empty, func(s *op.Scope, _, list edge) edge { return op.TensorListPushBack(s, list, one(s)) })
		},
		"map": func(s *op.Scope) edge {
			return forever(s, op.EmptyTensorMap(s), func(s *op.Scope, i, m edge) edge { return op.TensorMapInsert(s, m, i, i) })
		},
		"shared optionals": func(s *op.Scope) edge {
			nest := op.OptionalFromValue(s, tensors{one(s)})
			for range 100 {
				nest = op.OptionalFromValue(s, tensors{nest, nest})
			}
			return op.ZerosLike(s, nest)
		},
		"stack": func(s *op.Scope) edge {
			stack := op.StackV2(s, op.Const(s, -1), tensor.Float32)
			return repeat(s, func(s *op.Scope, _ edge) *graph.Operation { return op.StackPushV2(s, stack, one(s)).Op })
		},
		"array": func(s *op.Scope) edge {
			array, flow := op.TensorArrayV3(s, op.Const(s, 0), tensor.Float32, op.TensorArrayV3DynamicSize(true))
			return forever(s, flow, func(s *op.Scope, i, flow edge) edge { return op.TensorArrayWriteV3(s, array, i, one(s), flow) })
		},
		"queue": func(s *op.Scope) edge {
			queue := op.FIFOQueueV2(s, floats)
			return repeat(s, func(s *op.Scope, _ edge) *graph.Operation { return op.QueueEnqueueV2(s, queue, tensors{one(s)}) })
		},
		"table": func(s *op.Scope) edge {
			table := op.MutableHashTableV2(s, tensor.Int32, tensor.Int32)
			return repeat(s, func(s *op.Scope, i edge) *graph.Operation { return op.LookupTableInsertV2(s, table, i, i) })
		},
		"stage": func(s *op.Scope) edge {
			return repeat(s, func(s *op.Scope, _ edge) *graph.Operation { return op.Stage(s, tensors{one(s)}) })
		},
	}
}

func TestGreedyGraphsStopAtTheBudget(t *testing.T) {
	const room = 8 << 20
	for name, build := range greedy() {
		t.Run(name, func(t *testing.T) {
			s := op.NewScope()
			fetch, modest := build(s), op.Range(s, op.Const(s, 0), op.Const(s, 100), op.Const(s, 1))
			sess := open(t, s)
			limitMemory(t, room)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go cancelPast(ctx, cancel, 64*room)
			if _, err := sess.Run(ctx, nil, tensors{fetch}); !errors.Is(err, status.ResourceExhausted) {
				t.Fatalf("got %v, want ResourceExhausted", err)
			}
			if err := sess.Reset(ctx); err != nil {
				t.Fatal(err)
			}
			if out, err := sess.Run(ctx, nil, tensors{modest}); err != nil || out[0].Len() != 100 {
				t.Errorf("the next run gave %v, %v", out, err)
			}
		})
	}
}

func TestFoldingAChainHoldsOneLink(t *testing.T) {
	s := op.NewScope()
	one := op.Const(s, float32(1))
	y := op.Fill(s, op.Const(s, []int32{1 << 16}), one)
	for range 400 {
		y = op.AddV2(s, y, one)
	}
	g := must(s.Finalize())
	limitMemory(t, 16<<20)
	folded := must(session.Optimize(t.Context(), g, session.Signature{Fetches: tensors{y}}, "fold"))
	if n := len(folded.GetNode()); n > 2 {
		t.Errorf("%d nodes are left", n)
	}
}

// Each input is read only once all have been assigned, which must not take an edge for each pair of them.
func TestManyRefInputs(t *testing.T) {
	const n = 5000
	s := op.NewScope()
	one, assigned := op.Const(s, 1), make(tensors, n)
	for i := range assigned {
		assigned[i] = op.Assign(s, op.VariableV2(s, tensor.ShapeOf(), tensor.Int32), one)
	}
	sum, _ := op.Merge(s, tensors{op.AddN(s, assigned)})
	sess := open(t, s)
	before := liveBytes()
	if got := must(sess.Run(t.Context(), nil, tensors{sum}))[0].At(0); got != int32(n) {
		t.Errorf("got %v, want %d", got, n)
	}
	if held := liveBytes() - before; held > n*8<<10 {
		t.Errorf("the plan holds %d bytes", held)
	}
}

// cancelPast makes a test whose budget fails to hold fail too, and spares the machine.
func cancelPast(ctx context.Context, cancel func(), bytes uint64) {
	for stats := new(runtime.MemStats); ctx.Err() == nil && stats.HeapAlloc < bytes; runtime.ReadMemStats(stats) {
		time.Sleep(50 * time.Millisecond)
	}
	cancel()
}

func TestRunsLeaveNothingBehind(t *testing.T) {
	s := op.NewScope()
	text, types := op.Placeholder(s, tensor.String), []tensor.DType{tensor.Float32}
	number, queue := op.StringToNumber(s, text), op.FIFOQueueV2(s, types)
	variable := op.VarHandleOp(s, tensor.Float32, tensor.Shape{})
	assign := op.AssignVariableOp(s, variable, number)
	read := op.ReadVariableOp(s.WithControlDependencies(assign), variable, tensor.Float32)
	put := op.QueueEnqueueV2(s, queue, tensors{read})
	fetches := tensors{op.AsString(s, op.QueueDequeueV2(s, queue, types)[0])}
	sess := open(t, s)

	// The runs differ in shape, and some fail or are cancelled.
	run := func(n int) {
		for i := range n {
			ctx, cancel := context.WithCancel(t.Context())
			feed, want := make([]string, 1+i%37), status.OK
			for j := range feed {
				feed[j] = strconv.Itoa(i)
			}
			switch i % 11 {
			case 0:
				feed[0], want = "not a number", status.InvalidArgument
			case 1:
				cancel()
				want = status.Cancelled
			}
			_, err := sess.Run(ctx, session.Feeds{text: tensor.Vector(feed...)}, fetches, session.Targets(put))
			if cancel(); status.CodeOf(err) != want {
				t.Fatalf("run %d: got %v, want %v", i, err, want)
			}
		}
	}
	run(2000)
	bytes, goroutines := liveBytes(), runtime.NumGoroutine()
	run(*count)
	bytes, goroutines = liveBytes()-bytes, runtime.NumGoroutine()-goroutines
	if t.Logf("%d runs added %d bytes and %d goroutines", *count, bytes, goroutines); bytes > 256<<10 || goroutines > 4 {
		t.Fail()
	}
}
