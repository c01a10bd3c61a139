package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
)

func Example() {
	def, err := cluster.ParseTFConfig(`{"cluster": {"worker": ["127.0.0.1:0"]}, "task": {"type": "worker", "index": 0}}`)
	if err != nil {
		log.Fatal(err)
	}
	server, err := cluster.NewServer(def)
	if err != nil {
		log.Fatal(err)
	}
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	defer server.Stop()

	s := op.NewScope()
	y := op.Square(s.WithDevice("/job:worker/task:0"), op.Const(s, float32(3)))
	sess, err := session.New(s.Graph(), cluster.Connect(server.Target()))
	if err != nil {
		log.Fatal(err)
	}
	defer sess.Close()
	out, err := sess.Run(context.Background(), nil, []graph.Tensor{y})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].At(0))
	// Output: 9
}
