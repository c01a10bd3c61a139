package grad

import (
	"context"
	"slices"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// partitionedCall makes the function return what its gradient needs. The gradient is built in the caller's graph, so
// sparse ones stay sparse.
func partitionedCall(n *node) {
	f := n.Func("f")
	if n.ownGradient(f) {
		return
	}
	t := n.open(f, values(n.in))
	if t == nil {
		return
	}
	dys, dtypes := n.seeds()
	t.differentiate(dtypes, n.wanted)
	t.split(nil)
	bound, rest := t.bind(slices.Concat(t.Inputs, t.Outputs), unwrap(slices.Concat(n.in, n.out)))
	if len(rest) > 0 {
		f = t.extend("call_forward", nil, rest)
	}
	if !n.adopt(t) {
		return
	}
	if len(rest) > 0 {
		more, _ := specs(rest)
		n.fail(n.forward.SetAttrs(attrs{"f": f, "Tout": slices.Concat(n.Types("Tout"), more)}))
	}
	for i, x := range rest {
		bound[x] = n.forward.Output(len(n.out) + i)
		hint(bound[x], x.Shape())
	}
	n.dxs = t.replay(n.s, bound, dys)
}

func callByName(n *node) {
	if f := (&tfpb.NameAttrList{Name: n.forward.Type(), Attr: n.Attrs}); !n.ownGradient(f) {
		n.recompute(f)
	}
}

// recompute differentiates a call that cannot be given further outputs, by running again what the gradient needs.
func (n *node) recompute(f *tfpb.NameAttrList) {
	t := n.open(f, values(n.in))
	if t == nil {
		return
	}
	dys, dtypes := n.seeds()
	t.differentiate(dtypes, n.wanted)
	readOnly := onlyReads(t.Graph.Library(), f.GetName())
	t.split(func(o *graph.Operation) bool { return readOnly || !o.IsStateful() })
	bound, rest := t.bind(slices.Concat(t.Inputs, t.Outputs), unwrap(slices.Concat(n.in, n.out)))
	if len(rest) > 0 {
		n.unimplemented("the gradient needs the result of stateful %v, which a call by name cannot keep; "+
			"call the function through StatefulPartitionedCall", rest[0].Op)
	}
	if n.adopt(t) {
		n.dxs = t.replay(n.s, bound, dys)
	}
}

// onlyReads reports whether a function, with all that it calls, has no state but variables that it reads.
func onlyReads(lib *graph.Library, name string) bool {
	pure := true
	flood([]string{name}, func(name string) (callees []string) {
		for _, def := range lib.Function(name).GetNodeDef() {
			before := len(callees)
			if lib.Function(def.GetOp()) != nil {
				callees = append(callees, def.GetOp())
			}
			for _, v := range def.GetAttr() {
				for _, f := range append([]*tfpb.NameAttrList{v.GetFunc()}, v.GetList().GetFunc()...) {
					if f != nil {
						callees = append(callees, f.GetName())
					}
				}
			}
			switch def.GetOp() {
			case "ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "Assert":
			default:
				pure = pure && (len(callees) > before || !opdef.Lookup(def.GetOp()).GetIsStateful())
			}
		}
		return callees
	})
	return pure
}

// ownGradient calls the function that the library names as f's gradient, and reports whether there is one.
func (n *node) ownGradient(f *tfpb.NameAttrList) bool {
	if n.forward.Graph().Library().Gradient(f.GetName()) == "" {
		return false
	}
	var dtypes []tensor.DType
	for _, x := range n.in {
		dtypes = append(dtypes, x.valueType())
	}
	n.setFrom(0, len(n.in), n.op("SymbolicGradient", slices.Concat(n.in, n.allDys()), attrs{"f": f, "Tout": dtypes}))
	return true
}

func symbolicGradient(n *node) {
	f, lib := n.Func("f"), n.forward.Graph().Library()
	if name := lib.Gradient(f.GetName()); name != "" {
		if f = (&tfpb.NameAttrList{Name: name, Attr: f.GetAttr()}); !n.ownGradient(f) {
			n.recompute(f)
		}
		return
	}
	t, fn, err := n.pass.derive(lib, f, n.Types("Tin"), n.Types("Tout"))
	if n.fail(err); err == nil && n.adopt(t) {
		n.s.AddFunction(fn)
		n.recompute(funcdef.Ref(fn, nil))
	}
}

// Function returns the function that a SymbolicGradient with the attributes f, Tin and Tout runs, if lib gives f no
// gradient of its own. f is a function of lib, or an op. The result takes f's arguments and then the gradients of its
// results, and returns the gradients of the arguments, which are zeros where there is none.
//
// The library that Function returns is lib with the functions that the result calls.
func Function(ctx context.Context, lib *graph.Library, f *tfpb.NameAttrList, in, out []tensor.DType) (
	*tfpb.FunctionDef, *graph.Library, error,
) {
	if lib == nil {
		lib = new(graph.Library)
	}
	t, fn, err := (&pass{ctx: ctx}).derive(lib, f, in, out)
	if err != nil {
		return nil, nil, status.Wrapf(err, "the gradient of %q", f.GetName())
	}
	return fn, t.Graph.Library(), nil
}

func (p *pass) derive(lib *graph.Library, f *tfpb.NameAttrList, in, out []tensor.DType) (*tape, *tfpb.FunctionDef, error) {
	args := make([]value, len(out))
	for i, dtype := range out {
		args[i].handle = []tensor.Spec{{DType: dtype}} // it tells only if the argument is a variable
	}
	open := p.open
	if lib.Function(f.GetName()) == nil {
		open = p.openOp
	}
	t, err := open(lib, f, args)
	if err != nil {
		return nil, nil, err
	}
	if len(out) != len(t.Inputs) || len(in) != len(t.Inputs)+len(t.Outputs) {
		return nil, nil, invalid("it has %d inputs and %d outputs, but needs %d and %d",
			len(in), len(out), len(t.Inputs)+len(t.Outputs), len(t.Inputs))
	}
	t.differentiate(in[len(out):], slices.Repeat([]bool{true}, len(out)))
	results := densify(t.s, t.dxs)
	for i, x := range t.wrapAll(t.Inputs) {
		switch {
		case out[i] == tensor.Resource: // TensorFlow's old functions declare this, and never read it
			results[i] = x.Tensor
		case results[i].Op == nil:
			results[i] = x.zeros().Tensor
		}
	}
	if err := t.s.Err(); err != nil {
		return nil, nil, err
	}
	fn, err := funcdef.FromGraph(t.Graph, funcdef.Spec{
		Name: "symbolic_gradient", AppendHash: true, Inputs: slices.Concat(t.Inputs, t.dys), Outputs: results,
	})
	return t, fn, err
}

// openOp is [pass.open] for a function that would hold one op.
func (p *pass) openOp(lib *graph.Library, f *tfpb.NameAttrList, _ []value) (*tape, error) {
	def := opdef.Lookup(f.GetName())
	if def == nil {
		return nil, opdef.Unknown(f.GetName(), lib.Names()...)
	}
	values := opdef.WithDefaults(def, f.GetAttr())
	if err := opdef.Validate(def, values); err != nil {
		return nil, err
	}
	dtypes, _, err := opdef.Types(def, values)
	if err != nil {
		return nil, err
	}
	body := &funcdef.Body{Graph: graph.NewWithLibrary(lib)}
	if body.Inputs, err = body.Graph.AddPlaceholders("x", dtypes...); err != nil {
		return nil, err
	}
	spec := graph.OpSpec{Type: def.Name, Name: "f", Input: groupInputs(def, values, body.Inputs), Attrs: attrs{}}
	for name, v := range values {
		spec.Attrs[name] = v
	}
	o, err := body.Graph.AddOperation(spec)
	if err != nil {
		return nil, err
	}
	body.Outputs = o.Outputs()
	return p.newTape(body), nil
}
