package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:staticcheck // reads as assembly
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/weft/weft/internal/asmgen/simd"
)

// dots emits sums[r] += Σ m[r][i]·x[i] over n elements. A row's result does not depend on its position.
func dots(w simd.Width) {
	TEXT("dots"+w.Name, NOSPLIT, "func(sums, m, x *float32, stride, rows, n int)")
	Pragma("noescape")
	restore := simd.FlushDenormals()
	out, m, x := Load(Param("sums"), GP64()), Load(Param("m"), GP64()), Load(Param("x"), GP64())
	stride, rows, whole := Load(Param("stride"), GP64()), Load(Param("rows"), GP64()), Load(Param("n"), GP64())
	tail := GP64()
	MOVQ(whole, tail)
	ANDQ(operand.U8(w.Lanes-1), tail)
	SUBQ(tail, whole)
	mask := w.FirstLanes(tail)

	group := func(name string, size int) {
		Label(name)
		CMPQ(rows, operand.U8(size))
		JLT(operand.LabelRef(name + "Done"))
		sums, starts, i := w.Vecs(size), make([]reg.GPVirtual, size), GP64()
		for r := range size {
			w.Zero(sums[r])
			starts[r] = GP64()
			MOVQ(m, starts[r])
			ADDQ(stride, m)
		}
		at := func(base reg.Register) operand.Mem { return operand.Mem{Base: base, Index: i, Scale: 4} }
		step := func(load func(operand.Mem, reg.VecVirtual)) {
			y := w.Vec()
			load(at(x), y)
			for r, sum := range sums {
				v := w.Vec()
				load(at(starts[r]), v)
				VFMADD231PS(v, y, sum)
			}
		}
		XORQ(i, i)
		JMP(operand.LabelRef(name + "Test"))
		Label(name + "Step")
		step(func(src operand.Mem, dst reg.VecVirtual) { VMOVUPS(src, dst) })
		ADDQ(operand.U8(w.Lanes), i)
		Label(name + "Test")
		CMPQ(i, whole)
		JLT(operand.LabelRef(name + "Step"))
		step(mask.Load)
		for r, sum := range sums {
			addLanes(w, sum, operand.Mem{Base: out, Disp: 4 * r})
		}
		ADDQ(operand.U8(4*size), out)
		SUBQ(operand.U8(size), rows)
		JMP(operand.LabelRef(name))
		Label(name + "Done")
	}
	group("four", 4)
	group("one", 1)
	restore()
	simd.Return()
}

// addLanes adds the lanes of v to the float32 at dst.
func addLanes(w simd.Width, v reg.VecVirtual, dst operand.Mem) {
	other, x := w.Vec(), v.AsX()
	if w == simd.AVX512 {
		VEXTRACTF64X4(operand.U8(1), v, other.AsY())
		VADDPS(other.AsY(), v.AsY(), v.AsY())
	}
	VEXTRACTF128(operand.U8(1), v.AsY(), other.AsX())
	VADDPS(other.AsX(), x, x)
	VMOVHLPS(x, x, other.AsX())
	VADDPS(other.AsX(), x, x)
	VMOVSHDUP(x, other.AsX())
	VADDSS(other.AsX(), x, x)
	VADDSS(dst, x, x)
	VMOVSS(x, dst)
}
