package mem

import (
	"context"
	"unsafe"

	"github.com/weft/weft/status"
)

// slowFrom is the size from which the runtime may take longer to clear new memory than a cancelled run should wait.
const slowFrom = 16 << 20

// Bytes returns n zero bytes that start on a multiple of [Alignment]. The caller has asked the budget.
func Bytes(n int) []byte {
	block := make([]byte, n+Alignment-1)
	return block[-uintptr(unsafe.Pointer(&block[0]))%Alignment:][:n:n]
}

// Await returns allocate(arg), which takes size bytes, unless ctx ends first. The context may be nil.
func Await[A, T any](ctx context.Context, size int, allocate func(A) T, arg A) (none T, err error) {
	if size < slowFrom || ctx == nil {
		return allocate(arg), nil
	}
	ready := make(chan T, 1)
	go func() { ready <- allocate(arg) }()
	select {
	case block := <-ready:
		return block, nil
	case <-ctx.Done():
		return none, status.Convert(ctx.Err())
	}
}
