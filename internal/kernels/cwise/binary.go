package cwise

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A Rule says how the shapes of two inputs fit together.
type Rule uint8

// The rules. Under all but Broadcast, the result has the shape of the first input.
const (
	Broadcast Rule = iota
	SameShape
	SameSize   // the same number of elements
	AlongAxis1 // the second input is a vector that runs along axis 1 of the first; the caller has checked that
)

// output allocates the result. It also returns the sizes under which the second input broadcasts, perhaps in buf.
func (rule Rule) output(c *kernel.Call, buf []int) (out *tensor.Dense, second []int, err error) {
	a, b := c.In(0), c.In(1)
	dims, second := a.Dims(), b.Dims()
	switch {
	case rule == AlongAxis1:
		second = append(buf, b.Len())
		for range a.Rank() - 2 {
			second = append(second, 1)
		}
	case slices.Equal(dims, second):
	case rule == SameSize && a.Len() == b.Len():
	case rule != Broadcast:
		return nil, nil, args.Invalid("the inputs must have the same shape, but have %v and %v", a.Shape(), b.Shape())
	case b.Rank() > 0:
		if dims, err = shapes.Broadcast(buf, dims, second); err != nil {
			return nil, nil, err
		}
	}
	out, err = c.Reuse(0, dims, 0, 1)
	return out, second, err
}

// workersFor bounds the worker indices that a loop over n elements sees.
func workersFor(c *kernel.Call, n int) int {
	if n <= Grain {
		return 1
	}
	return c.Workers()
}

type binaryTask[T, U any] struct {
	loop func(dst []U, a, b []T)
	dst  []U
	a, b operand[T]
}

func (t *binaryTask[T, U]) Run(worker, lo, hi int) {
	for grain := lo; grain < hi; grain++ {
		from, to := Elements(grain, grain+1, len(t.dst))
		t.loop(t.dst[from:to], t.a.at(worker, from, to), t.b.at(worker, from, to))
	}
}

// Binary returns the kernel that applies loop to its two inputs.
func Binary[T, U tensor.Element](rule Rule, cost float64, loop func(dst []U, a, b []T)) kernel.Func {
	return func(c *kernel.Call) error {
		var buf [8]int
		out, second, err := rule.output(c, buf[:0])
		if err != nil || out.Len() == 0 {
			return err
		}
		dst, a, b := data[U](out), data[T](c.In(0)), data[T](c.In(1))
		n := len(dst)
		if len(a) == n && len(b) == n && isSmall(n, cost) {
			loop(dst, a, b)
			return nil
		}
		task, workers := kernel.Local[binaryTask[T, U]](c), workersFor(c, n)
		task.loop, task.dst = loop, dst
		task.a.reset(a, c.In(0).Dims(), out.Dims(), n, workers)
		task.b.reset(b, second, out.Dims(), n, workers)
		err = Spread(c, n, cost, task)
		task.dst, task.a.data, task.b.data = nil, nil, nil
		return err
	}
}

// Map2 is [Binary] for a function of two elements. The call costs a nanosecond or two.
func Map2[T, U tensor.Element](rule Rule, cost float64, f func(a, b T) U) kernel.Func {
	return Binary(rule, cost, func(dst []U, a, b []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i])
		}
	})
}

// Add sets dst[i] = a[i] + b[i].
func Add[T num.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// A vectorTask reads stretched operands where they are, since vec takes strides.
type vectorTask struct {
	op        vec.Binary
	dst, a, b []float32
	layout    Layout
}

func (t *vectorTask) Run(_, lo, hi int) {
	lo, hi = Elements(lo, hi, len(t.dst))
	inner, outer := t.layout.axes[0].stride, t.layout.axes[1].stride
	for lo < hi {
		rows, cols, start := t.layout.block(lo, hi)
		t.op.ApplyRows(t.dst[lo:][:rows*cols], cols,
			vec.Operand{Data: t.a[start[0]:], Stride: outer[0], Splat: inner[0] == 0},
			vec.Operand{Data: t.b[start[1]:], Stride: outer[1], Splat: inner[1] == 0})
		lo += rows * cols
	}
}

// fewElements is the most for which a Go loop beats setting the processor's mode for a call into assembly.
const fewElements = 8

// Vector is [Binary] for one of vec's functions.
func Vector(rule Rule, op vec.Binary) kernel.Func {
	return func(c *kernel.Call) error {
		var buf [8]int
		out, second, err := rule.output(c, buf[:0])
		if err != nil || out.Len() == 0 {
			return err
		}
		dst, a, b := data[float32](out), data[float32](c.In(0)), data[float32](c.In(1))
		n := len(dst)
		if isSmall(n, Streaming) && applyFlat(op, dst, a, b) {
			return nil
		}
		task := kernel.Local[vectorTask](c)
		task.op, task.dst, task.a, task.b = op, dst, a, b
		if len(a) == n && len(b) == n {
			task.layout.Reset(out.Dims(), out.Dims(), out.Dims())
		} else {
			task.layout.Reset(out.Dims(), c.In(0).Dims(), second)
		}
		err = Spread(c, n, Streaming, task)
		task.dst, task.a, task.b = nil, nil, nil
		return err
	}
}

// applyFlat handles operands that are each whole or a scalar, and reports whether they were.
func applyFlat(op vec.Binary, dst, a, b []float32) bool {
	switch n := len(dst); {
	case len(a) != n && len(a) != 1 || len(b) != n && len(b) != 1:
		return false
	case n <= fewElements:
		for i := range dst {
			dst[i] = vec.Flush(op.Of(vec.Flush(a[min(i, len(a)-1)]), vec.Flush(b[min(i, len(b)-1)])))
		}
	case len(a) == 1:
		op.ApplyScalarLeft(dst, a[0], b)
	case len(b) == 1:
		op.ApplyScalar(dst, a, b[0])
	default:
		op.Apply(dst, a, b)
	}
	return true
}
