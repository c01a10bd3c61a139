package grad

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A node is a rule's view of the operation that it differentiates. At least one output has a gradient, and at least one
// input wants one.
type node struct {
	builder
	opdef.Attrs
	pass     *pass
	forward  *graph.Operation
	in, out  []expr
	wanted   []bool
	dys, dxs []Gradient
}

func (n *node) apply() {
	defer func() {
		if r := recover(); r != nil {
			n.fail(status.Errorf(status.Internal, "its gradient panicked: %v", r))
		}
	}()
	if r, err := n.pass.ruleFor(n.forward); err != nil {
		n.fail(err)
	} else {
		r(n)
	}
}

func (n *node) fail(err error) { n.s.Fail(n.forward.Wrap(err)) }

func (n *node) unimplemented(format string, args ...any) {
	n.fail(status.Errorf(status.Unimplemented, format, args...))
}

// check makes sure that the gradient of input i suits it, and gives it the input's static shape.
func (n *node) check(i int) {
	x, dx := n.in[i], n.dxs[i]
	if x.dtype() == tensor.Resource || dx.IsSparse() {
		return
	}
	if dx.Values.DType().Base() != x.dtype() || dx.Values.SetShape(x.Shape()) != nil {
		n.fail(invalid("the gradient %v does not suit input %d, %v", dx.Values, i, x.Tensor))
	}
}

// has reports whether output o has a gradient.
func (n *node) has(o int) bool { return n.dys[o].Exists() }

// dy returns the gradient of output o as a dense tensor, of zeros if there is none.
func (n *node) dy(o int) expr {
	if !n.has(o) {
		return n.out[o].zeros()
	}
	n.dys[o] = Gradient{Values: n.dys[o].Dense(n.s)}
	return n.wrap(n.dys[o].Values)
}

func (n *node) allDys() []expr {
	dys := make([]expr, len(n.out))
	for o := range dys {
		dys[o] = n.dy(o)
	}
	return dys
}

func (n *node) set(i int, dx expr) { n.dxs[i] = Gradient{Values: dx.Tensor} }

// setFrom gives consecutive inputs, starting at first, the consecutive outputs of dx's operation.
func (n *node) setFrom(first, count int, dx expr) {
	for i := range count {
		n.set(first+i, dx.output(dx.Index+i))
	}
}

// want builds the gradient of input i if it is wanted.
func (n *node) want(i int, dx func() expr) {
	if n.wanted[i] {
		n.set(i, dx())
	}
}

// broadcast is want for an op whose inputs broadcast together. dx has the shape of the output.
func (n *node) broadcast(i int, dx func() expr) {
	if n.wanted[i] {
		n.set(i, dx().sumTo(n.in[i], slices.Delete(slices.Clone(n.in), i, i+1)...))
	}
}

// like adds an op that shares attributes with the forward one: all that it declares and its inputs do not settle.
func (n *node) like(opType string, args ...any) expr {
	def, shared := opdef.Lookup(opType), attrs{}
	for _, attr := range def.GetAttr() {
		settles := func(arg *tfpb.OpDef_ArgDef) bool {
			return arg.TypeAttr == attr.Name || arg.NumberAttr == attr.Name || arg.TypeListAttr == attr.Name
		}
		if n.Has(attr.Name) && !slices.ContainsFunc(def.InputArg, settles) {
			shared[attr.Name] = n.Attrs[attr.Name]
		}
	}
	return n.op(opType, append([]any{shared}, args...)...)
}

// through differentiates the op by way of an equivalent formula, which returns its leading outputs.
func (n *node) through(formula func(in []expr) []expr) {
	in := slices.Clone(n.in)
	xs := make([]graph.Tensor, len(in))
	for i := range in {
		if n.wanted[i] {
			in[i] = in[i].op("Identity")
			xs[i] = in[i].Tensor
		}
	}
	if ys := formula(in); n.s.Err() == nil {
		n.dxs = n.pass.backpropagate(n.s, n.dys, unwrap(ys), xs, nil)
	}
}
