package graph_test

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

func Example() {
	g := graph.New()
	x, _ := g.AddOperation(graph.OpSpec{
		Type: "Placeholder", Name: "x",
		Attrs: map[string]any{"dtype": tensor.Float32, "shape": tensor.ShapeOf(-1, 3)},
	})
	pair, _ := g.AddOperation(graph.OpSpec{
		Type: "Pack", Name: "pair", Input: []graph.Input{graph.List{x.Output(0), x.Output(0)}},
	})
	fmt.Println(pair.Output(0))

	before := g.GraphDef()
	_ = pair.SetAttr("axis", -1)
	fmt.Println(pair.Output(0))
	fmt.Println(graph.Diff(before, g.GraphDef()))

	_, err := g.Tensor("pairs:0")
	fmt.Println(err)
	// Output:
	// pair:0 float32[2,?,3]
	// pair:0 float32[?,3,2]
	// op "pair": attribute "axis": got -1, want 0
	// no operation "pairs"; did you mean "pair"?
}
