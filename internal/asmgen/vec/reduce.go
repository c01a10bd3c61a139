package main

import (
	"math"

	"github.com/weft/weft/internal/asmgen/portable"
)

// A reduction is an operation and its identity.
type reduction struct {
	combine  func(f gen, total, x V) V
	identity float64
}

var (
	sum      = reduction{gen.Add, 0}
	largest  = reduction{gen.Max, math.Inf(-1)}
	smallest = reduction{gen.Min, math.Inf(1)}
	// largestNumber is quicker than largest, and skips NaN.
	largestNumber = reduction{gen.Raise, math.Inf(-1)}
)

// reduce folds the values that element gives over a span, and returns the result in every lane.
func (f gen) reduce(r reduction, span portable.Span, element func(portable.Step) V) V {
	totals := f.Variable(f.Unroll, f.Const(r.identity))
	f.Sweep(span, func(at portable.Step) {
		f.Set(totals[:at.Size], r.combine(f, totals[:at.Size], at.Pad(element(at), r.identity)))
	})
	return f.Fold(totals, func(a, b V) V { return r.combine(f, a, b) })
}

func reductions() []portable.Routine {
	cases := func(record func(gen, reduction)) []portable.Case {
		return []portable.Case{
			{Op: "Sum", Body: body(func(f gen) { record(f, sum) })},
			{Op: "Largest", Body: body(func(f gen) { record(f, largest) })},
			{Op: "Smallest", Body: body(func(f gen) { record(f, smallest) })},
		}
	}
	return []portable.Routine{
		{Name: "reduceRows", Params: "dst, src *float32, n, rows int", Enum: "Reduction", Cases: cases(reduceRows)},
		{
			Name: "reduceColumns", Params: "dst, src *float32, n, rows, stride int",
			Enum: "Reduction", Cases: cases(reduceColumns),
		},
		{Name: "dot", Params: "dst, a, b *float32, n int", Body: body(dot)},
	}
}

func reduceRows(f gen, r reduction) {
	dst, src, span := f.Arg("dst"), f.Arg("src"), f.Span(f.Arg("n"))
	f.Repeat(f.Arg("rows"), func() {
		f.StoreFirst(dst, f.reduce(r, span, f.operand(src, false)))
		f.Increase(dst, 4)
		f.Advance(src, span.N)
	})
}

// reduceColumns folds the columns into what dst already holds.
func reduceColumns(f gen, r reduction) {
	dst, stride := f.Arg("dst"), f.Arg("stride")
	f.Sweep(f.Span(f.Arg("n")), func(at portable.Step) {
		totals, row := f.Variable(at.Size, f.Const(r.identity)), f.Arg("src")
		f.Repeat(f.Arg("rows"), func() {
			f.Set(totals, r.combine(f, totals, at.Load(row)))
			f.Advance(row, stride)
		})
		at.Store(dst, r.combine(f, totals, at.Load(dst)))
	})
}

func dot(f gen) {
	a, b := f.Arg("a"), f.Arg("b")
	total := f.reduce(sum, f.Span(f.Arg("n")), func(at portable.Step) V { return f.Mul(at.Load(a), at.Load(b)) })
	f.StoreFirst(f.Arg("dst"), total)
}

func normalizations() []portable.Routine {
	return []portable.Routine{
		{Name: "softmax", Params: "dst, src *float32, n, rows int", Body: body(softmax)},
		{Name: "logSoftmax", Params: "dst, src *float32, n, rows int", Body: body(logSoftmax)},
		{
			Name:   "layerNorm",
			Params: "dst, src, gamma, beta *float32, n, rows int, count, epsilon float32",
			Body:   body(layerNorm),
		},
	}
}

func softmax(f gen) {
	f.eachRow(func(dst, src *portable.Reg, span portable.Span) {
		top := f.reduce(largestNumber, span, f.operand(src, false))
		total := f.reduce(sum, span, func(at portable.Step) V {
			e := f.expNonpositive(f.Sub(at.Load(src), top))
			at.Store(dst, e)
			return e
		})
		scale := f.Div(f.Const(1), total)
		f.Sweep(span, func(at portable.Step) { at.Store(dst, f.Mul(at.Load(dst), scale)) })
	})
}

func logSoftmax(f gen) {
	f.eachRow(func(dst, src *portable.Reg, span portable.Span) {
		top := f.reduce(largestNumber, span, f.operand(src, false))
		shift := f.log(f.reduce(sum, span, func(at portable.Step) V { return f.expNonpositive(f.Sub(at.Load(src), top)) }))
		f.Sweep(span, func(at portable.Step) { at.Store(dst, f.Sub(f.Sub(at.Load(src), top), shift)) })
	})
}

func layerNorm(f gen) {
	gamma, beta := f.Arg("gamma"), f.Arg("beta")
	f.eachRow(func(dst, src *portable.Reg, span portable.Span) {
		mean := f.Div(f.reduce(sum, span, f.operand(src, false)), f.SplatArg("count"))
		squares := f.reduce(sum, span, func(at portable.Step) V {
			d := f.Sub(at.Load(src), mean)
			return f.Mul(d, d)
		})
		scale := f.Div(f.Const(1), f.Sqrt(f.Add(f.Div(squares, f.SplatArg("count")), f.SplatArg("epsilon"))))
		f.Sweep(span, func(at portable.Step) {
			at.Store(dst, f.MulAdd(f.Mul(f.Sub(at.Load(src), mean), scale), at.Load(gamma), at.Load(beta)))
		})
	})
}
