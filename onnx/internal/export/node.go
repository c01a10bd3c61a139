package export

import (
	"fmt"
	"sync"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// A node is an operation with its inputs in the model.
type node struct {
	*writer
	*ir.Node
	in []value
}

// A rule returns the outputs of a node, or the leading ones that ONNX can compute. It returns nil if it refuses.
type rule func(*node) []value

type table map[string]rule

// add adds the rule for ops that have one output. It returns the zero value if it refuses.
func (t table) add(f func(*node) value, opTypes ...string) {
	for _, opType := range opTypes {
		t[opType] = func(n *node) []value {
			if y := f(n); y.name != "" || y.dense != nil {
				return []value{y}
			}
			return nil
		}
	}
}

// builtin is filled on first use. It is no OnceValue because the rules for control flow refer back to it.
var builtin struct {
	sync.Once
	rules table
}

func rules() table {
	builtin.Do(func() {
		builtin.rules = table{}
		for _, family := range []func(table){addMath, addReductions, addArrays, addSlicing, addLayers, addControl} {
			family(builtin.rules)
		}
	})
	return builtin.rules
}

func (n *node) translate() []value {
	switch f := rules()[n.Op]; {
	case n.Op == ir.Const:
		return []value{constant(n.Value)}
	case n.Op == "Placeholder":
		n.missing[fmt.Sprintf("Placeholder (%q is not among the inputs)", n.Name)] = true
	case n.IsVariable() || n.IsRead():
		n.missing["variables (freeze the graph first)"] = true
	case f == nil:
		n.missing[n.Op] = true
	default:
		outputs := f(n)
		for i := range outputs {
			if !outputs[i].sequence && n.Out[i] != tensor.Variant {
				outputs[i].dtype = n.Out[i]
			}
		}
		return outputs
	}
	return nil
}

// refuse records that this use of the op cannot be exported.
func (n *node) refuse(reason string) value {
	n.missing[fmt.Sprintf("%s (%s)", n.Op, reason)] = true
	return value{}
}

func (n *node) inShape(i int) tensor.Shape { return ir.Resolve(n.In[i]).Shape() }

// rank returns that of input i, and refuses the node if it is not known.
func (n *node) rank(i int) (int, bool) {
	rank := n.inShape(i).Rank()
	if rank < 0 {
		n.refuse("the rank of an input is not known")
	}
	return rank, rank >= 0
}

// ints returns input i, and refuses the node if that is not a constant.
func (n *node) ints(i int) ([]int, bool) {
	values, ok := n.in[i].ints()
	if !ok {
		n.refuse(fmt.Sprintf("input %d is not a constant", i))
	}
	return values, ok
}

// axis is [node.ints] for one integer.
func (n *node) axis(i int) (int, bool) {
	values, ok := n.ints(i)
	if ok && len(values) != 1 {
		n.refuse(fmt.Sprintf("input %d is not one axis", i))
	}
	if len(values) != 1 {
		return 0, false
	}
	return values[0], true
}

// result casts y to the dtype of the node's first output.
func (n *node) result(y value) value { return n.cast(y, n.Out[0]) }

// span returns the integers from one to below another.
func span(from, to int) []int {
	var values []int
	for i := from; i < to; i++ {
		values = append(values, i)
	}
	return values
}
