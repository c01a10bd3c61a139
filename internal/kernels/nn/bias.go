package nn

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/math"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addBiasOps[T num.Number](all table.Table) {
	t := table.Of[T](all)
	t.Add("BiasAdd", newBiasAdd[T])
	t.Add("BiasAddV1", newBiasAdd[T])
	t.Add("BiasAddGrad", newBiasAddGrad)
}

// biasAxis returns the axis of x's channels.
func biasAxis(x *tensor.Dense, channelsFirst bool) (int, error) {
	if err := args.MinRank(x, "the value", 2); err != nil {
		return 0, err
	}
	if channelsFirst {
		return 1, nil
	}
	return x.Rank() - 1, nil
}

// newBiasAdd adds a vector along the channels of a value.
func newBiasAdd[T num.Number](n *kernel.Node) (kernel.Func, error) {
	rule, channelsFirst := cwise.Broadcast, n.String("data_format") == "NCHW"
	if channelsFirst {
		rule = cwise.AlongAxis1
	}
	add := cwise.Binary(rule, cwise.Simple, cwise.Add[T])
	if tensor.DTypeOf[T]() == tensor.Float32 {
		add = cwise.Vector(rule, vec.Add)
	}
	return func(c *kernel.Call) error {
		axis, err := biasAxis(c.In(0), channelsFirst)
		if err != nil {
			return err
		}
		if err := args.Dims(c.In(1), "the bias", c.In(0).Dim(axis)); err != nil {
			return err
		}
		return add(c)
	}, nil
}

// newBiasAddGrad sums over all axes but that of the channels.
func newBiasAddGrad(n *kernel.Node) (kernel.Func, error) {
	channelsFirst := n.String("data_format") == "NCHW"
	sum, err := math.Kernels().Sub("Sum", map[string]any{"T": n.Type("T"), "Tidx": tensor.Int32})
	if err != nil {
		return nil, err
	}
	return func(c *kernel.Call) error {
		x := c.In(0)
		kept, err := biasAxis(x, channelsFirst)
		if err != nil {
			return err
		}
		axes, err := c.Temp(tensor.Int32, x.Rank()-1)
		if err != nil {
			return err
		}
		for i := range axes.Len() {
			tensor.MustData[int32](axes)[i] = int32(i + stepOf(i >= kept))
		}
		outs, err := sum.Run(c, x, axes)
		if err != nil {
			return err
		}
		return c.Set(0, outs[0])
	}, nil
}
