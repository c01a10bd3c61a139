package optimize

import (
	"hash/maphash"
	"maps"
	"slices"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/opdef"
)

const (
	// Constants up to comparedBytes are compared by content, and larger ones by address.
	comparedBytes = 256
	// maxCandidates bounds the nodes with one op and the same inputs whose attributes are compared.
	maxCandidates = 8
)

// eliminateCommon replaces each pure node with an earlier one that has the same op, attributes and inputs.
func eliminateCommon(e *editor) {
	var h maphash.Hash
	seen := make(map[uint64][]*ir.Node, len(e.Nodes))
	for _, n := range e.Nodes {
		if !e.free(n) || n.IsStateful() || n.IsControlFlow() || len(n.In) == 0 && n.Op != ir.Const {
			continue
		}
		h.Reset()
		h.WriteString(n.Op)
		for i := range n.In {
			n.In[i] = input(n, i)
			maphash.WriteComparable(&h, [2]int{n.In[i].Node.ID, n.In[i].Index})
		}
		if n.Value != nil {
			if data := n.Value.Bytes(); n.Value.DType().IsPlain() && len(data) <= comparedBytes {
				h.Write(data)
			} else {
				maphash.WriteComparable(&h, uintptr(invoke.Header(n.Value).Ptr))
			}
		}
		candidates := seen[h.Sum64()]
		if at := slices.IndexFunc(candidates, func(m *ir.Node) bool { return equivalent(m, n) }); at >= 0 {
			outputs := make([]ir.Value, len(n.Out))
			for o := range outputs {
				outputs[o] = candidates[at].Output(o)
			}
			e.replace(n, outputs...)
		} else if len(candidates) < maxCandidates {
			seen[h.Sum64()] = append(candidates, n)
		}
	}
}

func equivalent(a, b *ir.Node) bool {
	return a.Op == b.Op && slices.Equal(a.In, b.In) && slices.Equal(a.Out, b.Out) && a.Value.Equal(b.Value) &&
		maps.EqualFunc(a.Attrs, b.Attrs, opdef.Equal)
}
