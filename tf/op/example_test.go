package op_test

import (
	"fmt"

	"github.com/weft/weft/tf"
	"github.com/weft/weft/tf/op"
)

func ExampleScope() {
	s := op.NewScope()
	images := op.Placeholder(s, tf.Float, op.PlaceholderShape(tf.MakeShape(-1, 28, 28, 1)))
	flat := op.Squeeze(s.SubScope("input"), images, op.SqueezeAxis([]int64{3}))
	fmt.Println(flat.Op.Name(), flat.Shape(), s.Err())
	// Output: input/Squeeze [?, 28, 28] <nil>
}
