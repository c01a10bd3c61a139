package optimize

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/tensor"
)

// This file holds what the pattern matchers ask of a node's operands.

// input returns input i of n, after the replacements made so far.
func input(n *ir.Node, i int) ir.Value { return ir.Resolve(n.In[i]) }

// bothWays yields the two inputs of a commutative op in either order.
func bothWays(n *ir.Node) func(func(a, b ir.Value) bool) {
	return func(yield func(a, b ir.Value) bool) {
		_ = yield(input(n, 0), input(n, 1)) && yield(input(n, 1), input(n, 0))
	}
}

// other returns the input of a binary op that is not v.
func other(n *ir.Node, v ir.Value) ir.Value {
	if input(n, 0) == v {
		return input(n, 1)
	}
	return input(n, 0)
}

// ints returns the elements of an integer constant.
func ints(v ir.Value) ([]int, bool) {
	t := v.Const()
	if t == nil || !t.DType().IsInteger() || t.Len() > 2*tensor.MaxRank {
		return nil, false
	}
	return args.AppendInts(nil, t), true
}

// scalar returns a float32 constant with one element, if broadcasting it against peer leaves peer's shape as it is.
func scalar(v, peer ir.Value) (float64, bool) {
	t := v.Const()
	if t == nil || t.DType() != tensor.Float32 || t.Len() != 1 || t.Rank() > max(peer.Shape().Rank(), 0) {
		return 0, false
	}
	return float64(tensor.MustData[float32](t)[0]), true
}

// near reports whether a constant of a model is want, as people round it.
func near(have, want float64) bool { return math.Abs(have-want) <= 2e-6*math.Abs(want) }

// perChannel returns a float32 constant as one value for each of the channels, which are the last elements of a
// tensor of the given shape in row-major order. It is nil unless that is what broadcasting v against the tensor does.
func perChannel(v ir.Value, shape tensor.Shape, channels int) []float32 {
	t := v.Const()
	if t == nil || t.DType() != tensor.Float32 || t.Len() == 0 || channels < 1 || channels > maxChannels ||
		channels%t.Len() != 0 || t.Rank() > max(shape.Rank(), 0) {
		return nil
	}
	dims := t.Dims()
	for len(dims) > 0 && dims[0] == 1 {
		dims = dims[1:]
	}
	for i := 1; i <= len(dims); i++ {
		if shape.Dim(-i) != dims[len(dims)-i] {
			return nil
		}
	}
	return slices.Repeat(tensor.MustData[float32](t), channels/t.Len())
}

// maxChannels bounds the vectors that passes make, since a shape can claim any size.
const maxChannels = 1 << 22

// An affine is x·scale + shift for each channel. Either may be nil.
type affine struct {
	channels     int
	scale, shift []float32
}

// absorb composes a with n, a node that reads x, if n scales or shifts x by a constant for each channel.
func (a *affine) absorb(e *editor, n *ir.Node, x ir.Value) bool {
	if !e.isFloat(n, "Mul", "RealDiv", "Add", "AddV2", "Sub", "BiasAdd", "BiasAddV1") {
		return false
	}
	operand := other(n, x)
	values := perChannel(operand, x.Shape(), a.channels)
	commutes := n.Op == "Mul" || n.Op == "Add" || n.Op == "AddV2"
	if values == nil || !commutes && input(n, 0) != x || isBiasAdd(n) && !isPlainBias(n) {
		return false
	}
	for i, v := range values {
		switch n.Op {
		case "Sub":
			values[i] = -v
		case "RealDiv":
			values[i] = 1 / v
		}
		if math.IsInf(float64(values[i]), 0) || math.IsNaN(float64(v)) { // Distributing it would make other NaNs.
			return false
		}
	}
	if n.Op != "Mul" && n.Op != "RealDiv" {
		for i, v := range a.shift {
			values[i] += v
		}
		a.shift = values
		return true
	}
	for i := range a.shift {
		a.shift[i] *= values[i]
	}
	for i, v := range a.scale {
		values[i] *= v
	}
	a.scale = values
	return true
}

func isBiasAdd(n *ir.Node) bool { return n.Op == "BiasAdd" || n.Op == "BiasAddV1" }

func isChannelsLast(n *ir.Node) bool {
	format := n.Attrs.String("data_format")
	return format == "" || format == "NHWC" || format == "NDHWC"
}

// isPlainBias reports whether a BiasAdd is certain to be the same as an AddV2.
func isPlainBias(n *ir.Node) bool {
	x, bias := input(n, 0).Shape(), input(n, 1).Shape()
	return isChannelsLast(n) && x.Rank() >= 2 && bias.Rank() == 1 && bias.Dim(0) >= 0 && bias.Dim(0) == x.Dim(-1)
}

func isReshape(n *ir.Node) bool {
	return n.Op == "Reshape" || n.Op == "Squeeze" || n.Op == "ExpandDims"
}
