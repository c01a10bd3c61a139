package caffe2

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/caffe2pb"
)

// ParseNet reads a NetDef in binary or text form.
func ParseNet(data []byte) (*caffe2pb.NetDef, error) { return parse(data, &caffe2pb.NetDef{}) }

// ParsePlan reads a PlanDef in binary or text form.
func ParsePlan(data []byte) (*caffe2pb.PlanDef, error) { return parse(data, &caffe2pb.PlanDef{}) }

func parse[M proto.Message](data []byte, m M) (none M, err error) {
	if wire.IsText(data) {
		if err = wire.UnmarshalText(data, m); err == nil {
			return m, nil
		}
		proto.Reset(m) // A short binary message can consist of printable bytes.
	}
	switch binaryErr := wire.Unmarshal(data, m); {
	case binaryErr == nil:
		return m, nil
	case err == nil:
		err = binaryErr
	}
	return none, err
}

// Op returns the definition of an operator.
func Op(opType string, inputs, outputs []string, args ...*caffe2pb.Argument) *caffe2pb.OperatorDef {
	return &caffe2pb.OperatorDef{Type: &opType, Input: inputs, Output: outputs, Arg: args}
}

// Arg returns an argument of an operator.
func Arg[T bool | int | float64 | string | []int | []float32 | []string](name string, value T) *caffe2pb.Argument {
	return arg.New(name, value)
}

// netInputs lists the blobs that a net reads before it writes them, in order.
func netInputs(def *caffe2pb.NetDef) []string {
	var names []string
	seen := map[string]bool{}
	for _, o := range def.GetOp() {
		for _, name := range o.GetInput() {
			if !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
		for _, name := range o.GetOutput() {
			seen[name] = true
		}
	}
	return names
}

// netOutputs returns a net's external outputs, or if it declares none the first outputs of operators that nothing reads.
func netOutputs(def *caffe2pb.NetDef) []string {
	if len(def.GetExternalOutput()) > 0 {
		return slices.Clone(def.GetExternalOutput())
	}
	var names []string
	later := map[string]bool{}
	for _, o := range slices.Backward(def.GetOp()) {
		if out := o.GetOutput(); len(out) > 0 && !later[out[0]] {
			names = append(names, out[0])
		}
		for _, name := range slices.Concat(o.GetInput(), o.GetOutput()) {
			later[name] = true
		}
	}
	slices.Reverse(names)
	return names
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		set[name] = true
	}
	return set
}
