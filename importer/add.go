package importer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// outputShapesAttr records the static shapes of a node's outputs. It becomes part of the graph's static shapes.
const outputShapesAttr = "_output_shapes"

// add carries out the plan.
func (im *importer) add(ctx context.Context, tx *graph.Tx) error {
	if err := tx.MergeVersions(im.def.GetVersions()); err != nil {
		return err
	}
	if err := im.chooseNames(tx); err != nil {
		return err
	}
	if err := tx.AddLibrary(im.def.GetLibrary()); err != nil {
		return err
	}
	for name, get := range im.DeferredFunctions {
		if err := tx.AddDeferredFunction(name, get); err != nil {
			return err
		}
	}
	im.ops = make([]*graph.Operation, len(im.order))
	for _, i := range im.order {
		if err := ctx.Err(); err != nil {
			return status.Convert(err)
		}
		if im.SkipMapped && im.isMapped(im.def.Node[i]) {
			continue
		}
		if err := im.addNode(tx, i); err != nil {
			return err
		}
	}
	return im.closeLoops(tx)
}

// isMapped reports whether n has outputs and all are mapped.
func (im *importer) isMapped(n *tfpb.NodeDef) bool {
	def := opdef.Lookup(n.Op)
	outputs, _ := opdef.ArgTypes(def.GetOutputArg(), opdef.WithDefaults(def, n.Attr)) // adding n reports any error
	for i := range outputs {
		if im.mappings[tensorName{n.Name, i}] == nil {
			return false
		}
	}
	return len(outputs) > 0
}

func (im *importer) addNode(tx *graph.Tx, i int) (err error) {
	n := im.def.Node[i]
	edges, err := im.edges(n, im.sources[i])
	if err != nil {
		return wrap(n, err)
	}
	if err := opdef.CheckDeprecation(opdef.Lookup(n.Op), int(im.def.GetVersions().GetProducer())); err != nil {
		return wrap(n, err)
	}
	def := &tfpb.NodeDef{
		Name: im.names[i], Op: n.Op, Device: cmp.Or(n.Device, im.DefaultDevice), Attr: maps.Clone(n.Attr),
		ExperimentalType: n.ExperimentalType, ExperimentalDebugInfo: n.ExperimentalDebugInfo,
	}
	if unknown := n.ProtoReflect().GetUnknown(); len(unknown) > 0 {
		def.ProtoReflect().SetUnknown(unknown)
	}
	delete(def.Attr, outputShapesAttr)
	groups := opdef.Attrs(n.Attr).Strings(graph.ColocationAttr)
	if len(groups) > 0 && (im.Prefix != "" || im.UniquifyNames) {
		if def.Attr[graph.ColocationAttr], err = opdef.Value(im.renameGroups(groups)); err != nil {
			return wrap(n, err)
		}
	}
	if im.ops[i], err = tx.AddNode(def, edges, im.PropagateDevice); err != nil {
		return err
	}
	return status.Wrapf(setShapes(tx, im.ops[i], n.Attr[outputShapesAttr]), "attribute %s", outputShapesAttr)
}

// edges connects the inputs of n, but for those that close a loop.
func (im *importer) edges(n *tfpb.NodeDef, sources []source) (graph.Edges, error) {
	edges := graph.Edges{Inputs: make([]graph.Tensor, 0, len(sources))}
	inherits := false // the added control dependencies, through an imported operation
	for _, s := range sources {
		var from graph.Tensor
		switch {
		case s.mapped != nil:
			from = s.mapped.to
		case im.isBackEdge(s, n):
		case im.ops[s.node] == nil:
			return edges, invalid("it depends on %q, which is mapped and so skipped", im.def.Node[s.node].Name)
		default:
			from, inherits = im.ops[s.node].Output(int(s.index)), true
		}
		if s.index == graph.ControlIndex {
			edges.Control = append(edges.Control, from.Op)
		} else {
			edges.Inputs = append(edges.Inputs, from)
		}
	}
	if !inherits {
		edges.Control = append(edges.Control, im.ControlDependencies...)
	}
	return edges, nil
}

func setShapes(tx *graph.Tx, op *graph.Operation, recorded *tfpb.AttrValue) error {
	if recorded == nil || opdef.CheckKind(recorded, "list(shape)") != nil {
		return nil
	}
	shapes := recorded.GetList().GetShape()
	if len(shapes) < op.NumOutputs() {
		return op.Wrap(invalid("it has %d outputs, but %d shapes", op.NumOutputs(), len(shapes)))
	}
	for i, p := range shapes[:op.NumOutputs()] {
		shape, err := tensor.ShapeFromProto(p)
		if err != nil {
			return op.Wrap(err)
		}
		if err := tx.SetShape(op.Output(i), shape); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) closeLoops(tx *graph.Tx) error {
	for i, n := range im.def.GetNode() {
		for input, s := range im.sources[i] {
			if im.ops[i] == nil || !im.isBackEdge(s, n) {
				continue
			}
			from := graph.Tensor{Op: im.ops[s.node], Index: int(s.index)}
			if err := tx.CloseLoop(from, graph.Consumer{Op: im.ops[i], Index: input}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (im *importer) result() (*Result, error) {
	r := new(Result)
	for _, name := range im.ReturnTensors {
		t, err := im.tensor(parseName(name))
		if err != nil {
			return nil, status.Wrapf(err, "returning %q", name)
		}
		r.Tensors = append(r.Tensors, t)
	}
	for _, name := range im.ReturnOperations {
		i, err := im.find(name)
		if err != nil {
			return nil, status.Wrapf(err, "returning %q", name)
		}
		r.Operations = append(r.Operations, im.ops[i])
	}
	for name, m := range im.mappings {
		i, exists := im.position[name.op]
		if !m.used && (!exists || im.ops[i] != nil && name.index >= im.ops[i].NumOutputs()) {
			r.MissingMappings = append(r.MissingMappings, name.String())
		}
	}
	slices.Sort(r.MissingMappings)
	return r, nil
}

func (im *importer) tensor(name tensorName) (graph.Tensor, error) {
	if m := im.mappings[name]; m != nil {
		return m.to, nil
	}
	i, err := im.find(name.op)
	if err != nil {
		return graph.Tensor{}, err
	}
	t := graph.Tensor{Op: im.ops[i], Index: name.index}
	return t, t.Check()
}
