package shapeinfer

import (
	"strings"

	"github.com/weft/weft/tensor"
)

func stringsRules(r rules) {
	r.add(stringElementsShape, "AsString", "StringToNumber", "StringLength", "StringLower", "StringUpper", "StringStrip",
		"EncodeBase64", "DecodeBase64", "RegexFullMatch", "StaticRegexFullMatch", "RegexReplace", "StaticRegexReplace",
		"StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong", "UnicodeTranscode", "UnicodeScript")
	r.add(stringFormatShape, "StringFormat")
	r.add(stringJoinShape, "StringJoin")
	r.add(reductionShape, "ReduceJoin")
	r.add(segmentJoinShape, "UnsortedSegmentJoin")
	r.add(stringNGramsShape, "StringNGrams")
	r.add(stringSplitShape, "StringSplit", "StringSplitV2")
	r.add(substrShape, "Substr")
	r.add(unicodeDecodeShape, "UnicodeDecode", "UnicodeDecodeWithOffsets")
	r.add(unicodeEncodeShape, "UnicodeEncode")
}

// stringElementsShape is for ops that map each element, steered by scalars.
func stringElementsShape(c *Context) {
	for i := 1; i < len(c.Inputs); i++ {
		c.Scalars(i)
	}
	c.Set(0, c.In(0))
}

func stringFormatShape(c *Context) {
	if n := len(strings.Split(c.String("template"), c.String("placeholder"))) - 1; n != len(c.Inputs) {
		c.Failf("the template has %d placeholders, but there are %d inputs", n, len(c.Inputs))
	}
	c.SetDims(0)
}

func stringJoinShape(c *Context) {
	var out tensor.Shape
	scalars := true
	for _, in := range c.Inputs {
		if scalars = scalars && in.Shape.Rank() == 0; in.Shape.Rank() > 0 {
			out = c.Merge(out, in.Shape)
		}
	}
	if scalars {
		out = tensor.ShapeOf()
	}
	c.Set(0, out)
}

func segmentJoinShape(c *Context) {
	c.Scalars(2)
	ids := c.In(1)
	if dims, ok := c.MinRank(0, max(ids.Rank(), 0)); ok && ids.Rank() >= 0 {
		c.Merge(ids, tensor.ShapeOf(dims[:ids.Rank()]...))
		c.Set(0, joinShapes(tensor.ShapeOf(c.SizeFrom(2)), dropAxes(c.In(0), ids.Rank())))
	}
}

func stringNGramsShape(c *Context) {
	c.WithRank(0, 1)
	c.SetDims(0, -1)
	c.SetDims(1, c.WithRank(1, 1)...)
}

func stringSplitShape(c *Context) {
	c.WithRank(0, 1)
	c.Scalars(1)
	c.SetDims(0, -1, 2)
	c.SetDims(1, -1)
	c.SetDims(2, 2)
}

func substrShape(c *Context) { c.Set(0, c.Broadcast(c.In(0), c.Merge(c.In(1), c.In(2)))) }

func unicodeDecodeShape(c *Context) {
	c.SetDims(0, addDims(c.In(0).Len(), 1))
	for o := 1; o < len(c.Outputs); o++ {
		c.SetDims(o, -1)
	}
}

func unicodeEncodeShape(c *Context) {
	c.WithRank(0, 1)
	splits := c.WithRank(1, 1)[0]
	if splits == 0 {
		c.Failf("input_splits must not be empty")
	}
	c.SetDims(0, splits-1)
}
