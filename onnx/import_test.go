package onnx_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func wantError(t *testing.T, err error, code status.Code, text string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v error %v, want %v with %q", status.CodeOf(err), err, code, text)
	}
}

func TestNames(t *testing.T) {
	const odd, twin = "/a b:0/é", "/a_b:0/é" // which are the same once they are valid names of operations
	model := newModel([]int{-1}, newNode("Neg", "x", odd), newNode("Exp", "x", twin), newNode("Add", odd+","+twin, "y"))
	m := must(onnx.Import(t.Context(), model))
	if diff := cmp.Diff([]string{"batch"}, m.Inputs[0].Dims); diff != "" {
		t.Errorf("the input's axes (-want +got):\n%s", diff)
	}
	s := must(session.New(m.Graph))
	defer s.Close()
	feeds := session.Feeds{must(m.Tensor("x")): tensor.Vector[float32](0, 0)}
	for name, want := range map[string]float32{odd: 0, twin: 1, "y": 1} {
		got := must(s.Run(t.Context(), feeds, []graph.Tensor{must(m.Tensor(name))}))[0]
		if problem := difference(got, tensor.Vector(want, want)); problem != "" {
			t.Errorf("%s: %s", name, problem)
		}
	}
	_, err := m.Tensor("/a b:0/e")
	wantError(t, err, status.NotFound, "did you mean")
}

func TestInputsKeepTheirDeclaredShapes(t *testing.T) {
	m := must(onnx.Import(t.Context(), newModel([]int{-1, 2}, newNode("Flatten", "x", "y"))))
	checkRun(t, m, []*tensor.Dense{noise(3, 2)}, []*tensor.Dense{noise(3, 2)})
	_, err := run(t, m, noise(2, 3))
	wantError(t, err, status.InvalidArgument, "[?,2]")
}

func TestWithInputs(t *testing.T) {
	model := withWeight(newModel([]int{1}, newNode("Add", "x,w", "y")), "w", tensor.Vector[float32](10))
	m := must(onnx.Import(t.Context(), model, onnx.WithInputs("w", "x", "unknown")))
	one := tensor.Vector[float32](1)
	checkRun(t, m, []*tensor.Dense{one}, []*tensor.Dense{tensor.Vector[float32](11)})
	checkRun(t, m, []*tensor.Dense{one, one}, []*tensor.Dense{tensor.Vector[float32](2)})
}

func TestSupported(t *testing.T) {
	for _, c := range []struct {
		domain, opType string
		want           bool
	}{
		{"", "Conv", true}, {"ai.onnx", "Loop", true}, {"ai.onnx.ml", "Scaler", true},
		{"", "Scaler", false}, {"com.example", "Conv", false}, {"", "ai.onnx.ml.Scaler", false}, {"", "", false},
	} {
		if got := onnx.Supported(c.domain, c.opType); got != c.want {
			t.Errorf("Supported(%q, %q) = %v", c.domain, c.opType, got)
		}
	}
}

// calling returns a model that calls the first of a chain of functions, each of which has the nodes that body gives.
func calling(count int, body func(next string) []*onnxpb.NodeProto) *onnxpb.ModelProto {
	model := newModel([]int{1}, newNode("local.F0", "x", "y"))
	for i := range count {
		next := fmt.Sprint("local.F", i+1)
		if i == count-1 {
			next = "Neg"
		}
		model.Functions = append(model.Functions, &onnxpb.FunctionProto{
			Domain: proto.String("local"), Name: proto.String(fmt.Sprint("F", i)),
			Input: []string{"a"}, Output: []string{"b"}, Node: body(next),
		})
	}
	return model
}

func TestImportErrors(t *testing.T) {
	type nodes = []*onnxpb.NodeProto
	plain := func(nodes ...*onnxpb.NodeProto) *onnxpb.ModelProto { return newModel([]int{1, 2, 4, 4}, nodes...) }
	edited := func(edit func(*onnxpb.ModelProto)) *onnxpb.ModelProto {
		model := withWeight(plain(newNode("Add", "x,w", "y")), "w", noise(4))
		edit(model)
		return model
	}
	inner := graphAttribute("then_branch", &onnxpb.GraphProto{Node: nodes{newNode("com.example.Inner", "x", "z")}})
	for name, c := range map[string]struct {
		model *onnxpb.ModelProto
		code  status.Code
		text  string
	}{
		"nil": {nil, status.InvalidArgument, "no graph"},
		"unsupported": {
			plain(newNode("Zeta", "x", "a"), newNode("If", "x", "b", inner), newNode("Alpha", "x", "y"), newNode("Zeta", "x", "c")),
			status.Unimplemented, "operators: Alpha, Zeta, com.example.Inner",
		},
		"undefined": {
			plain(newNode("Neg", "z", "y")), status.InvalidArgument, `Neg node "y": nothing before this point defines "z"`,
		},
		"defined twice": {
			plain(newNode("Neg", "x", "y"), newNode("Abs", "x", "y")), status.InvalidArgument, "twice",
		},
		"missing input":  {plain(newNode("Add", "x", "y")), status.InvalidArgument, "input 1 is missing"},
		"extra output":   {plain(newNode("Neg", "x", "y,z")), status.InvalidArgument, "output 1"},
		"missing output": {plain(), status.InvalidArgument, `output "y"`},
		"attribute type": {
			plain(newNode("Flatten", "x", "y", intsAttribute("axis", 1))), status.InvalidArgument, "INTS, not INT",
		},
		"repeated axis": {
			plain(newNode("Transpose", "x", "y", intsAttribute("perm", 0, 1, 1, 2))), status.InvalidArgument, "repeat",
		},
		"zero stride": {
			plain(newNode("MaxPool", "x", "y", intsAttribute("kernel_shape", 1, 1), intsAttribute("strides", 0, 1))),
			status.InvalidArgument, "strides",
		},
		"future opset": {
			edited(func(m *onnxpb.ModelProto) { *m.OpsetImport[0].Version = 99 }), status.Unimplemented, "version 99",
		},
		"no opset": {
			edited(func(m *onnxpb.ModelProto) { m.OpsetImport = nil }), status.InvalidArgument, "imports no version",
		},
		"short weight": {
			edited(func(m *onnxpb.ModelProto) { m.Graph.Initializer[0].Dims[0] = 1 << 40 }), status.InvalidArgument, `"w"`,
		},
		"negative size": {
			edited(func(m *onnxpb.ModelProto) { m.Graph.Initializer[0].Dims = []int64{-2, -2} }), status.InvalidArgument, `"w"`,
		},
		"huge weight": {
			withWeight(plain(newNode("ConstantOfShape", "s", "w"), newNode("MatMul", "x,w", "y")), "s", tensor.Vector[int64](4, 1<<44)),
			status.ResourceExhausted, "MatMul",
		},
		"recursion": {
			calling(1, func(string) nodes { return nodes{newNode("local.F0", "a", "b")} }), status.InvalidArgument, "calls itself",
		},
		"deep calls": {
			calling(1000, func(next string) nodes { return nodes{newNode(next, "a", "b")} }), status.ResourceExhausted, "nested",
		},
		"doubling calls": {
			calling(30, func(next string) nodes { return nodes{newNode(next, "a", "t"), newNode(next, "t", "b")} }),
			status.ResourceExhausted, "expanded",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := onnx.Import(t.Context(), c.model)
			wantError(t, err, c.code, c.text)
		})
	}
}

// Each loop's variable changes its shape, so each body is built twice. That must not multiply through the levels.
func TestDeeplyNestedLoops(t *testing.T) {
	const depth = 24
	ports := func(names ...string) (list []*onnxpb.ValueInfoProto) {
		for _, name := range names {
			list = append(list, &onnxpb.ValueInfoProto{Name: &name})
		}
		return list
	}
	axis := &onnxpb.AttributeProto{Name: proto.String("axis"), Type: onnxpb.AttributeProto_INT.Enum(), I: proto.Int64(0)}
	inner := newNode("Identity", "x", "y")
	for range depth {
		inner = newNode("Loop", "once,,x", "y", graphAttribute("body", &onnxpb.GraphProto{
			Input: ports("i", "go", "v"), Output: ports("go", "longer"),
			Node: []*onnxpb.NodeProto{inner, newNode("Concat", "v,y", "longer", axis)},
		}))
	}
	m := must(onnx.Import(t.Context(), withWeight(newModel([]int{1}, inner), "once", tensor.Scalar[int64](1))))
	checkRun(t, m, []*tensor.Dense{tensor.Vector[float32](7)},
		[]*tensor.Dense{tensor.Vector(slices.Repeat([]float32{7}, depth+1)...)})
}

func TestImportStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := onnx.Import(ctx, newModel([]int{1}, newNode("Neg", "x", "y")))
	wantError(t, err, status.Cancelled, "")
}

func TestIndicesOutOfRangeFailTheRun(t *testing.T) {
	for opType, indices := range map[string]*tensor.Dense{
		"Gather":         tensor.Vector[int64](-3),
		"GatherElements": must(tensor.FromSlice([]int64{0, 0, 0}, 1, 3)),
		"GatherND":       tensor.Vector[int64](0, 2),
	} {
		m := must(onnx.Import(t.Context(), withWeight(newModel([]int{2, 2}, newNode(opType, "x,i", "y")), "i", indices)))
		_, err := run(t, m, noise(2, 2))
		wantError(t, err, status.InvalidArgument, opType)
	}
}

// TestImagesStayChannelsLast checks what a session really runs between the first layer and the last.
func TestImagesStayChannelsLast(t *testing.T) {
	window := intsAttribute("kernel_shape", 2, 2)
	for _, batch := range []int{1, -1} {
		model := newModel([]int{batch, 4, 6, 6},
			newNode("Conv", "x,w,c", "a"), newNode("BatchNormalization", "a,c,c,c,c", "b"), newNode("Relu", "b", "d"),
			newNode("Reshape", "d,split", "e"), newNode("Transpose", "e", "f", intsAttribute("perm", 0, 2, 1, 3, 4)),
			newNode("Reshape", "f,joined", "g"), newNode("GlobalAveragePool", "g", "h"), newNode("Mul", "h,g", "i"),
			newNode("Pad", "i,pads", "j"), newNode("MaxPool", "j", "k", window), newNode("Resize", "k,,scales", "l"),
			newNode("AveragePool", "l", "m", window), newNode("InstanceNormalization", "m,c,c", "n"),
			newNode("Conv", "n,w", "o"), newNode("Add", "o,n", "p"), newNode("Concat", "p,n", "y"))
		for name, value := range map[string]*tensor.Dense{
			"w": noise(4, 4, 1, 1), "c": tensor.Vector[float32](1, 2, 3, 4), "scales": tensor.Vector[float32](1, 1, 2, 2),
			"split": tensor.Vector[int64](0, 2, 2, 6, 6), "joined": tensor.Vector[int64](-1, 4, 6, 6),
			"pads": tensor.Vector[int64](0, 0, 1, 1, 0, 0, 1, 1),
		} {
			withWeight(model, name, value)
		}
		// One for the input, one within each pixel for the shuffle, and one for the output.
		want := map[string]int{"Transpose": 3, "_WeftConv2D": 2, "Conv2D": 0, "Relu": 0}
		if diff := cmp.Diff(want, countSteps(t, model, noise(1, 4, 6, 6), want)); diff != "" {
			t.Errorf("batch %d: steps (-want +got):\n%s", batch, diff)
		}
	}
}

func TestTransformerLayersFuse(t *testing.T) {
	model := newModel([]int{-1, 2, 3, 8},
		newNode("LayerNormalization", "x,c,c", "a"), newNode("MatMul", "a,w", "b"), newNode("Add", "b,c", "d"),
		newNode("Gelu", "d", "e"), newNode("Attention", "e,a,a", "y"))
	*model.OpsetImport[0].Version = 23
	withWeight(withWeight(model, "w", noise(8, 8)), "c", noise(8))
	want := map[string]int{"_WeftLayerNorm": 1, "_WeftMatMul": 1, "_WeftAttention": 1, "Erf": 0, "_WeftElementwise": 0}
	if diff := cmp.Diff(want, countSteps(t, model, noise(2, 2, 3, 8), want)); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
}

// countSteps returns how often a run of a model executes each op of those in like.
func countSteps(t *testing.T, model *onnxpb.ModelProto, input *tensor.Dense, like map[string]int) map[string]int {
	m := must(onnx.Import(t.Context(), model))
	s := must(session.New(m.Graph))
	defer s.Close()
	all, counts := map[string]int{}, map[string]int{}
	observe := session.WithObserver(func(step *session.Step) { all[step.Op]++ })
	must(s.Run(t.Context(), session.Feeds{m.Inputs[0].Tensor: input}, tensorsOf(m.Outputs), observe))
	for opType := range like {
		counts[opType] = all[opType]
	}
	return counts
}

func TestRandom(t *testing.T) {
	const count = 4000
	number := func(name string, v float32) *onnxpb.AttributeProto { return &onnxpb.AttributeProto{Name: &name, F: &v} }
	seed, shape := number("seed", 0), intsAttribute("shape", count)
	quarters := must(tensor.FromSlice(slices.Repeat([]float32{0.25}, 2*count), count, 2))
	for _, c := range []struct {
		node         *onnxpb.NodeProto
		mean, square float64
	}{
		{newNode("RandomUniform", "", "r", seed, shape, number("low", -1)), 0, 1.0 / 3},
		{newNode("RandomUniformLike", "x", "r", seed), 0.5, 1.0 / 3},
		{newNode("RandomNormal", "", "r", seed, shape, number("mean", 1), number("scale", 0.5)), 1, 1.25},
		{newNode("RandomNormalLike", "x", "r", seed), 0, 1},
		{newNode("Bernoulli", "x", "r", seed), 0.25, 0.25},
		{newNode("Multinomial", "x", "r", seed), 0.5, 0.5},
		{newNode("Dropout", "x,,training", "r", seed), 0.25, 0.125},
	} {
		model := withWeight(newModel(quarters.Dims(), c.node, newNode("CastLike", "r,x", "y")), "training", tensor.Scalar(true))
		m := must(onnx.Import(t.Context(), model))
		got := must(run(t, m, quarters))[0]
		var mean, square float64
		for _, v := range tensor.MustData[float32](got) {
			mean, square = mean+float64(v)/float64(got.Len()), square+float64(v*v)/float64(got.Len())
		}
		if math.Abs(mean-c.mean) > 0.04 || math.Abs(square-c.square) > 0.06 || !got.Equal(must(run(t, m, quarters))[0]) {
			t.Errorf("%s: got moments %.3f and %.3f, want %.3f and %.3f in every session",
				c.node.GetOpType(), mean, square, c.mean, c.square)
		}
	}
}
