// Package lower translates Caffe2's operators to ops of the graph.
//
// A [Builder] translates a run of operators for inputs whose dtypes and sizes are known, and records what it assumed
// of each. An operator that needs a size or a value that only a run can give ends the run: see [ErrNeedsRun].
//
// Rules are written in Caffe2's layout. The graph's convolutions put channels last, so their NCHW results are
// transposes; the helpers in layout.go look through those, and the transposes that nothing reads never run.
package lower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// ErrNeedsRun reports that an operator can be translated only once the ones before it have run.
var ErrNeedsRun = errors.New("it depends on a size or value that is known only in a run")

// An Input describes a blob that the operators read before they write it.
type Input struct {
	Spec tensor.Spec
	// Value may be nil if the graph is only for inspection.
	Value *tensor.Dense
	// Constant makes Value a part of the graph.
	Constant bool
}

// A Source looks up inputs. It returns NotFound for a blob that does not exist.
type Source func(name string) (Input, error)

// A Feed is an input together with what the graph assumes of it.
type Feed struct {
	Name string
	// Placeholders all take the blob's value.
	Placeholders []graph.Tensor

	input        Input
	sized, loose graph.Tensor
	// absent and pinned are set if the graph relies on there being no such blob, and on the blob's elements.
	absent, pinned bool
}

// Pinned reports whether the graph relies on the elements of a fed blob.
func (f *Feed) Pinned() bool { return f.pinned }

// Accepts reports whether the graph is right for a value of the blob, which is nil if there is none.
func (f *Feed) Accepts(value *tensor.Dense) bool {
	switch {
	case f.absent || value == nil:
		return f.absent && value == nil
	case f.input.Constant:
		return value == f.input.Value
	case f.pinned:
		return value.Equal(f.input.Value)
	case value.DType() != f.input.Spec.DType:
		return false
	case f.sized.Op != nil:
		return f.input.Spec.Shape.Accepts(value.Dims())
	}
	return value.Rank() == f.input.Spec.Shape.Rank()
}

// A Seed is a placeholder for the two int64s that select the random numbers of the operator at a position.
type Seed struct {
	Position    int
	Placeholder graph.Tensor
}

// A Builder adds operators to a graph.
type Builder struct {
	Graph *graph.Graph
	Feeds []*Feed
	Seeds []Seed
	// Standalone makes a graph that needs only its inputs: it has one placeholder for each, checks their shapes, and
	// draws its own seeds.
	Standalone bool
	// Portable prefers ops that ONNX has to those that are faster or check more.
	Portable bool

	source    Source
	feeds     map[string]*Feed
	written   map[string]edge
	constants map[edge]*tensor.Dense
	learnt    map[edge]*tensor.Dense
	// twins maps a channels-first tensor to the channels-last one that it is a transpose of.
	twins map[edge]edge
}

// NewBuilder returns a builder with an empty graph.
func NewBuilder(source Source) *Builder {
	return &Builder{
		Graph: graph.New(), source: source,
		feeds: map[string]*Feed{}, written: map[string]edge{}, constants: map[edge]*tensor.Dense{},
		learnt: map[edge]*tensor.Dense{}, twins: map[edge]edge{},
	}
}

// Written returns the last value that an operator gave a blob.
func (b *Builder) Written(name string) (graph.Tensor, bool) {
	t, ok := b.written[name]
	return t, ok
}

// Read returns the present value of a blob, whether an operator wrote it or the source has it.
func (b *Builder) Read(name string) (t graph.Tensor, err error) {
	defer catch(&err)
	return (&call{Builder: b, prefix: "input"}).blob(name), nil
}

// Forget undoes the writes to a blob, so that the source is asked for it.
func (b *Builder) Forget(name string) {
	delete(b.written, name)
	delete(b.feeds, name)
}

// Learn lets later operators rely on the value that t has in one run.
func (b *Builder) Learn(t graph.Tensor, value *tensor.Dense) error {
	b.learnt[t] = value
	return t.SetShape(value.Shape())
}

// Constant returns the value of t if it is a constant, and otherwise nil. The caller must not change it.
func (b *Builder) Constant(t graph.Tensor) *tensor.Dense { return b.constants[t] }

// Finish ends the use of the source, and drops the inputs' values so that a cached graph does not keep them alive.
func (b *Builder) Finish() {
	b.source = nil
	for _, f := range b.Feeds {
		if !f.input.Constant && !f.pinned {
			f.input.Value = nil
		}
	}
}

// failure unwinds a rule to Add, so that rules read straight through.
type failure struct{ err error }

func catch(err *error) {
	switch v := recover().(type) {
	case nil:
	case failure:
		*err = v.err
	default:
		*err = status.Errorf(status.Internal, "translating the operator panicked: %v", v)
	}
}

// Add translates the operator at a position of its net. If that fails, the blobs stay as they were.
func (b *Builder) Add(position int, def *caffe2pb.OperatorDef, o *Operator) (err error) {
	c := &call{
		Builder: b, List: arg.List(def.GetArg()), def: def, position: position,
		prefix: fmt.Sprintf("op%d", position), outputs: make([]edge, len(def.GetOutput())),
	}
	defer catch(&err)
	c.require(o.Inputs.Has(c.numIn()), "it has %d inputs, and takes %v", c.numIn(), o.Inputs)
	c.require(o.Outputs.Has(len(c.outputs)), "it has %d outputs, and gives %v", len(c.outputs), o.Outputs)
	o.rule(c)
	if i := slices.Index(c.outputs, edge{}); i >= 0 {
		return status.Errorf(status.InvalidArgument, "with these inputs and arguments it has no output %d", i)
	}
	for i, name := range def.GetOutput() {
		b.written[name] = c.outputs[i]
	}
	return nil
}
