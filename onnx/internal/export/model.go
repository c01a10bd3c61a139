// Package export translates TensorFlow's ops to ONNX's operators.
//
// It works on the engine's optimised form of a run, in which calls are inlined, constants are folded and shapes are
// certain. Transposes are put off as they are on import, so that a channels-last graph becomes a channels-first model.
package export

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const opset, irVersion = 18, 8

// A Port is an input or output.
type Port struct {
	Name   string
	Tensor graph.Tensor
	Dims   []string
}

func (p Port) name() string { return cmp.Or(p.Name, p.Tensor.Name()) }

// An exporter holds what the graphs of one model share.
type exporter struct {
	ctx   context.Context
	main  *onnxpb.GraphProto
	names map[string]int // the last suffix tried for each name in use
	// constants names the initializers.
	constants map[constantKey]string
	// missing holds the ops that cannot be exported, some with a reason.
	missing map[string]bool
	err     error
}

func (e *exporter) check(err error) { e.err = cmp.Or(e.err, status.Convert(err)) }

// Model returns the model that computes outputs from inputs.
func Model(ctx context.Context, g *graph.Graph, inputs, outputs []Port) (model *onnxpb.ModelProto, err error) {
	defer func() {
		if caught := recover(); caught != nil {
			model, err = nil, invoke.Recovered(caught)
		}
	}()
	module, err := compile(ctx, g, inputs, outputs)
	if err != nil {
		return nil, err
	}
	e := &exporter{
		ctx: ctx, main: &onnxpb.GraphProto{Name: proto.String("main")}, names: map[string]int{},
		constants: map[constantKey]string{}, missing: map[string]bool{},
	}
	e.writeMain(module.Main, inputs, outputs)
	if len(e.missing) > 0 {
		return nil, status.Errorf(status.Unimplemented, "ops that cannot be exported to ONNX: %s",
			strings.Join(slices.Sorted(maps.Keys(e.missing)), ", "))
	}
	if e.err != nil {
		return nil, e.err
	}
	return &onnxpb.ModelProto{
		IrVersion: proto.Int64(irVersion), ProducerName: proto.String("weft"), Graph: e.main,
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Domain: proto.String(""), Version: proto.Int64(opset)}},
	}, nil
}

func compile(ctx context.Context, g *graph.Graph, inputs, outputs []Port) (*ir.Module, error) {
	if g == nil || len(outputs) == 0 {
		return nil, status.Errorf(status.InvalidArgument, "an export needs a graph and at least one output")
	}
	snapshot, request := g.Snapshot(), new(ir.Request)
	for _, p := range inputs {
		request.Feeds = append(request.Feeds, p.Tensor)
	}
	for _, p := range outputs {
		request.Fetches = append(request.Fetches, p.Tensor)
	}
	if err := request.Check(snapshot); err != nil {
		return nil, err
	}
	module, err := ir.Build(ctx, snapshot, request, nil)
	if err != nil {
		return nil, err
	}
	var options optimize.Options
	for _, p := range inputs {
		options.Shapes = append(options.Shapes, p.Tensor.Shape())
	}
	for _, pass := range optimize.Passes() {
		if pass.Fuses {
			options.Skip = append(options.Skip, pass.Name)
		}
	}
	return module, optimize.Run(ctx, module, options)
}

func (e *exporter) writeMain(g *ir.Graph, inputs, outputs []Port) {
	for _, p := range slices.Concat(inputs, outputs) {
		if _, taken := e.names[p.name()]; taken {
			e.check(status.Errorf(status.InvalidArgument, "two inputs or outputs are named %q", p.name()))
		}
		e.names[p.name()] = 0
	}
	w := e.newWriter(e.main)
	var args []value
	for _, p := range inputs {
		x := value{name: p.name(), dtype: p.Tensor.DType().Base()}
		args, e.main.Input = append(args, x), append(e.main.Input, e.describe(x, p.Tensor.Shape(), p.Dims))
	}
	for i, x := range w.translate(g, args) {
		p, shape := outputs[i], g.Rets[i].Shape()
		if shape.Rank() < 0 { // which ONNX's checker does not allow an output
			shape = tensor.ShapeOfRank(p.Tensor.Shape().Rank())
		}
		e.main.Output = append(e.main.Output, e.describe(w.rename(x, p.name()), shape, p.Dims))
	}
}

func (e *exporter) describe(x value, shape tensor.Shape, dims []string) *onnxpb.ValueInfoProto {
	t, err := codec.Type(tensor.Spec{DType: x.dtype, Shape: shape}, dims)
	e.check(status.Wrapf(err, "%q", x.name))
	if x.sequence {
		t = &onnxpb.TypeProto{Value: &onnxpb.TypeProto_SequenceType{SequenceType: &onnxpb.TypeProto_Sequence{ElemType: t}}}
	}
	return &onnxpb.ValueInfoProto{Name: &x.name, Type: t}
}
