package nn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/kernels/steptest"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

func toChannelsFirst(dims []int) []int {
	return slices.Concat(dims[:1], dims[len(dims)-1:], dims[1:len(dims)-1])
}

func imageChannelsFirst(t *testing.T, x *tensor.Dense) *tensor.Dense {
	dims, src := x.Dims(), tensor.MustData[float32](x)
	channels, pixels := dims[len(dims)-1], shapes.Product(dims[1:len(dims)-1])
	dst := make([]float32, len(src))
	for i, v := range src {
		dst[(i/channels/pixels*channels+i%channels)*pixels+i/channels%pixels] = v
	}
	moved, err := tensor.FromSlice(dst, toChannelsFirst(dims)...)
	if err != nil {
		t.Fatal(err)
	}
	return moved
}

// TensorFlow's own CPU kernels lack this format, so there are no goldens for it.
func TestConvChannelsFirstAgreesWithLast(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		op                 string
		formats            [2]string
		x, filter, strides []int
	}{
		{"Conv2D", [2]string{"NHWC", "NCHW"}, []int{2, 5, 4, 6}, []int{3, 2, 3, 4}, []int{1, 2, 1, 1}},
		{"Conv3D", [2]string{"NDHWC", "NCDHW"}, []int{2, 3, 5, 4, 2}, []int{2, 3, 2, 2, 3}, []int{1, 1, 2, 3, 1}},
	} {
		strides := [2][]int{c.strides, toChannelsFirst(c.strides)}
		run := func(op string, format int, ins ...*tensor.Dense) *tensor.Dense {
			sub, err := Kernels().Sub(op, map[string]any{
				"T": tensor.Float32, "strides": strides[format], "padding": "SAME", "data_format": c.formats[format],
			})
			if err != nil {
				t.Fatal(err)
			}
			outs, err := sub.Eval(t.Context(), 0, ins...)
			if err != nil {
				t.Fatal(err)
			}
			return outs[0]
		}
		expect := func(op string, want *tensor.Dense, ins ...*tensor.Dense) {
			if diff := cmp.Diff(want, run(op, 1, ins...)); diff != "" {
				t.Errorf("%s:\n%s", op, diff)
			}
		}
		x, filter := steptest.Random(r, c.x...), steptest.Random(r, c.filter...)
		y := run(c.op, 0, x, filter)
		xFirst, yFirst := imageChannelsFirst(t, x), imageChannelsFirst(t, y)
		expect(c.op, yFirst, xFirst, filter)

		// These versions of the gradients take tensors where the others take sizes, and only Conv2D's have a format.
		if c.op == "Conv2D" {
			const inputGrad, filterGrad = "Conv2DBackpropInputV2", "Conv2DBackpropFilterV2"
			expect(inputGrad, imageChannelsFirst(t, run(inputGrad, 0, x, filter, y)), xFirst, filter, yFirst)
			expect(filterGrad, run(filterGrad, 0, x, filter, y), xFirst, filter, yFirst)
		}
	}
}
