package array

import (
	"math/cmplx"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// transpose makes axis perm[i] of its input axis i of its output.
func transpose(c *kernel.Call) error {
	var room [4]list
	in := c.In(0).Dims()
	perm, err := room[0].vector(c.In(1), "perm")
	if err == nil {
		err = shapes.Permutation(perm, len(in))
	}
	if err != nil {
		return err
	}
	steps, dims, strides := room[1].strides(in), room[2][:0], room[3][:0]
	for _, axis := range perm {
		dims, strides = append(dims, in[axis]), append(strides, steps[axis])
	}
	return emitBlock(c, 0, strides, dims, dims)
}

// newConjugateTranspose is transpose for complex numbers, which it also conjugates.
func newConjugateTranspose[T num.Complex](n *kernel.Node) (kernel.Func, error) {
	sub := table.NewSub(transpose, n.Outputs...)
	return func(c *kernel.Call) error {
		outs, err := sub.Run(c, c.In(0), c.In(1))
		if err != nil {
			return err
		}
		out, err := kernel.Out[T](c, 0, outs[0].Dims()...)
		if err != nil {
			return err
		}
		for i, z := range tensor.MustData[T](outs[0]) {
			out[i] = T(cmplx.Conj(complex128(z)))
		}
		return nil
	}, nil
}
