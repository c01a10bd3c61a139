package math

import (
	"math"

	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A scanLine is a walk of n elements from first on, one step at a time. Each result combines the result at lag before
// it with the input at shift before it.
type scanLine struct{ first, n, step, lag, shift int }

// A scanner runs a cumulative op over one slab, of shape [size, inner].
type scanner interface {
	// seed sets the first row of results, from lo to hi.
	seed(dst, src *tensor.Dense, lo, hi int, exclusive bool)
	advance(dst, src *tensor.Dense, l scanLine)
}

type scanOf[T num.Number] struct {
	identity T
	loop     func(dst, src []T, l scanLine)
}

func (s scanOf[T]) seed(dst, src *tensor.Dense, lo, hi int, exclusive bool) {
	row := tensor.MustData[T](dst)[lo:hi]
	if !exclusive {
		copy(row, tensor.MustData[T](src)[lo:])
		return
	}
	for i := range row {
		row[i] = s.identity
	}
}

func (s scanOf[T]) advance(dst, src *tensor.Dense, l scanLine) {
	s.loop(tensor.MustData[T](dst), tensor.MustData[T](src), l)
}

func runningSum[T num.Number](dst, src []T, l scanLine) {
	for i := l.first; l.n > 0; i, l.n = i+l.step, l.n-1 {
		dst[i] = dst[i-l.lag] + src[i-l.shift]
	}
}

func runningProduct[T num.Number](dst, src []T, l scanLine) {
	for i := l.first; l.n > 0; i, l.n = i+l.step, l.n-1 {
		dst[i] = dst[i-l.lag] * src[i-l.shift]
	}
}

func runningLogSumExp[T num.Float](dst, src []T, l scanLine) {
	for i := l.first; l.n > 0; i, l.n = i+l.step, l.n-1 {
		a, b := float64(dst[i-l.lag]), float64(src[i-l.shift])
		top := max(a, b)
		if !math.IsInf(top, -1) {
			top += math.Log1p(math.Exp(min(a, b) - top))
		}
		dst[i] = T(top)
	}
}

// cumulative makes the constructor of an op that keeps a running total along an axis.
func cumulative(s scanner) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		exclusive, reverse := n.Bool("exclusive"), n.Bool("reverse")
		return func(c *kernel.Call) error {
			x := c.In(0)
			axis, err := axisInput(c.In(1), x.Rank())
			if err != nil {
				return err
			}
			out, err := c.Out(0, x.Dims()...)
			if err != nil || out.Len() == 0 {
				return err
			}
			outer, size, inner := shapes.Split(x.Dims(), axis)
			slab, seedAt := size*inner, 0
			line := scanLine{first: inner, n: slab - inner, step: 1, lag: inner}
			if reverse {
				seedAt, line.first, line.step, line.lag = line.n, line.n-1, -1, -inner
			}
			if exclusive {
				line.shift = line.lag
			}
			return c.Parallel(outer, 2*slab, func(_, lo, hi int) {
				for at := lo * slab; at < hi*slab; at += slab {
					s.seed(out, x, at+seedAt, at+seedAt+inner, exclusive)
					l := line
					l.first += at
					s.advance(out, x, l)
				}
			})
		}, nil
	}
}
