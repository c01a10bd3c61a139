package optimize

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels/fused"
	"github.com/weft/weft/tensor"
)

// maxCluster bounds the instructions of one fused node.
const maxCluster = 2048

// A cluster is element-wise nodes that will run as one, in the place of the last.
type cluster struct {
	members []*ir.Node
	// closed is set once a node outside reads a member. Later nodes cannot join, since they may depend on that one.
	closed bool
}

// instruction returns the name of n's op in a fused program, or "".
func (e *editor) instruction(n *ir.Node) string {
	if len(n.Out) != 1 || n.Out[0] != tensor.Float32 || !e.free(n) ||
		slices.ContainsFunc(n.In, func(v ir.Value) bool { return v.DType() != tensor.Float32 }) {
		return ""
	}
	switch {
	case n.Op == "_WeftActivation":
		return n.Attrs.String("activation")
	case n.Op == "LeakyRelu":
		return n.Op
	case isBiasAdd(n) && isPlainBias(n):
		return "AddV2"
	case len(n.In) == 0 || fused.Arity(n.Op) != len(n.In):
		return ""
	}
	// The gradient ops take no operands that merely broadcast, as a fused program would.
	if strings.HasSuffix(n.Op, "Grad") && (!n.In[0].Shape().IsKnown() || !n.In[0].Shape().Equal(n.In[1].Shape())) {
		return ""
	}
	return n.Op
}

// fuseElementwise grows clusters in one forward walk.
func fuseElementwise(e *editor) {
	if e.Flow {
		return
	}
	of := make([]*cluster, len(e.Nodes))
	for _, n := range e.Nodes {
		var own *cluster
		if e.instruction(n) != "" {
			own = &cluster{members: []*ir.Node{n}}
			of[n.ID] = own
		}
		for _, in := range n.In {
			switch c := of[in.Node.ID]; {
			case c == nil || c == own || c.closed:
			case own == nil || len(c.members)+len(own.members) > maxCluster:
				c.closed = true
			default:
				if len(c.members) > len(own.members) {
					c, own = own, c
				}
				for _, member := range c.members {
					of[member.ID] = own
				}
				own.members = append(own.members, c.members...)
			}
		}
	}
	for _, n := range slices.Backward(e.Nodes) {
		if c := of[n.ID]; c != nil && len(c.members) > 1 {
			slices.SortFunc(c.members, func(a, b *ir.Node) int { return a.ID - b.ID })
			e.emitCluster(c.members)
			c.members = nil
		}
	}
}

func (e *editor) emitCluster(members []*ir.Node) {
	last := members[len(members)-1]
	node := &ir.Node{Name: last.Name, Op: "_WeftElementwise", Device: last.Device, Origin: last.Origin}
	number, inside := map[ir.Value]int{}, map[ir.Value]int{}
	for _, n := range members {
		inside[n.Output(0)] = 0
	}
	var constants []float32
	constant := func(value float32) int {
		constants = append(constants, value)
		return -1 - len(constants)
	}
	for _, n := range members {
		for _, in := range n.In {
			if _, ok := inside[in]; ok {
				inside[in]++
			} else if _, ok := number[in]; ok {
				continue
			} else if t := in.Const(); t != nil && t.Rank() == 0 {
				number[in] = constant(tensor.MustData[float32](t)[0])
			} else {
				number[in], node.In = len(node.In), append(node.In, in)
			}
		}
	}
	if len(node.In) == 0 {
		return
	}
	var ops []string
	var args, results []int
	for k, n := range members {
		second := -1
		if n.Op == "LeakyRelu" {
			second = constant(n.Attrs.Float("alpha"))
		} else if len(n.In) == 2 {
			second = number[n.In[1]]
		}
		ops, args = append(ops, e.instruction(n)), append(args, number[n.In[0]], second)
		out := n.Output(0)
		if number[out] = len(node.In) + k; e.useCount(out) > inside[out] {
			e.replace(n, node.Output(len(results)))
			results = append(results, number[out])
			node.Out, node.Facts = append(node.Out, tensor.Float32), append(node.Facts, out.Fact())
		}
	}
	values := map[string]any{"ops": ops, "args": args, "results": results, "M": len(results)}
	if constants != nil {
		values["constants"] = constants
	}
	node.Attrs = withAttrs(nil, values)
	e.insert(last, node)
}
