package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// simplify drops n if it changes nothing, and merges it with a like node before it.
func (f *folder) simplify(n *ir.Node) {
	if len(n.In) == 0 || len(n.Out) != 1 {
		return
	}
	switch {
	case n.Op == "Transpose":
		f.mergeTransposes(n)
	case isReshape(n):
		f.mergeReshapes(n)
	}
	if same, ok := f.unchanged(n); ok {
		n.Forward = []ir.Value{same}
	}
}

// unchanged returns the input that n's output always equals.
func (f *folder) unchanged(n *ir.Node) (ir.Value, bool) {
	x, out := n.In[0], n.Output(0)
	// In dataflow any other input could be dead.
	if f.Flow && slices.ContainsFunc(n.In[1:], func(v ir.Value) bool { return v.Const() == nil }) {
		return x, false
	}
	sameShape := x.Shape().IsKnown() && x.Shape().Equal(out.Shape())
	switch n.Op {
	case "Cast":
		return x, x.DType() == out.DType()
	case "AddN":
		return x, len(n.In) == 1
	case "Reshape", "Squeeze", "BroadcastTo", "Tile", "Pad", "EnsureShape":
		return x, sameShape && !slices.ContainsFunc(n.In[1:], func(v ir.Value) bool { return v.Const() == nil })
	case "Transpose":
		perm, ok := ints(n.In[1])
		return x, ok && len(perm) == x.Shape().Rank() && isPermutation(perm) && slices.IsSorted(perm)
	case "Mul", "Add", "AddV2":
		for a, b := range bothWays(n) {
			if v, ok := scalar(b, a); ok && v == neutral(n) {
				return a, true
			}
		}
	case "SelectV2": // Frameworks wrap negative indices around before every lookup.
		return n.In[2], !f.Flow && isNeverTrue(x) && out.Shape().IsKnown() && n.In[2].Shape().Equal(out.Shape())
	case "RealDiv", "Sub":
		v, ok := scalar(n.In[1], x)
		return x, ok && v == neutral(n)
	}
	return x, false
}

// isNeverTrue reports whether v asks if a bucket number or position is negative.
func isNeverTrue(v ir.Value) bool {
	if v.Node.Op != "Less" {
		return false
	}
	bound, _ := ints(v.Node.In[1])
	switch v.Node.In[0].Node.Op {
	case "StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong", "Bucketize", "ArgMax", "ArgMin":
		return len(bound) == 1 && bound[0] <= 0 && v.Node.In[0].DType().Size() >= 4
	}
	return false
}

func neutral(n *ir.Node) float64 {
	if n.Op == "Mul" || n.Op == "RealDiv" {
		return 1
	}
	return 0
}

func isPermutation(perm []int) bool {
	for i, axis := range slices.Sorted(slices.Values(perm)) {
		if axis != i {
			return false
		}
	}
	return true
}

func (f *folder) mergeTransposes(n *ir.Node) {
	before := n.In[0].Node
	if before.Op != "Transpose" || before.Keep || len(before.Control) > 0 {
		return
	}
	first, ok := ints(before.In[1])
	second, alsoOK := ints(n.In[1])
	if !ok || !alsoOK || len(first) != len(second) || !isPermutation(first) || !isPermutation(second) {
		return
	}
	perm := make([]int32, len(first))
	for i, axis := range second {
		perm[i] = int32(first[axis])
	}
	n.In = []ir.Value{before.In[0], f.emit(newConst(n.Name, tensor.Vector(perm...)))}
	n.Attrs = withAttrs(n.Attrs, map[string]any{"Tperm": tensor.Int32})
}

// mergeReshapes makes one Reshape of two in a row, if the shapes prove that both succeed.
func (f *folder) mergeReshapes(n *ir.Node) {
	before, shape := n.In[0].Node, n.Output(0).Shape()
	if f.Flow || !isReshape(before) || before.Keep || !shape.IsKnown() ||
		before.In[0].Shape().Len() != shape.Len() || n.In[0].Shape().Len() != shape.Len() {
		return
	}
	sizes := f.emit(newConst(n.Name, shapeTensor(shape)))
	merged := newNode(n, "Reshape", reshapeAttrs(n.Out[0]), n.Out[0], before.In[0], sizes)
	merged.ID = n.ID
	*n = *merged
}
