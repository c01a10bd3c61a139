package rewrite

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/tensor"
)

func TestPrune(t *testing.T) {
	s := op.NewScope()
	x := op.Placeholder(s.WithName("x"), tensor.Float32)
	halves := op.Split(s.WithName("halves"), op.Const(s.WithName("axis"), 0), x, 2)
	y := op.Sub(s.WithName("y").ColocateWith(x.Op), halves[0], halves[1])
	op.Neg(s.WithName("unused"), y)
	g, err := s.Finalize()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		feeds []graph.Tensor
		want  map[string]string // the type of each operation
	}{
		{[]graph.Tensor{x}, map[string]string{"x": "Placeholder", "axis": "Const", "halves": "Split", "y": "Sub"}},
		{halves, map[string]string{"halves": "Placeholder", "halves_1": "Placeholder", "y": "Sub"}},
		{[]graph.Tensor{x, halves[0]},
			map[string]string{"x": "Placeholder", "axis": "Const", "halves": "Split", "halves_0": "Placeholder", "y": "Sub"}},
	} {
		p := &Part{Signature: &savedmodel.Signature{Outputs: []savedmodel.Port{{Tensor: y}}}, renamed: map[graph.Tensor]string{}}
		for _, feed := range c.feeds {
			p.Signature.Inputs = append(p.Signature.Inputs, savedmodel.Port{Tensor: feed, Spec: tensor.Spec{DType: feed.DType()}})
		}
		if err := p.prune(g); err != nil {
			t.Fatal(err)
		}
		pruned, _, err := p.Import(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, o := range pruned.Operations() {
			got[o.Name()] = o.Type()
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("feeding %v: %s", c.feeds, diff)
		}
	}
}
