package portable

import (
	"fmt"
	"math"
	"strings"
)

// A V is a group of vector registers that go through the same steps side by side, which hides their latency. In an
// operation, a group of one register stands for as many as the other operands have.
type V []*Reg

func (v V) at(i int) *Reg { return v[i%len(v)] }

// A Mask is the outcome of a comparison.
type Mask V

// An opcode is one operation on every target.
type opcode struct {
	avx2, avx512 string // avx512 is empty where the two agree
	neon         string
	word         uint32 // Go's assembler lacks most of NEON, so this is the encoding with register fields of zero
}

// instruction records dst = op(sources...).
func (f *Func) instruction(op opcode, dst *Reg, sources ...*Reg) {
	f.record(func() string {
		if f.Target == NEON {
			word, text := op.word|uint32(dst.number), op.neon+" "+dst.name
			for i, r := range sources {
				word |= uint32(r.number) << [...]int{5, 16}[i]
				text += ", " + r.name
			}
			return fmt.Sprintf("WORD $0x%08x // %s", word, strings.ToLower(text))
		}
		name, operands := op.avx2, dst.name
		if f.Target == AVX512 && op.avx512 != "" {
			name = op.avx512
		}
		for _, r := range sources {
			operands = r.name + ", " + operands
		}
		return name + " " + operands
	}, append([]*Reg{dst}, sources...)...)
}

// each builds a group as large as the largest operand, calling step for each of its registers.
func (f *Func) each(c class, step func(dst *Reg, sources []*Reg), operands ...V) V {
	size := 1
	for _, v := range operands {
		size = max(size, len(v))
	}
	result := make(V, size)
	for i := range result {
		result[i] = f.newReg(c)
		var sources []*Reg
		for _, v := range operands {
			sources = append(sources, v.at(i))
		}
		result[i].hints = sources
		step(result[i], sources)
	}
	return result
}

func (f *Func) apply(op opcode, operands ...V) V {
	return f.each(vector, func(dst *Reg, sources []*Reg) { f.instruction(op, dst, sources...) }, operands...)
}

// Add returns a + b.
func (f *Func) Add(a, b V) V { return f.apply(opcode{"VADDPS", "", "fadd", 0x4e20d400}, a, b) }

// Sub returns a − b.
func (f *Func) Sub(a, b V) V { return f.apply(opcode{"VSUBPS", "", "fsub", 0x4ea0d400}, a, b) }

// Mul returns a·b.
func (f *Func) Mul(a, b V) V { return f.apply(opcode{"VMULPS", "", "fmul", 0x6e20dc00}, a, b) }

// Div returns a/b.
func (f *Func) Div(a, b V) V { return f.apply(opcode{"VDIVPS", "", "fdiv", 0x6e20fc00}, a, b) }

// Sqrt returns √x.
func (f *Func) Sqrt(x V) V { return f.apply(opcode{"VSQRTPS", "", "fsqrt", 0x6ea1f800}, x) }

// AtLeast returns max(x, bound), which is NaN if x is. A bound of NaN may be ignored.
func (f *Func) AtLeast(x, bound V) V {
	return f.apply(opcode{"VMAXPS", "", "fmax", 0x4e20f400}, bound, x)
}

// AtMost returns min(x, bound), which is NaN if x is. A bound of NaN may be ignored.
func (f *Func) AtMost(x, bound V) V {
	return f.apply(opcode{"VMINPS", "", "fmin", 0x4ea0f400}, bound, x)
}

// Raise returns x if x > best, and otherwise best, which is a number.
func (f *Func) Raise(best, x V) V {
	return f.apply(opcode{"VMAXPS", "", "fmaxnm", 0x4e20c400}, x, best)
}

// Max returns the larger of a and b, or NaN if either is.
func (f *Func) Max(a, b V) V { return f.keepNaN(f.AtLeast(a, b), b) }

// Min returns the smaller of a and b, or NaN if either is.
func (f *Func) Min(a, b V) V { return f.keepNaN(f.AtMost(a, b), b) }

func (f *Func) keepNaN(result, bound V) V {
	if f.Target == NEON {
		return result
	}
	return f.Select(f.Equal(bound, bound), result, bound)
}

// Round returns the nearest integer, ties to even.
func (f *Func) Round(x V) V {
	return f.apply(opcode{"VROUNDPS $8,", "VRNDSCALEPS $8,", "frintn", 0x4e218800}, x)
}

// Floor rounds down.
func (f *Func) Floor(x V) V {
	return f.apply(opcode{"VROUNDPS $9,", "VRNDSCALEPS $9,", "frintm", 0x4e219800}, x)
}

// Ceil rounds up.
func (f *Func) Ceil(x V) V {
	return f.apply(opcode{"VROUNDPS $10,", "VRNDSCALEPS $10,", "frintp", 0x4ea18800}, x)
}

// And returns the bits that are in both a and b.
func (f *Func) And(a, b V) V { return f.apply(opcode{"VANDPS", "", "and", 0x4e201c00}, a, b) }

// Or returns the bits that are in a or b.
func (f *Func) Or(a, b V) V { return f.apply(opcode{"VORPS", "", "orr", 0x4ea01c00}, a, b) }

// Xor returns the bits in which a and b differ.
func (f *Func) Xor(a, b V) V { return f.apply(opcode{"VXORPS", "", "eor", 0x6e201c00}, a, b) }

// AddInt adds 32-bit integers.
func (f *Func) AddInt(a, b V) V { return f.apply(opcode{"VPADDD", "", "add", 0x4ea08400}, a, b) }

// SubInt subtracts 32-bit integers.
func (f *Func) SubInt(a, b V) V { return f.apply(opcode{"VPSUBD", "", "sub", 0x6ea08400}, a, b) }

// IntToFloat converts 32-bit integers.
func (f *Func) IntToFloat(x V) V { return f.apply(opcode{"VCVTDQ2PS", "", "scvtf", 0x4e21d800}, x) }

// ShiftLeft shifts 32-bit integers.
func (f *Func) ShiftLeft(x V, n uint32) V {
	return f.apply(opcode{fmt.Sprintf("VPSLLD $%d,", n), "", fmt.Sprint("shl#", n), 0x4f005400 | (32+n)<<16}, x)
}

// ShiftRight shifts signed 32-bit integers.
func (f *Func) ShiftRight(x V, n uint32) V {
	return f.apply(opcode{fmt.Sprintf("VPSRAD $%d,", n), "", fmt.Sprint("sshr#", n), 0x4f000400 | (64-n)<<16}, x)
}

func (f *Func) compare(op opcode, a, b V) Mask {
	return Mask(f.each(f.maskClass(), func(dst *Reg, sources []*Reg) { f.instruction(op, dst, sources...) }, a, b))
}

func (f *Func) maskClass() class {
	if f.Target == AVX512 {
		return predicate
	}
	return vector
}

// Greater reports a > b, which is false if either is NaN.
func (f *Func) Greater(a, b V) Mask {
	return f.compare(opcode{"VCMPPS $30,", "", "fcmgt", 0x6ea0e400}, a, b)
}

// GreaterEqual reports a ≥ b, which is false if either is NaN.
func (f *Func) GreaterEqual(a, b V) Mask {
	return f.compare(opcode{"VCMPPS $29,", "", "fcmge", 0x6e20e400}, a, b)
}

// Equal reports a == b, which is false if either is NaN.
func (f *Func) Equal(a, b V) Mask {
	return f.compare(opcode{"VCMPPS $0,", "", "fcmeq", 0x4e20e400}, a, b)
}

// Select returns yes where m holds and no elsewhere.
func (f *Func) Select(m Mask, yes, no V) V {
	return f.each(vector, func(dst *Reg, s []*Reg) {
		switch f.Target {
		case AVX512:
			f.emit("VBLENDMPS %s, %s, %s, %s", s[1], s[2], s[0], dst)
		case AVX2:
			f.emit("VBLENDVPS %s, %s, %s, %s", s[0], s[1], s[2], dst)
		case NEON:
			f.move(dst, s[0])
			f.instruction(opcode{neon: "bsl", word: 0x6e601c00}, dst, s[1], s[2])
		}
	}, V(m), yes, no)
}

var accumulate = opcode{"VFMADD231PS", "", "fmla", 0x4e20cc00}

// MulAdd returns a·b + c, rounded once.
func (f *Func) MulAdd(a, b, c V) V {
	return f.each(vector, func(dst *Reg, s []*Reg) {
		c, a, b := s[0], s[1], s[2]
		if f.Target == NEON {
			f.move(dst, c)
			f.instruction(accumulate, dst, a, b)
			return
		}
		// The instruction overwrites an operand, so its form depends on which one's place the result takes.
		f.record(func() string {
			switch dst.name {
			case c.name:
				return fmt.Sprintf("VFMADD231PS %s, %s, %s", b, a, dst)
			case a.name:
				return fmt.Sprintf("VFMADD213PS %s, %s, %s", c, b, dst)
			case b.name:
				return fmt.Sprintf("VFMADD213PS %s, %s, %s", c, a, dst)
			}
			return fmt.Sprintf("VMOVAPS %s, %s\nVFMADD231PS %s, %s, %[2]s", c, dst, b, a)
		}, dst, a, b, c)
	}, c, a, b)
}

// Accumulate adds a·b to the variable sum.
func (f *Func) Accumulate(sum, a, b V) {
	for i, r := range sum {
		f.instruction(accumulate, r, a.at(i), b.at(i))
	}
}

func (f *Func) move(dst, src *Reg) {
	f.record(func() string {
		if dst.name == src.name {
			return ""
		}
		return fmt.Sprintf(f.pick("VMOVAPS %s, %s", "VMOV %s.B16, %s.B16"), src, dst)
	}, dst, src)
}

// Variable returns a group of the given size that starts as x, for Set and Accumulate to change.
func (f *Func) Variable(size int, x V) V {
	wide := make(V, size)
	for i := range wide {
		wide[i] = x.at(i)
	}
	return f.each(vector, func(dst *Reg, s []*Reg) { f.move(dst, s[0]) }, wide)
}

// Set changes a variable.
func (f *Func) Set(variable, x V) {
	for i, r := range variable {
		f.move(r, x.at(i))
	}
}

// Fold combines all lanes of all registers of x, and returns the result in every lane of one register.
func (f *Func) Fold(x V, combine func(a, b V) V) V {
	for len(x) > 1 {
		x = append(x[2:len(x):len(x)], combine(x[:1], x[1:2])...)
	}
	switch f.Target {
	case AVX512:
		x = combine(x, f.apply(opcode{avx2: "VSHUFF32X4 $0x4e,"}, x, x))
		x = combine(x, f.apply(opcode{avx2: "VSHUFF32X4 $0xb1,"}, x, x))
	case AVX2:
		x = combine(x, f.apply(opcode{avx2: "VPERM2F128 $1,"}, x, x))
	}
	x = combine(x, f.apply(opcode{"VSHUFPS $0x4e,", "", "ext#8", 0x6e004000}, x, x))
	return combine(x, f.apply(opcode{"VPERMILPS $0xb1,", "", "rev64", 0x4ea00800}, x))
}

// Transpose4 transposes the 4×4 matrices that the four registers of x hold in each of their 128-bit parts.
func (f *Func) Transpose4(x V) V {
	even, odd := V{x[0], x[2]}, V{x[1], x[3]}
	lo := f.apply(opcode{"VUNPCKLPS", "", "zip1", 0x4e803800}, even, odd)
	hi := f.apply(opcode{"VUNPCKHPS", "", "zip2", 0x4e807800}, even, odd)
	top, bottom := V{lo[0], hi[0]}, V{lo[1], hi[1]}
	first := f.apply(opcode{"VUNPCKLPD", "", "zip1.2d", 0x4ec03800}, top, bottom)
	second := f.apply(opcode{"VUNPCKHPD", "", "zip2.2d", 0x4ec07800}, top, bottom)
	return V{first[0], second[0], first[1], second[1]}
}

// Const returns x in every lane.
func (f *Func) Const(x float64) V { return f.Bits(math.Float32bits(float32(x))) }

// Bits returns the given bits in every lane. They are loaded here, so a constant takes a register only while in use.
func (f *Func) Bits(bits uint32) V {
	r := f.newReg(vector)
	switch {
	case bits == 0:
		f.emit(f.pick("VXORPS %[1]s, %[1]s, %[1]s", "VEOR %[1]s.B16, %[1]s.B16, %[1]s.B16"), r)
	case f.Target == NEON:
		f.emit("FMOVQ %d(%s), %s", f.constants.offset(bits), constantBase, alias{"F", r})
	default:
		f.emit("VBROADCASTSS constants<>+%d(SB), %s", f.constants.offset(bits), r)
	}
	return V{r}
}
