package main

import "github.com/weft/weft/internal/asmgen/portable"

// masks returns the routines between numbers and booleans. They cover whole vectors only.
func masks() []portable.Routine {
	comparison := func(op string, holds uint32, compare func(f gen, a, b V) portable.Mask) portable.Case {
		return portable.Case{Op: op, Body: body(func(f gen) {
			dst, a, b := f.Arg("dst"), f.Arg("a"), f.Arg("b")
			f.Sweep(portable.Span{N: f.Arg("n")}, func(at portable.Step) {
				at.StoreBytes(dst, f.Select(compare(f, at.Load(a), at.Load(b)), f.Bits(holds), f.Bits(1-holds)))
			})
		})}
	}
	return []portable.Routine{
		{
			Name: "compare", Params: "dst *bool, a, b *float32, n int", Enum: "Comparison", KeepDenormals: true,
			Cases: []portable.Case{
				comparison("Less", 1, func(f gen, a, b V) portable.Mask { return f.Greater(b, a) }),
				comparison("LessEqual", 1, func(f gen, a, b V) portable.Mask { return f.GreaterEqual(b, a) }),
				comparison("Equal", 1, gen.Equal),
				comparison("NotEqual", 0, gen.Equal),
			},
		},
		{
			Name: "select", Params: "dst *uint32, condition *bool, yes, no *uint32, n int", KeepDenormals: true,
			Body: body(func(f gen) {
				dst, condition, yes, no := f.Arg("dst"), f.Arg("condition"), f.Arg("yes"), f.Arg("no")
				f.Sweep(portable.Span{N: f.Arg("n")}, func(at portable.Step) {
					holds := f.Greater(f.IntToFloat(at.LoadBytes(condition)), f.Const(0))
					at.Store(dst, f.Select(holds, at.Load(yes), at.Load(no)))
				})
			}),
		},
	}
}
