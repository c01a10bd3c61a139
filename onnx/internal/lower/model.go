// Package lower translates ONNX's operators to TensorFlow's.
//
// A lowering is a function from a [node] to values. It is written as arithmetic on [value], whose methods add
// operations, compute what is constant, and put off transposes for as long as they can. That is how a model written
// channels-first runs channels-last: a convolution transposes its result back only on paper, the operators after it
// work on the tensor as it is stored, and the next convolution's transpose cancels the first.
//
// A lowering that meets an error does not return: see [fail].
package lower

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Options adjust [Lower].
type Options struct {
	// Folder holds external data. It may be nil.
	Folder fs.FS
	// Inputs names the initializers that can be fed.
	Inputs []string
	// Owned lets Lower take the initializers out of the model, so that each is freed once it has been rearranged.
	Owned bool
}

// A Port is an input or output.
type Port struct {
	Name   string
	Tensor graph.Tensor
	Dims   []string
}

// A Model is the result of [Lower].
type Model struct {
	Graph           *graph.Graph
	Inputs, Outputs []Port

	mu      sync.Mutex
	b       *builder
	values  map[string]*value
	tensors map[string]graph.Tensor
}

// Lower builds the graph of a model.
func Lower(ctx context.Context, model *onnxpb.ModelProto, options Options) (_ *Model, err error) {
	defer catch(&err)
	if model.GetGraph() == nil {
		invalid("not an ONNX model: it has no graph")
	}
	root := op.NewScope()
	b := &builder{
		ctx: ctx, root: root, region: root, scope: root, folder: options.Folder,
		functions: functionsOf(model), decoded: map[*onnxpb.TensorProto]*value{},
	}
	f := &frame{values: map[string]*value{}, opsets: opsetsOf(model.OpsetImport)}
	if len(model.OpsetImport) == 0 && model.GetIrVersion() < 3 {
		f.opsets[""] = 1
	}
	survey(ctx, model.Graph, b.functions)

	m := &Model{Graph: root.Graph(), b: b, values: f.values, tensors: map[string]graph.Tensor{}}
	b.defineInitializers(f, model.Graph, options.Owned)
	m.addInputs(f, model.Graph, options.Inputs)
	f.declare(model.Graph.ValueInfo, model.Graph.Output)
	f.unread = countReads(model.Graph)
	b.lowerNodes(f, model.Graph.Node)
	for _, info := range model.Graph.Output {
		within("output", info.GetName(), func() {
			_, dims, _ := codec.Spec(info.GetType().GetTensorType())
			m.Outputs = append(m.Outputs, Port{info.GetName(), m.expose(info.GetName(), f.find(info.GetName())), dims})
		})
	}
	maps.DeleteFunc(m.values, func(_ string, x *value) bool { return x.isWeight() })
	b.ctx, b.folder, b.functions, b.decoded = context.Background(), nil, nil, nil
	return m, nil
}

func (m *Model) addInputs(f *frame, g *onnxpb.GraphProto, overridable []string) {
	add := func(name string, x *value, dims []string) {
		m.Inputs, m.tensors[name], f.values[name] = append(m.Inputs, Port{name, x.t, dims}), x.t, x
		if shape := x.shape(); x.list == nil && shape.Rank() >= 0 {
			// The static shape of a placeholder does not bind what is fed, but the lowerings rely on it.
			f.values[name] = m.b.op("EnsureShape", x, attrs{"shape": shape})
		}
	}
	for _, info := range g.Input {
		if name := info.GetName(); f.values[name] == nil {
			within("input", name, func() {
				x, dims := m.b.placeholder(name, info.GetType())
				add(name, x, dims)
			})
		}
	}
	for _, name := range overridable {
		if x := f.values[name]; x != nil && x.dense != nil {
			t := op.PlaceholderWithDefault(m.b.root.WithName(operationName(name)), x.edge(), x.shape())
			check(m.b.root.Err())
			add(name, &value{b: m.b, t: t}, nil)
		}
	}
}

// placeholder adds an input. An optional one is taken to be present.
func (b *builder) placeholder(name string, t *onnxpb.TypeProto) (*value, []string) {
	if optional := t.GetOptionalType(); optional != nil {
		t = optional.ElemType
	}
	sequence := t.GetSequenceType()
	if sequence != nil {
		t = sequence.ElemType
	}
	if t.GetValue() == nil {
		invalid("it has no type")
	}
	if t.GetTensorType() == nil {
		unimplemented("only tensors and sequences of tensors can be inputs")
	}
	spec, dims, err := codec.Spec(t.GetTensorType())
	check(err)
	x := &value{b: b}
	if sequence != nil {
		x.list, spec, dims = &list{element: spec}, tensor.Spec{DType: tensor.Variant, Shape: tensor.ShapeOf()}, nil
	}
	x.t = op.Placeholder(b.root.WithName(operationName(name)), spec.DType, op.PlaceholderShape(spec.Shape))
	check(b.root.Err())
	return x, dims
}

// expose returns a tensor that holds x in ONNX's layout, and is named after it.
func (m *Model) expose(name string, x *value) graph.Tensor {
	if _, ok := m.tensors[name]; !ok {
		t := op.Identity(m.b.root.WithName(operationName(name)), x.edge())
		check(m.b.root.Err())
		m.tensors[name] = t
	}
	return m.tensors[name]
}

// Tensor returns the tensor for a value of the main graph.
func (m *Model) Tensor(name string) (_ graph.Tensor, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer catch(&err)
	if t, ok := m.tensors[name]; ok {
		return t, nil
	}
	if m.values[name] == nil {
		names := slices.AppendSeq(slices.Collect(maps.Keys(m.tensors)), maps.Keys(m.values))
		slices.Sort(names)
		return graph.Tensor{}, status.Errorf(status.NotFound, "the model has no input, output or computed value %q%s",
			name, suggest.Hint(name, slices.Values(slices.Compact(names))))
	}
	return m.expose(name, m.values[name]), nil
}
