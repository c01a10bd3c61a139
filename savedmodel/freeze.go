package savedmodel

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/op"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Freeze returns one GraphDef that computes a signature with no other file and no initialiser: calls are inlined,
// variables become constants, and lookup tables carry their contents. The signature's tensors keep their names, and
// only TensorFlow's ops are used. A signature that changes state is FailedPrecondition.
func Freeze(ctx context.Context, sess *session.Session, s *Signature) (*tfpb.GraphDef, error) {
	if _, err := (&Export{Session: sess, Signatures: []*Signature{s}}).signatureDefs(); err != nil {
		return nil, err
	}
	def, err := freeze(ctx, sess, s.completed())
	return def, status.Wrapf(err, "freezing signature %q", s.Key)
}

func freeze(ctx context.Context, sess *session.Session, s *Signature) (*tfpb.GraphDef, error) {
	snapshot := sess.Graph().Snapshot()
	request := &ir.Request{Feeds: tensorsOf(s.Inputs), Fetches: tensorsOf(s.Outputs), Targets: s.Targets}
	if err := request.Check(snapshot); err != nil {
		return nil, err
	}
	module, err := ir.Build(ctx, snapshot, request, nil)
	if err != nil {
		return nil, err
	}
	// These passes bring each handle next to its uses, in loops and branches too.
	options := optimize.Options{Skip: slices.DeleteFunc(optimize.Names(), func(pass string) bool {
		return pass == "identities" || pass == "sink"
	})}
	for _, p := range s.Inputs {
		options.Shapes = append(options.Shapes, p.Shape)
	}
	if err := optimize.Run(ctx, module, options); err != nil {
		return nil, err
	}
	f := &freezer{contents: map[*ir.Node][]*tensor.Dense{}}
	if err := f.read(ctx, sess, module); err != nil {
		return nil, err
	}
	for g := range module.Graphs() {
		if err := f.rewrite(g); err != nil {
			return nil, err
		}
	}
	return ir.Export(ctx, module, request)
}

type freezer struct {
	// contents holds the value of each variable, and the keys and values of each table.
	contents map[*ir.Node][]*tensor.Dense
}

// read takes the contents of the module's variables and tables from a session.
func (f *freezer) read(ctx context.Context, sess *session.Session, module *ir.Module) error {
	var holders []*ir.Node
	defs := map[string]*tfpb.NodeDef{}
	for g := range module.Graphs() {
		for _, n := range g.Nodes {
			switch strings.TrimSuffix(n.Op, "V2") {
			case "LookupTableInsert", "LookupTableRemove", "LookupTableImport":
				return n.Label().Wrap(status.Errorf(status.FailedPrecondition, "it changes a table, which a frozen graph cannot"))
			case "MutableHashTableOfTensors", "MutableDenseHashTable":
				return n.Label().Wrap(status.Errorf(status.Unimplemented, "a dense table or one of tensors cannot be frozen; save the model"))
			case "VarHandleOp", "Variable", "HashTable", "MutableHashTable":
				holders, defs[n.Name] = append(holders, n), &tfpb.NodeDef{Name: n.Name, Op: n.Op, Attr: n.Attrs}
			}
		}
	}
	if len(holders) == 0 {
		return nil
	}
	copied, err := probe(ctx, sess, slices.Collect(maps.Values(defs)))
	if err != nil {
		return err
	}
	defer copied.Close()
	s := op.NewScopeWithGraph(copied.Graph())
	var fetches []graph.Tensor
	ends := make([]int, len(holders)+1)
	for i, n := range holders {
		holder, export := copied.Graph().Operation(n.Name), op.LookupTableExportV2
		if n.Out[0].IsRef() {
			export = op.LookupTableExport
		}
		if isVariable(holder) {
			fetches = append(fetches, readVariable(s, holder))
		} else {
			keys, values := export(s, holder.Output(0), n.Attrs.Type("key_dtype"), n.Attrs.Type("value_dtype"))
			fetches = append(fetches, keys, values)
		}
		ends[i+1] = len(fetches)
	}
	if err := s.Err(); err != nil {
		return err
	}
	values, err := copied.Run(ctx, nil, fetches)
	for i := 0; i < len(holders) && err == nil; i++ {
		f.contents[holders[i]] = values[ends[i]:ends[i+1]]
	}
	return err
}

// rewrite replaces the variables and fills the tables of one graph.
func (f *freezer) rewrite(g *ir.Graph) error {
	frozen := map[*ir.Node]bool{} // the nodes that now give a variable's value, in place of its handle
	var nodes []*ir.Node
	for _, n := range g.Nodes {
		uses := slices.IndexFunc(n.In, func(in ir.Value) bool { return frozen[in.Node] })
		switch contents := f.contents[n]; {
		case len(contents) == 1:
			n.SetConst(contents[0])
			frozen[n] = true
		case len(contents) == 2:
			nodes = append(nodes, fillTable(g, n, contents[0], contents[1])...)
		case uses == 0 && isCarrier(n):
			dtype := n.In[0].DType()
			become(n, strings.TrimPrefix(n.Op, "Ref"), map[string]any{"T": dtype})
			n.Out, frozen[n] = slices.Repeat([]tensor.DType{dtype}, len(n.Out)), true
		case uses >= 0:
			added, err := useValue(g, n)
			if err != nil {
				return n.Label().Wrap(err)
			}
			nodes = append(nodes, added...)
		}
		nodes = append(nodes, n)
	}
	g.Nodes = nodes
	g.Prune()
	return nil
}

// isCarrier reports whether n only passes its first input on.
func isCarrier(n *ir.Node) bool {
	name := strings.TrimPrefix(n.Op, "Ref")
	return name == "Identity" || name == "Enter" || name == "Switch"
}

// become changes the op of a node, which keeps those of its attributes that the new op has.
func become(n *ir.Node, name string, values map[string]any) *ir.Node {
	changed, _ := opdef.Values(values) // Callers pass only dtypes.
	attrs := opdef.Attrs{}
	maps.Copy(attrs, n.Attrs)
	maps.Copy(attrs, changed)
	n.Op, n.Def, n.Attrs = name, opdef.Lookup(name), attrs
	return n
}

func constant(name string, value *tensor.Dense) *ir.Node {
	n := &ir.Node{Name: name}
	n.SetConst(value)
	return n
}

// anchored returns a constant that is computed in the frame of a value, and the nodes that put it there.
func anchored(g *ir.Graph, name string, value *tensor.Dense, frame ir.Value) []*ir.Node {
	n := constant(name, value)
	if !g.Flow {
		return []*ir.Node{n}
	}
	anchor := &ir.Node{Name: name, In: []ir.Value{frame}, Out: []tensor.DType{frame.DType()}}
	n.Control = []*ir.Node{become(anchor, "Identity", map[string]any{"T": frame.DType()})}
	return []*ir.Node{anchor, n}
}

// useValue makes a node that took a variable's handle take its value. It returns the nodes that must precede it.
func useValue(g *ir.Graph, n *ir.Node) (added []*ir.Node, _ error) {
	dtype := n.In[0].DType()
	switch n.Op {
	case ir.Deref, "ReadVariableOp":
		become(n, "Identity", map[string]any{"T": dtype})
	case "VariableShape":
		become(n, "Shape", map[string]any{"T": dtype})
	case "ResourceGatherNd":
		become(n, "GatherNd", map[string]any{"Tparams": dtype})
	case "ResourceGather":
		added = anchored(g, n.Name+"/axis", tensor.Scalar(int32(n.Attrs.Int("batch_dims"))), n.In[1])
		n.In = append(slices.Clip(n.In), added[len(added)-1].Output(0))
		become(n, "GatherV2", map[string]any{"Tparams": dtype, "Taxis": tensor.Int32})
	case "VarIsInitializedOp", "IsVariableInitialized":
		added = anchored(g, n.Name+"/true", tensor.Scalar(true), n.In[0])
		n.In = []ir.Value{added[len(added)-1].Output(0)}
		become(n, "Identity", map[string]any{"T": tensor.Bool})
	default:
		return nil, status.Errorf(status.FailedPrecondition, "it may change a variable, which a frozen graph cannot; save the model")
	}
	n.Keep = n.Keep && g.Flow
	return added, nil
}

// fillTable makes n give its table only once that is filled, which takes no time after the first run. It returns the
// nodes that must precede n.
func fillTable(g *ir.Graph, n *ir.Node, keys, values *tensor.Dense) []*ir.Node {
	if keys.Len() == 0 {
		return nil // Only a mutable table can be empty, and a new one is.
	}
	table := become(new(*n), strings.TrimPrefix(n.Op, "Mutable"), nil)
	k, v := constant(n.Name+"/keys", keys), constant(n.Name+"/values", values)
	k.Control, v.Control = slices.Clone(n.Control), slices.Clone(n.Control)
	fill := &ir.Node{Name: n.Name + "/fill", In: []ir.Value{table.Output(0), k.Output(0), v.Output(0)}, Keep: !g.Flow}
	initialize, identity := "InitializeTableV2", "Identity"
	if n.Out[0].IsRef() {
		initialize, identity = "InitializeTable", "RefIdentity"
	}
	become(fill, initialize, map[string]any{"Tkey": keys.DType(), "Tval": values.DType()})
	n.Name, n.In = n.Name+"/filled", []ir.Value{table.Output(0)}
	if become(n, identity, map[string]any{"T": n.Out[0].Base()}); g.Flow {
		n.Control = []*ir.Node{fill}
	}
	return []*ir.Node{table, k, v, fill}
}
