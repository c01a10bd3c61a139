package summary

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/importer"
	"github.com/weft/weft/status"
)

func TestCountsEachCalledFunctionOnce(t *testing.T) {
	def, err := importer.Parse([]byte(`
		node { name: "a" op: "f" }
		node { name: "b" op: "PartitionedCall" attr { key: "f" value { func { name: "f" } } } }
		library {
			function {
				signature { name: "f" }
				node_def { name: "again" op: "f" }
				node_def { name: "custom" op: "Mine" }
				node_def { name: "w" op: "Const" attr { key: "dtype" value { type: DT_HALF } }
					attr { key: "value" value { tensor { tensor_shape { dim { size: 3 } } } } } }
			}
			function { signature { name: "unused" } node_def { name: "n" op: "Neg" } }
		}`))
	if err != nil {
		t.Fatal(err)
	}
	want := &Summary{
		Path: "a.pbtxt", Format: "GraphDef", Operations: 2, Functions: 2, Guessed: true,
		Signatures: []Signature{{Problem: "broken\nunknown ops: Mine"}},
		Parameters: Parameters{Tensors: 1, Values: 3, Bytes: 6},
		Ops:        []OpCount{{"f", 2}, {"Const", 1}, {"Mine", 1}, {"PartitionedCall", 1}},
	}
	if diff := cmp.Diff(want, OfBroken("a.pbtxt", def, status.Errorf(status.NotFound, "broken"))); diff != "" {
		t.Error(diff)
	}
}
