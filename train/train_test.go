package train_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/train"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A model is one variable, x = [1, -2, 3] unless it has other sizes.
type model struct {
	*testing.T
	s    *op.Scope
	vars *train.Variables
	x    *train.Variable
	sess *session.Session
}

func newModel(t *testing.T, init train.Initializer, dims ...int) *model {
	s := op.NewScope()
	m := &model{T: t, s: s, vars: train.NewVariables(s, 7), sess: must(session.New(s.Graph()))}
	t.Cleanup(func() { _ = m.sess.Close() })
	if init == nil {
		init, dims = train.FromTensor(tensor.Vector(1.0, -2, 3)), []int{3}
	}
	m.x = m.vars.New(s, "x", init, tensor.Float64, dims...)
	return m
}

func (m *model) initialize() {
	must(m.s.Finalize())
	must(0, m.vars.Initialize(m.Context(), m.sess))
}

func (m *model) train(step *graph.Operation, feeds session.Feeds, times int) {
	for range times {
		must(m.sess.Run(m.Context(), feeds, nil, session.Targets(step)))
	}
}

func (m *model) value() []float64 {
	return tensor.MustData[float64](must(m.sess.Run(m.Context(), nil, []graph.Tensor{m.x.Value}))[0])
}

func (m *model) expect(want ...float64) {
	m.Helper()
	if diff := cmp.Diff(want, m.value(), cmpopts.EquateApprox(0, 1e-12)); diff != "" {
		m.Error(diff)
	}
}

func expectError(t *testing.T, err error, code status.Code, want string) {
	t.Helper()
	if status.CodeOf(err) != code || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %v with %q", err, code, want)
	}
}

func TestOptimizersFollowTheirFormulas(t *testing.T) {
	type state struct{ a, b float64 }
	for _, c := range []struct {
		optimizer train.Optimizer
		change    func(s *state, g, t float64) float64
	}{
		{train.SGD{Rate: 0.1}, func(_ *state, g, _ float64) float64 { return 0.1 * g }},
		{train.Momentum{Rate: 0.1}, func(s *state, g, _ float64) float64 { s.a = 0.9*s.a + g; return 0.1 * s.a }},
		{train.Momentum{Rate: 0.1, Decay: 0.5, Nesterov: true}, func(s *state, g, _ float64) float64 {
			s.a = 0.5*s.a + g
			return 0.1 * (g + 0.5*s.a)
		}},
		{train.Adagrad{Rate: 0.1}, func(s *state, g, _ float64) float64 {
			s.a += g * g
			return 0.1 * g / (math.Sqrt(0.1+s.a) + 1e-7)
		}},
		{train.Adam{Rate: 0.1, Beta1: 0.8}, func(s *state, g, t float64) float64 {
			s.a, s.b = 0.8*s.a+0.2*g, 0.999*s.b+0.001*g*g
			return 0.1 * math.Sqrt(1-math.Pow(0.999, t)) / (1 - math.Pow(0.8, t)) * s.a / (math.Sqrt(s.b) + 1e-7)
		}},
	} {
		for _, sparse := range []bool{false, true} {
			t.Run(fmt.Sprintf("%T sparse %v", c.optimizer, sparse), func(t *testing.T) {
				m := newModel(t, nil)
				indices := op.Placeholder(m.s, tensor.Int32)
				rows := m.x.Gather(m.s, indices)
				if !sparse {
					rows = op.GatherV2(m.s, op.Neg(m.s, m.x.Value), indices, op.Const(m.s, 0))
				}
				step := m.vars.Minimize(m.s, c.optimizer, op.L2Loss(m.s, rows))
				m.initialize()
				want, states := []float64{1, -2, 3}, make([]state, 3)
				for n, batch := range [][]int32{{0, 2, 0}, {1}, {2, 0}} {
					m.train(step, session.Feeds{indices: tensor.Vector(batch...)}, 1)
					uses := make([]float64, 3)
					for _, i := range batch {
						uses[i]++
					}
					for i := range want {
						if uses[i] > 0 || !sparse {
							want[i] -= c.change(&states[i], uses[i]*want[i], float64(n+1))
						}
					}
					m.expect(want...)
				}
			})
		}
	}
}

func TestOptions(t *testing.T) {
	m := newModel(t, nil)
	frozen := m.vars.New(m.s, "frozen", train.Constant(1), tensor.Float64)
	loss := op.L2Loss(m.s, op.Mul(m.s, m.x.Value, frozen.Value))
	decay := op.Reciprocal(m.s, op.Cast(m.s, op.AddV2(m.s, m.vars.Step().Value, op.Const(m.s, int64(1))), tensor.Float32))
	step := m.vars.Minimize(m.s, train.SGD{Rate: 1}, loss,
		train.Only(m.x), train.ClipNorm(math.Sqrt(14)/4), train.ScaleRate(decay))
	m.initialize()
	m.train(step, nil, 2) // a quarter of the way, and then an eighth
	m.expect(0.625, -1.25, 1.875)
}

func TestInitializers(t *testing.T) {
	for name, c := range map[string]struct {
		init         train.Initializer
		mean, stddev float64
	}{
		"Constant": {train.Constant(3), 3, 0},
		"Uniform":  {train.Uniform(1, 2), 1.5, math.Sqrt(1. / 12)},
		"Normal":   {train.Normal(0.25), 0, 0.25},
		"Glorot":   {train.Glorot(), 0, math.Sqrt(2. / (9*16 + 9*64))},
		"He":       {train.He(), 0, math.Sqrt(2. / (9 * 16))},
	} {
		m, again := newModel(t, c.init, 3, 3, 16, 64), newModel(t, c.init, 3, 3, 16, 64)
		m.initialize()
		again.initialize()
		again.expect(m.value()...)
		if mean, stddev := stat.MeanStdDev(m.value(), nil); math.Abs(mean-c.mean)+math.Abs(stddev-c.stddev) > 0.05*c.stddev {
			t.Errorf("%s: mean %g and deviation %g; want %g and %g", name, mean, stddev, c.mean, c.stddev)
		}
	}
}

func adamModel(t *testing.T, dims ...int) (*model, *graph.Operation) {
	m := newModel(t, train.Normal(1), dims...)
	return m, m.vars.Minimize(m.s, train.Adam{Rate: 0.1}, op.L2Loss(m.s, m.x.Value))
}

func TestResumeContinuesExactly(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	for want := range int64(7) {
		m, step := adamModel(t, 4)
		if got := must(m.vars.Resume(t.Context(), m.sess, dir)); got != 2*want {
			t.Fatalf("resumed at step %d, want %d", got, 2*want)
		}
		m.train(step, nil, 2)
		must(m.vars.Save(t.Context(), m.sess, dir))
	}
	straight, step := adamModel(t, 4)
	straight.initialize()
	straight.train(step, nil, 14)
	m, _ := adamModel(t, 4)
	must(m.vars.Resume(t.Context(), m.sess, dir))
	m.expect(straight.value()...)

	var left []string
	for _, name := range must(filepath.Glob(filepath.Join(dir, "*.index"))) {
		left = append(left, strings.TrimSuffix(filepath.Base(name), ".index"))
	}
	diff := cmp.Diff(strings.Fields("ckpt-10 ckpt-12 ckpt-14 ckpt-6 ckpt-8"), left)
	if diff != "" || len(must(os.ReadDir(dir))) != 11 {
		t.Errorf("the folder holds %v: %s", must(os.ReadDir(dir)), diff)
	}
}

func TestRestoreRefuses(t *testing.T) {
	dir := t.TempDir()
	m, _ := adamModel(t, 4)
	m.initialize()
	prefix := must(m.vars.Save(t.Context(), m.sess, dir))

	wider, _ := adamModel(t, 5)
	expectError(t, wider.vars.Restore(t.Context(), wider.sess, prefix), status.InvalidArgument, `variable "x" is float64[5]`)
	m.vars.New(m.s, "later", train.Constant(0), tensor.Float32)
	expectError(t, m.vars.Restore(t.Context(), m.sess, prefix), status.NotFound, "later")
	must(0, os.Remove(prefix+".index"))
	_, err := m.vars.Resume(t.Context(), m.sess, dir)
	expectError(t, err, status.NotFound, "ckpt-0")
}

func TestAdopt(t *testing.T) {
	m := newModel(t, nil)
	m.initialize()
	m.vars = train.NewVariables(m.s, 0)
	x := m.vars.Adopt(m.s, m.x.Handle)
	step := m.vars.Minimize(m.s, train.Momentum{Rate: 0.5}, op.L2Loss(m.s, x.Value))
	m.initialize()
	prefix := must(m.vars.Save(t.Context(), m.sess, t.TempDir()))
	m.train(step, nil, 1)
	m.initialize()
	m.expect(0.5, -1, 1.5)
	must(0, m.vars.Restore(t.Context(), m.sess, prefix))
	m.expect(1, -2, 3)
}

func TestBuildingRefuses(t *testing.T) {
	sgd := train.SGD{Rate: 1}
	for want, build := range map[string]func(m *model){
		"learning rate is 0":    func(m *model) { m.vars.Minimize(m.s, train.Adam{}, m.x.Value) },
		"betas":                 func(m *model) { m.vars.Minimize(m.s, train.Adam{Rate: 1, Beta2: 1}, m.x.Value) },
		"optimiser is nil":      func(m *model) { m.vars.Minimize(m.s, nil, m.x.Value) },
		"no variable has":       func(m *model) { m.vars.Minimize(m.s, sgd, op.Const(m.s, 1.0)) },
		"norm is -1":            func(m *model) { m.vars.Minimize(m.s, sgd, m.x.Value, train.ClipNorm(-1)) },
		"0 gradients for 1":     func(m *model) { m.vars.Apply(m.s, sgd, m.vars.Trainable(), nil) },
		"sizes [-1]":            func(m *model) { m.vars.New(m.s, "v", train.He(), tensor.Float32, -1) },
		"but its initial value": func(m *model) { m.vars.New(m.s, "v", train.FromTensor(tensor.Scalar(1.0)), tensor.Float32) },
		"not a resource":        func(m *model) { m.vars.Adopt(m.s, m.x.Value) },
		"its set's graph": func(m *model) {
			op.Function(m.s, "f", nil, func(s *op.Scope, _ []graph.Tensor) []graph.Tensor {
				return []graph.Tensor{m.vars.New(s, "v", train.He(), tensor.Float32).Value}
			})
		},
	} {
		m := newModel(t, nil)
		build(m)
		expectError(t, m.s.Err(), status.InvalidArgument, want)
	}
}
