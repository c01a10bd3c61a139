package lower

import (
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/tensor"
)

func dims(x edge) []int       { return x.Shape().Dims() }
func dim(x edge, i int) int   { return x.Shape().Dim(i) }
func rank(x edge) int         { return x.Shape().Rank() }
func size(x edge) int         { return x.Shape().Len() }
func repeat(v, n int) []int   { return slices.Repeat([]int{v}, n) }
func sameDims(a, b edge) bool { return a.Shape().Equal(b.Shape()) }

func product(sizes []int) int {
	n := 1
	for _, d := range sizes {
		n *= d
	}
	return n
}

// sequence returns lo, lo+1, ..., hi-1.
func sequence(lo, hi int) []int {
	var list []int
	for i := lo; i < hi; i++ {
		list = append(list, i)
	}
	return list
}

// axis returns the position among n axes of one that may count from the end.
func (c *call) axis(axis, n int) int {
	c.require(-n <= axis && axis < n, "axis %d is out of range for %d dimensions", axis, n)
	return (axis + n) % n
}

func (c *call) requireRank(x edge, what string, lo, hi int) {
	c.require(lo <= rank(x) && rank(x) <= hi, "%s cannot have shape %v: its rank must be %v", what, x.Shape(), span(lo, hi))
}

func (c *call) requireSameDims(xs ...edge) {
	for _, x := range xs {
		c.require(sameDims(x, xs[0]), "the inputs must have one shape, but have %v and %v", xs[0].Shape(), x.Shape())
	}
}

// count checks sizes that come from arguments, and returns their product.
func (c *call) count(sizes ...int) int {
	n, err := tensor.Count(sizes)
	c.check(err)
	return n
}

// table returns the constant vector f(0), ..., f(n-1).
func (c *call) table(n int, f func(int) int) edge {
	c.check(budget.Admit(c.count(n), 16))
	values := make([]int, n)
	for i := range values {
		values[i] = f(i)
	}
	return c.ints(values...)
}

func (c *call) reshape(x edge, sizes ...int) edge {
	if x.Shape().IsKnown() {
		c.require(c.count(sizes...) == size(x), "a tensor of shape %v does not fit shape %v", x.Shape(), sizes)
		if slices.Equal(dims(x), sizes) {
			return x
		}
	}
	return c.node("Reshape", nil, x, c.ints(sizes...))
}

// scalar returns the one element of x.
func (c *call) scalar(x edge) edge { return c.reshape(x) }

// matrix flattens the axes before an axis into rows, and the others into columns.
func (c *call) matrix(x edge, axis int) edge {
	return c.reshape(x, product(dims(x)[:axis]), product(dims(x)[axis:]))
}

// column gives a vector enough trailing axes to broadcast along the first axis of a tensor of rank n.
func (c *call) column(v edge, n int) edge {
	return c.reshape(v, append([]int{size(v)}, repeat(1, n-1)...)...)
}

func (c *call) broadcast(x edge, sizes []int) edge {
	if slices.Equal(dims(x), sizes) {
		return x
	}
	return c.node("BroadcastTo", nil, x, c.ints(sizes...))
}

func (c *call) filled(sizes []int, value edge) edge {
	c.count(sizes...)
	return c.node("Fill", nil, c.ints(sizes...), value)
}

// permute transposes x, with no copy if that only moves axes of size 1.
func (c *call) permute(x edge, perm ...int) edge {
	var moved, sizes []int
	for _, axis := range perm {
		if sizes = append(sizes, dim(x, axis)); dim(x, axis) != 1 {
			moved = append(moved, axis)
		}
	}
	if slices.IsSorted(moved) {
		return c.reshape(x, sizes...)
	}
	return c.node("Transpose", nil, x, c.ints(perm...))
}

// moveAxis transposes x so that one axis comes to another position.
func (c *call) moveAxis(x edge, from, to int) edge {
	return c.permute(x, slices.Insert(slices.Delete(sequence(0, rank(x)), from, from+1), to, from)...)
}
