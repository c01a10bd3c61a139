package shapeinfer

import (
	"slices"

	"github.com/weft/weft/tensor"
)

// setRaggedSplits makes vectors of all outputs but the last.
func setRaggedSplits(c *Context) {
	for o := range len(c.Outputs) - 1 {
		c.SetDims(o, -1)
	}
}

// raggedValues checks the ranks of the splits of some levels and of the values after them, and returns the values'
// shape.
func raggedValues(c *Context, levels int) tensor.Shape {
	for i := range levels {
		c.WithRank(i, 1)
	}
	c.MinRank(levels, min(levels, 1))
	return c.In(levels)
}

func raggedCrossShape(c *Context) {
	ragged, splits := len(c.Types("ragged_values_types")), -1
	for i := range min(ragged, len(c.Types("ragged_splits_types"))) {
		splits = c.MergeDim(splits, c.WithRank(ragged+i, 1)[0], "the numbers of row splits")
	}
	for i := len(c.Inputs) - len(c.Types("dense_types")); i < len(c.Inputs); i++ {
		splits = c.MergeDim(splits, addDims(c.WithRank(i, 2)[0], 1), "the numbers of row splits")
	}
	c.SetDims(0, -1)
	c.SetDims(1, splits)
}

func raggedRangeShape(c *Context) {
	rows, scalars := -1, true
	for i, in := range c.Inputs {
		c.MaxRank(i, 1)
		rows, scalars = c.MergeDim(rows, in.Shape.Dim(0), "the numbers of rows"), scalars && in.Shape.Rank() == 0
	}
	if scalars {
		rows = 1
	}
	c.SetDims(0, addDims(rows, 1))
	c.SetDims(1, -1)
}

func raggedGatherShape(c *Context) {
	levels, last := c.Int("PARAMS_RAGGED_RANK"), len(c.Outputs)-1
	c.WithRank(levels+1, max(last-levels+1, 0))
	setRaggedSplits(c)
	c.Set(last, joinShapes(tensor.ShapeOf(-1), dropAxes(raggedValues(c, levels), 1)))
}

func raggedToSparseShape(c *Context) {
	levels := c.Int("RAGGED_RANK")
	values := raggedValues(c, levels)
	setSparse(c, 0, 1, values.Len(), addDims(values.Rank(), levels))
}

func raggedToTensorShape(c *Context) {
	levels := len(c.Inputs) - 3
	if slices.Contains(c.Strings("row_partition_types"), "FIRST_DIM_SIZE") {
		levels--
	}
	c.MinRank(1, 1)
	if value, values := c.In(2), c.In(1); values.Rank() >= 0 && value.Rank() >= values.Rank() {
		c.Failf("default_value %v must have a lower rank than values %v", value, values)
	}
	c.Set(0, c.Merge(c.ShapeFrom(0), joinShapes(tensor.ShapeOfRank(levels+1), dropAxes(c.In(1), 1))))
}

func raggedToVariantShape(c *Context) {
	levels := c.Int("RAGGED_RANK")
	values := raggedValues(c, levels)
	switch {
	case !c.Bool("batched_input"):
		c.SetDims(0)
	case levels == 0:
		c.SetDims(0, values.Dim(0))
	default:
		c.SetDims(0, c.In(0).Dim(0)-1)
	}
}

func raggedFromVariantShape(c *Context) {
	if in, out := c.Int("input_ragged_rank"), c.Int("output_ragged_rank"); in >= 0 && out > 0 {
		c.WithRank(0, max(out-in, 0))
	}
	setRaggedSplits(c)
}
