package cwise

import (
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A TernaryLoop is a loop over three operands. It is an interface because a value of a generic function is allocated
// each time that it is named, and an empty struct is not.
type TernaryLoop[S, T any] interface {
	Apply(dst []T, a []S, b, c []T)
}

type ternaryTask[S, T any] struct {
	loop TernaryLoop[S, T]
	dst  []T
	a    operand[S]
	b, c operand[T]
}

func (t *ternaryTask[S, T]) Run(worker, lo, hi int) {
	for grain := lo; grain < hi; grain++ {
		from, to := Elements(grain, grain+1, len(t.dst))
		t.loop.Apply(t.dst[from:to], t.a.at(worker, from, to), t.b.at(worker, from, to), t.c.at(worker, from, to))
	}
}

// Ternary applies loop to the call's three inputs, which broadcast to out, the first as if it had the sizes first.
// S and T may be any types with the widths of the elements. It uses the call's Local.
func Ternary[S, T any](c *kernel.Call, cost float64, out *tensor.Dense, first []int, loop TernaryLoop[S, T]) error {
	n := out.Len()
	if n == 0 {
		return nil
	}
	task, workers := kernel.Local[ternaryTask[S, T]](c), workersFor(c, n)
	task.loop, task.dst = loop, data[T](out)
	task.a.reset(data[S](c.In(0)), first, out.Dims(), n, workers)
	task.b.reset(data[T](c.In(1)), c.In(1).Dims(), out.Dims(), n, workers)
	task.c.reset(data[T](c.In(2)), c.In(2).Dims(), out.Dims(), n, workers)
	err := Spread(c, n, cost, task)
	task.dst, task.a.data, task.b.data, task.c.data = nil, nil, nil, nil
	return err
}
