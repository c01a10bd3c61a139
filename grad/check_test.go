package grad_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

type tensors = []graph.Tensor

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// numbers returns the elements of a floating-point or complex tensor.
func numbers(t *tensor.Dense) []complex128 {
	all := make([]complex128, t.Len())
	for i := range all {
		switch v := t.At(i).(type) {
		case float32:
			all[i] = complex(float64(v), 0)
		case float64:
			all[i] = complex(v, 0)
		case complex128:
			all[i] = v
		}
	}
	return all
}

// generate returns a tensor with the dtype and shape of like.
func generate(like *tensor.Dense, element func(i int) complex128) *tensor.Dense {
	t := must(tensor.New(like.DType(), like.Dims()...))
	for i := range t.Len() {
		switch v := element(i); t.DType() {
		case tensor.Float32:
			tensor.MustData[float32](t)[i] = float32(real(v))
		case tensor.Float64:
			tensor.MustData[float64](t)[i] = real(v)
		default:
			tensor.MustData[complex128](t)[i] = v
		}
	}
	return t
}

// dot is the real inner product.
func dot(a, b *tensor.Dense) (sum float64) {
	others := numbers(b)
	for i, v := range numbers(a) {
		sum += real(cmplx.Conj(v) * others[i])
	}
	return sum
}

// A problem is a graph, and the point at which it is differentiated.
type problem struct {
	*testing.T
	s    *op.Scope
	sess *session.Session
	rng  *rand.Rand
	xs   tensors // placeholders
	at   []*tensor.Dense
	// wrt is what to differentiate by in place of each of xs: a variable that setup fills from it.
	wrt   tensors
	setup []*graph.Operation
}

func newProblem(t *testing.T, s *op.Scope, xs tensors, at []*tensor.Dense) *problem {
	sess := must(session.New(s.Graph()))
	t.Cleanup(func() { _ = sess.Close() })
	return &problem{T: t, s: s, sess: sess, rng: rand.New(rand.NewPCG(1, 2)), xs: xs, at: at, wrt: xs}
}

func (p *problem) run(at []*tensor.Dense, fetches tensors) []*tensor.Dense {
	p.Helper()
	feeds := session.Feeds{}
	for i, x := range p.xs {
		feeds[x] = at[i]
	}
	err := p.s.Err()
	if err == nil && p.setup != nil {
		_, err = p.sess.Run(p.Context(), feeds, nil, session.Targets(p.setup...))
	}
	var out []*tensor.Dense
	if err == nil {
		out, err = p.sess.Run(p.Context(), feeds, fetches)
	}
	if err != nil {
		p.Fatal(err)
	}
	return out
}

func (p *problem) random(like *tensor.Dense) *tensor.Dense {
	return generate(like, func(int) complex128 { return complex(p.rng.Float64()*2-1, p.rng.Float64()*2-1) })
}

func (p *problem) randomSeeds(ys tensors) (seeds []*tensor.Dense) {
	for _, y := range p.run(p.at, ys) {
		seeds = append(seeds, p.random(y))
	}
	return seeds
}

func (p *problem) differentiate(ys tensors, seeds []*tensor.Dense) tensors {
	var dys tensors
	for _, seed := range seeds {
		dys = append(dys, op.Const(p.s, seed))
	}
	return grad.Of(p.s, ys, p.wrt, grad.Seeds(dys...), grad.ZerosIfUnconnected())
}

func (p *problem) isSingle() bool {
	return slices.ContainsFunc(p.at, func(x *tensor.Dense) bool { return x.DType() == tensor.Float32 })
}

// checkDifferences compares each gradient with central differences of the weighted sum of ys, in random directions.
func (p *problem) checkDifferences(order string, ys tensors, seeds []*tensor.Dense, dxs tensors) {
	p.Helper()
	step, tolerance := 1e-6, 2e-6
	if p.isSingle() {
		step, tolerance = 4e-3, 5e-3
	}
	for i, dx := range p.run(p.at, dxs) {
		if !slices.Equal(dx.Dims(), p.at[i].Dims()) {
			p.Fatalf("the %s gradient of x%d is %v, for %v", order, i, dx.Spec(), p.at[i].Spec())
		}
		for range 2 {
			direction := p.random(dx)
			x, v := numbers(p.at[i]), numbers(direction)
			moved := func(by float64) (sum float64) {
				at := slices.Clone(p.at)
				at[i] = generate(dx, func(k int) complex128 { return x[k] + complex(by, 0)*v[k] })
				for o, y := range p.run(at, ys) {
					sum += dot(seeds[o], y)
				}
				return sum
			}
			got, want := dot(dx, direction), (moved(step)-moved(-step))/(2*step)
			if !(math.Abs(got-want) <= tolerance*(1+math.Sqrt(dot(dx, dx)))) {
				p.Errorf("the %s derivative along x%d is %g, but differences give %g", order, i, got, want)
				return
			}
		}
	}
}

// checkOrders checks the first and second derivatives.
func (p *problem) checkOrders(ys tensors) {
	p.Helper()
	for _, order := range []string{"first", "second"} {
		seeds := p.randomSeeds(ys)
		dxs := p.differentiate(ys, seeds)
		p.checkDifferences(order, ys, seeds, dxs)
		ys = dxs
	}
}
