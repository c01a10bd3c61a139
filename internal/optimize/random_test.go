package optimize_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

var seeds = flag.Int("seeds", 200, "the number of random graphs")

// elastic is the size of an axis that changes from run to run.
const elastic = -1

// A generator adds random ops to one scope of a model: its root, or the body of a conditional or loop.
type generator struct {
	*model
	s     *op.Scope
	made  edges // what the scope can read
	depth int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func (g *generator) size() int              { return pick(g, 1, 2, 3, 4) }
func (g *generator) scalar(v float64) edge  { return op.Const(g.s, float32(v)) }
func (g *generator) vector(v ...int32) edge { return op.Const(g.s, v) }
func (g *generator) times(a, b edge) edge   { return op.Mul(g.s, a, b) }
func (g *generator) plus(a, b edge) edge    { return op.AddV2(g.s, a, b) }
func (g *generator) oneIn(chances int) bool { return g.random.IntN(chances) == 0 }
func (g *generator) sized(dims ...int) edge { return g.operand(dims) }
func (g *generator) means(x edge) edge      { return op.Mean(g.s, x, g.vector(-1), op.MeanKeepDims(true)) }
func (g *generator) inside(s *op.Scope) *generator {
	return &generator{g.model, s, slices.Clone(g.made), g.depth + 1}
}

func (g *generator) placeholder(dims ...int) edge {
	x := op.Placeholder(g.Scope, tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(dims...)))
	g.inputs = append(g.inputs, x)
	return x
}

// operand returns a value of the given shape: an earlier one, a feed, a variable or a constant.
func (g *generator) operand(dims []int) edge {
	for _, x := range slices.Backward(g.made) {
		if x.Shape().Equal(tensor.ShapeOf(dims...)) && g.oneIn(3) {
			return x
		}
	}
	switch {
	case slices.Contains(dims, elastic) || g.oneIn(6):
		return g.placeholder(dims...)
	case g.oneIn(3):
		return op.ReadVariableOp(g.s, g.variable(dims...), tensor.Float32)
	}
	return op.Const(g.s, g.values(dims...))
}

// peer returns a value that broadcasts against x, and may make it larger.
func (g *generator) peer(x edge) edge {
	dims := x.Shape().Dims()
	switch g.random.IntN(7) {
	case 0:
		return g.scalar(pick(g, 0, 1, 0.5, -2))
	case 1, 2:
		dims = dims[max(len(dims)-pick(g, 1, 1, 2), 0):]
	case 3:
		for i := range dims {
			dims[i] = pick(g, dims[i], 1)
		}
	case 4:
		dims = slices.Repeat([]int{1}, g.random.IntN(5))
	}
	return g.operand(dims)
}

func (g *generator) arithmetic(x edge) edge {
	if dims := x.Shape().Dims(); len(dims) > 1 && g.oneIn(4) {
		return op.BiasAdd(g.s, x, g.sized(dims[len(dims)-1]))
	}
	y := g.peer(x)
	if g.oneIn(3) {
		x, y = y, x
	}
	if g.oneIn(8) {
		return op.RealDiv(g.s, x, g.plus(op.Square(g.s, y), g.scalar(1)))
	}
	return pick(g, op.AddV2, op.AddV2, op.AddV2, op.Mul, op.Mul, op.Sub, op.Maximum)(g.s, x, y)
}

func (g *generator) activation(x edge) edge {
	switch g.random.IntN(8) {
	case 0:
		return g.times(x, op.Sigmoid(g.s, x))
	case 1:
		gate := g.plus(op.Erf(g.s, g.times(x, g.scalar(1/math.Sqrt2))), g.scalar(1))
		return g.times(g.times(x, g.scalar(0.5)), gate)
	case 2:
		return op.LeakyRelu(g.s, x)
	}
	return pick(g, op.Relu, op.Relu6, op.Tanh, op.Sigmoid, op.Elu, op.Neg, op.Identity)(g.s, x)
}

// finish adds what often follows a product.
func (g *generator) finish(x edge) edge {
	for range g.random.IntN(5) {
		if g.oneIn(6) {
			g.made = append(g.made, x)
		}
		x = pick(g, g.arithmetic, g.arithmetic, g.arithmetic, g.activation, g.rearrange)(x)
	}
	return x
}

func (g *generator) rearrange(x edge) edge {
	dims := x.Shape().Dims()
	rank := len(dims)
	switch choice := g.random.IntN(5); {
	case choice == 0 && rank < 4:
		return op.ExpandDims(g.s, x, op.Const(g.s, g.random.IntN(rank+1)))
	case choice == 1 && rank > 1 && slices.Contains(dims, 1):
		return op.Squeeze(g.s, x, op.SqueezeSqueezeDims([]int64{int64(slices.Index(dims, 1))}))
	case choice == 2 && rank > 1 && slices.Min(dims[1:]) > 0:
		rest := int32(tensor.ShapeOf(dims[1:]...).Len())
		if rest%2 == 0 && g.oneIn(2) {
			return op.Reshape(g.s, x, g.vector(int32(dims[0]), 2, rest/2))
		}
		return op.Reshape(g.s, x, g.vector(int32(dims[0]), rest))
	case choice == 3:
		return op.EnsureShape(g.s, op.Reshape(g.s, x, op.Shape(g.s, x)), x.Shape())
	}
	perm := make([]int32, rank)
	for i, axis := range g.random.Perm(rank) {
		perm[i] = int32(axis)
	}
	return op.Transpose(g.s, x, g.vector(perm...))
}

func (g *generator) product(x edge) edge {
	switch depth := x.Shape().Dim(-1); {
	case x.Shape().Rank() < 2:
		return g.rearrange(x)
	case x.Shape().Rank() > 2:
		x = op.BatchMatMulV2(g.s, x, g.sized(depth, g.size()))
	case g.oneIn(3):
		x = op.MatMul(g.s, x, g.sized(g.size(), depth), op.MatMulTransposeB(true))
	default:
		x = op.MatMul(g.s, x, g.sized(depth, g.size()))
	}
	return g.finish(x)
}

func (g *generator) convolution(x edge) edge {
	if dims := x.Shape().Dims(); len(dims) != 4 || slices.Min(dims[1:]) < 2 || slices.Max(dims) > 8 {
		x = g.sized(pick(g, elastic, 1), 3, 4, g.size())
	}
	if g.oneIn(2) {
		x = op.Pad(g.s, pick(g, op.Relu, op.Neg)(g.s, x), op.Const(g.s, [][]int32{{0, 0}, {1, 0}, {2, 1}, {0, 0}}))
	}
	strides, padding := []int64{1, 1, pick[int64](g, 1, 2), 1}, pick(g, "VALID", "VALID", "SAME")
	filter := g.sized(pick(g, 1, 2), 2, x.Shape().Dim(3), pick(g, 1, 2))
	switch g.random.IntN(4) {
	case 0:
		x = op.MaxPool(g.s, x, []int64{1, 2, pick[int64](g, 1, 2), 1}, strides, padding)
	case 1:
		x = op.DepthwiseConv2dNative(g.s, x, filter, []int64{1, 1, 1, 1}, padding)
	default:
		x = op.Conv2D(g.s, x, filter, strides, padding)
	}
	if n := x.Shape().Dim(3); g.oneIn(3) {
		variance := g.plus(op.Square(g.s, g.sized(n)), g.scalar(1))
		x, _, _, _, _, _ = op.FusedBatchNormV3(g.s, x, g.sized(n), g.sized(n), g.sized(n), variance,
			op.FusedBatchNormV3IsTraining(false))
	}
	return g.finish(x)
}

func (g *generator) normalisation(x edge) edge {
	if x.Shape().Rank() < 1 {
		return x
	}
	mean := g.means(x)
	k := op.Rsqrt(g.s, g.plus(g.means(op.SquaredDifference(g.s, x, mean)), g.scalar(0.1)))
	switch g.random.IntN(3) {
	case 0:
		return op.Softmax(g.s, x)
	case 1:
		return g.finish(g.times(op.Sub(g.s, x, mean), k))
	}
	k = g.times(k, g.peer(x))
	return g.plus(g.times(x, k), op.Sub(g.s, g.peer(x), g.times(mean, k)))
}

func (g *generator) attention(q edge) edge {
	if q.Shape().Rank() != 4 {
		q = g.sized(pick(g, elastic, 2), 2, pick(g, elastic, 3), 3)
	}
	d, keys := q.Shape().Dims(), pick(g, elastic, 3)
	weights := op.BatchMatMulV2(g.s, q, g.sized(d[0], d[1], keys, d[3]), op.BatchMatMulV2AdjY(true))
	if g.oneIn(3) {
		weights = op.Einsum(g.s, edges{q, g.sized(d[0], keys, d[1], d[3])}, "bhqd,bkhd->bhqk")
	}
	weights = g.times(weights, g.scalar(0.25))
	switch mask := g.peer(weights); g.random.IntN(3) {
	case 0:
		weights = g.plus(weights, mask)
	case 1:
		visible := op.Greater(g.s, g.placeholder(mask.Shape().Dims()...), g.scalar(0))
		weights = op.SelectV2(g.s, visible, weights, g.scalar(-1e37))
	}
	return g.finish(op.BatchMatMulV2(g.s, op.Softmax(g.s, weights), g.sized(d[0], d[1], keys, 2)))
}

// update reads a variable before and after it adds to it.
func (g *generator) update(x edge) edge {
	if !x.Shape().IsKnown() {
		return x
	}
	if g.depth == 0 && g.oneIn(3) {
		ref := op.VariableV2(g.s, x.Shape(), tensor.Float32)
		g.init = append(g.init, op.Assign(g.s, ref, g.weight(x.Shape().Dims()...)).Op)
		return op.Neg(g.s, op.AssignAdd(g.s, ref, op.Tanh(g.s, g.times(x, op.Identity(g.s, ref)))))
	}
	handle := g.variable(x.Shape().Dims()...)
	before := op.ReadVariableOp(g.s, handle, tensor.Float32)
	write := op.AssignAddVariableOp(g.s.WithControlDependencies(before.Op), handle, op.Tanh(g.s, x))
	return g.plus(before, op.ReadVariableOp(g.s.WithControlDependencies(write), handle, tensor.Float32))
}

// body returns a value of x's shape that depends on x and on some new ops.
func (g *generator) body(x edge) edge {
	g.made = append(g.made, x)
	y := op.Tanh(g.s, g.grow(1+g.random.IntN(2)))
	if !y.Shape().Equal(x.Shape()) {
		axes := op.Range(g.s, op.Const(g.s, 0), op.Rank(g.s, y), op.Const(g.s, 1))
		y = op.Max(g.s, op.Reshape(g.s, op.Sum(g.s, y, axes), g.vector(1)), g.vector(0))
	}
	return op.Tanh(g.s, g.plus(x, y))
}

func (g *generator) conditional(x edge) edge {
	if g.depth > 1 {
		return x
	}
	predicate := op.Greater(g.s, pick(g, g.placeholder(), g.weight()), g.scalar(0))
	branch := func(s *op.Scope) edges { return edges{g.inside(s).body(x), x} }
	out := op.If(pick(g, g.s, g.s, g.s.WithSwitchMerge()), predicate, branch, branch)
	g.made = append(g.made, out[1])
	return out[0]
}

// loop runs a recurrence over a list of inputs, and collects its states.
func (g *generator) loop(x edge) edge {
	const steps = 3
	dims := x.Shape().Dims()
	if g.depth > 1 || len(dims) > 3 {
		return x
	}
	shape := op.Shape(g.s, x)
	if x.Shape().IsKnown() {
		shape = pick(g, shape, op.Const(g.s, -1))
	}
	inputs := op.TensorListFromTensor(g.s, g.operand(append([]int{steps}, dims...)), op.Const(g.s, -1))
	list, last := op.TensorListReserve(g.s, shape, op.Const(g.s, steps), tensor.Float32), pick(g, 1, steps)
	out := op.While(pick(g, g.s, g.s, g.s.WithSwitchMerge()), edges{op.Const(g.s, 0), x, list, g.peer(x), x},
		func(s *op.Scope, v edges) edge { return op.Less(s, v[0], op.Const(s, last)) },
		func(s *op.Scope, v edges) edges {
			in := g.inside(s)
			step := op.TensorListGetItem(s, inputs, v[0], op.Const(s, -1), tensor.Float32)
			if n := x.Shape().Dim(1); len(dims) == 2 && n > 0 {
				step = op.BiasAdd(s, op.MatMul(s, step, in.sized(n, n)), in.sized(n))
			}
			next := in.body(op.EnsureShape(s, in.plus(step, v[1]), x.Shape()))
			return edges{op.AddV2(s, v[0], op.Const(s, 1)), next, op.TensorListSetItem(s, v[2], v[0], next), v[3], v[1]}
		})
	stack := op.TensorListStack(g.s, out[2], shape, tensor.Float32)
	g.made = append(g.made, out[3], out[4])
	return pick(g, out[1], op.EnsureShape(g.s, stack, tensor.ShapeOf(append([]int{steps}, dims...)...)))
}

// grow adds groups of ops, and returns the last result.
func (g *generator) grow(groups int) (x edge) {
	for range groups {
		x = g.made[len(g.made)-1]
		if g.oneIn(4) {
			x = pick(g, g.made...)
		}
		x = pick(g, g.product, g.product, g.convolution, g.finish, g.normalisation, g.attention, g.update,
			g.conditional, g.loop)(x)
		g.made = append(g.made, x)
	}
	return x
}

// refill gives the feeds new values, with elastic axes of the given size or, now and then, of one that broadcasts.
func (g *generator) refill(size int) {
	for _, x := range g.inputs {
		dims := x.Shape().Dims()
		for i, d := range dims {
			if d == elastic {
				if dims[i] = size; g.oneIn(12) {
					dims[i] = 1
				}
			}
		}
		g.feeds[x] = g.values(dims...)
	}
}

// compareRuns runs a random graph with and without the passes, and returns how many of its runs were valid.
func compareRuns(t *testing.T, seed uint64) (valid int) {
	m := newModel(seed)
	g := &generator{model: m, s: m.Scope}
	g.made = edges{g.placeholder(pick(g, elastic, 2), g.size())}
	fetches := edges{g.grow(2 + g.random.IntN(4)), pick(g, g.made...), pick(g, g.made...)}
	if err := m.Err(); err != nil {
		t.Fatal(err)
	}
	plain, optimised := m.session(t, optimize.Names()...), m.session(t)
	for _, size := range []int{2, 2, 3, 1, 0, 4} {
		g.refill(size)
		want, err := plain.Run(t.Context(), m.feeds, fetches)
		if err != nil { // The sizes do not fit, and the two sessions may have stopped at different points.
			m.initialize(t, plain, optimised)
			continue
		}
		got, err := optimised.Run(t.Context(), m.feeds, fetches)
		if err != nil {
			t.Fatalf("size %d: %v", size, err)
		}
		for i := range want {
			if diff := difference(want[i], got[i]); diff != "" {
				t.Fatalf("size %d, fetch %v: %s", size, fetches[i], diff)
			}
		}
		if valid++; g.oneIn(4) {
			m.initialize(t, plain, optimised) // This writes the frozen variables too.
		}
	}
	return valid
}

func difference(want, got *tensor.Dense) string {
	largest := 1.0
	for _, v := range tensor.MustData[float32](want) {
		largest = max(largest, math.Abs(float64(v)))
	}
	if math.IsNaN(largest) {
		largest = 1
	}
	return cmp.Diff(want.Dims(), got.Dims(), cmpopts.EquateEmpty()) +
		cmp.Diff(tensor.MustData[float32](want), tensor.MustData[float32](got),
			cmpopts.EquateApprox(0, 2e-3*largest), cmpopts.EquateNaNs(), cmpopts.EquateEmpty())
}

func TestRandomGraphs(t *testing.T) {
	t.Setenv("WEFT_POISON", "1")
	graphs, valid := 0, 0
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { graphs, valid = graphs+1, valid+compareRuns(t, seed) })
	}
	if valid < 2*graphs {
		t.Errorf("%d graphs had only %d valid runs", graphs, valid)
	}
}

func (m *model) session(t *testing.T, skip ...string) *session.Session {
	t.Helper()
	sess, err := session.New(m.Graph(), session.WithoutPasses(skip...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sess.Close() })
	m.initialize(t, sess)
	return sess
}

func (m *model) initialize(t *testing.T, sessions ...*session.Session) {
	t.Helper()
	for _, sess := range sessions {
		if len(m.init) == 0 {
			return
		}
		if _, err := sess.Run(t.Context(), nil, nil, session.Targets(m.init...)); err != nil {
			t.Fatal(err)
		}
	}
}

func newModel(seed uint64) *model {
	return &model{Scope: op.NewScope(), random: rand.New(rand.NewPCG(seed, 2)), feeds: session.Feeds{}}
}
