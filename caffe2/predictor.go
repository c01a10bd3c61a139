package caffe2

import (
	"context"
	"maps"
	"slices"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Predictor runs a net for inference. Its weights are constants and it keeps only the outputs, so layers are fused
// and weights packed once. What a run writes is its own, so runs may be concurrent and do not affect each other.
type Predictor struct {
	weights         *Workspace
	program         *program
	inputs, outputs []string
	// known has the names that can be fed, and computed the outputs that a graph gives.
	known, computed map[string]bool
}

// NewPredictor runs init, which may be nil, in a workspace of its own, and returns a predictor for net.
//
// The inputs are net's external inputs, or if it declares none the blobs that it reads and init does not write. The
// outputs are its external outputs, or if it declares none the results that nothing reads.
func NewPredictor(ctx context.Context, init, net *caffe2pb.NetDef, options ...Option) (*Predictor, error) {
	w, p, err := prepare(ctx, init, net, options)
	if err != nil {
		return nil, err
	}
	return w.newPredictor(p), nil
}

// prepare returns a new workspace in which init has run, and the program of net.
func prepare(ctx context.Context, init, net *caffe2pb.NetDef, options []Option) (*Workspace, *program, error) {
	var unsupported []string
	for _, o := range slices.Concat(init.GetOp(), net.GetOp()) {
		if _, ok := choose(o); !ok {
			unsupported = append(unsupported, o.GetType())
		}
	}
	if len(unsupported) > 0 {
		return nil, nil, unsupportedError(unsupported)
	}
	p, err := newProgram(net)
	if err != nil {
		return nil, nil, err
	}
	w := NewWorkspace(options...)
	if init != nil {
		err = status.Wrapf(w.RunNetOnce(ctx, init), "init net")
	}
	return w, p, err
}

// NewPredictor returns a predictor whose weights are the values that the workspace's blobs have now.
func (w *Workspace) NewPredictor(net *caffe2pb.NetDef) (*Predictor, error) {
	p, err := newProgram(net)
	if err != nil {
		return nil, err
	}
	return w.snapshot().newPredictor(p), nil
}

// snapshot returns a workspace with no parent and the values that w sees, which it shares.
func (w *Workspace) snapshot() *Workspace {
	s := &Workspace{config: w.config, counters: w.counters, blobs: map[string]any{}}
	for _, name := range w.Blobs() {
		if value, _ := w.find(name); value != nil {
			s.blobs[name] = value
		}
	}
	return s
}

func (w *Workspace) newPredictor(program *program) *Predictor {
	def := program.def
	p := &Predictor{
		weights: w, program: program, inputs: def.GetExternalInput(), outputs: netOutputs(def), computed: map[string]bool{},
	}
	if len(p.inputs) == 0 {
		p.inputs = slices.DeleteFunc(netInputs(def), w.Has)
	}
	p.known = setOf(p.inputs, p.outputs, netInputs(def), w.Blobs())
	for i, o := range def.GetOp() {
		if program.steps[i].usesWorkspace {
			clear(p.computed)
		}
		for _, name := range o.GetOutput() {
			p.computed[name] = program.steps[i].lowering != nil
		}
	}
	program.keepOnly(p.outputs)
	return p
}

// Inputs returns the names of the inputs, in order. A net's external inputs usually list its weights after its data.
func (p *Predictor) Inputs() []string { return slices.Clone(p.inputs) }

// Outputs returns the names of the outputs, in order.
func (p *Predictor) Outputs() []string { return slices.Clone(p.outputs) }

// Run feeds the first inputs and returns the outputs, both by position. The inputs are never written, and the outputs
// belong to the caller.
func (p *Predictor) Run(ctx context.Context, inputs ...*tensor.Dense) ([]*tensor.Dense, error) {
	if len(inputs) > len(p.inputs) {
		return nil, status.Errorf(status.InvalidArgument, "there are %d values for the inputs %q", len(inputs), p.inputs)
	}
	named := make(map[string]*tensor.Dense, len(inputs))
	for i, value := range inputs {
		named[p.inputs[i]] = value
	}
	return p.run(ctx, named)
}

// RunNames is [Predictor.Run] by name. Feeding a weight replaces it for this run.
func (p *Predictor) RunNames(ctx context.Context, inputs map[string]*tensor.Dense) (map[string]*tensor.Dense, error) {
	values, err := p.run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	named := make(map[string]*tensor.Dense, len(values))
	for i, value := range values {
		named[p.outputs[i]] = value
	}
	return named, nil
}

func (p *Predictor) run(ctx context.Context, inputs map[string]*tensor.Dense) ([]*tensor.Dense, error) {
	w := p.weights.newOverlay()
	for name, value := range inputs {
		if !p.known[name] {
			return nil, status.Errorf(status.NotFound, "the net has no input %q%s", name,
				suggest.Hint(name, maps.Keys(p.known)))
		}
		if value == nil {
			return nil, status.Errorf(status.InvalidArgument, "input %q is nil", name)
		}
		w.blobs[name] = value
	}
	if err := p.program.run(ctx, w, nil); err != nil {
		return nil, err
	}
	results := make([]*tensor.Dense, len(p.outputs))
	for i, name := range p.outputs {
		fetch := w.FetchTensor
		if p.computed[name] {
			fetch = w.tensor
		}
		var err error
		if results[i], err = fetch(name); err != nil {
			return nil, err
		}
	}
	return results, nil
}
