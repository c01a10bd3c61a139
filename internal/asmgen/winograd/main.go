// Command winograd generates the transforms of package internal/conv for Winograd's F(4×4, 3×3).
//
// The interpolation points are 0, ±a, ±b and ∞ with a = 1/√2 and b = √2, which lose about a third as much precision
// as the textbook ±1 and ±2. Vectors run along the channels. The type transform of package conv holds the parameters.
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/mmcloughlin/avo/build"

	"github.com/weft/weft/internal/asmgen/portable"
)

// V is a group of vectors.
type V = portable.V

const (
	a, b   = 1 / math.Sqrt2, math.Sqrt2
	aa, bb = 0.5, 2.0
	points = 6
)

// A gen records one transform.
type gen struct {
	*portable.Func
	args *portable.Reg
	held map[float64]V
}

// A line is a one-dimensional transform. It hands over each result as soon as it has it, to spare registers.
type line func(f gen, x []V, emit func(i int, y V))

func (f gen) constant(x float64) V {
	if v, ok := f.held[x]; ok {
		return v
	}
	return f.Const(x)
}

// addScaled returns k·x + y.
func (f gen) addScaled(k float64, x, y V) V { return f.MulAdd(f.constant(k), x, y) }

// pair emits even ± p·odd, the values at the points ±p.
func (f gen) pair(i int, p float64, even, odd V, emit func(int, V)) {
	odd = f.Mul(f.constant(p), odd)
	emit(i, f.Add(even, odd))
	emit(i+1, f.Sub(even, odd))
}

// spread is Bᵀ: for each point, x weighted by the coefficients of the polynomial that vanishes at the other points.
func spread(f gen, x []V, emit func(int, V)) {
	emit(0, f.addScaled(-aa-bb, x[2], f.Add(x[0], x[4])))
	emit(5, f.addScaled(-aa-bb, x[3], f.Add(x[1], x[5])))
	f.pair(1, a, f.addScaled(-bb, x[2], x[4]), f.addScaled(-bb, x[1], x[3]), emit)
	f.pair(3, b, f.addScaled(-aa, x[2], x[4]), f.addScaled(-aa, x[1], x[3]), emit)
}

// evaluate gives the values at the points of the polynomial with the four coefficients x.
func evaluate(f gen, x []V, emit func(int, V)) {
	f.pair(1, a, f.addScaled(aa, x[2], x[0]), f.addScaled(aa, x[3], x[1]), emit)
	f.pair(3, b, f.addScaled(bb, x[2], x[0]), f.addScaled(bb, x[3], x[1]), emit)
	emit(0, x[0])
	emit(5, x[3])
}

// evaluateTaps is evaluate for three coefficients. It doubles the values at ±a, which then share a term with those at ±b.
func evaluateTaps(f gen, x []V, emit func(int, V)) {
	odd := f.Mul(f.constant(b), x[1])
	for i, even := range []V{f.addScaled(2, x[0], x[2]), f.addScaled(2, x[2], x[0])} {
		emit(1+2*i, f.Add(even, odd))
		emit(2+2*i, f.Sub(even, odd))
	}
	emit(0, x[0])
	emit(5, x[2])
}

// interpolate returns the transpose of evaluate for n coefficients, with the divisors that spread leaves out.
func interpolate(n int) line {
	overA, overB := 1/(2*aa*(aa-bb)), 1/(2*bb*(bb-aa))
	if n == 4 {
		overA /= 2 // for evaluateTaps
	}
	return func(f gen, x []V, emit func(int, V)) {
		sumA, diffA := f.Mul(f.constant(overA), f.Add(x[1], x[2])), f.Mul(f.constant(a*overA), f.Sub(x[1], x[2]))
		sumB, diffB := f.Mul(f.constant(overB), f.Add(x[3], x[4])), f.Mul(f.constant(b*overB), f.Sub(x[3], x[4]))
		emit(0, f.Add(f.Add(x[0], sumA), sumB))
		emit(1, f.Add(diffA, diffB))
		if n == 3 {
			emit(2, f.addScaled(aa, sumA, f.addScaled(bb, sumB, x[5])))
			return
		}
		emit(2, f.addScaled(aa, sumA, f.Mul(f.constant(bb), sumB)))
		emit(3, f.addScaled(aa, diffA, f.addScaled(bb, diffB, x[5])))
	}
}

// A shape applies a line down the columns and then along the rows of an in×in tile, giving an out×out one.
type shape struct {
	line      line
	in, out   int
	constants []float64 // worth a register each, where there are 32
	inHand    int       // how many intermediate values then fit in registers too
}

func (f gen) field(name string) *portable.Reg { return f.Field(f.args, "transform_"+name) }

func (f gen) entry(table string, i int, offset *portable.Reg) *portable.Reg {
	p := f.field(fmt.Sprintf("%s+%d", table, 8*i))
	f.Advance(p, offset)
	return p
}

func (s shape) record(fn *portable.Func) {
	fn.Unroll = 1
	f := gen{fn, fn.Arg("args"), map[float64]V{}}
	if f.Target == portable.AVX2 {
		s.constants, s.inHand = nil, 0
	}
	for _, x := range s.constants {
		f.held[x] = f.Const(x)
	}
	from, to, temp, span := f.field("fromOffset"), f.field("toOffset"), f.field("temp"), f.Span(f.field("channels"))
	f.Repeat(f.field("count"), func() {
		f.Sweep(span, func(at portable.Step) { s.tile(f, at, from, to, temp) })
		f.IncreaseBy(from, f.field("fromStep"))
		f.IncreaseBy(to, f.field("toStep"))
	})
}

func (s shape) tile(f gen, at portable.Step, from, to, temp *portable.Reg) {
	middle := make([]V, s.out*s.in)
	x := make([]V, s.in)
	for col := range s.in {
		for row := range x {
			x[row] = at.Load(f.entry("from", row*s.in+col, from))
		}
		s.line(f, x, func(row int, y V) {
			if i := row*s.in + col; i < s.inHand {
				middle[i] = y
			} else {
				f.StoreAt(temp, i*f.Target.Lanes(), y)
			}
		})
	}
	for row := range s.out {
		for col := range x {
			if x[col] = middle[row*s.in+col]; x[col] == nil {
				x[col] = f.LoadAt(temp, (row*s.in+col)*f.Target.Lanes())
			}
		}
		s.line(f, x, func(col int, y V) {
			if s.out != points {
				y = f.finish(at, y, row*s.out+col, to)
			}
			at.Store(f.entry("to", row*s.out+col, to), y)
		})
	}
}

// finish applies the epilogue to the result at position i.
func (f gen) finish(at portable.Step, y V, i int, to *portable.Reg) V {
	y = f.Add(y, at.Load(f.field("bias")))
	addend := f.field(fmt.Sprintf("addend+%d", 8*i))
	f.IfNonzero(addend, func() {
		f.Advance(addend, to)
		f.Set(y, f.Add(y, at.Load(addend)))
	})
	return f.AtMost(f.AtLeast(y, f.SplatField(f.args, "transform_lo")), f.SplatField(f.args, "transform_hi"))
}

func main() {
	fewTilesRoutine()
	build.Generate()
	powers := []float64{a, b, aa, bb}
	routine := portable.Routine{Name: "winograd", Params: "args *transform", Enum: "transformOp", Cases: []portable.Case{
		{Op: "spreadInput", Body: shape{spread, points, points, []float64{a, b, -aa, -bb, -aa - bb}, 18}.record},
		{Op: "spreadFilter", Body: shape{evaluateTaps, 3, points, []float64{2, b}, 18}.record},
		{Op: "spreadOutput", Body: shape{evaluate, 4, points, powers, 16}.record},
		{Op: "collectOutput", Body: shape{interpolate(4), points, 4, powers[2:], 18}.record},
		{Op: "collectFilter", Body: shape{interpolate(3), points, 3, powers[2:], 18}.record},
	}}
	if err := portable.Write("conv", "../conv/winograd_routines", []portable.Routine{routine}); err != nil {
		log.Fatal(err)
	}
}
