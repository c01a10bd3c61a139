package mem

import (
	"context"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

const (
	// Alignment is that of every block: a cache line, and the widest vector.
	Alignment = 64
	classes   = 128
	// slack is how many classes larger than asked a recycled block may be: a factor of eight.
	slack = 12
	// trimEvery is the number of runs after which blocks that none of them used are dropped.
	trimEvery = 64
)

// An Arena recycles blocks by size class, most recently freed first, so that a value lands in memory that is still
// in cache. A run that repeats settles on a fixed set of blocks. The zero value is ready; it is not safe for
// concurrent use.
type Arena struct {
	// Limit, when positive, bounds the bytes held.
	Limit int
	// Poison makes Get fill blocks with a NaN pattern, which exposes kernels that leave output unwritten.
	Poison bool
	// Ctx, if it is not nil, ends the wait for a large new block.
	Ctx context.Context

	// The classes of plain blocks come first, and then those of blocks of strings.
	free     [2 * classes][]*Buffer
	nonEmpty [2 * classes / 64]uint64
	leases   []*Buffer
	held     int
	out      int
	runs     int
	epoch    uint8
}

// classOf returns the first class that holds size bytes. There are four classes to a power of two.
func classOf(size int) int {
	units := uint(max(size, 1)-1) / Alignment
	if units < 4 {
		return int(units)
	}
	shift := bits.Len(units) - 3
	return shift*4 + int(units>>shift)
}

func classSize(class uint8) int {
	if class %= classes; class < 4 {
		return (int(class) + 1) * Alignment
	}
	return (int(class)%4 + 5) << (class/4 - 1) * Alignment
}

// Get returns a block of at least size bytes, with one reference and arbitrary contents.
func (a *Arena) Get(size int) (*Buffer, error) {
	b, err := a.get(size, 0, slack)
	if a.Poison && err == nil {
		poison(unsafe.Slice((*byte)(b.Ptr), size))
	}
	return b, err
}

const stringSize = int(unsafe.Sizeof(""))

// GetStrings returns a block of at least n empty strings, with one reference. It is never much larger, because it has
// to be emptied again.
func (a *Arena) GetStrings(n int) (*Buffer, error) { return a.get(n*stringSize, classes, 0) }

func (a *Arena) get(size, firstClass, slack int) (*Buffer, error) {
	class := classOf(size)
	if class >= classes {
		return nil, status.Errorf(status.ResourceExhausted, "cannot allocate %d bytes", size)
	}
	class += firstClass
	var b *Buffer
	if step := bits.TrailingZeros64(a.nonEmpty[class/64] >> (class % 64)); step <= slack {
		class += step
		list := a.free[class]
		last := len(list) - 1
		b, list[last] = list[last], nil
		if a.free[class] = list[:last]; last == 0 {
			a.nonEmpty[class/64] &^= 1 << (class % 64)
		}
	} else {
		var err error
		if b, err = a.grow(uint8(class)); err != nil {
			return nil, err
		}
	}
	b.refs, b.epoch = 1, a.epoch
	a.out++
	return b, nil
}

func poison(block []byte) {
	for i := range block {
		block[i] = 0xff
	}
}

func (a *Arena) grow(class uint8) (*Buffer, error) {
	size := classSize(class)
	if err := a.admit(size); err != nil {
		a.drop(func(*Buffer) bool { return true })
		if err := a.admit(size); err != nil {
			return nil, err
		}
	}
	block, err := Await(a.Ctx, size, newBlock, class)
	if err != nil {
		return nil, err
	}
	a.held += size
	return &Buffer{Ptr: block, arena: a, class: class}, nil
}

func newBlock(class uint8) unsafe.Pointer {
	if class >= classes {
		return unsafe.Pointer(&make([]string, classSize(class)/stringSize)[0])
	}
	return unsafe.Pointer(&Bytes(classSize(class))[0])
}

func (a *Arena) admit(size int) error {
	if a.Limit > 0 && a.held+size > a.Limit {
		return status.Errorf(status.ResourceExhausted,
			"allocating %d bytes would pass the run's limit of %d bytes, of which %d are in use", size, a.Limit, a.held)
	}
	return budget.Admit(size, 1)
}

// Lease returns a record, with one reference, for memory that a variable owns. It adds one to pins, and takes it
// back when the last reference goes.
func (a *Arena) Lease(pins *atomic.Int32) *Buffer {
	var b *Buffer
	if last := len(a.leases) - 1; last >= 0 {
		b, a.leases = a.leases[last], a.leases[:last]
	} else {
		b = &Buffer{arena: a}
	}
	pins.Add(1)
	b.pins, b.refs = pins, 1
	a.out++
	return b
}

func (a *Arena) put(b *Buffer) {
	a.out--
	if b.pins != nil {
		b.pins.Add(-1)
		b.pins = nil
		a.leases = append(a.leases, b)
		return
	}
	if b.class >= classes {
		clear(unsafe.Slice((*string)(b.Ptr), classSize(b.class)/stringSize))
	}
	a.free[b.class] = append(a.free[b.class], b)
	a.nonEmpty[b.class/64] |= 1 << (b.class % 64)
}

// Held returns the bytes of all the arena's blocks, in use or not.
func (a *Arena) Held() int { return a.held }

// Outstanding returns the number of blocks and leases that are in use.
func (a *Arena) Outstanding() int { return a.out }

// EndRun lets the arena shrink to what recent runs needed.
func (a *Arena) EndRun() {
	if a.runs++; a.runs%trimEvery == 0 {
		a.drop(func(b *Buffer) bool { return b.epoch != a.epoch })
		a.epoch++
	}
}

// drop hands the free blocks that are stale to the garbage collector.
func (a *Arena) drop(stale func(*Buffer) bool) {
	for word, set := range a.nonEmpty {
		for ; set != 0; set &= set - 1 {
			class := word*64 + bits.TrailingZeros64(set)
			list := a.free[class]
			kept := list[:0]
			for _, b := range list {
				if stale(b) {
					a.held -= classSize(b.class)
				} else {
					kept = append(kept, b)
				}
			}
			clear(list[len(kept):])
			if a.free[class] = kept; len(kept) == 0 {
				a.nonEmpty[word] &^= 1 << (class % 64)
			}
		}
	}
}
