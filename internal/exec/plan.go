package exec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A plan is a compiled graph. It is immutable, and shared by concurrent runs.
type plan struct {
	// One of the two is set.
	linear *linearPlan
	flow   *flowPlan
}

// A frame is the state of one execution of a plan. The caller fills the arguments, runs it, takes references to the
// results, and clears it.
type frame interface {
	args() []*tensor.Dense
	results() []*tensor.Dense
	run(r *runner) error
	// clear empties the results or, after an error, everything.
	clear(failed bool)
}

func (p *plan) newFrame() frame {
	if p.flow != nil {
		return newFlowFrame(p.flow)
	}
	return newLinearFrame(p.linear)
}

// A step is a node with its kernel.
type step struct {
	run   kernel.Func
	info  invoke.Info
	used  []int // the outputs that the kernel must set
	label ir.Label
	attrs opdef.Attrs // for observers
}

// A compiler turns the graphs of one module into plans.
type compiler struct {
	engine  *Engine
	shared  map[*ir.Graph]*plan
	missing map[string]ir.Label // by op and dtypes
	invalid bool                // whether all that is missing is dtypes of ops that have kernels
}

func compileModule(e *Engine, m *ir.Module) (*plan, error) {
	c := &compiler{engine: e, shared: map[*ir.Graph]*plan{}, missing: map[string]ir.Label{}, invalid: true}
	for _, g := range m.Functions {
		c.shared[g] = new(plan)
	}
	main, err := c.compile(m.Main)
	for _, g := range m.Functions {
		p, problem := c.compile(g)
		if err = cmp.Or(err, problem); err == nil {
			*c.shared[g] = *p
		}
	}
	if len(c.missing) > 0 {
		return nil, c.errMissing()
	}
	return main, err
}

// compile goes on after a kernel's constructor fails, so that every missing op is found.
func (c *compiler) compile(g *ir.Graph) (*plan, error) {
	unused := make([][]bool, len(g.Nodes))
	for i, n := range g.Nodes {
		unused[i] = slices.Repeat([]bool{true}, len(n.Out))
	}
	for _, n := range g.Nodes {
		for _, in := range n.In {
			unused[in.Node.ID][in.Index] = false
		}
	}
	for _, ret := range g.Rets {
		unused[ret.Node.ID][ret.Index] = false
	}
	var first error
	steps := make([]step, len(g.Nodes))
	for i, n := range g.Nodes {
		s := &steps[i]
		s.label, s.attrs, s.info.Outputs = n.Label(), n.Attrs, n.Out
		for o, skip := range unused[i] {
			if !skip {
				s.used = append(s.used, o)
			}
		}
		var err error
		if s.run, err = c.kernelFor(n, unused[i]); err != nil && first == nil {
			first = s.label.Wrap(err)
		}
		if c.engine.options.Poison && s.run != nil {
			s.run = checked(s.run, n.Facts, unused[i])
		}
	}
	if first != nil {
		return nil, first
	}
	if g.Flow {
		flow, err := newFlowPlan(g, steps)
		return &plan{flow: flow}, err
	}
	return &plan{linear: newLinearPlan(g, steps)}, nil
}

// checked makes a kernel fail if its outputs contradict what the optimiser relied on.
func checked(f kernel.Func, facts []shapeinfer.Fact, unused []bool) kernel.Func {
	return func(c *kernel.Call) error {
		if err := f(c); err != nil {
			return err
		}
		for o, fact := range facts {
			if out := table.State(c).Outs[o]; !unused[o] && invoke.IsSet(out) && !fact.Shape.Accepts(out.Dims()) {
				return status.Errorf(status.Internal, "output %d has shape %v, not the inferred %v",
					o, out.Shape(), fact.Shape)
			}
		}
		return nil
	}
}

// kernelFor returns nil for the nodes that an executor handles itself.
func (c *compiler) kernelFor(n *ir.Node, unused []bool) (f kernel.Func, err error) {
	if n.Op == ir.Arg || n.Op == ir.Const || n.IsControlFlow() {
		return nil, nil
	}
	if n.Bodies != nil || n.Callee != nil {
		return c.callKernel(n)
	}
	if f := intrinsic(n); f != nil {
		return f, nil
	}
	def, ok := n.Kernel()
	if !ok {
		c.noteMissing(n)
		return nil, nil
	}
	defer func() {
		if value := recover(); value != nil {
			err = invoke.Recovered(value)
		}
	}()
	return def.New(&kernel.Node{
		Attrs: n.Attrs, Name: n.Name, Op: n.Op, Device: n.Device,
		Inputs: n.InTypes(), Outputs: n.Out, Unused: unused, Store: c.engine.options.State,
	})
}

func (c *compiler) noteMissing(n *ir.Node) {
	what := n.Op
	if kernels.Has(n.Op) {
		var types []string
		for _, attr := range n.Def.GetAttr() {
			if attr.GetType() == "type" {
				types = append(types, attr.GetName()+"="+n.Attrs.Type(attr.GetName()).String())
			}
		}
		what += " with " + strings.Join(types, " ")
	} else {
		c.invalid = false
	}
	if _, ok := c.missing[what]; !ok {
		c.missing[what] = n.Label()
	}
}

func (c *compiler) errMissing() error {
	var list []string
	for _, what := range slices.Sorted(maps.Keys(c.missing)) {
		list = append(list, what+` (at "`+c.missing[what].Name+`")`)
	}
	code := status.Unimplemented
	if c.invalid {
		code = status.InvalidArgument
	}
	return status.Errorf(code, "the run needs ops that have no kernel: %s", strings.Join(list, ", "))
}
