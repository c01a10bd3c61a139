package fused

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
)

// setRow is _WeftSetRow(x, index, row): x with one entry of its first axis replaced, in place if x dies here.
func setRow(c *kernel.Call) error {
	x, row := c.In(0), c.In(2)
	i, err := args.Int(c.In(1), "index")
	if err != nil {
		return err
	}
	if x.Rank() == 0 || !slices.Equal(x.Dims()[1:], row.Dims()) {
		return args.Invalid("a row of shape %v does not fit in %v", row.Shape(), x.Shape())
	}
	if i < 0 || i >= x.Dim(0) {
		return args.Invalid("index %d is not in [0, %d)", i, x.Dim(0))
	}
	out, err := c.Copy(0, 0)
	if err == nil {
		move.Copy(out, i*row.Len(), row, 0, row.Len())
	}
	return err
}
