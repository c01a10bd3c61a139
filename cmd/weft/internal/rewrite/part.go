// Package rewrite cuts, freezes and optimises the graph of a model, and writes the result.
package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

// A Part is a GraphDef that computes one signature.
type Part struct {
	Def *tfpb.GraphDef
	// Signature refers to the graph that the part came from.
	Signature *savedmodel.Signature
	// renamed has the inputs that became placeholders of another name.
	renamed map[graph.Tensor]string
}

// Extract returns what s needs of a model. It is frozen if that is asked, and optimised unless passes is nil.
func Extract(ctx context.Context, m *model.Model, s *savedmodel.Signature, freeze bool, passes []string) (p *Part, err error) {
	p = &Part{Signature: s, renamed: map[graph.Tensor]string{}}
	if freeze {
		p.Def, err = savedmodel.Freeze(ctx, m.Session(), s)
	} else {
		err = p.prune(m.Graph())
	}
	if err != nil || passes == nil {
		return p, err
	}
	g, s, err := p.Import(ctx)
	if err != nil {
		return nil, err
	}
	p.Def, err = session.Optimize(ctx, g, SessionSignature(s), passes...)
	return p, err
}

// SessionSignature returns the tensors and targets of s.
func SessionSignature(s *savedmodel.Signature) session.Signature {
	run := session.Signature{Targets: s.Targets}
	for _, p := range s.Inputs {
		run.Feeds = append(run.Feeds, p.Tensor)
	}
	for _, p := range s.Outputs {
		run.Fetches = append(run.Fetches, p.Tensor)
	}
	return run
}

// Name returns the name that a port's tensor has in the part.
func (p *Part) Name(port savedmodel.Port) string {
	if name, ok := p.renamed[port.Tensor]; ok {
		return name + ":0"
	}
	return port.Tensor.Name()
}

// prune keeps the operations and functions that the signature needs, as they are, and makes a placeholder of each input.
func (p *Part) prune(g *graph.Graph) error {
	ops, kept := model.Needed(p.Signature), map[string]bool{}
	for _, op := range ops {
		kept[op.Name()] = true
	}
	p.Def = &tfpb.GraphDef{Versions: g.Versions().Proto()}
	for _, in := range p.Signature.Inputs {
		name := in.Tensor.Op.Name()
		if in.Tensor.Op.Type() == "Placeholder" {
			if !kept[name] {
				ops = append([]*graph.Operation{in.Tensor.Op}, ops...)
			}
			kept[name] = true
			continue
		}
		if in.Tensor.Index > 0 || kept[name] {
			for name = fmt.Sprintf("%s_%d", name, in.Tensor.Index); g.Operation(name) != nil || kept[name]; {
				name += "_"
			}
			p.renamed[in.Tensor] = name
		}
		attrs, err := opdef.Values(map[string]any{"dtype": in.DType, "shape": in.Shape})
		if err != nil {
			return err
		}
		p.Def.Node, kept[name] = append(p.Def.Node, &tfpb.NodeDef{Name: name, Op: "Placeholder", Attr: attrs}), true
	}
	for _, op := range ops {
		n := op.NodeDef()
		for i, in := range op.Inputs() {
			if name, ok := p.renamed[in]; ok {
				n.Input[i] = name
			}
		}
		if slices.ContainsFunc(op.Node().Colocations(), func(name string) bool { return !kept[name] }) {
			delete(n.Attr, graph.ColocationAttr)
		}
		p.Def.Node = append(p.Def.Node, n)
	}
	p.Def.Library = usedFunctions(g.Library(), p.Def.Node)
	return nil
}

// usedFunctions returns the functions that nodes call, directly or not, and their gradients.
func usedFunctions(all *graph.Library, nodes []*tfpb.NodeDef) *tfpb.FunctionDefLibrary {
	used, seen := new(tfpb.FunctionDefLibrary), map[string]bool{}
	nodes = slices.Clone(nodes)
	for i := 0; i < len(nodes); i++ {
		for _, name := range append(model.Callees(nodes[i].GetAttr()), nodes[i].GetOp()) {
			fn := all.Function(name)
			if fn == nil || seen[name] {
				continue
			}
			seen[name], used.Function, nodes = true, append(used.Function, fn), append(nodes, fn.GetNodeDef()...)
			if gradient := all.Gradient(name); gradient != "" {
				used.Gradient = append(used.Gradient, &tfpb.GradientDef{FunctionName: name, GradientFunc: gradient})
				nodes = append(nodes, &tfpb.NodeDef{Op: gradient})
			}
		}
	}
	return used
}

// Import returns the part as a graph, and its signature in that graph.
func (p *Part) Import(ctx context.Context) (*graph.Graph, *savedmodel.Signature, error) {
	g, err := importer.FromGraphDef(ctx, p.Def)
	if err != nil {
		return nil, nil, err
	}
	old := p.Signature
	s := &savedmodel.Signature{
		Key: savedmodel.DefaultSignature, Method: old.Method,
		Inputs: slices.Clone(old.Inputs), Outputs: slices.Clone(old.Outputs),
	}
	for _, ports := range [][]savedmodel.Port{s.Inputs, s.Outputs} {
		for i := range ports {
			if ports[i].Tensor, err = g.Tensor(p.Name(ports[i])); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, target := range old.Targets {
		op, err := g.Find(target.Name())
		if err != nil {
			return nil, nil, err
		}
		s.Targets = append(s.Targets, op)
	}
	return g, s, nil
}

// HasVariables reports whether a GraphDef needs values that it does not hold.
func HasVariables(def *tfpb.GraphDef) bool {
	return slices.ContainsFunc(def.GetNode(), func(n *tfpb.NodeDef) bool { return model.IsVariable(n.GetOp()) })
}

// Save writes the part, which must have no variables, as a SavedModel.
func (p *Part) Save(ctx context.Context, dir string) error {
	if HasVariables(p.Def) {
		return status.Errorf(status.FailedPrecondition, "an optimised SavedModel must be frozen too; add --freeze")
	}
	g, s, err := p.Import(ctx)
	if err != nil {
		return err
	}
	sess, err := session.New(g, session.WithSoftPlacement())
	if err != nil {
		return err
	}
	defer sess.Close()
	return savedmodel.Save(ctx, dir, &savedmodel.Export{Session: sess, Signatures: []*savedmodel.Signature{s}})
}
