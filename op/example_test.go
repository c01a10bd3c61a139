package op_test

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

func Example() {
	s := op.NewScope()
	x := op.Placeholder(s.WithName("x"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1, 2)))
	dense := s.SubScope("dense")
	weights := op.Const(dense, [][]float32{{1, 2}, {3, 4}, {5, 6}})
	y := op.Softmax(dense, op.MatMul(dense, x, weights, op.MatMulTransposeB(true)))
	_, err := s.Finalize()
	fmt.Println(y, err)
	// Output: dense/Softmax:0 float32[?,3] <nil>
}

func ExampleWhile() {
	s := op.NewScope()
	limit := op.Placeholder(s, tensor.Int32, op.PlaceholderShape(tensor.ShapeOf()))
	// The first power of two that is not below limit.
	power := op.While(s, []graph.Tensor{op.Const(s, 1)},
		func(s *op.Scope, vars []graph.Tensor) graph.Tensor { return op.Less(s, vars[0], limit) },
		func(s *op.Scope, vars []graph.Tensor) []graph.Tensor {
			return []graph.Tensor{op.AddV2(s, vars[0], vars[0])}
		})
	fmt.Println(power[0], s.Err())
	// Output: StatelessWhile:0 int32[] <nil>
}
