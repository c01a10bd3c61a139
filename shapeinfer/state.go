package shapeinfer

import (
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

func stateRules(r rules) {
	r.add(varHandleShape, "VarHandleOp")
	r.add(varHandlesShape, "_VarHandlesOp")
	r.add(refVariableShape, "Variable", "VariableV2", "TemporaryVariable")
	r.add(readVariablesShape, "ReadVariableOp", "_ReadVariablesOp")
	r.add(variableShapeShape, "VariableShape")
	r.add(assignShape, "Assign")
	r.add(func(c *Context) { c.Set(0, c.Merge(c.In(0), c.In(1))) }, "AssignAdd", "AssignSub")
	r.add(assignVariableShape, "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp")
	r.add(countUpToShape, "CountUpTo", "ResourceCountUpTo")
	r.add(Unchanged, "DestroyTemporaryVariable", "StridedSliceAssign")
	r.add(scalarOutputs, "VarIsInitializedOp", "IsVariableInitialized", "MutexV2", "MutexLock", "GetSessionHandle",
		"GetSessionHandleV2")
	r.add(func(c *Context) { c.Scalars(0) }, "GetSessionTensor", "DeleteSessionTensor")
	r.add(resourceGatherShape, "ResourceGather")
	r.add(resourceGatherNdShape, "ResourceGatherNd")
	for _, op := range []string{"Update", "Add", "Sub", "Mul", "Div", "Min", "Max"} {
		r.add(variableScatterShape, "Scatter"+op, "ResourceScatter"+op)
	}
	for _, op := range []string{"Update", "Add", "Sub", "Min", "Max"} {
		r.add(variableScatterNdShape, "ScatterNd"+op, "ResourceScatterNd"+op)
	}
	for _, op := range []string{
		"GradientDescent", "Momentum", "KerasMomentum", "Adagrad", "AdagradV2", "AdagradDA", "Adadelta", "RMSProp",
		"CenteredRMSProp", "Adam", "AdamWithAmsgrad", "AdaMax", "AddSign", "PowerSign", "ProximalGradientDescent",
		"ProximalAdagrad", "Ftrl", "FtrlV2",
	} {
		r.add(optimizerShape, "Apply"+op, "ResourceApply"+op, "SparseApply"+op, "ResourceSparseApply"+op)
	}
}

// variableIn returns the shape of the variable behind input i, a ref edge or a resource handle.
func variableIn(c *Context, i int) tensor.Shape {
	switch in := c.Inputs[i]; {
	case in.DType != tensor.Resource:
		return in.Shape
	case len(in.Handle) > 0:
		return in.Handle[0].Shape
	}
	return tensor.Shape{}
}

// typedVariableIn is variableIn for an op that states the variable's dtype.
func typedVariableIn(c *Context, i int, dtype tensor.DType) tensor.Shape {
	if held := c.Inputs[i].Handle; len(held) > 0 && held[0].DType != dtype && held[0].DType != tensor.Invalid {
		c.Failf("the variable holds %v, but the op is for %v", held[0].DType, dtype)
	}
	return variableIn(c, i)
}

// passVariantContents describes the elements of output o, if the variable behind input i holds variants.
func passVariantContents(c *Context, o, i int) {
	if held := c.Inputs[i].Handle; len(held) > 1 && held[0].DType == tensor.Variant {
		c.SetHandle(o, held[1:]...)
	}
}

// setRefOutput gives a shape to the output that only the ref form of an op has.
func setRefOutput(c *Context, s tensor.Shape) {
	if len(c.Outputs) > 0 {
		c.Set(0, s)
	}
}

func varHandleShape(c *Context) {
	c.SetDims(0)
	c.SetHandle(0, tensor.Spec{DType: c.Type("dtype"), Shape: c.Shape("shape")})
}

func varHandlesShape(c *Context) {
	dtypes, declared := c.Types("dtypes"), c.Shapes("shapes")
	if len(dtypes) != len(c.Outputs) || len(declared) != len(c.Outputs) {
		c.Failf("dtypes and shapes must each list %d values", len(c.Outputs))
		return
	}
	for o := range c.Outputs {
		c.SetDims(o)
		c.SetHandle(o, tensor.Spec{DType: dtypes[o], Shape: declared[o]})
	}
}

func refVariableShape(c *Context) {
	// The oldest graphs cannot tell a scalar from an unknown shape.
	if s := c.Shape("shape"); c.Op != "Variable" || s.Rank() > 0 {
		c.Set(0, s)
	}
}

func readVariablesShape(c *Context) {
	if len(c.Inputs) != len(c.Outputs) {
		c.Failf("there are %d resources but %d dtypes", len(c.Inputs), len(c.Outputs))
		return
	}
	for i, dtype := range c.Outputs {
		c.Set(i, typedVariableIn(c, i, dtype))
		passVariantContents(c, i, i)
	}
}

func variableShapeShape(c *Context) {
	c.SetDims(0, -1)
	setSizesOutput(c, variableIn(c, 0))
}

// setSizesOutput makes output 0 the vector of s's sizes, if its rank is known.
func setSizesOutput(c *Context, s tensor.Shape) {
	if s.Rank() >= 0 {
		c.SetDims(0, s.Rank())
		c.setInts(0, sizesAsInts(s.Dims()...))
	}
}

func assignShape(c *Context) {
	if c.Bool("validate_shape") {
		c.Set(0, c.Merge(c.In(0), c.In(1)))
	} else {
		c.Set(0, c.In(1))
	}
}

func assignVariableShape(c *Context) { c.Merge(typedVariableIn(c, 0, c.Type("dtype")), c.In(1)) }

func countUpToShape(c *Context) {
	c.Set(0, c.Merge(typedVariableIn(c, 0, c.Type("T")), tensor.ShapeOf()))
}

func resourceGatherShape(c *Context) {
	batch := c.Int("batch_dims")
	c.Set(0, gatherShape(c, typedVariableIn(c, 0, c.Type("dtype")), c.In(1), batch, batch))
	passVariantContents(c, 0, 0)
}

func resourceGatherNdShape(c *Context) {
	c.Set(0, gatherNdShape(c, typedVariableIn(c, 0, c.Type("dtype")), c.In(1)))
}

func variableScatterShape(c *Context) {
	params := variableIn(c, 0)
	if c.In(2).Rank() != 0 {
		c.Merge(c.In(2), joinShapes(c.In(1), dropAxes(params, 1)))
	}
	setRefOutput(c, params)
}

func variableScatterNdShape(c *Context) {
	scatterNdCheck(c, variableIn(c, 0), c.In(1), c.In(2))
	setRefOutput(c, variableIn(c, 0))
}

// optimizerShape reads each input's part from the signature: the variables have one shape, and so has the gradient
// but for its rows if it is sparse. The rest are scalars.
func optimizerShape(c *Context) {
	var weights, grad tensor.Shape
	sparse := false
	for i, arg := range opdef.Lookup(c.Op).GetInputArg() {
		switch name := arg.GetName(); {
		case arg.GetIsRef() || tensor.DType(arg.GetType()) == tensor.Resource:
			weights = c.Merge(weights, variableIn(c, i))
		case name == "grad" || name == "delta":
			grad = c.In(i)
		case name == "indices":
			sparse = true
			c.MergeDim(c.WithRank(i, 1)[0], grad.Dim(0), "the numbers of indices and of rows of grad")
		default:
			c.Scalars(i)
		}
	}
	if sparse {
		grad = joinShapes(tensor.ShapeOf(-1), dropAxes(grad, 1))
	}
	setRefOutput(c, c.Merge(weights, grad))
}
