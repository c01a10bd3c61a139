package array

import (
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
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
