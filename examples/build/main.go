// Command build makes a graph in Go and runs it: one dense layer with a softmax.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	// Constructors return no errors. The scope keeps the first, with the line that caused it, for Finalize.
	s := op.NewScope()
	x := op.Placeholder(s.WithName("x"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1, 2)))
	weights := op.Const(s, [][]float32{{1, 0, -1}, {0, 1, -1}})
	scores := op.Softmax(s.WithName("scores"), op.MatMul(s, x, weights))
	g, err := s.Finalize()
	if err != nil {
		return err
	}
	fmt.Println(scores) // Shapes are known before anything runs.

	sess, err := session.New(g)
	if err != nil {
		return err
	}
	defer sess.Close()
	in, err := tensor.FromSlice([]float32{2, 0}, 1, 2)
	if err != nil {
		return err
	}
	out, err := sess.Run(ctx, session.Feeds{x: in}, []graph.Tensor{scores})
	if err != nil {
		return err
	}
	fmt.Printf("%.2f\n", tensor.MustData[float32](out[0]))
	return nil
}
