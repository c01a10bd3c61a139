package lower

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

const mlDomain = "ai.onnx.ml"

// A lowering returns the outputs of a node. Those that the node does not want may be nil or missing.
type lowering func(*node) []*value

// A table maps the qualified names of operators to their lowerings, each of which serves every version.
type table map[string]lowering

// add adds an operator that has one output.
func (t table) add(name string, f func(*node) *value) {
	t[name] = func(n *node) []*value { return []*value{f(n)} }
}

// builtin is filled on first use. It is no OnceValue because the lowerings of control flow refer back to it.
var builtin struct {
	sync.Once
	table table
}

func operators() table {
	builtin.Do(func() {
		builtin.table = table{}
		for _, family := range []func(table){
			addElementwise, addActivations, addReductions, addShapes, addIndexing, addSorting, addProducts,
			addConvolutions, addPooling, addNormalization, addResize, addSampling, addRecurrent, addAttention, addLosses,
			addQuantization, addSignal, addRandom, addText, addControl, addSequences, addClassical, addTrees,
		} {
			family(builtin.table)
		}
	})
	return builtin.table
}

// Supported reports whether an operator has a lowering.
func Supported(domain, opType string) bool {
	return !strings.Contains(opType, ".") && operators()[qualified(domain, opType)] != nil
}

// Operators returns the qualified names of the operators that have lowerings, sorted.
func Operators() []string { return slices.Sorted(maps.Keys(operators())) }
