package shapeinfer

func sequenceLayerRules(r rules) {
	r.add(recurrentCellShape, "LSTMBlockCell", "GRUBlockCell")
	r.add(lstmCellGradShape, "LSTMBlockCellGrad")
	r.add(blockLSTMShape, "BlockLSTM", "BlockLSTMV2")
	r.add(blockLSTMGradShape, "BlockLSTMGrad", "BlockLSTMGradV2")
	r.add(gruCellGradShape, "GRUBlockCellGrad")
	r.add(ctcLossShape, "CTCLoss", "CTCLossV2")
	r.add(ctcDecoderShape, "CTCGreedyDecoder", "CTCBeamSearchDecoder")
}

func recurrentCellShape(c *Context) {
	batch, cells := c.WithRank(0, 2)[0], c.WithRank(1, 2)[1]
	for o := range c.Outputs {
		c.SetDims(o, batch, cells)
	}
}

func lstmCellGradShape(c *Context) {
	batch, cells := c.WithRank(0, 2)[0], c.WithRank(1, 2)[1]
	c.SetDims(0, batch, cells)
	c.SetDims(1, batch, mulDims(cells, 4))
	for o := 2; o < 5; o++ {
		c.SetDims(o, cells)
	}
}

func blockLSTMShape(c *Context) {
	x, cells := c.WithRank(1, 3), c.WithRank(8, 1)[0]
	if cells >= 0 {
		if cells%4 != 0 {
			c.Failf("b must hold 4 gates of equal length, but has %d elements", cells)
		}
		cells /= 4
	}
	for o := range c.Outputs {
		c.SetDims(o, x[0], x[1], cells)
	}
}

func blockLSTMGradShape(c *Context) {
	for o, rank := range []int{3, 2, 2, 2, 1, 1, 1, 1} {
		c.SetDims(o, c.WithRank(o+1, rank)...)
	}
}

func gruCellGradShape(c *Context) {
	x, cells := c.WithRank(0, 2), c.WithRank(1, 2)[1]
	c.SetDims(0, x...)
	c.SetDims(1, x[0], cells)
	c.SetDims(2, x[0], cells)
	c.SetDims(3, x[0], c.WithRank(2, 2)[1])
}

func ctcLossShape(c *Context) {
	dims := c.WithRank(0, 3)
	c.MergeDim(c.WithRank(1, 2)[0], c.WithRank(2, 1)[0], "the numbers of labels_indices and labels_values")
	dims[1] = c.MergeDim(dims[1], c.WithRank(3, 1)[0], "the batch sizes of inputs and sequence_length")
	c.SetDims(0, dims[1])
	c.SetDims(1, dims...)
}

func ctcDecoderShape(c *Context) {
	batch := c.MergeDim(c.WithRank(0, 3)[1], c.WithRank(1, 1)[0], "the batch sizes of inputs and sequence_length")
	paths := len(c.Outputs) / 3
	for p := range paths {
		c.SetDims(p, -1, 2)
		c.SetDims(paths+p, -1)
		c.SetDims(2*paths+p, 2)
	}
	c.SetDims(3*paths, batch, paths)
}
