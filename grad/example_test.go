package grad_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
)

// The first and second derivatives of x³ at 2.
func Example() {
	s := op.NewScope()
	x := []graph.Tensor{op.Const(s, 2.0)}
	y := []graph.Tensor{op.Pow(s, x[0], op.Const(s, 3.0))}
	first := grad.Of(s, y, x)
	second := grad.Of(s, first, x)
	g, err := s.Finalize()
	if err != nil {
		log.Fatal(err)
	}

	sess, err := session.New(g)
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()
	out, err := sess.Run(context.Background(), nil, []graph.Tensor{first[0], second[0]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].At(0), out[1].At(0))
	// Output: 12 12
}
