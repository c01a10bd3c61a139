// Package cwise makes kernels of element-wise loops. It broadcasts their operands, writes over an input that dies, and
// shares large tensors among the workers. A warm kernel allocates nothing.
//
// A loop gets slices of equal length, and dst may be the very slice that an operand is. Costs are the rough time of
// one element in nanoseconds.
package cwise

import (
	"unsafe"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// The usual costs.
const (
	Streaming = 0.08 // a vector instruction or two, so that memory sets the pace
	Vectored  = 0.25 // a transcendental function of package vec
	Simple    = 0.7  // a few scalar instructions
	Library   = 15   // a function of package math
)

// Grain is the number of elements in one work item. Cuts between workers thus fall between cache lines.
const Grain = 256

// isSmall reports whether n elements are too little work to share.
func isSmall(n int, cost float64) bool { return float64(n)*cost < 3000 }

// Spread runs a task whose items are the grains of n elements. Its Run method calls [Elements].
func Spread(c *kernel.Call, n int, cost float64, task par.Task) error {
	return table.Team(c).For((n+Grain-1)/Grain, int(cost*Grain), task)
}

// Elements turns a range of grains into a range of n elements.
func Elements(lo, hi, n int) (from, to int) { return lo * Grain, min(hi*Grain, n) }

// data returns t's elements as any type of their width.
func data[T any](t *tensor.Dense) []T { return unsafe.Slice((*T)(invoke.Header(t).Ptr), t.Len()) }

// A Loop maps n elements at src to n at dst. It has no type parameters, so that the machinery is compiled just once.
type Loop func(dst, src unsafe.Pointer, n int)

// LoopOf erases the types of a loop.
func LoopOf[T, U any](loop func(dst []U, x []T)) Loop {
	return func(dst, src unsafe.Pointer, n int) { loop(unsafe.Slice((*U)(dst), n), unsafe.Slice((*T)(src), n)) }
}

type unaryTask struct {
	loop     Loop
	dst, src *tensor.Dense
}

func (t *unaryTask) Run(_, lo, hi int) {
	lo, hi = Elements(lo, hi, t.dst.Len())
	at := func(t *tensor.Dense) unsafe.Pointer { return unsafe.Add(invoke.Header(t).Ptr, lo*t.DType().Size()) }
	t.loop(at(t.dst), at(t.src), hi-lo)
}

// Apply maps src to dst, which has as many elements. It uses the call's Local.
func (loop Loop) Apply(c *kernel.Call, cost float64, dst, src *tensor.Dense) error {
	if isSmall(dst.Len(), cost) {
		loop(invoke.Header(dst).Ptr, invoke.Header(src).Ptr, dst.Len())
		return nil
	}
	task := kernel.Local[unaryTask](c)
	*task = unaryTask{loop, dst, src}
	return Spread(c, dst.Len(), cost, task)
}

func (loop Loop) kernel(cost float64) kernel.Func {
	return func(c *kernel.Call) error {
		out, err := c.Reuse(0, c.In(0).Dims(), 0)
		if err != nil {
			return err
		}
		return loop.Apply(c, cost, out, c.In(0))
	}
}

// Unary returns the kernel that applies loop to its input.
func Unary[T, U tensor.Element](cost float64, loop func(dst []U, x []T)) kernel.Func {
	return LoopOf(loop).kernel(cost)
}

// Map is [Unary] for a function of one element. The call costs a nanosecond or two.
func Map[T, U tensor.Element](cost float64, f func(T) U) kernel.Func {
	return Unary(cost, func(dst []U, x []T) {
		for i, v := range x {
			dst[i] = f(v)
		}
	})
}

// CostOf returns the cost of one of vec's functions.
func CostOf(op vec.Unary) float64 {
	switch op {
	case vec.Identity, vec.Relu, vec.Relu6, vec.LeakyRelu, vec.HardSwish, vec.Neg, vec.Abs, vec.Square,
		vec.Floor, vec.Ceil, vec.Round:
		return Streaming
	}
	return Vectored
}

// Activation returns the kernel for one of vec's functions, of float32 or float64.
func Activation[T float32 | float64](a vec.Activation) kernel.Func {
	if tensor.DTypeOf[T]() == tensor.Float32 {
		return Unary(CostOf(a.Op), a.Apply)
	}
	return Unary(40*CostOf(a.Op), func(dst, x []float64) {
		for i, v := range x {
			dst[i] = a.Op.Float64(v, float64(a.Alpha))
		}
	})
}
