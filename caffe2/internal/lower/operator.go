package lower

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/caffe2pb"
)

// Many is the Max of an arity that has no limit.
const Many = math.MaxInt32

// An Arity is a range of numbers of inputs or outputs.
type Arity struct{ Min, Max int }

func span(lo, hi int) Arity { return Arity{lo, hi} }
func just(n int) Arity      { return Arity{n, n} }

// Has reports whether n is in the range.
func (a Arity) Has(n int) bool { return a.Min <= n && n <= a.Max }

func (a Arity) String() string {
	switch a.Max {
	case a.Min:
		return strconv.Itoa(a.Min)
	case Many:
		return fmt.Sprintf("at least %d", a.Min)
	}
	return fmt.Sprintf("%d to %d", a.Min, a.Max)
}

// An Operator is the schema and the translation of one type of operator.
type Operator struct {
	Inputs, Outputs Arity
	Args            []string
	// MayOverwrite and MustOverwrite list the pairs of an input and an output that Caffe2 allows, and requires, to be
	// one blob. The translation needs neither.
	MayOverwrite, MustOverwrite [][2]int

	rule rule
}

// takes lists arguments, separated by spaces.
func (o *Operator) takes(args string) *Operator {
	o.Args = append(o.Args, strings.Fields(args)...)
	return o
}

// over lets an output overwrite an input.
func (o *Operator) over(input, output int) *Operator {
	o.MayOverwrite = append(o.MayOverwrite, [2]int{input, output})
	return o
}

// updates requires an output to overwrite an input.
func (o *Operator) updates(input, output int) *Operator {
	o.MustOverwrite = append(o.MustOverwrite, [2]int{input, output})
	return o
}

type table map[string]*Operator

func (t table) add(name string, inputs, outputs Arity, r rule) *Operator {
	t[name] = &Operator{Inputs: inputs, Outputs: outputs, rule: r}
	return t[name]
}

// fn adds an operator with n inputs and one output.
func (t table) fn(name string, n int, r rule) *Operator { return t.add(name, just(n), just(1), r) }

// Operators returns the built-in operators by type. The caller must not change them.
var Operators = sync.OnceValue(func() map[string]*Operator {
	t := table{}
	for _, add := range []func(table){
		addActivations, addArithmetic, addArrays, addConvolutions, addDerived, addFills, addImages, addIndexing,
		addLosses, addNormalizations, addOptimizers, addPooling, addProducts, addReductions, addSegments,
	} {
		add(t)
	}
	return t
})

// Custom returns an operator that f translates.
func Custom(f func(*op.Scope, *caffe2pb.OperatorDef, []graph.Tensor) []graph.Tensor) *Operator {
	return &Operator{Inputs: span(0, Many), Outputs: span(0, Many), rule: func(c *call) {
		s := c.scope()
		outputs := f(s, c.def, c.from(0))
		c.check(s.Err())
		c.set(outputs...)
	}}
}

func (c *call) scope() *op.Scope { return op.NewScopeWithGraph(c.Graph).SubScope(c.prefix) }
