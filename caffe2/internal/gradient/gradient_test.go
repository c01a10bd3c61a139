package gradient

import (
	"strconv"
	"testing"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/proto/caffe2pb"
)

// TestRulesMakeValidOperators tries each rule on the fewest and the most inputs and outputs, up to five.
func TestRulesMakeValidOperators(t *testing.T) {
	numbered := func(prefix string, n int) []string {
		return each(0, min(n, 5), func(i int) string { return prefix + strconv.Itoa(i) })
	}
	for opType := range rules() {
		o := lower.Operators()[opType]
		if o == nil && opType != "Load" {
			t.Errorf("there is a gradient for %s, but no such operator", opType)
		}
		if o == nil {
			continue
		}
		for _, arity := range [][2]int{{o.Inputs.Min, o.Outputs.Min}, {o.Inputs.Max, o.Outputs.Max}} {
			def := &caffe2pb.OperatorDef{Type: &opType, Input: numbered("x", arity[0]), Output: numbered("y", arity[1])}
			var given []Blobs
			for _, name := range def.GetOutput() {
				given = append(given, Blobs{Dense: "d" + name})
			}
			ops, _, _ := Of(def, given, false) // Some need more outputs or arguments, and then make nothing.
			for _, made := range ops {
				m := lower.Operators()[made.GetType()]
				if m == nil || !m.Inputs.Has(len(made.GetInput())) || !m.Outputs.Has(len(made.GetOutput())) {
					t.Errorf("the gradient of %v has the invalid operator %v", def, made)
				}
			}
		}
	}
}
