package array

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Combine is how an update changes the element that it lands on. Updates to one element apply in order.
type Combine int

// The ways to combine an element with an update.
const (
	Assign Combine = iota
	Add
	Sub
	Mul
	Div
	Min
	Max
)

// Scatter combines updates into the slices of dst along its first axis that indices name. Updates has the shape of
// indices followed by that of a slice, or is a scalar for every element. After an error dst is unchanged.
func Scatter(c *kernel.Call, dst, indices, updates *tensor.Dense, how Combine) error {
	if err := args.MinRank(dst, "params", 1); err != nil {
		return err
	}
	var room list
	dims := append(room.of(indices.Dims()...), dst.Dims()[1:]...)
	if updates.Rank() > 0 && !slices.Equal(updates.Dims(), dims) {
		return args.Invalid("updates must be a scalar or have shape %v, for indices %v and params %v, but has %v",
			tensor.ShapeOf(dims...), indices.Shape(), dst.Shape(), updates.Shape())
	}
	rows, err := ReadIndices(c, indices, "indices", dst.Dim(0))
	if err != nil {
		return err
	}
	width := shapes.Product(dst.Dims()[1:])
	if updates.Rank() > 0 || len(rows) == 0 {
		return combineRows(c, scatter{dst, updates, rows, width, width, how})
	}
	row, err := c.Temp(dst.DType(), width)
	if err != nil {
		return err
	}
	move.Fill(row, 0, width, updates, 0)
	return combineRows(c, scatter{dst, row, rows, width, 0, how})
}

// ScatterNd combines updates into the slices of dst whose leading coordinates are the innermost vectors of indices.
// With skipBad, it passes over coordinates out of range. After an error dst is unchanged.
func ScatterNd(c *kernel.Call, dst, indices, updates *tensor.Dense, how Combine, skipBad bool) error {
	if err := cmp.Or(args.MinRank(dst, "the target", 1), args.MinRank(indices, "indices", 1)); err != nil {
		return err
	}
	outer, depth := indices.Dims(), 1 // A vector lists indices of one coordinate each.
	if indices.Rank() > 1 {
		outer, depth = outer[:len(outer)-1], indices.Dim(-1)
	}
	if indices.Len() == 0 && updates.Len() == 0 {
		return nil
	}
	if depth < 1 || depth > dst.Rank() || dst.Len() == 0 {
		return args.Invalid("indices of shape %v cannot index into shape %v", indices.Shape(), dst.Shape())
	}
	var room list
	if err := args.Dims(updates, "updates", append(room.of(outer...), dst.Dims()[depth:]...)...); err != nil {
		return status.Wrapf(err, "scattering at indices %v into %v", indices.Shape(), dst.Shape())
	}
	rows, err := readPoints(c, indices, outer, dst.Dims(), depth, skipBad)
	if err != nil {
		return err
	}
	width := shapes.Product(dst.Dims()[depth:])
	return combineRows(c, scatter{dst, updates, rows, width, width, how})
}

// A scatter combines width elements of src from i*step on into row rows[i] of dst, for each row that is not negative.
type scatter struct {
	dst, src    *tensor.Dense
	rows        []int
	width, step int
	how         Combine
}

// A scatterTask gives each worker the updates to a range of the target's rows, so they still apply in order.
type scatterTask struct {
	scatter
	apply         func(s *scatter, lo, hi int)
	height, bands int
}

func (t *scatterTask) Run(_, lo, hi int) {
	rows := (t.height-1)/t.bands + 1
	t.apply(&t.scatter, lo*rows, hi*rows)
}

func combineRows(c *kernel.Call, s scatter) error {
	if len(s.rows) == 0 || s.width == 0 {
		return nil
	}
	apply := combinerFor(s.dst.DType(), s.how)
	if apply == nil {
		return status.Errorf(status.Unimplemented, "this kind of update is not defined for dtype %v", s.dst.DType())
	}
	if s.how == Div && s.dst.DType().IsInteger() {
		divisors, err := args.Indices(c, s.src)
		if err != nil {
			return err
		}
		if slices.Contains(divisors, 0) {
			return args.Invalid("updates must not contain 0, by which integers cannot be divided")
		}
	}
	// Every band reads all the indices, which pays only if rows are wide.
	const wide = 32
	t := &kernel.Local[tasks](c).scatter
	*t = scatterTask{scatter: s, apply: apply, height: s.dst.Len() / s.width, bands: 1}
	if s.width >= wide && len(s.rows)*s.width > smallBytes {
		t.bands = min(t.height, 2*c.Workers())
	}
	err := table.Team(c).For(t.bands, 2*copyCost(s.dst, len(s.rows)*s.width/t.bands), t)
	*t = scatterTask{}
	return err
}

// combinerFor returns the function that applies the updates to the rows in [lo, hi), or nil if there is none.
func combinerFor(dtype tensor.DType, how Combine) func(s *scatter, lo, hi int) {
	if how == Assign {
		return assignRows
	}
	switch dtype {
	case tensor.Float32:
		return combineFloat32
	case tensor.Float64:
		return combineReal[float64]
	case tensor.Int8:
		return combineReal[int8]
	case tensor.Int16:
		return combineReal[int16]
	case tensor.Int32:
		return combineReal[int32]
	case tensor.Int64:
		return combineReal[int64]
	case tensor.Uint8:
		return combineReal[uint8]
	case tensor.Uint16:
		return combineReal[uint16]
	case tensor.Uint32:
		return combineReal[uint32]
	case tensor.Uint64:
		return combineReal[uint64]
	case tensor.Float16:
		return func(s *scatter, lo, hi int) { combineHalves(s, lo, hi, tensor.NewF16) }
	case tensor.BFloat16:
		return func(s *scatter, lo, hi int) { combineHalves(s, lo, hi, tensor.NewBF16) }
	}
	switch {
	case dtype == tensor.Complex64 && how < Min:
		return func(s *scatter, lo, hi int) { eachRow(s, lo, hi, arithmetic[complex64]) }
	case dtype == tensor.Complex128 && how < Min:
		return func(s *scatter, lo, hi int) { eachRow(s, lo, hi, arithmetic[complex128]) }
	case dtype == tensor.Bool && how == Add:
		return func(s *scatter, lo, hi int) { eachRow(s, lo, hi, either) }
	}
	return nil
}

func assignRows(s *scatter, lo, hi int) {
	inside := func(row int) bool { return lo <= row && row < hi }
	for i := 0; i < len(s.rows); i++ {
		first := i
		if !inside(s.rows[i]) {
			continue
		}
		for s.step > 0 && i+1 < len(s.rows) && inside(s.rows[i+1]) {
			i++
		}
		move.Scatter(s.dst, 0, s.src, first*s.step, s.rows[first:i+1], s.width)
	}
}

func eachRow[T tensor.Element](s *scatter, lo, hi int, f func(how Combine, dst, src []T)) {
	dst, src := tensor.MustData[T](s.dst), tensor.MustData[T](s.src)
	for i, row := range s.rows {
		if lo <= row && row < hi {
			f(s.how, dst[row*s.width:][:s.width], src[i*s.step:][:s.width])
		}
	}
}

func combineReal[T num.Real](s *scatter, lo, hi int) { eachRow(s, lo, hi, ordered[T]) }

func combineFloat32(s *scatter, lo, hi int) {
	const vectorWidth = 8
	switch {
	case s.width >= vectorWidth && s.how == Add:
		eachRow(s, lo, hi, func(_ Combine, dst, src []float32) { vec.Add.Apply(dst, dst, src) })
	case s.width >= vectorWidth && s.how == Sub:
		eachRow(s, lo, hi, func(_ Combine, dst, src []float32) { vec.Sub.Apply(dst, dst, src) })
	default:
		combineReal[float32](s, lo, hi)
	}
}

// half is the 16-bit floating-point types.
type half interface {
	tensor.F16 | tensor.BF16
	Float32() float32
}

// combineHalves rounds after every update, as a variable of that dtype would.
func combineHalves[T half](s *scatter, lo, hi int, round func(float32) T) {
	eachRow(s, lo, hi, func(how Combine, dst, src []T) {
		var a, b [64]float32
		for ; len(dst) > 0; dst, src = dst[min(len(a), len(dst)):], src[min(len(a), len(src)):] {
			n := min(len(a), len(dst))
			for i := range n {
				a[i], b[i] = dst[i].Float32(), src[i].Float32()
			}
			ordered(how, a[:n], b[:n])
			for i := range n {
				dst[i] = round(a[i])
			}
		}
	})
}

func either(_ Combine, dst, src []bool) {
	for i, v := range src {
		dst[i] = dst[i] || v
	}
}

func ordered[T num.Real](how Combine, dst, src []T) {
	switch how {
	case Min:
		for i, v := range src {
			if v < dst[i] {
				dst[i] = v
			}
		}
	case Max:
		for i, v := range src {
			if v > dst[i] {
				dst[i] = v
			}
		}
	default:
		arithmetic(how, dst, src)
	}
}

func arithmetic[T num.Number](how Combine, dst, src []T) {
	switch how {
	case Add:
		for i, v := range src {
			dst[i] += v
		}
	case Sub:
		for i, v := range src {
			dst[i] -= v
		}
	case Mul:
		for i, v := range src {
			dst[i] *= v
		}
	case Div:
		for i, v := range src {
			dst[i] /= v
		}
	}
}
