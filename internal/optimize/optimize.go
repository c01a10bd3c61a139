// Package optimize rewrites a module into one that gives the same results, up to rounding, sooner.
//
// One table names every pass, in order, and each pass has a file. A pass relies only on facts that hold in every run,
// never on the static shapes of the user's graph. A node that is bound to fail is left for its kernel to report.
package optimize

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Pass is one kind of rewrite.
type Pass struct {
	Name, Summary string
	// Fuses is set if the pass makes ops that only Weft runs.
	Fuses bool
	run   func(*optimizer)
}

// Passes returns the passes in the order in which they run.
func Passes() []Pass {
	return []Pass{
		{"branches", "resolve Switch and Merge whose predicates are constant", false, eachGraph(resolveBranches)},
		{"identities", "bypass Identity and the ops that act as it", false, eachGraph(bypassIdentities)},
		{"sink", "move constants and variable handles into bodies, and read looped-over lists as tensors",
			false, sinkAll},
		{"freeze", "treat variables that the run only reads as constants, until they are written", false, freeze},
		{"fold", "infer shapes from the feeds, compute constants, take known branches and drop no-ops", false, foldAll},
		{"cse", "compute common subexpressions once", false, eachGraph(eliminateCommon)},
		{"loops", "drop unused loop variables, and multiply all time steps before a recurrence",
			false, eachGraph(improveLoops)},
		{"rows", "collect a loop's results in a tensor, not a list, where their shape is known",
			true, eachGraph(collectRows)},
		{"batchnorm", "turn inference batch normalisation into a scale and a shift", false, eachGraph(expandBatchNorm)},
		{"windows", "move padding and dilation into convolutions and pooling", false, eachGraph(absorbIntoWindows)},
		{"activations", "recognise GELU, swish and hard swish", true, eachGraph(matchActivations)},
		{"layernorm", "recognise layer normalisation", true, eachGraph(matchLayerNorm)},
		{"attention", "recognise scaled dot-product attention", true, eachGraph(matchAttention)},
		{"lookups", "copy the rows of embeddings straight into their concatenation", true, eachGraph(joinLookups)},
		{"epilogue", "apply scale, bias, residual and activation inside products and convolutions",
			true, eachGraph(fuseEpilogues)},
		{"elementwise", "run element-wise ops together, in one pass over memory", true, eachGraph(fuseElementwise)},
	}
}

// Names lists the passes.
func Names() []string {
	var names []string
	for _, p := range Passes() {
		names = append(names, p.Name)
	}
	return names
}

// Options say what the passes may assume, and which to leave out.
type Options struct {
	// Shapes holds for the main graph's arguments in every run.
	Shapes []tensor.Shape
	// Variable returns the value that a variable will have in every run, or nil. It may be nil itself.
	Variable func(invoke.Name) *tensor.Dense
	Skip     []string
}

type optimizer struct {
	Options
	ctx    context.Context
	module *ir.Module
}

// Run applies the passes to m.
func Run(ctx context.Context, m *ir.Module, options Options) (err error) {
	o := &optimizer{Options: options, ctx: ctx, module: m}
	for i, shape := range options.Shapes {
		arg := m.Main.Args[i]
		arg.Facts = []shapeinfer.Fact{{DType: arg.Out[0], Shape: shape}}
	}
	var current string
	defer func() {
		if value := recover(); value != nil {
			err = status.Wrapf(invoke.Recovered(value), "pass %q, which session.WithoutPasses switches off", current)
		}
	}()
	for _, p := range Passes() {
		if current = p.Name; !slices.Contains(options.Skip, p.Name) {
			p.run(o)
		}
		if err := ctx.Err(); err != nil {
			return status.Convert(err)
		}
	}
	return nil
}

func eachGraph(pass func(*editor)) func(*optimizer) {
	return func(o *optimizer) {
		for g := range o.module.Graphs() {
			e := edit(g)
			pass(e)
			e.finish()
		}
	}
}
