package grad

import (
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A frame is a loop of TensorFlow 1. It is differentiated by way of an equal While, whose results then go straight from
// each Enter to its Exit. The old body stays in the graph, but nothing needs it any more.
type frame struct {
	name      string
	predicate *graph.Operation // the LoopCond
	variables []frameVariable
	constants []*graph.Operation // the Enters of what the loop only reads
}

type frameVariable struct {
	enter, merge, branch, next *graph.Operation
	shape                      tensor.Shape
}

// is reports whether o is an op of control flow, in its form for values or for references.
func is(o *graph.Operation, opType string) bool { return strings.TrimPrefix(o.Type(), "Ref") == opType }

// endsLoop reports whether o is the Exit of a loop that has not been replaced.
func endsLoop(o *graph.Operation) bool { return is(o, "Exit") && is(o.Input(0).Op, "Switch") }

// replaceFrames replaces the outermost loops on the active paths to ys, and reports whether there were any.
func replaceFrames(s *op.Scope, ys []graph.Tensor, active map[graph.Tensor]bool) (replaced bool) {
	flood(producers(ys, active), func(o *graph.Operation) []*graph.Operation {
		if !endsLoop(o) || s.Err() != nil {
			return producers(o.Node().Inputs, active)
		}
		f, err := findFrame(o.Input(0).Op.Input(1).Op)
		var initial []graph.Tensor
		if err == nil {
			initial, err = f.replace()
		}
		s.Fail(o.Wrap(err))
		replaced = true
		return producers(initial, active)
	})
	return replaced
}

func irregularLoop(o *graph.Operation) error {
	return status.Errorf(status.Unimplemented, "%v gives the loop a form that cannot be differentiated", o)
}

func findFrame(predicate *graph.Operation) (*frame, error) {
	if predicate.Type() != "LoopCond" {
		return nil, irregularLoop(predicate)
	}
	f := &frame{predicate: predicate}
	for _, reader := range predicate.Output(0).Consumers() {
		if !is(reader.Op, "Switch") || reader.Index != 1 {
			continue
		}
		v := frameVariable{branch: reader.Op, merge: reader.Op.Input(0).Op}
		if v.merge.Type() != "Merge" || v.merge.NumInputs() != 2 {
			return nil, irregularLoop(v.merge)
		}
		if v.enter, v.next = v.merge.Input(0).Op, v.merge.Input(1).Op; is(v.next, "Enter") {
			v.enter, v.next = v.next, v.enter
		}
		if !is(v.enter, "Enter") || v.next.Type() != "NextIteration" {
			return nil, irregularLoop(v.merge)
		}
		v.shape = v.merge.Output(0).Shape().Relax(v.next.Input(0).Shape())
		f.name, f.variables = v.enter.Attrs().String("frame_name"), append(f.variables, v)
	}
	return f, nil
}

// inside returns the operations of the frame that roots need, in an order in which only the edges from NextIteration
// point forwards. It adds the constants that it meets to f.
func (f *frame) inside(roots []*graph.Operation) ([]*graph.Operation, error) {
	boundary := map[*graph.Operation]bool{}
	for _, v := range f.variables {
		boundary[v.merge], boundary[v.branch] = true, true
	}
	for _, enter := range f.constants {
		boundary[enter] = true
	}
	var strays, later []*graph.Operation
	needs := func(o *graph.Operation) []*graph.Operation {
		return slices.DeleteFunc(predecessors(o), func(from *graph.Operation) bool {
			if !boundary[from] && is(from, "Enter") && from.Attrs().String("frame_name") == f.name {
				if boundary[from], f.constants = true, append(f.constants, from); !from.Attrs().Bool("is_constant") {
					strays = append(strays, from)
				}
			}
			return boundary[from]
		})
	}
	for o := range flood(roots, needs) {
		if is(o, "NextIteration") && !slices.Contains(roots, o) {
			later = append(later, o)
		}
	}
	if len(strays) > 0 {
		return nil, irregularLoop(strays[0])
	}
	slices.SortFunc(later, byID)
	return postorder(slices.Concat(roots, later), func(o *graph.Operation) []*graph.Operation {
		return slices.DeleteFunc(needs(o), func(from *graph.Operation) bool { return is(from, "NextIteration") })
	})
}

// replace adds the While, and returns its inputs.
func (f *frame) replace() ([]graph.Tensor, error) {
	var nexts []*graph.Operation
	for _, v := range f.variables {
		nexts = append(nexts, v.next)
	}
	test, err := f.inside([]*graph.Operation{f.predicate})
	if err != nil {
		return nil, err
	}
	step, err := f.inside(nexts)
	if err != nil {
		return nil, err
	}
	var initial []graph.Tensor
	var shapes []tensor.Shape
	var waits []*graph.Operation
	for i, enter := range f.enters() {
		initial, shapes = append(initial, enter.Input(0)), append(shapes, f.shape(i))
		waits = append(waits, enter.ControlInputs()...)
	}
	s := op.NewScopeWithGraph(f.predicate.Graph())
	opType := "StatelessWhile"
	if slices.ContainsFunc(slices.Concat(test, step), (*graph.Operation).IsStateful) {
		opType = "While"
	}
	b := builder{s.WithName(f.predicate.Name() + "/While").WithControlDependencies(waits...)}
	loop := b.op(opType, b.wrapAll(initial), attrs{
		"cond": f.function(s, "while_cond", test, []*graph.Operation{f.predicate}),
		"body": f.function(s, "while_body", step, slices.Concat(nexts, f.constants)), "output_shapes": shapes,
	})
	for i, v := range f.variables {
		for _, reader := range v.branch.Output(0).Consumers() {
			if !is(reader.Op, "Exit") || len(reader.Op.ControlInputs()) > 0 {
				s.Fail(irregularLoop(reader.Op))
			}
			if s.Err() == nil {
				s.Fail(v.enter.SetInput(0, loop.output(i).Tensor))
				s.Fail(reader.Op.SetInput(0, v.enter.Output(0)))
			}
		}
	}
	return initial, s.Err()
}

// enters returns the Enter of each variable of the While.
func (f *frame) enters() (enters []*graph.Operation) {
	for _, v := range f.variables {
		enters = append(enters, v.enter)
	}
	return append(enters, f.constants...)
}

func (f *frame) shape(i int) tensor.Shape {
	if i < len(f.variables) {
		return f.variables[i].shape
	}
	return f.constants[i-len(f.variables)].Output(0).Shape()
}

// function adds to s's graph a function of the While's variables that runs copies of ops and returns what results do.
func (f *frame) function(s *op.Scope, role string, ops, results []*graph.Operation) *tfpb.NameAttrList {
	g := graph.NewWithLibrary(s.Graph().Library())
	spec := funcdef.Spec{Name: role, AppendHash: true}
	copies := map[*graph.Operation]*graph.Operation{}
	arguments := map[*graph.Operation]graph.Tensor{}
	find := func(x graph.Tensor) graph.Tensor {
		if copies[x.Op] != nil {
			return copies[x.Op].Output(x.Index)
		}
		return arguments[x.Op] // or the zero Tensor, which holds the place of an inner loop's back edge
	}
	s.Fail(g.Extend(func(tx *graph.Tx) error {
		for i, enter := range f.enters() {
			arg, err := tx.AddOperation(graph.OpSpec{Type: "Placeholder", Name: enter.Name(),
				Attrs: attrs{"dtype": enter.Output(0).DType().Base(), "shape": f.shape(i)}})
			if err != nil {
				return err
			}
			arguments[enter], spec.Inputs = arg.Output(0), append(spec.Inputs, arg.Output(0))
			if i < len(f.variables) {
				arguments[f.variables[i].merge], arguments[f.variables[i].branch] = arg.Output(0), arg.Output(0)
			}
		}
		// With a control output, a call runs only what its results need, as the frame did.
		done, err := tx.AddOperation(graph.OpSpec{Type: "NoOp", Name: f.variables[0].merge.Name()})
		if spec.ControlOutputs = []*graph.Operation{done}; err != nil {
			return err
		}
		return copyOperations(tx, ops, results, copies, find)
	}))
	if s.Err() != nil {
		return nil
	}
	for _, o := range results {
		spec.Outputs = append(spec.Outputs, find(o.Output(0)))
	}
	fn, err := funcdef.FromGraph(g, spec)
	s.Fail(err)
	s.AddFunction(fn)
	return funcdef.Ref(fn, nil)
}

// copyOperations copies ops, and turns those among results into Identity.
func copyOperations(tx *graph.Tx, ops, results []*graph.Operation, copies map[*graph.Operation]*graph.Operation,
	find func(graph.Tensor) graph.Tensor,
) (err error) {
	isResult := setOf(results)
	for _, o := range ops {
		state := o.Node()
		def := &tfpb.NodeDef{Name: state.Name, Op: state.Type, Device: state.Device, Attr: maps.Clone(state.Attrs)}
		delete(def.Attr, graph.ColocationAttr)
		if isResult[o] {
			def.Op, def.Attr = "Identity", map[string]*tfpb.AttrValue{
				"T": {Value: &tfpb.AttrValue_Type{Type: tfpb.DataType(state.OutTypes[0])}},
			}
		}
		var edges graph.Edges
		for _, x := range state.Inputs {
			edges.Inputs = append(edges.Inputs, find(x))
		}
		for _, before := range state.Control {
			if copies[before] != nil {
				edges.Control = append(edges.Control, copies[before])
			}
		}
		if copies[o], err = tx.AddNode(def, edges, false); err != nil {
			return err
		}
	}
	for _, o := range ops {
		for i, x := range o.Node().Inputs {
			if to := (graph.Consumer{Op: copies[o], Index: i}); to.Producer().Op == nil {
				if err := tx.CloseLoop(find(x), to); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
