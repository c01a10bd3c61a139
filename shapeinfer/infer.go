// Package shapeinfer works out what can be known of an operation's outputs before anything runs: their shapes, the
// contents of resource and variant handles, and small constant values, whole or in part.
//
// Its results are hints. A run may feed any tensor, so kernels check shapes for themselves.
package shapeinfer

import (
	"math"
	"strings"
	"sync"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Unknown marks an element of [Fact.Partial] whose value is not known.
const Unknown = math.MinInt

// A Fact is what is known of one tensor. Its slices and value are read-only.
type Fact struct {
	DType tensor.DType
	Shape tensor.Shape
	// Handle describes the tensors inside a resource or variant.
	Handle []tensor.Spec
	// Value is the tensor itself, if it is a constant.
	Value *tensor.Dense
	// Partial holds the elements of a small integer tensor of which some may be [Unknown]. It is nil if Value is set.
	Partial []int
}

// A Node is an operation whose outputs are to be inferred. Its attributes are valid and include defaults.
type Node struct {
	opdef.Attrs
	Op      string
	Inputs  []Fact
	Outputs []tensor.DType
	// Functions lets shapes pass through the functions that the node calls. It may be nil.
	Functions *Functions
	// LegacyShapes is set in graphs from producers up to version 21, which wrote a Placeholder's unknown shape as a
	// scalar's.
	LegacyShapes bool
}

// A Func is the shape function of an op. Outputs that it does not set have unknown shape.
type Func func(*Context)

// rules maps ops to their shape functions.
type rules map[string]Func

// add gives several ops one shape function.
func (r rules) add(f Func, ops ...string) {
	for _, op := range ops {
		r[op] = f
	}
}

// builtin is filled on first use. It is no OnceValue because the rules for calls refer back to it.
var builtin struct {
	sync.Once
	rules rules
}

func loadRules() {
	builtin.rules = make(rules, 1024)
	for _, family := range []func(rules){
		arrayRules, mathRules, nnRules, controlRules, stateRules, structuresRules, stringsRules, sparseRules,
		parsingRules, linalgRules, imageRules, randomRules, signalRules, quantizationRules, storageRules, fusedRules,
	} {
		family(builtin.rules)
	}
}

var registered sync.Map // op → Func

// Register gives a shape function to an op that has none built in.
func Register(op string, f Func) error {
	if ruleFor(op) != nil {
		return status.Errorf(status.AlreadyExists, "op %s already has a shape function", op)
	}
	registered.Store(op, f)
	return nil
}

func ruleFor(op string) Func {
	builtin.Do(loadRules)
	if f, ok := builtin.rules[op]; ok {
		return f
	}
	f, _ := registered.Load(op)
	rule, _ := f.(Func)
	return rule
}

// Infer returns a fact for each output of n, or InvalidArgument if the inputs cannot suit the op.
func Infer(n *Node) (facts []Fact, err error) {
	c := &Context{Node: n, outs: make([]Fact, len(n.Outputs))}
	for o, dtype := range n.Outputs {
		c.outs[o].DType = dtype
	}
	defer func() {
		// Shape functions go on after their first error, on placeholders; that error is the one to report.
		if value := recover(); value != nil {
			c.Check(invoke.Recovered(value))
			facts, err = nil, c.err
		}
	}()
	if rule := ruleFor(n.Op); rule != nil {
		rule(c)
	} else if isDataset(n) {
		scalarOutputs(c)
	} else {
		callByName(c)
	}
	if n.LegacyShapes && n.Op == "Placeholder" && c.outs[0].Shape.Rank() == 0 {
		c.Set(0, tensor.Shape{})
	}
	if c.err != nil {
		return nil, c.err
	}
	c.evaluate()
	return c.outs, nil
}

// isDataset reports whether n is one of the many ops that make a dataset, which is a variant scalar.
func isDataset(n *Node) bool {
	return len(n.Outputs) == 1 && n.Outputs[0] == tensor.Variant && strings.Contains(n.Op, "Dataset") &&
		opdef.Lookup(n.Op) != nil
}
