// Package linalg holds the kernels of Einsum and of the solvers, decompositions and functions of batches of matrices.
//
// Decompositions compute in float64 or complex128, with one generic implementation for both. Where the signs or phases
// of factors are a convention, they follow the textbook algorithms that TensorFlow's results come from.
package linalg

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	addEinsum[float32](t)
	addEinsum[float64](t)
	addEinsum[complex64](t)
	addEinsum[complex128](t)
	addEinsum[int32](t)
	addEinsum[int64](t)

	reals, complexes := t.Where("T", tensor.Float32, tensor.Float64), t.Where("T", tensor.Complex64, tensor.Complex128)
	addSolvers[float64](reals)
	addSolvers[complex128](complexes)
	addWithAlias(reals, "CholeskyGrad", plain(square(2, 2), choleskyGrad))
	addWithAlias(reals, "SelfAdjointEig", plain(stackedEigenLayout(), stackedEigen))
	reals.Add("MatrixSquareRoot", plain(square(1, 2), realRoot))
	complexes.Add("MatrixSquareRoot", plain(square(1, 2), triangularFunction(triangularRoot)))
	complexes.Add("MatrixLogarithm", plain(square(1, 2), triangularFunction(triangularLog)))
	t.Add("Eig", eigenOp(generalEigen))
	return t
})

func addEinsum[T einsumNumber](t table.Table) { table.Of[T](t).Add("Einsum", newEinsum[T]) }

func addSolvers[T scalar](t table.Table) {
	addWithAlias(t, "Cholesky", plain(square(1, 2), cholesky[T]))
	addWithAlias(t, "MatrixDeterminant", plain(square(1, 0), determinant[T]))
	addWithAlias(t, "MatrixInverse", newSolve[T])
	addWithAlias(t, "MatrixSolve", newSolve[T])
	addWithAlias(t, "MatrixSolveLs", newSolveLeastSquares[T])
	addWithAlias(t, "MatrixTriangularSolve", newTriangularSolve[T])
	addWithAlias(t, "SelfAdjointEigV2", eigenOp(hermitianEigen[T]))
	addWithAlias(t, "Svd", newSVD[T])
	t.Add("BandedTriangularSolve", newBandedSolve[T])
	t.Add("LogMatrixDeterminant", plain(square(1, 0, 0), logDeterminant[T]))
	t.Add("Lu", plain(square(1, 2, 1), lu[T]))
	t.Add("MatrixExponential", plain(square(1, 2), exponential[T]))
	t.Add("Qr", newQR[T])
	t.Add("TridiagonalMatMul", plain(tridiagonalProductLayout(), tridiagonalProduct[T]))
	t.Add("TridiagonalSolve", newTridiagonalSolve[T])
}

// addWithAlias also adds the op under the name that its batched form once had.
func addWithAlias(t table.Table, op string, constructor kernel.Constructor) {
	t.Add(op, constructor)
	t.Add("Batch"+op, constructor)
}

func plain[T scalar](l layout, solve solver[T]) kernel.Constructor {
	return table.Plain(batched(l, solve))
}
