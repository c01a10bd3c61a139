package state

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// newAssign replaces a variable's value, and creates a resource variable that does not exist yet.
func newAssign(n *kernel.Node) (kernel.Func, error) {
	dtype, keepShape := elementType(n), n.Bool("validate_shape")
	return func(c *kernel.Call) error {
		h, err := c.Handle(0)
		if err != nil {
			return err
		}
		v, err := kernel.Find(c, h, func() (*kernel.Variable, error) { return kernel.NewVariable(h.Name, dtype), nil })
		if err != nil {
			return err
		}
		if err := checkDType(v, dtype); err != nil {
			return err
		}
		if keepShape {
			if err := checkAssignable(c, h, v); err != nil {
				return err
			}
		}
		if err := v.Assign(c.In(1)); err != nil {
			return err
		}
		return forwardRef(c)
	}, nil
}

// checkAssignable compares input 1's shape with the variable's. A ref variable has its declared shape from the start.
func checkAssignable(c *kernel.Call, h *tensor.Handle, v *kernel.Variable) error {
	spec, initialized := v.Spec()
	if !initialized && c.NumOut() > 0 && len(h.Contents) > 0 {
		spec = h.Contents[0]
	}
	if !spec.Shape.Accepts(c.In(1).Dims()) {
		return args.Invalid("variable %q has shape %v, but the value has shape %v; validate_shape=false allows the change",
			h.Name, spec.Shape, c.In(1).Shape())
	}
	return nil
}

func checkSameShape(value, other *tensor.Dense, name string) error {
	if !slices.Equal(value.Dims(), other.Dims()) {
		return args.Invalid("the variable has shape %v, but %s has shape %v", value.Shape(), name, other.Shape())
	}
	return nil
}

// An accumulation adds one tensor to another, or subtracts it, in place.
type accumulation struct {
	dst, src *tensor.Dense
	op       vec.Binary
}

func newAccumulate(subtract bool) kernel.Constructor {
	op := vec.Add
	if subtract {
		op = vec.Sub
	}
	return func(n *kernel.Node) (kernel.Func, error) {
		dtype := elementType(n)
		return func(c *kernel.Call) error {
			value, err := edit(c, dtype)
			if err != nil {
				return err
			}
			if err := checkSameShape(value, c.In(1), "the value"); err != nil {
				return err
			}
			task := kernel.Local[accumulation](c)
			*task = accumulation{value, c.In(1), op}
			if err := table.Team(c).For(blocks(value.Len()), blockSize/4, task); err != nil {
				return err
			}
			return forwardRef(c)
		}, nil
	}
}

// Sum returns a+b in new memory. The two have one dtype and shape.
func Sum(a, b *tensor.Dense) (*tensor.Dense, error) {
	if !slices.Contains(numbers(), a.DType()) {
		return nil, args.Invalid("cannot add tensors of dtype %v", a.DType())
	}
	sum, err := a.Clone()
	if err == nil {
		(&accumulation{sum, b, vec.Add}).Run(0, 0, blocks(sum.Len()))
	}
	return sum, err
}

// Run handles the blocks in [lo, hi).
func (a *accumulation) Run(_, lo, hi int) {
	lo, hi = lo*blockSize, min(hi*blockSize, a.dst.Len())
	switch a.dst.DType() {
	case tensor.Float32:
		dst := tensor.MustData[float32](a.dst)[lo:hi]
		a.op.Apply(dst, dst, tensor.MustData[float32](a.src)[lo:hi])
	case tensor.Float16, tensor.BFloat16:
		var x, y [blockSize]float32
		for ; lo < hi; lo += blockSize {
			n := min(hi-lo, blockSize)
			widen(x[:n], a.dst, lo)
			widen(y[:n], a.src, lo)
			a.op.Apply(x[:n], x[:n], y[:n])
			narrow(a.dst, lo, x[:n])
		}
	default:
		accumulatorFor(a.dst.DType())(a, lo, hi)
	}
}

func accumulatorFor(dtype tensor.DType) func(a *accumulation, lo, hi int) {
	switch dtype {
	case tensor.Float64:
		return accumulate[float64]
	case tensor.Complex64:
		return accumulate[complex64]
	case tensor.Complex128:
		return accumulate[complex128]
	case tensor.Int8:
		return accumulate[int8]
	case tensor.Int16:
		return accumulate[int16]
	case tensor.Int32:
		return accumulate[int32]
	case tensor.Int64:
		return accumulate[int64]
	case tensor.Uint8:
		return accumulate[uint8]
	case tensor.Uint16:
		return accumulate[uint16]
	case tensor.Uint32:
		return accumulate[uint32]
	default:
		return accumulate[uint64]
	}
}

func accumulate[T num.Number](a *accumulation, lo, hi int) {
	dst, src := tensor.MustData[T](a.dst)[lo:hi], tensor.MustData[T](a.src)[lo:hi]
	if a.op == vec.Sub {
		for i, x := range src {
			dst[i] -= x
		}
		return
	}
	for i, x := range src {
		dst[i] += x
	}
}

// newCountUpTo outputs a scalar variable and increments it, or returns OutOfRange once it has reached the limit.
func newCountUpTo[T num.Index](n *kernel.Node) (kernel.Func, error) {
	limit, dtype := n.Int("limit"), n.Type("T")
	return func(c *kernel.Call) error {
		value, err := edit(c, dtype)
		if err != nil {
			return err
		}
		count, err := args.Scalar[T](value, "the variable")
		if err != nil {
			return err
		}
		if int(count) >= limit {
			return status.Errorf(status.OutOfRange, "reached the limit of %d", limit)
		}
		tensor.MustData[T](value)[0]++
		return kernel.SetScalar(c, 0, count)
	}, nil
}
