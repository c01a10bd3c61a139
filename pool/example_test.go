package pool_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/pool"
	"github.com/weft/weft/tensor"
)

func Example() {
	ctx := context.Background()
	p, err := pool.Open(ctx, "../examples/model", pool.WithInstances(4))
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	point, _ := tensor.FromSlice([]float32{0.5, -0.5}, 1, 2)
	outputs, err := p.Call(ctx, "serving_default", map[string]*tensor.Dense{"point": point})
	fmt.Println(tensor.MustData[int64](outputs["quadrant"]), err)
	// Output: [4] <nil>
}
