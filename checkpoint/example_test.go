package checkpoint_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/tensor"
)

func Example() {
	folder, err := os.MkdirTemp("", "weights")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	ctx, dir := context.Background(), files.Dir(folder)

	err = checkpoint.Write(ctx, dir, "model", map[string]*tensor.Dense{
		"bias": tensor.Vector[float32](1, 2, 3),
		"step": tensor.Scalar[int64](100),
	})
	if err != nil {
		log.Fatal(err)
	}

	r, err := checkpoint.Open(dir, "model")
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	bias, err := r.Read(ctx, "bias")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Names(), tensor.MustData[float32](bias))
	// Output: [bias step] [1 2 3]
}
