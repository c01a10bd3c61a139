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
