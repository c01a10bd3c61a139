package shapeinfer

import (
	"github.com/weft/weft/internal/features"
	"github.com/weft/weft/tensor"
)

func parsingRules(r rules) {
	r.add(parseExampleShape, "ParseExample", "ParseExampleV2", "ParseSingleExample")
	r.add(parseSequenceShape, "ParseSequenceExample", "ParseSequenceExampleV2", "ParseSingleSequenceExample")
	r.add(Unchanged, "DecodeJSONExample", "DecodeCompressed")
	r.add(decodeCSVShape, "DecodeCSV")
	r.add(scalarOutputs, "ScalarSummary", "HistogramSummary", "TensorSummaryV2", "MergeSummary")
	r.add(decodeRawShape, "DecodeRaw", "DecodePaddedRaw")
	r.add(func(*Context) {}, "ParseTensor")
	r.add(scalarOutputs, "SerializeTensor")
}

// parsedBatch returns the shape of the serialized examples, which the outputs begin with.
func parsedBatch(c *Context) tensor.Shape {
	switch c.Op {
	case "ParseExample", "ParseSequenceExample":
		return tensor.ShapeOf(c.WithRank(0, 1)...)
	case "ParseSingleExample", "ParseSingleSequenceExample":
		return tensor.ShapeOf(c.WithRank(0, 0)...)
	}
	c.MaxRank(0, 1)
	return c.In(0)
}

func parseExampleShape(c *Context) {
	if g, err := features.OfExample(c.Attrs); c.Check(err) {
		setParsedShapes(c, g, parsedBatch(c), 0)
	}
}

func parseSequenceShape(c *Context) {
	if context, lists, err := features.OfSequence(c.Op, c.Attrs); c.Check(err) {
		setParsedShapes(c, context, parsedBatch(c), 0)
		setParsedShapes(c, lists, parsedBatch(c), 1)
	}
}

// setParsedShapes describes the outputs of a group whose features have no axis of steps, or one.
func setParsedShapes(c *Context, g features.Group, batch tensor.Shape, steps int) {
	for i := range g.Sparse {
		setSparse(c, g.SparseAt+i, len(g.Sparse), -1, addDims(batch.Rank(), 1+steps))
	}
	for i, shape := range g.Shapes {
		c.Set(g.DenseAt+i, joinShapes(batch, tensor.ShapeOfRank(steps), shape))
	}
	for o := g.CountsAt; o < g.RaggedAt; o++ {
		c.Set(o, batch)
	}
	for o := g.RaggedAt; o < g.End; o++ {
		c.SetDims(o, -1)
	}
	for i := range g.Ragged {
		c.SetDims(g.RaggedAt+len(g.Ragged)+i, addDims(batch.Dim(0), 1))
	}
}

func decodeCSVShape(c *Context) {
	for o := range c.Outputs {
		if fallback := c.In(1 + o); fallback.Rank() > 1 || fallback.Len() > 1 {
			c.Failf("record_defaults[%d] must have at most one element, but has shape %v", o, fallback)
		}
		c.Set(o, c.In(0))
	}
}

func decodeRawShape(c *Context) {
	width := -1
	if len(c.Inputs) > 1 {
		if length := c.SizeFrom(1); length >= 0 {
			width = length / c.Type("out_type").Size()
		}
	}
	c.Set(0, joinShapes(c.In(0), tensor.ShapeOf(width)))
}
