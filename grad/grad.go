package grad

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Gradient is dense, sparse or, if it is the zero value, absent.
type Gradient struct {
	// Values is the whole gradient if it is dense, and otherwise one row for each of Indices.
	Values graph.Tensor
	// Indices is an int64 vector of positions along the first axis. Rows with the same position add up.
	Indices graph.Tensor
	// Shape is the int32 shape that a sparse gradient would have if it were dense.
	Shape graph.Tensor
}

// Exists reports whether there is a gradient at all.
func (g Gradient) Exists() bool { return g.Values.Op != nil }

// IsSparse reports whether g has only some rows.
func (g Gradient) IsSparse() bool { return g.Indices.Op != nil }

// Dense returns g as one tensor, or the zero Tensor if it is absent.
func (g Gradient) Dense(s *op.Scope) graph.Tensor {
	if !g.IsSparse() {
		return g.Values
	}
	b := builder{s}
	return b.wrap(g.Values).op("UnsortedSegmentSum", b.wrap(g.Indices), b.wrap(g.Shape).index(0)).Tensor
}

// An Option adjusts [Of] or [Sparse].
type Option func(*request)

// Seeds gives each y a weight of its own type and shape, in place of ones. A zero Tensor stands for ones.
func Seeds(dys ...graph.Tensor) Option { return func(r *request) { r.seeds = dys } }

// StopAt treats tensors as constants: no gradient passes from them to the tensors that they are computed from.
func StopAt(tensors ...graph.Tensor) Option { return func(r *request) { r.stops = tensors } }

// ZerosIfUnconnected gives zeros to an x that would have no gradient.
func ZerosIfUnconnected() Option { return func(r *request) { r.zeros = true } }

// IgnoreCustomGradients differentiates an operation as what it computes if it names a gradient that is not registered
// here, as one from Python's tf.custom_gradient does. That is right where the custom gradient only saves memory or
// time, as that of swish does, and wrong where it changes the result.
func IgnoreCustomGradients() Option { return func(r *request) { r.ignoreOverrides = true } }

type request struct {
	seeds, stops           []graph.Tensor
	zeros, ignoreOverrides bool
}

// Of returns the gradient of the sum of all elements of ys with respect to each of xs, or the zero Tensor for an x
// that they do not depend on. The new operations are in a subscope named "gradients".
//
// Errors go to the scope. It is NotFound if a gradient must pass through an op that has none.
func Of(s *op.Scope, ys, xs []graph.Tensor, options ...Option) []graph.Tensor {
	s = s.SubScope("gradients")
	return densify(s, newPass().run(s, ys, xs, options))
}

// Sparse is [Of], except that the gradient of a tensor or variable that is only gathered from stays sparse.
func Sparse(s *op.Scope, ys, xs []graph.Tensor, options ...Option) []Gradient {
	return newPass().run(s.SubScope("gradients"), ys, xs, options)
}

func densify(s *op.Scope, gradients []Gradient) []graph.Tensor {
	dense := make([]graph.Tensor, len(gradients))
	for i, g := range gradients {
		dense[i] = g.Dense(s)
	}
	return dense
}

// AddToGraph is [Of] on the terms of TensorFlow's TF_AddGradientsWithPrefix. dys is nil, or holds the [Seeds].
//
// The new operations are directly below prefix, which no operation may have as its name or scope. An empty prefix is
// the first free one of "gradients", "gradients_1" and so on. It is InvalidArgument if no path leads from an x to a y;
// if no gradient comes back along the paths that do, the result is the zero Tensor. Integer ys are differentiated too.
func AddToGraph(g *graph.Graph, prefix string, ys, xs, dys []graph.Tensor) ([]graph.Tensor, error) {
	s := op.NewScopeWithGraph(g)
	if s.Fail(checkTensors(g, ys, xs)); s.Err() != nil {
		return nil, s.Err()
	}
	prefix, err := freePrefix(g, prefix)
	if err != nil {
		return nil, err
	}
	reached := ancestors(operations(ys))
	for _, x := range xs {
		if !reached[x.Op] {
			return nil, invalid("cannot compute the partial derivative for node %q: it is unreachable from the outputs",
				x.Op.Name())
		}
	}
	p := newPass()
	p.flat = true
	p.integers = slices.ContainsFunc(ys, func(y graph.Tensor) bool { return y.DType().Base().IsInteger() })
	s = s.SubScope(prefix)
	dxs := densify(s, p.run(s, ys, xs, []Option{Seeds(dys...)}))
	if err := s.Err(); err != nil {
		return nil, err
	}
	return dxs, nil
}

func freePrefix(g *graph.Graph, prefix string) (string, error) {
	scopes := map[string]bool{}
	for _, o := range g.Operations() {
		name := o.Name()
		if prefix != "" && (name == prefix || strings.HasPrefix(name, prefix+"/")) {
			return "", invalid("prefix [%s] conflicts with existing node in the graph named [%s]", prefix, name)
		}
		scope, _, _ := strings.Cut(name, "/")
		scopes[scope] = true
	}
	if prefix != "" {
		return prefix, nil
	}
	prefix = "gradients"
	for i := 1; scopes[prefix]; i++ {
		prefix = "gradients_" + strconv.Itoa(i)
	}
	return prefix, nil
}

func newPass() *pass { return &pass{ctx: context.Background()} }

// run checks a caller's request and serves it.
func (p *pass) run(s *op.Scope, ys, xs []graph.Tensor, options []Option) []Gradient {
	var r request
	for _, option := range options {
		option(&r)
	}
	p.ignoreOverrides = r.ignoreOverrides
	p.name = "gradients_" + strconv.Itoa(s.Graph().NumOperations())
	ys, xs = localize(s, ys), localize(s, xs)
	if s.Fail(checkTensors(s.Graph(), ys, xs)); len(r.seeds) > 0 && len(r.seeds) != len(ys) {
		s.Fail(invalid("there are %d seeds for %d ys", len(r.seeds), len(ys)))
	}
	if s.Err() != nil {
		return make([]Gradient, len(xs))
	}
	b, seeds := builder{s}, make([]Gradient, len(ys))
	for i, y := range ys {
		if len(r.seeds) > 0 && r.seeds[i].Op != nil {
			s.Fail(checkSeed(y, r.seeds[i]))
			seeds[i].Values = r.seeds[i]
		} else if p.differentiable(y) {
			seeds[i].Values = b.wrap(y).ones().Tensor
		}
	}
	dxs := p.backpropagate(s, localizeSeeds(s, seeds), ys, xs, localize(s, r.stops))
	for i, x := range xs {
		if r.zeros && !dxs[i].Exists() {
			dxs[i].Values = b.wrap(x).zeros().Tensor
		}
	}
	return dxs
}

// localize replaces the tensors that a function's body uses from outside by their stand-ins.
func localize(s *op.Scope, tensors []graph.Tensor) []graph.Tensor {
	tensors = slices.Clone(tensors)
	for i, t := range tensors {
		if t.Op != nil && t.Op.Graph() != s.Graph() {
			if inside := op.Identity(s, t); inside.Op != nil {
				tensors[i] = inside.Op.Input(0)
			}
		}
	}
	return tensors
}

func localizeSeeds(s *op.Scope, seeds []Gradient) []Gradient {
	return gradients(localize(s, densify(s, seeds)))
}

func gradients(dense []graph.Tensor) []Gradient {
	all := make([]Gradient, len(dense))
	for i, t := range dense {
		all[i].Values = t
	}
	return all
}

func checkTensors(g *graph.Graph, ys, xs []graph.Tensor) error {
	for _, t := range slices.Concat(ys, xs) {
		if err := t.Check(); err != nil {
			return status.Wrapf(err, "gradients")
		}
		if t.Op.Graph() != g {
			return invalid("gradients: %s belongs to another graph", t.Name())
		}
	}
	return nil
}

func checkSeed(y, seed graph.Tensor) error {
	if err := seed.Check(); err != nil {
		return status.Wrapf(err, "the seed of %s", y.Name())
	}
	if y.DType() != tensor.Resource && (seed.DType().Base() != y.DType().Base() || !seed.Shape().Compatible(y.Shape())) {
		return invalid("the seed %v does not suit %v", seed, y)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
