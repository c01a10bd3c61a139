package savedmodel

import (
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Model is a graph, a session that holds its state, and the signatures by which it is called. It is safe for
// concurrent use. The caller must close it.
type Model struct {
	def     *definition
	session *session.Session
	calls   sync.Map // *Signature → *call
}

// A call is a signature prepared in one session.
type call struct {
	*session.Callable                 // nil if there is nothing to run
	assets            []*tensor.Dense // fed after the inputs
}

// Close cancels the calls in flight, waits for them, and frees the model's state.
func (m *Model) Close() error {
	m.calls.Clear()
	return m.session.Close()
}

// Replicate returns another model with the same graph and with the given state, which comes from the session of m or of
// one of its replicas; nil means m's present state. They share weights until one writes, and it may outlive m.
func (m *Model) Replicate(ctx context.Context, state *session.State) (replica *Model, err error) {
	if state == nil {
		if state, err = m.session.State(); err != nil {
			return nil, err
		}
	}
	if state.Partial() { // Only the initialiser can make the rest.
		replica, err = m.def.start(ctx)
	} else {
		replica, err = m.def.open()
	}
	if err != nil {
		return nil, err
	}
	if err := replica.session.SetState(state); err != nil {
		return nil, errors.Join(err, replica.Close())
	}
	return replica, nil
}

// Graph returns the model's graph.
func (m *Model) Graph() *graph.Graph { return m.def.graph }

// Session returns the session that holds the model's variables, for runs that no signature describes.
func (m *Model) Session() *session.Session { return m.session }

// Tags returns the tags of the meta graph that was loaded.
func (m *Model) Tags() []string { return slices.Clone(m.def.meta.def.GetMetaInfoDef().GetTags()) }

// Assets returns the model's assets.
func (m *Model) Assets() []Asset { return slices.Clone(m.def.assets) }

// SignatureKeys returns the keys of the signatures, sorted, without those that only name an initialiser.
func (m *Model) SignatureKeys() []string { return m.def.signatureKeys() }

// Signature returns the signature with the given key, or NotFound. An empty key means [DefaultSignature].
func (m *Model) Signature(key string) (*Signature, error) {
	if key == "" {
		key = DefaultSignature
	}
	return m.def.signature(key)
}

// MetaGraph returns a copy of the MetaGraphDef, with its signatures, collections and saver. It leaves out the two large
// parts: the GraphDef, which [Model.Graph] has, and the object graph, which [Model.ObjectGraph] has.
func (m *Model) MetaGraph() *tfpb.MetaGraphDef { return proto.CloneOf(m.def.meta.def) }

// ObjectGraph returns the objects that TensorFlow 2 saved, which the caller must not change. It is nil for a model
// that has none.
func (m *Model) ObjectGraph() (*tfpb.SavedObjectGraph, error) {
	if m.def.meta.objects == nil {
		return nil, nil
	}
	return m.def.meta.objects()
}

// Call runs the signature with the given key, and returns all its outputs by name. An empty key means
// [DefaultSignature].
func (m *Model) Call(ctx context.Context, key string, inputs map[string]*tensor.Dense, options ...session.RunOption) (
	map[string]*tensor.Dense, error,
) {
	s, err := m.Signature(key)
	if err != nil {
		return nil, err
	}
	args, err := s.Arrange(nil, inputs)
	if err != nil {
		return nil, err
	}
	results, err := m.Run(ctx, s, args, options...)
	if err != nil {
		return nil, err
	}
	outputs := make(map[string]*tensor.Dense, len(results))
	for i, p := range s.Outputs {
		outputs[p.Name] = results[i]
	}
	return outputs, nil
}

// Run is [Model.Call] by position. An input with a default may be nil, or missing from the end. The model keeps a plan
// for each *Signature that it has run, so a caller that makes its own should use it again.
func (m *Model) Run(ctx context.Context, s *Signature, args []*tensor.Dense, options ...session.RunOption) (
	[]*tensor.Dense, error,
) {
	c, err := m.prepare(ctx, s)
	if err != nil {
		return nil, err
	}
	feeds, err := s.bind(args, len(c.assets))
	if err != nil || c.Callable == nil {
		return nil, err
	}
	results, err := c.Run(ctx, append(feeds, c.assets...), options...)
	if err != nil {
		return nil, m.explainRun(s, feeds, err)
	}
	return results, nil
}

// Check reports, without running anything, what would stop every call of a signature: ops that have no kernel, all in
// one error, or variables that were never saved.
func (m *Model) Check(ctx context.Context, s *Signature) error {
	c, err := m.prepare(ctx, s)
	if err != nil || c.Callable == nil {
		return err
	}
	if err := c.Check(ctx); err != nil {
		return status.Wrapf(err, "signature %q", s.Key)
	}
	return m.def.explainUnsaved(s)
}

func (m *Model) prepare(ctx context.Context, s *Signature) (*call, error) {
	if c, ok := m.calls.Load(s); ok {
		return c.(*call), nil
	}
	if s == nil {
		return nil, invalid("the signature is nil")
	}
	c := new(call)
	if len(s.Outputs)+len(s.Targets) == 0 {
		return c, nil
	}
	signature := session.Signature{Feeds: tensorsOf(s.Inputs), Fetches: tensorsOf(s.Outputs), Targets: s.Targets}
	for _, asset := range m.def.assets {
		if !slices.Contains(signature.Feeds, asset.Tensor) {
			signature.Feeds, c.assets = append(signature.Feeds, asset.Tensor), append(c.assets, tensor.Scalar(asset.Path))
		}
	}
	var err error
	if c.Callable, err = m.session.NewCallable(ctx, signature); err != nil {
		return nil, status.Wrapf(err, "signature %q", s.Key)
	}
	first, lost := m.calls.LoadOrStore(s, c)
	if lost {
		err = c.Close()
	}
	return first.(*call), err
}

func tensorsOf(ports []Port) []graph.Tensor {
	tensors := make([]graph.Tensor, len(ports))
	for i, p := range ports {
		tensors[i] = p.Tensor
	}
	return tensors
}
