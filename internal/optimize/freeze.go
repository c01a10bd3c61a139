package optimize

import (
	"cmp"
	"strings"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// freeze replaces the reads of variables that the module cannot write with their present values. Whoever supplies the
// values watches for writes from elsewhere. A run that blocks is waiting for such writes, so it freezes nothing.
func freeze(o *optimizer) {
	if o.Variable == nil || o.module.Main.Blocking {
		return
	}
	written, ok := writtenVariables(o.module)
	if !ok {
		return
	}
	values := map[invoke.Name]*tensor.Dense{}
	for g := range o.module.Graphs() {
		e := edit(g)
		for _, n := range g.Nodes {
			if !isRead(n) || !n.In[0].Node.IsVariable() || len(n.In[0].Node.Control) > 0 {
				continue
			}
			name := variableName(n.In[0].Node)
			value, known := values[name]
			if !known && !written[name] {
				value = o.Variable(name)
				values[name] = value
			}
			// A loop may be polling a flag that another run sets. Weights are not flags.
			polled := g != o.module.Main || g.Flow
			if value != nil && value.DType() == n.Out[0] && (!polled || value.DType().IsFloat() && value.Len() > 1) {
				e.substitute(n, value)
			}
		}
		e.finish()
	}
}

func isRead(n *ir.Node) bool { return n.IsRead() && n.Attrs.Int("batch_dims") == 0 }

func variableName(n *ir.Node) invoke.Name {
	return invoke.NameOf(n.Attrs.String("container"), cmp.Or(n.Attrs.String("shared_name"), n.Name))
}

// writtenVariables returns the variables whose handles go anywhere but to a read. It fails if the module may write to
// a variable whose handle comes from somewhere else.
func writtenVariables(m *ir.Module) (map[invoke.Name]bool, bool) {
	written := map[invoke.Name]bool{}
	for g := range m.Graphs() {
		for _, n := range g.Nodes {
			if isRead(n) || n.Op == "VariableShape" || n.Op == "VarIsInitializedOp" {
				continue
			}
			for _, in := range n.In {
				if in.Node.IsVariable() {
					written[variableName(in.Node)] = true
				} else if in.DType() == tensor.Resource && mayWriteVariable(n) {
					return nil, false
				}
			}
		}
		for _, ret := range g.Rets {
			if ret.Node.IsVariable() {
				written[variableName(ret.Node)] = true
			}
		}
	}
	return written, true
}

func mayWriteVariable(n *ir.Node) bool {
	return strings.HasPrefix(n.Op, "Assign") || strings.HasPrefix(n.Op, "Resource") || n.Op == "DestroyResourceOp"
}

// substitute makes a read use value in place of its variable.
func (e *editor) substitute(n *ir.Node, value *tensor.Dense) {
	e.dirty = true
	if len(n.In) == 1 {
		n.SetConst(value)
		n.Keep = n.Keep && e.Flow // It can no longer fail, but in dataflow what it waits for must still run.
		return
	}
	if e.Flow { // The constant would have to enter the gather's frame.
		return
	}
	in := []ir.Value{e.insert(n, newConst(n.Name, value)).Output(0), n.In[1]}
	op, attrs := "GatherNd", withAttrs(nil, map[string]any{"Tparams": n.Out[0], "Tindices": n.In[1].DType()})
	if n.Op == "ResourceGather" {
		op, attrs = "GatherV2", withAttrs(attrs, map[string]any{"Taxis": tensor.Int32})
		in = append(in, e.constant(n, tensor.Scalar[int32](0)))
	}
	gather := newNode(n, op, attrs, n.Out[0], in...)
	gather.Keep, gather.ID = n.Keep, n.ID
	*n = *gather
}
