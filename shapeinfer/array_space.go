package shapeinfer

import (
	"errors"

	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// blocksShape is for SpaceToBatch and its kin, given the sizes that the op makes of its input's.
func blocksShape(sizes func(b array.Blocks, room, dims []int) ([]int, error)) Func {
	return func(c *Context) {
		var b array.Blocks
		dims, last := c.In(0).Dims(), len(c.Inputs)-1
		if last == 1 {
			dims, b.Sizes = c.WithRank(0, 4), []int{c.Int("block_size"), c.Int("block_size")}
		} else if n := c.WithRank(1, 1)[0]; n >= 0 && n <= tensor.MaxRank && c.In(0).Rank() >= 0 {
			b.Sizes = c.vectorFrom(1, n)
		} else {
			c.Set(0, tensor.ShapeOfRank(c.In(0).Rank()))
			return
		}
		var ok bool
		if b.Margins, ok = c.pairsFrom(last, len(b.Sizes)); ok {
			dims, err := sizes(b, nil, dims)
			c.Check(err)
			c.SetDims(0, dims...)
		}
	}
}

func depthShuffleShape(c *Context) {
	format := c.String("data_format")
	if format == "NCHW_VECT_C" {
		c.SetDims(0, c.WithRank(0, 5)[0], -1, -1, -1, c.In(0).Dim(4))
		return
	}
	dims, err := array.DepthDims(nil, c.WithRank(0, 4), c.Int("block_size"), format == "NCHW", c.Op == "SpaceToDepth")
	c.Check(err)
	c.SetDims(0, dims...)
}

func patchesShape(rank int) Func {
	return func(c *Context) {
		dims := c.WithRank(0, rank)
		c.Set(0, tensor.ShapeOfRank(rank))
		// Attributes that are well formed but not supported are the kernel's to refuse.
		switch p, err := array.NewPatches(c.Attrs, rank); {
		case err == nil:
			_, dims, err = p.Lay(dims)
			c.Check(err)
			c.SetDims(0, dims...)
		case errors.Is(err, status.InvalidArgument):
			c.Check(err)
		}
	}
}
