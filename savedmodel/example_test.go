package savedmodel_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/tensor"
)

func Example() {
	ctx := context.Background()
	m, err := savedmodel.Load(ctx, os.DirFS("../examples/model"))
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	points, _ := tensor.FromSlice([]float32{0.5, 0.5, -0.5, -0.5}, 2, 2)
	outputs, err := m.Call(ctx, "serving_default", map[string]*tensor.Dense{"point": points})
	fmt.Println(tensor.MustData[int64](outputs["quadrant"]), err)
	// Output: [1 3] <nil>
}
