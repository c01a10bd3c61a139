package inference

import (
	"slices"

	"github.com/weft/weft/tensor"
)

// matrices returns a batch of matrices of the given size.
func matrices(batch []int, rows, cols int) *tensor.Dense {
	return floats(slices.Concat(batch, []int{rows, cols})...)
}

func numericCalls() []family {
	return []family{
		{"Einsum", func(d draw) call {
			batch, inner := d.dims(0, 2), d.size()
			equation := d.oneOf("...ij,...jk->...ik", "...ij,...jk->k...", "...ij,...jk->i...i")
			return of(attrs{"equation": equation, "N": 2},
				matrices(batch, d.size(), inner), matrices(d.narrowed(batch), inner, d.size()))
		}},
		{"Cholesky MatrixDeterminant LogMatrixDeterminant SelfAdjointEigV2", func(d draw) call {
			n := d.size()
			return of(nil, matrices(d.dims(0, 2), n, n))
		}},
		{"Qr Svd", func(d draw) call {
			return of(attrs{"full_matrices": d.flip()}, matrices(d.dims(0, 2), d.size(), d.size()))
		}},
		{"MatrixTriangularSolve", func(d draw) call {
			batch, n := d.dims(0, 2), d.size()
			return of(nil, matrices(d.narrowed(batch), n, n), matrices(batch, n, d.size()))
		}},
		{"RFFT", func(d draw) call { return of(nil, floats(d.dims(1, 3)...), vector(d.between(0, 3))) }},
		{"RFFT2D", func(d draw) call { return of(nil, floats(d.dims(2, 3)...), vector(d.numbers(2, 0, 2)...)) }},
		{"AudioSpectrogram", func(d draw) call {
			return of(attrs{"window_size": d.between(2, 9), "stride": d.between(1, 4)}, floats(d.between(0, 20), d.size()))
		}},
		{"RandomGamma RandomPoissonV2", func(d draw) call { return of(nil, vector(d.dims(0, 2)...), floats(d.dims(0, 2)...)) }},
		{"Multinomial", func(d draw) call { return of(nil, floats(d.size(), d.size()), scalar(d.size())) }},
		{"ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ResizeNearestNeighborGrad", func(d draw) call {
			return of(attrs{"align_corners": d.flip()}, floats(d.image(2, d.size())...), vector(d.numbers(2, 1, 12)...))
		}},
	}
}
