package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build" //nolint:staticcheck // reads as assembly
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/weft/weft/internal/asmgen/simd"
)

// The values of gemm's tile.finish.
const (
	finishClamp = 1
	finishLeaky = 2
)

// A tiler emits one micro-kernel. The type tile of package gemm states the contract.
type tiler struct {
	family
	rows, vectors int
	args          reg.Register
	sums          [][]reg.VecVirtual
	offset        operand.Mem // of the current tile in c and addend
}

func (f family) tile(rows, vectors int) string {
	name := fmt.Sprintf("tile%s_%dx%d", f.name(), rows, vectors)
	TEXT(name, NOSPLIT, "func(t *int)")
	t := &tiler{family: f, rows: rows, vectors: vectors, args: Load(Param("t"), GP64())}
	for range rows {
		t.sums = append(t.sums, f.Vecs(vectors))
	}
	t.emit()
	return name
}

func (t *tiler) field(name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: "tile_" + name}, Base: t.args}
}

func (t *tiler) load(name string) reg.GPVirtual {
	r := GP64()
	MOVQ(t.field(name), r)
	return r
}

// local returns a stack slot that starts as a copy of a field.
func (t *tiler) local(name string) operand.Mem {
	slot := AllocLocal(8)
	MOVQ(t.load(name), slot)
	return slot
}

func (t *tiler) vector(base reg.Register, v int) operand.Mem {
	return operand.Mem{Base: base, Disp: v * t.Bytes()}
}

func (t *tiler) emit() {
	restore := simd.FlushDenormals()
	table, left := t.local("rows"), t.local("count")
	t.offset = AllocLocal(8)
	MOVQ(operand.U32(0), t.offset)
	ahead := t.load("ahead")

	Label("tile")
	t.prefetchResult()
	t.startSums()
	t.multiply(table, ahead)
	t.addAddend()
	t.activate()
	t.eachVector("store", t.resultPointer("c"), t.rows, func(sum reg.VecVirtual, at operand.Mem, mask *simd.Mask) {
		if mask != nil {
			mask.Store(sum, at)
		} else {
			VMOVUPS(sum, at)
		}
	})
	advance := GP64()
	IMUL3Q(operand.U8(t.rows), t.field("ldc"), advance)
	ADDQ(advance, t.offset)
	ADDQ(operand.U8(8*t.rows), table)
	DECQ(left)
	JNZ(operand.LabelRef("tile"))
	restore()
	simd.Return()
}

func (t *tiler) resultPointer(name string) reg.GPVirtual {
	p := t.load(name)
	ADDQ(t.offset, p)
	return p
}

func (t *tiler) skipIfZero(name, label string) {
	CMPQ(t.field(name), operand.U8(0))
	JEQ(operand.LabelRef(label))
}

// prefetchResult asks early for the lines that the end of the tile reads or writes.
func (t *tiler) prefetchResult() {
	if t.rows <= 2 {
		return
	}
	p := t.load("addend")
	TESTQ(p, p)
	CMOVQEQ(t.field("c"), p)
	ADDQ(t.offset, p)
	for range t.rows {
		for at := 0; at < t.vectors*t.Bytes(); at += 64 {
			PREFETCHT0(operand.Mem{Base: p, Disp: at})
		}
		ADDQ(t.field("ldc"), p)
	}
}

// eachVector pairs the sums of the first rows with the memory at p. It emits the walk twice: for whole vectors, and
// with a mask on the last of each row, since masked stores are slow on some processors.
func (t *tiler) eachVector(label string, p reg.GPVirtual, rows int, do func(reg.VecVirtual, operand.Mem, *simd.Mask)) {
	walk := func(mask *simd.Mask) {
		for r, row := range t.sums[:rows] {
			if r > 0 {
				ADDQ(t.field("ldc"), p)
			}
			for v, sum := range row[:t.vectors-1] {
				do(sum, t.vector(p, v), nil)
			}
			do(row[t.vectors-1], t.vector(p, t.vectors-1), mask)
		}
	}
	t.skipIfZero("tail", label+"Whole")
	words := t.load("tail")
	SHRQ(operand.U8(2), words)
	mask := t.FirstLanes(words)
	walk(&mask)
	JMP(operand.LabelRef(label + "Done"))
	Label(label + "Whole")
	walk(nil)
	Label(label + "Done")
}

func (t *tiler) startSums() {
	for _, sum := range t.sums[0] {
		t.Zero(sum)
	}
	t.skipIfZero("bias", "biasDone")
	t.eachVector("bias", t.load("bias"), 1, func(sum reg.VecVirtual, at operand.Mem, mask *simd.Mask) {
		if mask != nil {
			mask.Load(at, sum)
		} else {
			VMOVUPS(at, sum)
		}
	})
	for _, row := range t.sums[1:] {
		for v, sum := range row {
			VMOVAPS(t.sums[0][v], sum)
		}
	}
}

// multiply emits the loops over segments and over the elements of a segment.
func (t *tiler) multiply(table operand.Mem, ahead reg.GPVirtual) {
	entry := GP64()
	MOVQ(table, entry)
	starts := make([]reg.GPVirtual, t.rows)
	for r := range starts {
		starts[r] = t.load("a")
		ADDQ(operand.Mem{Base: entry, Disp: 8 * r}, starts[r])
	}
	segment, segments := t.local("segments"), t.local("segmentCount")
	b := t.load("b")
	// Tall tiles have no registers left for the strides.
	var step, ldb operand.Op = t.field("step"), t.field("ldb")
	if t.rows <= 6 {
		step, ldb = t.load("step"), t.load("ldb")
	}
	columns := t.columns(b)

	Label("segment")
	k := GP64()
	MOVQ(segment, k)
	MOVQ(operand.Mem{Base: k}, k)
	run := t.load("run")
	Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: from(operand.U8(32))})
	Label("element")
	t.rankOneUpdate(starts, k, columns)
	if t.rows > 2 {
		PREFETCHT1(operand.Mem{Base: ahead})
		ADDQ(t.field("aheadStep"), ahead)
	}
	ADDQ(step, k)
	ADDQ(ldb, b)
	DECQ(run)
	JNZ(operand.LabelRef("element"))
	ADDQ(operand.U8(8), segment)
	DECQ(segments)
	JNZ(operand.LabelRef("segment"))
}

// columns returns the addresses of the vectors of a row of B, which for a wide tile lie in several panels.
func (t *tiler) columns(b reg.GPVirtual) []operand.Mem {
	perPanel := len(t.family.rows)
	columns := make([]operand.Mem, t.vectors)
	var distance reg.GPVirtual
	for v := range columns {
		columns[v] = t.vector(b, v%perPanel)
		if v < perPanel {
			continue
		}
		if v%perPanel == 0 {
			distance = GP64()
			IMUL3Q(operand.U8(v/perPanel), t.field("panelStride"), distance)
		}
		columns[v] = columns[v].Idx(distance, 1)
	}
	return columns
}

func (t *tiler) rankOneUpdate(starts []reg.GPVirtual, k reg.GPVirtual, columns []operand.Mem) {
	element := func(r int) reg.VecVirtual {
		x := t.Vec()
		t.op("VBROADCASTS", from(operand.Mem{Base: starts[r], Index: k, Scale: 1}), x)
		return x
	}
	column := func(v int) reg.VecVirtual {
		y := t.Vec()
		VMOVUPS(columns[v], y)
		return y
	}
	// The shorter side of the tile stays in registers while the longer one streams past.
	var held []reg.VecVirtual
	if t.rows < t.vectors {
		for r := range t.rows {
			held = append(held, element(r))
		}
		for v := range t.vectors {
			y := column(v)
			for r, x := range held {
				t.op("VFMADD231P", from(y, x), t.sums[r][v])
			}
		}
		return
	}
	for v := range t.vectors {
		held = append(held, column(v))
	}
	for r := range t.rows {
		if t.vectors == 1 && t.Width == simd.AVX512 {
			// Each element is used once, and decoding would be the limit if loading it took an instruction.
			VFMADD231PS_BCST(operand.Mem{Base: starts[r], Index: k, Scale: 1}, held[0], t.sums[r][0])
			continue
		}
		x := element(r)
		for v, y := range held {
			t.op("VFMADD231P", from(y, x), t.sums[r][v])
		}
	}
}

func (t *tiler) addAddend() {
	t.skipIfZero("addend", "addendDone")
	t.eachVector("addend", t.resultPointer("addend"), t.rows, func(sum reg.VecVirtual, at operand.Mem, mask *simd.Mask) {
		var addend operand.Op = at
		if mask != nil {
			v := t.Vec()
			mask.Load(at, v)
			addend = v
		}
		t.op("VADDP", from(addend, sum), sum)
	})
}

func (t *tiler) activate() {
	if t.double {
		return
	}
	each := func(do func(sum reg.VecVirtual)) {
		for _, row := range t.sums {
			for _, sum := range row {
				do(sum)
			}
		}
	}
	CMPQ(t.field("finish"), operand.U8(finishClamp))
	JLT(operand.LabelRef("activated"))
	lo, hi := t.Broadcast(t.field("lo")), t.Broadcast(t.field("hi"))
	CMPQ(t.field("finish"), operand.U8(finishLeaky))
	JEQ(operand.LabelRef("leaky"))
	each(func(sum reg.VecVirtual) {
		// In this order of operands a NaN sum survives.
		VMAXPS(sum, lo, sum)
		VMINPS(sum, hi, sum)
	})
	JMP(operand.LabelRef("activated"))
	Label("leaky")
	each(func(sum reg.VecVirtual) {
		if t.Width == simd.AVX512 {
			negative := K()
			VPMOVD2M(sum, negative)
			VMULPS(lo, sum, negative, sum)
			return
		}
		scaled := t.Vec()
		VMULPS(lo, sum, scaled)
		VBLENDVPS(sum, scaled, sum, sum)
	})
	Label("activated")
}
