package math

import (
	"math/cmplx"
	"slices"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/dense"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addMatMuls(t table.Table) {
	addMatMul[float32](t, tensor.Float32)
	addMatMul[float64](t, tensor.Float64)
	addMatMul[complex64](t, tensor.Complex64)
	addMatMul[complex128](t, tensor.Complex128)
	addMatMul[int8](t, tensor.Uint8)
	addMatMul[int16](t, tensor.Int16, tensor.Uint16)
	addMatMul[int32](t, tensor.Int32, tensor.Uint32)
	addMatMul[int64](t, tensor.Int64, tensor.Uint64)
	t.Where("Ta", tensor.Float32).Where("Tb", tensor.Float32).Add("SparseMatMul", newMatMul[float32])
}

func addMatMul[T gemm.Number](all table.Table, dtypes ...tensor.DType) {
	t := all.Where("T", dtypes...)
	t.Add("MatMul", newMatMul[T])
	t.Add("BatchMatMul", newMatMul[T])
	t.Add("BatchMatMulV2", newMatMul[T])
	operands := []tensor.DType{dtypes[0], tensor.Int8, tensor.Uint8}
	all.Where("Tout", dtypes[0]).Where("Ta", operands...).Where("Tb", operands...).Add("BatchMatMulV3", newMatMul[T])
}

// A matMul multiplies the matrices in the last two axes of its inputs, either of which it may transpose first.
// The batched ops also conjugate what they transpose, and all but BatchMatMul broadcast the leading axes.
type matMul[T gemm.Number] struct {
	transposed         [2]bool
	batched, broadcast bool
	dtype              tensor.DType
}

func newMatMul[T gemm.Number](n *kernel.Node) (kernel.Func, error) {
	m := &matMul[T]{
		transposed: [2]bool{n.Bool("transpose_a") || n.Bool("adj_x"), n.Bool("transpose_b") || n.Bool("adj_y")},
		batched:    n.Op != "MatMul" && n.Op != "SparseMatMul", broadcast: n.Op != "BatchMatMul", dtype: n.Outputs[0],
	}
	return m.run, nil
}

// split returns the leading sizes of operand i, and the rows and columns that it has in the product.
func (m *matMul[T]) split(t *tensor.Dense, i int) (batch []int, rows, cols int) {
	dims := t.Dims()
	batch, rows, cols = dims[:len(dims)-2], dims[len(dims)-2], dims[len(dims)-1]
	if m.transposed[i] {
		return batch, cols, rows
	}
	return batch, rows, cols
}

func (m *matMul[T]) run(c *kernel.Call) error {
	a, b := c.In(0), c.In(1)
	if min(a.Rank(), b.Rank()) < 2 || !m.batched && max(a.Rank(), b.Rank()) > 2 {
		return args.Invalid("the operands must be matrices, but have shapes %v and %v", a.Shape(), b.Shape())
	}
	aBatch, rows, k := m.split(a, 0)
	bBatch, bRows, cols := m.split(b, 1)
	if k != bRows {
		return args.Invalid("inner dimensions differ: %v × %v", a.Shape(), b.Shape())
	}
	if !m.broadcast && !slices.Equal(aBatch, bBatch) {
		return args.Invalid("batch dimensions differ: %v × %v", a.Shape(), b.Shape())
	}
	var buf [8]int
	batch, err := shapes.Broadcast(buf[:0], aBatch, bBatch)
	if err != nil {
		return err
	}
	out, err := c.Out(0, append(batch, rows, cols)...)
	if err != nil || out.Len() == 0 {
		return err
	}
	if a, err = m.operand(c, a, 0); err != nil {
		return err
	}
	if b, err = m.operand(c, b, 1); err != nil {
		return err
	}

	p := gemm.Product[T]{M: rows, N: cols, K: k, C: dense.Data[T](out), CStride: cols}
	p.A = gemm.Matrix[T]{Data: dense.Data[T](a), Stride: a.Dim(a.Rank() - 1), Transposed: m.transposed[0]}
	if b.Len() != k*cols {
		p.B = gemm.Matrix[T]{Data: dense.Data[T](b), Stride: b.Dim(b.Rank() - 1), Transposed: m.transposed[1]}
	} else if err := dense.SetWeights(c, &p, b, nil, m.transposed[1]); err != nil {
		return err
	}
	if out.Len() != rows*cols {
		batchProduct(&p, kernel.Local[[]gemm.Axis](c), batch, aBatch, bBatch)
	}
	return gemm.Multiply(table.Team(c), &p)
}

// batchProduct repeats p over the broadcast sizes. The innermost axes that share one B become more rows of A.
func batchProduct[T gemm.Number](p *gemm.Product[T], axes *[]gemm.Axis, batch, a, b []int) {
	var buf [2][8]int
	aSteps := shapes.BroadcastStrides(buf[0][:0], a, len(batch), true)
	bSteps := shapes.BroadcastStrides(buf[1][:0], b, len(batch), true)
	rows, count := p.M, len(batch)
	for ; count > 0 && bSteps[count-1] == 0 && !p.A.Transposed; count-- {
		p.M *= batch[count-1]
	}
	*axes = (*axes)[:0]
	for i, size := range batch[:count] {
		step := shapes.Product(batch[i+1:]) * rows * p.N
		*axes = append(*axes, gemm.Axis{Size: size, A: aSteps[i] * rows * p.K, B: bSteps[i] * p.K * p.N, C: step})
	}
	p.Batch = *axes
}

// operand returns input i in the result's dtype, and conjugated if need be.
func (m *matMul[T]) operand(c *kernel.Call, t *tensor.Dense, i int) (*tensor.Dense, error) {
	conjugate := m.batched && m.transposed[i] && (m.dtype == tensor.Complex64 || m.dtype == tensor.Complex128)
	if t.DType() == m.dtype && !conjugate {
		return t, nil
	}
	converted, err := c.Temp(m.dtype, t.Dims()...)
	if err != nil {
		return nil, err
	}
	switch t.DType() {
	case tensor.Complex64:
		conjugateOperand[complex64](converted, t)
	case tensor.Complex128:
		conjugateOperand[complex128](converted, t)
	default:
		widenBytes(dense.Data[T](converted), t)
	}
	return converted, nil
}

func conjugateOperand[T complex64 | complex128](dst, src *tensor.Dense) {
	out := tensor.MustData[T](dst)
	for i, x := range tensor.MustData[T](src) {
		out[i] = T(cmplx.Conj(complex128(x)))
	}
}

// widenBytes converts an int8 or uint8 tensor. It counts its way to each value, since Go has no conversion from an
// integer to a type that may be complex.
func widenBytes[T gemm.Number](dst []T, src *tensor.Dense) {
	var values [256]T
	for i := 1; i < len(values); i++ {
		values[i] = values[i-1] + 1
		if i == 128 && src.DType() == tensor.Int8 {
			values[i] = -values[i]
		}
	}
	for i, b := range src.Bytes() {
		dst[i] = values[b]
	}
}
