// Command callable runs one graph in two ways beyond Session.Run: as a callable, which is prepared once and writes into
// the caller's tensors, and as a partial run (TensorFlow's PRun), which is fed and fetched in instalments.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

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
	s := op.NewScope()
	x, scale := op.Placeholder(s, tensor.Float32), op.Placeholder(s, tensor.Float32)
	squares := op.Square(s, x)
	scaled := op.Mul(s, squares, scale)
	g, err := s.Finalize()
	if err != nil {
		return err
	}
	sess, err := session.New(g)
	if err != nil {
		return err
	}
	defer sess.Close()

	if err := repeatedly(ctx, sess, x, squares); err != nil {
		return err
	}
	return inInstalments(ctx, sess, x, scale, squares, scaled)
}

// repeatedly uses the same two slices for every run.
func repeatedly(ctx context.Context, sess *session.Session, x, squares graph.Tensor) error {
	call, err := sess.NewCallable(ctx, session.Signature{Feeds: []graph.Tensor{x}, Fetches: []graph.Tensor{squares}})
	if err != nil {
		return err
	}
	defer call.Close()
	in, out := []float32{1, 2}, make([]float32, 2)
	feeds, fetches := []*tensor.Dense{tensor.Vector(in...)}, []*tensor.Dense{tensor.Vector(out...)}
	for range 3 {
		if err := call.RunInto(ctx, feeds, fetches); err != nil {
			return err
		}
		fmt.Println("callable:", out)
		copy(in, out)
	}
	return nil
}

// inInstalments chooses a feed from a fetch of the same run. The squares are computed once.
func inInstalments(ctx context.Context, sess *session.Session, x, scale, squares, scaled graph.Tensor) error {
	partial, err := sess.NewPartialRun(ctx, session.Signature{
		Feeds: []graph.Tensor{x, scale}, Fetches: []graph.Tensor{squares, scaled},
	})
	if err != nil {
		return err
	}
	defer partial.Close()
	out, err := partial.Run(ctx, session.Feeds{x: tensor.Vector[float32](1, 2, 4)}, []graph.Tensor{squares})
	if err != nil {
		return err
	}
	largest := slices.Max(tensor.MustData[float32](out[0]))
	if out, err = partial.Run(ctx, session.Feeds{scale: tensor.Scalar(1 / largest)}, []graph.Tensor{scaled}); err != nil {
		return err
	}
	fmt.Println("partial run:", tensor.MustData[float32](out[0]))
	return nil
}
