package array

import (
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// newEnsureShape outputs its input if that has the shape in an attribute.
func newEnsureShape(n *kernel.Node) (kernel.Func, error) {
	want := n.Shape("shape")
	return func(c *kernel.Call) error {
		if !want.Accepts(c.In(0).Dims()) {
			return args.Invalid("shape %v is not compatible with the expected %v", c.In(0).Shape(), want)
		}
		return forward(c)
	}, nil
}

// guaranteeConst outputs its input, which must be a value and no reference to one.
func guaranteeConst(c *kernel.Call) error {
	if c.In(0).DType() == tensor.Resource {
		return args.Invalid("a resource handle cannot be guaranteed to be constant")
	}
	return forward(c)
}

// newCheckNumerics outputs its input if every element is finite.
func newCheckNumerics[T num.Float](n *kernel.Node) (kernel.Func, error) {
	message, signed := n.String("message"), n.Op == "CheckNumericsV2"
	return func(c *kernel.Call) error {
		var below, above, nan bool
		for _, v := range kernel.In[T](c, 0) {
			if v*0 != 0 {
				below, above, nan = below || v < 0, above || v > 0, nan || v != v
			}
		}
		if !below && !above && !nan {
			return forward(c)
		}
		return args.Invalid("%s : Tensor had %s values", message, anomalies(below, above, nan, signed))
	}, nil
}

// anomalies lists the kinds of values that are not finite in TensorFlow's words, which clients match.
func anomalies(below, above, nan, signed bool) string {
	var kinds []string
	for _, kind := range []struct {
		name  string
		found bool
	}{{"-Inf", below && signed}, {"+Inf", above && signed}, {"Inf", (below || above) && !signed}, {"NaN", nan}} {
		if kind.found {
			kinds = append(kinds, kind.name)
		}
	}
	if len(kinds) == 3 {
		return "-Inf, +Inf, and NaN"
	}
	return strings.Join(kinds, " and ")
}

// newAssert fails, and shows its other inputs, if the first is false.
func newAssert(n *kernel.Node) (kernel.Func, error) {
	limit := n.Int("summarize")
	return func(c *kernel.Call) error {
		holds, err := args.Scalar[bool](c.In(0), "condition")
		if err != nil || holds {
			return err
		}
		return args.Invalid("assertion failed: %s", summarizeData(c, limit, " "))
	}, nil
}
