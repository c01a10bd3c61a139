package optimize

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/shapeinfer"
)

// A loop's shapes are relaxed for at most maxRounds, and only in loops nested at most maxLoopDepth deep, since each
// round infers the whole body.
const (
	maxRounds    = 4
	maxLoopDepth = 3
)

// inferOp returns what is certain of the outputs of a node without bodies, which may be nothing. The shape functions
// of ops on state and variants repeat declarations that no kernel enforces, so those are not asked.
func inferOp(n *ir.Node) ([]shapeinfer.Fact, error) {
	inputs := make([]shapeinfer.Fact, len(n.In))
	opaque := false
	for i := range n.In {
		in := input(n, i)
		inputs[i] = in.Fact()
		opaque = opaque || isOpaque(in.DType())
	}
	if n.Op == "TensorListStack" {
		if shape, ok := stackedShape(n); ok {
			return []shapeinfer.Fact{{DType: n.Out[0], Shape: shape}}, nil
		}
	}
	switch {
	case isIdentity(n):
		return inputs, nil
	case n.Op == "Switch" || n.Op == "Enter" || n.Op == "Exit":
		return slices.Repeat([]shapeinfer.Fact{shapeFact(n.In[0])}, len(n.Out)), nil
	case overstates(n.Op):
		return nil, nil
	case len(n.In) == 0 || n.IsControlFlow() || opaque && n.Op != "TensorListStack",
		n.IsStateful() && !strings.Contains(n.Op, "Random") && n.Op != "TruncatedNormal" && n.Op != "CheckNumerics":
		return nil, nil
	}
	facts, err := shapeinfer.Infer(&shapeinfer.Node{Attrs: n.Attrs, Op: n.Op, Inputs: inputs, Outputs: n.Out})
	for o := range facts {
		facts[o].Handle = nil
	}
	return facts, err
}

// overstates reports whether an op's shape function, to match TensorFlow's, states more than its kernel ensures.
func overstates(op string) bool {
	return op == "AccumulateNV2" || strings.HasPrefix(op, "Fractional") ||
		strings.HasPrefix(op, "Resize") && strings.HasSuffix(op, "Grad")
}

// inferGraph sets the facts of all nodes from those of the arguments, and changes nothing else.
func inferGraph(g *ir.Graph, depth int) {
	for _, n := range g.Nodes {
		switch {
		case n.Op == ir.Arg || n.Op == ir.Const:
		case n.Bodies != nil:
			inferBodies(n, depth, func(body *ir.Graph) { inferGraph(body, depth+1) })
		default:
			n.Facts, _ = inferOp(n) // These facts may not be final, so an error proves nothing.
		}
	}
}

// inferBodies gives the arguments of n's bodies their facts, visits each body, and gives n the facts of the results.
func inferBodies(n *ir.Node, depth int, visit func(*ir.Graph)) {
	var facts []shapeinfer.Fact
	switch n.Op {
	case ir.While:
		facts = loopFacts(n, depth)
	case ir.For:
	default:
		for i := 1; i < len(n.In); i++ {
			facts = append(facts, shapeFact(input(n, i)))
		}
	}
	n.Facts = nil
	for b, body := range n.Bodies {
		setArgs(body, facts)
		visit(body)
		if n.Op == ir.If || n.Op == ir.Case {
			for o, ret := range body.Rets {
				if b == 0 {
					n.Facts = append(n.Facts, shapeFact(ret))
				}
				n.Facts[o].Shape = n.Facts[o].Shape.Relax(ret.Shape())
			}
		}
	}
	if n.Op == ir.While {
		n.Facts = facts
	}
}

func setArgs(g *ir.Graph, facts []shapeinfer.Fact) {
	for i, arg := range g.Args {
		if arg.Facts = nil; facts != nil {
			arg.Facts = []shapeinfer.Fact{facts[i]}
		}
	}
}

// loopFacts returns what holds for a While's variables in every iteration, or nil.
func loopFacts(n *ir.Node, depth int) []shapeinfer.Fact {
	facts := make([]shapeinfer.Fact, len(n.In))
	for i := range facts {
		facts[i] = shapeFact(input(n, i))
	}
	for round, body := 0, n.Bodies[1]; round < maxRounds && depth < maxLoopDepth; round++ {
		setArgs(body, facts)
		inferGraph(body, depth+1)
		stable := true
		for i, ret := range body.Rets {
			relaxed := facts[i].Shape.Relax(ret.Shape())
			stable, facts[i].Shape = stable && relaxed.Equal(facts[i].Shape), relaxed
		}
		if stable {
			return facts
		}
	}
	return nil
}
