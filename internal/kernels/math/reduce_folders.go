package math

import (
	"math"
	"math/cmplx"

	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A folder holds the inner loops of one associative operation on one dtype. Offsets count elements.
type folder interface {
	// rows sets count elements of dst[to:] to the totals of successive rows of n elements of src[from:].
	rows(dst *tensor.Dense, to, count int, src *tensor.Dense, from, n int)
	// columns sets width elements of dst[to:] to the totals of the columns of n rows of src[from:]. There is at least
	// one row.
	columns(dst *tensor.Dense, to, width int, src *tensor.Dense, from, n, stride int)
}

// A monoid is an associative operation with its identity.
type monoid[T tensor.Element] struct {
	identity T
	total    func(start T, terms []T) T
	merge    func(totals, terms []T) // element by element, over the length of totals
}

func (m monoid[T]) rows(dst *tensor.Dense, to, count int, src *tensor.Dense, from, n int) {
	out, in := tensor.MustData[T](dst)[to:][:count], tensor.MustData[T](src)[from:]
	for r := range out {
		out[r] = m.total(m.identity, in[r*n:][:n])
	}
}

func (m monoid[T]) columns(dst *tensor.Dense, to, width int, src *tensor.Dense, from, n, stride int) {
	out, in := tensor.MustData[T](dst)[to:][:width], tensor.MustData[T](src)[from:]
	copy(out, in)
	for r := 1; r < n; r++ {
		m.merge(out, in[r*stride:])
	}
}

// vectorFolder folds float32 with vector instructions.
type vectorFolder vec.Reduction

func (f vectorFolder) rows(dst *tensor.Dense, to, count int, src *tensor.Dense, from, n int) {
	vec.Reduction(f).Rows(tensor.MustData[float32](dst)[to:][:count], tensor.MustData[float32](src)[from:], n)
}

func (f vectorFolder) columns(dst *tensor.Dense, to, width int, src *tensor.Dense, from, n, stride int) {
	out, in := tensor.MustData[float32](dst)[to:][:width], tensor.MustData[float32](src)[from:]
	vec.Reduction(f).Columns(out, in, n, stride)
}

// slabs folds the columns of the matrices lo to hi-1 of src, which have n rows and are too small to repay a call each.
func (f vectorFolder) slabs(dst, src *tensor.Dense, lo, hi, n, width int) {
	const cached = 128
	op := [...]vec.Binary{vec.Sum: vec.Add, vec.Largest: vec.Max, vec.Smallest: vec.Min}[f]
	for ; lo < hi; lo += cached {
		out := tensor.MustData[float32](dst)[lo*width : min(lo+cached, hi)*width]
		in := tensor.MustData[float32](src)[lo*n*width:]
		totals := vec.Operand{Data: in, Stride: n * width}
		for r := 1; r < n; r++ {
			op.ApplyRows(out, width, totals, vec.Operand{Data: in[r*width:], Stride: n * width})
			totals = vec.Operand{Data: out, Stride: width}
		}
	}
}

// fastest returns op for float32, and m for any other type.
func (m monoid[T]) fastest(op vec.Reduction) folder {
	if tensor.DTypeOf[T]() == tensor.Float32 {
		return vectorFolder(op)
	}
	return m
}

func sumMonoid[T num.Number]() monoid[T] {
	return monoid[T]{
		total: func(a T, terms []T) T {
			var b, c, d T // Four chains of additions run side by side.
			for ; len(terms) >= 4; terms = terms[4:] {
				a, b, c, d = a+terms[0], b+terms[1], c+terms[2], d+terms[3]
			}
			for _, v := range terms {
				a += v
			}
			return a + b + (c + d)
		},
		merge: func(totals, terms []T) {
			for i, v := range terms[:len(totals)] {
				totals[i] += v
			}
		},
	}
}

func productMonoid[T num.Number]() monoid[T] {
	return monoid[T]{
		identity: 1,
		total: func(total T, terms []T) T {
			for _, v := range terms {
				total *= v
			}
			return total
		},
		merge: func(totals, terms []T) {
			for i, v := range terms[:len(totals)] {
				totals[i] *= v
			}
		},
	}
}

// maxMonoid and minMonoid pass NaN on.
func maxMonoid[T num.Real]() monoid[T] {
	bottom, _ := num.Extremes[T]()
	return monoid[T]{
		identity: bottom,
		total: func(total T, terms []T) T {
			for _, v := range terms {
				total = max(total, v)
			}
			return total
		},
		merge: func(totals, terms []T) {
			for i, v := range terms[:len(totals)] {
				totals[i] = max(totals[i], v)
			}
		},
	}
}

func minMonoid[T num.Real]() monoid[T] {
	_, top := num.Extremes[T]()
	return monoid[T]{
		identity: top,
		total: func(total T, terms []T) T {
			for _, v := range terms {
				total = min(total, v)
			}
			return total
		},
		merge: func(totals, terms []T) {
			for i, v := range terms[:len(totals)] {
				totals[i] = min(totals[i], v)
			}
		},
	}
}

// logicalMonoid is "or" if a true term settles the total, and "and" if a false one does.
func logicalMonoid(settles bool) monoid[bool] {
	return monoid[bool]{
		identity: !settles,
		total: func(total bool, terms []bool) bool {
			for _, v := range terms {
				if v == settles {
					return settles
				}
			}
			return total
		},
		merge: func(totals, terms []bool) {
			for i, v := range terms[:len(totals)] {
				if v == settles {
					totals[i] = settles
				}
			}
		},
	}
}

func sumFolder[T num.Number]() folder { return sumMonoid[T]().fastest(vec.Sum) }

// floatMean is NaN for no terms.
func floatMean[T num.Float]() reduction {
	return reduction{folder: sumFolder[T](), finish: func(out, _ *tensor.Dense, count int) {
		means := tensor.MustData[T](out)
		if fast, ok := any(means).([]float32); ok {
			vec.Div.ApplyScalar(fast, fast, float32(count))
			return
		}
		for i := range means {
			means[i] /= T(count)
		}
	}}
}

// complexMean is 0 for no terms.
func complexMean[T num.Complex]() reduction {
	return reduction{folder: sumFolder[T](), finish: func(out, _ *tensor.Dense, count int) {
		means, n := tensor.MustData[T](out), float64(max(count, 1))
		for i, v := range means {
			means[i] = T(complex(real(complex128(v))/n, imag(complex128(v))/n))
		}
	}}
}

// integerMean sums in the wider type W and rounds towards zero. It is 0 for no terms.
func integerMean[T num.Integer, W int64 | uint64]() reduction {
	return reduction{
		folder: sumFolder[W](),
		prepare: prepareTerms(func(dst []W, src []T) {
			for i, v := range src {
				dst[i] = W(v)
			}
		}),
		finish: func(out, totals *tensor.Dense, count int) {
			means := tensor.MustData[T](out)
			for i, v := range tensor.MustData[W](totals) {
				means[i] = T(v / W(max(count, 1)))
			}
		},
	}
}

func realNorm[T num.Real]() reduction {
	return reduction{
		folder: sumFolder[T](),
		prepare: prepareTerms(func(dst, src []T) {
			for i, v := range src {
				dst[i] = v * v
			}
		}),
		finish: func(out, _ *tensor.Dense, _ int) {
			norms := tensor.MustData[T](out)
			for i, v := range norms {
				norms[i] = T(math.Sqrt(float64(v)))
			}
		},
	}
}

func complexNorm[T num.Complex]() reduction {
	return reduction{
		folder: sumFolder[float64](),
		prepare: prepareTerms(func(dst []float64, src []T) {
			for i, v := range src {
				dst[i] = real(complex128(v) * cmplx.Conj(complex128(v)))
			}
		}),
		finish: func(out, totals *tensor.Dense, _ int) {
			norms := tensor.MustData[T](out)
			for i, v := range tensor.MustData[float64](totals) {
				norms[i] = T(complex(math.Sqrt(v), 0))
			}
		},
	}
}

// prepareTerms makes a reduction's first step of an element-wise function.
func prepareTerms[T, W num.Number](f func([]W, []T)) func(*kernel.Call, *tensor.Dense) (*tensor.Dense, error) {
	return func(c *kernel.Call, x *tensor.Dense) (*tensor.Dense, error) {
		terms, err := c.Temp(tensor.DTypeOf[W](), x.Len())
		if err != nil {
			return nil, err
		}
		dst, src := tensor.MustData[W](terms), tensor.MustData[T](x)
		return terms, c.Parallel(len(src), 1, func(_, lo, hi int) { f(dst[lo:hi], src[lo:hi]) })
	}
}
