package math

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// crossProduct multiplies the vectors of three elements along the last axis of two tensors.
func crossProduct[T num.Real](c *kernel.Call) error {
	out, err := crossOutput(c)
	if err != nil {
		return err
	}
	dst, a, b := tensor.MustData[T](out), kernel.In[T](c, 0), kernel.In[T](c, 1)
	for i := 0; i < len(dst); i += 3 {
		u, v := [3]T(a[i:]), [3]T(b[i:])
		*(*[3]T)(dst[i:]) = [3]T{u[1]*v[2] - u[2]*v[1], u[2]*v[0] - u[0]*v[2], u[0]*v[1] - u[1]*v[0]}
	}
	return nil
}

func crossOutput(c *kernel.Call) (*tensor.Dense, error) {
	a := c.In(0)
	if a.Rank() == 0 || a.Dim(-1) != 3 {
		return nil, args.Invalid("the last axis of a must have size 3, but its shape is %v", a.Shape())
	}
	if err := args.Dims(c.In(1), "b", a.Dims()...); err != nil {
		return nil, err
	}
	return c.Reuse(0, a.Dims(), 0, 1)
}
