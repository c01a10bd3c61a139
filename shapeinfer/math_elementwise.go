package shapeinfer

import "github.com/weft/weft/tensor"

func elementwiseRules(r rules) {
	r.add(Unchanged,
		"Abs", "Neg", "Sign", "Square", "Sqrt", "Rsqrt", "Inv", "Reciprocal", "Floor", "Ceil", "Round", "Rint",
		"Exp", "Expm1", "Log", "Log1p", "Sigmoid", "Erf", "Erfc", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan",
		"Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "IsNan", "IsInf", "IsFinite", "LogicalNot", "Invert",
		"PopulationCount", "Real", "Imag", "Angle", "Conj", "ComplexAbs", "ClipByValue",
		"TanhGrad", "SigmoidGrad", "SqrtGrad", "RsqrtGrad", "InvGrad", "ReciprocalGrad")
	r.add(broadcastInputs,
		"Add", "AddV2", "Sub", "Mul", "MulNoNan", "Div", "RealDiv", "DivNoNan", "TruncateDiv", "FloorDiv", "Mod",
		"TruncateMod", "FloorMod", "Pow", "Maximum", "Minimum", "SquaredDifference", "Atan2", "Xdivy", "Xlogy", "Xlog1py",
		"NextAfter", "Complex", "Less", "LessEqual", "Greater", "GreaterEqual", "LogicalAnd", "LogicalOr",
		"BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift")
	r.add(equalityShape, "Equal", "NotEqual")
	r.add(sameShapeInputs, "ApproximateEqual")
	r.add(addNShape, "AddN")
	r.add(func(c *Context) { c.Set(0, c.Shape("shape")) }, "AccumulateNV2")
	r.add(castShape, "Cast")
	r.add(selectShape, "Select")
	r.add(selectV2Shape, "SelectV2")
}

// broadcastInputs is the rule of an op whose inputs all broadcast together.
func broadcastInputs(c *Context) {
	shape := c.In(0)
	for _, in := range c.Inputs[1:] {
		shape = c.Broadcast(shape, in.Shape)
	}
	c.Set(0, shape)
}

// sameShapeInputs is the rule of an op whose inputs all have the shape of its result.
func sameShapeInputs(c *Context) {
	var shape tensor.Shape
	for _, in := range c.Inputs {
		shape = c.Merge(shape, in.Shape)
	}
	c.Set(0, shape)
}

// equalityShape allows for the scalar that results from shapes that do not broadcast, if those are no error.
func equalityShape(c *Context) {
	a, b := c.In(0), c.In(1)
	if c.Bool("incompatible_shape_error") {
		broadcastInputs(c)
		return
	}
	certain := true
	for i := -min(a.Rank(), b.Rank()); i < 0; i++ {
		switch x, y := a.Dim(i), b.Dim(i); {
		case x == 1 || y == 1:
		case x < 0 || y < 0:
			certain = false
		case x != y:
			c.SetDims(0)
			return
		}
	}
	if certain {
		broadcastInputs(c)
	}
}

// eitherHandle describes a result that holds what any of the inputs from first on might.
func eitherHandle(c *Context, first int) {
	var contents []tensor.Spec
	for _, in := range c.Inputs[first:] {
		switch {
		case in.Handle == nil:
		case contents == nil:
			contents = append(contents, in.Handle...)
		case len(contents) != len(in.Handle):
			return
		default:
			for i, spec := range in.Handle {
				contents[i].Shape = contents[i].Shape.Relax(spec.Shape)
			}
		}
	}
	c.SetHandle(0, contents...)
}

func addNShape(c *Context) {
	sameShapeInputs(c)
	eitherHandle(c, 0)
}

// castShape passes a partly known shape vector through a change of integer width.
func castShape(c *Context) {
	c.Set(0, c.In(0))
	if in := &c.Inputs[0]; in.Partial != nil {
		if values, ok := in.ints(); ok {
			c.setInts(0, values)
		}
	}
}

func selectShape(c *Context) {
	shape, condition := c.Merge(c.In(1), c.In(2)), c.In(0)
	switch {
	case condition.Rank() > 1:
		shape = c.Merge(shape, condition)
	case condition.Rank() == 1 && shape.Rank() == 0:
		c.Failf("the condition has shape %v, but the branches are scalars", condition)
	case condition.Rank() == 1 && shape.Rank() > 0:
		dims := shape.Dims()
		dims[0] = c.MergeDim(dims[0], condition.Dim(0), "the lengths of the condition and the branches")
		shape = tensor.ShapeOf(dims...)
	}
	c.Set(0, shape)
	eitherHandle(c, 1)
}

func selectV2Shape(c *Context) {
	broadcastInputs(c)
	eitherHandle(c, 1)
}
