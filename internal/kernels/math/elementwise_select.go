package math

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// selectRows is Select. The condition is a scalar, has one element for each row of the branches, or has their shape.
func selectRows(c *kernel.Call) error {
	condition, yes, no := c.In(0), c.In(1), c.In(2)
	if !slices.Equal(yes.Dims(), no.Dims()) {
		return args.Invalid("the branches must have the same shape, but have %v and %v", yes.Shape(), no.Shape())
	}
	var buf [8]int
	dims := append(buf[:0], condition.Dims()...)
	switch {
	case condition.Rank() == 1 && yes.Rank() > 1 && condition.Len() == yes.Dim(0):
		for range yes.Rank() - 1 {
			dims = append(dims, 1)
		}
	case condition.Rank() > 0 && !slices.Equal(dims, yes.Dims()):
		return args.Invalid("the condition must be a scalar, a vector as long as axis 0 of the branches, or of their "+
			"shape %v, but has shape %v", yes.Shape(), condition.Shape())
	}
	return selectInto(c, yes.Dims(), dims)
}

// selectBroadcast is SelectV2, whose three inputs broadcast together.
func selectBroadcast(c *kernel.Call) error {
	var buf [2][8]int
	dims, err := shapes.Broadcast(buf[0][:0], c.In(1).Dims(), c.In(2).Dims())
	if err != nil {
		return err
	}
	if dims, err = shapes.Broadcast(buf[1][:0], c.In(0).Dims(), dims); err != nil {
		return err
	}
	return selectInto(c, dims, c.In(0).Dims())
}

func selectInto(c *kernel.Call, dims, conditionDims []int) error {
	if condition := kernel.In[bool](c, 0); len(condition) == 1 {
		chosen := c.In(2)
		if condition[0] {
			chosen = c.In(1)
		}
		if slices.Equal(chosen.Dims(), dims) {
			return c.Set(0, chosen)
		}
	}
	out, err := c.Reuse(0, dims, 1, 2)
	if err != nil {
		return err
	}
	switch dtype := out.DType(); {
	case dtype == tensor.String:
		return selectAs[string](c, out, conditionDims)
	case dtype == tensor.Variant:
		return selectAs[tensor.Box](c, out, conditionDims)
	case !dtype.IsPlain():
		return selectAs[*tensor.Handle](c, out, conditionDims)
	case dtype.Size() == 1:
		return selectAs[uint8](c, out, conditionDims)
	case dtype.Size() == 2:
		return selectAs[uint16](c, out, conditionDims)
	case dtype.Size() == 4:
		return cwise.Ternary(c, 2*cwise.Streaming, out, conditionDims, selectWordsLoop{})
	case dtype.Size() == 8:
		return selectAs[uint64](c, out, conditionDims)
	}
	return selectAs[complex128](c, out, conditionDims)
}

func selectAs[T any](c *kernel.Call, out *tensor.Dense, conditionDims []int) error {
	return cwise.Ternary(c, cwise.Simple, out, conditionDims, selectLoop[T]{})
}

type selectWordsLoop struct{}

func (selectWordsLoop) Apply(dst []uint32, condition []bool, yes, no []uint32) {
	vec.Select(dst, condition, yes, no)
}

type selectLoop[T any] struct{}

func (selectLoop[T]) Apply(dst []T, condition []bool, yes, no []T) {
	for i, holds := range condition {
		// With both loaded first, the choice is a conditional move, which a random mask does not slow down.
		value, other := no[i], yes[i]
		if holds {
			value = other
		}
		dst[i] = value
	}
}

// clipOutput checks that each bound is a scalar or has the shape of the input, and allocates the result.
func clipOutput(c *kernel.Call) (*tensor.Dense, error) {
	x := c.In(0)
	for _, bound := range []*tensor.Dense{c.In(1), c.In(2)} {
		if bound.Rank() > 0 && !slices.Equal(bound.Dims(), x.Dims()) {
			return nil, args.Invalid("a bound must be a scalar or have the input's shape %v, but has shape %v",
				x.Shape(), bound.Shape())
		}
	}
	return c.Reuse(0, x.Dims(), 0)
}

// clipByValue gives max(min(x, hi), lo). NaN elements stay NaN, and NaN bounds are ignored.
func clipByValue[T num.Real](c *kernel.Call) error {
	out, err := clipOutput(c)
	if err != nil {
		return err
	}
	if out.DType() == tensor.Float32 && c.In(1).Rank() == 0 && c.In(2).Rank() == 0 {
		if lo, hi := kernel.In[float32](c, 1)[0], kernel.In[float32](c, 2)[0]; lo <= hi {
			return cwise.Ternary(c, 2*cwise.Streaming, out, out.Dims(), clampLoop{})
		}
	}
	return cwise.Ternary(c, 2*cwise.Simple, out, out.Dims(), clipLoop[T]{})
}

// clampLoop is clipLoop for bounds that are the same throughout, and in order.
type clampLoop struct{}

func (clampLoop) Apply(dst, x, lo, hi []float32) { vec.Clamp(dst, x, lo[0], hi[0]) }

type clipLoop[T num.Real] struct{}

func (clipLoop[T]) Apply(dst, x, lo, hi []T) {
	for i, v := range x {
		dst[i] = clipValue(v, lo[i], hi[i])
	}
}

func clipValue[T num.Real](x, lo, hi T) T {
	if x > hi {
		x = hi
	}
	if x < lo {
		return lo
	}
	return x
}

// clipComplex clips the real and imaginary parts apart.
func clipComplex[C num.Complex](c *kernel.Call) error {
	out, err := clipOutput(c)
	if err != nil {
		return err
	}
	return cwise.Ternary(c, 4*cwise.Simple, out, out.Dims(), clipPartsLoop[C]{})
}

type clipPartsLoop[C num.Complex] struct{}

func (clipPartsLoop[C]) Apply(dst, x, lo, hi []C) {
	for i := range dst {
		z, a, b := complex128(x[i]), complex128(lo[i]), complex128(hi[i])
		dst[i] = C(complex(clipValue(real(z), real(a), real(b)), clipValue(imag(z), imag(a), imag(b))))
	}
}
