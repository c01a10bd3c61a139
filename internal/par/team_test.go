package par

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft/status"
)

func useProcs(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func checkCover(t *testing.T, team *Team, n, cost int) {
	seen := make([]int, n)
	inUse := make([]atomic.Bool, team.Workers())
	err := team.For(n, cost, Func(func(worker, lo, hi int) {
		if inUse[worker].Swap(true) {
			t.Errorf("worker %d runs twice at once", worker)
		}
		for i := lo; i < hi; i++ {
			seen[i]++
		}
		runtime.Gosched()
		inUse[worker].Store(false)
	}))
	if err != nil {
		t.Error(err)
	}
	for i, count := range seen {
		if count != 1 {
			t.Errorf("For(%d, %d) ran item %d %d times", n, cost, i, count)
			return
		}
	}
}

func TestConcurrentTeamsRunEachItemOnce(t *testing.T) {
	useProcs(t, 6)
	var wg sync.WaitGroup
	for _, limit := range []int{0, 1, 2, 100} {
		wg.Go(func() {
			var team Team
			for range 5 {
				team.Reset(t.Context(), limit)
				for _, n := range []int{0, 1, 2, 7, 100, 10007} {
					for _, cost := range []int{-1, 1, 300, 1 << 30} {
						checkCover(t, &team, n, min(cost, 1<<30/(n+1)/8))
					}
				}
			}
		})
	}
	wg.Wait()
}

func TestWorkersHelp(t *testing.T) {
	useProcs(t, 2)
	var team Team
	for range 3 {
		// The loop ends only if both items run at once. The sleeps make the caller, then the worker, park.
		var both sync.WaitGroup
		both.Add(2)
		err := team.For(2, maxChunk, Func(func(worker, _, _ int) {
			both.Done()
			both.Wait()
			time.Sleep(time.Duration(worker) * 4 * callerSpin)
		}))
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(4 * workerSpin)
	}
}

func TestNestedLoops(t *testing.T) {
	var team Team
	var sum atomic.Int64
	err := team.For(8, maxChunk, Func(func(_, lo, hi int) {
		for range hi - lo {
			if err := team.For(10, maxChunk, Func(func(_, lo, hi int) { sum.Add(int64(hi - lo)) })); err != nil {
				t.Error(err)
			}
		}
	}))
	if err != nil || sum.Load() != 80 {
		t.Errorf("ran %d items with error %v, want 80", sum.Load(), err)
	}
}

func TestFailuresStopTheLoop(t *testing.T) {
	for _, limit := range []int{1, 2} {
		ctx, cancel := context.WithCancel(t.Context())
		for want, body := range map[status.Code]func(){
			status.CodeOf(status.Convert(context.Canceled)): cancel,
			status.Internal: func() { panic("broken") },
		} {
			var team Team
			if team.Reset(ctx, limit); want == status.Internal {
				team.Reset(t.Context(), limit)
			}
			var ran atomic.Int64
			err := team.For(1000, maxChunk, Func(func(_, lo, hi int) { ran.Add(int64(hi - lo)); body() }))
			if !errors.Is(err, want) || ran.Load() > 2 {
				t.Errorf("limit %d: ran %d items with error %v, want at most 2 and %v", limit, ran.Load(), err, want)
			}
			team.Reset(t.Context(), limit)
			checkCover(t, &team, 100, maxChunk)
		}
	}
}

func BenchmarkHandOver(b *testing.B) {
	var team Team
	task := Func(func(_, _, _ int) {
		for start := time.Now(); time.Since(start) < 2*time.Microsecond; {
			pause()
		}
	})
	b.ReportAllocs()
	for b.Loop() {
		if err := team.For(2, minShared, task); err != nil {
			b.Fatal(err)
		}
	}
}

func TestSerialWorkIsAbandoned(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var team Team
	team.Reset(ctx, 1)
	covered, steps := 0, 0
	for lo, hi := range team.Spans(3*spanLength + 1) {
		covered += hi - lo
	}
	err := team.For(1, 1, Func(func(int, int, int) {
		for range team.Each(1<<30, 1<<10) {
			cancel()
			steps++
		}
	}))
	if covered != 3*spanLength+1 || steps != spanLength>>10 || !errors.Is(err, status.Cancelled) {
		t.Errorf("the spans cover %d items, and a cancelled loop took %d steps and gave %v", covered, steps, err)
	}
}
