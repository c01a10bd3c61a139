package savedmodel

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// traces returns the library functions of an object, which has none unless it is a function.
func traces(object *tfpb.SavedObject) []string {
	if bare := object.GetBareConcreteFunction(); bare != nil {
		return []string{bare.GetConcreteFunctionName()}
	}
	return object.GetFunction().GetConcreteFunctions()
}

func isFunction(object *tfpb.SavedObject) bool { return len(traces(object)) > 0 }

// Functions returns the names of the tf.functions that TensorFlow 2 saved, sorted. A name is the path of attributes
// that leads to the function in Python, such as "encoder.encode".
func (m *Model) Functions(ctx context.Context) ([]string, error) {
	o, err := m.def.lockObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer o.mu.Unlock()
	return slices.Sorted(maps.Keys(o.paths(isFunction))), nil
}

// Function returns a signature for each set of arguments that a function was traced with, for [Model.Run]. Nests of
// tensors are flattened as tf.nest does. Python arguments are fixed in a trace; those traced with one that is True,
// such as training, come last.
func (m *Model) Function(ctx context.Context, name string) ([]*Signature, error) {
	o, err := m.def.lockObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer o.mu.Unlock()
	id := o.child(0, name)
	if !isFunction(o.node(id)) {
		return nil, notFound("function", name, o.paths(isFunction))
	}
	if o.functions[id] == nil {
		var plain, flagged []*Signature
		for _, trace := range traces(o.node(id)) {
			s, err := o.addCall(m.def, name, trace)
			switch {
			case err != nil:
				return nil, status.Wrapf(err, "function %q", name)
			case flatten(o.graph.ConcreteFunctions[trace].GetCanonicalizedInputSignature()).flagged:
				flagged = append(flagged, s)
			default:
				plain = append(plain, s)
			}
		}
		o.functions[id] = append(plain, flagged...)
	}
	return slices.Clone(o.functions[id]), nil
}

// CallFunction runs the first trace of a function that the arguments fit, and returns its flattened results. The first
// arguments go by position, and the rest by name.
func (m *Model) CallFunction(ctx context.Context, name string, args []*tensor.Dense, named map[string]*tensor.Dense) (
	[]*tensor.Dense, error,
) {
	candidates, err := m.Function(ctx, name)
	if err != nil {
		return nil, err
	}
	var forms []string
	for _, s := range candidates {
		var feeds []*tensor.Dense
		if feeds, err = s.Arrange(args, named); err == nil {
			if feeds, err = s.bind(feeds, 0); err == nil && s.misfit(feeds) < 0 {
				return m.Run(ctx, s, feeds)
			}
		}
		forms = append(forms, "("+describePorts(s.Inputs)+")")
	}
	if len(forms) == 1 && err != nil {
		return nil, err
	}
	return nil, invalid("the arguments do not fit function %q, which takes %s", name, strings.Join(forms, " or "))
}

// addCall adds placeholders and a call of a library function to the graph.
func (o *objects) addCall(d *definition, key, trace string) (*Signature, error) {
	library, saved := d.graph.Library(), o.graph.ConcreteFunctions[trace]
	fn := library.Function(trace)
	if fn == nil || saved == nil {
		return nil, invalid("the model lacks its trace %q", trace)
	}
	body, err := fnbody.Instantiate(fn, nil, library.Function)
	if err != nil {
		return nil, err
	}
	explicit := len(body.Args) - len(saved.BoundInputs)
	if explicit < 0 {
		return nil, invalid("trace %q captures more tensors than it takes", trace)
	}
	scope, s := op.NewScopeWithGraph(d.graph).SubScope("call"), &Signature{Key: key}
	var args []graph.Tensor
	leaves := flatten(saved.CanonicalizedInputSignature).fitted(explicit)
	for i, arg := range body.Args[:explicit] {
		name := cmp.Or(leaves[i].name, arg.Attrs.String("_user_specified_name"), arg.Name)
		spec := tensor.Spec{DType: body.ArgTypes[i], Shape: leaves[i].shape}
		args = append(args, op.Placeholder(scope, spec.DType, op.PlaceholderShape(spec.Shape)))
		s.Inputs = appendUnique(s.Inputs, Port{Name: name, Tensor: args[i], Spec: spec})
	}
	for _, id := range saved.BoundInputs {
		t, err := o.captured(d, scope, id)
		if err != nil {
			return nil, err
		}
		args = append(args, t)
	}
	call := addCall(scope, trace, args, body.RetTypes)
	if err := scope.Err(); err != nil {
		return nil, err
	}
	for i, leaf := range flatten(saved.OutputSignature).fitted(len(body.Rets)) {
		s.Outputs = appendUnique(s.Outputs, Port{
			Name: cmp.Or(leaf.path, "output_"+strconv.Itoa(i)), Tensor: call.Output(i),
			Spec: tensor.Spec{DType: body.RetTypes[i], Shape: leaf.shape},
		})
	}
	s.Targets = []*graph.Operation{call}
	return s, nil
}

func appendUnique(ports []Port, p Port) []Port {
	if slices.ContainsFunc(ports, func(other Port) bool { return other.Name == p.Name }) {
		p.Name += "_" + strconv.Itoa(len(ports))
	}
	return append(ports, p)
}

func addCall(s *op.Scope, function string, args []graph.Tensor, results []tensor.DType) *graph.Operation {
	return s.AddOperation(graph.OpSpec{
		Type: "StatefulPartitionedCall", Input: []graph.Input{graph.List(args)},
		Attrs: map[string]any{"f": &tfpb.NameAttrList{Name: function}, "Tout": results},
	})
}

// captured returns the tensor that stands for an object in the functions that use it.
func (o *objects) captured(d *definition, s *op.Scope, id int32) (graph.Tensor, error) {
	if t, ok := o.tensors[id]; ok {
		return t, nil
	}
	var source *graph.Operation
	switch object := o.node(id); {
	case object.GetVariable() != nil:
		source = o.variable(d.graph, id)
	case object.GetConstant() != nil:
		source = d.graph.Operation(object.GetConstant().GetOperation())
	case object.GetAsset() != nil:
		if i := int(object.GetAsset().GetAssetFileDefIndex()); i >= 0 && i < len(d.assets) {
			source = op.Const(s, d.assets[i].Path).Op
		}
	case object.GetResource() != nil:
		if creators := traces(o.node(o.child(id, "_create_resource"))); len(creators) == 1 {
			source = addCall(s, creators[0], nil, []tensor.DType{tensor.Resource})
		}
	}
	if source == nil || source.NumOutputs() == 0 {
		return graph.Tensor{}, cmp.Or(s.Err(),
			status.Errorf(status.Unimplemented, "it captures object %d, which is not in the graph", id))
	}
	o.tensors[id] = source.Output(0)
	return source.Output(0), nil
}

// A nest is the tensors of a function's arguments or results, in order.
type nest struct {
	leaves []leaf
	// flagged is set if a Python value in it is True.
	flagged bool
}

type leaf struct {
	name, path string // its own, and the keys of the dictionaries around it
	shape      tensor.Shape
}

func flatten(v *tfpb.StructuredValue) *nest {
	n := new(nest)
	n.add(v, "")
	return n
}

// add appends the tensors of v. Parsing has bounded the depth of its recursion.
func (n *nest) add(v *tfpb.StructuredValue, path string) {
	within := func(key string) string { return strings.TrimPrefix(path+"/"+key, "/") }
	n.flagged = n.flagged || v.GetBoolValue()
	if spec := v.GetTensorSpecValue(); spec != nil {
		shape, _ := tensor.ShapeFromProto(spec.GetShape()) // A malformed shape states nothing.
		n.leaves = append(n.leaves, leaf{spec.GetName(), path, shape})
	}
	if spec := v.GetBoundedTensorSpecValue(); spec != nil {
		shape, _ := tensor.ShapeFromProto(spec.GetShape())
		n.leaves = append(n.leaves, leaf{spec.GetName(), path, shape})
	}
	for range min(v.GetTypeSpecValue().GetNumFlatComponents(), tensor.MaxRank) {
		n.leaves = append(n.leaves, leaf{path: path})
	}
	for _, item := range slices.Concat(v.GetListValue().GetValues(), v.GetTupleValue().GetValues()) {
		n.add(item, path)
	}
	for _, pair := range v.GetNamedTupleValue().GetValues() {
		n.add(pair.GetValue(), within(pair.GetKey()))
	}
	fields := v.GetDictValue().GetFields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		n.add(fields[key], within(key))
	}
}

// fitted returns the leaves if there are count of them, and otherwise that many of which nothing is known.
func (n *nest) fitted(count int) []leaf {
	if len(n.leaves) != count {
		return make([]leaf, count)
	}
	return n.leaves
}
