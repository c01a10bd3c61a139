package caffe2

import (
	"maps"
	"slices"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
)

// Unlimited is the most inputs or outputs of an operator that takes any number.
const Unlimited = lower.Many

// A Schema describes a type of operator.
type Schema struct {
	MinInputs, MaxInputs, MinOutputs, MaxOutputs int
	// Args names the arguments that have an effect. Others are ignored.
	Args []string
	// MayOverwrite and MustOverwrite list the pairs of an input and an output, by position, that Caffe2 allows and
	// requires to be one blob.
	MayOverwrite, MustOverwrite [][2]int
}

// SchemaOf returns the schema of a type of operator, or NotFound.
func SchemaOf(opType string) (Schema, error) {
	found, ok := choose(&caffe2pb.OperatorDef{Type: &opType})
	if !ok {
		hint := suggest.Hint(opType, slices.Values(RegisteredOperators()))
		return Schema{}, status.Errorf(status.NotFound, "there is no operator %q%s", opType, hint)
	}
	return found.schema.clone(), nil
}

func (s Schema) clone() Schema {
	s.Args, s.MayOverwrite, s.MustOverwrite = slices.Clone(s.Args), slices.Clone(s.MayOverwrite),
		slices.Clone(s.MustOverwrite)
	return s
}

// RegisteredOperators returns the sorted types of the built-in operators and of those given to [Register].
func RegisteredOperators() []string {
	types := slices.AppendSeq([]string{saveOp, loadOp}, maps.Keys(lower.Operators()))
	registry.RLock()
	defer registry.RUnlock()
	for key := range registry.implementations {
		types = append(types, key.opType)
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// NearbyOperators returns up to three registered types that resemble a name, nearest first.
func NearbyOperators(name string) []string {
	return suggest.Near(name, slices.Values(RegisteredOperators()))
}

func (s Schema) checkArity(def *caffe2pb.OperatorDef) error {
	if n, want := len(def.GetInput()), (lower.Arity{Min: s.MinInputs, Max: s.MaxInputs}); !want.Has(n) {
		return status.Errorf(status.InvalidArgument, "it has %d inputs, but takes %v", n, want)
	}
	if n, want := len(def.GetOutput()), (lower.Arity{Min: s.MinOutputs, Max: s.MaxOutputs}); !want.Has(n) {
		return status.Errorf(status.InvalidArgument, "it has %d outputs, but gives %v", n, want)
	}
	return nil
}

// Verify returns InvalidArgument unless def has a valid number of inputs and outputs, and follows the rules for
// overwriting. Nets need only the former; the rules matter for a net that Caffe2 itself will run.
func (s Schema) Verify(def *caffe2pb.OperatorDef) error {
	if err := s.checkArity(def); err != nil {
		return err
	}
	in, out := def.GetInput(), def.GetOutput()
	for _, pair := range s.MustOverwrite {
		if i, o := pair[0], pair[1]; i < len(in) && o < len(out) && in[i] != out[o] {
			return status.Errorf(status.InvalidArgument, "output %d must overwrite input %d, %q", o, i, in[i])
		}
	}
	readAt := map[string][]int{}
	for i, name := range in {
		readAt[name] = append(readAt[name], i)
	}
	for o, name := range out {
		for _, i := range readAt[name] {
			if pair := [2]int{i, o}; !slices.Contains(s.MayOverwrite, pair) && !slices.Contains(s.MustOverwrite, pair) {
				return status.Errorf(status.InvalidArgument, "output %d must not overwrite input %d, %q", o, i, name)
			}
		}
	}
	return nil
}
