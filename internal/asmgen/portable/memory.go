package portable

import (
	"fmt"
	"strings"
)

// Registers with fixed jobs on arm64.
const (
	savedMode    = "R24"
	constantBase = "R25"
	scratch      = "R26"
)

// An address is base + index·size + offset bytes.
type address struct {
	base, index  *Reg
	size, offset int
}

func (a address) regs() []*Reg { return []*Reg{a.base, a.index} }

func (a address) String() string {
	return fmt.Sprintf("%d(%s)(%s*%d)", a.offset, a.base, a.index, a.size)
}

func (f *Func) splat(source string, args ...any) V {
	r := f.newReg(vector)
	if f.Target == NEON {
		f.emit("FMOVS "+source+", %s", append(args, alias{"F", r})...)
		f.emit("VDUP %[1]s.S[0], %[1]s.S4", r)
	} else {
		f.emit("VBROADCASTSS "+source+", %s", append(args, r)...)
	}
	return V{r}
}

// Splat returns the element at p in every lane.
func (f *Func) Splat(p *Reg) V { return f.splat("(%s)", p) }

// SplatArg returns the float32 parameter of the given name in every lane.
func (f *Func) SplatArg(name string) V { return f.splat("%s", f.param(name)) }

// SplatField returns a float32 field of the struct at p in every lane. See Field.
func (f *Func) SplatField(p *Reg, field string) V { return f.splat("%s(%s)", field, p) }

// StoreFirst writes the first lane of x at p.
func (f *Func) StoreFirst(p *Reg, x V) {
	f.emit(f.pick("VMOVSS %s, (%s)", "FMOVS %s, (%s)"), alias{f.pick("X", "F"), x[0]}, p)
}

// StoreAt writes the one register of x at the given number of elements past p.
func (f *Func) StoreAt(p *Reg, offset int, x V) {
	if f.Target == NEON {
		f.emit("FMOVQ %s, %d(%s)", alias{"F", x[0]}, 4*offset, p)
	} else {
		f.emit("VMOVUPS %s, %d(%s)", x[0], 4*offset, p)
	}
}

// LoadAt reads one register at the given number of elements past p.
func (f *Func) LoadAt(p *Reg, offset int) V {
	r := f.newReg(vector)
	if f.Target == NEON {
		f.emit("FMOVQ %d(%s), %s", 4*offset, p, alias{"F", r})
	} else {
		f.emit("VMOVUPS %d(%s), %s", 4*offset, p, r)
	}
	return V{r}
}

// LoadPart reads four elements at p into one 128-bit part of x. Part 0 makes a new register, and ignores x.
func (f *Func) LoadPart(x *Reg, part int, p *Reg) *Reg {
	switch {
	case part == 0:
		x = f.newReg(vector)
		f.emit(f.pick("VMOVUPS (%s), %s", "FMOVQ (%s), %s"), p, alias{f.pick("X", "F"), x})
	case f.Target == AVX512:
		f.emit("VINSERTF32X4 $%d, (%s), %[3]s, %[3]s", part, p, x)
	default:
		f.emit("VINSERTF128 $%d, (%s), %[3]s, %[3]s", part, p, x)
	}
	return x
}

// StorePart writes one 128-bit part of x at the given number of elements past p.
func (f *Func) StorePart(p *Reg, offset int, x *Reg, part int) {
	switch {
	case part == 0:
		f.emit(f.pick("VMOVUPS %s, %d(%s)", "FMOVQ %s, %d(%s)"), alias{f.pick("X", "F"), x}, 4*offset, p)
	case f.Target == AVX512:
		f.emit("VEXTRACTF32X4 $%d, %s, %d(%s)", part, x, 4*offset, p)
	default:
		f.emit("VEXTRACTF128 $%d, %s, %d(%s)", part, x, 4*offset, p)
	}
}

// A Span is a number of elements, prepared for sweeping.
type Span struct {
	N    *Reg
	tail *Reg // the mask of the lanes that are left after the whole vectors; nil if there never are any
}

// Span prepares to sweep n elements.
func (f *Func) Span(n *Reg) Span {
	rest, p, tail := f.Plus(n, 0), f.newReg(general), f.newReg(f.maskClass())
	f.emit(f.pick("ANDQ $%d, %s", "AND $%d, %s"), f.Target.Lanes()-1, rest)
	if f.Target == AVX512 {
		f.emit("MOVQ $-1, %s", p)
		f.emit("BZHIQ %s, %[2]s, %[2]s\nKMOVW %[2]s, %[3]s", rest, p, tail)
		return Span{n, tail}
	}
	// The pool starts with a vector of ones and one of zeros; the mask is a window over the two.
	f.emit(f.pick("LEAQ constants<>+%d(SB), %s", "ADD $%d, "+constantBase+", %s"), 4*f.Target.Lanes(), p)
	f.emit(f.pick("NEGQ %s", "NEG %[1]s, %[1]s"), rest)
	f.Advance(p, rest)
	f.emit(f.pick("VMOVUPS (%s), %s", "FMOVQ (%s), %s"), p, alias{f.pick("Y", "F"), tail})
	return Span{n, tail}
}

// A Step is a position in a sweep.
type Step struct {
	Size int // the number of vectors here

	f       *Func
	span    Span
	index   *Reg
	partial bool
}

// Sweep covers a span with steps of f.Unroll vectors, then of one vector, then of a part of one.
func (f *Func) Sweep(span Span, body func(Step)) {
	index := f.Int(0)
	whole := func(size int) {
		width := size * f.Target.Lanes()
		limit := f.Plus(span.N, -width)
		f.skippable(func(end string) {
			f.jumpIf(index, "GT", limit, end)
			f.loop(func(top string) {
				body(Step{size, f, span, index, false})
				f.Increase(index, width)
				f.jumpIf(index, "LE", limit, top)
			})
		})
	}
	if f.Unroll > 1 {
		whole(f.Unroll)
	}
	whole(1)
	if span.tail != nil {
		f.skippable(func(end string) {
			f.jumpIf(index, "GE", span.N, end)
			body(Step{1, f, span, index, true})
		})
	}
}

// locate returns the operands for the step's vectors in the array at p, whose elements have the given size.
func (s Step) locate(p *Reg, size int) (operands []any) {
	if s.f.Target == NEON {
		s.f.emit("ADD %s<<%d, %s, %s", s.index, size/2, p, scratch)
	}
	for i := range s.Size {
		offset := i * size * s.f.Target.Lanes()
		if s.f.Target == NEON {
			operands = append(operands, fmt.Sprintf("%d(%s)", offset, scratch))
		} else {
			operands = append(operands, address{p, s.index, size, offset})
		}
	}
	return operands
}

// Load reads the step's elements of the array at p. Lanes past the end of the span are zero.
func (s Step) Load(p *Reg) (x V) {
	f := s.f
	for _, from := range s.locate(p, 4) {
		r := f.newReg(vector)
		switch {
		case f.Target == NEON && s.partial:
			s.moveLanes("FMOVS.P 4(%[3]s), %[4]s", "VLD1.P 4(%[3]s), %[2]s.S[#]", r)
		case f.Target == NEON:
			f.emit("FMOVQ %s, %s", from, alias{"F", r})
		case !s.partial:
			f.emit("VMOVUPS %s, %s", from, r)
		case f.Target == AVX512:
			f.emit("VMOVUPS.Z %s, %s, %s", from, s.span.tail, r)
		default:
			f.emit("VMASKMOVPS %s, %s, %s", from, s.span.tail, r)
		}
		x = append(x, r)
	}
	return x
}

// Store writes the step's elements of the array at p.
func (s Step) Store(p *Reg, x V) {
	f := s.f
	for i, to := range s.locate(p, 4) {
		switch r := x.at(i); {
		case f.Target == NEON && s.partial:
			s.moveLanes("FMOVS.P %[4]s, 4(%[3]s)", "VST1.P %[2]s.S[#], 4(%[3]s)", r)
		case f.Target == NEON:
			f.emit("FMOVQ %s, %s", alias{"F", r}, to)
		case !s.partial:
			f.emit("VMOVUPS %s, %s", r, to)
		case f.Target == AVX512:
			f.emit("VMOVUPS %s, %s, %s", r, s.span.tail, to)
		default:
			f.emit("VMASKMOVPS %s, %s, %s", r, s.span.tail, to)
		}
	}
}

// moveLanes loads or stores the last one, two or three elements of a span on NEON, which has no masks. In the format
// for the later lanes, # stands for the lane.
func (s Step) moveLanes(first, later string, r *Reg) {
	lane := func(n string) string { return strings.ReplaceAll(later, "#", n) }
	s.f.emit(first+"\nTBZ $1, %[1]s, 4(PC)\n"+lane("1")+"\nTBZ $0, %[1]s, 2(PC)\n"+lane("2"),
		s.span.N, r, scratch, alias{"F", r})
}

// Pad returns x with fill in the lanes past the end of the span.
func (s Step) Pad(x V, fill float64) V {
	if !s.partial {
		return x
	}
	return s.f.Select(Mask{s.span.tail}, x, s.f.Const(fill))
}

// LoadHalves reads 16-bit elements, in a span of whole vectors: as IEEE halves if ieee, else as integers.
func (s Step) LoadHalves(p *Reg, ieee bool) (x V) {
	f, widen := s.f, opcode{"VPMOVZXWD", "", "uxtl", 0x2f10a400}
	if ieee {
		widen = opcode{"VCVTPH2PS", "", "fcvtl", 0x0e217800}
	}
	for _, from := range s.locate(p, 2) {
		r := f.newReg(vector)
		if f.Target == NEON {
			f.emit("FMOVD %s, %s", from, alias{"F", r})
			f.instruction(widen, r, r)
		} else {
			f.emit(widen.avx2+" %s, %s", from, r)
		}
		x = append(x, r)
	}
	return x
}

// StoreHalves is the inverse of LoadHalves. Integers must be in the signed 16-bit range. It uses x up.
func (s Step) StoreHalves(p *Reg, x V, ieee bool) {
	f, narrow := s.f, opcode{neon: "xtn", word: 0x0e612800}
	if ieee {
		narrow = opcode{neon: "fcvtn", word: 0x0e216800}
	}
	for i, to := range s.locate(p, 2) {
		switch r := x[i]; {
		case f.Target == NEON:
			f.instruction(narrow, r, r)
			f.emit("FMOVD %s, %s", alias{"F", r}, to)
		case ieee:
			f.emit("VCVTPS2PH $0, %s, %s", r, to)
		case f.Target == AVX512:
			f.emit("VPMOVDW %s, %s", r, to)
		default:
			f.emit("VPACKSSDW %[1]s, %[1]s, %[1]s\nVPERMQ $8, %[1]s, %[1]s\nVMOVDQU %s, %s", r, alias{"X", r}, to)
		}
	}
}

// LoadBytes reads unsigned bytes as 32-bit integers, in a span of whole vectors.
func (s Step) LoadBytes(p *Reg) (x V) {
	f := s.f
	for _, from := range s.locate(p, 1) {
		r := f.newReg(vector)
		if f.Target == NEON {
			f.emit("FMOVS %s, %s", from, alias{"F", r})
			f.instruction(opcode{neon: "uxtl.8h", word: 0x2f08a400}, r, r)
			f.instruction(opcode{neon: "uxtl", word: 0x2f10a400}, r, r)
		} else {
			f.emit("VPMOVZXBD %s, %s", from, r)
		}
		x = append(x, r)
	}
	return x
}

// StoreBytes is the inverse of LoadBytes, for integers below 128. It uses x up.
func (s Step) StoreBytes(p *Reg, x V) {
	f := s.f
	for i, to := range s.locate(p, 1) {
		switch r := x[i]; f.Target {
		case NEON:
			f.instruction(opcode{neon: "xtn", word: 0x0e612800}, r, r)
			f.instruction(opcode{neon: "xtn.8b", word: 0x0e212800}, r, r)
			f.emit("FMOVS %s, %s", alias{"F", r}, to)
		case AVX512:
			f.emit("VPMOVDB %s, %s", r, to)
		case AVX2:
			f.emit("VPACKSSDW %[1]s, %[1]s, %[1]s\nVPERMQ $8, %[1]s, %[1]s", r)
			f.emit("VPACKSSWB %[1]s, %[1]s, %[1]s\nVMOVQ %[1]s, %s", alias{"X", r}, to)
		}
	}
}

// Prefetch asks for the step's cache line of the array at p, which need not be valid. It does nothing on targets whose
// vectors are shorter than a line, since they would ask several times.
func (s Step) Prefetch(p *Reg) {
	if s.f.Target == AVX512 {
		s.f.emit("PREFETCHT0 %s", s.locate(p, 4)[0])
	}
}
