package tensor

import (
	"gonum.org/v1/gonum/mat"

	"github.com/weft/weft/status"
)

// FromMatrix returns m as a Float64 tensor of rank 2. It shares the elements of a [mat.Dense] whose rows are
// contiguous, and copies those of any other matrix.
func FromMatrix(m mat.Matrix) (*Dense, error) {
	rows, cols := m.Dims()
	if d, ok := m.(*mat.Dense); ok && d.RawMatrix().Stride == cols {
		return FromSlice(d.RawMatrix().Data[:rows*cols], rows, cols)
	}
	t, err := New(Float64, rows, cols)
	if err == nil && t.Len() > 0 {
		mat.NewDense(rows, cols, elements[float64](t)).Copy(m)
	}
	return t, err
}

// Matrix returns a tensor of rank 2 as a gonum matrix, which shares Float64 elements and copies Float32 ones.
// Gonum has no empty matrices, so an empty tensor is an error.
func (t *Dense) Matrix() (*mat.Dense, error) {
	if t.Rank() != 2 || t.Len() == 0 || t.DType() != Float64 && t.DType() != Float32 {
		return nil, status.Errorf(status.InvalidArgument,
			"a matrix needs a float32 or float64 tensor of rank 2 with elements, not %v", t.Spec())
	}
	if t.DType() == Float64 {
		return mat.NewDense(t.Dim(0), t.Dim(1), elements[float64](t)), nil
	}
	return mat.NewDense(t.Dim(0), t.Dim(1), list(t, func(v float32) float64 { return float64(v) })), nil
}
