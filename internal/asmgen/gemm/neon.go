package main

import (
	"bytes"
	"fmt"
	"strings"
)

// NEON's family. Go's assembler lacks most of its arithmetic, and avo has no back end for it, so this file writes text
// and encodings itself. The sums are in V0 to V23, a row of a panel in V24 to V27, and elements of A in V28 to V31.
var neon = family{rows: []int{8, 8, 8, 6}, wide: []int{4, 2, 2}}

// The general registers. R1 to R8 hold the starts of the rows of A.
const neonRegisters = `args R0 k R9 step R10 b R11 ldb R12 run R13 ahead R14 aheadStep R15 table R19 left R20 offset R21
	segment R22 segments R23 mode R24 p R25 q R26 ldc R16 tail R17`

// Encodings on four lanes of float32, with register fields of zero.
const (
	fmlaLane0 = 0x4f801000
	fadd      = 0x4e20d400
	fmul      = 0x6e20dc00
	fmax      = 0x4e20f400
	fmin      = 0x4ea0f400
	fcmltZero = 0x4ea0e800
	bitInsert = 0x6ea01c00
)

const firstColumn, firstElement = 24, 28

type neonTiler struct {
	*bytes.Buffer
	names         *strings.Replacer
	rows, vectors int
}

// emit writes instructions, separated by semicolons, in which {name} stands for a register.
func (t neonTiler) emit(format string, args ...any) {
	for line := range strings.SplitSeq(t.names.Replace(fmt.Sprintf(format, args...)), "; ") {
		if !strings.HasSuffix(line, ":") {
			t.WriteByte('\t')
		}
		t.WriteString(line + "\n")
	}
}

func (t neonTiler) op(name string, word, d, n, m int) {
	t.emit("WORD $0x%08x // %s v%d, v%d, v%d", word|d|n<<5|m<<16, name, d, n, m)
}

func (t neonTiler) load(fields ...string) {
	for _, f := range fields {
		t.emit("MOVD tile_%s({args}), {%[1]s}", f)
	}
}

// neonFiles returns the assembly and its declarations.
func neonFiles() (assembly, declarations []byte) {
	var pairs []string
	for i, word := range strings.Fields(neonRegisters) {
		if i%2 == 0 {
			word = "{" + word + "}"
		}
		pairs = append(pairs, word)
	}
	text := bytes.NewBufferString(header + "#include \"go_asm.h\"\n#include \"textflag.h\"\n")
	stubs := bytes.NewBufferString(header + "package gemm\n")
	table := neon.table("NEON", func(rows, vectors int) string {
		name := fmt.Sprintf("tileNEON_%dx%d", rows, vectors)
		fmt.Fprintf(stubs, "\nfunc %s(t *tile)\n", name)
		fmt.Fprintf(text, "\n// func %s(t *tile)\nTEXT ·%[1]s(SB), NOSPLIT, $0-8\n", name)
		neonTiler{text, strings.NewReplacer(pairs...), rows, vectors}.tile()
		return name
	})
	return text.Bytes(), append(stubs.Bytes(), table...)
}

func (t neonTiler) tile() {
	const flushToZero = 1 << 24
	t.emit("MOVD t+0(FP), {args}; MRS FPCR, {mode}; ORR $%d, {mode}, {p}; MSR {p}, FPCR", flushToZero)
	t.load("step", "ldb", "ldc", "tail", "ahead", "aheadStep")
	t.emit("MOVD tile_rows({args}), {table}; MOVD tile_count({args}), {left}; MOVD ZR, {offset}; tile:")
	t.startSums()
	t.multiply()

	t.emit("MOVD tile_addend({args}), {p}; CBZ {p}, added; ADD {offset}, {p}")
	t.eachVector("addend", t.rows, func(sum, v int, partial bool) {
		t.read(firstColumn+v%4, v, partial)
		t.op("fadd", fadd, sum, sum, firstColumn+v%4)
	})
	t.emit("added:")
	t.activate()
	t.emit("MOVD tile_c({args}), {p}; ADD {offset}, {p}")
	t.eachVector("store", t.rows, func(sum, v int, partial bool) {
		if partial {
			t.lanes(v, "FMOVS.P F%d, 4({q})", "VST1.P V%d.S[%d], 4({q})", sum)
		} else {
			t.emit("FMOVQ F%d, %d({p})", sum, 16*v)
		}
	})
	t.emit("MOVD $%d, {p}; MADD {p}, {offset}, {ldc}, {offset}; ADD $%d, {table}", t.rows, 8*t.rows)
	t.emit("SUBS $1, {left}; BNE tile; MSR {mode}, FPCR; RET")
}

// eachVector pairs the sums of the first rows with the memory at p, once for whole vectors and once for a partial last.
func (t neonTiler) eachVector(label string, rows int, do func(sum, v int, partial bool)) {
	walk := func(partial bool) {
		for r := range rows {
			if r > 0 {
				t.emit("ADD {ldc}, {p}")
			}
			for v := range t.vectors {
				do(r*t.vectors+v, v, partial && v == t.vectors-1)
			}
		}
	}
	t.emit("CBZ {tail}, %sWhole", label)
	walk(true)
	t.emit("B %sDone; %[1]sWhole:", label)
	walk(false)
	t.emit("%sDone:", label)
}

// lanes moves the one, two or three lanes of a register that the tail, of 4, 8 or 12 bytes, covers.
func (t neonTiler) lanes(v int, first, later string, register int) {
	t.emit("ADD $%d, {p}, {q}", 16*v)
	t.emit(first, register)
	t.emit("TBZ $3, {tail}, 4(PC); "+later, register, 1)
	t.emit("TBZ $2, {tail}, 2(PC); "+later, register, 2)
}

func (t neonTiler) read(register, v int, partial bool) {
	if partial {
		t.lanes(v, "FMOVS.P 4({q}), F%d", "VLD1.P 4({q}), V%d.S[%d]", register)
	} else {
		t.emit("FMOVQ %d({p}), F%d", 16*v, register)
	}
}

func (t neonTiler) startSums() {
	for v := range t.vectors {
		t.emit("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", v)
	}
	t.emit("MOVD tile_bias({args}), {p}; CBZ {p}, biasDone")
	t.eachVector("bias", 1, t.read)
	for sum := t.vectors; sum < t.rows*t.vectors; sum++ {
		t.emit("VMOV V%d.B16, V%d.B16", sum%t.vectors, sum)
	}
}

func (t neonTiler) multiply() {
	t.emit("MOVD tile_a({args}), {p}")
	for r := range t.rows {
		t.emit("MOVD %d({table}), R%d; ADD {p}, R%[2]d", 8*r, r+1)
	}
	t.load("b")
	t.emit("MOVD tile_segments({args}), {segment}; MOVD tile_segmentCount({args}), {segments}")
	t.emit("MOVD tile_panelStride({args}), {q}; segment:; MOVD.P 8({segment}), {k}")
	t.load("run")
	t.emit("element:")
	perPanel := len(neon.rows)
	for first := 0; first < t.vectors; first += perPanel {
		base := "{b}"
		if first > 0 {
			t.emit("ADD {q}, %s, {p}", []string{"{b}", "{p}"}[min(first/perPanel-1, 1)])
			base = "{p}"
		}
		count := min(perPanel, t.vectors-first)
		for v := 0; v < count; v += 2 {
			if v+1 < count {
				t.emit("FLDPQ %d(%s), (F%d, F%d)", 16*v, base, firstColumn+v, firstColumn+v+1)
			} else {
				t.emit("FMOVQ %d(%s), F%d", 16*v, base, firstColumn+v)
			}
		}
		for r := range t.rows {
			// Elements are loaded two rows ahead of their use, for the cores that run in order.
			for next := range t.rows {
				if first == 0 && max(next-2, 0) == r {
					t.emit("FMOVS (R%d)({k}), F%d", next+1, firstElement+next%4)
				}
			}
			for v := range count {
				t.op("fmla.lane0", fmlaLane0, r*t.vectors+first+v, firstColumn+v, firstElement+r%4)
			}
		}
	}
	if t.rows > 2 {
		t.emit("PRFM ({ahead}), PLDL2KEEP; ADD {aheadStep}, {ahead}")
	}
	t.emit("ADD {step}, {k}; ADD {ldb}, {b}; SUBS $1, {run}; BNE element; SUBS $1, {segments}; BNE segment")
}

func (t neonTiler) activate() {
	const lo, hi, scaled, negative = firstColumn, firstColumn + 1, firstColumn + 2, firstColumn + 3
	t.emit("MOVD tile_finish({args}), {p}; CBZ {p}, activated")
	t.emit("ADD $tile_lo, {args}, {q}; VLD1R ({q}), [V%d.S4]", lo)
	t.emit("ADD $tile_hi, {args}, {q}; VLD1R ({q}), [V%d.S4]", hi)
	t.emit("CMP $%d, {p}; BEQ leaky", finishLeaky)
	for sum := range t.rows * t.vectors {
		t.op("fmax", fmax, sum, sum, lo)
		t.op("fmin", fmin, sum, sum, hi)
	}
	t.emit("B activated; leaky:")
	for sum := range t.rows * t.vectors {
		t.op("fmul", fmul, scaled, sum, lo)
		t.op("fcmlt.zero", fcmltZero, negative, sum, 0)
		t.op("bit", bitInsert, sum, scaled, negative)
	}
	t.emit("activated:")
}
