package math

import (
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func widenRow[T num.Real](dst []float64, x *tensor.Dense, from int) {
	for i, v := range tensor.MustData[T](x)[from:][:len(dst)] {
		dst[i] = float64(v)
	}
}

// isotonicRegression fits each row with the non-increasing row that is nearest in squared error, and numbers the
// stretches of it that were pooled.
func isotonicRegression[U num.Float](widen func(dst []float64, x *tensor.Dense, from int)) kernel.Func {
	return func(c *kernel.Call) error {
		x, n := c.In(0), 1
		if x.Rank() > 0 {
			n = x.Dim(-1)
		}
		fit, err := kernel.Out[U](c, 0, x.Dims()...)
		if err != nil {
			return err
		}
		segments, err := kernel.Out[int32](c, 1, x.Dims()...)
		if err != nil || x.Len() == 0 {
			return err
		}
		allSums, err := kernel.Scratch[float64](c, c.Workers(), n)
		if err != nil {
			return err
		}
		allSizes, err := kernel.Scratch[int](c, c.Workers(), n)
		if err != nil {
			return err
		}
		return c.Parallel(x.Len()/n, 10*n, func(worker, lo, hi int) {
			sums, sizes := allSums[worker*n:][:n], allSizes[worker*n:][:n]
			for at := lo * n; at < hi*n; {
				widen(sums, x, at)
				for pool, size := range sizes[:poolViolators(sums, sizes)] {
					for range size {
						fit[at], segments[at] = U(sums[pool]/float64(size)), int32(pool)
						at++
					}
				}
			}
		})
	}
}

// poolViolators merges neighbours until no mean exceeds the one before it. It overwrites the values in sums with the
// sums of the pools, sets their sizes, and returns their number.
func poolViolators(sums []float64, sizes []int) int {
	pools := 0
	for _, sum := range sums {
		size := 1
		for pools > 0 && sums[pools-1]/float64(sizes[pools-1]) < sum/float64(size) {
			pools--
			sum, size = sum+sums[pools], size+sizes[pools]
		}
		sums[pools], sizes[pools] = sum, size
		pools++
	}
	return pools
}
