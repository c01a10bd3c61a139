package mem

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/status"
)

func get(t *testing.T, a *Arena, size int) *Buffer {
	t.Helper()
	b, err := a.Get(size)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestClassesFitTightly(t *testing.T) {
	for size := 1; size < 1<<36; size += 1 + size/37 {
		class := uint8(classOf(size))
		if classSize(class) < size || class > 0 && classSize(class-1) >= size {
			t.Fatalf("size %d is in class %d, of %d bytes", size, class, classSize(class))
		}
	}
}

func TestBlocksAreRecycledAndTrimmed(t *testing.T) {
	a := new(Arena)
	first := get(t, a, 8000)
	if first.Retain(); first.Exclusive() || uintptr(first.Ptr)%Alignment != 0 {
		t.Error("a shared block is exclusive, or misaligned")
	}
	first.Release()
	first.Release()
	if again := get(t, a, 4000); again != first || !again.Exclusive() {
		t.Error("a free block was not reused")
	}
	first.Release()
	for range 2 * trimEvery {
		get(t, a, 1).Release()
		a.EndRun()
	}
	if a.Held() != Alignment || a.Outstanding() != 0 {
		t.Errorf("the arena holds %d bytes, and %d blocks are out", a.Held(), a.Outstanding())
	}
}

func TestLimit(t *testing.T) {
	a := &Arena{Limit: 1 << 20}
	small := get(t, a, 1<<19)
	if _, err := a.Get(1 << 20); !errors.Is(err, status.ResourceExhausted) {
		t.Errorf("got %v", err)
	}
	small.Release()
	get(t, a, 1<<20)
}

func TestDetach(t *testing.T) {
	a := new(Arena)
	block := get(t, a, 4*stealFrom)
	if block.Detach(stealFrom) || !block.Detach(4*stealFrom) || !block.Immutable() || Borrowed.Detach(1<<30) {
		t.Error("only a block that is mostly used may be taken")
	}
	if block.Release(); get(t, a, 4*stealFrom) == block {
		t.Error("a detached block was handed out again")
	}
	var pins atomic.Int32
	returned, kept := a.Lease(&pins), a.Lease(&pins)
	kept.Detach(stealFrom)
	returned.Release()
	if kept.Release(); pins.Load() != 1 {
		t.Errorf("%d pins remain, want that of the kept lease", pins.Load())
	}
}

func TestCancelledRunDoesNotWaitForLargeBlocks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	a := &Arena{Ctx: ctx}
	get(t, a, slowFrom)
	cancel()
	var err error
	var held int
	for try := 0; err == nil && try < 20; try++ { // A block that is ready in time is not refused.
		held = a.Held()
		_, err = a.Get(slowFrom)
	}
	if !errors.Is(err, status.Cancelled) || a.Held() != held {
		t.Errorf("got %v with %d more bytes held, want Cancelled and none", err, a.Held()-held)
	}
}
