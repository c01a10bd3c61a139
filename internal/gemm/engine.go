package gemm

import (
	"unsafe"

	"github.com/weft/weft/internal/vec"
)

// A tile holds the arguments of a micro-kernel. Offsets and strides are in bytes.
//
// A kernel computes count tiles, one below the other, each of the kernel's number of rows and vectors. Row r of A is
// segmentCount runs of run elements, step apart, which start at a + rows[r] + segments[s]. The rows of B are ldb apart
// and hold whole vectors. The result is finish(bias + A·B + addend).
type tile struct {
	a, b, c      unsafe.Pointer
	bias, addend unsafe.Pointer // either may be nil; addend has c's stride
	rows         *int
	segments     *int
	segmentCount int
	run, step    int
	ldb, ldc     int
	panelStride  int // between the panels of B that a wide kernel spans
	count        int
	tail         int     // the bytes in use of the last vector of a row of c, or 0 for all
	ahead        uintptr // memory to prefetch, advancing by aheadStep for each element of each tile
	aheadStep    int
	finish       int
	lo, hi       float32
}

// The values of tile.finish.
const (
	finishNone  = iota
	finishClamp // to [lo, hi]
	finishLeaky // with slope lo
)

// kernels holds the micro-kernels of one instruction set and element type.
type kernels struct {
	narrow [][]func(*tile) // by vectors-1 and rows-1
	wide   []wideKernel    // by rows-1
}

// A wideKernel spans several full panels, because one panel of so few rows has too few sums to hide their latency.
type wideKernel struct {
	panels int
	run    func(*tile)
}

type kind uint8

const (
	kindFloat32 kind = iota
	kindFloat64
	kindComplex64
	kindComplex128
	kindInt8
	kindInt16
	kindInt32
	kindInt64
)

// An engine is everything that depends on the instruction set and the element type.
type engine struct {
	*kernels
	kind       kind
	size       int // of an element
	lanes      int // elements in a vector
	depth      int // the most rows of a panel that are used at once
	blockBytes int // of A, to keep in the second-level cache
	speed      int // multiply-adds a nanosecond, roughly

	// pack copies a block of B to dense rows of whole vectors, multiplying by scale if that is not nil.
	pack func(dst unsafe.Pointer, src block)
	// dots adds to each of sums the product of a row of m with x. Only float32 engines have it.
	dots func(sums, m, x *float32, stride, rows, n int)
}

// A block is part of one panel of an unpacked B.
type block struct {
	data, scale unsafe.Pointer
	stride      int // in elements
	rows, cols  int
	width       int // of the packed rows
	transposed  bool
}

// packWith makes an engine's pack of an assembly routine that copies and scales rows of float32.
func packWith(rows func(dst, src, scale *float32, stride, rows, vectors, lastLanes int), lanes int, dst unsafe.Pointer, b block) {
	out := (*float32)(dst)
	src, stride := (*float32)(b.data), b.stride
	if b.transposed {
		vec.Transpose(unsafe.Slice(out, b.rows*b.width), b.width,
			unsafe.Slice(src, (b.cols-1)*stride+b.rows), stride, b.cols, b.rows)
		if b.scale == nil && b.cols == b.width {
			return
		}
		src, stride = out, b.width
	}
	rows(out, src, (*float32)(b.scale), 4*stride, b.rows, b.width/lanes, b.cols-b.width+lanes)
}

func engineFor[T Number]() *engine {
	var k kind
	switch any((*T)(nil)).(type) {
	case *float32:
		k = kindFloat32
	case *float64:
		k = kindFloat64
	case *complex64:
		k = kindComplex64
	case *complex128:
		k = kindComplex128
	case *int8:
		k = kindInt8
	case *int16:
		k = kindInt16
	case *int32:
		k = kindInt32
	case *int64:
		k = kindInt64
	}
	if e := nativeEngine(k); e != nil {
		return e
	}
	return &portableEngines()[k]
}
