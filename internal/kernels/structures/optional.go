package structures

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
)

func addOptionals(t table.Table) {
	t.Add("OptionalNone", table.Plain(func(c *kernel.Call) error { return setBox(c, new(variant.Optional)) }))
	t.Add("OptionalFromValue", table.Plain(optionalFromValue))
	t.Add("OptionalHasValue", onValue(optionalHasValue))
	t.Add("OptionalGetValue", newOptionalGetValue)
}

func optionalFromValue(c *kernel.Call) error {
	values, err := keepAll(c, 0)
	if err != nil {
		return err
	}
	o, err := variant.Some(values)
	if err != nil {
		return err
	}
	return setBox(c, o)
}

func optionalHasValue(c *kernel.Call, o *variant.Optional) error {
	_, present := o.Get()
	return kernel.SetScalar(c, 0, present)
}

func newOptionalGetValue(n *kernel.Node) (kernel.Func, error) {
	shapes := n.Shapes("output_shapes")
	if len(shapes) != len(n.Outputs) {
		return nil, args.Invalid("there are %d output_types but %d output_shapes", len(n.Outputs), len(shapes))
	}
	return onValue(func(c *kernel.Call, o *variant.Optional) error {
		values, present := o.Get()
		if !present {
			return args.Invalid("the optional has no value")
		}
		for i, value := range values[:min(len(values), len(shapes))] {
			if !shapes[i].Accepts(value.Dims()) {
				return args.Invalid("component %d has shape %v, but output_shapes says %v", i, value.Shape(), shapes[i])
			}
		}
		return setAll(c, 0, values)
	})(n)
}
