package shapeinfer_test

import (
	"fmt"

	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

func Example() {
	matrix := func(rows, columns int) shapeinfer.Fact {
		return shapeinfer.Fact{DType: tensor.Float32, Shape: tensor.ShapeOf(rows, columns)}
	}
	product := &shapeinfer.Node{
		Op: "MatMul", Inputs: []shapeinfer.Fact{matrix(-1, 784), matrix(784, 10)}, Outputs: []tensor.DType{tensor.Float32},
	}
	facts, err := shapeinfer.Infer(product)
	fmt.Println(facts[0].Shape, err)

	product.Inputs[1] = matrix(768, 10)
	_, err = shapeinfer.Infer(product)
	fmt.Println(err)
	// Output:
	// [?,10] <nil>
	// inner dimensions differ: [?,784] × [768,10]
}
