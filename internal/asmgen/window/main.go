// Command window generates the assembly of package internal/conv for depthwise convolution and pooling. Vectors run
// along the channels. The parameters are in a struct, windowArgs, whose comments say what they mean.
package main

import (
	"log"
	"math"

	"github.com/weft/weft/internal/asmgen/portable"
)

type (
	// V is a group of vectors.
	V = portable.V
	// Reg is a register.
	Reg = portable.Reg
)

// A gen records a routine that takes a *windowArgs.
type gen struct {
	*portable.Func
	args *Reg
}

func (f gen) field(name string) *Reg { return f.Field(f.args, "windowArgs_"+name) }

func (f gen) splat(name string) V { return f.SplatField(f.args, "windowArgs_"+name) }

func kernel(op string, record func(gen)) portable.Case {
	return portable.Case{Op: op, Body: func(f *portable.Func) { record(gen{f, f.Arg("args")}) }}
}

func routine() portable.Routine {
	return portable.Routine{Name: "window", Params: "args *windowArgs", Enum: "windowOp", Cases: []portable.Case{
		kernel("opDepthwise", depthwise),
		kernel("opInputGrad", inputGrad),
		kernel("opFilterGrad", filterGrad),
		kernel("opMax", maxPool),
		kernel("opMaxGrad", func(f gen) { maxPoolGrad(f, true) }),
		kernel("opMaxGradOnce", func(f gen) { maxPoolGrad(f, false) }),
		kernel("opAverage", averagePool),
		kernel("opTile3", func(f gen) { tile(f, 3, 1) }),
		kernel("opTile3Stride2", func(f gen) { tile(f, 3, 2) }),
		kernel("opTile5", func(f gen) { tile(f, 5, 1) }),
		kernel("opTile5Stride2", func(f gen) { tile(f, 5, 2) }),
		kernel("opTile7", func(f gen) { tile(f, 7, 1) }),
		kernel("opTile7Stride2", func(f gen) { tile(f, 7, 2) }),
	}}
}

func main() {
	if err := portable.Write("conv", "../conv/window_routines", []portable.Routine{routine()}); err != nil {
		log.Fatal(err)
	}
}

// eachPixel sweeps the channels of a run of output pixels.
func (f gen) eachPixel(body func(at portable.Step, in, out *Reg)) {
	in, out, span := f.field("in"), f.field("out"), f.Span(f.field("channels"))
	f.Repeat(f.field("pixels"), func() {
		f.Sweep(span, func(at portable.Step) { body(at, in, out) })
		f.Advance(in, f.field("pixelStep"))
		f.Advance(out, f.field("depth"))
	})
}

// eachTap visits the window that starts at in. If weighted, it also passes each tap's weights.
func (f gen) eachTap(in *Reg, weighted bool, body func(x, w *Reg)) {
	x := f.Plus(in, 0)
	var w *Reg
	if weighted {
		w = f.field("weights")
	}
	f.Repeat(f.field("rows"), func() {
		f.Repeat(f.field("cols"), func() {
			body(x, w)
			f.Advance(x, f.field("colStep"))
			if weighted {
				f.Advance(w, f.field("depth"))
			}
		})
		f.Advance(x, f.field("rowSkip"))
		if weighted {
			f.Advance(w, f.field("weightSkip"))
		}
	})
}

// finish applies the epilogue to the sums, in place.
func (f gen) finish(at portable.Step, sums V) V {
	step := func(field string, op func(a, b V) V) {
		p := f.field(field)
		f.IfNonzero(p, func() {
			values := at.Load(p)
			for i := range sums { // one at a time, to spare registers
				f.Set(sums[i:i+1], op(sums[i:i+1], V{values[i%len(values)]}))
			}
		})
	}
	step("scale", f.Mul)
	step("bias", f.Add)
	return f.AtMost(f.AtLeast(sums, f.splat("lo")), f.splat("hi"))
}

func depthwise(f gen) {
	f.eachPixel(func(at portable.Step, in, out *Reg) {
		sums := f.Variable(at.Size, f.Const(0))
		f.eachTap(in, true, func(x, w *Reg) { f.Accumulate(sums, at.Load(x), at.Load(w)) })
		at.Store(out, f.finish(at, sums))
	})
}

func inputGrad(f gen) {
	f.eachPixel(func(at portable.Step, in, out *Reg) {
		grad := at.Load(out)
		f.eachTap(in, true, func(x, w *Reg) { at.Store(x, f.MulAdd(grad, at.Load(w), at.Load(x))) })
	})
}

func filterGrad(f gen) {
	f.eachPixel(func(at portable.Step, in, out *Reg) {
		grad := at.Load(out)
		f.eachTap(in, true, func(x, w *Reg) { at.Store(w, f.MulAdd(grad, at.Load(x), at.Load(w))) })
	})
}

func (f gen) largest(at portable.Step, in *Reg, floor float64) V {
	best := f.Variable(at.Size, f.Const(floor))
	f.eachTap(in, false, func(x, _ *Reg) { f.Set(best, f.Raise(best, at.Load(x))) })
	return best
}

func maxPool(f gen) {
	f.eachPixel(func(at portable.Step, in, out *Reg) { at.Store(out, f.largest(at, in, -math.MaxFloat32)) })
}

// maxPoolGrad hands each gradient to the first tap that holds the maximum, and zero to the later ones.
func maxPoolGrad(f gen, accumulate bool) {
	f.eachPixel(func(at portable.Step, in, out *Reg) {
		best, grad := f.largest(at, in, math.Inf(-1)), at.Load(out)
		f.eachTap(in, false, func(x, _ *Reg) {
			hit, zero := f.Equal(at.Load(x), best), f.Const(0)
			dx := f.Rebase(x, f.field("in"), f.field("inGrad"))
			share := f.Select(hit, grad, zero)
			if accumulate {
				share = f.Add(share, at.Load(dx))
			}
			at.Store(dx, share)
			f.Set(grad, f.Select(hit, zero, grad))
		})
	})
}

func averagePool(f gen) {
	f.eachPixel(func(at portable.Step, in, out *Reg) {
		sums := f.Variable(at.Size, f.Const(0))
		f.eachTap(in, false, func(x, _ *Reg) { f.Set(sums, f.Add(sums, at.Load(x))) })
		at.Store(out, f.Div(sums, f.splat("divisor")))
	})
}

// tilePixels is the number of neighbouring pixels that a tile convolves at once, so that each input and weight is loaded
// once for all that use it.
const tilePixels = 8

// tile convolves a stack of tiles from the top down, which finds most of each one's input in the first-level cache. Bit
// masks switch off the columns that are padding and the pixels past the end of the row.
func tile(f gen, width, stride int) {
	f.Unroll = 1
	span, depth, columns := f.Span(f.field("channels")), f.field("depth"), f.field("columnMask")
	f.Repeat(f.field("tiles"), func() {
		f.Sweep(span, func(at portable.Step) {
			sums, row, w := f.Variable(tilePixels, f.Const(0)), f.field("in"), f.field("weights")
			f.Advance(row, f.field("inOffset"))
			f.Repeat(f.field("rows"), func() {
				tileRow{f, at, sums, depth, columns, stride}.accumulate(row, w, width)
				f.Advance(row, f.field("rowStep"))
			})
			if f.Target == portable.AVX512 {
				// The processor's own prefetcher does not follow the short runs of a stack.
				for range stride {
					x := f.Plus(row, 0)
					for range (tilePixels-1)*stride + width {
						at.Prefetch(x)
						f.Advance(x, depth)
					}
					f.Advance(row, f.field("rowStep"))
				}
			}
			results, out, wanted := f.finish(at, sums), f.field("out"), f.field("pixelMask")
			f.Advance(out, f.field("outOffset"))
			for p := range tilePixels {
				f.IfBit(wanted, p, func() { at.Store(out, results[p:p+1]) })
				f.Advance(out, depth)
			}
		})
		for _, side := range []string{"in", "out"} {
			offset := f.field(side + "Offset")
			f.AddTo(offset, f.field(side+"Step"))
			f.SetField(f.args, "windowArgs_"+side+"Offset", offset)
		}
	})
}

// A tileRow adds one row of the window to the sums of a tile.
type tileRow struct {
	gen
	at             portable.Step
	sums           V
	depth, columns *Reg
	stride         int
}

// accumulate moves w past the row's weights.
func (t tileRow) accumulate(start, w *Reg, width int) {
	group := width // the taps whose weights are in registers at once
	if t.Target == portable.AVX2 {
		group = min(width, 5)
	}
	for first := 0; first < width; first += group {
		var weights V
		for range min(group, width-first) {
			weights = append(weights, t.at.Load(w)...)
			t.Advance(w, t.depth)
		}
		x := t.Plus(start, 0)
		for range first {
			t.Advance(x, t.depth)
		}
		for col := range (tilePixels-1)*t.stride + len(weights) {
			t.IfBit(t.columns, first+col, func() {
				value := t.at.Load(x)
				for p := range tilePixels {
					if tap := col - p*t.stride; 0 <= tap && tap < len(weights) {
						t.Accumulate(t.sums[p:p+1], value, weights[tap:tap+1])
					}
				}
			})
			t.Advance(x, t.depth)
		}
	}
}
