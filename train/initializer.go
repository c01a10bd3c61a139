package train

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

// An Initializer builds a variable's first value. seed is the variable's own pair of integers for the stateless random
// ops.
type Initializer func(s *op.Scope, dtype tensor.DType, dims []int, seed graph.Tensor) graph.Tensor

func scalar(s *op.Scope, dtype tensor.DType, value float64) graph.Tensor {
	return op.Cast(s, op.Const(s, value), dtype)
}

// Constant sets every element to value.
func Constant(value float64) Initializer {
	return func(s *op.Scope, dtype tensor.DType, dims []int, _ graph.Tensor) graph.Tensor {
		return op.Fill(s, op.Const(s, dims), scalar(s, dtype, value))
	}
}

// FromTensor starts from a value, which must not be changed afterwards.
func FromTensor(value *tensor.Dense) Initializer {
	return func(s *op.Scope, _ tensor.DType, _ []int, _ graph.Tensor) graph.Tensor { return op.Const(s, value) }
}

// Uniform draws from [low, high).
func Uniform(low, high float64) Initializer {
	return func(s *op.Scope, dtype tensor.DType, dims []int, seed graph.Tensor) graph.Tensor {
		unit := op.StatelessRandomUniform(s, op.Const(s, dims), seed, op.StatelessRandomUniformDtype(dtype))
		return op.AddV2(s, op.Mul(s, unit, scalar(s, dtype, high-low)), scalar(s, dtype, low))
	}
}

// Normal draws from the normal distribution with mean 0.
func Normal(stddev float64) Initializer {
	return func(s *op.Scope, dtype tensor.DType, dims []int, seed graph.Tensor) graph.Tensor {
		unit := op.StatelessRandomNormal(s, op.Const(s, dims), seed, op.StatelessRandomNormalDtype(dtype))
		return op.Mul(s, unit, scalar(s, dtype, stddev))
	}
}

// Glorot draws uniformly with variance 2/(fan-in + fan-out), which suits tanh, sigmoid and linear layers. The last two
// axes are the inputs and outputs, and any others a convolution's window.
func Glorot() Initializer {
	return func(s *op.Scope, dtype tensor.DType, dims []int, seed graph.Tensor) graph.Tensor {
		in, out := fans(dims)
		limit := math.Sqrt(6 / (in + out))
		return Uniform(-limit, limit)(s, dtype, dims, seed)
	}
}

// He draws normally with variance 2/fan-in, which suits layers before a ReLU. The axes are those of [Glorot].
func He() Initializer {
	return func(s *op.Scope, dtype tensor.DType, dims []int, seed graph.Tensor) graph.Tensor {
		in, _ := fans(dims)
		return Normal(math.Sqrt(2/in))(s, dtype, dims, seed)
	}
}

// fans returns how many inputs each output sums, and how many outputs each input reaches.
func fans(dims []int) (in, out float64) {
	if len(dims) == 0 {
		return 1, 1
	}
	window := 1.0
	for _, size := range dims[:max(0, len(dims)-2)] {
		window *= float64(size)
	}
	return window * float64(dims[max(0, len(dims)-2)]), window * float64(dims[len(dims)-1])
}
