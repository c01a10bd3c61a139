package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// foldGrowth is how many bytes a folded value may take beyond twice its inputs. A larger one, such as a big Fill, is
// cheaper to compute in each run than to keep.
const foldGrowth = 1 << 20

func foldAll(o *optimizer) {
	for _, g := range append([]*ir.Graph{o.module.Main}, o.module.Functions...) {
		o.foldGraph(g, 0)
	}
}

// A folder walks a graph once, forwards, so that each node sees the final facts of its inputs.
type folder struct {
	*optimizer
	*editor
	depth int
	done  []*ir.Node
}

func (o *optimizer) foldGraph(g *ir.Graph, depth int) {
	f := &folder{optimizer: o, editor: edit(g), depth: depth, done: make([]*ir.Node, 0, len(g.Nodes))}
	for _, n := range g.Nodes {
		f.visit(n, f.free(n))
	}
	g.Nodes = f.done
	g.Prune()
}

func (f *folder) visit(n *ir.Node, free bool) {
	for i := range n.In {
		n.In[i] = input(n, i)
	}
	switch {
	case n.Op == ir.Arg || n.Op == ir.Const || f.ctx.Err() != nil:
	case n.Bodies != nil:
		if free && f.takeBranch(n) {
			break
		}
		if free && !slices.Contains(f.Skip, "sink") {
			n = f.sink(n)
		}
		inferBodies(n, f.depth, func(body *ir.Graph) { f.foldGraph(body, f.depth+1) })
	default:
		var err error
		if n.Facts, err = inferOp(n); err != nil {
			n.Keep = true
		} else if free && !n.IsStateful() && !n.IsControlFlow() && !f.fold(n) {
			f.simplify(n)
		}
	}
	f.done = append(f.done, n)
}

// emit adds a node that the node being visited will read.
func (f *folder) emit(n *ir.Node) ir.Value {
	f.done = append(f.done, n)
	return n.Output(0)
}

// takeBranch replaces an If or Case whose selector is constant with the nodes of its branch.
func (f *folder) takeBranch(n *ir.Node) bool {
	if n.Op != ir.If && n.Op != ir.Case || f.Flow {
		return false
	}
	selector, branch := n.In[0].Const(), len(n.Bodies)-1
	switch {
	case selector == nil || selector.Rank() != 0:
		return false
	case n.Op == ir.Case:
		if i := int(tensor.MustData[int32](selector)[0]); i >= 0 && i < branch {
			branch = i
		}
	case selector.DType() != tensor.Bool:
		return false
	case tensor.MustData[bool](selector)[0]:
		branch = 0
	}
	body := n.Bodies[branch]
	if body.Flow {
		return false
	}
	for i, arg := range body.Args {
		arg.Forward = []ir.Value{n.In[i+1]}
	}
	for _, inner := range body.Nodes {
		if inner.Op != ir.Arg {
			f.visit(inner, !inner.Keep)
		}
	}
	n.Forward, n.Bodies = append([]ir.Value{}, body.Rets...), nil
	return true
}

// fold replaces n with constants if its outputs are known or its inputs are constants.
func (f *folder) fold(n *ir.Node) bool {
	if len(n.In) == 0 || len(n.Out) == 0 {
		return false
	}
	constant := !slices.ContainsFunc(n.In, func(v ir.Value) bool { return v.Const() == nil })
	var values []*tensor.Dense
	for _, fact := range n.Facts {
		values = append(values, fact.Value)
	}
	// In dataflow, a value that is known may still be dead, or belong to a loop.
	if len(values) == 0 || slices.Contains(values, nil) || f.Flow && !constant {
		if !constant {
			return false
		}
		if values = f.evaluate(n); values == nil {
			return false
		}
	}
	f.releaseInputs(n)
	if len(values) == 1 {
		n.SetConst(values[0])
		return true
	}
	for _, value := range values {
		n.Forward = append(n.Forward, f.emit(newConst(n.Name, value)))
	}
	return true
}

// releaseInputs lets go of the constants that only n read, so that folding a chain does not hold all its links at once.
func (f *folder) releaseInputs(n *ir.Node) {
	for _, in := range n.In {
		c := in.Node
		if c.ID >= 0 && c.ID < len(f.Nodes) && f.Nodes[c.ID] == c && f.is(c, ir.Const) && f.soleUser(in) == n {
			c.Value, c.Facts = nil, nil
		}
	}
}

// evaluate runs the kernel of a node whose inputs are constants. It returns nil if that fails, and the run then
// reports why.
func (f *folder) evaluate(n *ir.Node) []*tensor.Dense {
	def, ok := kernels.Find(n.Op, kernel.CPU, n.Attrs)
	if !ok || def.Flags != 0 || slices.ContainsFunc(n.Out, isOpaque) {
		return nil
	}
	limit, ins := foldGrowth, make([]*tensor.Dense, len(n.In))
	for i, in := range n.In {
		ins[i] = in.Const()
		limit += 2 * ins[i].Len() * ins[i].DType().Size()
	}
	for _, fact := range n.Facts {
		if fact.Shape.Len() > limit/max(fact.DType.Size(), 1) {
			return nil
		}
	}
	run, err := def.New(&kernel.Node{Attrs: n.Attrs, Name: n.Name, Op: n.Op, Inputs: n.InTypes(), Outputs: n.Out})
	if err != nil {
		return nil
	}
	values, err := table.NewSub(run, n.Out...).Eval(f.ctx, 4*limit, ins...)
	if err != nil || slices.Contains(values, nil) {
		return nil
	}
	for o, value := range values {
		if !kernel.IsConstant(value) { // A view of a constant has a stable address already.
			values[o] = intern(value)
		}
	}
	return values
}

// isOpaque reports whether later passes would lose sight of what a constant of this dtype holds.
func isOpaque(dtype tensor.DType) bool { return !dtype.IsPlain() && dtype != tensor.String }
