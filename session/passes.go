package session

import (
	"context"
	"slices"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/proto/tfpb"
)

// A Pass is one kind of rewrite that a session applies to a run before compiling it. None changes a result beyond
// rounding.
type Pass struct {
	Name, Summary string
	// Fuses is set if the pass makes ops that only Weft runs.
	Fuses bool
}

// Passes lists the passes in the order in which they run.
func Passes() []Pass {
	var passes []Pass
	for _, p := range optimize.Passes() {
		passes = append(passes, Pass{p.Name, p.Summary, p.Fuses})
	}
	return passes
}

func checkPasses(names []string) error {
	for _, name := range names {
		if !slices.Contains(optimize.Names(), name) {
			return invalid("no pass is called %q; there are %s", name, strings.Join(optimize.Names(), ", "))
		}
	}
	return nil
}

// Optimize returns the part of g that a signature needs, with calls inlined and the named passes applied in their
// usual order. Feeds become placeholders, whose static shapes the passes rely on. Feeds, fetches and targets keep
// their names; devices are dropped.
func Optimize(ctx context.Context, g *graph.Graph, signature Signature, passes ...string) (*tfpb.GraphDef, error) {
	if err := checkPasses(passes); err != nil {
		return nil, err
	}
	snapshot, r := g.Snapshot(), request(signature)
	if err := r.Check(snapshot); err != nil {
		return nil, err
	}
	m, err := ir.Build(ctx, snapshot, &r, nil)
	if err != nil {
		return nil, err
	}
	options := optimize.Options{
		Skip: slices.DeleteFunc(optimize.Names(), func(name string) bool { return slices.Contains(passes, name) }),
	}
	for _, feed := range signature.Feeds {
		options.Shapes = append(options.Shapes, feed.Shape())
	}
	if err := optimize.Run(ctx, m, options); err != nil {
		return nil, err
	}
	return ir.Export(ctx, m, &r)
}
