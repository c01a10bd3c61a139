package export

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/shapes"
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

// widened makes a rule for arithmetic compute narrow integers as int32. ONNX defines few operators for them.
func widened(f func(*node) value) func(*node) value {
	return func(n *node) value {
		for i, x := range n.in {
			if x.dtype.IsInteger() && x.dtype.Size() < 4 {
				n.in[i] = n.cast(x, tensor.Int32)
			}
		}
		y := f(n)
		if y.dtype == tensor.Int32 && n.Out[0].IsInteger() {
			return n.result(y)
		}
		return y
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
	case n.obstacle() != "":
		n.refuse(n.obstacle())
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

// obstacle returns what rules out an op that has a rule, or "".
func (n *node) obstacle() string {
	dtypes := append(n.InTypes(), n.Out...)
	switch foreign := slices.IndexFunc(dtypes, isForeign); {
	case foreign >= 0:
		return "of " + dtypes[foreign].String()
	case slices.Contains(dtypes, tensor.String) && slices.Contains([]string{"Add", "Equal", "NotEqual"}, n.Op):
		return "of string"
	case dtypes[len(dtypes)-1].IsInteger() && (strings.HasPrefix(n.Op, "Conv") || strings.HasPrefix(n.Op, "MaxPool")):
		return "of integers"
	case slices.Contains(dtypes, tensor.Variant) && n.Bodies == nil && !strings.Contains(n.Op, "TensorList"):
		return "of variant"
	case n.Attrs.Bool("resize_if_index_out_of_bounds"):
		return "the list grows"
	case n.Attrs.String("bad_indices_policy") == "IGNORE":
		return "bad indices are ignored"
	case n.Attrs.Bool("Truncate"):
		return "truncating"
	case n.Attrs.Has("incompatible_shape_error") && !n.Attrs.Bool("incompatible_shape_error") && !n.broadcasts():
		return "shapes need not broadcast"
	}
	return ""
}

// broadcasts reports whether the two inputs are sure to broadcast together.
func (n *node) broadcasts() bool {
	a, b := n.inShape(0), n.inShape(1)
	_, err := shapes.Broadcast(nil, a.Dims(), b.Dims())
	return a.Len() == 1 || b.Len() == 1 || a.IsKnown() && b.IsKnown() && err == nil
}

// isForeign reports whether ONNX's operators do not compute with a dtype.
func isForeign(dtype tensor.DType) bool {
	narrow := dtype != dtype.Storage() && dtype != tensor.Variant
	return narrow || dtype.IsComplex() || dtype == tensor.BFloat16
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
