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

// A floatPacker packs float32 with vector routines. Their strides are in bytes.
type floatPacker struct {
	lanes int
	// copy copies and scales rows, and zeroes the lanes of the last vector that are past the end.
	copy func(dst, src, scale *float32, stride, rows, vectors, lastLanes int)
	// transpose, if not nil, fills one vector of at least lanes rows from cols rows of src.
	transpose func(dst, src *float32, dstStride, srcStride, rows, cols int)
}

func (p *floatPacker) pack(dst unsafe.Pointer, b block) {
	out, src, stride := (*float32)(dst), (*float32)(b.data), b.stride
	if b.transposed {
		if p.transpose != nil && b.rows >= p.lanes {
			for c := 0; c < b.cols; c += p.lanes {
				p.transpose(floats(dst, c), floats(b.data, c*stride), 4*b.width, 4*stride, b.rows, min(p.lanes, b.cols-c))
			}
		} else {
			vec.Transpose(unsafe.Slice(out, b.rows*b.width), b.width,
				unsafe.Slice(src, (b.cols-1)*stride+b.rows), stride, b.cols, b.rows)
		}
		if b.scale == nil {
			return // what the padding holds never reaches a result
		}
		src, stride = out, b.width
	}
	p.copy(out, src, (*float32)(b.scale), 4*stride, b.rows, b.width/p.lanes, b.cols-b.width+p.lanes)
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
