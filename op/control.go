package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// Branch builds one branch of a conditional, in the scope that it is given, and returns its results. It is called once,
// and may use tensors from outside. If the branch is taken, every stateful operation that it adds runs, whether or not
// a result depends on it.
type Branch func(s *Scope) []graph.Tensor

// Condition builds the test of a loop from the loop's variables, and returns a bool scalar. It is called once, and may
// use tensors from outside.
type Condition func(s *Scope, vars []graph.Tensor) graph.Tensor

// If returns the results of then if the bool scalar pred is true, and otherwise those of otherwise. Only that branch
// runs. Both must return the same number and types of tensors, at least one. If there is an error, If returns as many
// zero tensors as then did.
func If(s *Scope, pred graph.Tensor, then, otherwise Branch) []graph.Tensor {
	if s.switchMerge {
		return switchIf(s, pred, then, otherwise)
	}
	fs, results := buildBranches(s, "If", then, otherwise)
	captured, waits := fs.outside()
	return outputsOr(results, buildControl(s, fs.opType("If"), waits, pred, captured,
		attr{"Tout", dtypes(results)}, attr{"output_shapes", fs.resultShapes()},
		attr{"then_branch", fs[0].ref("if_then", captured)}, attr{"else_branch", fs[1].ref("if_else", captured)}))
}

// Case is [If] with a branch for each value of the int32 scalar index. The last is also taken if index is out of range.
func Case(s *Scope, index graph.Tensor, branches ...Branch) []graph.Tensor {
	if len(branches) == 0 {
		s.failAt("Case", invalid("there are no branches"))
		return nil
	}
	if s.switchMerge {
		return switchCase(s, index, branches)
	}
	fs, results := buildBranches(s, "Case", branches...)
	captured, waits := fs.outside()
	refs := make([]*tfpb.NameAttrList, len(fs))
	for i, f := range fs {
		refs[i] = f.ref("case_branch", captured)
	}
	return outputsOr(results, buildControl(s, fs.opType("Case"), waits, index, captured,
		attr{"Tout", dtypes(results)}, attr{"output_shapes", fs.resultShapes()}, attr{"branches", refs}))
}

func buildBranches(s *Scope, builder string, branches ...Branch) (fs callees, first []graph.Tensor) {
	for _, branch := range branches {
		f := newFunction(s)
		f.run(func(s *Scope, _ []graph.Tensor) []graph.Tensor { return branch(s) })
		fs = append(fs, f)
		s.failAt(builder, checkBranch(fs[0].results, f.results))
	}
	return fs, fs[0].results
}

func checkBranch(first, other []graph.Tensor) error {
	if len(first) == 0 {
		return invalid("a branch must return at least one tensor")
	}
	if !slices.Equal(dtypes(first), dtypes(other)) {
		return invalid("the first branch returns %v, but another returns %v", dtypes(first), dtypes(other))
	}
	return nil
}

// resultShapes returns what is true of the results of every branch.
func (fs callees) resultShapes() []tensor.Shape {
	relaxed := shapes(fs[0].results)
	for _, f := range fs {
		for i := range min(len(relaxed), len(f.results)) {
			relaxed[i] = relaxed[i].Relax(f.results[i].Shape())
		}
	}
	return relaxed
}

func buildControl(s *Scope, opType string, waits []*graph.Operation, args ...any) *graph.Operation {
	return build(s.WithControlDependencies(waits...), opType, args...).op
}

// outputsOr returns as many of op's outputs as like has tensors, or zero tensors if op is nil, so that a program can
// index the results of a builder that failed.
func outputsOr(like []graph.Tensor, op *graph.Operation) []graph.Tensor {
	if op == nil {
		return make([]graph.Tensor, len(like))
	}
	return op.Outputs()[:len(like)]
}

// LoopOption adjusts [While] or [For].
type LoopOption func(*loop)

// LoopShapes gives the shape that each variable has in every iteration. Without it a variable must keep the static
// shape of its initial value.
func LoopShapes(shapes ...tensor.Shape) LoopOption { return func(l *loop) { l.shapes = shapes } }

// LoopParallelIterations sets how many iterations of a While may be under way at once. The default is 10.
func LoopParallelIterations(n int) LoopOption { return func(l *loop) { l.parallel = n } }

type loop struct {
	initial  []graph.Tensor
	shapes   []tensor.Shape
	parallel int
}

// newLoop returns nil if there is an error.
func newLoop(s *Scope, builder string, initial []graph.Tensor, options []LoopOption) *loop {
	l := &loop{initial: initial, shapes: shapes(initial), parallel: 10}
	for _, option := range options {
		option(l)
	}
	switch {
	case len(initial) == 0:
		s.failAt(builder, invalid("a loop needs at least one variable"))
	case len(l.shapes) != len(initial):
		s.failAt(builder, invalid("%d shapes are given for %d variables", len(l.shapes), len(initial)))
	case l.parallel < 1:
		s.failAt(builder, invalid("the number of parallel iterations is %d, but must be positive", l.parallel))
	default:
		s.failAt(builder, l.check("its initial value", initial))
	}
	if s.Err() != nil {
		return nil
	}
	return l
}

// check checks that tensors can be the values of the variables.
func (l *loop) check(source string, values []graph.Tensor) error {
	if want, got := dtypes(l.initial), dtypes(values); !slices.Equal(want, got) {
		return invalid("the variables are %v, but the body returns %v", want, got)
	}
	for i, t := range values {
		if err := t.Check(); err != nil {
			return err
		}
		if want := l.shapes[i]; !want.Relax(t.Shape()).Equal(want) {
			return invalid("variable %d has shape %v, but %s has shape %v; LoopShapes can allow both, with %v",
				i, want, source, t.Shape(), want.Relax(t.Shape()))
		}
	}
	return nil
}

// function builds a function of the leading arguments and then the variables.
func (l *loop) function(s *Scope, body Body, leading ...tensor.Spec) *function {
	f := newFunction(s)
	for _, spec := range leading {
		f.addArg("counter", spec, nil)
	}
	for i, t := range l.initial {
		var handle []tensor.Spec
		if t.DType() == tensor.Resource { // what a variant holds may change from one iteration to the next
			handle = t.Handle()
		}
		f.addArg("variable", tensor.Spec{DType: t.DType(), Shape: l.shapes[i]}, handle)
	}
	f.run(body)
	return f
}

// passOn makes the tensors that a loop uses from outside into variables that the body leaves unchanged.
func (f *function) passOn(captured []graph.Tensor) {
	f.results = append(f.results, identities(f.inside, captured)...)
}

// While sets variables to initial, replaces them with the results of body for as long as cond is true of them, and
// returns their last values. If there is an error, it returns as many zero tensors.
func While(s *Scope, initial []graph.Tensor, cond Condition, body Body, options ...LoopOption) []graph.Tensor {
	l := newLoop(s, "While", initial, options)
	if l == nil {
		return outputsOr(initial, nil)
	}
	if s.switchMerge {
		return l.switchWhile(s, cond, body)
	}
	test := l.function(s, func(s *Scope, vars []graph.Tensor) []graph.Tensor { return []graph.Tensor{cond(s, vars)} })
	if len(test.results) == 1 {
		s.failAt("While", checkPredicate(test.results[0]))
	}
	step := l.function(s, body)
	s.failAt("While", l.check("the body's result", step.results))
	fs := callees{test, step}
	captured, waits := fs.outside()
	step.passOn(captured)
	return outputsOr(initial, buildControl(s, fs.opType("While"), waits, slices.Concat(initial, captured),
		attr{"cond", test.ref("while_cond", captured)}, attr{"body", step.ref("while_body", captured)},
		attr{"output_shapes", slices.Concat(l.shapes, shapes(captured))}, attr{"parallel_iterations", l.parallel}))
}

func checkPredicate(t graph.Tensor) error {
	if t.DType().Base() != tensor.Bool || t.Shape().Rank() > 0 {
		return invalid("the condition must be a bool scalar, not %v", tensor.Spec{DType: t.DType(), Shape: t.Shape()})
	}
	return nil
}

// ForBody is the [Body] of a [For], which is also given the counter.
type ForBody func(s *Scope, i graph.Tensor, vars []graph.Tensor) []graph.Tensor

// For is [While] with a counter that goes from start up or down to, but not including, limit in steps of delta. The
// three are int32 scalars.
func For(s *Scope, start, limit, delta graph.Tensor, initial []graph.Tensor, body ForBody,
	options ...LoopOption) []graph.Tensor {
	l := newLoop(s, "For", initial, options)
	if l == nil {
		return outputsOr(initial, nil)
	}
	if s.switchMerge {
		return l.switchFor(s, start, limit, delta, body)
	}
	step := l.function(s, func(s *Scope, args []graph.Tensor) []graph.Tensor { return body(s, args[0], args[1:]) },
		tensor.Spec{DType: tensor.Int32, Shape: tensor.ShapeOf()})
	s.failAt("For", l.check("the body's result", step.results))
	captured, waits := callees{step}.outside()
	step.passOn(captured)
	results := outputsOr(initial, buildControl(s, "For", waits, start, limit, delta, slices.Concat(initial, captured),
		attr{"body", step.ref("for_body", captured)}))
	if len(step.stateful) > 0 { // the op has no stateful form
		keep(s, results[0])
	}
	return results
}

// subScope names the operations of a builder after it, unless s gives a name.
func (s *Scope) subScope(builder string) *Scope { return s.SubScope(cmp.Or(s.name, builder)) }
