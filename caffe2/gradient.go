package caffe2

import (
	"github.com/weft/weft/caffe2/internal/gradient"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
)

// A Gradient names the blobs that hold the gradient of another: either Dense, or the Indices of some rows and their
// Values. The zero Gradient is none.
type Gradient struct{ Dense, Indices, Values string }

// GradientOperators takes a gradient for each output of an operator. It returns the gradient of each input, and the
// operators that compute those once the operator has run. The dense gradient of input x is "x_grad", unless it is one of
// the given blobs. An operator that has no gradient is NotFound.
func GradientOperators(def *caffe2pb.OperatorDef, outputs []Gradient) ([]*caffe2pb.OperatorDef, []Gradient, error) {
	found, ok := choose(def)
	if !ok {
		return nil, nil, unsupportedError([]string{def.GetType()})
	}
	if err := found.schema.checkArity(def); err != nil {
		return nil, nil, status.Wrapf(err, "%s", def.GetType())
	}
	if len(outputs) != len(def.GetOutput()) {
		return nil, nil, status.Errorf(status.InvalidArgument, "there are %d gradients for the %d outputs of %s",
			len(outputs), len(def.GetOutput()), def.GetType())
	}
	given := make([]gradient.Blobs, len(outputs))
	for i, g := range outputs {
		given[i] = gradient.Blobs(g)
	}
	ops, made, err := gradient.Of(def, given, found.hasGradient)
	var inputs []Gradient
	for _, g := range made {
		inputs = append(inputs, Gradient(g))
	}
	return ops, inputs, err
}
