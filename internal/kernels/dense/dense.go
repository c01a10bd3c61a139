// Package dense holds what the kernels of matrix products and convolutions share: packed weights and fused epilogues.
package dense

import (
	"unsafe"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Constant reports whether weights, and their scale if that is not nil, last long enough to be worth packing.
func Constant(weights, scale *tensor.Dense) bool {
	return kernel.IsConstant(weights) && (scale == nil || kernel.IsConstant(scale))
}

// Data returns the elements of t, or nil if t is nil. An unsigned tensor may be read as signed, and a
// complex one as its parts.
func Data[T gemm.Number](t *tensor.Dense) []T {
	if t == nil {
		return nil
	}
	bytes := t.Bytes()
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(*new(T))))
}

type packedKey[T gemm.Number] struct {
	k, n       int
	transposed bool
	scale      *T
}

// SetWeights makes w, a single dense matrix, the right-hand operand of p, with its columns multiplied by scale unless
// that is nil. It reads p.K and p.N. Constant weights are packed once.
func SetWeights[T gemm.Number](c *kernel.Call, p *gemm.Product[T], w, scale *tensor.Dense, transposed bool) (err error) {
	p.B, p.Scale = gemm.Matrix[T]{Data: Data[T](w), Stride: p.N, Transposed: transposed}, Data[T](scale)
	if transposed {
		p.B.Stride = p.K
	}
	if gemm.WorthPacking(p.K, p.N) && Constant(w, scale) {
		key := packedKey[T]{p.K, p.N, transposed, unsafe.SliceData(p.Scale)}
		p.Packed, err = kernel.Derived(c, w, key, func() (*gemm.Packed, error) {
			return gemm.Pack(table.Team(c), p.K, p.N, p.B, p.Scale, gemm.Axis{})
		})
	}
	return err
}
