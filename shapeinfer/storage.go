package shapeinfer

import (
	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/tensor"
)

func storageRules(r rules) {
	r.add(saveShape, "Save", "SaveSlices", "SaveV2")
	r.add(restoreShape, "Restore", "RestoreSlice", "RestoreV2")
	r.add(func(c *Context) { c.WithRank(0, 1); c.Scalars(1) }, "MergeV2Checkpoints")
	r.add(func(c *Context) { c.SetDims(0, c.Int("num_rows"), c.Int("num_cols")) }, "LoadAndRemapMatrix")
	r.add(fileScalarsShape, "ShardedFilename", "ShardedFilespec", "ReadFile", "WriteFile")
	r.add(func(c *Context) { c.MaxRank(0, 1); c.SetDims(0, -1) }, "MatchingFiles")
}

func fileScalarsShape(c *Context) {
	for i := range c.Inputs {
		c.Scalars(i)
	}
	scalarOutputs(c)
}

func saveShape(c *Context) {
	c.Scalars(0)
	first := 3
	if c.Op == "Save" {
		first = 2
	}
	for i := 1; i < first; i++ {
		c.MergeDim(c.WithRank(i, 1)[0], len(c.Inputs)-first, "the numbers of names or slices and of tensors")
	}
}

// restoreShape knows the shapes of the outputs that are slices.
func restoreShape(c *Context) {
	if c.Op == "RestoreV2" {
		c.Scalars(0)
		c.MergeDim(c.WithRank(1, 1)[0], c.WithRank(2, 1)[0], "the numbers of names and of slices")
	} else {
		for i := range c.Inputs {
			c.Scalars(i)
		}
	}
	if len(c.Inputs) < 3 || c.Inputs[2].Value == nil {
		return
	}
	specs := tensor.MustData[string](c.Inputs[2].Value)
	if len(specs) != len(c.Outputs) {
		c.Failf("there are %d dtypes but %d slices", len(c.Outputs), len(specs))
		return
	}
	for o, spec := range specs {
		if box, err := checkpoint.ParseSlice(spec); c.Check(err) && len(box) > 0 {
			c.SetDims(o, box.Dims()...)
		}
	}
}
