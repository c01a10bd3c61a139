package nn

import (
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
)

// A cellCall is the call of a recurrent cell. It remembers the first error, and then does nothing more, so that a cell
// reads as its equations do. Slices that it returned must not be used once there is an error.
type cellCall struct {
	*kernel.Call
	err error
}

// size returns the size of an axis of input i, which must have the given rank.
func (c *cellCall) size(i int, name string, rank, axis int) int {
	if c.err == nil {
		c.err = args.Rank(c.In(i), name, rank)
	}
	if c.err != nil {
		return 0
	}
	return c.In(i).Dim(axis)
}

// input returns the elements of input i, which must have the given sizes.
func (c *cellCall) input(i int, name string, dims ...int) []float32 {
	if c.err == nil {
		c.err = args.Dims(c.In(i), name, dims...)
	}
	return kernel.In[float32](c.Call, i)
}

// zeros allocates output o.
func (c *cellCall) zeros(o int, dims ...int) (out []float32) {
	if c.err == nil {
		out, c.err = kernel.Zeros[float32](c.Call, o, dims...)
	}
	return out
}

func (c *cellCall) scratch(dims ...int) (out []float32) {
	if c.err == nil {
		out, c.err = kernel.Scratch[float32](c.Call, dims...)
	}
	return out
}

// A cellMatrix is an operand of a product.
type cellMatrix = gemm.Matrix[float32]

func asRows(data []float32, stride int) cellMatrix { return cellMatrix{Data: data, Stride: stride} }

func asColumns(data []float32, stride int) cellMatrix {
	return cellMatrix{Data: data, Stride: stride, Transposed: true}
}

// product sets dst, which is m×n, to a·b + bias. The bias may be nil.
func (c *cellCall) product(dst []float32, m, n, k int, a, b cellMatrix, bias []float32) {
	c.multiply(&gemm.Product[float32]{M: m, N: n, K: k, A: a, B: b, C: dst, Epilogue: gemm.Epilogue[float32]{Bias: bias}})
}

// addProduct adds a·b to dst, which is m×n.
func (c *cellCall) addProduct(dst []float32, m, n, k int, a, b cellMatrix) {
	onto := gemm.Epilogue[float32]{Residual: dst}
	c.multiply(&gemm.Product[float32]{M: m, N: n, K: k, A: a, B: b, C: dst, Epilogue: onto})
}

func (c *cellCall) multiply(p *gemm.Product[float32]) {
	if c.err == nil && p.M > 0 && p.N > 0 {
		p.CStride = p.N
		c.err = gemm.Multiply(table.Team(c.Call), p)
	}
}
