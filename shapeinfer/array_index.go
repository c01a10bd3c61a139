package shapeinfer

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func uniqueShape(c *Context) {
	if len(c.outs) > 2 {
		c.SetDims(2, -1)
	}
	c.SetDims(1, -1)
	x := c.In(0)
	if len(c.Inputs) == 1 || c.In(1).Len() == 0 {
		c.SetDims(0, -1)
		if c.Op == "Unique" {
			c.WithRank(0, 1)
		}
		if x.Rank() == 1 {
			c.Set(1, x)
		}
		return
	}
	c.Set(0, tensor.ShapeOfRank(x.Rank()))
	if axis, ok := c.axisFrom(1, x.Rank()); ok {
		c.SetDims(0, slices.Replace(x.Dims(), axis, axis+1, -1)...)
		c.SetDims(1, x.Dim(axis))
	}
}

// twoVectorsShape is for an op that makes two vectors of unknown length from two others.
func twoVectorsShape(c *Context) {
	for i := range 2 {
		c.WithRank(i, 1)
		c.SetDims(i, -1)
	}
}

func boundShape(c *Context) {
	c.WithRank(0, 2)
	c.SetDims(0, c.WithRank(1, 2)...)
}

func unravelIndexShape(c *Context) {
	rank := c.WithRank(1, 1)[0]
	if c.In(0).Rank() <= 1 {
		c.Set(0, joinShapes(tensor.ShapeOf(rank), c.In(0)))
	} else {
		c.SetDims(0, rank, c.In(0).Len())
	}
}

func concatOffsetShape(c *Context) {
	for o := range c.outs {
		c.Set(o, c.In(o+1))
	}
}

func broadcastArgsShape(c *Context) {
	a, b := c.WithRank(0, 1)[0], c.WithRank(1, 1)[0]
	if min(a, b) < 0 {
		c.SetDims(0, -1)
		return
	}
	c.SetDims(0, max(a, b))
}

func editDistanceShape(c *Context) {
	guess, okGuess := c.Ints(2)
	truth, okTruth := c.Ints(5)
	if !okGuess || !okTruth {
		return
	}
	if c.MergeDim(len(guess), len(truth), "the ranks of the hypothesis and the truth"); c.err != nil || len(guess) == 0 {
		return
	}
	for i := range guess {
		guess[i] = max(guess[i], truth[i])
	}
	c.SetDims(0, guess[:len(guess)-1]...)
}

func fingerprintShape(c *Context) {
	c.MinRank(0, 1)
	c.Scalars(1)
	c.SetDims(0, c.In(0).Dim(0), 8)
}
