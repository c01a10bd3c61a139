package optimize

import (
	"bytes"
	"hash/maphash"
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/weft/weft/tensor"
)

// internFrom is the size in bytes under which a constant is too small for anything to be derived from it.
const internFrom = 32

type contentKey struct {
	hash uint64
	size int
}

var (
	interned   sync.Map // contentKey → weak.Pointer[byte]
	internSeed = sync.OnceValue(maphash.MakeSeed)
)

// intern returns a tensor equal to t, a constant that a pass has just computed, in the memory of an earlier one if
// that is still alive. Packed weights are found by address, so plans for other shapes, and other sessions on the same
// weights, then share both the constants and what is packed from them.
func intern(t *tensor.Dense) *tensor.Dense {
	data := t.Bytes()
	if len(data) < internFrom || !t.DType().IsFloat() {
		return t
	}
	key := contentKey{maphash.Bytes(internSeed(), data), len(data)}
	if found, ok := interned.Load(key); ok {
		start := found.(weak.Pointer[byte]).Value()
		if start != nil && bytes.Equal(unsafe.Slice(start, len(data)), data) {
			if same, err := tensor.FromBytes(t.DType(), unsafe.Slice(start, len(data)), t.Dims()...); err == nil {
				return same
			}
		}
	}
	mine := weak.Make(&data[0])
	interned.Store(key, mine)
	runtime.AddCleanup(&data[0], func(key contentKey) { interned.CompareAndDelete(key, mine) }, key)
	return t
}
