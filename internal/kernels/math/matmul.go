package math

import (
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
	addMatMul[float32](t, tensor.Complex64)
	addMatMul[float64](t, tensor.Complex128)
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
	operands := dtypes[:1:1]
	if !dtypes[0].IsComplex() {
		operands = append(operands, tensor.Int8, tensor.Uint8)
	}
	all.Where("Tout", dtypes[0]).Where("Ta", operands...).Where("Tb", operands...).Add("BatchMatMulV3", newMatMul[T])
}

// A matMul multiplies the matrices in the last two axes of its inputs, either of which it may transpose first.
// The batched ops also conjugate what they transpose, and all but BatchMatMul broadcast the leading axes.
// For a complex dtype, T is the type of its parts.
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
	if a, err = m.operand(c, a); err != nil {
		return err
	}
	if b, err = m.operand(c, b); err != nil {
		return err
	}

	p := gemm.Product[T]{M: rows, N: cols, K: k, C: dense.Data[T](out), CStride: cols}
	p.A = gemm.Matrix[T]{Data: dense.Data[T](a), Stride: a.Dim(a.Rank() - 1), Transposed: m.transposed[0]}
	switch {
	case m.dtype.IsComplex():
		err = m.makeReal(c, &p, dense.Data[T](b))
	case b.Len() == k*cols:
		err = dense.SetWeights(c, &p, b, nil, m.transposed[1])
	default:
		p.B = gemm.Matrix[T]{Data: dense.Data[T](b), Stride: b.Dim(b.Rank() - 1), Transposed: m.transposed[1]}
	}
	if err != nil {
		return err
	}
	if out.Len() != rows*cols {
		batchProduct(&p, &kernel.Local[matMulLocal](c).axes, batch, aBatch, bBatch)
	}
	return gemm.Multiply(table.Team(c), &p)
}

type matMulLocal struct {
	axes []gemm.Axis
	dims [3]gemm.Dim
}

// makeReal restates a complex product over the real and imaginary parts, which is as much arithmetic and runs on the
// vector kernels. A and C stay as they are. Each element x + iy of b becomes the block [x y; −y x].
func (m *matMul[T]) makeReal(c *kernel.Call, p *gemm.Product[T], b []T) error {
	k, n := p.K, p.N
	blocks, err := c.Temp(m.dtype, 2, len(b)/2)
	if err != nil {
		return err
	}
	p.K, p.N, p.CStride, p.A.Stride = 2*k, 2*n, 2*n, 2*p.A.Stride
	p.B = gemm.Matrix[T]{Data: dense.Data[T](blocks), Stride: p.N}
	if p.A.Transposed {
		dims := &kernel.Local[matMulLocal](c).dims
		*dims = [3]gemm.Dim{{Size: p.M, Stride: 2}, {Size: k, Stride: p.A.Stride}, {Size: 2, Stride: 1}}
		p.Patches = gemm.Patches{Rows: dims[:1], Cols: dims[1:]}
	}
	signs, down, across := [2]T{1, 1}, n, 1
	for i, transposed := range m.transposed {
		if transposed && m.batched {
			signs[i] = -1
		}
	}
	if m.transposed[1] {
		down, across = 1, k
	}
	return expandComplex(c, p.B.Data, b, k, n, down, across, signs)
}

// expandComplex writes the blocks of the k×n matrices in b. The signs conjugate the two operands.
func expandComplex[T gemm.Number](c *kernel.Call, dst, b []T, k, n, down, across int, signs [2]T) error {
	return c.Parallel(len(b)/2/n, 2*n, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			src, top, bottom := b[2*(row/k*k*n+row%k*down):], dst[4*row*n:], dst[(4*row+2)*n:]
			for j := range n {
				x, y := src[2*j*across], signs[1]*src[2*j*across+1]
				top[2*j], top[2*j+1], bottom[2*j], bottom[2*j+1] = x, y, -signs[0]*y, signs[0]*x
			}
		}
	})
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

// operand returns t in the result's dtype.
func (m *matMul[T]) operand(c *kernel.Call, t *tensor.Dense) (*tensor.Dense, error) {
	if t.DType() == m.dtype {
		return t, nil
	}
	converted, err := c.Temp(m.dtype, t.Dims()...)
	if err == nil {
		widenBytes(dense.Data[T](converted), t)
	}
	return converted, err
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
