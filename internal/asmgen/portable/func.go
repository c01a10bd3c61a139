// Package portable turns one description of a vector routine into Go assembly for AVX-512, AVX2 and NEON.
//
// A routine is a Go function that calls the methods of a Func. They record instructions over unlimited virtual
// registers, which a linear scan then maps to the target's. (avo has no arm64 back end, so it cannot do this job.)
// Counts, offsets and strides are in float32 elements throughout.
package portable

import (
	"fmt"
	"slices"
	"strings"
)

// A Target is an instruction set.
type Target string

// The targets, named as the levels of package isa are.
const (
	AVX512 Target = "AVX512"
	AVX2   Target = "AVX2"
	NEON   Target = "NEON"
)

// Lanes returns the number of float32 elements in a register.
func (t Target) Lanes() int { return map[Target]int{AVX512: 16, AVX2: 8, NEON: 4}[t] }

type class int

const (
	general class = iota
	vector
	predicate // AVX-512's mask registers
)

// registers names what the allocator may use. Left out are the frame pointer and R15 on amd64, and on arm64 the
// platform's and the toolchain's registers and the three that memory.go names.
func (t Target) registers(c class) []string {
	numbered := func(prefix string, lo, hi int) (names []string) {
		for i := lo; i <= hi; i++ {
			names = append(names, fmt.Sprint(prefix, i))
		}
		return names
	}
	switch {
	case c == predicate:
		return numbered("K", 1, 7)
	case c == general && t == NEON:
		return numbered("R", 0, 15)
	case c == general:
		return append([]string{"AX", "BX", "CX", "DX", "SI", "DI"}, numbered("R", 8, 14)...)
	case t == AVX512:
		return numbered("Z", 0, 31)
	case t == AVX2:
		return numbered("Y", 0, 15)
	}
	return numbered("V", 0, 31)
}

// A Reg is a virtual register.
type Reg struct {
	class       class
	first, last int    // the instructions between which it holds a value
	hints       []*Reg // registers whose place it would best take
	name        string
	number      int
}

// String returns the name of the machine register, once there is one.
func (r *Reg) String() string { return r.name }

// A Func is a routine being recorded.
type Func struct {
	Target Target
	// Unroll is how many vectors a sweep handles at a time. A routine that runs out of registers is recorded again with
	// a smaller one.
	Unroll int

	params    []param
	constants *pool
	code      []func() string
	regs      []*Reg
	loops     [][2]int
	labels    int
}

func (f *Func) newReg(c class) *Reg {
	r := &Reg{class: c, first: -1}
	f.regs = append(f.regs, r)
	return r
}

// record appends an instruction that touches regs and is spelled by text after allocation. A register that is first
// touched here may share a place with one that is last touched here.
func (f *Func) record(text func() string, regs ...*Reg) {
	for _, r := range regs {
		if r.first < 0 {
			r.first = len(f.code)
		}
		r.last = len(f.code)
	}
	f.code = append(f.code, text)
}

// emit appends an instruction that touches the registers among args.
func (f *Func) emit(format string, args ...any) {
	var regs []*Reg
	for _, arg := range args {
		switch arg := arg.(type) {
		case *Reg:
			regs = append(regs, arg)
		case alias:
			regs = append(regs, arg.reg)
		case address:
			regs = append(regs, arg.regs()...)
		}
	}
	f.record(func() string { return fmt.Sprintf(format, args...) }, regs...)
}

// An alias is a vector register under another prefix, such as X3 for Z3 or F3 for V3.
type alias struct {
	prefix string
	reg    *Reg
}

func (a alias) String() string { return fmt.Sprint(a.prefix, a.reg.number) }

// pick returns the format for the target's architecture.
func (f *Func) pick(amd64, arm64 string) string {
	if f.Target == NEON {
		return arm64
	}
	return amd64
}

// allocate gives every register a place, and reports whether there were enough.
func (f *Func) allocate() bool {
	for _, loop := range f.loops {
		for _, r := range f.regs {
			if r.first < loop[0] && r.last >= loop[0] {
				r.last = max(r.last, loop[1]+1)
			}
		}
	}
	slices.SortStableFunc(f.regs, func(a, b *Reg) int { return a.first - b.first })
	busyUntil := map[string]int{}
	for _, r := range f.regs {
		names := f.Target.registers(r.class)
		free := func(name string) bool { return busyUntil[name] <= r.first }
		r.number = slices.IndexFunc(names, free)
		for _, hint := range slices.Backward(r.hints) {
			if hint.class == r.class && free(hint.name) {
				r.number = hint.number
			}
		}
		if r.number < 0 {
			return false
		}
		r.name = names[r.number]
		busyUntil[r.name] = r.last
	}
	return true
}

func (f *Func) text() string {
	var b strings.Builder
	for _, instruction := range f.code {
		for line := range strings.Lines(instruction()) {
			if line = strings.TrimSpace(line); !strings.HasSuffix(line, ":") {
				b.WriteByte('\t')
			}
			b.WriteString(line + "\n")
		}
	}
	return b.String()
}
