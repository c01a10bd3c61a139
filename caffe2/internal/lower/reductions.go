package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/tensor"
)

func addReductions(t table) {
	for _, op := range []string{"Sum", "Mean", "Max", "Min"} {
		t.fn("Reduce"+op, 1, reduceAxes(op)).takes("axes keepdims")
		t.fn("Reduce"+op+"Gradient", 3, reduceAxesGradient(op)).takes("axes keepdims")
	}
	for _, op := range []string{"Sum", "Mean"} {
		for name, front := range map[string]bool{"ReduceFront" + op: true, "ReduceBack" + op: false} {
			t.add(name, span(1, 2), just(1), reduceEnd(op, front)).takes("num_reduce_dim")
			t.add(name+"Gradient", span(2, 3), just(1), reduceEndGradient(op, front)).takes("num_reduce_dim")
		}
	}
	t.fn("SumElements", 1, sumElements).takes("average")
	t.fn("SumElementsGradient", 2, func(c *call) { c.spreadTotal(c.Bool("average", false)) }).takes("average")
	t.fn("AveragedLoss", 1, func(c *call) { c.set(c.total("Mean", c.in(0))) })
	t.fn("AveragedLossGradient", 2, func(c *call) { c.spreadTotal(true) })
}

// reducedAxes reads the argument "axes", whose default is all.
func (c *call) reducedAxes(x edge) []int {
	axes := c.Ints("axes")
	if len(axes) == 0 {
		return sequence(0, rank(x))
	}
	for i, axis := range axes {
		axes[i] = c.axis(axis, rank(x))
	}
	slices.Sort(axes)
	return slices.Compact(axes)
}

func reduceAxes(op string) rule {
	return func(c *call) {
		axes := c.reducedAxes(c.in(0))
		y := c.reduce(op, c.in(0), axes...)
		if size(c.in(0)) == 0 && y.DType() == tensor.Float32 {
			y = c.clamp(y, -math.MaxFloat32, math.MaxFloat32) // Caffe2's extremes of nothing are finite.
		}
		if !c.Bool("keepdims", true) {
			sizes := dims(y)
			for _, axis := range slices.Backward(axes) {
				sizes = slices.Delete(sizes, axis, axis+1)
			}
			y = c.reshape(y, sizes...)
		}
		c.set(y)
	}
}

// reduceAxesGradient takes (dY, X, Y). Every element that equals an extreme gets all of its gradient.
func reduceAxesGradient(op string) rule {
	return func(c *call) {
		x, kept := c.in(1), dims(c.in(1))
		for _, axis := range c.reducedAxes(x) {
			kept[axis] = 1
		}
		dx := c.broadcast(c.reshape(c.in(0), kept...), dims(x))
		switch op {
		case "Mean":
			dx = c.times(dx, float64(product(kept))/float64(size(x)))
		case "Max", "Min":
			dx = c.keep(c.apply("Equal", x, c.reshape(c.in(2), kept...)), dx)
		}
		c.set(dx)
	}
}

// An endReduction sees a tensor as a matrix, one of whose axes stands for the leading or trailing axes to reduce.
type endReduction struct {
	matrix edge
	axis   int
	kept   []int
}

func (c *call) endReduction(x edge, front bool) endReduction {
	n := c.Int("num_reduce_dim", 1)
	c.require(0 <= n && n <= rank(x), "num_reduce_dim is %d, for shape %v", n, x.Shape())
	if front {
		return endReduction{c.matrix(x, n), 0, dims(x)[n:]}
	}
	return endReduction{c.matrix(x, rank(x)-n), 1, dims(x)[:rank(x)-n]}
}

// across shapes a tensor with an element for each result to broadcast against the matrix.
func (r endReduction) across(c *call, x edge) edge {
	sizes := dims(r.matrix)
	sizes[r.axis] = 1
	return c.reshape(x, sizes...)
}

// within keeps the first lengths[i] elements of each line of x, and for a mean divides them by that number.
func (r endReduction) within(c *call, op string, x, lengths edge) edge {
	lengths = r.across(c, c.cast(lengths, tensor.Int64))
	if op == "Mean" {
		x = c.div(x, c.cast(lengths, x.DType()))
	}
	return c.keep(c.apply("Less", c.column(c.iota64(dim(r.matrix, r.axis), 1), 2-r.axis), lengths), x)
}

func reduceEnd(op string, front bool) rule {
	return func(c *call) {
		r := c.endReduction(c.in(0), front)
		if c.numIn() == 1 {
			c.set(c.reshape(c.reduce(op, r.matrix, r.axis), r.kept...))
			return
		}
		y := c.reduce("Sum", r.within(c, "Sum", r.matrix, c.in(1)), r.axis)
		if op == "Mean" {
			y = c.div(y, r.across(c, c.cast(c.in(1), y.DType())))
		}
		c.set(c.reshape(y, r.kept...))
	}
}

// reduceEndGradient takes dY and the reduction's inputs.
func reduceEndGradient(op string, front bool) rule {
	return func(c *call) {
		r := c.endReduction(c.in(1), front)
		dx := c.broadcast(r.across(c, c.in(0)), dims(r.matrix))
		if c.numIn() == 3 {
			dx = r.within(c, op, dx, c.in(2))
		} else if op == "Mean" {
			dx = c.divBy(dx, dim(dx, r.axis))
		}
		c.set(c.reshape(dx, dims(c.in(1))...))
	}
}

func sumElements(c *call) {
	if c.Bool("average", false) {
		c.set(c.total("Mean", c.in(0)))
	} else {
		c.set(c.total("Sum", c.in(0)))
	}
}

// spreadTotal is the gradient of a sum or mean of all elements, and takes (X, dY).
func (c *call) spreadTotal(average bool) {
	dy := c.scalar(c.in(1))
	if average {
		dy = c.divBy(dy, size(c.in(0)))
	}
	c.set(c.filled(dims(c.in(0)), dy))
}
