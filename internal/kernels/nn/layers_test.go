package nn

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/kernels/steptest"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

type layerAttrs = map[string]any

func layerStep(t testing.TB, op string, attrs ...layerAttrs) *steptest.Step {
	all := layerAttrs{"T": tensor.Float32, "U": tensor.Float32}
	for _, more := range attrs {
		maps.Copy(all, more)
	}
	return steptest.Op(t, Kernels(), op, all)
}

// layerInputs returns a source of normally distributed tensors.
func layerInputs() func(dims ...int) *tensor.Dense {
	r := rand.New(rand.NewPCG(1, 2))
	return func(dims ...int) *tensor.Dense { return steptest.Random(r, dims...) }
}

func channelsFirst(x *tensor.Dense) *tensor.Dense {
	d, s := x.Dims(), shapes.Strides(nil, x.Dims())
	out, _ := tensor.New(x.DType(), d[0], d[3], d[1], d[2])
	move.Strided(out, 0, shapes.Strides(nil, out.Dims()), x, 0, []int{s[0], s[3], s[1], s[2]}, out.Dims())
	return out
}

func TestPoolingAgreesAcrossDTypesAndLayouts(t *testing.T) {
	normal := layerInputs()
	x, dy := normal(3, 41, 37, 19), normal(3, 21, 13, 19)
	last := layerAttrs{"ksize": []int{1, 3, 4, 1}, "strides": []int{1, 2, 3, 1}, "padding": "SAME"}
	first := layerAttrs{"ksize": []int{1, 1, 3, 4}, "strides": []int{1, 1, 2, 3}, "data_format": "NCHW"}
	for op, ins := range map[string][]*tensor.Dense{"MaxPool": {x}, "AvgPool": {x}, "MaxPoolGrad": {x, dy, dy}} {
		t.Run(op, func(t *testing.T) {
			var wide, planar []*tensor.Dense
			for _, in := range ins {
				wide, planar = append(wide, steptest.Widen(in)), append(planar, channelsFirst(in))
			}
			want := layerStep(t, op, last, layerAttrs{"T": tensor.Float64}).Must(t, wide...)[0]
			steptest.Near(t, layerStep(t, op, last).Must(t, ins...)[0], steptest.Float64s(want), 1e-5)
			steptest.Near(t, layerStep(t, op, last, first).Must(t, planar...)[0], steptest.Float64s(channelsFirst(want)), 1e-5)
		})
	}
}

func TestHugeWindowCostsNoMoreThanItsImage(t *testing.T) {
	x, _ := tensor.FromSlice([]float32{1, 2, 3, 6}, 1, 2, 2, 1)
	attrs := layerAttrs{"ksize": []int{1, math.MaxInt32, math.MaxInt32, 1}, "strides": []int{1, 1, 1, 1}, "padding": "SAME"}
	steptest.Near(t, layerStep(t, "MaxPool", attrs).Must(t, x)[0], []float64{6, 6, 6, 6}, 0)
	steptest.Near(t, layerStep(t, "AvgPool", attrs).Must(t, x)[0], []float64{3, 3, 3, 3}, 0)
	steptest.Near(t, layerStep(t, "MaxPoolGrad", attrs).Must(t, x, x, x)[0], []float64{0, 0, 0, 12}, 0)
}

func TestGradGradWithArgmaxPicksTheWinners(t *testing.T) {
	x, _ := tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 1, 2, 1)
	winners, _ := tensor.FromSlice([]int64{1, 0}, 2, 1, 1, 1)
	step := layerStep(t, "MaxPoolGradGradWithArgmax", layerAttrs{
		"ksize": []int{1, 1, 2, 1}, "strides": []int{1, 1, 1, 1}, "padding": "VALID", "Targmax": tensor.Int64,
	})
	steptest.Near(t, step.Must(t, x, x, winners)[0], []float64{2, 3}, 0)
}

// naiveBatchNorm returns the training output for a scale of 1 and an offset of 0, and its gradient.
func naiveBatchNorm(x, dy []float64, channels int) (y, dx []float64) {
	y, dx = make([]float64, len(x)), make([]float64, len(x))
	for c := range channels {
		average := func(term func(i int) float64) (sum float64) {
			for i := c; i < len(x); i += channels {
				sum += term(i) * float64(channels) / float64(len(x))
			}
			return sum
		}
		mean := average(func(i int) float64 { return x[i] })
		deviation := math.Sqrt(average(func(i int) float64 { return (x[i] - mean) * (x[i] - mean) }) + 1e-4)
		drift := average(func(i int) float64 { return dy[i] })
		tilt := average(func(i int) float64 { return dy[i] * (x[i] - mean) / deviation })
		for i := c; i < len(x); i += channels {
			y[i] = (x[i] - mean) / deviation
			dx[i] = (dy[i] - drift - y[i]*tilt) / deviation
		}
	}
	return y, dx
}

func TestLargeBatchNorm(t *testing.T) {
	normal := layerInputs()
	for _, channels := range []int{1, 3, 67} {
		x, dy := normal(5, 31, 29, channels), normal(5, 31, 29, channels)
		for i := range tensor.MustData[float32](x) {
			tensor.MustData[float32](x)[i] += 100
		}
		y, dx := naiveBatchNorm(steptest.Float64s(x), steptest.Float64s(dy), channels)
		zeros, _ := tensor.New(tensor.Float32, channels)
		ones, _ := tensor.New(tensor.Float32, channels)
		move.Fill(ones, 0, channels, tensor.Scalar[float32](1), 0)
		for format, lay := range map[string]func(*tensor.Dense) *tensor.Dense{
			"NHWC": func(t *tensor.Dense) *tensor.Dense { return t }, "NCHW": channelsFirst,
		} {
			check := func(op string, want []float64, ins ...*tensor.Dense) []*tensor.Dense {
				outs, err := layerStep(t, op, layerAttrs{"data_format": format}).RunDying(ins...)
				if err != nil {
					t.Fatal(err)
				}
				wanted, _ := tensor.FromSlice(want, x.Dims()...)
				steptest.Near(t, outs[0], steptest.Float64s(lay(wanted)), 1e-3)
				return outs
			}
			saved := check("FusedBatchNormV2", y, lay(x), ones, zeros, zeros, zeros)
			check("FusedBatchNormGradV2", dx, lay(dy), lay(x), ones, saved[3], saved[4])
		}
	}
}

func TestLargeCrossEntropies(t *testing.T) {
	const rows, classes = 301, 131
	logits, labels, oneHot := layerInputs()(rows, classes), make([]int64, rows), make([]float32, rows*classes)
	for r := range labels {
		labels[r] = int64(r * 7 % classes)
		oneHot[r*classes+r*7%classes] = 1
	}
	dense, _ := tensor.FromSlice(oneHot, rows, classes)
	want := layerStep(t, "SoftmaxCrossEntropyWithLogits", layerAttrs{"T": tensor.Float64}).
		Must(t, steptest.Widen(logits), steptest.Widen(dense))
	for op, given := range map[string]*tensor.Dense{
		"SoftmaxCrossEntropyWithLogits": dense, "SparseSoftmaxCrossEntropyWithLogits": tensor.Vector(labels...),
	} {
		got, err := layerStep(t, op).RunDying(logits, given)
		if err != nil {
			t.Fatal(err)
		}
		for o := range got {
			steptest.Near(t, got[o], steptest.Float64s(want[o]), 1e-5)
		}
	}
}

func TestCTCLossV2CountsAlignments(t *testing.T) {
	// Of the four equally likely alignments of two steps, three spell the one label.
	logits, _ := tensor.New(tensor.Float32, 2, 1, 2)
	place, _ := tensor.New(tensor.Int64, 1, 2)
	loss := layerStep(t, "CTCLossV2").Must(t, logits, place, tensor.Vector[int32](0), tensor.Vector[int32](2))[0]
	steptest.Near(t, loss, []float64{-math.Log(0.75)}, 1e-6)
}

// commonLayers returns inputs for the layers that most models have.
func commonLayers() (layerAttrs, map[string][]*tensor.Dense) {
	normal := layerInputs()
	x, y, v := normal(8, 28, 28, 32), normal(8, 14, 14, 32), normal(32)
	window := []int{1, 2, 2, 1}
	return layerAttrs{"ksize": window, "strides": window, "padding": "SAME"}, map[string][]*tensor.Dense{
		"MaxPool": {x}, "AvgPool": {x}, "MaxPoolGrad": {x, y, y},
		"FusedBatchNormV3": {x, v, v, v, v}, "FusedBatchNormGradV3": {x, x, v, v, v, v},
		"SoftmaxCrossEntropyWithLogits":       {normal(128, 10), normal(128, 10)},
		"SparseSoftmaxCrossEntropyWithLogits": {normal(3, 1000), tensor.Vector[int64](1, 2, 3)},
	}
}

func TestWarmLayersDoNotAllocate(t *testing.T) {
	attrs, layers := commonLayers()
	for op, ins := range layers {
		step := layerStep(t, op, attrs)
		if n := testing.AllocsPerRun(10, func() { step.Must(t, ins...) }); n != 0 {
			t.Errorf("%s allocates %v times", op, n)
		}
	}
}

func BenchmarkLayers(b *testing.B) {
	attrs, layers := commonLayers()
	for op, ins := range layers {
		b.Run(fmt.Sprint(op, ins[0].Dims()), func(b *testing.B) {
			step := layerStep(b, op, attrs)
			for b.Loop() {
				step.Must(b, ins...)
			}
		})
	}
}

func TestLayersSurviveBadInputs(t *testing.T) {
	normal := layerInputs()
	x, y, v, filter := normal(1, 4, 4, 3), normal(1, 2, 2, 3), normal(3), normal(2, 2, 3)
	window, shape, cuts := tensor.Vector[int32](1, 2, 2, 1), tensor.Vector[int32](1, 4, 4, 3), tensor.Vector[int64](0, 2, 4)
	winners, _ := tensor.New(tensor.Int64, y.Dims()...)
	places, _ := tensor.FromSlice([]int64{0, 0, 0, 1, 1, 0}, 3, 2)
	steps, state, states, lengths := normal(4, 2, 3), normal(2, 3), normal(4, 2, 3), tensor.Vector[int32](4, 3)
	cell := []*tensor.Dense{state, state, state, normal(6, 12), v, v, v, normal(12)}
	block := append([]*tensor.Dense{tensor.Scalar[int64](3), steps}, cell[1:]...)
	gru := []*tensor.Dense{state, state, normal(6, 6), normal(6, 3), normal(6), v}
	for op, ins := range map[string][]*tensor.Dense{
		"MaxPoolV2": {x, window, window}, "MaxPoolGradV2": {x, y, y, window, window}, "MaxPoolGradGrad": {x, y, x},
		"MaxPoolWithArgmax": {x}, "MaxPoolGradWithArgmax": {x, y, winners}, "AvgPool": {x}, "AvgPoolGrad": {shape, y},
		"FractionalAvgPool": {x}, "FractionalMaxPoolGrad": {x, y, y, cuts, cuts},
		"FractionalAvgPoolGrad": {tensor.Vector[int64](1, 4, 4, 3), y, cuts, cuts},
		"Dilation2D":            {x, filter}, "Dilation2DBackpropFilter": {x, filter, y}, "LRN": {x}, "LRNGrad": {x, x, x},
		"FusedBatchNormV3": {x, v, v, v, v}, "FusedBatchNormGradV3": {x, x, v, v, v, v},
		"BatchNormWithGlobalNormalization": {x, v, v, v, v}, "BatchNormWithGlobalNormalizationGrad": {x, v, v, v, x},
		"SoftmaxCrossEntropyWithLogits":       {state, state},
		"SparseSoftmaxCrossEntropyWithLogits": {state, tensor.Vector[int64](0, 2)},
		"LSTMBlockCell":                       cell, "BlockLSTM": block, "GRUBlockCell": gru,
		"LSTMBlockCellGrad": append(cell, state, state, state, state, state, state, state, state),
		"BlockLSTMGrad":     append(block, states, states, states, states, states, states, states, states, states),
		"GRUBlockCellGrad":  append(gru, state, state, state, state),
		"CTCLoss":           {steps, places, tensor.Vector[int32](0, 1, 1), lengths},
		"CTCGreedyDecoder":  {steps, lengths}, "CTCBeamSearchDecoder": {steps, lengths},
	} {
		t.Run(op, func(t *testing.T) {
			attrs := layerAttrs{
				"padding": "SAME", "Targmax": tensor.Int64, "rates": []int{1, 2, 1, 1}, "use_peephole": true,
				"pooling_ratio": []float32{1, 1.5, 1.5, 1}, "beam_width": 3, "top_paths": 2,
			}
			if ins[len(ins)-1] != window {
				attrs["ksize"], attrs["strides"] = []int{1, 2, 2, 1}, []int{1, 2, 2, 1}
			}
			layerStep(t, op, attrs).Distort(t, ins...)
		})
	}
}
