// Command customop defines an op in Go, and then runs and differentiates an imported graph that uses it.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/custom"
	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// shrink moves each element towards zero by an amount, and stops there.
var shrink = custom.Op{
	Name:    "Shrink",
	Inputs:  []string{"x: float"},
	Outputs: []string{"y: float"},
	Attrs:   []string{"amount: float = 0.5"},
	Shape:   shapeinfer.Unchanged,
	New: func(n *kernel.Node) (kernel.Func, error) {
		amount := n.Float("amount")
		return func(c *kernel.Call) error {
			out, err := c.Reuse(0, c.In(0).Dims(), 0) // in place, if nothing else reads the input
			if err != nil {
				return err
			}
			y := tensor.MustData[float32](out)
			for i, x := range kernel.In[float32](c, 0) {
				y[i] = x - min(max(x, -amount), amount)
			}
			return nil
		}, nil
	},
	Gradient: func(s *op.Scope, o *graph.Operation, dys []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{op.Mul(s, dys[0], op.Abs(s, op.Sign(s, o.Output(0))))}
	},
}

const model = `
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Shrink" input: "x" attr { key: "amount" value { f: 1 } } }`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if err := custom.Define(shrink); err != nil {
		return err
	}
	g, err := importer.FromBytes(ctx, []byte(model))
	if err != nil {
		return err
	}
	s, x, y := op.NewScopeWithGraph(g), g.Operation("x").Output(0), g.Operation("y").Output(0)
	dx := grad.Of(s, []graph.Tensor{y}, []graph.Tensor{x})[0]
	if err := s.Err(); err != nil {
		return err
	}

	sess, err := session.New(g)
	if err != nil {
		return err
	}
	defer sess.Close()
	out, err := sess.Run(ctx, session.Feeds{x: tensor.Vector[float32](-3, 0.5, 2)}, []graph.Tensor{y, dx})
	if err != nil {
		return err
	}
	fmt.Println("y:", out[0])
	fmt.Println("dy/dx:", out[1])
	return nil
}
