// Package budget decides whether an allocation may happen. Go cannot recover from running out of memory, so every
// allocation whose size comes from input asks first.
//
// The budget is the process's: it is compared with the Go heap, so it covers constants, tensors, scratch and state
// alike, and nothing has to be handed back.
package budget

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/status"
)

const (
	// Requests under small bytes are not each worth a shared counter. One in sampled is charged for them all, since a
	// loop can pile up any number of them.
	small   = 4 << 10
	sampled = 64
	// overhead stands for the headers that come with a small request.
	overhead = 128
	// grant is how many bytes may be admitted between two looks at the heap.
	grant = 16 << 20
)

var (
	credit   atomic.Int64
	override atomic.Int64
	checking sync.Mutex
	machine  = sync.OnceValue(machineMemory)
)

// Limit returns the budget in bytes: what [SetLimit] gave, else GOMEMLIMIT, else four fifths of the container's or
// machine's memory.
func Limit() int64 {
	if n := override.Load(); n > 0 {
		return n
	}
	if n := debug.SetMemoryLimit(-1); n != math.MaxInt64 {
		return n
	}
	return machine() / 5 * 4
}

// SetLimit replaces the budget and returns the previous setting. Zero restores the default.
func SetLimit(bytes int64) int64 {
	credit.Store(0)
	return override.Swap(bytes)
}

// Admit returns ResourceExhausted unless count elements of size bytes each fit in the budget.
func Admit(count, size int) error {
	high, bytes := bits.Mul64(uint64(count), uint64(size))
	if high != 0 || bytes > math.MaxInt64/2 {
		return status.Errorf(status.ResourceExhausted, "cannot allocate %d elements of %d bytes", count, size)
	}
	isSmall := bytes < small
	if isSmall {
		if rand.Uint32()%sampled != 0 {
			return nil
		}
		bytes = (bytes + overhead) * sampled
	}
	if bytes <= grant && credit.Add(-int64(bytes)) >= 0 {
		return nil
	}
	return check(int64(bytes), isSmall)
}

func check(bytes int64, isSmall bool) error {
	checking.Lock()
	defer checking.Unlock()
	limit, used := Limit(), heapBytes()
	ceiling := limit
	if isSmall {
		ceiling += limit / 8 // Modest runs go on working when large requests have filled the budget.
	}
	if bytes <= ceiling && used+bytes > ceiling {
		runtime.GC()
		used = heapBytes()
		ceiling -= (ceiling - limit) / 2 // Any closer, and every few requests would collect again.
	}
	if used+bytes > ceiling {
		credit.Store(0)
		return status.Errorf(status.ResourceExhausted,
			"allocating %d bytes would pass the memory budget of %d bytes, of which %d are in use (GOMEMLIMIT sets it)",
			bytes, limit, used)
	}
	credit.Store(min(grant, limit-used-bytes))
	return nil
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
