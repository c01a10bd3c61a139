package array

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A census describes the values of a real tensor, for the debugger's ops.
type census struct {
	nans, below, negative, zeros, positive, above float64 // counts; below and above include the infinities
	least, most, mean, variance                   float64 // of the finite values
}

// takeCensus counts the values of input 0. Those at or beyond a bound count as infinite.
func takeCensus(c *kernel.Call, lower, upper float64) (census, error) {
	s := census{least: math.Inf(1), most: math.Inf(-1)}
	in := c.In(0)
	if in.DType().IsComplex() || in.DType() == tensor.String {
		return s, args.Invalid("the input must be real, but is %v", in.DType())
	}
	keys, err := keysOf(c, in)
	float, unsigned := in.DType().IsFloat(), in.DType().IsUnsigned()
	var finite, squares float64
	for _, key := range keys {
		v := float64(key)
		if float {
			v = math.Float64frombits(uint64(key))
		} else if unsigned {
			v = float64(uint64(key))
		}
		s.count(v, lower, upper)
		if v*0 == 0 {
			finite++
			offset := v - s.mean
			s.mean += offset / finite
			s.least, s.most, squares = min(s.least, v), max(s.most, v), squares+offset*(v-s.mean)
		}
	}
	if s.variance = squares / finite; finite == 0 {
		s.mean = math.NaN()
	}
	return s, err
}

func (s *census) count(v, lower, upper float64) {
	switch {
	case math.IsNaN(v):
		s.nans++
	case v <= lower:
		s.below++
	case v >= upper:
		s.above++
	case v < 0:
		s.negative++
	case v > 0:
		s.positive++
	default:
		s.zeros++
	}
}

func debugNanCount(c *kernel.Call) error {
	s, err := takeCensus(c, math.Inf(-1), math.Inf(1))
	if err != nil {
		return err
	}
	return args.SetInts(c, 0, []int{int(s.nans)}, 1)
}

// newDebugNumericSummary outputs a census, followed by the input's dtype, rank and sizes.
func newDebugNumericSummary(n *kernel.Node) (kernel.Func, error) {
	lower, upper := float64(n.Float("lower_bound")), float64(n.Float("upper_bound"))
	return func(c *kernel.Call) error {
		s, err := takeCensus(c, lower, upper)
		if err != nil {
			return err
		}
		const initialized = 1
		in := c.In(0)
		values := []float64{initialized, float64(in.Len()), s.nans, s.below, s.negative, s.zeros, s.positive, s.above,
			s.least, s.most, s.mean, s.variance, float64(in.DType()), float64(in.Rank())}
		for _, d := range in.Dims() {
			values = append(values, float64(d))
		}
		return c.Set(0, tensor.Vector(values...))
	}, nil
}

// The values of the attribute tensor_debug_mode that summarise a tensor.
const (
	curtHealth    = 2
	conciseHealth = 3
	fullHealth    = 4
	shapeOnly     = 5
	threeSlots    = 8
)

// newDebugNumericSummaryV2 outputs the part of a census that its mode asks for, most often after the tensor's id.
func newDebugNumericSummaryV2[T num.Float](n *kernel.Node) (kernel.Func, error) {
	mode, id := n.Int("tensor_debug_mode"), T(n.Int("tensor_id"))
	if !slices.Contains([]int{curtHealth, conciseHealth, fullHealth, shapeOnly, threeSlots}, mode) {
		return nil, status.Errorf(status.Unimplemented, "tensor_debug_mode must be 2, 3, 4, 5 or 8, not %d", mode)
	}
	return func(c *kernel.Call) error {
		s, err := takeCensus(c, math.Inf(-1), math.Inf(1))
		if err != nil {
			return err
		}
		in := c.In(0)
		dtype, rank, size := T(in.DType()), T(in.Rank()), T(in.Len())
		var values []T
		switch mode {
		case curtHealth:
			values = []T{id, T(min(s.below+s.above+s.nans, 1))}
		case conciseHealth:
			values = []T{id, size, T(s.below), T(s.above), T(s.nans)}
		case fullHealth:
			const noDevice = -1
			values = []T{id, noDevice, dtype, rank, size,
				T(s.below), T(s.above), T(s.nans), T(s.negative), T(s.zeros), T(s.positive)}
		case shapeOnly:
			const shown = 6
			values = []T{id, dtype, rank, size, 3 + shown: 0}
			for i, d := range in.Dims()[max(in.Rank()-shown, 0):] {
				values[4+i] = T(d)
			}
		default:
			values = []T{T(math.Inf(-1)), T(math.Inf(1)), T(math.NaN())}
			for i, count := range []float64{s.below, s.above, s.nans} {
				if count == 0 {
					values[i] = 0
				}
			}
		}
		return c.Set(0, tensor.Vector(values...))
	}, nil
}
