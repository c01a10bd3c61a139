package shapeinfer

import (
	"slices"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// No value passes through these rules, only shapes: a tensor that may be dead, that differs between iterations, or that
// comes from a call with effects cannot be replaced by a constant.
func controlRules(r rules) {
	r.add(switchOutputs, "Switch", "RefSwitch", "_SwitchN")
	r.add(mergeInputs, "Merge", "RefMerge")
	r.add(enterLoop, "Enter")
	r.add(Unchanged, "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration")
	r.add(loopCond, "LoopCond")
	r.add(refSelect, "RefSelect")
	r.add(ifBranches, "If", "StatelessIf", "_If")
	r.add(caseBranches, "Case", "StatelessCase")
	r.add(whileLoop, "While", "StatelessWhile", "_While")
	r.add(forLoop, "For")
	r.add(partitionedCall, "PartitionedCall", "StatefulPartitionedCall")
	r.add(symbolicGradient, "SymbolicGradient")
	r.add(functionArg, "_Arg", "_DeviceArg")
	r.add(fakeParam, "FakeParam")
	r.add(scalarOutputs, "ToBool", "DeviceIndex")
	r.add(regroup, "_ListToArray", "_ArrayToList")
}

// setLayout gives output o the shape and handle of f, but not its value.
func (c *Context) setLayout(o int, f Fact) {
	c.Set(o, f.Shape)
	c.SetHandle(o, f.Handle...)
}

// relaxFacts returns the shape and handle of a tensor that may be either.
func relaxFacts(a, b Fact) Fact {
	f := Fact{DType: a.DType, Shape: a.Shape.Relax(b.Shape)}
	if slices.EqualFunc(a.Handle, b.Handle, func(x, y tensor.Spec) bool { return x.DType == y.DType }) {
		for i, spec := range a.Handle {
			f.Handle = append(f.Handle, tensor.Spec{DType: spec.DType, Shape: spec.Shape.Relax(b.Handle[i].Shape)})
		}
	}
	return f
}

func switchOutputs(c *Context) {
	c.Scalars(1)
	for o := range c.Outputs {
		c.setLayout(o, c.Inputs[0])
	}
}

func mergeInputs(c *Context) {
	merged := c.Inputs[0]
	for _, in := range c.Inputs[1:] {
		merged = relaxFacts(merged, in)
	}
	c.setLayout(0, merged)
	c.SetDims(1)
}

// enterLoop says nothing of a loop variable's shape, which later iterations may change.
func enterLoop(c *Context) {
	c.SetHandle(0, c.Inputs[0].Handle...)
	if c.Bool("is_constant") {
		c.Set(0, c.In(0))
	}
}

func loopCond(c *Context) { c.SetDims(0, c.WithRank(0, 0)...) }

func refSelect(c *Context) {
	c.Scalars(0)
	shape := c.In(1)
	for _, in := range c.Inputs[2:] {
		shape = shape.Relax(in.Shape)
	}
	c.Set(0, shape)
}

func ifBranches(c *Context) {
	c.setBranches(c.Func("then_branch"), c.Func("else_branch"))
}

func caseBranches(c *Context) { c.setBranches(c.Funcs("branches")...) }

// setBranches gives the outputs what is true of every branch. A branch that does not suit the inputs is no error, since
// it may never be taken.
func (c *Context) setBranches(branches ...*tfpb.NameAttrList) {
	var outs []Fact
	for i, branch := range branches {
		results, _ := c.call(branch, c.Inputs[1:])
		if len(results) != len(c.Outputs) {
			outs = nil
			break
		}
		if i == 0 {
			outs = slices.Clone(results)
		}
		for o := range outs {
			outs[o] = relaxFacts(outs[o], results[o])
		}
	}
	for o, f := range outs {
		c.setLayout(o, f)
	}
	c.applyOutputShapes()
}

// applyOutputShapes adds what the attribute output_shapes states, which prevails in a conflict.
func (c *Context) applyOutputShapes() {
	shapes := c.Shapes("output_shapes")
	if len(shapes) > 0 && len(shapes) != len(c.Outputs) {
		c.Failf("output_shapes has %d shapes, but there are %d outputs", len(shapes), len(c.Outputs))
		return
	}
	for o, shape := range shapes {
		c.Set(o, refineShape(shape, c.outs[o].Shape))
	}
}

// refineShape returns s, together with what hint adds if the two agree.
func refineShape(s, hint tensor.Shape) tensor.Shape {
	if merged, err := s.Merge(hint); err == nil {
		return merged
	}
	return s
}

func whileLoop(c *Context) {
	c.setLoop(c.Func("body"), nil, c.Inputs)
	c.applyOutputShapes()
}

func forLoop(c *Context) {
	c.setLoop(c.Func("body"), []Fact{{DType: tensor.Int32, Shape: tensor.ShapeOf()}}, c.Inputs[3:])
}

// maxLoopPasses bounds the search for the shapes that a loop's body keeps. Most need one or two passes.
const maxLoopPasses = 8

// setLoop gives the outputs what is true of the variables after any number of calls of body(leading, variables).
func (c *Context) setLoop(body *tfpb.NameAttrList, leading, initial []Fact) {
	vars := make([]Fact, len(initial))
	for i, f := range initial {
		vars[i] = relaxFacts(f, f)
		if f.DType == tensor.Resource { // what is known if the body cannot be followed
			c.SetHandle(i, f.Handle...)
		}
	}
	for range maxLoopPasses {
		results, _ := c.call(body, slices.Concat(leading, vars))
		if len(results) != len(vars) {
			return
		}
		settled := true
		for i, f := range vars {
			vars[i] = relaxFacts(f, results[i])
			settled = settled && vars[i].Equal(f)
		}
		if settled {
			for o, f := range vars {
				c.setLayout(o, f)
			}
			return
		}
	}
}

// partitionedCall, like TensorFlow, leaves a missing or unsuitable function for a run to report.
func partitionedCall(c *Context) {
	if results, _ := c.call(c.Func("f"), c.Inputs); len(results) == len(c.Outputs) {
		for o, f := range results {
			c.setLayout(o, f)
		}
	}
}

// callByName is the rule of every op that has no other. It does nothing unless the op is a function.
func callByName(c *Context) {
	if c.Functions == nil || c.Functions.library(c.Op) == nil {
		return
	}
	results, err := c.call(&tfpb.NameAttrList{Name: c.Op, Attr: c.Attrs}, c.Inputs)
	if c.Check(err) && len(results) == len(c.Outputs) {
		for o, f := range results {
			c.setLayout(o, f)
		}
	}
}

// symbolicGradient gives each gradient the shape of the function's argument, or of the variable that it names.
func symbolicGradient(c *Context) {
	if len(c.Inputs) < len(c.Outputs) {
		c.Failf("there are %d gradients, but only %d inputs", len(c.Outputs), len(c.Inputs))
		return
	}
	for o := range c.Outputs {
		if in := c.Inputs[o]; in.DType != tensor.Resource {
			c.Set(o, in.Shape)
		} else if len(in.Handle) > 0 {
			c.Set(o, in.Handle[0].Shape)
		}
	}
}

func functionArg(c *Context) {
	if shapes := c.Shapes("_output_shapes"); len(shapes) > 0 {
		c.Set(0, shapes[0])
	}
	if dtypes, shapes := c.Types("_handle_dtypes"), c.Shapes("_handle_shapes"); len(dtypes) > 0 && len(shapes) > 0 {
		c.SetHandle(0, tensor.Spec{DType: dtypes[0], Shape: shapes[0]})
	}
}

func fakeParam(c *Context) { c.Set(0, c.Shape("shape")) }

func regroup(c *Context) {
	for o := range min(len(c.Inputs), len(c.Outputs)) {
		c.setLayout(o, c.Inputs[o])
	}
}
