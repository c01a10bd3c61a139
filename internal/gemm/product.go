// Package gemm multiplies dense matrices.
//
// One family of micro-kernels serves products and convolutions. A kernel reads A where it lies, through a table of
// row offsets, and reads B from panels a few vectors wide: packed once for constant weights, packed on the way for
// other large operands, and in place for small ones. Bias, residual and simple activations are applied in registers.
//
// The order of each sum depends on the shapes alone, never on the number of workers. Working memory is bounded and
// recycled, so a warm call allocates nothing.
package gemm

//go:generate go run -C ../asmgen ./gemm -out ../gemm/kernels_amd64.s -stubs ../gemm/kernels_amd64.go -pkg gemm

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/status"
)

// Number is the set of element types. Integers wrap around, so unsigned data can be passed as signed.
type Number interface {
	float32 | float64 | complex64 | complex128 | int8 | int16 | int32 | int64
}

// A Matrix is an operand. Element (i, j) is Data[i·Stride+j], or Data[j·Stride+i] if it is Transposed.
type Matrix[T Number] struct {
	Data       []T
	Stride     int
	Transposed bool
}

// A Dim is one digit of an index: it takes Size values, which lie Stride elements apart.
type Dim struct{ Size, Stride int }

// Patches lays A over its data so that a convolution becomes a product, with nothing copied. The row and the column
// of an element are each spelled in mixed radix, most significant digit first; the element's offset is the sum of
// every digit times its stride. The last digit of Cols is the kernels' inner loop, so it should be long.
type Patches struct{ Rows, Cols []Dim }

// An Axis repeats a product Size times, advancing each operand by the given number of elements; zero broadcasts it.
// If B is packed, it advances by whole matrices. The residual advances with C.
type Axis struct{ Size, A, B, C, Bias int }

// An Epilogue turns a product p into Activation(p + Bias + Residual). Its zero value changes nothing.
type Epilogue[T Number] struct {
	Bias       []T            // one value a column, or nil
	Residual   []T            // laid out like the result, which it may be; or nil
	Activation vec.Activation // for float32 only
}

// A Product describes C = Epilogue(A·B), where A is M×K and B is K×N.
type Product[T Number] struct {
	M, N, K int
	A       Matrix[T]
	Patches Patches // if not empty, replaces A.Stride and A.Transposed
	B       Matrix[T]
	Scale   []T     // multiplies each column of B, or nil; it advances with Bias
	Packed  *Packed // if not nil, replaces B and Scale
	C       []T
	CStride int
	Batch   []Axis // outermost first
	Epilogue[T]
}

// Multiply computes p with the team's workers, or on the calling goroutine if team is nil. C must not overlap A or B.
// It fails if the team's context ends, or if the description reaches outside its slices.
func Multiply[T Number](team *par.Team, p *Product[T]) error {
	if p.M == 0 || p.N == 0 {
		return nil
	}
	j := jobs.Get().(*job)
	if p, ok := any(p).(*Product[float32]); ok && isSmall(p) {
		j.spaces[0].multiplySmall(p)
		jobs.Put(j)
		return nil
	}
	err := describe(j, p)
	if err == nil {
		err = j.execute(team)
	}
	j.operands = operands{}
	jobs.Put(j)
	return err
}

func pointer[T any](s []T) unsafe.Pointer {
	if len(s) == 0 {
		return nil
	}
	return unsafe.Pointer(&s[0])
}

// describe erases the element type, after proving that every access is in bounds.
func describe[T Number](j *job, p *Product[T]) error {
	j.engine = engineFor[T]()
	j.m, j.n, j.k, j.ldb, j.ldc = p.M, p.N, p.K, p.B.Stride, p.CStride
	j.a, j.b, j.c = pointer(p.A.Data), pointer(p.B.Data), pointer(p.C)
	j.bias, j.residual, j.scale = pointer(p.Bias), pointer(p.Residual), pointer(p.Scale)
	j.packed, j.transposed, j.activation, j.batch = p.Packed, p.B.Transposed, p.Activation, p.Batch

	switch {
	case len(p.Patches.Rows) != 0 && len(p.Patches.Cols) != 0:
		j.rowDims, j.colDims = p.Patches.Rows, p.Patches.Cols
	case p.A.Transposed:
		j.setPlain(1, p.A.Stride)
	default:
		j.setPlain(p.A.Stride, 1)
	}

	var a, b, c, bias extent
	j.matrices = 1
	for _, axis := range p.Batch {
		if axis.Size == 0 {
			j.matrices = 0
			return nil
		}
		j.matrices = times(j.matrices, axis.Size)
		a.grow(axis.Size, axis.A)
		b.grow(axis.Size, axis.B)
		c.grow(axis.Size, axis.C)
		bias.grow(axis.Size, axis.Bias)
	}
	c.cover(p.M, p.N, p.CStride, false)
	bias.grow(p.N, 1)
	ok := c.within(len(p.C)) && j.matrices <= len(p.C) &&
		(j.residual == nil || c.within(len(p.Residual))) &&
		(j.bias == nil || bias.within(len(p.Bias))) &&
		(j.scale == nil || bias.within(len(p.Scale))) &&
		(p.Activation.Op == vec.Identity || j.kind == kindFloat32)
	if p.K != 0 {
		ok = ok && a.span(j.rowDims) == p.M && a.span(j.colDims) == p.K && a.within(len(p.A.Data))
		if w := p.Packed; w != nil {
			ok = ok && w.engine.kind == j.kind && w.k == p.K && w.n == p.N && b.within(w.count)
			j.engine, j.layout = w.engine, w.layout
		} else {
			b.cover(p.K, p.N, p.B.Stride, p.B.Transposed)
			ok = ok && b.within(len(p.B.Data))
		}
	}
	if !ok {
		return status.Errorf(status.Internal, "the operands of a %d×%d×%d product do not fit its description", p.M, p.K, p.N)
	}
	return nil
}

// times multiplies, giving MaxInt for a negative factor or on overflow.
func times(a, b int) int {
	hi, lo := bits.Mul(uint(a), uint(b))
	if hi != 0 || lo > math.MaxInt || a|b < 0 {
		return math.MaxInt
	}
	return int(lo)
}

// An extent is the largest offset that a strided walk reaches. It saturates at MaxInt.
type extent uint

func (e *extent) grow(size, stride int) { *e = min(*e+extent(times(size-1, stride)), math.MaxInt) }

func (e *extent) cover(rows, cols, stride int, transposed bool) {
	if transposed {
		rows, cols = cols, rows
	}
	e.grow(rows, stride)
	e.grow(cols, 1)
}

// span grows e by dims and returns the number of indices that they spell.
func (e *extent) span(dims []Dim) int {
	count := 1
	for _, d := range dims {
		e.grow(d.Size, d.Stride)
		count = times(count, d.Size)
	}
	return count
}

func (e extent) within(length int) bool { return e < extent(length) }
