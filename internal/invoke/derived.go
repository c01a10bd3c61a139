package invoke

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/weft/weft/tensor"
)

// Derived is a value computed from a constant, such as packed weights. All plans and sessions that use the same
// constant in the same way share one, and it goes when the last of them does.
type Derived struct {
	// source keeps the constant alive, so that its address cannot come to mean another.
	source unsafe.Pointer
	dims   []int
	Key    any

	Mu    sync.Mutex
	Ready atomic.Bool
	Value any
}

// Of reports whether d was computed from t.
func (d *Derived) Of(t *tensor.Dense) bool {
	return d != nil && d.source == Header(t).Ptr && slices.Equal(d.dims, t.Dims())
}

// A DerivedSet holds the few derived values that one step used last.
type DerivedSet struct {
	Entries [4]atomic.Pointer[Derived]
	next    atomic.Uint32
}

type derivedKey struct {
	source uintptr
	dims   string
	key    any
}

var derived sync.Map // derivedKey → weak.Pointer[Derived]

// Add finds or makes the entry for t and key, and keeps it in the set.
func (s *DerivedSet) Add(t *tensor.Dense, key any) *Derived {
	d := &Derived{source: Header(t).Ptr, dims: slices.Clone(t.Dims()), Key: key}
	id, mine := derivedKey{uintptr(d.source), fmt.Sprint(d.dims), key}, weak.Make(d)
	for {
		found, loaded := derived.LoadOrStore(id, mine)
		if !loaded {
			runtime.AddCleanup(d, func(id derivedKey) { derived.CompareAndDelete(id, mine) }, id)
			break
		}
		if shared := found.(weak.Pointer[Derived]).Value(); shared != nil {
			d = shared
			break
		}
		derived.CompareAndDelete(id, found)
	}
	s.Entries[s.next.Add(1)%uint32(len(s.Entries))].Store(d)
	return d
}
