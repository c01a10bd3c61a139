package vec

import (
	"math"
	"testing"

	"github.com/weft/weft/internal/isa"
)

func TestTranspose(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for _, size := range [][2]int{{1, 1}, {15, 9}, {16, 4}, {17, 3}, {17, 5}, {65, 66}, {130, 71}, {64, 128}} {
			rows, cols := size[0], size[1]
			x, got := random(rows*(cols+3)), output(t, cols*(rows+2))
			clear(got)
			Transpose(got, rows+2, x, cols+3, rows, cols)
			check(t, "Transpose", got, 0, func(i int) float64 {
				if c, r := i/(rows+2), i%(rows+2); r < rows {
					return float64(x[r*(cols+3)+c])
				}
				return 0
			})
		}
	})
}

func TestTransposeInterleaves(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for rows := 1; rows <= 4; rows++ {
			for _, cols := range []int{1, 15, 16, 17, 68, 1024, 1031, 2100} {
				x, got := random(rows*(cols+3)), output(t, cols*rows)
				Transpose(got, rows, x, cols+3, rows, cols)
				check(t, "Transpose", got, 0, func(i int) float64 { return float64(x[i%rows*(cols+3)+i/rows]) })
			}
		}
	})
}

func TestConversions(t *testing.T) {
	every := make([]uint16, 1<<16+5)
	for i := range every {
		every[i] = uint16(i)
	}
	cases := []struct {
		name     string
		widen    func([]float32, []uint16)
		narrow   func([]uint16, []float32)
		one, max uint16
	}{
		{"float16", FromFloat16, ToFloat16, 0x3c00, 0x7bff},
		{"bfloat16", FromBFloat16, ToBFloat16, 0x3f80, 0x7f7f},
	}
	isa.Each(t, func(t *testing.T) {
		for _, c := range cases {
			wide, back := output(t, len(every)), make([]uint16, len(every))
			c.widen(wide, every)
			if wide[c.one] != 1 || wide[c.max+1] != inf {
				t.Errorf("%s: one is %v and infinity is %v", c.name, wide[c.one], wide[c.max+1])
			}
			c.narrow(back, wide)
			for i, bits := range back {
				if bits != every[i] && !(math.IsNaN(float64(wide[i])) && math.IsNaN(float64(wide[bits]))) {
					t.Fatalf("%s: %#x came back as %#x", c.name, every[i], bits)
				}
			}
			ties := make([]float32, c.max)
			for i := range ties {
				ties[i] = float32((float64(wide[i]) + float64(wide[i+1])) / 2)
			}
			c.narrow(back[:len(ties)], ties)
			for i := range ties {
				if int(back[i]) != i+i%2 {
					t.Fatalf("%s: the tie above %#x went to %#x", c.name, i, back[i])
				}
			}
		}
	})
}
