package exec

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// A Lender is a Sink whose caller feeds strings with bytes that are valid only during the run. Kernels take strings to
// live for ever, so the bytes are copied unless the plan is certain to forget them.
type Lender interface {
	// Detach replaces the feeds' strings with copies, in place.
	Detach() error
}

// forgetful lists the ops whose kernels read or rearrange strings, and keep none but in their outputs.
var forgetful = []string{
	"ConcatV2", "Equal", "ExpandDims", "Gather", "GatherNd", "GatherV2", "Identity", "IdentityN", "LookupTableFindV2",
	"NotEqual", "Pack", "Reshape", "Shape", "Size", "Slice", "Split", "SplitV", "Squeeze", "StridedSlice",
	"StringLength", "StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong", "StringToNumber",
	"Transpose", "Unpack",
}

// keepsStrings reports whether the bytes of a string that g is fed may be in use after the run.
func keepsStrings(g *ir.Graph) bool {
	if g.Flow { // Its nodes are in no order.
		return true
	}
	fed := map[*ir.Node]bool{}
	for _, arg := range g.Args {
		fed[arg] = true
	}
	for _, n := range g.Nodes {
		if slices.ContainsFunc(n.In, func(v ir.Value) bool { return v.DType() == tensor.String && fed[v.Node] }) {
			if fed[n] = true; !slices.Contains(forgetful, n.Op) {
				return true
			}
		}
	}
	return false
}
