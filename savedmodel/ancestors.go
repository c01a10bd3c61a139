package savedmodel

import (
	"cmp"
	"path"
	"slices"

	"github.com/weft/weft/graph"
)

// ancestors returns the operations that running roots needs when the given tensors are fed, in the graph's order.
func ancestors(roots []*graph.Operation, fed []graph.Tensor) []*graph.Operation {
	cut := map[graph.Tensor]bool{}
	for _, t := range fed {
		cut[t] = true
	}
	seen := map[*graph.Operation]bool{nil: true}
	var found []*graph.Operation
	for pending := slices.Clone(roots); len(pending) > 0; {
		op := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[op] {
			continue
		}
		seen[op], found = true, append(found, op)
		pending = append(pending, op.Node().Control...)
		for _, in := range op.Node().Inputs {
			if !cut[in] {
				pending = append(pending, in.Op)
			}
		}
	}
	slices.SortFunc(found, func(a, b *graph.Operation) int { return a.ID() - b.ID() })
	return found
}

// operations returns those that a call of s runs.
func (s *Signature) operations() []*graph.Operation {
	roots := slices.Clone(s.Targets)
	for _, p := range s.Outputs {
		roots = append(roots, p.Tensor.Op)
	}
	return ancestors(roots, tensorsOf(s.Inputs))
}

func isVariable(op *graph.Operation) bool {
	return op.Type() == "VarHandleOp" || op.Type() == "VariableV2" || op.Type() == "Variable"
}

// variableName returns the name under which a session keeps op's variable, or "" if op is not one.
func variableName(op *graph.Operation) string {
	if !isVariable(op) {
		return ""
	}
	return path.Join(op.Attrs().String("container"), cmp.Or(op.Attrs().String("shared_name"), op.Name()))
}
