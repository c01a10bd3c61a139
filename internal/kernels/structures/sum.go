package structures

import (
	"github.com/weft/weft/internal/kernels/state"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// addVariants is AddN for lists, maps and optionals.
func addVariants(c *kernel.Call) (err error) {
	sum := c.In(0)
	for i := 1; i < c.NumIn() && err == nil; i++ {
		sum, err = variant.Add(sum, c.In(i), func(a, b *tensor.Dense) (*tensor.Dense, error) {
			if err := c.Err(); err != nil {
				return nil, err
			}
			return state.Sum(a, b)
		})
	}
	if err != nil {
		return err
	}
	return c.Set(0, sum)
}
