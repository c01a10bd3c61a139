package session_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

func Example() {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	y := op.Sum(s, op.Square(s, x), op.Const(s, 0))
	g, err := s.Finalize()
	if err != nil {
		log.Fatal(err)
	}
	sess, err := session.New(g)
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()

	out, err := sess.Run(context.Background(), session.Feeds{x: tensor.Vector[float32](3, 4)}, []graph.Tensor{y})
	fmt.Println(out, err)
	// Output: [float32[] 25] <nil>
}

func ExampleCallable_RunInto() {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	y := op.Neg(s, x)
	sess, err := session.New(s.Graph())
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()

	ctx := context.Background()
	negate, err := sess.NewCallable(ctx, session.Signature{Feeds: []graph.Tensor{x}, Fetches: []graph.Tensor{y}})
	if err != nil {
		log.Fatal(err)
	}
	result := make([]float32, 2)
	err = negate.RunInto(ctx, []*tensor.Dense{tensor.Vector[float32](1, 2)}, []*tensor.Dense{tensor.Vector(result...)})
	fmt.Println(result, err)
	// Output: [-1 -2] <nil>
}

func ExamplePartialRun() {
	s := op.NewScope()
	a, b := op.Placeholder(s, tensor.Int32), op.Placeholder(s, tensor.Int32)
	square := op.Square(s, a)
	sum := op.AddV2(s, square, b)
	sess, err := session.New(s.Graph())
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()

	ctx := context.Background()
	run, err := sess.NewPartialRun(ctx, session.Signature{Feeds: []graph.Tensor{a, b}, Fetches: []graph.Tensor{square, sum}})
	if err != nil {
		log.Fatal(err)
	}
	defer run.Close()
	fmt.Println(run.Run(ctx, session.Feeds{a: tensor.Scalar[int32](3)}, []graph.Tensor{square}))
	fmt.Println(run.Run(ctx, session.Feeds{b: tensor.Scalar[int32](1)}, []graph.Tensor{sum}))
	// Output:
	// [int32[] 9] <nil>
	// [int32[] 10] <nil>
}
