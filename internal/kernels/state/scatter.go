package state

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// addScatters lists the ops that read or change part of a variable. They touch only that part.
func addScatters(t table.Table) {
	t.Add("ResourceGather", newGather)
	t.Add("ResourceGatherNd", newGatherNd)
	for _, form := range []string{"", "Resource"} {
		t.Add(form+"StridedSliceAssign", newAssignSlice)
		for name, how := range map[string]array.Combine{
			"Update": array.Assign, "Add": array.Add, "Sub": array.Sub, "Min": array.Min, "Max": array.Max,
		} {
			t.Add(form+"Scatter"+name, newScatter(how))
			t.Add(form+"ScatterNd"+name, newScatterNd(how))
		}
		t.Add(form+"ScatterMul", newScatter(array.Mul))
		t.Add(form+"ScatterDiv", newScatter(array.Div))
	}
}

// reading makes a kernel of a function of the variable's snapshot.
func reading(n *kernel.Node, f func(c *kernel.Call, value *tensor.Dense) error) kernel.Func {
	dtype := elementType(n)
	return func(c *kernel.Call) error {
		value, err := read(c, 0, dtype)
		if err != nil {
			return err
		}
		return f(c, value)
	}
}

// editing makes a kernel of a function that changes the variable's value in place.
func editing(n *kernel.Node, f func(c *kernel.Call, value *tensor.Dense) error) kernel.Func {
	dtype := elementType(n)
	return func(c *kernel.Call) error {
		value, err := edit(c, dtype)
		if err != nil {
			return err
		}
		if err := f(c, value); err != nil {
			return err
		}
		return forwardRef(c)
	}
}

func newGather(n *kernel.Node) (kernel.Func, error) {
	batch := n.Int("batch_dims")
	if batch < 0 {
		return nil, args.Invalid("batch_dims must not be negative, but is %d", batch)
	}
	return reading(n, func(c *kernel.Call, value *tensor.Dense) error {
		return array.Gather(c, 0, value, c.In(1), batch, batch)
	}), nil
}

func newGatherNd(n *kernel.Node) (kernel.Func, error) {
	return reading(n, func(c *kernel.Call, value *tensor.Dense) error {
		return array.GatherNd(c, 0, value, c.In(1), false)
	}), nil
}

func newScatter(how array.Combine) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		return editing(n, func(c *kernel.Call, value *tensor.Dense) error {
			return array.Scatter(c, value, c.In(1), c.In(2), how)
		}), nil
	}
}

func newScatterNd(how array.Combine) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		skipBad, err := array.SkipsBadIndices(n.Attrs)
		return editing(n, func(c *kernel.Call, value *tensor.Dense) error {
			return array.ScatterNd(c, value, c.In(1), c.In(2), how, skipBad)
		}), err
	}
}

func newAssignSlice(n *kernel.Node) (kernel.Func, error) {
	masks := array.SliceMasks(n.Attrs)
	return editing(n, func(c *kernel.Call, value *tensor.Dense) error {
		return array.AssignSlice(c, value, masks, c.In(1), c.In(2), c.In(3), c.In(4))
	}), nil
}
