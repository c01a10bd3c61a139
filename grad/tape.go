package grad

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	// maxDepth bounds the nesting of functions, and so ends recursion.
	maxDepth = 64
	// maxSpent bounds the operations of all bodies together, each counted for every call.
	maxSpent = 1 << 18
	// callCost is what opening a function counts as, in operations.
	callCost = 64
)

// A tape is a function's body as a graph of its own, with its gradient added to that graph. The backward part is then
// replayed where the function is called, on values that the forward part saves.
type tape struct {
	*funcdef.Body
	builder
	pass *pass
	mark int // the number of operations in the function itself

	dys []graph.Tensor // placeholders, for the results that have a gradient
	dxs []Gradient

	steps []*graph.Operation // what a replay runs, in order
	saved []graph.Tensor     // the forward tensors that the steps read, arguments included
	// detours holds what the steps read in place of saved tensors that may be dead.
	detours bindings
}

// value describes an argument.
type value struct {
	shape  tensor.Shape
	handle []tensor.Spec
}

func values(args []expr) []value {
	all := make([]value, len(args))
	for i, x := range args {
		all[i] = value{x.Shape(), x.Handle()}
	}
	return all
}

// open returns the tape of a function, with nothing differentiated yet.
func (p *pass) open(lib *graph.Library, f *tfpb.NameAttrList, args []value) (*tape, error) {
	fn := lib.Function(f.GetName())
	if fn == nil {
		return nil, status.Errorf(status.NotFound, "the graph has no function %q", f.GetName())
	}
	if err := p.ctx.Err(); err != nil {
		return nil, status.Convert(err)
	}
	if p.depth >= maxDepth {
		return nil, invalid("function %q is recursive, or nested more than %d deep", f.GetName(), maxDepth)
	}
	if p.spent += len(fn.NodeDef) + callCost; p.spent > maxSpent {
		return nil, status.Errorf(status.ResourceExhausted, "the calls to differentiate hold over %d operations", maxSpent)
	}
	body, err := funcdef.ToGraph(specialize(fn, args), f.GetAttr(), lib)
	if err != nil {
		return nil, err
	}
	return p.newTape(body), nil
}

func (p *pass) newTape(body *funcdef.Body) *tape {
	s := op.NewScopeWithGraph(body.Graph).SubScope("gradients")
	return &tape{Body: body, builder: builder{s}, pass: p, mark: body.Graph.NumOperations(), detours: bindings{}}
}

// specialize returns fn with what is known of its arguments, since some rules need ranks and all gain from shapes.
func specialize(fn *tfpb.FunctionDef, args []value) *tfpb.FunctionDef {
	declared := fn.GetSignature().GetInputArg()
	if len(declared) != len(args) || slices.ContainsFunc(declared, opdef.IsList) {
		return fn
	}
	fn = proto.CloneOf(fn)
	if fn.ArgAttr == nil {
		fn.ArgAttr = map[uint32]*tfpb.FunctionDef_ArgAttrs{}
	}
	for i, arg := range args {
		if shapes, err := opdef.Value([]tensor.Shape{arg.shape}); err == nil && arg.shape.Rank() >= 0 {
			fn.ArgAttr[uint32(i)] = &tfpb.FunctionDef_ArgAttrs{Attr: opdef.Attrs{"_output_shapes": shapes}}
		}
		if def := fn.Signature.InputArg[i]; def.Type == tfpb.DataType(tensor.Resource) && len(arg.handle) == 1 {
			def.HandleData = []*tfpb.ResourceHandleProto_DtypeAndShape{
				{Dtype: tfpb.DataType(arg.handle[0].DType), Shape: arg.handle[0].Shape.Proto()},
			}
		}
	}
	return fn
}

// open returns the tape of a function that takes args and returns the node's outputs, or nil if there is an error.
func (n *node) open(f *tfpb.NameAttrList, args []value) *tape {
	t, err := n.pass.open(n.forward.Graph().Library(), f, args)
	if err == nil && (len(t.Inputs) != len(args) || len(t.Outputs) != len(n.out)) {
		err = invalid("function %q has %d arguments and %d results, but needs %d and %d",
			f.GetName(), len(t.Inputs), len(t.Outputs), len(args), len(n.out))
	}
	if err != nil {
		n.fail(err)
		return nil
	}
	return t
}

func (t *tape) placeholder(dtype tensor.DType, shape tensor.Shape) expr {
	return t.op("Placeholder", attrs{"dtype": dtype, "shape": shape})
}

// differentiate adds the gradients of the wanted arguments. seeds holds the dtype of each result's gradient, or
// tensor.Invalid if it has none.
func (t *tape) differentiate(seeds []tensor.DType, wanted []bool) {
	t.dys = make([]graph.Tensor, len(t.Outputs))
	for o, y := range t.Outputs {
		if seeds[o] != tensor.Invalid {
			t.dys[o] = t.placeholder(seeds[o], t.wrap(y).valueShape()).Tensor
		}
	}
	t.pass.depth++
	t.dxs = t.pass.backpropagate(t.s, gradients(t.dys), t.Outputs, masked(t.Inputs, wanted), nil)
	t.pass.depth--
}

// masked returns tensors with the zero Tensor wherever keep is false.
func masked(tensors []graph.Tensor, keep []bool) []graph.Tensor {
	kept := make([]graph.Tensor, len(tensors))
	for i, t := range tensors {
		if keep[i] {
			kept[i] = t
		}
	}
	return kept
}

// seeds returns the node's dense gradients, of which some are zero Tensors, and their dtypes.
func (n *node) seeds() (dys []graph.Tensor, dtypes []tensor.DType) {
	dys = densify(n.s, n.dys)
	for _, dy := range dys {
		dtypes = append(dtypes, dy.DType().Base())
	}
	return dys, dtypes
}

// own returns the function's operations, with those that editing them has made them depend on.
func (t *tape) own(more ...graph.Tensor) map[*graph.Operation]bool {
	return ancestors(append(t.Graph.Operations()[:t.mark:t.mark], operations(more)...))
}

// A splitter decides what a replay runs and what the forward part saves.
type splitter struct {
	*tape
	recompute func(*graph.Operation) bool
	own       map[*graph.Operation]bool
	given     map[*graph.Operation]bool // never replayed
	known     map[graph.Tensor]bool     // saved already, or the gradient of a result
	guards    map[graph.Tensor]*guard
}

// split fills in steps and saved. The forward operations that recompute accepts run again; it may be nil.
func (t *tape) split(recompute func(*graph.Operation) bool) {
	sp := splitter{
		tape: t, recompute: recompute, own: t.own(),
		given: setOf(operations(slices.Concat(t.Inputs, t.dys))), known: setOf(t.dys),
	}
	var err error
	// Saving what may be dead takes a detour, so a body with a Switch saves only what it must.
	forward := t.Graph.Operations()[:t.mark]
	if slices.ContainsFunc(forward, func(o *graph.Operation) bool { return is(o, "Switch") }) {
		sp.guards, err = guardsOf(forward)
		if t.s.Fail(err); recompute == nil {
			sp.recompute = func(o *graph.Operation) bool { return !o.IsStateful() && !endsLoop(o) }
		}
	}
	var results []graph.Tensor
	for _, dx := range t.dxs {
		results = append(results, dx.Values, dx.Indices, dx.Shape)
	}
	t.steps, err = postorder(sp.needs(results), func(o *graph.Operation) []*graph.Operation {
		control := slices.DeleteFunc(o.ControlInputs(), func(c *graph.Operation) bool {
			return !sp.replays(c) || sp.own[c] && c.IsStateful()
		})
		return append(sp.needs(o.Node().Inputs), control...)
	})
	t.s.Fail(err)
}

func (sp *splitter) replays(o *graph.Operation) bool {
	switch {
	case sp.given[o]:
		return false
	case sp.own[o]:
		return o.Type() == "Const" || sp.recompute != nil && sp.recompute(o)
	}
	// It is cheaper to save the size of a tensor than the tensor.
	return sp.recompute != nil || !measures(o.Type()) || !sp.own[o.Input(0).Op]
}

// needs returns the steps that compute some of tensors, and saves the others.
func (sp *splitter) needs(tensors []graph.Tensor) (ops []*graph.Operation) {
	for _, x := range tensors {
		if g := sp.guards[x]; g != nil && !sp.replays(x.Op) {
			if _, done := sp.detours[x]; !done {
				outside, inside := g.escape(sp.wrap(x))
				sp.given[outside.Op], sp.detours[x] = true, inside.Tensor
			}
			x = sp.detours[x]
		}
		switch {
		case x.Op == nil:
		case sp.replays(x.Op):
			ops = append(ops, x.Op)
		case !sp.known[x]:
			sp.known[x], sp.saved = true, append(sp.saved, x)
		}
	}
	return ops
}

func measures(opType string) bool {
	switch opType {
	case "Shape", "Size", "Rank", "TensorListLength", "TensorListElementShape":
		return true
	}
	return false
}

// source looks through Identity.
func source(x graph.Tensor) graph.Tensor {
	for x.Op.Type() == "Identity" {
		x = x.Op.Input(0)
	}
	return x
}

// bindings gives tensors of a tape their values in a replay.
type bindings map[graph.Tensor]graph.Tensor

// bind returns the bindings of those saved tensors that are one of from, which have the values in to, and the others.
func (t *tape) bind(from, to []graph.Tensor) (bound bindings, rest []graph.Tensor) {
	known := bindings{}
	for i, x := range slices.Backward(from) {
		if x.Op != nil {
			known[source(x)] = to[i]
		}
	}
	bound = bindings{}
	for _, x := range t.saved {
		if value, ok := known[source(x)]; ok {
			bound[x] = value
		} else {
			rest = append(rest, x)
		}
	}
	return bound, rest
}

// replay copies the steps into s, and returns the gradients of the arguments.
func (t *tape) replay(s *op.Scope, bound bindings, dys []graph.Tensor) []Gradient {
	dxs := make([]Gradient, len(t.dxs))
	for o, placeholder := range t.dys {
		if placeholder.Op != nil {
			bound[placeholder] = dys[o]
		}
	}
	copies := map[*graph.Operation]*graph.Operation{}
	find := func(x graph.Tensor) graph.Tensor {
		if detour, ok := t.detours[x]; ok {
			x = detour
		}
		if copied := copies[x.Op]; copied != nil {
			return copied.Output(x.Index)
		}
		return bound[x]
	}
	for _, o := range t.steps {
		state := o.Node()
		spec := graph.OpSpec{Type: state.Type, Attrs: attrs{}, Device: state.Device}
		inputs := make([]graph.Tensor, len(state.Inputs))
		for i, x := range state.Inputs {
			inputs[i] = find(x)
		}
		spec.Input = groupInputs(state.Def, state.Attrs, inputs)
		for name, v := range state.Attrs {
			if opdef.FindAttr(state.Def, name) != nil || strings.HasPrefix(name, "_") && name != graph.ColocationAttr {
				spec.Attrs[name] = v
			}
		}
		for _, before := range state.Control {
			if copies[before] != nil {
				spec.ControlDependencies = append(spec.ControlDependencies, copies[before])
			}
		}
		if copies[o] = s.AddOperation(spec); copies[o] == nil {
			return dxs
		}
		for _, y := range o.Outputs() {
			hint(find(y), y.Shape())
		}
	}
	for i, dx := range t.dxs {
		dxs[i] = Gradient{find(dx.Values), find(dx.Indices), find(dx.Shape)}
	}
	return dxs
}

// hint adds to x's static shape, unless that contradicts it.
func hint(x graph.Tensor, shape tensor.Shape) {
	if x.Op != nil && shape.Rank() >= 0 && x.Shape().Compatible(shape) {
		_ = x.SetShape(shape) // it fails only on a contradiction
	}
}

// groupInputs divides tensors among the arguments of a signature. A wrong number is left for the graph to report.
func groupInputs(def *tfpb.OpDef, values opdef.Attrs, tensors []graph.Tensor) (inputs []graph.Input) {
	for _, arg := range def.GetInputArg() {
		count, err := opdef.ArgLen(arg, values)
		if err != nil || count > len(tensors) {
			break
		}
		if opdef.IsList(arg) {
			inputs = append(inputs, graph.List(tensors[:count]))
		} else {
			inputs = append(inputs, tensors[0])
		}
		tensors = tensors[count:]
	}
	return inputs
}

// extend adds to the tape's library, and refers to, the function with further arguments and results.
func (t *tape) extend(role string, args, results []graph.Tensor) *tfpb.NameAttrList {
	if t.s.Err() != nil {
		return nil
	}
	spec := funcdef.Spec{
		Name: role, AppendHash: true, ControlOutputs: t.ControlOutputs,
		Inputs: slices.Concat(t.Inputs, args), Outputs: slices.Concat(t.Outputs, results),
	}
	body := t.own(results...)
	for _, arg := range spec.Inputs {
		delete(body, arg.Op)
	}
	spec.Body = slices.AppendSeq([]*graph.Operation{}, maps.Keys(body))
	slices.SortFunc(spec.Body, byID)
	fn, err := funcdef.FromGraph(t.Graph, spec)
	if t.s.Fail(err); err == nil {
		t.s.AddFunction(fn)
	}
	return funcdef.Ref(fn, nil)
}

// adopt takes over a tape's error and new functions, and reports whether all is well.
func (n *node) adopt(t *tape) bool {
	n.fail(t.s.Err())
	theirs, ours := t.Graph.Library(), n.s.Graph().Library()
	for _, name := range theirs.Names() {
		if ours.Function(name) == nil {
			n.s.AddFunction(theirs.Function(name))
		}
	}
	return n.s.Err() == nil
}

func specs(tensors []graph.Tensor) (dtypes []tensor.DType, shapes []tensor.Shape) {
	dtypes, shapes = []tensor.DType{}, []tensor.Shape{}
	for _, t := range tensors {
		dtypes, shapes = append(dtypes, t.DType().Base()), append(shapes, t.Shape())
	}
	return dtypes, shapes
}
