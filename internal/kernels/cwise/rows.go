package cwise

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

type rowsTask[T num.Float] struct {
	loop     func(c *kernel.Call, dst, x []T, n int)
	call     *kernel.Call
	dst, src []T
	n        int
}

func (t *rowsTask[T]) Run(_, lo, hi int) {
	t.loop(t.call, t.dst[lo*t.n:hi*t.n], t.src[lo*t.n:hi*t.n], t.n)
}

// Rows returns the kernel that maps each row along the last axis of its first input to a row of the result. The loop
// gets whole rows of n elements, and may read the call's other inputs.
func Rows[T num.Float](cost float64, loop func(c *kernel.Call, dst, x []T, n int)) kernel.Func {
	return func(c *kernel.Call) error {
		x := c.In(0)
		if err := args.MinRank(x, "the input", 1); err != nil {
			return err
		}
		out, err := c.Reuse(0, x.Dims(), 0)
		if err != nil || out.Len() == 0 {
			return err
		}
		n := x.Dim(x.Rank() - 1)
		task := kernel.Local[rowsTask[T]](c)
		*task = rowsTask[T]{loop, c, data[T](out), data[T](x), n}
		err = table.Team(c).For(x.Len()/n, 10+int(cost*float64(n)), task)
		task.dst, task.src = nil, nil
		return err
	}
}
