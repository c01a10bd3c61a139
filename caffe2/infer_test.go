package caffe2_test

import (
	"testing"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func spec(dtype tensor.DType, dims ...int) tensor.Spec {
	return tensor.Spec{DType: dtype, Shape: tensor.ShapeOf(dims...)}
}

func TestInferShapes(t *testing.T) {
	init, net := residualNet(1, 4, 5)
	tail := netOf(do("ArgMax", "scores", "best"), do("Add", "scores absent", "scores"), do("Relu", "scores", "after"))
	got := must(caffe2.InferShapes(t.Context(), nil, init, net, tail))(t)
	same(t, []tensor.Spec{got["b0"], got["best"], got["scores"], got["after"]},
		[]tensor.Spec{spec(tensor.Float32, 1, 4, 5, 5), spec(tensor.Int64, 1, 1), {}, {}})

	known := map[string]tensor.Spec{"x": spec(tensor.Float32, 2), "y": spec(tensor.Float32, 3)}
	fails(t, second(caffe2.InferShapes(t.Context(), known, netOf(do("Add", "x y", "z")))), status.InvalidArgument,
		"operator 0")
}

func TestInferDevices(t *testing.T) {
	def := do("Concat", "a b", "joined sizes")
	def.DeviceOption = &caffe2pb.DeviceOption{DeviceType: new(int32(caffe2pb.DeviceTypeProto_PROTO_CUDA))}
	in, out, err := caffe2.InferDevices(def)
	check(t, err)
	same(t, []int32{in[1].GetDeviceType(), out[0].GetDeviceType(), out[1].GetDeviceType()}, []int32{1, 1, 0})
}

func TestOperatorCost(t *testing.T) {
	for _, c := range []struct {
		def    *caffe2pb.OperatorDef
		shapes [][]int
		want   caffe2.Cost
	}{
		{do("FC", "a b c", "y"), [][]int{{2, 3}, {5, 3}, {5}}, caffe2.Cost{Flops: 70, BytesRead: 104, BytesWritten: 40}},
		{
			do("Conv", "a b c", "y", caffe2.Arg("kernel", 3), caffe2.Arg("group", 2)), [][]int{{2, 4, 7, 7}, {6, 2, 3, 3}, {6}},
			caffe2.Cost{Flops: 10800, BytesRead: 2024, BytesWritten: 1200},
		},
		{do("BatchMatMul", "a b", "y"), [][]int{{7, 2, 3}, {7, 3, 5}},
			caffe2.Cost{Flops: 420, BytesRead: 588, BytesWritten: 280}},
		{do("MatMul", "a b", "y"), [][]int{{2, 3}, {3, 5}}, caffe2.Cost{Flops: 60, BytesRead: 84, BytesWritten: 40}},
		{do("Sum", "a b c", "y"), [][]int{{6}, {6}, {6}}, caffe2.Cost{Flops: 12, BytesRead: 72, BytesWritten: 24}},
		{do("Relu", "a", "y"), [][]int{{6}}, caffe2.Cost{BytesRead: 24, BytesWritten: 24}},
	} {
		w := caffe2.NewWorkspace()
		for i, name := range c.def.GetInput() {
			check(t, w.Feed(name, must(tensor.New(tensor.Float32, c.shapes[i]...))(t)))
		}
		same(t, must(w.OperatorCost(t.Context(), c.def))(t), c.want)
	}
}

func TestRandomInputsSuitSparseOperators(t *testing.T) {
	w, def := caffe2.NewWorkspace(), do("SparseLengthsSum", "table ids lengths", "y")
	specs := map[string]tensor.Spec{"table": spec(tensor.Float32, 9, 4), "ids": spec(tensor.Int64, 50),
		"lengths": spec(tensor.Int32, 3)}
	check(t, w.FillRandomInputs(netOf(def), specs, 1))
	check(t, w.RunOperator(t.Context(), def, 1))
	holds(t, w, map[string]any{"lengths": tensor.Vector[int32](16, 17, 17)})
	same(t, must(w.OperatorCost(t.Context(), def))(t), caffe2.Cost{Flops: 200, BytesRead: 800 + 400 + 12, BytesWritten: 48})
}
