package main

import "github.com/weft/weft/internal/asmgen/portable"

func movements() []portable.Routine {
	const widening, narrowing = "dst *float32, src *uint16, n int", "dst *uint16, src *float32, n int"
	// A conversion covers whole vectors only.
	conversion := func(name, params string, step func(f gen, at portable.Step, dst, src *portable.Reg)) portable.Routine {
		return portable.Routine{Name: name, Params: params, KeepDenormals: true, Body: body(func(f gen) {
			dst, src := f.Arg("dst"), f.Arg("src")
			f.Sweep(portable.Span{N: f.Arg("n")}, func(at portable.Step) { step(f, at, dst, src) })
		})}
	}
	return []portable.Routine{
		{Name: "fill", Params: "dst *float32, n int, x float32", KeepDenormals: true, Body: body(fill)},
		{
			Name: "transpose", Params: "dst, src *float32, dstStride, srcStride, tiles int",
			KeepDenormals: true, Body: body(transpose),
		},
		{Name: "interleave", Params: "dst, src *float32, srcStride, tiles int", KeepDenormals: true, Body: body(interleave)},
		conversion("fromUint8", "dst *float32, src *uint8, n int", func(f gen, at portable.Step, dst, src *portable.Reg) {
			at.Store(dst, f.IntToFloat(at.LoadBytes(src)))
		}),
		conversion("fromInt32", "dst *float32, src *int32, n int", func(f gen, at portable.Step, dst, src *portable.Reg) {
			at.Store(dst, f.IntToFloat(at.Load(src)))
		}),
		conversion("fromFloat16", widening, func(_ gen, at portable.Step, dst, src *portable.Reg) {
			at.Store(dst, at.LoadHalves(src, true))
		}),
		conversion("toFloat16", narrowing, func(_ gen, at portable.Step, dst, src *portable.Reg) {
			at.StoreHalves(dst, at.Load(src), true)
		}),
		conversion("fromBFloat16", widening, func(f gen, at portable.Step, dst, src *portable.Reg) {
			at.Store(dst, f.ShiftLeft(at.LoadHalves(src, false), 16))
		}),
		conversion("toBFloat16", narrowing, func(f gen, at portable.Step, dst, src *portable.Reg) {
			x := at.Load(src)
			x = f.Select(f.Equal(x, x), x, f.withSign(f.Bits(0x7fc00000), x))
			odd := f.And(f.ShiftRight(x, 16), f.Bits(1))
			at.StoreHalves(dst, f.ShiftRight(f.AddInt(f.AddInt(x, f.Bits(0x7fff)), odd), 16), false)
		}),
	}
}

func fill(f gen) {
	dst, x := f.Arg("dst"), f.SplatArg("x")
	f.Sweep(f.Span(f.Arg("n")), func(at portable.Step) { at.Store(dst, x) })
}

// transpose handles a strip of tiles of 16 rows and 4 columns, so that it writes whole cache lines.
func transpose(f gen) {
	const height, width = 16, 4
	lanes := f.Target.Lanes()
	dst, src, dstStride, srcStride := f.Arg("dst"), f.Arg("src"), f.Arg("dstStride"), f.Arg("srcStride")
	f.Repeat(f.Arg("tiles"), func() {
		in := f.Plus(src, 0)
		var blocks []V
		for range height / lanes {
			rows := make(V, width)
			for r := range lanes {
				rows[r%width] = f.LoadPart(rows[r%width], r/width, in)
				f.Advance(in, srcStride)
			}
			blocks = append(blocks, f.Transpose4(rows))
		}
		for c := range width {
			for i, block := range blocks {
				f.StoreAt(dst, i*lanes, block[c:c+1])
			}
			f.Advance(dst, dstStride)
		}
		f.Increase(src, 4*width)
	})
}

// interleave transposes a strip of tiles of 4 rows and 16 columns into consecutive elements.
func interleave(f gen) {
	const height, width = 4, 16
	lanes := f.Target.Lanes()
	dst, src, srcStride := f.Arg("dst"), f.Arg("src"), f.Arg("srcStride")
	f.Repeat(f.Arg("tiles"), func() {
		for left := 0; left < width; left += lanes {
			var rows V
			for in := f.Plus(src, 0); len(rows) < height; f.Advance(in, srcStride) {
				rows = append(rows, f.LoadAt(in, left)...)
			}
			columns := f.Transpose4(rows)
			for c := range lanes {
				f.StorePart(dst, (left+c)*height, columns[c%4], c/4)
			}
		}
		f.Increase(src, 4*width)
		f.Increase(dst, 4*width*height)
	})
}
