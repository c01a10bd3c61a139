package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addProducts(t table) {
	for name, transposed := range map[string]bool{"FC": false, "FCTransposed": true} {
		t.fn(name, 3, fullyConnected(transposed)).takes("axis axis_w")
		t.add(name+"Gradient", just(3), span(2, 3), fullyConnectedGradient(transposed)).takes("axis axis_w")
	}
	t.add("MatMul", span(2, 3), just(1), matMul).takes("axis_a axis_b trans_a trans_b")
	t.fn("BatchMatMul", 2, batchMatMul).takes("trans_a trans_b broadcast")
	t.fn("DotProduct", 2, dotProduct)
	t.fn("SquaredL2Distance", 2, squaredDistance)
	t.add("DotProductGradient", just(3), just(2), dotProductGradient)
	t.add("SquaredL2DistanceGradient", just(3), just(2), squaredDistanceGradient)
}

func (c *call) matMul(a, b edge, transposeA, transposeB bool) edge {
	return c.node("MatMul", attrs{"transpose_a": transposeA, "transpose_b": transposeB}, a, b)
}

// matrixAt flattens x at the axis that an argument gives, by default 1.
func (c *call) matrixAt(x edge, name string) edge {
	return c.matrix(x, c.axis(c.Int(name, 1), rank(x)))
}

// fullyConnected is X·Wᵀ + b, or X·W + b if the weights are transposed.
func fullyConnected(transposed bool) rule {
	return func(c *call) {
		x := c.in(0)
		y := c.matMul(c.matrixAt(x, "axis"), c.matrixAt(c.in(1), "axis_w"), false, !transposed)
		y = c.add(y, c.reshape(c.in(2), dim(y, 1)))
		c.set(c.reshape(y, append(dims(x)[:c.axis(c.Int("axis", 1), rank(x))], dim(y, 1))...))
	}
}

// fullyConnectedGradient takes (X, W, dY) and gives (dW, db, dX).
func fullyConnectedGradient(transposed bool) rule {
	return func(c *call) {
		x, w := c.matrixAt(c.in(0), "axis"), c.matrixAt(c.in(1), "axis_w")
		n := dim(w, 0)
		if transposed {
			n = dim(w, 1)
		}
		dy := c.reshape(c.in(2), dim(x, 0), n)
		dw := c.matMul(dy, x, true, false)
		if transposed {
			dw = c.matMul(x, dy, true, false)
		}
		c.set(c.reshape(dw, dims(c.in(1))...), c.reshape(c.reduce("Sum", dy, 0), n),
			c.reshape(c.matMul(dy, w, false, transposed), dims(c.in(0))...))
	}
}

// matMul gives its result the shape of a third input, if there is one.
func matMul(c *call) {
	y := c.matMul(c.matrixAt(c.in(0), "axis_a"), c.matrixAt(c.in(1), "axis_b"), c.Bool("trans_a", false),
		c.Bool("trans_b", false))
	if c.numIn() == 3 {
		y = c.reshape(y, dims(c.in(2))...)
	}
	c.set(y)
}

// batchMatMul treats vectors as NumPy does, except that the product of two has shape [1].
func batchMatMul(c *call) {
	a, b := c.in(0), c.in(1)
	c.requireRank(a, "the first input", 1, tensor.MaxRank)
	c.requireRank(b, "the second input", 1, tensor.MaxRank)
	rowA, columnB := rank(a) == 1, rank(b) == 1
	if rowA {
		a = c.reshape(a, 1, size(a))
	}
	if columnB {
		b = c.reshape(b, size(b), 1)
	}
	y := c.node("BatchMatMulV2", attrs{"adj_x": c.Bool("trans_a", false) && !rowA,
		"adj_y": c.Bool("trans_b", false) && !columnB}, a, b)
	switch last := rank(y) - 1; {
	case columnB:
		y = c.reshape(y, dims(y)[:last]...)
	case rowA:
		y = c.reshape(y, slices.Delete(dims(y), last-1, last)...)
	}
	c.set(y)
}

// pairedRows returns the first two inputs as matrices with a row for each position of their first axis.
func (c *call) pairedRows() (a, b edge) {
	c.requireSameDims(c.in(0), c.in(1))
	axis := min(rank(c.in(0)), 1)
	return c.matrix(c.in(0), axis), c.matrix(c.in(1), axis)
}

func (c *call) rowSums(x edge) edge { return c.reshape(c.reduce("Sum", x, 1), dim(x, 0)) }

func dotProduct(c *call) { c.set(c.rowSums(c.mul(c.pairedRows()))) }

// squaredDistance is half the squared distance between rows.
func squaredDistance(c *call) {
	c.set(c.times(c.rowSums(c.apply("Square", c.sub(c.pairedRows()))), 0.5))
}

// scaleRows multiplies the rows of x by the third input, and gives them the shape of the first.
func (c *call) scaleRows(x edge) edge {
	return c.reshape(c.mul(x, c.reshape(c.in(2), dim(x, 0), 1)), dims(c.in(0))...)
}

func dotProductGradient(c *call) {
	a, b := c.pairedRows()
	c.set(c.scaleRows(b), c.scaleRows(a))
}

func squaredDistanceGradient(c *call) {
	da := c.scaleRows(c.sub(c.pairedRows()))
	c.set(da, c.apply("Neg", da))
}
