package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build" //nolint:staticcheck // reads as assembly
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/weft/weft/internal/asmgen/simd"
)

// The layout of the transformed input, as in package conv.
const (
	fewTiles  = 4
	tileBytes = 4 * 64
	inPlane   = fewTiles*tileBytes + 4*16
)

// A fuser emits fewTilesAVX512, which transforms the filter in registers and multiplies it straight away.
type fuser struct {
	two, root reg.VecVirtual
	in, out   reg.Register
	filter    reg.Register
	tap       reg.Register // the stride between taps
}

func param(name string) reg.Register { return Load(Param(name), GP64()) }

func splat(x float32) reg.VecVirtual {
	bits, v := GP32(), ZMM()
	MOVL(operand.U32(math.Float32bits(x)), bits)
	VPBROADCASTD(bits, v)
	return v
}

func fewTilesRoutine() {
	TEXT("fewTilesAVX512", NOSPLIT,
		"func(out, in, filter *float32, outPlane, outTile, tapStride, rowStride, depth, ahead, add int)")
	Pragma("noescape")
	restore := simd.FlushDenormals()
	f := fuser{splat(2), splat(math.Sqrt2), param("in"), param("out"), param("filter"), param("tapStride")}
	for row := range points {
		f.row(row)
	}
	restore()
	simd.Return()
}

// row emits the sums of one row of six planes, for one vector of output channels.
func (f fuser) row(row int) {
	label := func(name string) string { return fmt.Sprint(name, row) }
	sums := simd.AVX512.Vecs(points * fewTiles)
	for _, sum := range sums {
		simd.AVX512.Zero(sum)
	}
	var taps [3]reg.GPVirtual
	for i := range taps {
		taps[i] = GP64()
		IMUL3Q(operand.U8(3*i), f.tap, taps[i])
		ADDQ(f.filter, taps[i])
	}
	at := func(base reg.Register, col int) operand.Mem {
		if col == 0 {
			return operand.Mem{Base: base}
		}
		return operand.Mem{Base: base, Index: f.tap, Scale: uint8(col)} //nolint:gosec // 1 or 2
	}
	x, stride, depth, next := GP64(), param("rowStride"), param("depth"), param("ahead")
	LEAQ(operand.Mem{Base: f.in, Disp: row * points * inPlane}, x)
	ADDQ(taps[row/2], next)

	Label(label("channel"))
	var g [3]reg.VecVirtual
	for col := range g {
		g[col] = f.down(row, at(taps[0], col), at(taps[1], col), at(taps[2], col))
		// The rows share the prefetching of the next chunk's nine taps.
		if (col == 1) == (row%2 == 1) {
			PREFETCHT1(at(next, col))
		}
	}
	f.across(g, func(plane int, u reg.VecVirtual) {
		for tile := range fewTiles {
			VFMADD231PS_BCST(operand.Mem{Base: x, Disp: plane*inPlane + tile*tileBytes}, u, sums[plane*fewTiles+tile])
		}
	})
	for _, p := range []reg.Register{taps[0], taps[1], taps[2], next} {
		ADDQ(stride, p)
	}
	ADDQ(operand.U8(4), x)
	DECQ(depth)
	JNZ(operand.LabelRef(label("channel")))

	outPlane, outTile, add := param("outPlane"), param("outTile"), param("add")
	each := func(do func(operand.Mem, reg.VecVirtual)) {
		for plane := range points {
			p := GP64()
			IMUL3Q(operand.U8(row*points+plane), outPlane, p)
			ADDQ(f.out, p)
			for tile := range fewTiles {
				do(operand.Mem{Base: p}, sums[plane*fewTiles+tile])
				ADDQ(outTile, p)
			}
		}
	}
	TESTQ(add, add)
	JEQ(operand.LabelRef(label("store")))
	each(func(m operand.Mem, sum reg.VecVirtual) { VADDPS(m, sum, sum) })
	Label(label("store"))
	each(func(m operand.Mem, sum reg.VecVirtual) { VMOVUPS(sum, m) })
}

// down returns one value of evaluateTaps for three taps in memory.
func (f fuser) down(row int, first, middle, last operand.Mem) reg.VecVirtual {
	v := ZMM()
	if row > 2 {
		first, last = last, first
	}
	VMOVUPS(first, v)
	if row == 0 || row == points-1 {
		return v
	}
	VFMADD213PS(last, f.two, v)
	if row%2 == 1 {
		VFMADD231PS(middle, f.root, v)
	} else {
		VFNMADD231PS(middle, f.root, v)
	}
	return v
}

// across hands use each value of evaluateTaps for the three taps g, which it overwrites.
func (f fuser) across(g [3]reg.VecVirtual, use func(plane int, u reg.VecVirtual)) {
	use(0, g[0])
	use(5, g[2])
	odd, even := g[1], [2]reg.VecVirtual{ZMM(), g[2]}
	VMULPS(f.root, odd, odd)
	VMOVAPS(g[0], even[0])
	VFMADD213PS(g[2], f.two, even[0])
	VFMADD213PS(g[0], f.two, even[1])
	for i, e := range even {
		u := ZMM()
		VADDPS(odd, e, u)
		use(1+2*i, u)
		VSUBPS(odd, e, e)
		use(2+2*i, e)
	}
}
