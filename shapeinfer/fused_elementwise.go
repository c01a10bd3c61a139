package shapeinfer

import "github.com/weft/weft/tensor"

func fusedVectorRules(r rules) {
	r.add(Unchanged, "_WeftActivation", "_WeftLayerNorm", "_WeftSetRow")
	r.add(depthwiseShape, "_WeftDepthwise")
	r.add(func(c *Context) { c.Set(0, c.Shape("shape")) }, "_WeftLookups")
	r.add(programShape, "_WeftElementwise")
}

// programShape follows the shapes through the instructions of a _WeftElementwise program.
func programShape(c *Context) {
	var values []tensor.Shape
	for _, in := range c.Inputs {
		values = append(values, in.Shape)
	}
	shapeOf := func(v int) tensor.Shape {
		switch {
		case v < 0: // a constant, or no operand
			return tensor.ShapeOf()
		case v < len(values):
			return values[v]
		}
		c.Failf("the program reads value %d before it is defined", v)
		return tensor.Shape{}
	}
	for operands := c.Attrs.Ints("args"); len(operands) >= 2; operands = operands[2:] {
		values = append(values, c.Broadcast(shapeOf(operands[0]), shapeOf(operands[1])))
	}
	for o, v := range c.Attrs.Ints("results") {
		if o < len(c.Outputs) {
			c.Set(o, shapeOf(v))
		}
	}
}
