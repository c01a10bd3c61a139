package optimize

import (
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

func isIdentity(n *ir.Node) bool {
	switch n.Op {
	case "Identity", "IdentityN", "StopGradient", "PreventGradient", "Snapshot", "PlaceholderWithDefault", "DeepCopy",
		"LoopCond":
		return true
	case "GuaranteeConst":
		return n.Out[0] != tensor.Resource
	}
	return false
}

// bypassIdentities connects the consumers of each identity to its input. Values are immutable, so even copies are
// identities. In dataflow, one with several inputs stays: it waits for them all.
func bypassIdentities(e *editor) {
	for _, n := range e.Nodes {
		if isIdentity(n) && e.free(n) && (!e.Flow || len(n.In) == 1) {
			e.replace(n, n.In...)
		}
	}
}
