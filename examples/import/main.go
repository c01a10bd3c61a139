// Command import reads a GraphDef, adds an operation of its own to it, and runs both by name.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// A binary GraphDef is read in the same way, and importer.FromFile reads either from disk.
//
//go:embed celsius.pbtxt
var graphDef []byte

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	g, err := importer.FromBytes(ctx, graphDef)
	if err != nil {
		return err
	}
	celsius, err := g.Tensor("celsius")
	if err != nil {
		return err
	}
	s := op.NewScopeWithGraph(g)
	op.Less(s.WithName("frost"), celsius, op.Const(s, float32(0)))
	if err := s.Err(); err != nil {
		return err
	}

	sess, err := session.New(g)
	if err != nil {
		return err
	}
	defer sess.Close()
	feeds := map[string]*tensor.Dense{"fahrenheit": tensor.Vector[float32](14, 50, 212)}
	out, err := sess.RunNames(ctx, feeds, []string{"celsius", "frost"})
	if err != nil {
		return err
	}
	fmt.Printf("%.1f\n%v\n", tensor.MustData[float32](out[0]), tensor.MustData[bool](out[1]))
	return nil
}
