package tf_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tf"
	"github.com/weft/weft/tf/op"
)

func Example() {
	s := op.NewScope()
	x := op.Placeholder(s, tf.Float)
	y := op.MatMul(s, x, op.Const(s, [][]float32{{1}, {10}}))
	g, err := s.Finalize()
	if err != nil {
		log.Fatal(err)
	}
	sess, err := tf.NewSession(g, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()

	in, _ := tf.NewTensor([][]float32{{1, 2}, {3, 4}})
	out, err := sess.Run(map[tf.Output]*tf.Tensor{x: in}, []tf.Output{y}, nil)
	fmt.Println(out[0].Value(), err)
	// Output: [[21] [43]] <nil>
}

func ExampleSession_NewPartialRun() {
	s := op.NewScope()
	a, b := op.Placeholder(s.SubScope("a"), tf.Int32), op.Placeholder(s.SubScope("b"), tf.Int32)
	square := op.Square(s, a)
	sum := op.Add(s, square, b)
	g, _ := s.Finalize()
	sess, _ := tf.NewSession(g, nil)
	defer sess.Close()

	run, _ := sess.NewPartialRun([]tf.Output{a, b}, []tf.Output{square, sum}, nil)
	three, _ := tf.NewTensor(int32(3))
	first, _ := run.Run(map[tf.Output]*tf.Tensor{a: three}, []tf.Output{square}, nil)
	second, _ := run.Run(map[tf.Output]*tf.Tensor{b: first[0]}, []tf.Output{sum}, nil)
	fmt.Println(first[0].Value(), second[0].Value())
	// Output: 9 18
}

// The native session takes a context, which the binding's API has no place for.
func ExampleSession_Native() {
	s := op.NewScope()
	greeting := op.Const(s, "hello")
	g, _ := s.Finalize()
	sess, _ := tf.NewSession(g, nil)
	defer sess.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := sess.Native().Run(ctx, nil, []graph.Tensor{greeting.Native()})
	fmt.Println(tf.WrapTensor(out[0]).Value(), err)
	// Output: hello <nil>
}
