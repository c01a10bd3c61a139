package nn

import (
	"math"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// addActivations lists the activations, their gradients, the softmaxes and the bias ops. A gradient's first input is
// the gradient of the result; its second is the op's input, or for Elu and Selu its result.
func addActivations(all table.Table) {
	t := table.Of[float32](all)
	t.Add("ReluGrad", table.Plain(cwise.Vector(cwise.SameShape, vec.ReluGrad)))
	t.Add("Relu6Grad", table.Plain(cwise.Vector(cwise.SameShape, vec.Relu6Grad)))
	t.Add("Softmax", table.Plain(cwise.Rows(0.3, func(_ *kernel.Call, dst, x []float32, n int) {
		vec.Softmax(dst, x, n)
	})))
	t.Add("LogSoftmax", table.Plain(cwise.Rows(0.3, func(_ *kernel.Call, dst, x []float32, n int) {
		vec.LogSoftmax(dst, x, n)
	})))
	addFloatActivations[float32](all)

	t = table.Of[float64](all)
	t.Add("Softmax", table.Plain(cwise.Rows(cwise.Library, softmax64)))
	t.Add("LogSoftmax", table.Plain(cwise.Rows(cwise.Library, logSoftmax64)))
	addFloatActivations[float64](all)

	addRectifiers[float64](all)
	addRectifiers[int8](all)
	addRectifiers[int16](all)
	addRectifiers[int32](all)
	addRectifiers[int64](all)
	addRectifiers[uint8](all)
	addRectifiers[uint16](all)
	addRectifiers[uint32](all)
	addRectifiers[uint64](all)
	addBiasOps[float32](all)
	addBiasOps[complex64](all)
	addBiasOps[complex128](all)
}

// The constants that make Selu keep a mean of 0 and a variance of 1.
const (
	seluScale = 1.0507009873554804934193349852946
	seluAlpha = 1.6732632423543772848170429916717
)

func addFloatActivations[T num.Float](all table.Table) {
	t := table.Of[T](all)
	activation := func(op vec.Unary) kernel.Constructor {
		return func(n *kernel.Node) (kernel.Func, error) {
			return cwise.Activation[T](vec.Activation{Op: op, Alpha: n.Float("alpha")}), nil
		}
	}
	if tensor.DTypeOf[T]() == tensor.Float32 {
		t.Add("Relu", activation(vec.Relu))
		t.Add("Relu6", activation(vec.Relu6))
		t.Add("Selu", table.Plain(cwise.Unary(2*cwise.Simple, selu32)))
	} else {
		t.Add("Selu", table.Plain(cwise.Map(cwise.Library, func(x float64) float64 {
			return seluFromElu(vec.Elu.Float64(x, 0))
		})))
	}
	t.Add("LeakyRelu", activation(vec.LeakyRelu))
	t.Add("Elu", activation(vec.Elu))
	t.Add("Softplus", activation(vec.Softplus))
	t.Add("Softsign", table.Plain(cwise.Map(2, func(x T) T { return x / softsignDivisor(x) })))

	t.Add("LeakyReluGrad", newLeakyReluGrad[T])
	t.Add("EluGrad", table.Plain(cwise.Binary(cwise.SameShape, 1, func(dst, grad, y []T) {
		for i, v := range y {
			dst[i] = grad[i] * (min(v, 0) + 1)
		}
	})))
	t.Add("SeluGrad", table.Plain(cwise.Map2(cwise.SameShape, 3, func(grad, y T) T {
		if y < 0 {
			return grad * (y + seluScale*seluAlpha)
		}
		return grad * seluScale
	})))
	t.Add("SoftplusGrad", table.Plain(cwise.Map2(cwise.SameShape, cwise.Library, func(grad, x T) T {
		return grad / T(1+math.Exp(-float64(x)))
	})))
	t.Add("SoftsignGrad", table.Plain(cwise.Map2(cwise.SameShape, 3, func(grad, x T) T {
		return grad / (softsignDivisor(x) * softsignDivisor(x))
	})))
}

func softsignDivisor[T num.Float](x T) T { return 1 + T(math.Abs(float64(x))) }

func seluFromElu[T num.Float](y T) T { return seluScale * (max(y, 0) + seluAlpha*min(y, 0)) }

func selu32(dst, x []float32) {
	vec.Elu.Apply(dst, x)
	for i, y := range dst {
		dst[i] = seluFromElu(y)
	}
}

// stepOf returns 1 if b holds, and 0 if not. Indexing by it takes no branch, which data would often mispredict.
func stepOf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func newLeakyReluGrad[T num.Float](n *kernel.Node) (kernel.Func, error) {
	slopes := [2]T{T(n.Float("alpha")), 1}
	return cwise.Binary(cwise.SameShape, cwise.Simple, func(dst, grad, x []T) {
		for i, v := range x {
			dst[i] = grad[i] * slopes[stepOf(v > 0)]
		}
	}), nil
}

// addRectifiers lists the ops that every real dtype has, for one that package vec does not serve.
func addRectifiers[T num.Real](all table.Table) {
	addBiasOps[T](all)
	t := table.Of[T](all)
	t.Add("Relu", table.Plain(cwise.Map(2, func(x T) T { return max(x, 0) })))
	t.Add("Relu6", table.Plain(cwise.Map(2, func(x T) T { return min(max(x, 0), 6) })))
	t.Add("ReluGrad", table.Plain(cwise.Map2(cwise.SameShape, 2, func(grad, x T) T { return grad * T(stepOf(x > 0)) })))
	t.Add("Relu6Grad", table.Plain(cwise.Map2(cwise.SameShape, 2, func(grad, x T) T {
		return grad * T(stepOf(x > 0 && x < 6))
	})))
}

// shiftRow sets dst to x less its largest element, and returns the sum of the exponentials of that.
func shiftRow(dst, x []float64) (total float64) {
	top := x[0]
	for _, v := range x {
		top = max(top, v)
	}
	for i, v := range x {
		dst[i] = v - top
		total += math.Exp(dst[i])
	}
	return total
}

func softmax64(_ *kernel.Call, dst, x []float64, n int) {
	for ; len(dst) > 0; dst, x = dst[n:], x[n:] {
		total := shiftRow(dst, x[:n])
		for i, v := range dst[:n] {
			dst[i] = math.Exp(v) / total
		}
	}
}

func logSoftmax64(_ *kernel.Call, dst, x []float64, n int) {
	for ; len(dst) > 0; dst, x = dst[n:], x[n:] {
		shift := math.Log(shiftRow(dst, x[:n]))
		for i := range dst[:n] {
			dst[i] -= shift
		}
	}
}
