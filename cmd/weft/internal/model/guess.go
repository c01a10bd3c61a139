package model

import (
	"context"
	"slices"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// This file infers how a graph that declares no signature is meant to be run.

// guessedKey stands in messages for the key of a signature that the model does not declare.
const guessedKey = "graph"

func isPlaceholder(op *graph.Operation) bool {
	return op.Type() == "Placeholder" || op.Type() == "PlaceholderV2"
}

// IsVariable reports whether operations of the given type hold a variable.
func IsVariable(op string) bool { return op == "VarHandleOp" || op == "VariableV2" || op == "Variable" }

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// isPipelineEnd reports whether op delivers the batches of an input pipeline, which a feed can stand in for.
func isPipelineEnd(op *graph.Operation) bool {
	return hasPrefix(op.Type(), "IteratorGetNext", "QueueDequeue")
}

// isUpkeep reports whether op belongs to training, saving, logging or an input pipeline, and not to inference.
func isUpkeep(op *graph.Operation) bool {
	kind := strings.TrimPrefix(op.Type(), "Resource")
	if hasPrefix(kind, "Assign", "Apply", "SparseApply", "Save", "Restore", "MergeV2Checkpoints", "Iterator",
		"Queue", "VarIsInitialized", "IsVariableInitialized", "InitializeTable", "LookupTableImport", "LookupTableExport") ||
		strings.Contains(kind, "Summary") || strings.Contains(kind, "Dataset") {
		return true
	}
	if target := op.Input(0).DType(); strings.HasPrefix(kind, "Scatter") && (target.IsRef() || target == tensor.Resource) {
		return true
	}
	scopes := strings.Split(op.Name(), "/")
	return slices.ContainsFunc(scopes[:len(scopes)-1], func(scope string) bool {
		scope = strings.TrimRight(scope, "_0123456789")
		return scope == "gradients" || scope == "save" || scope == "Initializer"
	})
}

// A role is what the search for outputs knows of an operation.
type role struct {
	upkeep   bool // it is upkeep, or reads some
	fed      bool // it depends on an input
	computes bool // it is more than a source, or a source passed on
	read     bool // something that is not upkeep reads it
	loops    int  // the loops around its outputs
}

// roles classifies the operations of a graph, in which each comes after its inputs except along a loop's back edge.
func roles(ops []*graph.Operation) []role {
	all := make([]role, len(ops))
	for id, op := range ops {
		r, node := &all[id], op.Node()
		if isPlaceholder(op) || isPipelineEnd(op) || node.Type == "PlaceholderWithDefault" {
			r.fed = true
			continue
		}
		r.upkeep = isUpkeep(op)
		r.computes = len(node.Inputs) > 0 && !hasPrefix(node.Type, "Identity", "ReadVariableOp")
		sources := slices.Clone(node.Control)
		for _, t := range node.Inputs {
			if from := all[t.Op.ID()]; t.Op.ID() < id {
				r.upkeep, r.fed, r.computes = r.upkeep || from.upkeep, r.fed || from.fed, r.computes || from.computes
			}
			sources = append(sources, t.Op)
		}
		for _, from := range sources {
			r.loops = max(r.loops, all[from.ID()].loops)
			all[from.ID()].read = all[from.ID()].read || !r.upkeep && len(node.OutTypes) > 0
		}
		switch strings.TrimPrefix(node.Type, "Ref") {
		case "Enter":
			r.loops++
		case "Exit":
			r.loops--
		case "Switch", "Shape", "Rank", "Size": // These are left over from conditionals and assertions.
			r.computes = false
		}
	}
	return all
}

// guessOutputs returns the ends of the graph without its upkeep. It prefers those that compute something, and of them
// those that depend on an input.
func guessOutputs(ops []*graph.Operation) []savedmodel.Port {
	var fed, computed, others []savedmodel.Port
	for id, r := range roles(ops) {
		if r.upkeep || r.read || r.loops > 0 {
			continue
		}
		for _, t := range ops[id].Outputs() {
			switch {
			case t.DType() == tensor.Variant || t.DType() == tensor.Resource:
			case r.computes && r.fed:
				fed = append(fed, portOf(t))
			case r.computes:
				computed = append(computed, portOf(t))
			default:
				others = append(others, portOf(t))
			}
		}
	}
	if fed != nil {
		return fed
	} else if computed != nil {
		return computed
	}
	return others
}

// guessSignature takes for inputs the placeholders and input pipelines that the likely outputs need.
func guessSignature(g *graph.Graph) *savedmodel.Signature {
	ops := g.Operations()
	s := &savedmodel.Signature{Key: guessedKey, Outputs: guessOutputs(ops)}
	var candidates []savedmodel.Port
	stops := map[graph.Tensor]bool{}
	for _, op := range ops {
		if !isPlaceholder(op) && !isPipelineEnd(op) && op.Type() != "PlaceholderWithDefault" {
			continue
		}
		for _, t := range op.Outputs() {
			p := portOf(t)
			if op.Type() == "PlaceholderWithDefault" {
				p.Default, _ = op.Input(0).Constant() // Without one it is a required input.
			}
			candidates, stops[t] = append(candidates, p), true
		}
	}
	_, reached := walk(s, stops)
	s.Inputs = slices.DeleteFunc(candidates, func(p savedmodel.Port) bool { return !reached[p.Tensor] })
	return s
}

// LikelySpec returns an input's dtype and shape. If the model does not give its rank, the shape is what an operation
// that reads the input usually takes.
func LikelySpec(p savedmodel.Port) tensor.Spec {
	for _, c := range p.Tensor.Consumers() {
		if p.Shape.Rank() >= 0 || c.Index != 0 {
			continue
		}
		switch attrs := c.Op.Attrs(); c.Op.Type() {
		case "Conv2D", "DepthwiseConv2dNative":
			if attrs.String("data_format") == "NHWC" {
				p.Shape = tensor.ShapeOf(-1, -1, -1, c.Op.Input(1).Shape().Dim(2))
			}
		case "MatMul":
			if !attrs.Bool("transpose_a") && !attrs.Bool("transpose_b") {
				p.Shape = tensor.ShapeOf(-1, c.Op.Input(1).Shape().Dim(0))
			}
		case "ParseExample":
			p.Shape = tensor.ShapeOf(-1)
		}
	}
	return p.Spec
}

// Initializers returns the operations that set the variables and tables which s needs, if the model's file has no
// values for them.
func (m *Model) Initializers(s *savedmodel.Signature) []*graph.Operation {
	if m.Format != GraphDefFormat {
		return nil
	}
	needed := Needed(s)
	runs := map[*graph.Operation]bool{}
	for _, op := range needed {
		runs[op] = true
	}
	var found []*graph.Operation
	for _, op := range needed {
		if !IsVariable(op.Type()) && !strings.HasPrefix(op.Type(), "HashTable") {
			continue
		}
		for _, c := range op.Output(0).Consumers() {
			assigns := c.Op.Name() == op.Name()+"/Assign"
			if (assigns || hasPrefix(c.Op.Type(), "InitializeTable", "LookupTableImport")) && !runs[c.Op] {
				found = append(found, c.Op)
			}
		}
	}
	return found
}

// Initialize runs the [Model.Initializers] of s, and returns their number.
func (m *Model) Initialize(ctx context.Context, s *savedmodel.Signature) (int, error) {
	ops := m.Initializers(s)
	if len(ops) == 0 {
		return 0, nil
	}
	_, err := m.Session().Run(ctx, nil, nil, session.Targets(ops...))
	return len(ops), status.Wrapf(err, "initialising the graph's variables")
}
