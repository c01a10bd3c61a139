package signal

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A step is a transform of length n along an axis.
type step struct {
	direction direction
	axis, n   int
}

// fourierOp makes the constructor of a transform over the last rank axes or, if rank is 0, over those of the input
// axes. In a real transform the last of them is the one that is halved.
func fourierOp(d direction, rank int) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		spectrum := n.Type("Tcomplex")
		if signal := n.Type("Treal"); d >= fromReal && 2*signal.Size() != spectrum.Size() {
			return nil, args.Invalid("%v and %v differ in precision", signal, spectrum)
		}
		return func(c *kernel.Call) error {
			steps, err := fourierSteps(c, d, rank)
			if err != nil {
				return err
			}
			return runSteps(c, steps, spectrum)
		}, nil
	}
}

func fourierAxes(c *kernel.Call, rank int) ([]int, error) {
	in := c.In(0)
	if rank > 0 {
		return []int{in.Rank() - 3, in.Rank() - 2, in.Rank() - 1}[3-rank:], args.MinRank(in, "input", rank)
	}
	if count := c.In(2).Len(); count == 0 || count > in.Rank() {
		return nil, args.Invalid("cannot transform %d axes of an input of shape %v", count, in.Shape())
	}
	axes, err := args.Vector(nil, c.In(2), "axes")
	for i := 0; i < len(axes) && err == nil; i++ {
		if axes[i], err = shapes.Axis(axes[i], in.Rank()); err == nil && slices.Contains(axes[:i], axes[i]) {
			err = args.Invalid("axis %d is listed twice", axes[i])
		}
	}
	return axes, err
}

func fourierSteps(c *kernel.Call, d direction, rank int) ([]step, error) {
	axes, err := fourierAxes(c, rank)
	if err == nil && c.NumIn() > 1 {
		err = args.Dims(c.In(1), "fft_length", len(axes))
	}
	if err != nil {
		return nil, err
	}
	steps := make([]step, len(axes))
	for i, axis := range axes {
		have := c.In(0).Dim(axis)
		s := step{d % 2, axis, have}
		if c.NumIn() > 1 {
			s.n = int(kernel.In[int32](c, 1)[i])
		}
		need := s.n
		if i == len(axes)-1 {
			if s.direction = d; d == toReal {
				need = s.n/2 + 1
			}
		}
		if s.n < 0 || rank > 0 && have > 0 && have < need {
			return nil, args.Invalid("fft_length %d does not suit axis %d of an input of shape %v",
				s.n, axis, c.In(0).Shape())
		}
		steps[i] = s
	}
	if d != toReal { // The real side of a transform comes first or last.
		slices.Reverse(steps)
	}
	return steps, nil
}

func (s step) outputLength() int {
	if s.direction == fromReal && s.n > 0 {
		return s.n/2 + 1
	}
	return s.n
}

func runSteps(c *kernel.Call, steps []step, spectrum tensor.DType) error {
	src := c.In(0)
	dims := slices.Clone(src.Dims())
	for _, s := range steps {
		dims[s.axis] = s.outputLength()
	}
	out, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	if src.Len() == 0 || out.Len() == 0 {
		move.Zero(out, 0, out.Len())
		return nil
	}
	copy(dims, src.Dims())
	for i, s := range steps {
		dst := out
		if dims[s.axis] = s.outputLength(); i < len(steps)-1 {
			if dst, err = c.Temp(spectrum, dims...); err != nil {
				return err
			}
		}
		if err := s.run(c, dst, src); err != nil {
			return err
		}
		src = dst
	}
	return nil
}

// run transforms each line of src along the step's axis, cut or padded with zeros to the step's length.
func (s step) run(c *kernel.Call, dst, src *tensor.Dense) error {
	t, err := transformFor(c, s.direction, s.n)
	if err != nil {
		return err
	}
	outer, have, inner := shapes.Split(src.Dims(), s.axis)
	reads, writes := t.lengths()
	team := table.Team(c)
	return eachLine(c, t, outer*inner, func(line int, buffer []complex128) {
		block, offset := line/inner*inner, line%inner
		for lo, hi := range team.Spans(min(have, reads)) {
			loadLine(buffer[lo:hi], src, block*have+offset+lo*inner, inner)
		}
		clear(buffer[min(have, reads):reads])
		t.apply(team, buffer)
		for lo, hi := range team.Spans(writes) {
			storeLine(dst, block*writes+offset+lo*inner, inner, buffer[lo:hi])
		}
	})
}

// eachLine calls f for each of count lines, on several workers, with a buffer for the transform.
func eachLine(c *kernel.Call, t *transform, count int, f func(line int, buffer []complex128)) error {
	workers := c.Workers()
	if count == 1 {
		workers = 1
	}
	buffers, err := kernel.Scratch[complex128](c, workers, t.space())
	if err != nil {
		return err
	}
	return c.Parallel(count, t.cost(), func(worker, lo, hi int) {
		for line := lo; line < hi; line++ {
			f(line, buffers[worker%workers*t.space():][:t.space()])
		}
	})
}

func loadLine(dst []complex128, src *tensor.Dense, from, stride int) {
	switch src.DType() {
	case tensor.Float32:
		loadReals(dst, tensor.MustData[float32](src)[from:], stride)
	case tensor.Float64:
		loadReals(dst, tensor.MustData[float64](src)[from:], stride)
	case tensor.Complex64:
		copyComplex(dst, 1, tensor.MustData[complex64](src)[from:], stride, len(dst))
	default:
		copyComplex(dst, 1, tensor.MustData[complex128](src)[from:], stride, len(dst))
	}
}

func storeLine(dst *tensor.Dense, to, stride int, src []complex128) {
	switch dst.DType() {
	case tensor.Float32:
		storeReals(tensor.MustData[float32](dst)[to:], stride, src)
	case tensor.Float64:
		storeReals(tensor.MustData[float64](dst)[to:], stride, src)
	case tensor.Complex64:
		copyComplex(tensor.MustData[complex64](dst)[to:], stride, src, 1, len(src))
	default:
		copyComplex(tensor.MustData[complex128](dst)[to:], stride, src, 1, len(src))
	}
}

func loadReals[T float32 | float64](dst []complex128, src []T, stride int) {
	for i := range dst {
		dst[i] = complex(float64(src[i*stride]), 0)
	}
}

func storeReals[T float32 | float64](dst []T, stride int, src []complex128) {
	for i, x := range src {
		dst[i*stride] = T(real(x))
	}
}

func copyComplex[D, S complex64 | complex128](dst []D, dstStride int, src []S, srcStride, n int) {
	for i := range n {
		dst[i*dstStride] = D(src[i*srcStride])
	}
}
