package lower

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/proto/onnxpb"
)

const (
	// maxNodes bounds a model with its functions expanded, and maxOperations the graph that it becomes.
	maxNodes, maxOperations = 1 << 18, 1 << 20
	// maxDepth bounds the nesting of subgraphs and calls.
	maxDepth = 32
)

// latestOpset returns the newest known version of a domain that has supported operators.
func latestOpset(domain string) int {
	if domain == mlDomain {
		return 5
	}
	return 26
}

func canonical(domain string) string {
	if domain == "ai.onnx" {
		return ""
	}
	return domain
}

func qualified(domain, opType string) string {
	if canonical(domain) == "" {
		return opType
	}
	return domain + "." + opType
}

func opsetsOf(imports []*onnxpb.OperatorSetIdProto) map[string]int {
	versions := map[string]int{}
	for _, opset := range imports {
		versions[canonical(opset.GetDomain())] = int(opset.GetVersion())
	}
	return versions
}

type functionID struct{ domain, name, overload string }

type library map[functionID]*onnxpb.FunctionProto

func functionsOf(model *onnxpb.ModelProto) library {
	functions := library{}
	for _, f := range model.Functions {
		functions[functionID{canonical(f.GetDomain()), f.GetName(), f.GetOverload()}] = f
	}
	return functions
}

// calledBy returns the function that n calls, or nil.
func (l library) calledBy(n *onnxpb.NodeProto) *onnxpb.FunctionProto {
	return l[functionID{canonical(n.GetDomain()), n.GetOpType(), n.GetOverload()}]
}

// survey fails if g is too large once its functions are expanded, or uses unsupported operators, which it lists.
func survey(ctx context.Context, g *onnxpb.GraphProto, functions library) {
	s := surveyor{ctx, functions, map[*onnxpb.FunctionProto]int{}, map[string]bool{}}
	s.count(g.Node, 0)
	if len(s.missing) > 0 {
		unimplemented("unsupported ONNX operators: %s", strings.Join(slices.Sorted(maps.Keys(s.missing)), ", "))
	}
}

type surveyor struct {
	ctx       context.Context
	functions library
	sizes     map[*onnxpb.FunctionProto]int // -1 while the function is being counted
	missing   map[string]bool
}

// count returns the number of nodes that nodes expand to.
func (s *surveyor) count(nodes []*onnxpb.NodeProto, depth int) int {
	check(s.ctx.Err())
	checkDepth(depth)
	total := len(nodes)
	for _, n := range nodes {
		total += s.countGraphs(n.GetAttribute(), depth)
		if f := s.functions.calledBy(n); f != nil {
			total += s.countFunction(f, depth)
		} else if !Supported(n.GetDomain(), n.GetOpType()) {
			s.missing[qualified(n.GetDomain(), n.GetOpType())] = true
		}
		if total > maxNodes {
			exhausted("the model has more than %d nodes once its functions are expanded", maxNodes)
		}
	}
	return total
}

func (s *surveyor) countGraphs(attributes []*onnxpb.AttributeProto, depth int) (total int) {
	for _, a := range attributes {
		if g := a.GetG(); g != nil {
			total += s.count(g.Node, depth+1)
		}
	}
	return total
}

func (s *surveyor) countFunction(f *onnxpb.FunctionProto, depth int) int {
	size, seen := s.sizes[f]
	if size < 0 {
		invalid("the function %s calls itself", qualified(f.GetDomain(), f.GetName()))
	}
	if !seen {
		s.sizes[f] = -1
		size = s.count(f.Node, depth+1) + s.countGraphs(f.AttributeProto, depth+1)
		s.sizes[f] = size
	}
	return size
}

func checkDepth(depth int) {
	if depth > maxDepth {
		exhausted("subgraphs and functions are nested more than %d deep", maxDepth)
	}
}
