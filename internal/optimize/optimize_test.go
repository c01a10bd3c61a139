package optimize_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

type (
	edge  = graph.Tensor
	edges = []graph.Tensor
)

// A model builds a graph with random feeds and weights.
type model struct {
	*op.Scope
	random *rand.Rand
	feeds  session.Feeds
	inputs edges // the placeholders of a random graph
	init   []*graph.Operation
}

func (m *model) values(dims ...int) *tensor.Dense {
	t, err := tensor.New(tensor.Float32, dims...)
	if err != nil {
		panic(err)
	}
	for i := range t.Len() {
		tensor.MustData[float32](t)[i] = float32(m.random.NormFloat64())
	}
	return t
}

func (m *model) feed(dims ...int) edge {
	x := op.Placeholder(m.Scope, tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(dims...)))
	m.feeds[x] = m.values(dims...)
	return x
}

func (m *model) weight(dims ...int) edge { return op.Const(m.Scope, m.values(dims...)) }
func (m *model) number(v float64) edge   { return op.Const(m.Scope, float32(v)) }
func (m *model) ints(v ...int32) edge    { return op.Const(m.Scope, v) }
func (m *model) mul(a, b edge) edge      { return op.Mul(m.Scope, a, b) }
func (m *model) add(a, b edge) edge      { return op.AddV2(m.Scope, a, b) }
func (m *model) rowMean(x edge) edge     { return op.Mean(m.Scope, x, m.ints(-1), op.MeanKeepDims(true)) }

// indices returns integers below limit that are known only when the graph runs.
func (m *model) indices(limit int, dims ...int) edge {
	return op.ArgMax(m.Scope, m.feed(append(dims, limit)...), op.Const(m.Scope, -1))
}

func (m *model) variable(dims ...int) edge {
	handle := op.VarHandleOp(m.Scope, tensor.Float32, tensor.ShapeOf(dims...))
	m.init = append(m.init, op.AssignVariableOp(m.Scope, handle, m.weight(dims...)))
	return handle
}

func (m *model) conv(x edge, padding string, dims ...int) edge {
	return op.Conv2D(m.Scope, x, m.weight(dims...), []int64{1, 1, 1, 1}, padding)
}

func (m *model) pad(x edge) edge {
	return op.Pad(m.Scope, x, op.Const(m.Scope, [][]int32{{0, 0}, {1, 2}, {1, 0}, {0, 0}}))
}

// cases gives, for each graph, the steps of its optimised plan; those of a loop's first iteration are marked with ">".
var cases = []struct {
	name, steps string
	build       func(m *model, s *op.Scope) edge
}{
	{"shape arithmetic", "Reshape", func(m *model, s *op.Scope) edge {
		x := op.Identity(s, m.feed(2, 3))
		flat := op.Reshape(s, x, op.Reshape(s, op.Size(s, x), m.ints(1)))
		return op.ExpandDims(s, m.mul(flat, m.number(1)), op.Const(s, 0))
	}},
	{"transposes", "Neg", func(m *model, s *op.Scope) edge {
		return op.Neg(s, op.Transpose(s, op.Transpose(s, m.feed(2, 3, 4), m.ints(1, 2, 0)), m.ints(2, 0, 1)))
	}},
	{"index that cannot be negative", "ArgMax GatherV2", func(m *model, s *op.Scope) edge {
		i := op.ArgMax(s, m.feed(2, 3), op.Const(s, 1))
		i = op.SelectV2(s, op.Less(s, i, op.Const(s, int64(0))), m.add(i, op.Const(s, int64(3))), i)
		return op.GatherV2(s, m.weight(3, 2), i, op.Const(s, 0))
	}},
	{"joined embeddings", "ArgMax ArgMax _WeftLookups", func(m *model, s *op.Scope) edge {
		one := op.GatherV2(s, m.weight(5, 2), m.indices(5, 3), op.Const(s, 0))
		several := op.Reshape(s, op.Gather(s, m.feed(7, 2, 3), m.indices(7, 3, 2)), m.ints(3, 12))
		return op.ConcatV2(s, edges{one, m.feed(3, 4), m.feed(3, 0), several}, op.Const(s, -1))
	}},
	{"stacked embeddings", "ArgMax ArgMax _WeftLookups", func(m *model, s *op.Scope) edge {
		parts := edges{op.Gather(s, m.weight(5, 4), m.indices(5, 300)), op.Gather(s, m.weight(6, 4), m.indices(6, 300))}
		return op.Pack(s, parts, op.PackAxis(1))
	}},
	{"interleaved embeddings", "ArgMax Gather ArgMax Gather Pack", func(m *model, s *op.Scope) edge {
		parts := edges{op.Gather(s, m.weight(5, 4), m.indices(5, 3)), op.Gather(s, m.weight(6, 4), m.indices(6, 3))}
		return op.Pack(s, parts, op.PackAxis(2))
	}},
	{"common subexpression", "Softmax MatMul", func(m *model, s *op.Scope) edge {
		x := m.feed(3, 3)
		return op.MatMul(s, op.Softmax(s, x), op.Softmax(s, x))
	}},
	{"constant If", "Softmax", func(m *model, s *op.Scope) edge { return constantBranch(m, s) }},
	{"constant Switch", "Softmax", func(m *model, s *op.Scope) edge { return constantBranch(m, s.WithSwitchMerge()) }},
	{"frozen dense layer", "_WeftMatMul", func(m *model, s *op.Scope) edge {
		y := op.MatMul(s, m.feed(5, 7), op.ReadVariableOp(s, m.variable(7, 9), tensor.Float32))
		return op.Relu(s, op.BiasAdd(s, y, op.ReadVariableOp(s, m.variable(9), tensor.Float32)))
	}},
	{"bias after reshape", "_WeftMatMul Reshape", func(m *model, s *op.Scope) edge {
		y := op.Reshape(s, op.BatchMatMulV2(s, m.feed(2, 5, 7), m.weight(7, 12)), m.ints(2, 5, 3, 4))
		return m.add(m.mul(y, m.weight(4)), m.weight(3, 4))
	}},
	{"bias along rows", "MatMul AddV2", func(m *model, s *op.Scope) edge {
		return m.add(op.MatMul(s, m.feed(4, 7), m.weight(7, 4)), m.weight(4, 1))
	}},
	{"product read twice", "MatMul _WeftElementwise", func(m *model, s *op.Scope) edge {
		y := op.MatMul(s, m.feed(4, 7), m.weight(7, 4))
		return m.add(op.Relu(s, y), y)
	}},
	{"residual block", "_WeftConv2D _WeftConv2D", func(m *model, s *op.Scope) edge {
		x := m.feed(1, 6, 5, 3)
		y, _, _, _, _, _ := op.FusedBatchNormV3(s, m.conv(x, "SAME", 3, 3, 3, 8),
			m.weight(8), m.weight(8), m.weight(8), op.Square(s, m.weight(8)), op.FusedBatchNormV3IsTraining(false))
		return op.Relu(s, m.add(y, op.Sub(s, m.conv(x, "SAME", 1, 1, 3, 8), m.weight(8))))
	}},
	{"padded depthwise", "_WeftDepthwise", func(m *model, s *op.Scope) edge {
		y := op.DepthwiseConv2dNative(s, m.pad(m.feed(2, 6, 5, 3)), m.weight(3, 3, 3, 2), []int64{1, 2, 2, 1}, "VALID")
		return op.Relu6(s, m.mul(y, m.weight(1, 1, 1, 6)))
	}},
	{"padded pooling", "Relu MaxPool Pad MaxPool", func(m *model, s *op.Scope) edge {
		pool := func(x edge) edge { return op.MaxPool(s, m.pad(x), []int64{1, 3, 3, 1}, []int64{1, 1, 1, 1}, "VALID") }
		return pool(pool(op.Relu(s, m.feed(1, 4, 4, 2))))
	}},
	{"dilation", "Conv2D", func(m *model, s *op.Scope) edge {
		x := op.SpaceToBatchND(s, m.feed(1, 7, 6, 2), m.ints(2, 2), op.Const(s, [][]int32{{2, 3}, {2, 2}}))
		return op.BatchToSpaceND(s, m.conv(x, "VALID", 3, 3, 2, 4), m.ints(2, 2), op.Const(s, [][]int32{{0, 1}, {0, 0}}))
	}},
	{"gelu by erf", "_WeftActivation", func(m *model, s *op.Scope) edge {
		x := m.feed(9)
		return m.mul(m.mul(x, m.add(op.Erf(s, op.RealDiv(s, x, m.number(math.Sqrt2))), m.number(1))), m.number(0.5))
	}},
	{"gelu by erfc", "_WeftMatMul", func(m *model, s *op.Scope) edge {
		x := op.MatMul(s, m.feed(3, 4), m.weight(4, 5))
		return m.mul(m.mul(m.number(0.5), x), op.Erfc(s, m.mul(op.Neg(s, x), m.number(1/math.Sqrt2))))
	}},
	{"gelu by tanh", "_WeftActivation", func(m *model, s *op.Scope) edge {
		x := m.feed(9)
		inner := m.mul(m.number(math.Sqrt(2/math.Pi)), m.add(x, m.mul(m.number(0.044715), op.Pow(s, x, m.number(3)))))
		return m.mul(m.mul(m.number(0.5), x), m.add(m.number(1), op.Tanh(s, inner)))
	}},
	{"hard swish", "_WeftActivation", func(m *model, s *op.Scope) edge {
		x := m.feed(9)
		return op.RealDiv(s, m.mul(x, op.Relu6(s, m.add(x, m.number(3)))), m.number(6))
	}},
	{"not swish", "_WeftElementwise", func(m *model, s *op.Scope) edge {
		x := m.feed(9)
		return m.mul(x, op.Sigmoid(s, m.mul(x, m.number(1.702))))
	}},
	{"distributed layer norm", "_WeftLayerNorm", func(m *model, s *op.Scope) edge {
		x := m.feed(2, 3, 8)
		mean := m.rowMean(x)
		k := m.mul(op.Rsqrt(s, m.add(m.rowMean(op.SquaredDifference(s, x, op.StopGradient(s, mean))), m.number(1e-3))), m.weight(8))
		return m.add(m.mul(x, k), op.Sub(s, m.weight(1, 1, 8), m.mul(mean, k)))
	}},
	{"centred layer norm", "_WeftLayerNorm", func(m *model, s *op.Scope) edge {
		x := m.feed(3, 8)
		d := op.Sub(s, x, m.rowMean(x))
		y := op.RealDiv(s, d, op.Sqrt(s, m.add(m.rowMean(op.Square(s, d)), m.number(1e-3))))
		return m.add(m.mul(y, m.weight(8)), m.weight(8))
	}},
	{"attention by Einsum", "_WeftAttention", func(m *model, s *op.Scope) edge {
		scores := op.Einsum(s, edges{m.feed(2, 6, 3, 4), m.feed(2, 5, 3, 4)}, "aecd,abcd->acbe")
		return op.Einsum(s, edges{op.Softmax(s, m.mul(scores, m.number(0.5))), m.feed(2, 6, 3, 7)}, "acbe,aecd->abcd")
	}},
	{"attention by transposes", "_WeftAttention", func(m *model, s *op.Scope) edge {
		heads := func(x edge) edge { return op.Transpose(s, x, m.ints(0, 2, 1, 3)) }
		scores := op.BatchMatMulV2(s, heads(m.feed(2, 5, 3, 4)), op.Transpose(s, m.feed(2, 6, 3, 4), m.ints(0, 2, 3, 1)))
		weights := op.Softmax(s, m.add(op.RealDiv(s, scores, m.number(2)), m.feed(2, 1, 1, 6)))
		return heads(op.BatchMatMulV2(s, weights, heads(m.feed(2, 6, 3, 4))))
	}},
	{"attention with a boolean mask", "Greater SelectV2 _WeftAttention", func(m *model, s *op.Scope) edge {
		scores := op.BatchMatMulV2(s, m.feed(2, 3, 9, 4), m.feed(2, 3, 2, 4), op.BatchMatMulV2AdjY(true))
		visible := op.Greater(s, m.feed(9, 2), m.number(0)) // hides some rows whole
		return op.BatchMatMulV2(s, op.Softmax(s, op.SelectV2(s, visible, scores, m.number(-2e38))), m.feed(2, 3, 2, 4))
	}},
	{"chain broken by a reader", "_WeftElementwise Softmax _WeftElementwise", func(m *model, s *op.Scope) edge {
		a := op.LeakyRelu(s, m.add(m.feed(2, 3), m.feed(3)))
		return op.Tanh(s, m.mul(a, op.Softmax(s, a)))
	}},
	{"recurrence", "_WeftMatMul >Less >GatherV2 >_WeftMatMul >AddV2 >Less While", func(m *model, s *op.Scope) edge {
		shape, w, u, b := m.ints(2, 4), m.variable(4, 5), m.variable(5, 5), m.weight(5)
		list := op.TensorListFromTensor(s, m.feed(1, 2, 4), shape)
		return op.While(s, edges{op.Const(s, 0), m.feed(2, 5), m.feed(3)},
			func(s *op.Scope, v edges) edge { return op.Less(s, v[0], op.Const(s, 1)) },
			func(s *op.Scope, v edges) edges {
				x := op.TensorListGetItem(s, list, v[0], shape, tensor.Float32)
				x = op.BiasAdd(s, op.MatMul(s, x, op.ReadVariableOp(s, w, tensor.Float32)), b)
				h := op.Tanh(s, op.AddV2(s, x, op.MatMul(s, v[1], op.ReadVariableOp(s, u, tensor.Float32))))
				return edges{op.AddV2(s, v[0], op.Const(s, 1)), h, op.Exp(s, v[2])}
			})[1]
	}},
	{"collected rows", "Fill >Less >Softmax >_WeftSetRow >AddV2 >Less While", func(m *model, s *op.Scope) edge {
		list := op.TensorListReserve(s, m.ints(-1), op.Const(s, 3), tensor.Float32)
		list = op.While(s, edges{op.Const(s, 1), m.feed(4), list},
			func(s *op.Scope, v edges) edge { return op.Less(s, v[0], op.Const(s, 2)) },
			func(s *op.Scope, v edges) edges {
				next := op.Softmax(s, v[1])
				set := op.TensorListSetItem(s, v[2], v[0], next)
				return edges{op.AddV2(s, v[0], op.Const(s, 1)), next, set}
			})[2]
		return op.TensorListStack(s, list, m.ints(4), tensor.Float32)
	}},
	{"growing loop variable", ">Size >Less >ConcatV2 >Size >Less While Shape Cast", func(m *model, s *op.Scope) edge {
		grown := op.While(s, edges{m.feed(2)},
			func(s *op.Scope, v edges) edge { return op.Less(s, op.Size(s, v[0]), op.Const(s, 3)) },
			func(s *op.Scope, v edges) edges { return edges{op.ConcatV2(s, edges{v[0], v[0]}, op.Const(s, 0))} },
			op.LoopShapes(tensor.ShapeOf(-1)))[0]
		return op.Cast(s, op.Shape(s, grown), tensor.Float32)
	}},
}

func constantBranch(m *model, s *op.Scope) edge {
	x := m.feed(2, 3)
	return op.If(s, op.PlaceholderWithDefault(s, op.Const(s, false), tensor.ShapeOf()),
		func(s *op.Scope) edges { return edges{op.Neg(s, x)} },
		func(s *op.Scope) edges { return edges{op.Softmax(s, x)} })[0]
}

func (m *model) run(t *testing.T, fetch edge, skip ...string) (values []float32, steps string) {
	t.Helper()
	sess := m.session(t, skip...)
	var ops []string
	out, err := sess.Run(t.Context(), m.feeds, edges{fetch}, session.WithObserver(func(s *session.Step) {
		ops = append(ops, strings.Repeat(">", s.Depth)+s.Op)
	}))
	if err != nil {
		t.Fatalf("without %v: %v", skip, err)
	}
	return tensor.MustData[float32](out[0]), strings.Join(ops, " ")
}

// runExported runs the optimised GraphDef, without further passes, on the variables of the original.
func (m *model) runExported(t *testing.T, fetch edge) []float32 {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	signature, feeds := session.Signature{Fetches: edges{fetch}}, map[string]*tensor.Dense{}
	for x, value := range m.feeds {
		signature.Feeds, feeds[x.Name()] = append(signature.Feeds, x), value
	}
	def, err := session.Optimize(t.Context(), m.Graph(), signature, optimize.Names()...)
	must(err)
	g, err := importer.FromGraphDef(t.Context(), def)
	must(err)
	shared := session.WithContainers(new(session.Containers))
	original, err := session.New(m.Graph(), shared)
	must(err)
	defer original.Close()
	_, err = original.Run(t.Context(), m.feeds, edges{m.number(0)}, session.Targets(m.init...))
	must(err)
	sess, err := session.New(g, shared, session.WithoutPasses(optimize.Names()...))
	must(err)
	defer sess.Close()
	out, err := sess.RunNames(t.Context(), feeds, []string{fetch.Name()})
	must(err)
	return tensor.MustData[float32](out[0])
}

var rounding = cmpopts.EquateApprox(1e-4, 1e-4)

func TestPasses(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			m := newModel(1)
			fetch := c.build(m, m.Scope)
			if err := m.Err(); err != nil {
				t.Fatal(err)
			}
			if _, steps := m.run(t, fetch); steps != c.steps {
				t.Errorf("the plan is %q, want %q", steps, c.steps)
			}
			// No pass may rely on another for its correctness.
			want, _ := m.run(t, fetch, optimize.Names()...)
			for i := range len(optimize.Names()) + 1 {
				skip := optimize.Names()[max(i-1, 0):i]
				got, _ := m.run(t, fetch, skip...)
				if diff := cmp.Diff(want, got, rounding); diff != "" {
					t.Fatalf("without %v: %s", skip, diff)
				}
			}
			if diff := cmp.Diff(want, m.runExported(t, fetch), rounding); diff != "" {
				t.Errorf("as a GraphDef: %s", diff)
			}
		})
	}
}
