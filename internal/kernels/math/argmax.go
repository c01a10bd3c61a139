package math

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// An argSearch finds, along the middle axis of x, of shape [outer, size, inner], the first position of the largest or
// smallest element. NaN never wins.
type argSearch struct {
	search      func(s *argSearch, lo, hi int)
	largest     bool
	x           *tensor.Dense
	size, inner int
	found, dims []int
}

// Run implements par.Task.
func (s *argSearch) Run(_, lo, hi int) { s.search(s, lo, hi) }

func searchNumbers[T num.Real](s *argSearch, lo, hi int) {
	searchLines(s, tensor.MustData[T](s.x), lo, hi)
}

func searchBools(s *argSearch, lo, hi int) { searchLines(s, s.x.Bytes(), lo, hi) }

func searchLines[T num.Real](s *argSearch, x []T, lo, hi int) {
	lowest, highest := num.Limits[T]()
	step := s.inner
	for item := lo; item < hi; item++ {
		line, at := x[item/step*s.size*step+item%step:][:(s.size-1)*step+1], 0
		if s.largest {
			for i, best := 0, lowest; i < len(line); i += step {
				if line[i] > best {
					at, best = i, line[i]
				}
			}
		} else {
			for i, best := 0, highest; i < len(line); i += step {
				if line[i] < best {
					at, best = i, line[i]
				}
			}
		}
		s.found[item] = at / step
	}
}

func addArgSearch(t table.Table, search func(s *argSearch, lo, hi int)) {
	t.Add("ArgMax", table.Plain(func(c *kernel.Call) error { return runArgSearch(c, search, true) }))
	t.Add("ArgMin", table.Plain(func(c *kernel.Call) error { return runArgSearch(c, search, false) }))
}

func runArgSearch(c *kernel.Call, search func(s *argSearch, lo, hi int), largest bool) error {
	x := c.In(0)
	axis, err := axisInput(c.In(1), x.Rank())
	if err != nil {
		return err
	}
	if x.Dim(axis) == 0 {
		return args.Invalid("axis %d of the input, of shape %v, is empty", axis, x.Shape())
	}
	s := kernel.Local[argSearch](c)
	s.dims = append(append(s.dims[:0], x.Dims()[:axis]...), x.Dims()[axis+1:]...)
	out, err := c.Out(0, s.dims...)
	if err != nil || out.Len() == 0 {
		return err
	}
	if s.found, err = kernel.Scratch[int](c, out.Len()); err != nil {
		return err
	}
	s.search, s.largest, s.x = search, largest, x
	_, s.size, s.inner = shapes.Split(x.Dims(), axis)
	err = table.Team(c).For(out.Len(), s.size, s)
	storeIndices(out, s.found)
	s.x, s.found = nil, nil
	return err
}

// axisInput reads a scalar axis, and returns it counted from the front.
func axisInput(t *tensor.Dense, rank int) (int, error) {
	axis, err := args.Int(t, "axis")
	if err != nil {
		return 0, err
	}
	return shapes.Axis(axis, rank)
}

// storeIndices fills out, of any dtype that ops give positions in. Like TensorFlow, it wraps those that do not fit.
func storeIndices(out *tensor.Dense, indices []int) {
	switch out.DType() {
	case tensor.Int16:
		narrowIndices(tensor.MustData[int16](out), indices)
	case tensor.Uint16:
		narrowIndices(tensor.MustData[uint16](out), indices)
	case tensor.Int32:
		narrowIndices(tensor.MustData[int32](out), indices)
	default:
		narrowIndices(tensor.MustData[int64](out), indices)
	}
}

func narrowIndices[T num.Integer](dst []T, indices []int) {
	for i := range dst {
		dst[i] = T(indices[i])
	}
}
