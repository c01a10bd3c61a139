package shapeinfer

import (
	"context"

	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/internal/kernels/math"
	"github.com/weft/weft/internal/kernels/parsing"
	"github.com/weft/weft/internal/kernels/sparse"
	"github.com/weft/weft/internal/kernels/strings"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// Shapes come from short integer vectors and the odd float scalar. Larger constants are the optimiser's business.
const (
	maxIntegers   = 1024
	maxOthers     = 16
	maxTextBytes  = 4 << 10
	evaluateBytes = 64 << 10
)

func worthEvaluating(dtype tensor.DType, n int) bool {
	return (dtype.IsPlain() || dtype == tensor.String) && (n <= maxOthers || n <= maxIntegers && !dtype.IsFloat())
}

// evaluate computes the outputs of a small op whose inputs are all constants. A kernel that fails
// leaves them unknown: the error belongs to the runs that need the node.
func (c *Context) evaluate() {
	if len(c.Inputs) == 0 || len(c.outs) == 0 || c.outs[0].Value != nil {
		return
	}
	for _, in := range c.Inputs {
		if in.Value == nil || !worthEvaluating(in.DType, in.Value.Len()) || hasLongText(in.Value) {
			return
		}
	}
	for _, out := range c.outs {
		if !worthEvaluating(out.DType, out.Shape.Len()) {
			return
		}
	}
	sub := c.pureKernel()
	if sub == nil {
		return
	}
	ins := make([]*tensor.Dense, len(c.Inputs))
	for i := range ins {
		ins[i] = c.Inputs[i].Value
	}
	outs, err := sub.Eval(context.Background(), evaluateBytes, ins...)
	for o := 0; err == nil && o < len(outs); o++ {
		if outs[o] != nil && c.outs[o].Shape.Accepts(outs[o].Dims()) {
			c.setValue(o, outs[o])
		}
	}
}

func hasLongText(t *tensor.Dense) bool {
	if t.DType() != tensor.String {
		return false
	}
	bytes := 0
	for _, s := range tensor.MustData[string](t) {
		bytes += len(s)
	}
	return bytes > maxTextBytes
}

// evaluators returns the families in which to look for an op. Beyond array and math, only the ops that sparse and
// ragged tensors get their sizes from are evaluated; none makes much more text than it is given.
func evaluators(op string) []func() table.Table {
	switch op {
	case "StringSplit", "StringSplitV2", "StringLength", "UnicodeDecode", "UnicodeDecodeWithOffsets":
		return []func() table.Table{strings.Kernels}
	case "ParseExample", "ParseExampleV2", "ParseSingleExample", "ParseSequenceExample", "ParseSequenceExampleV2":
		return []func() table.Table{parsing.Kernels}
	case "SparseReshape", "SparseReorder", "SparseConcat", "SparseSplit", "SparseSlice", "SparseAdd",
		"SparseFillEmptyRows", "SparseReduceSumSparse", "SparseReduceMaxSparse", "SparseCross", "SparseCrossHashed",
		"DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation",
		"RaggedRange", "RaggedGather", "RaggedTensorToSparse":
		return []func() table.Table{sparse.Kernels}
	}
	return []func() table.Table{array.Kernels, math.Kernels}
}

func (c *Context) pureKernel() *table.Sub {
	for _, family := range evaluators(c.Op) {
		def, ok := family().Find(c.Op, c.Attrs)
		if ok && def.Flags&kernel.NoFold == 0 && !opdef.Lookup(c.Op).GetIsStateful() {
			sub, _ := family().SubFor(c.Op, c.Attrs) // As above, a failure only means that the value stays unknown.
			return sub
		}
	}
	return nil
}
