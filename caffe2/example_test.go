package caffe2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/tensor"
)

func ExamplePredictor() {
	ctx := context.Background()
	init, err := caffe2.ParseNet([]byte(`
		op { type: "GivenTensorFill" output: "w" arg { name: "shape" ints: [1, 2] } arg { name: "values" floats: [2, 3] } }
		op { type: "ConstantFill" output: "b" arg { name: "shape" ints: 1 } arg { name: "value" f: 1 } }`))
	if err != nil {
		log.Fatal(err)
	}
	net, err := caffe2.ParseNet([]byte(`op { type: "FC" input: ["x", "w", "b"] output: "y" }`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := caffe2.NewPredictor(ctx, init, net)
	if err != nil {
		log.Fatal(err)
	}
	x, _ := tensor.FromSlice([]float32{10, 100}, 1, 2)
	out, err := p.Run(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.MustData[float32](out[0]))
	// Output: [321]
}

func ExampleWorkspace() {
	w := caffe2.NewWorkspace()
	if err := w.Feed("x", tensor.Vector[float32](1, 2)); err != nil {
		log.Fatal(err)
	}
	double := caffe2.Op("Scale", []string{"x"}, []string{"x"}, caffe2.Arg("scale", 2.0))
	if err := w.RunOperator(context.Background(), double, 3); err != nil {
		log.Fatal(err)
	}
	x, err := w.FetchTensor("x")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.MustData[float32](x))
	// Output: [8 16]
}
