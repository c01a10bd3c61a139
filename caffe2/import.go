package caffe2

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An Input describes a blob that will be fed to a graph.
type Input struct {
	// Spec needs a dtype and every size. Those that it lacks come from Value, else from the blob that the init net
	// wrote; the dtype is otherwise float32.
	tensor.Spec
	// Value may be nil, unless a shape in the net depends on it.
	Value *tensor.Dense
}

// A Port is an input or output of a [Model].
type Port struct {
	// Name is the blob's.
	Name   string
	Tensor graph.Tensor
}

// A Model is a net as one graph, for inputs of fixed shapes, with its weights as constants.
type Model struct {
	Graph *graph.Graph
	// Inputs is sorted by name. Outputs is as for a [Predictor].
	Inputs, Outputs []Port
	// Specialized is set if the graph relies on the values that were given for inputs, and is right only for those.
	Specialized bool

	builder *lower.Builder
}

// Tensor returns the last value of a blob, or NotFound. It is not safe for concurrent use.
func (m *Model) Tensor(name string) (graph.Tensor, error) { return m.builder.Read(name) }

// Import runs init, which may be nil, and translates net to a graph. Operators that are Go code, Save and Load among
// them, are Unimplemented in net.
func Import(ctx context.Context, init, net *caffe2pb.NetDef, inputs map[string]Input, options ...Option) (*Model, error) {
	return importNet(ctx, init, net, inputs, options, false)
}

func importNet(
	ctx context.Context, init, net *caffe2pb.NetDef, inputs map[string]Input, options []Option, portable bool,
) (
	*Model, error,
) {
	w, p, err := prepare(ctx, init, net, options)
	if err != nil {
		return nil, err
	}
	b := lower.NewBuilder(func(name string) (lower.Input, error) { return w.describe(name, inputs) })
	b.Standalone, b.Portable = true, portable
	m := &Model{Graph: b.Graph, builder: b}
	feeds := session.Feeds{}
	for i, name := range slices.Sorted(maps.Keys(inputs)) {
		if _, err := b.Read(name); err != nil {
			return nil, err
		}
		port := Port{name, b.Feeds[i].Placeholders[0]}
		if m.Inputs = append(m.Inputs, port); inputs[name].Value != nil {
			feeds[port.Tensor] = inputs[name].Value
		}
	}
	for i := range p.steps {
		if err := ctx.Err(); err != nil {
			return nil, status.Convert(err)
		}
		err := p.translate(b, i)
		if errors.Is(err, lower.ErrNeedsRun) {
			err = m.specialize(ctx, p, i, feeds, w.session)
		}
		if err != nil {
			return nil, p.blame(i, err)
		}
	}
	m.Specialized = m.Specialized || slices.ContainsFunc(b.Feeds, (*lower.Feed).Pinned)
	for _, name := range netOutputs(p.def) {
		t, err := m.Tensor(name)
		if err != nil {
			return nil, status.Wrapf(err, "output")
		}
		m.Outputs = append(m.Outputs, Port{name, t})
	}
	return m, nil
}

// describe returns a blob as an input if it is one, and otherwise as a constant.
func (w *Workspace) describe(name string, inputs map[string]Input) (lower.Input, error) {
	in, fed := inputs[name]
	if !fed {
		if !w.Has(name) {
			hint := suggest.Hint(name, slices.Values(slices.AppendSeq(w.Blobs(), maps.Keys(inputs))))
			return lower.Input{}, status.Errorf(status.NotFound, "blob %q is neither fed nor written by a net%s", name, hint)
		}
		t, err := w.tensor(name)
		if err != nil {
			return lower.Input{}, err
		}
		return lower.Input{Spec: t.Spec(), Value: t, Constant: true}, nil
	}
	fallback := tensor.Spec{DType: tensor.Float32}
	if in.Value != nil {
		fallback = in.Value.Spec()
	} else if t, err := w.tensor(name); err == nil {
		fallback = t.Spec()
	}
	if in.DType == tensor.Invalid {
		in.DType = fallback.DType
	}
	if shape, err := in.Shape.Merge(fallback.Shape); err == nil {
		in.Shape = shape
	}
	if !in.Shape.IsKnown() {
		return lower.Input{}, status.Errorf(status.InvalidArgument, "input %q needs all its sizes, but has %v", name,
			in.Shape)
	}
	return lower.Input{Spec: in.Spec, Value: in.Value}, nil
}

// specialize translates an operator after computing its inputs.
func (m *Model) specialize(
	ctx context.Context, p *program, position int, feeds session.Feeds, options []session.Option,
) error {
	var fetches []graph.Tensor
	for _, name := range p.steps[position].def.GetInput() {
		t, err := m.Tensor(name)
		if err != nil {
			return err
		}
		fetches = append(fetches, t)
	}
	sess, err := session.New(m.Graph, options...)
	if err != nil {
		return err
	}
	defer sess.Close()
	for _, t := range fetches {
		values, err := sess.Run(ctx, feeds, []graph.Tensor{t})
		if err != nil && len(feeds) < len(m.Inputs) {
			continue // It needs an input that has no value. Translating tells whether that matters.
		} else if err != nil {
			return err
		}
		if err := m.builder.Learn(t, values[0]); err != nil {
			return err
		}
	}
	m.Specialized = len(feeds) > 0
	if err = p.translate(m.builder, position); errors.Is(err, lower.ErrNeedsRun) {
		return status.Errorf(status.InvalidArgument, "%w; give the values of the inputs that decide it", err)
	}
	return err
}
