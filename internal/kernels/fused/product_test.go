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
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func checkProductOp(t *testing.T, op string, attrs map[string]any, ins []*tensor.Dense, dims []int, want []float32) {
	t.Helper()
	step, err := vectorStep(t, op, len(ins), 1, attrs)
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range []func(...*tensor.Dense) ([]*tensor.Dense, error){step.Run, step.RunDying} {
		outs, err := run(ins...)
		if err != nil {
			t.Fatalf("%s %v: %v", op, attrs, err)
		}
		if !slices.Equal(outs[0].Dims(), dims) {
			t.Fatalf("%s %v: got shape %v, want %v", op, attrs, outs[0].Shape(), dims)
		}
		got := tensor.MustData[float32](outs[0])
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-4, 1e-4), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s %v of shape %v:\n%s", op, attrs, dims, diff)
		}
	}
}

// A pointwise convolution is a product, so one definition serves both ops.
func TestFusedProducts(t *testing.T) {
	const n = 70
	r := rand.New(rand.NewPCG(1, 2))
	dims := []int{1, 3, 5, n}
	x, w := steptest.Random(r, dims...), steptest.Random(r, n, n)
	scale, bias := steptest.Random(r, n), steptest.Random(r, n)
	filter, err := w.Reshape(1, 1, n, n)
	if err != nil {
		t.Fatal(err)
	}
	xs, ws := tensor.MustData[float32](x), tensor.MustData[float32](w)
	residuals := []*tensor.Dense{
		nil, x, steptest.Random(r, dims...), steptest.Random(r), steptest.Random(r, 3, 1, n), steptest.Random(r, 2, 1, 1, 1),
	}
	for i, residual := range residuals {
		epilogue, out := []*tensor.Dense{scale, bias}[i%2:], dims
		if residual != nil {
			epilogue = append(epilogue, residual)
			out, _ = shapes.Broadcast(nil, dims, residual.Dims())
		}
		want := make([]float32, shapes.Product(out))
		for j := range want {
			for k := range n {
				want[j] += xs[j%len(xs)/n*n+k] * ws[k*n+j%n]
			}
			if i%2 == 0 {
				want[j] *= steptest.At(scale, out, j)
			}
			if want[j] += steptest.At(bias, out, j); residual != nil {
				want[j] += steptest.At(residual, out, j)
			}
			want[j] = max(want[j], want[j]/4)
		}
		attrs := map[string]any{
			"has_scale": i%2 == 0, "has_bias": true, "has_residual": residual != nil, "activation": "LeakyRelu",
			"alpha": float32(0.25), "strides": []int{1, 1, 1, 1}, "padding": "SAME",
		}
		checkProductOp(t, "_WeftMatMul", attrs, append([]*tensor.Dense{x, w}, epilogue...), out, want)
		checkProductOp(t, "_WeftConv2D", attrs, append([]*tensor.Dense{x, filter}, epilogue...), out, want)
	}
}

func TestAttention(t *testing.T) {
	const batch, count, width = 2, 3, 5
	r := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		queries, keys, depth, keyHeads int
		mask                           []int
	}{
		{7, 9, 4, count, nil}, {1, 33, 16, 1, []int{batch, 1, 1, 33}}, {5, 1, 1, count, []int{5, 1}},
		{4, 6, 3, count, []int{count, 4, 1}}, {50, 2800, 2, count, []int{50, 2800}}, {3, 0, 2, 1, nil}, {3, 2, 0, 1, nil},
	} {
		for axis, layout := range map[int]string{1: "BHSD", 2: "BSHD"} {
			arrange := func(example, head, row, col int) (d [4]int) {
				d[0], d[axis], d[3-axis], d[3] = example, head, row, col
				return d
			}
			offset := func(dims []int, i [4]int) int {
				return ((i[0]*dims[1]+i[1]%dims[1])*dims[2]+i[2]%dims[2])*dims[3] + i[3]
			}
			at := func(x *tensor.Dense, i [4]int) float64 {
				return float64(tensor.MustData[float32](x)[offset(x.Dims(), i)])
			}
			random := func(dims [4]int) *tensor.Dense { return steptest.Random(r, dims[:]...) }
			ins := []*tensor.Dense{
				random(arrange(batch, count, c.queries, c.depth)), random(arrange(batch, c.keyHeads, c.keys, c.depth)),
				random(arrange(batch, c.keyHeads, c.keys, width)),
			}
			if c.mask != nil {
				ins = append(ins, steptest.Random(r, c.mask...))
			}
			dims, want := arrange(batch, count, c.queries, width), make([]float32, batch*count*c.queries*width)
			for query := range batch * count * c.queries {
				b, h, row := query/c.queries/count, query/c.queries%count, query%c.queries
				var sums [width]float64
				total := math.SmallestNonzeroFloat64
				for key := range c.keys {
					score := 0.0
					for d := range c.depth {
						score += 0.5 * at(ins[0], arrange(b, h, row, d)) * at(ins[1], arrange(b, h, key, d))
					}
					if c.mask != nil {
						score += float64(steptest.At(ins[3], []int{batch, count, c.queries, c.keys}, query*c.keys+key))
					}
					weight := math.Exp(score)
					total += weight
					for d := range sums {
						sums[d] += weight * at(ins[2], arrange(b, h, key, d))
					}
				}
				for d, sum := range sums {
					want[offset(dims[:], arrange(b, h, row, d))] = float32(sum / total)
				}
			}
			checkProductOp(t, "_WeftAttention", map[string]any{"scale": float32(0.5), "layout": layout}, ins, dims[:], want)
		}
	}
}

func TestProductOpsRefuseBadShapes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		op   string
		dims [][]int
	}{
		{"_WeftMatMul", [][]int{{2, 3}, {4, 5}, {5}}},
		{"_WeftMatMul", [][]int{{3}, {3, 5}, {5}}},
		{"_WeftMatMul", [][]int{{2, 3}, {3, 5}, {5, 1}}},
		{"_WeftConv2D", [][]int{{3, 3, 2}, {1, 1, 2, 5}, {5}}},
		{"_WeftAttention", [][]int{{1, 2, 3}, {1, 1, 2, 3}, {1, 1, 2, 3}}},
		{"_WeftAttention", [][]int{{1, 2, 2, 3}, {1, 3, 2, 3}, {1, 3, 2, 3}}},
		{"_WeftAttention", [][]int{{1, 1, 2, 3}, {1, 1, 4, 3}, {1, 1, 4, 3}, {3}}},
	} {
		var ins []*tensor.Dense
		for _, dims := range c.dims {
			ins = append(ins, steptest.Random(r, dims...))
		}
		attrs := map[string]any{"has_bias": true, "strides": []int{1, 1, 1, 1}, "padding": "SAME"}
		step, err := vectorStep(t, c.op, len(ins), 1, attrs)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := step.Run(ins...); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s of %v: got %v, want InvalidArgument", c.op, c.dims, err)
		}
	}
}
