package kernel

import (
	"context"
	"io"
	"unsafe"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Call is one execution of a node. Only the goroutine that runs the [Func] may use it; the workers of
// [Call.Parallel] may call just In, Err and Context.
type Call struct {
	s invoke.Call
}

// NumIn returns the number of inputs.
func (c *Call) NumIn() int { return len(c.s.Ins) }

// NumOut returns the number of outputs.
func (c *Call) NumOut() int { return len(c.s.Outs) }

// In returns input i, which is read-only. Its dtype is the node's; its shape is whatever the run produced.
func (c *Call) In(i int) *tensor.Dense { return c.s.Ins[i] }

// In returns the elements of input i, which are read-only.
func In[T tensor.Element](c *Call, i int) []T { return tensor.MustData[T](c.s.Ins[i]) }

// output returns output o's slot, emptied.
func (c *Call) output(o int) *tensor.Dense {
	slot := c.s.Outs[o]
	if invoke.IsSet(slot) {
		// The kernel may still read the value that it is replacing.
		invoke.Move(c.s.Run.Temp(), slot)
	}
	return slot
}

// Out allocates output o. Plain elements are not zeroed. It returns InvalidArgument for a negative size or a product
// that overflows, and ResourceExhausted past the memory budget.
func (c *Call) Out(o int, dims ...int) (*tensor.Dense, error) {
	slot := c.output(o)
	if err := c.s.Run.Alloc(slot, c.s.Info.Outputs[o], dims); err != nil {
		return nil, err
	}
	return slot, nil
}

// Out is [Call.Out], and returns the elements.
func Out[T tensor.Element](c *Call, o int, dims ...int) ([]T, error) {
	t, err := c.Out(o, dims...)
	if err != nil {
		return nil, err
	}
	return tensor.MustData[T](t), nil
}

// Zeros is [Out] with the elements zeroed.
func Zeros[T tensor.Element](c *Call, o int, dims ...int) ([]T, error) {
	data, err := Out[T](c, o, dims...)
	clear(data)
	return data, err
}

// SetScalar makes output o a scalar with the given value.
func SetScalar[T tensor.Element](c *Call, o int, value T) error {
	data, err := Out[T](c, o)
	if err == nil {
		data[0] = value
	}
	return err
}

// Reuse is [Call.Out], except that the output takes over the memory of the first of the inputs ins that has its dtype
// and number of elements and that nothing else will read. The input stays readable until the kernel overwrites it.
func (c *Call) Reuse(o int, dims []int, ins ...int) (*tensor.Dense, error) {
	if n, err := tensor.Count(dims); err == nil {
		for _, i := range ins {
			if c.reusable(o, i, n) {
				return c.s.Outs[o], c.View(o, i, 0, dims...)
			}
		}
	}
	return c.Out(o, dims...)
}

func (c *Call) reusable(o, i, n int) bool {
	in, dying := c.s.Ins[i], c.s.Info.Dying
	return i < len(dying) && dying[i] && invoke.Header(in).Buf.Exclusive() &&
		in.Len() == n && in.DType() == c.s.Info.Outputs[o]
}

// Copy makes output o a writable copy of input i, for free if nothing else will read the input.
func (c *Call) Copy(o, i int) (*tensor.Dense, error) {
	in := c.s.Ins[i]
	out, err := c.Reuse(o, in.Dims(), i)
	if err != nil || invoke.Header(out).Ptr == invoke.Header(in).Ptr {
		return out, err
	}
	return out, out.CopyFrom(in)
}

// View makes output o share the elements of input i from offset on, under new sizes. If the two dtypes differ, both
// must be plain, and the output reads the same bytes as its own dtype.
func (c *Call) View(o, i, offset int, dims ...int) error {
	in, dtype := c.s.Ins[i], c.s.Info.Outputs[o]
	n, err := tensor.Count(dims)
	if err != nil {
		return err
	}
	size := in.DType().Size()
	fits := n <= in.Len()-offset
	if dtype != in.DType() {
		fits = dtype.IsPlain() && in.DType().IsPlain() && n <= (in.Len()-offset)*size/dtype.Size()
	}
	if offset < 0 || offset > in.Len() || !fits {
		return status.Errorf(status.InvalidArgument, "cannot view %v from element %d as %v%v",
			in.Spec(), offset, dtype, tensor.ShapeOf(dims...))
	}
	from, to := invoke.Header(in), invoke.Header(c.output(o))
	from.Buf.Retain()
	to.Ptr, to.Len, to.Buf, to.DType = from.Ptr, n, from.Buf, int32(dtype)
	if n > 0 {
		to.Ptr = unsafe.Add(from.Ptr, offset*size)
	}
	invoke.SetDims(to, dims)
	return nil
}

// Set makes output o share t: an input, a temporary, a view of either, or any other tensor that nothing will write
// again. It returns InvalidArgument if t's dtype is not the output's.
func (c *Call) Set(o int, t *tensor.Dense) error {
	if want := c.s.Info.Outputs[o]; t.DType() != want {
		return status.Errorf(status.InvalidArgument, "output %d must be %v, but the value is %v", o, want, t.DType())
	}
	if t != c.s.Outs[o] {
		invoke.Share(c.output(o), t)
	}
	return nil
}

// Keep returns t's value as an immutable tensor that may be stored. It copies only when it must.
func (c *Call) Keep(t *tensor.Dense) (*tensor.Dense, error) { return invoke.Keep(t) }

// Temp allocates a tensor that lasts until the Func returns, or longer if given to [Call.Set]. Plain elements are not
// zeroed.
func (c *Call) Temp(dtype tensor.DType, dims ...int) (*tensor.Dense, error) {
	slot := c.s.Run.Temp()
	if err := c.s.Run.Alloc(slot, dtype, dims); err != nil {
		return nil, err
	}
	return slot, nil
}

// Scratch returns working memory for the product of dims elements, budgeted, aligned to 64 bytes and not zeroed.
func Scratch[T tensor.Plain | int](c *Call, dims ...int) ([]T, error) {
	n, err := tensor.Count(dims)
	if err != nil {
		return nil, err
	}
	t, err := c.Temp(tensor.Uint8, n, int(unsafe.Sizeof(*new(T))))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(invoke.Header(t).Ptr), n), nil
}

// Local returns a T that this node keeps from one call to the next and that no concurrent call shares. It starts as
// the zero value, and may do so again at any call. It is the place for what depends only on shapes, and for anything
// else that a warm call would allocate. A kernel has one Local; asking for another type replaces it.
func Local[T any](c *Call) *T {
	local, ok := c.s.Local.(*T)
	if !ok {
		local = new(T)
		c.s.Local = local
	}
	return local
}

// Context returns the run's context.
func (c *Call) Context() context.Context { return c.s.Run.Ctx }

// Err returns a coded error once the run has been cancelled. Long serial loops poll it every millisecond or so.
func (c *Call) Err() error { return c.s.Run.Team.Err() }

// Workers returns a bound on the worker indices that [Call.Parallel] passes.
func (c *Call) Workers() int { return c.s.Run.Team.Workers() }

// Parallel calls f on ranges that cover [0, n), on several workers if that pays; cost is the rough time of one item
// in nanoseconds. It stops early if the run is cancelled or f panics. How the range is cut varies, so results must
// not depend on it.
func (c *Call) Parallel(n, cost int, f func(worker, lo, hi int)) error {
	return c.s.Run.Team.For(n, cost, par.Func(f))
}

// Files returns the file system that the session allows its kernels, or PermissionDenied if there is none.
func (c *Call) Files() (files.System, error) {
	if system := c.s.Run.Env.Files; system != nil {
		return system, nil
	}
	return nil, status.Errorf(status.PermissionDenied, "the session has no file system; give it one with session.WithFiles")
}

// Log returns where the session sends what ops print.
func (c *Call) Log() io.Writer {
	if log := c.s.Run.Env.Log; log != nil {
		return log
	}
	return io.Discard
}
