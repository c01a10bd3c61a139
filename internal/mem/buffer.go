// Package mem says who owns the elements of a tensor, and recycles the memory of a run's temporaries.
package mem

import (
	"sync/atomic"
	"unsafe"
)

// Header is the layout of tensor.Dense. The engine rewrites headers in place, so that a warm run allocates none.
type Header struct {
	Ptr   unsafe.Pointer
	Len   int
	Dims  []int
	Buf   *Buffer
	DType int32
}

// A Buffer is the ownership record of some memory. A nil *Buffer stands for memory that the garbage collector owns
// and that nothing writes any more.
//
// Counts are plain integers because one goroutine drives a run.
type Buffer struct {
	// Ptr is the start of a block.
	Ptr   unsafe.Pointer
	arena *Arena        // nil when references are not counted
	pins  *atomic.Int32 // of a lease: the readers of a variable's storage
	refs  int32
	class uint8
	epoch uint8 // the arena's, when the block was last handed out
}

// Records for memory that is not counted.
var (
	// Borrowed marks a feed: readable during the run, and the caller's again afterwards.
	Borrowed = new(Buffer)
	// Constant marks a value that lives as long as its plan, so that what is derived from it is worth caching.
	Constant = new(Buffer)
)

// Retain adds a reference.
func (b *Buffer) Retain() {
	if b != nil && b.arena != nil {
		b.refs++
	}
}

// Release drops a reference. The last one returns the memory to its arena.
func (b *Buffer) Release() {
	if b != nil && b.arena != nil {
		if b.refs--; b.refs == 0 {
			b.arena.put(b)
		}
	}
}

// Exclusive reports whether the holder of the only reference may write to the memory.
func (b *Buffer) Exclusive() bool {
	return b != nil && b.refs == 1 && b.arena != nil && b.pins == nil
}

// Immutable reports whether the memory stays valid and unchanged for as long as anything points to it.
func (b *Buffer) Immutable() bool {
	return b == nil || b.arena == nil && b != Borrowed
}

// stealFrom is the size from which taking a block out of its arena is cheaper than copying it.
const stealFrom = 32 << 10

// Detach tries to make the memory immutable without a copy, for a holder that needs size bytes of it.
func (b *Buffer) Detach(size int) bool {
	switch {
	case b.Immutable():
		return true
	case b == Borrowed || size < stealFrom:
		return false
	case b.pins == nil:
		if 2*size < classSize(b.class) {
			return false
		}
		b.arena.held -= classSize(b.class)
	}
	// A lease that is never returned keeps its pin, so the variable's next writer copies.
	b.arena.out--
	b.arena = nil
	return true
}
