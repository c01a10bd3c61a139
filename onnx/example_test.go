package onnx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// This exports a graph, imports the model again and runs it. [onnx.LoadFile] would read the model from a file.
func Example() {
	ctx := context.Background()
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1)))
	y := op.Relu(s, op.Sub(s, x, op.Const(s, float32(2))))
	g, err := s.Finalize()
	if err != nil {
		log.Fatal(err)
	}
	exported, err := onnx.Export(ctx, g,
		[]onnx.Port{{Name: "values", Tensor: x, Dims: []string{"batch"}}}, []onnx.Port{{Name: "excess", Tensor: y}})
	if err != nil {
		log.Fatal(err)
	}

	m, err := onnx.Import(ctx, exported)
	if err != nil {
		log.Fatal(err)
	}
	sess, err := session.New(m.Graph)
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()
	feeds := session.Feeds{m.Inputs[0].Tensor: tensor.Vector[float32](1, 3, 5)}
	out, err := sess.Run(ctx, feeds, []graph.Tensor{m.Outputs[0].Tensor})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Outputs[0].Name, tensor.MustData[float32](out[0]))
	// Output: excess [0 1 3]
}
