package math

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

// histogram counts values into bins of equal width. Those outside the range go to the first or the last bin.
func histogram[T num.Real](c *kernel.Call) error {
	n, err := histogramBins(c)
	if err != nil {
		return err
	}
	lo, hi := float64(kernel.In[T](c, 1)[0]), float64(kernel.In[T](c, 1)[1])
	width := hi/float64(n) - lo/float64(n)
	if !(width > 0) {
		return args.Invalid("value_range must rise, but is [%v, %v]", lo, hi)
	}
	counts, err := kernel.Scratch[int](c, n)
	if err != nil {
		return err
	}
	clear(counts)
	for _, v := range kernel.In[T](c, 0) {
		if math.IsNaN(float64(v)) {
			return args.Invalid("values must not hold NaN")
		}
		bin := 0
		if place := (float64(v) - lo) / width; place > 0 {
			bin = int(min(place, float64(n-1)))
		}
		counts[bin]++
	}
	return args.SetInts(c, 0, counts, n)
}

func histogramBins(c *kernel.Call) (int, error) {
	if err := args.Dims(c.In(1), "value_range", 2); err != nil {
		return 0, err
	}
	n, err := args.Int(c.In(2), "nbins")
	if err == nil && n < 1 {
		err = args.Invalid("nbins must be positive, but is %d", n)
	}
	return n, err
}

// newBucketize counts the boundaries that each element is not below. Integers are compared as float32.
func newBucketize[T num.Real](n *kernel.Node) (kernel.Func, error) {
	boundaries := n.Floats("boundaries")
	if !slices.IsSorted(boundaries) {
		return nil, args.Invalid("boundaries must be sorted")
	}
	return cwise.Map(cwise.Library, func(v T) int32 {
		x := float64(v)
		if !num.IsFloat[T]() {
			x = float64(float32(v))
		}
		lo, hi := 0, len(boundaries)
		for lo < hi {
			if mid := (lo + hi) / 2; x < float64(boundaries[mid]) {
				hi = mid
			} else {
				lo = mid + 1
			}
		}
		return int32(lo)
	}), nil
}
