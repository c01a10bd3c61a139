package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/train"
)

// This fits the slope of a line.
func Example() {
	s := op.NewScope()
	vars := train.NewVariables(s, 1)
	slope := vars.New(s, "slope", train.Normal(1), tensor.Float64)
	x, y := op.Const(s, []float64{1, 2, 3}), op.Const(s, []float64{2.5, 5, 7.5})
	step := vars.Minimize(s, train.SGD{Rate: 0.05}, op.L2Loss(s, op.Sub(s, op.Mul(s, slope.Value, x), y)))
	g, err := s.Finalize()
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	sess, err := session.New(g)
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()
	err = vars.Initialize(ctx, sess)
	for i := 0; i < 20 && err == nil; i++ {
		_, err = sess.Run(ctx, nil, nil, session.Targets(step))
	}
	if err != nil {
		log.Fatal(err)
	}
	out, err := sess.Run(ctx, nil, []graph.Tensor{slope.Value})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", out[0].At(0))
	// Output: 2.500
}
