package portable

import "fmt"

// Arg returns a new register that holds the integer or pointer parameter of the given name.
func (f *Func) Arg(name string) *Reg {
	r := f.newReg(general)
	f.emit(f.pick("MOVQ %s, %s", "MOVD %s, %s"), f.param(name), r)
	return r
}

func (f *Func) param(name string) string {
	for _, p := range f.params {
		if p.name == name {
			return fmt.Sprintf("%s+%d(FP)", name, p.offset)
		}
	}
	panic("no parameter " + name)
}

// Field returns a new register that holds an integer or pointer field of the struct at p. The field is named as in
// go_asm.h: type_field.
func (f *Func) Field(p *Reg, field string) *Reg {
	r := f.newReg(general)
	f.emit(f.pick("MOVQ %s(%s), %s", "MOVD %s(%s), %s"), field, p, r)
	return r
}

// Int returns a new register that holds n.
func (f *Func) Int(n int) *Reg {
	r := f.newReg(general)
	f.emit(f.pick("MOVQ $%d, %s", "MOVD $%d, %s"), n, r)
	return r
}

// Plus returns a new register that holds r + n.
func (f *Func) Plus(r *Reg, n int) *Reg {
	sum := f.newReg(general)
	f.emit(f.pick("LEAQ %d(%s), %s", "ADD $%d, %s, %s"), n, r, sum)
	return sum
}

// Increase adds n to r.
func (f *Func) Increase(r *Reg, n int) { f.emit(f.pick("ADDQ $%d, %s", "ADD $%d, %s"), n, r) }

// IncreaseBy adds the integer in n to r.
func (f *Func) IncreaseBy(r, n *Reg) { f.emit(f.pick("ADDQ %s, %s", "ADD %s, %s"), n, r) }

// AddTo adds the integer in n to r.
func (f *Func) AddTo(r, n *Reg) { f.emit(f.pick("ADDQ %s, %s", "ADD %s, %s"), n, r) }

// Advance moves the pointer p by the number of elements in n.
func (f *Func) Advance(p, n *Reg) {
	f.emit(f.pick("LEAQ (%[1]s)(%[2]s*4), %[1]s", "ADD %[2]s<<2, %[1]s, %[1]s"), p, n)
}

func (f *Func) newLabel() string {
	f.labels++
	return fmt.Sprint("l", f.labels)
}

// loop records body, whose last instruction jumps back to the label that it is given.
func (f *Func) loop(body func(top string)) {
	top, start := f.newLabel(), len(f.code)
	f.emit("%s:", top)
	body(top)
	f.loops = append(f.loops, [2]int{start, len(f.code) - 1})
}

// skippable records body, which may jump past its own end to the label that it is given.
func (f *Func) skippable(body func(end string)) {
	end := f.newLabel()
	body(end)
	f.emit("%s:", end)
}

// Repeat runs body count times, which is at least once. It uses count up.
func (f *Func) Repeat(count *Reg, body func()) {
	f.loop(func(top string) {
		body()
		f.emit(f.pick("DECQ %s\nJNE %s", "SUBS $1, %s\nBNE %s"), count, top)
	})
}

// jumpIf jumps to label if a compares with b as condition (LT, LE, GT or GE) says.
func (f *Func) jumpIf(a *Reg, condition string, b *Reg, label string) {
	f.emit(f.pick("CMPQ %s, %s\nJ%s %s", "CMP %[2]s, %[1]s\nB%[3]s %[4]s"), a, b, condition, label)
}

// IfBit runs body if the given bit of r, which is below 31, is set.
func (f *Func) IfBit(r *Reg, bit int, body func()) {
	f.skippable(func(end string) {
		if f.Target == NEON {
			f.emit("TBZ $%d, %s, %s", bit, r, end)
		} else {
			f.emit("TESTL $%d, %s\nJEQ %s", 1<<bit, r, end)
		}
		body()
	})
}

// IfNonzero runs body unless r is 0 or nil.
func (f *Func) IfNonzero(r *Reg, body func()) {
	f.skippable(func(end string) {
		f.emit(f.pick("TESTQ %[1]s, %[1]s\nJEQ %[2]s", "CBZ %s, %s"), r, end)
		body()
	})
}

// Rebase returns a new pointer that is as far past to as p is past from.
func (f *Func) Rebase(p, from, to *Reg) *Reg {
	r := f.Plus(p, 0)
	f.emit(f.pick("SUBQ %s, %s", "SUB %s, %s"), from, r)
	f.AddTo(r, to)
	return r
}

// SetField writes r to an integer field of the struct at p. See Field.
func (f *Func) SetField(p *Reg, field string, r *Reg) {
	f.emit(f.pick("MOVQ %s, %s(%s)", "MOVD %s, %s(%s)"), r, field, p)
}
