// Package gradient makes the operators that compute the gradient of one of Caffe2's operators. They are the ones that
// Caffe2 makes, or have the same results, so it can run them too.
package gradient

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
)

// Blobs names the gradient of a blob: a dense one, or indices and values, or none.
type Blobs struct{ Dense, Indices, Values string }

// A maker collects the gradient operators of one operator. Its first error sticks.
type maker struct {
	def  *caffe2pb.OperatorDef
	args arg.List
	// given has the gradients of the outputs, and made those of the inputs.
	given, made []Blobs
	ops         []*caffe2pb.OperatorDef
	err         error
}

type rule func(*maker)

// Of returns the operators for def, whose numbers of inputs and outputs have been checked, and its inputs' gradients.
// With closure set, one operator takes the inputs, the outputs and their gradients.
func Of(def *caffe2pb.OperatorDef, outputs []Blobs, closure bool) ([]*caffe2pb.OperatorDef, []Blobs, error) {
	r := rules()[def.GetType()]
	if closure {
		r = closureGradient
	}
	if r == nil {
		return nil, nil, status.Errorf(status.NotFound, "operator %s has no gradient", def.GetType())
	}
	m := &maker{def: def, args: def.GetArg(), given: outputs, made: make([]Blobs, len(def.GetInput()))}
	if r(m); m.err != nil {
		return nil, nil, status.Wrapf(m.err, "the gradient of %s", def.GetType())
	}
	return m.ops, m.made, nil
}

func (m *maker) fail(format string, args ...any) {
	if m.err == nil {
		m.err = status.Errorf(status.InvalidArgument, format, args...)
	}
}

func (m *maker) numIn() int { return len(m.made) }

func (m *maker) in(i int) string {
	if i >= m.numIn() {
		m.fail("it needs input %d", i)
		return ""
	}
	return m.def.GetInput()[i]
}

func (m *maker) out(i int) string {
	if i >= len(m.def.GetOutput()) {
		m.fail("it needs output %d", i)
		return ""
	}
	return m.def.GetOutput()[i]
}

// dy returns the gradient of an output.
func (m *maker) dy(i int) string {
	if i >= len(m.given) || m.given[i].Dense == "" {
		m.fail("it needs a dense gradient for output %d", i)
		return ""
	}
	return m.given[i].Dense
}

// dx names the dense gradient of an input.
func (m *maker) dx(i int) string {
	name := m.in(i) + "_grad"
	if i < m.numIn() {
		m.made[i].Dense = name
	}
	return name
}

// values names the values of an input's sparse gradient.
func (m *maker) values(i int, indices string) string {
	m.made[i] = Blobs{Indices: indices, Values: m.in(i) + "_grad_values"}
	return m.made[i].Values
}

// temp names a blob that only the gradient operators use.
func (m *maker) temp(purpose string) string { return "_" + m.out(0) + "_grad_" + purpose }

func each(from, to int, name func(int) string) []string {
	var names []string
	for i := from; i < to; i++ {
		names = append(names, name(i))
	}
	return names
}

func list(names ...string) []string { return names }

// emit adds an operator with the forward one's device and engine.
func (m *maker) emit(opType string, inputs, outputs []string, args ...*caffe2pb.Argument) {
	m.ops = append(m.ops, proto.CloneOf(&caffe2pb.OperatorDef{
		Type: &opType, Input: inputs, Output: outputs, Arg: args,
		DeviceOption: m.def.GetDeviceOption(), Engine: m.def.Engine, IsGradientOp: new(true),
	}))
}

// inherit is emit with the forward operator's arguments, other than those given.
func (m *maker) inherit(opType string, inputs, outputs []string, args ...*caffe2pb.Argument) {
	kept := m.args
	for _, a := range args {
		kept = kept.Without(a.GetName())
	}
	m.emit(opType, inputs, outputs, slices.Concat(kept, args)...)
}

// own is inherit for the operator named after the forward one.
func (m *maker) own(inputs, outputs []string, args ...*caffe2pb.Argument) {
	m.inherit(m.def.GetType()+"Gradient", inputs, outputs, args...)
}

func closureGradient(m *maker) {
	m.own(slices.Concat(m.def.GetInput(), m.def.GetOutput(), each(0, len(m.given), m.dy)), each(0, m.numIn(), m.dx))
}
