// Package simd lets one generator emit a routine for every x86 vector width.
//
// The generators are the commands beside this package, one for each package that holds assembly. They form a module
// of their own, so that users of Weft do not depend on avo. Their output is committed; go generate refreshes it.
package simd

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A Width is a level of package isa, seen as vectors of 32-bit lanes.
type Width struct {
	Name  string // the suffix of routine names
	Lanes int
	Regs  int // the number of vector registers
}

// The widths.
var (
	AVX2   = Width{Name: "AVX2", Lanes: 8, Regs: 16}
	AVX512 = Width{Name: "AVX512", Lanes: 16, Regs: 32}
	Widths = []Width{AVX2, AVX512}
)

// Bytes returns the size of a vector.
func (w Width) Bytes() int { return 4 * w.Lanes }

// Vec returns a new vector register.
func (w Width) Vec() reg.VecVirtual {
	if w == AVX512 {
		return build.ZMM()
	}
	return build.YMM()
}

// Vecs returns n new vector registers.
func (w Width) Vecs(n int) []reg.VecVirtual {
	vs := make([]reg.VecVirtual, n)
	for i := range vs {
		vs[i] = w.Vec()
	}
	return vs
}

// Zero clears v.
func (w Width) Zero(v reg.VecVirtual) { build.VXORPS(v, v, v) }

// Broadcast returns a new register with the float32 at src in every lane.
func (w Width) Broadcast(src operand.Op) reg.VecVirtual {
	v := w.Vec()
	build.VBROADCASTSS(src, v)
	return v
}

// A Mask selects the first lanes of a vector. It takes a mask register on AVX-512 and a vector register on AVX2.
type Mask struct {
	width Width
	Reg   reg.Register
}

var laneMasks *operand.Mem

// FirstLanes returns the mask of the first n lanes, for n from 0 to w.Lanes. It leaves n unchanged.
func (w Width) FirstLanes(n reg.GPVirtual) Mask {
	if w == AVX512 {
		bits, k := build.GP64(), build.K()
		build.MOVQ(operand.I32(-1), bits)
		build.BZHIQ(n, bits, bits)
		build.KMOVW(bits.As32(), k)
		return Mask{w, k}
	}
	if laneMasks == nil {
		table := build.GLOBL("laneMasks", build.RODATA|build.NOPTR)
		for i := range 2 * w.Lanes {
			build.DATA(4*i, operand.I32(int32(i/w.Lanes-1))) //nolint:gosec // -1 or 0
		}
		laneMasks = &table
	}
	at, v := build.GP64(), w.Vec()
	build.LEAQ(laneMasks.Offset(w.Bytes()), at)
	for range 4 {
		build.SUBQ(n, at)
	}
	build.VMOVUPS(operand.Mem{Base: at}, v)
	return Mask{w, v}
}

// Load reads the selected lanes of src and clears the others. It does not touch the memory of the others.
func (m Mask) Load(src operand.Mem, dst reg.VecVirtual) {
	if m.width == AVX512 {
		build.VMOVUPS_Z(src, m.Reg, dst)
	} else {
		build.VMASKMOVPS(src, m.Reg, dst)
	}
}

// Store writes the selected lanes of src.
func (m Mask) Store(src reg.VecVirtual, dst operand.Mem) {
	if m.width == AVX512 {
		build.VMOVUPS(src, m.Reg, dst)
	} else {
		build.VMASKMOVPS(src, m.Reg, dst)
	}
}

// FlushDenormals makes the processor treat denormal inputs and results as zero, as TensorFlow does. Go code expects
// the default mode, so the routine must call restore before it returns.
func FlushDenormals() (restore func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	saved := build.AllocLocal(8)
	wanted, mode := saved.Offset(4), build.GP32()
	build.VSTMXCSR(saved)
	build.MOVL(saved, mode)
	build.ORL(operand.U32(flushToZero|denormalsAreZero), mode)
	build.MOVL(mode, wanted)
	build.VLDMXCSR(wanted)
	return func() { build.VLDMXCSR(saved) }
}

// Return ends a routine that used wide registers, which would otherwise slow the SSE code that follows.
func Return() {
	build.VZEROUPPER()
	build.RET()
}
