package fused

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/internal/kernels/steptest"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// vectorStep prepares one of the private float32 ops.
func vectorStep(t testing.TB, op string, inputs, outputs int, values map[string]any) (*steptest.Step, error) {
	t.Helper()
	attrs, err := opdef.Values(values)
	if err != nil {
		t.Fatal(err)
	}
	floats := func(n int) []tensor.DType { return slices.Repeat([]tensor.DType{tensor.Float32}, n) }
	node := &kernel.Node{Attrs: attrs, Op: op, Inputs: floats(inputs), Outputs: floats(outputs)}
	f, err := Kernels().Defs(op)[0].New(node)
	return steptest.New(t, f, floats(outputs)...), err
}

type testProgram struct {
	inputs        int
	ops           []string
	args, results []int
	constants     []float32
}

func (p testProgram) step(t testing.TB) (*steptest.Step, error) {
	return vectorStep(t, "_WeftElementwise", p.inputs, len(p.results),
		map[string]any{"ops": p.ops, "args": p.args, "results": p.results, "constants": p.constants})
}

// evaluate runs the program one whole instruction at a time.
func (p testProgram) evaluate(ins []*tensor.Dense) (results []*tensor.Dense) {
	values := slices.Clone(ins)
	value := func(v int) *tensor.Dense {
		if v < 0 {
			return tensor.Scalar(p.constants[max(-2-v, 0)])
		}
		return values[v]
	}
	for k, op := range p.ops {
		in, _ := parseOp(op)
		a, b := value(p.args[2*k]), value(p.args[2*k+1])
		dims, _ := shapes.Broadcast(nil, a.Dims(), b.Dims())
		result, _ := tensor.New(tensor.Float32, dims...)
		data := tensor.MustData[float32](result)
		if in.isUnary {
			in.unary.Alpha = steptest.At(b, nil, 0)
			in.unary.Apply(data, tensor.MustData[float32](a))
		} else {
			for i := range data {
				data[i] = in.binary.Of(steptest.At(a, dims, i), steptest.At(b, dims, i))
			}
		}
		values = append(values, result)
	}
	for _, v := range p.results {
		results = append(results, value(v))
	}
	return results
}

func randomProgram(r *rand.Rand) testProgram {
	ops := []string{
		"AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "SquaredDifference", "ReluGrad", "TanhGrad",
		"Relu", "Neg", "Abs", "Square", "Tanh", "Softplus", "LeakyRelu",
	}
	p := testProgram{inputs: 1 + r.IntN(4), constants: []float32{0.5, -1.25}}
	value := func() int {
		if v := r.IntN(p.inputs + len(p.ops) + 1); v > 0 {
			return v - 1
		}
		return -2 - r.IntN(2)
	}
	for range 1 + r.IntN(9) {
		op, a, b := ops[r.IntN(len(ops))], value(), value()
		if op == "LeakyRelu" {
			b = -3
		} else if Arity(op) == 1 {
			b = -1
		}
		p.ops, p.args = append(p.ops, op), append(p.args, a, b)
	}
	p.results = []int{p.inputs + len(p.ops) - 1}
	for range r.IntN(3) {
		p.results = append(p.results, value())
	}
	return p
}

func TestRandomPrograms(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	same := func(a, b float32) bool { return a == b || math.IsNaN(float64(a)) && math.IsNaN(float64(b)) }
	for range 400 {
		p := randomProgram(r)
		step, err := p.step(t)
		if err != nil {
			t.Fatal(err)
		}
		repeat := r.IntN(8) == 0
		for range 3 { // Each run has other shapes.
			var ins []*tensor.Dense
			all := steptest.Broadcastable(r, p.inputs)
			for _, dims := range all {
				ins = append(ins, steptest.Random(r, dims...))
			}
			if repeat {
				ins[0] = ins[len(ins)-1]
			}
			got, err := step.RunDying(ins...)
			if err != nil {
				t.Fatal(err)
			}
			for o, want := range p.evaluate(ins) {
				if !slices.Equal(got[o].Dims(), want.Dims()) ||
					!slices.EqualFunc(tensor.MustData[float32](got[o]), tensor.MustData[float32](want), same) {
					t.Fatalf("%+v on %v: output %d is %v, want %v", p, all, o, got[o], want)
				}
			}
		}
	}
}

func TestBadPrograms(t *testing.T) {
	for name, p := range map[string]testProgram{
		"unknown op":       {1, []string{"MatMul"}, []int{0, 0}, []int{1}, nil},
		"too few args":     {1, []string{"Neg"}, []int{0}, []int{1}, nil},
		"reads itself":     {1, []string{"Neg"}, []int{1, -1}, []int{1}, nil},
		"missing operand":  {1, []string{"Mul"}, []int{0, -1}, []int{1}, nil},
		"missing constant": {1, []string{"Mul"}, []int{0, -2}, []int{1}, nil},
		"variable slope":   {1, []string{"LeakyRelu"}, []int{0, 0}, []int{1}, nil},
		"missing result":   {1, []string{"Neg"}, []int{0, -1}, []int{2}, nil},
	} {
		if _, err := p.step(t); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: got %v, want InvalidArgument", name, err)
		}
	}
	step, _ := testProgram{2, []string{"Mul"}, []int{0, 1}, []int{2}, nil}.step(t)
	_, err := step.Run(tensor.Vector[float32](1, 2), tensor.Vector[float32](1, 2, 3))
	if !errors.Is(err, status.InvalidArgument) {
		t.Errorf("shapes that do not broadcast gave %v, want InvalidArgument", err)
	}
}

func TestVectorOps(t *testing.T) {
	shaped := func(data []float32, dims ...int) *tensor.Dense {
		x, _ := tensor.FromSlice(data, dims...)
		return x
	}
	x, pair := shaped([]float32{1, 3, -2, -8}, 1, 1, 2, 2), tensor.Vector[float32]
	depthwise := map[string]any{
		"strides": []int{1, 1, 1, 1}, "padding": "EXPLICIT", "explicit_paddings": []int{0, 0, 0, 0, 1, 0, 0, 0},
		"has_scale": true, "has_bias": true, "activation": "LeakyRelu", "alpha": float32(0.5),
	}
	filter := shaped([]float32{1, 1, 2, 2}, 1, 2, 2, 1)
	cases := []struct {
		op    string
		attrs map[string]any
		ins   []*tensor.Dense
		want  []float32 // nil for InvalidArgument
	}{
		{"_WeftActivation", map[string]any{"activation": "Relu6"}, []*tensor.Dense{x}, []float32{1, 3, 0, 0}},
		{"_WeftLayerNorm", nil, []*tensor.Dense{x, pair(2, 3), pair(0, 1)}, []float32{-2, 4, 2, -2}},
		{"_WeftLayerNorm", nil, []*tensor.Dense{x, pair(2), pair(0, 1)}, nil},
		{"_WeftDepthwise", depthwise, []*tensor.Dense{x, filter, pair(1, 2), pair(1, 0)}, []float32{3, 12, -1, -13}},
		{"_WeftDepthwise", depthwise, []*tensor.Dense{x, filter, pair(1, 2), pair(1)}, nil},
	}
	for _, c := range cases {
		step, err := vectorStep(t, c.op, len(c.ins), 1, c.attrs)
		if err != nil {
			t.Fatal(err)
		}
		outs, err := step.RunDying(c.ins...)
		if c.want == nil || err != nil {
			if c.want != nil || !errors.Is(err, status.InvalidArgument) {
				t.Errorf("%s gave the error %v, want %v", c.op, err, c.want)
			}
			continue
		}
		if diff := cmp.Diff(c.want, tensor.MustData[float32](outs[0]), cmpopts.EquateApprox(1e-6, 0)); diff != "" {
			t.Errorf("%s: %s", c.op, diff)
		}
	}
}

func BenchmarkElementwise(b *testing.B) {
	chain := testProgram{inputs: 1, constants: []float32{0.99, -1, 0.01}, results: []int{1000}}
	for v := 0; v < 1000; v += 4 {
		chain.ops = append(chain.ops, "Mul", "AddV2", "Maximum", "Sub")
		chain.args = append(chain.args, v, -2, v+1, 0, v+2, -3, v+3, -4)
	}
	// cell is an LSTM's: the inputs are the four gates and the state.
	cell := testProgram{
		inputs:  5,
		ops:     []string{"Sigmoid", "Sigmoid", "Tanh", "Sigmoid", "Mul", "Mul", "AddV2", "Tanh", "Mul"},
		args:    []int{0, -1, 1, -1, 2, -1, 3, -1, 6, 4, 5, 7, 9, 10, 11, -1, 8, 12},
		results: []int{11, 13},
	}
	affine := testProgram{4, []string{"Mul", "AddV2", "AddV2", "Relu"}, []int{0, 1, 4, 2, 5, 3, 6, -1}, []int{7}, nil}
	for name, c := range map[string]struct {
		testProgram
		dims [][]int
	}{
		"scalars": {chain, [][]int{{1}}},
		"cell":    {cell, slices.Repeat([][]int{{1, 256}}, 5)},
		"affine":  {affine, [][]int{{128, 384}, {384}, {384}, {128, 384}}},
	} {
		b.Run(name, func(b *testing.B) {
			step, _ := c.step(b)
			r := rand.New(rand.NewPCG(2, 2))
			var ins []*tensor.Dense
			for _, dims := range c.dims {
				ins = append(ins, steptest.Random(r, dims...))
			}
			b.ReportAllocs()
			for b.Loop() {
				_, _ = step.Run(ins...)
			}
		})
	}
}
