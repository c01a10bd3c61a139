package gemm

import (
	"sync"
	"unsafe"
)

// portableLanes is the width of the plain Go kernels, whose two rows of sums then fit in any processor's registers.
const portableLanes = 4

var portableEngines = sync.OnceValue(func() []engine {
	return []engine{
		portable[float32](kindFloat32), portable[float64](kindFloat64),
		portable[complex64](kindComplex64), portable[complex128](kindComplex128),
		portable[int8](kindInt8), portable[int16](kindInt16), portable[int32](kindInt32), portable[int64](kindInt64),
	}
})

func portable[T Number](k kind) engine {
	return engine{
		kernels: &kernels{narrow: [][]func(*tile){{
			func(t *tile) { tilePortable[T](t, 1) },
			func(t *tile) { tilePortable[T](t, 2) },
		}}},
		kind: k, size: int(unsafe.Sizeof(*new(T))), lanes: portableLanes, depth: 256, blockBytes: 128 << 10, speed: 2,
		pack: packPortable[T],
	}
}

// tilePortable is the micro-kernel of one vector and one or two rows.
func tilePortable[T Number](t *tile, height int) {
	rows, segments := unsafe.Slice(t.rows, t.count*height), unsafe.Slice(t.segments, t.segmentCount)
	width := portableLanes
	if t.tail != 0 {
		width = t.tail / int(unsafe.Sizeof(*new(T)))
	}
	var bias [portableLanes]T
	if t.bias != nil {
		copy(bias[:], unsafe.Slice((*T)(t.bias), width))
	}
	for r := 0; r < len(rows); r += height {
		sums := [2][portableLanes]T{bias, bias}
		for s, start := range segments {
			top, bottom := unsafe.Add(t.a, rows[r]+start), unsafe.Add(t.a, rows[r+height-1]+start)
			accumulate(&sums, top, bottom, unsafe.Add(t.b, s*t.run*t.ldb), t)
		}
		for i := range height {
			row, at := sums[i][:width], (r+i)*t.ldc
			if t.addend != nil {
				for c, x := range unsafe.Slice((*T)(unsafe.Add(t.addend, at)), width) {
					row[c] += x
				}
			}
			out := unsafe.Add(t.c, at)
			copy(unsafe.Slice((*T)(out), width), row)
			if t.finish != finishNone {
				t.finishRow(unsafe.Slice((*float32)(out), width))
			}
		}
	}
}

func accumulate[T Number](sums *[2][portableLanes]T, top, bottom, b unsafe.Pointer, t *tile) {
	s0, s1, s2, s3 := sums[0][0], sums[0][1], sums[0][2], sums[0][3]
	u0, u1, u2, u3 := sums[1][0], sums[1][1], sums[1][2], sums[1][3]
	for i, j, step, ldb, left := 0, 0, t.step, t.ldb, t.run; left > 0; i, j, left = i+step, j+ldb, left-1 {
		x, y, row := *(*T)(unsafe.Add(top, i)), *(*T)(unsafe.Add(bottom, i)), (*[portableLanes]T)(unsafe.Add(b, j))
		s0, u0 = s0+x*row[0], u0+y*row[0]
		s1, u1 = s1+x*row[1], u1+y*row[1]
		s2, u2 = s2+x*row[2], u2+y*row[2]
		s3, u3 = s3+x*row[3], u3+y*row[3]
	}
	*sums = [2][portableLanes]T{{s0, s1, s2, s3}, {u0, u1, u2, u3}}
}

func (t *tile) finishRow(row []float32) {
	for c, x := range row {
		if t.finish == finishClamp {
			row[c] = min(max(x, t.lo), t.hi)
		} else if x < 0 {
			row[c] = x * t.lo
		}
	}
}

func packPortable[T Number](dst unsafe.Pointer, b block) {
	down, across := b.stride, 1
	if b.transposed {
		down, across = across, down
	}
	src := unsafe.Slice((*T)(b.data), (b.rows-1)*down+(b.cols-1)*across+1)
	out := unsafe.Slice((*T)(dst), b.rows*b.width)
	for r := range b.rows {
		row := out[r*b.width:][:b.width]
		for c := range b.cols {
			row[c] = src[r*down+c*across]
		}
		if b.scale != nil {
			for c, factor := range unsafe.Slice((*T)(b.scale), b.cols) {
				row[c] *= factor
			}
		}
		clear(row[b.cols:])
	}
}
