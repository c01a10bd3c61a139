package gemm

import (
	"unsafe"

	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/vec"
)

const lanesNEON = 4

var packerNEON = floatPacker{lanes: lanesNEON, copy: packNEON}

var engineNEON = engine{
	kernels: &kernelsNEON, kind: kindFloat32, size: 4, lanes: lanesNEON, depth: 384, blockBytes: 256 << 10, speed: 20,
	pack: func(dst unsafe.Pointer, src block) { packerNEON.pack(dst, src) }, dots: dotsNEON,
}

func nativeEngine(k kind) *engine {
	if k == kindFloat32 && isa.Current() == isa.NEON {
		return &engineNEON
	}
	return nil
}

// packNEON needs no assembly: the compiler copies a full row with pairs of vectors.
func packNEON(dst, src, scale *float32, stride, rows, vectors, lastLanes int) {
	const full = 4 * lanesNEON
	width, cols := vectors*lanesNEON, (vectors-1)*lanesNEON+lastLanes
	out := unsafe.Slice(dst, rows*width)
	for r := range rows {
		row, from := out[r*width:][:width], unsafe.Add(unsafe.Pointer(src), r*stride)
		if cols == full {
			*(*[full]float32)(row) = *(*[full]float32)(from)
		} else {
			clear(row[copy(row, unsafe.Slice((*float32)(from), cols)):])
		}
	}
	if scale != nil {
		var factors [full]float32
		copy(factors[:], unsafe.Slice(scale, cols))
		vec.Mul.ApplyRow(out, out, factors[:width])
	}
}

func dotsNEON(sums, m, x *float32, stride, rows, n int) {
	out := unsafe.Slice(sums, rows)
	for r := range out {
		out[r] += vec.Dot(unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(m), r*stride)), n), unsafe.Slice(x, n))
	}
}
