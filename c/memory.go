package main

// #include "bridge.h"
import "C"

import (
	"math"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// maxNesting is how deep messages may lie within each other, as in TensorFlow.
const maxNesting = 100

// array views n elements of C memory.
func array[T any, N C.int | C.size_t | int](first *T, n N) []T {
	if int(n) < 0 || first == nil && n != 0 {
		panic(misuse{invalid("an array of %d elements is at %p", n, unsafe.Pointer(first))})
	}
	return unsafe.Slice(first, n)
}

func bytesAt(data unsafe.Pointer, length C.size_t) []byte { return array((*byte)(data), length) }

// mapped converts each element of a slice.
func mapped[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, element := range from {
		to[i] = convert(element)
	}
	return to
}

// fill converts as many elements as there is room for, and returns their number.
func fill[From, To any](to *To, room C.int, from []From, convert func(From) To) C.int {
	n := min(max(int(room), 0), len(from))
	for i, slots := 0, results(to, n); i < n; i++ {
		slots[i] = convert(from[i])
	}
	return C.int(n)
}

func goString(s *C.char) string { return C.GoString(s) }

// goStrings copies an array of C strings. NULL stands for none.
func goStrings(first **C.char, n C.int) []string {
	if first == nil {
		return nil
	}
	return mapped(array(first, n), goString)
}

func cDType(dtype tensor.DType) C.TF_DataType { return C.TF_DataType(dtype) }

func cBool(b bool) C.uchar {
	if b {
		return 1
	}
	return 0
}

// An arena holds the C memory that an object lends to callers, until it is released. The zero value is empty.
type arena struct {
	mu      sync.Mutex
	blocks  []unsafe.Pointer
	strings map[string]*C.char
}

// cString returns s as a C string, the same one each time.
func (a *arena) cString(s string) *C.char {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.strings[s] == nil {
		if a.strings == nil {
			a.strings = map[string]*C.char{}
		}
		a.strings[s] = C.CString(s)
		a.blocks = append(a.blocks, unsafe.Pointer(a.strings[s]))
	}
	return a.strings[s]
}

// cArray copies values into the arena.
func cArray[T any](a *arena, values []T) *T {
	size := len(values) * int(unsafe.Sizeof(values[0]))
	block := C.malloc(C.size_t(size))
	// As bytes, or the garbage collector would take what malloc left there for pointers.
	copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), size))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blocks = append(a.blocks, block)
	return (*T)(block)
}

func (a *arena) release() {
	for _, block := range a.blocks {
		C.free(block)
	}
	a.blocks, a.strings = nil, nil
}

func bufferBytes(buffer *C.TF_Buffer) []byte {
	if buffer == nil {
		return nil
	}
	return bytesAt(buffer.data, buffer.length)
}

// parse reads a message, which then shares no memory with data.
func parse(data []byte, message proto.Message) error {
	proto.Reset(message)
	return wire.Decode(data, message)
}

// serialize writes a message straight into a buffer, which must be empty.
func serialize(buffer *C.TF_Buffer, message proto.Message) error {
	if buffer == nil || buffer.data != nil {
		return invalid("the TF_Buffer to fill must be an empty one, from TF_NewBuffer")
	}
	options := proto.MarshalOptions{Deterministic: true}
	size := options.Size(message)
	if size > math.MaxInt32 {
		return invalid("a message of %d bytes is past the limit of protocol buffers, 2 GiB", size)
	}
	data := C.weft_buffer_reserve(buffer, C.size_t(size))
	if data == nil {
		return outOfMemory(size)
	}
	options.UseCachedSize = true
	if _, err := options.MarshalAppend(unsafe.Slice((*byte)(data), size)[:0], message); err != nil {
		return invalid("%w", err)
	}
	return nil
}

// newBuffer returns a serialized message that the caller of the library owns.
func newBuffer(message proto.Message) (*C.TF_Buffer, error) {
	buffer := C.TF_NewBuffer()
	if err := serialize(buffer, message); err != nil {
		C.TF_DeleteBuffer(buffer)
		return nil, err
	}
	return buffer, nil
}

func outOfMemory(size int) error {
	return status.Errorf(status.ResourceExhausted, "cannot allocate %d bytes of C memory", size)
}

// results views an array that the caller has left for the library to fill, and zeroes it. Go must not store a pointer
// over arbitrary bytes, which the garbage collector would follow.
func results[T any, N C.int | int](first *T, n N) []T {
	slots := array(first, n)
	clear(unsafe.Slice((*byte)(unsafe.Pointer(first)), len(slots)*int(unsafe.Sizeof(*first))))
	return slots
}

// store is [results] for one value.
func store[T any](to *T, value T) { results(to, 1)[0] = value }
