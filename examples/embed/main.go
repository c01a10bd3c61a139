// Command embed carries a SavedModel inside its binary, and calls it. The model tells which quadrant a point lies in.
package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log"

	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/tensor"
)

//go:generate go run ../../cmd/weft convert ../model model --freeze --optimize

//go:embed all:model
var embedded embed.FS

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	folder, err := fs.Sub(embedded, "model")
	if err != nil {
		return err
	}
	model, err := savedmodel.Load(ctx, folder)
	if err != nil {
		return err
	}
	defer model.Close()

	points, err := tensor.FromSlice([]float32{0.5, 0.5, -0.5, -0.5}, 2, 2)
	if err != nil {
		return err
	}
	outputs, err := model.Call(ctx, savedmodel.DefaultSignature, map[string]*tensor.Dense{"point": points})
	if err != nil {
		return err
	}
	fmt.Println("quadrants:", tensor.MustData[int64](outputs["quadrant"]))
	return nil
}
