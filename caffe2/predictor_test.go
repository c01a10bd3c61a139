package caffe2_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// residualNet returns an NCHW net of residual blocks from "data" to "scores", and the seeded net that fills all it reads.
func residualNet(blocks, channels, side int) (init, net *caffe2pb.NetDef) {
	init, net = netOf(), netOf()
	fill := func(name string, lo, hi float64, shape ...int) string {
		o := do("UniformFill", "", name, caffe2.Arg("shape", shape), caffe2.Arg("min", lo), caffe2.Arg("max", hi))
		o.DeviceOption = &caffe2pb.DeviceOption{RandomSeed: new(uint32(len(init.Op)))}
		init.Op = append(init.Op, o)
		return " " + name
	}
	x := fill("data", -1, 1, 1, channels, side, side)
	layer := func(in, out string) {
		bound := 0.3 / float64(channels)
		norm := out + "_conv"
		for _, part := range names("scale bias mean variance") {
			norm += fill(out+"_"+part, 0.5, 1, channels)
		}
		net.Op = append(net.Op,
			do("Conv", in+fill(out+"_w", -bound, bound, channels, channels, 3, 3), out+"_conv", caffe2.Arg("kernel", 3),
				caffe2.Arg("pad", 1)),
			do("SpatialBN", norm, out, caffe2.Arg("is_test", true)))
	}
	for i := range blocks {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		layer(x, a)
		net.Op = append(net.Op, do("Relu", a, a))
		layer(a, b)
		net.Op = append(net.Op, do("Sum", b+" "+x, b), do("Relu", b, b))
		x = b
	}
	net.Op = append(net.Op, do("AveragePool", x, "pooled", caffe2.Arg("global_pooling", true)),
		do("FC", "pooled"+fill("w", -1, 1, 5, channels)+fill("b", 0, 1, 5), "scores"))
	net.ExternalInput, net.ExternalOutput = names("data"), names("scores")
	return init, net
}

func TestPredictor(t *testing.T) {
	init := netOf(do("GivenTensorFill", "", "w", caffe2.Arg("shape", []int{1}), caffe2.Arg("values", []float32{10})))
	net := netOf(do("Add", "w x", "w"), do("Mul", "w x", "y"))
	p := must(caffe2.NewPredictor(t.Context(), init, net))(t)
	same(t, [][]string{p.Inputs(), p.Outputs()}, [][]string{{"x"}, {"y"}})

	var group sync.WaitGroup
	for n := range 80 { // more shapes than stay cached
		group.Go(func() {
			got, err := p.Run(t.Context(), floats(slices.Repeat([]float32{2}, n/2)...))
			if err != nil || !got[0].Equal(floats(slices.Repeat([]float32{24}, n/2)...)) {
				t.Errorf("%d elements: got %v, %v", n/2, got, err)
			}
		})
	}
	group.Wait()
	same(t, must(p.RunNames(t.Context(), map[string]*tensor.Dense{"x": floats(2), "w": floats(1)}))(t)["y"], floats(6))
	same(t, must(p.Run(t.Context(), floats(2)))(t)[0], floats(24))
	fails(t, second(p.Run(t.Context())), status.NotFound, `"x"`)
	fails(t, second(p.Run(t.Context(), floats(1), floats(1))), status.InvalidArgument, "2 values")
	fails(t, second(p.RunNames(t.Context(), map[string]*tensor.Dense{"typo": floats(1)})), status.NotFound, "typo")
}

func TestPredictorsOutputsBelongToTheCaller(t *testing.T) {
	w := workspaceWith(t, map[string]*tensor.Dense{"w": floats(1)})
	net := netOf(do("Copy", "w", "copy"))
	net.ExternalOutput = names("w copy")
	p := must(w.NewPredictor(net))(t)
	check(t, w.Feed("w", floats(2)))
	for range 2 {
		for _, out := range must(p.Run(t.Context()))(t) {
			same(t, out, floats(1))
			tensor.MustData[float32](out)[0] = 9
		}
	}
}

func TestNCHWLayersAreFusedAndTransposedOnce(t *testing.T) {
	init, net := residualNet(3, 8, 6)
	m := must(caffe2.Import(t.Context(), init, net, map[string]caffe2.Input{"data": {}}))(t)
	sess := must(session.New(m.Graph))(t)
	defer sess.Close()
	steps := map[string]int{}
	data := must(tensor.New(tensor.Float32, 1, 8, 6, 6))(t)
	for range 3 { // The session specialises on shapes that recur.
		clear(steps)
		must(sess.Run(t.Context(), session.Feeds{m.Inputs[0].Tensor: data}, []graph.Tensor{m.Outputs[0].Tensor},
			session.WithObserver(func(s *session.Step) { steps[s.Op]++ })))(t)
	}
	delete(steps, "Reshape")
	same(t, steps, map[string]int{"Transpose": 1, "_WeftConv2D": 6, "Mean": 1, "_WeftMatMul": 1})
}

// TestExportONNX reads back the export of each recorded operator for inference.
func TestExportONNX(t *testing.T) {
	exported := 0
	for _, g := range readGoldens(t) {
		init, net := g.nets(t)
		net.Op, net.ExternalOutput = net.Op[:1], net.Op[0].GetOutput()[:1]
		feeds := decoded(t, g.Feeds)
		model, err := caffe2.ExportONNX(t.Context(), init, net, inputsOf(feeds))
		if status.CodeOf(err) == status.Unimplemented {
			t.Log(g.ID, err)
			continue
		}
		exported++
		t.Run(g.ID, func(t *testing.T) {
			m := must(onnx.Import(t.Context(), must(model, err)(t)))(t)
			sess, fed := must(session.New(m.Graph))(t), session.Feeds{}
			defer sess.Close()
			for _, p := range m.Inputs {
				fed[p.Tensor] = feeds[p.Name]
			}
			name := net.GetExternalOutput()[0]
			near(t, name, must(sess.Run(t.Context(), fed, []graph.Tensor{m.Outputs[0].Tensor}))(t)[0],
				decoded(t, g.Outputs)[name])
		})
	}
	if total := len(readGoldens(t)); exported < total*3/4 {
		t.Errorf("only %d of %d operators were exported", exported, total)
	}
}

func BenchmarkResidualNet(b *testing.B) {
	init, net := residualNet(4, 64, 56)
	w := caffe2.NewWorkspace()
	check(b, w.RunNetOnce(b.Context(), init))
	data, p, n := must(w.FetchTensor("data"))(b), must(w.NewPredictor(net))(b), must(w.CreateNet(net, false))(b)
	b.Run("predictor", func(b *testing.B) {
		for b.Loop() {
			must(p.Run(b.Context(), data))(b)
		}
	})
	b.Run("workspace", func(b *testing.B) {
		for b.Loop() {
			check(b, n.Run(b.Context()))
		}
	})
}
