package funcdef

import (
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Body is a function as a graph of its own.
type Body struct {
	Graph *graph.Graph
	// Inputs are Placeholders, one for each tensor that the function takes.
	Inputs         []graph.Tensor
	Outputs        []graph.Tensor
	ControlOutputs []*graph.Operation
}

// ToGraph instantiates fn with values for the attributes of its signature, and returns it as a new graph. lib holds the
// functions that fn calls, and may be nil; the new graph has all of them too.
func ToGraph(fn *tfpb.FunctionDef, attrs opdef.Attrs, lib *graph.Library) (*Body, error) {
	if lib == nil {
		lib = new(graph.Library)
	}
	body, err := fnbody.Instantiate(proto.CloneOf(fn), attrs, lib.Function)
	if err != nil {
		return nil, err
	}
	e := expander{Body: &Body{Graph: graph.NewWithLibrary(lib)}, from: body, ops: make([]*graph.Operation, len(body.Nodes))}
	if err := e.Graph.Extend(e.expand); err != nil {
		return nil, status.Wrapf(err, "function %q", body.Name())
	}
	return e.Body, nil
}

type expander struct {
	*Body
	from *fnbody.Body
	ops  []*graph.Operation // by position in from.Nodes
}

// tensor returns the zero Tensor for a node that has not been added yet.
func (e *expander) tensor(r fnbody.Ref) graph.Tensor {
	switch {
	case r.IsArg():
		return e.Inputs[r.Index]
	case e.ops[r.Node] == nil:
		return graph.Tensor{}
	}
	return e.ops[r.Node].Output(r.Index)
}

func (e *expander) expand(tx *graph.Tx) error {
	taken := namer{}
	for _, n := range e.from.Nodes {
		taken[n.Name] = 0
	}
	for i, arg := range e.from.Args {
		if err := e.addArg(tx, taken.unique(arg.Name), arg, e.from.ArgTypes[i]); err != nil {
			return err
		}
	}
	for i := range e.from.Nodes {
		if err := e.addNode(tx, i); err != nil {
			return err
		}
	}
	for i, n := range e.from.Nodes {
		for j, r := range n.Inputs {
			if to := (graph.Consumer{Op: e.ops[i], Index: j}); to.Producer().Op == nil {
				if err := tx.CloseLoop(e.tensor(r), to); err != nil {
					return err
				}
			}
		}
	}
	for _, r := range e.from.Rets {
		e.Outputs = append(e.Outputs, e.tensor(r))
	}
	for _, i := range e.from.ControlRets {
		e.ControlOutputs = append(e.ControlOutputs, e.ops[i])
	}
	return nil
}

func (e *expander) addArg(tx *graph.Tx, name string, arg fnbody.Arg, dtype tensor.DType) error {
	attrs := map[string]any{"dtype": dtype.Base()}
	if shapes := arg.Attrs.Shapes(outputShapesAttr); len(shapes) == 1 {
		attrs["shape"] = shapes[0]
	}
	for name, v := range arg.Attrs {
		if name != outputShapesAttr && name != "dtype" {
			attrs[name] = v
		}
	}
	op, err := tx.AddOperation(graph.OpSpec{Type: "Placeholder", Name: name, Attrs: attrs})
	if err != nil {
		return err
	}
	e.Inputs = append(e.Inputs, op.Output(0))
	var contents []tensor.Spec
	for _, data := range arg.Def.GetHandleData() {
		shape, err := tensor.ShapeFromProto(data.GetShape())
		if err != nil {
			return op.Wrap(err)
		}
		contents = append(contents, tensor.Spec{DType: tensor.DType(data.GetDtype()), Shape: shape})
	}
	if len(contents) == 0 {
		return nil
	}
	return tx.SetHandle(op.Output(0), contents)
}

func (e *expander) addNode(tx *graph.Tx, i int) (err error) {
	n := &e.from.Nodes[i]
	var edges graph.Edges
	for _, r := range n.Inputs {
		edges.Inputs = append(edges.Inputs, e.tensor(r))
	}
	for _, node := range n.Control {
		edges.Control = append(edges.Control, e.ops[node])
	}
	for _, arg := range n.ArgControl {
		edges.Control = append(edges.Control, e.Inputs[arg].Op)
	}
	e.ops[i], err = tx.AddNode(&tfpb.NodeDef{
		Name: n.Name, Op: n.Op, Device: n.Device, Attr: maps.Clone(n.Attrs),
		ExperimentalType: n.Source.GetExperimentalType(), ExperimentalDebugInfo: n.Source.GetExperimentalDebugInfo(),
	}, edges, false)
	return err
}
