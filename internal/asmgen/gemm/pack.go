package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build" //nolint:staticcheck // reads as assembly
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/weft/weft/internal/asmgen/simd"
)

// rowsAhead is how far pack prefetches: the rows of a panel are too far apart for the processor to follow.
const rowsAhead = 16

// pack emits the copy of rows > 0 rows of a panel, at most four vectors wide, to a dense block of whole vectors.
func pack(w simd.Width) {
	TEXT("pack"+w.Name, NOSPLIT, "func(dst, src, scale *float32, stride, rows, vectors, lastLanes int)")
	Pragma("noescape")
	dst, src, scale := Load(Param("dst"), GP64()), Load(Param("src"), GP64()), Load(Param("scale"), GP64())
	stride, rows := Load(Param("stride"), GP64()), Load(Param("rows"), GP64())
	vectors, lanes, ahead := Load(Param("vectors"), GP64()), GP64(), GP64()
	Load(Param("lastLanes"), lanes)
	mask := w.FirstLanes(lanes)
	IMUL3Q(operand.U8(rowsAhead), stride, ahead)

	for count := 1; count <= 4; count++ {
		label := func(name string) string { return fmt.Sprint(name, count) }
		read := func(base reg.Register) []reg.VecVirtual {
			vs := w.Vecs(count)
			for v, x := range vs[:count-1] {
				VMOVUPS(operand.Mem{Base: base, Disp: v * w.Bytes()}, x)
			}
			mask.Load(operand.Mem{Base: base, Disp: (count - 1) * w.Bytes()}, vs[count-1])
			return vs
		}
		copyRows := func(name string, factors []reg.VecVirtual) {
			Label(name)
			for v, x := range read(src) {
				if v*w.Bytes()%64 == 0 {
					PREFETCHT0(operand.Mem{Base: src, Index: ahead, Scale: 1, Disp: v * w.Bytes()})
				}
				if factors != nil {
					VMULPS(factors[v], x, x)
				}
				VMOVUPS(x, operand.Mem{Base: dst, Disp: v * w.Bytes()})
			}
			ADDQ(stride, src)
			ADDQ(operand.U32(count*w.Bytes()), dst)
			DECQ(rows)
			JNZ(operand.LabelRef(name))
			simd.Return()
		}
		CMPQ(vectors, operand.U8(count))
		JNE(operand.LabelRef(label("wider")))
		TESTQ(scale, scale)
		JEQ(operand.LabelRef(label("plain")))
		copyRows(label("scaled"), read(scale))
		copyRows(label("plain"), nil)
		Label(label("wider"))
	}
	simd.Return()
}

// transpose emits the packing of one vector's width of a transposed operand: cols rows of src, each of rows ≥ w.Lanes
// elements, become the first lanes of rows rows of dst. The other lanes repeat the last. Every load is a whole vector,
// so that rows whose addresses compete for one set of the cache are fetched only once.
func transpose(w simd.Width) {
	TEXT("transpose"+w.Name, NOSPLIT, "func(dst, src *float32, dstStride, srcStride, rows, cols int)")
	Pragma("noescape")
	load := func(name string) reg.Register { return Load(Param(name), GP64()) }
	dst, src, dstStride, srcStride := load("dst"), load("src"), load("dstStride"), load("srcStride")
	lastBlock, lastRow, at := load("rows"), load("cols"), GP64()
	SUBQ(operand.U8(w.Lanes), lastBlock)
	DECQ(lastRow)
	IMULQ(srcStride, lastRow)
	ADDQ(src, lastRow)
	XORQ(at, at)

	Label("block")
	p, vs := GP64(), w.Vecs(w.Lanes)
	MOVQ(src, p)
	for _, v := range vs {
		VMOVUPS(operand.Mem{Base: p, Index: at, Scale: 4}, v)
		PREFETCHT1(operand.Mem{Base: p, Index: at, Scale: 4, Disp: 256})
		ADDQ(srcStride, p)
		CMPQ(p, lastRow)
		CMOVQHI(lastRow, p)
	}
	vs = transposed(w, vs)
	MOVQ(at, p)
	IMULQ(dstStride, p)
	ADDQ(dst, p)
	for _, v := range vs {
		VMOVUPS(v, operand.Mem{Base: p})
		ADDQ(dstStride, p)
	}
	// A last block that would cross the end moves back, and writes some rows a second time.
	CMPQ(at, lastBlock)
	JEQ(operand.LabelRef("done"))
	ADDQ(operand.U8(w.Lanes), at)
	CMPQ(at, lastBlock)
	CMOVQGT(lastBlock, at)
	JMP(operand.LabelRef("block"))
	Label("done")
	simd.Return()
}

// transposed emits the transposition of the square matrix whose rows are vs.
func transposed(w simd.Width, vs []reg.VecVirtual) []reg.VecVirtual {
	type mix func(second, first, dst reg.VecVirtual)
	// stage replaces each pair of rows that are distance apart with two mixtures of them.
	stage := func(distance int, low, high mix) {
		for i := range vs {
			if i&distance == 0 {
				x, y := vs[i], vs[i+distance]
				vs[i], vs[i+distance] = w.Vec(), w.Vec()
				low(y, x, vs[i])
				high(y, x, vs[i+distance])
			}
		}
	}
	plain := func(op func(...operand.Op)) mix { return func(y, x, dst reg.VecVirtual) { op(y, x, dst) } }
	parts := func(avx2, avx512 uint8) mix {
		return func(y, x, dst reg.VecVirtual) {
			if w == simd.AVX2 {
				VPERM2F128(operand.U8(avx2), y, x, dst)
			} else {
				VSHUFF32X4(operand.U8(avx512), y, x, dst)
			}
		}
	}
	stage(2, plain(VUNPCKLPS), plain(VUNPCKHPS))
	stage(1, plain(VUNPCKLPS), plain(VUNPCKHPS))
	for distance := 4; distance < w.Lanes; distance *= 2 {
		stage(distance, parts(0x20, 0x88), parts(0x31, 0xdd))
	}
	return vs
}
