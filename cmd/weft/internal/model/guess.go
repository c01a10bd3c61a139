package model

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/savedmodel"
)

// guessedKey stands in messages for the key of a signature that the model does not declare.
const guessedKey = "graph"

func isPlaceholder(op *graph.Operation) bool {
	return op.Type() == "Placeholder" || op.Type() == "PlaceholderV2"
}

// guessSignature takes the placeholders for inputs, and what nothing reads for outputs.
func guessSignature(g *graph.Graph) *savedmodel.Signature {
	s := &savedmodel.Signature{Key: guessedKey}
	for _, op := range g.Operations() {
		if isPlaceholder(op) {
			s.Inputs = append(s.Inputs, portOf(op.Output(0)))
		} else if op.NumOutputs() > 0 && len(op.Output(0).Consumers()) == 0 {
			s.Outputs = append(s.Outputs, portOf(op.Output(0)))
		}
	}
	return s
}
