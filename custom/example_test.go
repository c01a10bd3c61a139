package custom_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/weft/weft/custom"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

func Example() {
	unregister, err := custom.Register("fields", custom.Closure{Run: func(c *kernel.Call) error {
		return c.Set(0, tensor.Vector(strings.Fields(kernel.In[string](c, 0)[0])...))
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer unregister()

	s := op.NewScope()
	words := custom.Node(s, "fields", []tensor.Spec{{DType: tensor.String}}, op.Const(s, " warp and  weft"))
	g, err := s.Finalize()
	if err != nil {
		log.Fatal(err)
	}
	sess, err := session.New(g)
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()
	out, err := sess.Run(context.Background(), nil, words)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", tensor.MustData[string](out[0]))
	// Output: ["warp" "and" "weft"]
}
