package math

import (
	"cmp"
	_ "embed"
	"math"
	"math/bits"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

// sobolParameters holds the polynomials and initial numbers of S. Joe and F. Y. Kuo, "Constructing Sobol sequences with
// better two-dimensional projections" (2008), in the format that scripts/dump_sobol.py describes.
//
//go:embed sobol_directions.bin
var sobolParameters string

const (
	sobolDimensions = 21200
	sobolBits       = 31
)

// sobolReader reads sobolParameters one dimension at a time.
type sobolReader struct{ at, degree int }

func (r *sobolReader) bits(n int) (value uint32) {
	for i := range n {
		value |= uint32(sobolParameters[r.at/8]>>(r.at%8)&1) << i
		r.at++
	}
	return value
}

// next returns the next dimension's odd numbers m, of which m[k]/2^(k+1) is direction k.
func (r *sobolReader) next() (m [sobolBits]uint32) {
	r.degree += int(r.bits(1))
	inner := r.bits(r.degree-1) << 1
	for k := range m {
		if k < r.degree {
			m[k] = r.bits(k)<<1 | 1
			continue
		}
		m[k] = m[k-r.degree] ^ m[k-r.degree]<<r.degree
		for i := 1; i < r.degree; i++ {
			m[k] ^= (inner >> i & 1) * m[k-i] << i
		}
	}
	return m
}

// sobolSample outputs points of Sobol's low-discrepancy sequence in Gray code order, leaving out the origin and the
// skip points that follow it.
func sobolSample[T num.Float](c *kernel.Call) error {
	dim, dimErr := sizeInput(c.In(0), "dim")
	count, countErr := sizeInput(c.In(1), "num_results")
	skip, skipErr := sizeInput(c.In(2), "skip")
	if err := cmp.Or(dimErr, countErr, skipErr); err != nil {
		return err
	}
	if dim < 1 || dim > sobolDimensions || count < 1 || count+skip >= math.MaxInt32 {
		return args.Invalid("dim must be in [1, %d], num_results positive and num_results+skip below 2^31-1, "+
			"but they are %d, %d and %d", sobolDimensions, dim, count, count+skip)
	}
	out, err := kernel.Out[T](c, 0, count, dim)
	if err != nil {
		return err
	}
	directions, err := kernel.Scratch[uint32](c, sobolBits, dim)
	if err != nil {
		return err
	}
	var reader sobolReader
	for k := range sobolBits {
		directions[k*dim] = 1 << (sobolBits - 1 - k)
	}
	for d := 1; d < dim; d++ {
		for k, m := range reader.next() {
			directions[k*dim+d] = m << (sobolBits - 1 - k)
		}
	}
	points, err := kernel.Scratch[uint32](c, c.Workers(), dim)
	if err != nil {
		return err
	}
	return c.Parallel(count, 2*dim, func(worker, lo, hi int) {
		point, code := points[worker*dim:][:dim], uint(0)
		clear(point)
		for row := lo; row < hi; row++ {
			index := uint(skip + row + 1)
			for flips := code ^ index ^ index>>1; flips != 0; flips &= flips - 1 {
				for d, v := range directions[bits.TrailingZeros(flips)*dim:][:dim] {
					point[d] ^= v
				}
			}
			code = index ^ index>>1
			for d, v := range point {
				out[row*dim+d] = T(v) / (1 << sobolBits)
			}
		}
	})
}
