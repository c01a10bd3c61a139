package shapeinfer

import (
	"slices"

	"github.com/weft/weft/internal/einsum"
	"github.com/weft/weft/tensor"
)

func linalgRules(r rules) {
	r.add(einsumShape, "Einsum")
	r.add(linalgSquareShape(2), "Cholesky", "CholeskyGrad", "MatrixInverse", "MatrixExponential", "MatrixLogarithm",
		"MatrixSquareRoot", "BatchCholesky", "BatchCholeskyGrad", "BatchMatrixInverse")
	r.add(linalgSquareShape(0), "MatrixDeterminant", "BatchMatrixDeterminant")
	r.add(linalgSquareShape(0, 0), "LogMatrixDeterminant")
	r.add(linalgSquareShape(2, 1), "Lu")
	r.add(eigShape, "Eig", "SelfAdjointEigV2", "BatchSelfAdjointEigV2")
	r.add(eigStackedShape, "SelfAdjointEig", "BatchSelfAdjointEig")
	r.add(linalgSolveShape(true, (*Context).Merge), "MatrixSolve", "BatchMatrixSolve")
	r.add(linalgSolveShape(false, (*Context).Merge), "MatrixSolveLs", "BatchMatrixSolveLs")
	r.add(linalgSolveShape(true, (*Context).Broadcast), "MatrixTriangularSolve", "BatchMatrixTriangularSolve")
	r.add(bandedSolveShape, "BandedTriangularSolve")
	r.add(tridiagonalSolveShape, "TridiagonalSolve")
	r.add(tridiagonalMatMulShape, "TridiagonalMatMul")
	r.add(qrShape, "Qr")
	r.add(svdShape, "Svd", "BatchSvd")
}

func einsumShape(c *Context) {
	equation, err := einsum.Parse(c.String("equation"), len(c.Inputs))
	if !c.Check(err) {
		return
	}
	dims, rankKnown := make([][]int, len(c.Inputs)), true
	for i, term := range equation.Inputs {
		if dims[i] = c.In(i).Dims(); c.In(i).Rank() < 0 {
			dims[i] = tensor.ShapeOfRank(term.Letters()).Dims()
			rankKnown = rankKnown && (!term.HasEllipsis() || !equation.Output.HasEllipsis())
		}
	}
	if binding, err := equation.Bind(dims...); c.Check(err) && rankKnown {
		c.SetDims(0, binding.OutputDims()...)
	}
}

// linalgMatrices splits the shape of input i into its batch, rows and columns.
func linalgMatrices(c *Context, i int) (batch tensor.Shape, rows, cols int) {
	dims, ok := c.MinRank(i, 2)
	if !ok {
		return tensor.Shape{}, -1, -1
	}
	return tensor.ShapeOf(dims[:len(dims)-2]...), dims[len(dims)-2], dims[len(dims)-1]
}

func linalgSquare(c *Context) (batch tensor.Shape, order int) {
	batch, rows, cols := linalgMatrices(c, 0)
	return batch, c.MergeDim(rows, cols, "the rows and columns of a square matrix")
}

func linalgSet(c *Context, o int, batch tensor.Shape, dims ...int) {
	c.Set(o, joinShapes(batch, tensor.ShapeOf(dims...)))
}

// linalgSquareShape is the rule of an op on square matrices whose outputs have the given ranks after the batch.
func linalgSquareShape(ranks ...int) Func {
	return func(c *Context) {
		batch, n := linalgSquare(c)
		for o, rank := range ranks {
			linalgSet(c, o, batch, slices.Repeat([]int{n}, rank)...)
		}
	}
}

func eigShape(c *Context) {
	if linalgSquareShape(1, 2)(c); !c.Bool("compute_v") {
		c.SetDims(1, 0)
	}
}

func eigStackedShape(c *Context) {
	batch, n := linalgSquare(c)
	linalgSet(c, 0, batch, addDims(n, 1), n)
}

func linalgSolveShape(square bool, combine func(c *Context, a, b tensor.Shape) tensor.Shape) Func {
	return func(c *Context) {
		batch, rows, cols := linalgMatrices(c, 0)
		rhsBatch, rhsRows, rhsCols := linalgMatrices(c, 1)
		if rows = c.MergeDim(rows, rhsRows, "the rows of matrix and rhs"); square {
			cols = c.MergeDim(rows, cols, "the rows and columns of a square matrix")
		}
		if len(c.Inputs) > 2 {
			c.Scalars(2)
		}
		linalgSet(c, 0, combine(c, batch, rhsBatch), cols, rhsCols)
	}
}

func bandedSolveShape(c *Context) {
	batch, bands, n := linalgMatrices(c, 0)
	rhsBatch, rows, cols := linalgMatrices(c, 1)
	if bands == 0 || n >= 0 && bands > n {
		c.Failf("a matrix of order %d cannot have %d bands", n, bands)
	}
	linalgSet(c, 0, c.Broadcast(batch, rhsBatch), c.MergeDim(n, rows, "the length of the bands and the rows of rhs"), cols)
}

func tridiagonalSolveShape(c *Context) {
	batch, bands, n := linalgMatrices(c, 0)
	rhsBatch, rows, cols := linalgMatrices(c, 1)
	c.MergeDim(bands, 3, "the given and the required number of diagonals")
	linalgSet(c, 0, c.Merge(batch, rhsBatch), c.MergeDim(n, rows, "the length of the diagonals and the rows of rhs"), cols)
}

func tridiagonalMatMulShape(c *Context) {
	batch, rows, cols := linalgMatrices(c, 3)
	for i := range 3 {
		diagonalBatch, _, _ := linalgMatrices(c, i)
		batch = c.Merge(batch, diagonalBatch)
		c.Merge(c.In(0), c.In(i))
	}
	linalgSet(c, 0, batch, rows, cols)
}

func qrShape(c *Context) {
	batch, rows, cols := linalgMatrices(c, 0)
	inner := linalgRank(rows, cols)
	if c.Bool("full_matrices") {
		inner = rows
	}
	linalgSet(c, 0, batch, rows, inner)
	linalgSet(c, 1, batch, inner, cols)
}

// linalgRank returns the smaller of two sizes, which a zero settles even if the other is unknown.
func linalgRank(rows, cols int) int {
	if rows == 0 || cols == 0 {
		return 0
	}
	return min(rows, cols)
}

func svdShape(c *Context) {
	batch, rows, cols := linalgMatrices(c, 0)
	rank := linalgRank(rows, cols)
	linalgSet(c, 0, batch, rank)
	for i, n := range []int{rows, cols} {
		switch {
		case !c.Bool("compute_uv"):
			c.SetDims(1+i, 0)
		case c.Bool("full_matrices"):
			linalgSet(c, 1+i, batch, n, n)
		default:
			linalgSet(c, 1+i, batch, n, rank)
		}
	}
}
