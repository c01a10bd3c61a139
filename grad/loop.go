package grad

import (
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

// loop differentiates a While with another that undoes its iterations, last first. The forward loop gets further
// variables: a count of its iterations, and a list for each tensor that the gradient of the body needs.
func loop(n *node) {
	args := loopValues(n)
	t := n.open(n.Func("body"), args)
	if t == nil {
		return
	}
	carried := carriedVariables(n, t)
	seeds := make([]tensor.DType, len(n.in))
	var initial []graph.Tensor
	var shapes []tensor.Shape
	for i, x := range t.wrapAll(t.Inputs) {
		if carried[i] {
			dy := n.dy(i)
			seeds[i], initial = dy.dtype(), append(initial, dy.Tensor)
			shapes = append(shapes, x.valueShape().Relax(dy.Shape()))
		}
	}
	if len(initial) == 0 {
		return
	}
	t.differentiate(seeds, carried)
	invariant := make([]bool, len(n.in))
	for i, x := range t.wrapAll(t.Inputs) {
		invariant[i] = source(t.Outputs[i]) == x.Tensor
		if carried[i] && !t.dxs[i].Exists() {
			t.dxs[i].Values = x.zeros().Tensor
		}
	}
	t.split(nil)
	bound, stacked := t.bind(masked(t.Inputs, invariant), unwrap(n.in))
	counters := stackIterations(n, t, args, stacked)
	if n.s.Err() != nil {
		return
	}
	_, counterShapes := specs(counters)
	final := op.While(n.s, slices.Concat(counters, initial),
		func(s *op.Scope, vars []graph.Tensor) graph.Tensor {
			return builder{s}.wrap(vars[0]).with("Greater", 0).Tensor
		},
		func(s *op.Scope, vars []graph.Tensor) []graph.Tensor {
			b, bound := builder{s}, maps.Clone(bound)
			next := []graph.Tensor{b.wrap(vars[0]).sub(1).Tensor}
			for i, x := range stacked {
				popped := b.wrap(vars[1+i]).op("TensorListPopBack", b.elementShape(x.Shape()),
					attrs{"element_dtype": x.DType().Base()})
				next, bound[x] = append(next, popped.Tensor), popped.output(1).Tensor
				hint(bound[x], x.Shape())
			}
			for i, dx := range t.replay(s, bound, spread(vars[len(counters):], carried)) {
				if carried[i] {
					next = append(next, op.Identity(s, dx.Dense(s)))
					hint(next[len(next)-1], shapes[len(next)-1-len(counters)])
				}
			}
			return next
		},
		op.LoopShapes(slices.Concat(counterShapes, shapes)...))
	n.dxs = gradients(spread(final[len(counters):], carried))
}

// spread puts tensors at the positions that are marked.
func spread(tensors []graph.Tensor, at []bool) []graph.Tensor {
	all := make([]graph.Tensor, len(at))
	for i := range all {
		if at[i] {
			all[i], tensors = tensors[0], tensors[1:]
		}
	}
	return all
}

// loopValues returns what holds of each variable in every iteration.
func loopValues(n *node) []value {
	args, declared := values(n.in), n.Shapes("output_shapes")
	for i := range args {
		if len(declared) == len(args) {
			args[i].shape = args[i].shape.Relax(declared[i])
		} else {
			args[i].shape = tensor.Shape{}
		}
	}
	return args
}

// carriedVariables tells which variables lie on a path from a wanted input to an output with a gradient, over any
// number of iterations.
func carriedVariables(n *node, t *tape) []bool {
	loops := map[graph.Tensor]graph.Tensor{}
	var ys []graph.Tensor
	for i, x := range t.Inputs {
		if loops[x] = t.Outputs[i]; n.has(i) {
			ys = append(ys, x)
		}
	}
	active := n.pass.between(ys, masked(t.Inputs, n.wanted), nil, loops)
	carried := make([]bool, len(t.Inputs))
	for i, x := range t.Inputs {
		carried[i] = active[x]
	}
	return carried
}

// stackIterations edits the forward loop. It returns the number of iterations, and then a list of each of stacked.
func stackIterations(n *node, body *tape, args []value, stacked []graph.Tensor) []graph.Tensor {
	cond, err := n.pass.open(n.forward.Graph().Library(), n.Func("cond"), args)
	if err != nil {
		n.fail(err)
		return nil
	}
	outside := builder{n.s.WithoutControlDependencies()} // the scope's may well wait for the loop
	initial := []expr{outside.value(0)}
	for _, x := range stacked {
		initial = append(initial,
			outside.op("EmptyTensorList", outside.elementShape(x.Shape()), -1, attrs{"element_dtype": x.DType().Base()}))
	}
	var condArgs, bodyArgs, results []expr
	for i, x := range initial {
		arg := body.placeholder(x.dtype(), tensor.ShapeOf())
		condArgs, bodyArgs = append(condArgs, cond.placeholder(x.dtype(), tensor.ShapeOf())), append(bodyArgs, arg)
		if i == 0 {
			results = append(results, arg.add(1))
		} else {
			results = append(results, arg.op("TensorListPushBack", body.wrap(stacked[i-1])))
		}
	}
	newCond := cond.extend("while_cond_forward", unwrap(condArgs), nil)
	newBody := body.extend("while_body_forward", unwrap(bodyArgs), unwrap(results))
	if !n.adopt(cond) || !n.adopt(body) {
		return nil
	}
	added, err := n.forward.AddLoopVariables(newCond, newBody, unwrap(initial)...)
	n.fail(err)
	return added
}

// elementShape returns a static shape in the form that list ops take.
func (b builder) elementShape(shape tensor.Shape) expr {
	if shape.Rank() < 0 {
		return b.value(-1)
	}
	return b.value(append([]int{}, shape.Dims()...))
}
