package op

import (
	"slices"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// Body builds a function or the body of a loop from its arguments, in the scope that it is given, and returns its
// results. It is called once. Every stateful operation that it adds runs, whether or not a result depends on it.
type Body func(s *Scope, args []graph.Tensor) []graph.Tensor

// Function builds a function, adds it to s's graph and returns it. Unlike the closures of [If] and [While], body
// cannot use tensors from outside. If there is an error, the result has nothing but the right number of outputs.
func Function(s *Scope, name string, args []tensor.Spec, body Body) *tfpb.FunctionDef {
	f := newFunction(s)
	for _, arg := range args {
		f.addArg("arg", arg, nil)
	}
	f.run(body)
	if len(f.captured) > 0 {
		s.failAt("Function", invalid("%s is from outside the function; make it an argument", f.captured[0].Name()))
	}
	if len(f.waits) > 0 {
		s.failAt("Function", invalid("the control dependency %v is from outside the function", f.waits[0]))
	}
	if fn := f.finish(funcdef.Spec{Name: name}); fn != nil {
		return fn
	}
	return &tfpb.FunctionDef{Signature: &tfpb.OpDef{OutputArg: make([]*tfpb.OpDef_ArgDef, len(f.results))}}
}

// Call calls a function by name, having added it to s's graph if it is not there. The attributes of its signature must
// follow from the arguments or have defaults; [Scope.AddOperation] can set others.
func Call(s *Scope, fn *tfpb.FunctionDef, args ...graph.Input) []graph.Tensor {
	if s.Err() == nil && s.graph.Function(fn.GetSignature().GetName()) != fn {
		s.failAt("Call", s.addFunction(fn))
	}
	op := s.AddOperation(graph.OpSpec{Type: fn.GetSignature().GetName(), Input: args})
	if op == nil {
		return make([]graph.Tensor, len(fn.GetSignature().GetOutputArg()))
	}
	return op.Outputs()
}

// AddFunction adds a copy of fn to s's graph and, inside a closure, to the graphs around it, for attributes to name.
func (s *Scope) AddFunction(fn *tfpb.FunctionDef) {
	if s.Err() == nil {
		s.failAt("AddFunction", s.addFunction(fn))
	}
}

// addFunction adds fn to the graph, and to those of the functions around it.
func (t *target) addFunction(fn *tfpb.FunctionDef) error {
	for ; t != nil; t = t.outer {
		if err := t.graph.AddFunction(fn, nil); err != nil {
			return err
		}
	}
	return nil
}

// function is the region of a function's body, which is a graph of its own. A tensor from outside becomes a further
// argument.
type function struct {
	caller, inside *Scope
	args, results  []graph.Tensor
	captured       []graph.Tensor // from outside, in the order of first use
	standIns       map[graph.Tensor]graph.Tensor
	waits          []*graph.Operation // outside, for the call to wait for
	stateful       []*graph.Operation
}

func newFunction(caller *Scope) *function {
	f := &function{caller: caller, standIns: map[graph.Tensor]graph.Tensor{}}
	body := newTarget(graph.NewWithLibrary(caller.graph.Library()), caller.target)
	f.inside = &Scope{first: caller.first, target: body, region: f, switchMerge: caller.switchMerge}
	return f
}

func (f *function) placeholder(name string, spec tensor.Spec, handle []tensor.Spec) graph.Tensor {
	t := Placeholder(f.inside.WithName(name), spec.DType.Base(), PlaceholderShape(spec.Shape))
	if t.Op != nil && len(handle) > 0 {
		f.inside.Fail(t.SetHandle(handle))
	}
	return t
}

func (f *function) addArg(name string, spec tensor.Spec, handle []tensor.Spec) {
	f.args = append(f.args, f.placeholder(name, spec, handle))
}

func (f *function) capture(t graph.Tensor) graph.Tensor {
	if t.Op.Graph() == f.inside.graph {
		return t
	}
	if _, ok := f.standIns[t]; !ok {
		f.standIns[t] = f.placeholder("captured", tensor.Spec{DType: t.DType(), Shape: t.Shape()}, t.Handle())
		f.captured = append(f.captured, t)
	}
	return f.standIns[t]
}

func (f *function) captureControl(op *graph.Operation) *graph.Operation {
	if op.Graph() == f.inside.graph {
		return op
	}
	f.waits = append(f.waits, op)
	return nil
}

func (f *function) pivot([]graph.Tensor) *graph.Operation { return nil }

func (f *function) adopt(op *graph.Operation) {
	if hasEffects(op) {
		f.stateful = append(f.stateful, op)
	}
}

func hasEffects(op *graph.Operation) bool {
	return op.IsStateful() || slices.ContainsFunc(op.Node().InTypes, tensor.DType.IsRef)
}

// run builds the body. Each result passes through an Identity, so that it is a tensor of the body and no reference.
func (f *function) run(body Body) {
	f.results = identities(f.inside, body(f.inside, slices.Clone(f.args)))
}

// finish adds the function to the caller's graph. Its arguments are f.args and then the stand-ins of captured.
func (f *function) finish(spec funcdef.Spec, captured ...graph.Tensor) *tfpb.FunctionDef {
	spec.Inputs = slices.Concat(f.args, captureAll(f, captured...))
	spec.Outputs, spec.ControlOutputs = f.results, f.stateful
	if f.inside.Err() != nil {
		return nil
	}
	fn, err := funcdef.FromGraph(f.inside.graph, spec)
	if err == nil {
		err = f.caller.addFunction(fn)
	}
	if err != nil {
		f.caller.failAt(spec.Name, err)
		return nil
	}
	return fn
}

// callees are the functions of one control-flow operation, which all take the tensors that any of them uses.
type callees []*function

// outside returns what the operation must be given, and what it must wait for.
func (fs callees) outside() (captured []graph.Tensor, waits []*graph.Operation) {
	seen := map[graph.Tensor]bool{}
	for _, f := range fs {
		waits = append(waits, f.waits...)
		for _, t := range f.captured {
			if !seen[t] {
				seen[t], captured = true, append(captured, t)
			}
		}
	}
	return captured, waits
}

// opType returns the stateless form of an op if no function has effects, so that an unused call need not run.
func (fs callees) opType(name string) string {
	if slices.ContainsFunc(fs, func(f *function) bool { return len(f.stateful) > 0 }) {
		return name
	}
	return "Stateless" + name
}

// ref is finish for a function that has no name of its own.
func (f *function) ref(role string, captured []graph.Tensor) *tfpb.NameAttrList {
	return funcdef.Ref(f.finish(funcdef.Spec{Name: role, AppendHash: true}, captured...), nil)
}
