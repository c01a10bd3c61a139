// Command train teaches a small convolutional network to tell four figures apart, and exports it as a SavedModel. Run
// again with more steps, it carries on from its last checkpoint.
//
//	go run ./examples/train -dir run -steps 200
//	go run ./examples/train -dir run -steps 400
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/train"
)

func main() {
	dir := flag.String("dir", "run", "the folder for checkpoints and the exported model")
	steps := flag.Int64("steps", 400, "the number of training steps to reach")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *dir, *steps); err != nil {
		log.Fatal(err)
	}
}

type network struct {
	vars                    *train.Variables
	images, labels          graph.Tensor
	probabilities, accuracy graph.Tensor
	step                    *graph.Operation
}

func newNetwork(s *op.Scope) *network {
	n := &network{
		vars:   train.NewVariables(s, 1),
		images: op.Placeholder(s.WithName("images"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1, side, side, 1))),
		labels: op.Placeholder(s.WithName("labels"), tensor.Int64, op.PlaceholderShape(tensor.ShapeOf(-1))),
	}
	x := n.convolve(s.SubScope("conv1"), n.images, 1, 12)
	x = op.MaxPool(s, x, []int64{1, 2, 2, 1}, []int64{1, 2, 2, 1}, "VALID")
	x = n.convolve(s.SubScope("conv2"), x, 12, 32)
	x = op.Max(s, x, op.Const(s, []int{1, 2}))
	logits := op.MatMul(s, x, n.vars.New(s, "weights", train.Glorot(), tensor.Float32, 32, len(outlines)).Value)
	n.probabilities = op.Softmax(s.WithName("probabilities"), logits)

	losses, _ := op.SparseSoftmaxCrossEntropyWithLogits(s, logits, n.labels)
	n.step = n.vars.Minimize(s, train.Adam{Rate: 0.005}, op.Mean(s, losses, op.Const(s, 0)))
	right := op.Equal(s, op.ArgMax(s, logits, op.Const(s, 1)), n.labels)
	n.accuracy = op.Mean(s, op.Cast(s, right, tensor.Float32), op.Const(s, 0))
	return n
}

func (n *network) convolve(s *op.Scope, x graph.Tensor, in, out int) graph.Tensor {
	filter := n.vars.New(s, "filter", train.He(), tensor.Float32, 3, 3, in, out)
	bias := n.vars.New(s, "bias", train.Constant(0), tensor.Float32, out)
	return op.Relu(s, op.BiasAdd(s, op.Conv2D(s, x, filter.Value, []int64{1, 1, 1, 1}, "SAME"), bias.Value))
}

// feed runs the network on one stream of figures.
func (n *network) feed(ctx context.Context, sess *session.Session, stream int64, count int, targets ...*graph.Operation,
) (accuracy float32, err error) {
	images, labels, err := generate(uint64(stream), count)
	if err != nil {
		return 0, err
	}
	out, err := sess.Run(ctx, session.Feeds{n.images: images, n.labels: labels}, []graph.Tensor{n.accuracy},
		session.Targets(targets...))
	if err != nil {
		return 0, err
	}
	return tensor.MustData[float32](out[0])[0], nil
}

// unseen is the stream that training never draws: step i has stream i, from 1 on.
const unseen = 0

func run(ctx context.Context, w io.Writer, dir string, steps int64) error {
	s := op.NewScope()
	n := newNetwork(s)
	g, err := s.Finalize()
	if err != nil {
		return err
	}
	sess, err := session.New(g)
	if err != nil {
		return err
	}
	defer sess.Close()

	checkpoints := filepath.Join(dir, "checkpoints")
	done, err := n.vars.Resume(ctx, sess, checkpoints)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "starting after step %d\n", done)
	for step := done + 1; step <= steps; step++ {
		if _, err := n.feed(ctx, sess, step, 32, n.step); err != nil {
			return err
		}
		if step%100 != 0 && step != steps {
			continue
		}
		if _, err := n.vars.Save(ctx, sess, checkpoints); err != nil {
			return err
		}
		accuracy, err := n.feed(ctx, sess, unseen, 1000)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "step %d: %.1f%% right on unseen figures\n", step, 100*accuracy)
	}
	return savedmodel.Save(ctx, filepath.Join(dir, "model"), &savedmodel.Export{
		Session: sess,
		Signatures: []*savedmodel.Signature{{
			Key:     savedmodel.DefaultSignature,
			Inputs:  []savedmodel.Port{{Name: "images", Tensor: n.images}},
			Outputs: []savedmodel.Port{{Name: "probabilities", Tensor: n.probabilities}},
		}},
	})
}
