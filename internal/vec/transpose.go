package vec

import "unsafe"

// The assembly transposes tiles of this size. Blocks of tiles stay within the first-level cache.
const (
	tileHeight     = 16
	tileWidth      = 4
	transposeBlock = 64
)

// Transpose sets dst[c·dstStride+r] = src[r·srcStride+c] for r < rows and c < cols. The two must not overlap. It moves
// bits and flushes nothing.
func Transpose[T ~float32 | ~int32 | ~uint32](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	_, _ = dst[(cols-1)*dstStride+rows-1], src[(rows-1)*srcStride+cols-1]
	if rows <= tileWidth && dstStride == rows {
		interleave(dst[:rows*cols], src, srcStride, rows, cols)
		return
	}
	tiled := rows >= tileHeight && cols >= tileWidth && native()
	for r0 := 0; r0 < rows; r0 += transposeBlock {
		for c0 := 0; c0 < cols; c0 += transposeBlock {
			height, width := min(rows-r0, transposeBlock), min(cols-c0, transposeBlock)
			if !tiled {
				transposeGo(dst[c0*dstStride+r0:], dstStride, src[r0*srcStride+c0:], srcStride, height, width)
				continue
			}
			// A tile that would cross an edge moves back, and writes some elements a second time.
			for r := r0; r < r0+height; r += tileHeight {
				top := min(r, rows-tileHeight)
				if width >= tileWidth {
					transposeTiles(&dst[c0*dstStride+top], dstStride, &src[top*srcStride+c0], srcStride, width/tileWidth)
				}
				if left := cols - tileWidth; width%tileWidth != 0 {
					transposeTiles(&dst[left*dstStride+top], dstStride, &src[top*srcStride+left], srcStride, 1)
				}
			}
		}
	}
}

// interleave is [Transpose] for a few rows whose columns become consecutive, as in a channel shuffle or when the planes
// of an image become pixels. The assembly's tile is the other one on its side.
func interleave[T any](dst, src []T, srcStride, rows, cols int) {
	row := func(r int) []T { return src[r*srcStride:][:cols] }
	switch {
	case rows == 2:
		b := row(1)
		for c, a := range row(0) {
			*(*[2]T)(dst[2*c:]) = [2]T{a, b[c]}
		}
	case rows == 3:
		g, b := row(1), row(2)
		for c, r := range row(0) {
			pixel := (*[3]T)(dst[3*c:])
			pixel[0], pixel[1], pixel[2] = r, g[c], b[c]
		}
	case rows == tileWidth && cols >= tileHeight && native():
		tiles := func(left, count int) {
			interleaveAsm((*float32)(unsafe.Pointer(&dst[rows*left])), (*float32)(unsafe.Pointer(&src[left])), srcStride, count)
		}
		const strip = transposeBlock * tileHeight // keeps each call short
		for left := 0; left+tileHeight <= cols; left += strip {
			tiles(left, min(cols-left, strip)/tileHeight)
		}
		if cols%tileHeight != 0 {
			tiles(cols-tileHeight, 1)
		}
	default:
		transposeGo(dst, rows, src, srcStride, rows, cols)
	}
}

func transposeTiles[T any](dst *T, dstStride int, src *T, srcStride, tiles int) {
	transposeAsm((*float32)(unsafe.Pointer(dst)), (*float32)(unsafe.Pointer(src)), dstStride, srcStride, tiles)
}

func transposeGo[T any](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	for c := range cols {
		out := dst[c*dstStride:][:rows]
		for r := range out {
			out[r] = src[r*srcStride+c]
		}
	}
}
