package math

import (
	"math"

	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// An equatable type has TensorFlow's equality in Go's.
type equatable interface{ num.Number | bool | string }

// addEquality lists Equal and NotEqual for T, and for the quantized dtype that is stored as T.
func addEquality[T equatable](all table.Table) {
	dtypes := []tensor.DType{tensor.DTypeOf[T]()}
	for _, q := range []tensor.DType{tensor.QInt8, tensor.QUint8, tensor.QInt16, tensor.QUint16, tensor.QInt32} {
		if q.Storage() == dtypes[0] {
			dtypes = append(dtypes, q)
		}
	}
	t := all.Where("T", dtypes...)
	t.Add("Equal", newEquality[T])
	t.Add("NotEqual", newEquality[T])
}

// newEquality compares element by element. Without incompatible_shape_error, inputs that do not broadcast are simply
// unequal, and the result is a scalar.
func newEquality[T equatable](n *kernel.Node) (kernel.Func, error) {
	negated := n.Op == "NotEqual"
	compare := cwise.Binary(cwise.Broadcast, cwise.Simple, func(dst []bool, a, b []T) {
		for i := range dst {
			dst[i] = (a[i] == b[i]) != negated
		}
	})
	if tensor.DTypeOf[T]() == tensor.Float32 {
		op := vec.Equal
		if negated {
			op = vec.NotEqual
		}
		compare = cwise.Binary(cwise.Broadcast, cwise.Streaming, op.Apply)
	}
	if n.Bool("incompatible_shape_error") {
		return compare, nil
	}
	return func(c *kernel.Call) error {
		var buf [8]int
		if _, err := shapes.Broadcast(buf[:0], c.In(0).Dims(), c.In(1).Dims()); err != nil {
			return kernel.SetScalar(c, 0, negated)
		}
		return compare(c)
	}, nil
}

func newApproximateEqual[T num.Float](n *kernel.Node) (kernel.Func, error) {
	tolerance := float64(n.Float("tolerance"))
	return cwise.Map2(cwise.SameShape, 2, func(a, b T) bool { return math.Abs(float64(a-b)) <= tolerance }), nil
}

func lessLoop[T num.Real](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] < b[i]
	}
}

func lessEqualLoop[T num.Real](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] <= b[i]
	}
}

// addLogicalOps lists the ops of booleans. They run on the bytes, which needs no branches.
func addLogicalOps(all table.Table) {
	t := elementwiseTable{all}
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, bitwiseAndLoop[uint8]), "LogicalAnd")
	t.add(cwise.Binary(cwise.Broadcast, cwise.Simple, bitwiseOrLoop[uint8]), "LogicalOr")
	t.add(cwise.Unary(cwise.Simple, func(dst, x []bool) {
		for i, v := range x {
			dst[i] = !v
		}
	}), "LogicalNot")
}
