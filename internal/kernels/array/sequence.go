package array

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

type counter interface{ num.Index | num.Float }

// sequence is Range: start, start+delta and so on, up to but not including limit.
func sequence[T counter](c *kernel.Call) error {
	n, err := RangeLen(c.In(0), c.In(1), c.In(2))
	if err != nil {
		return err
	}
	out, err := kernel.Out[T](c, 0, n)
	start, delta := kernel.In[T](c, 0)[0], kernel.In[T](c, 2)[0]
	const poll = 1 << 16
	for i := range out {
		out[i] = start + T(T(i)*delta) //nolint:unconvert // It keeps the two operations from being fused.
		if i%poll == poll-1 && c.Err() != nil {
			return c.Err()
		}
	}
	return err
}

// RangeLen returns the length of Range's output, or -1 for a dtype that it does not count in.
func RangeLen(start, limit, delta *tensor.Dense) (int, error) {
	if err := cmp.Or(single(start, "start"), single(limit, "limit"), single(delta, "delta")); err != nil {
		return 0, err
	}
	switch start.DType() {
	case tensor.Int32:
		return rangeLen[int32](start, limit, delta)
	case tensor.Int64:
		return rangeLen[int64](start, limit, delta)
	case tensor.Float32:
		return rangeLen[float32](start, limit, delta)
	case tensor.Float64:
		return rangeLen[float64](start, limit, delta)
	}
	return -1, nil
}

func rangeLen[T counter](first, last, step *tensor.Dense) (int, error) {
	start, limit, delta := tensor.MustData[T](first)[0], tensor.MustData[T](last)[0], tensor.MustData[T](step)[0]
	if leads := delta > 0 && start <= limit || delta < 0 && start >= limit; !leads {
		return 0, args.Invalid("steps of %v do not lead from %v to %v", delta, start, limit)
	}
	if first.DType().IsFloat() {
		if n := math.Ceil(float64((limit - start) / delta)); n < math.MaxInt {
			return int(n), nil
		}
	} else {
		// The distance may not fit in a signed integer.
		distance := uint64(int64(max(start, limit)) - int64(min(start, limit)))
		size := uint64(max(int64(delta), -int64(delta)))
		if n := distance/size + min(distance%size, 1); n <= math.MaxInt {
			return int(n), nil
		}
	}
	return 0, args.Invalid("there are too many steps of %v from %v to %v", delta, start, limit)
}

// linSpace outputs num evenly spaced values from start to stop, both included.
func linSpace[T num.Float](c *kernel.Call) error {
	start, errStart := args.Scalar[T](c.In(0), "start")
	stop, errStop := args.Scalar[T](c.In(1), "stop")
	n, errNum := args.Int(c.In(2), "num")
	if err := cmp.Or(errStart, errStop, errNum); err != nil {
		return err
	}
	if n < 1 {
		return args.Invalid("num must be positive, but is %d", n)
	}
	out, err := kernel.Out[T](c, 0, n)
	if err != nil {
		return err
	}
	step := (stop - start) / T(n-1)
	for i := range table.Team(c).Each(len(out), 1) {
		out[i] = start + step*T(i)
	}
	out[n-1] = stop
	out[0] = start
	return nil
}
