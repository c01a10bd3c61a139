package math

import (
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

type sumInputsTask[T num.Number] struct {
	add  func(dst, a, b []T)
	call *kernel.Call
	dst  []T
}

// Run adds all inputs over a stretch that stays in the cache, and then moves on.
func (t *sumInputsTask[T]) Run(_, lo, hi int) {
	const stretch = 8 * cwise.Grain
	lo, hi = cwise.Elements(lo, hi, len(t.dst))
	for ; lo < hi; lo += stretch {
		end := min(lo+stretch, hi)
		sum := kernel.In[T](t.call, 0)[lo:end]
		for i := 1; i < t.call.NumIn(); i++ {
			t.add(t.dst[lo:end], sum, kernel.In[T](t.call, i)[lo:end])
			sum = t.dst[lo:end]
		}
	}
}

// sumInputs returns the kernel of AddN, which adds inputs of one shape in order.
func sumInputs[T num.Number](cost float64, add func(dst, a, b []T)) kernel.Func {
	return func(c *kernel.Call) error {
		first, reusable := c.In(0), []int{0, 1}
		if c.NumIn() == 1 {
			return c.Set(0, first)
		}
		for i := 1; i < c.NumIn(); i++ {
			in := c.In(i)
			if !slices.Equal(in.Dims(), first.Dims()) {
				return args.Invalid("input %d has shape %v, but input 0 has %v", i, in.Shape(), first.Shape())
			}
			if i > 1 && (in == first || in == c.In(1)) {
				reusable = nil // It is read again after the first sum is written.
			}
		}
		out, err := c.Reuse(0, first.Dims(), reusable...)
		if err != nil {
			return err
		}
		task := kernel.Local[sumInputsTask[T]](c)
		*task = sumInputsTask[T]{add, c, tensor.MustData[T](out)}
		err = cwise.Spread(c, out.Len(), cost*float64(c.NumIn()-1), task)
		task.dst = nil
		return err
	}
}

// concatenateStrings is Add for strings. Broadcasting can multiply the text, so the total is admitted as it grows.
func concatenateStrings(c *kernel.Call) error {
	var total atomic.Int64
	var refused atomic.Pointer[error]
	err := cwise.Binary(cwise.Broadcast, 30, func(dst, a, b []string) {
		size := 0
		for i := range dst {
			size += len(a[i]) + len(b[i])
		}
		if err := budget.Admit(int(total.Add(int64(size))), 1); err != nil {
			refused.Store(&err)
			return
		}
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	})(c)
	if cause := refused.Load(); cause != nil {
		return *cause
	}
	return err
}
