package conv

import (
	"iter"
	"slices"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
)

// The inputs whose positions are equal modulo the stride meet the same taps. Each such phase of the input's gradient is
// a convolution of stride 1 over the output's gradient, with those taps reversed and their channels transposed.
type phase struct {
	Shape
	firstTap, tapStep [3]int
	start             [3]int // its first position in the input
}

// phaseCount returns how many phases of an axis meet any tap, and how far apart the taps of one are.
func (a *WindowAxis) phaseCount() (count, tapStep int) {
	divisor := a.Stride
	for rest := a.Dilation; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	return min(a.Stride/divisor, a.Size), a.Stride / divisor
}

func (s *Shape) phaseAt(firstTap [3]int) phase {
	p := phase{Shape: Shape{Batch: s.Batch, InChannels: s.OutChannels, OutChannels: s.InChannels, Groups: s.Groups}}
	for i, a := range s.Axes {
		_, step := a.phaseCount()
		first := firstTap[i]*a.Dilation - a.Pad // the input that output 0 reads there
		start := (first%a.Stride + a.Stride) % a.Stride
		size, dilation := ceilDiv(a.Size-firstTap[i], step), step*a.Dilation/a.Stride
		p.firstTap[i], p.tapStep[i], p.start[i] = firstTap[i], step, start
		p.Axes[i] = WindowAxis{
			In: a.Out, Out: ceilDiv(a.In-start, a.Stride), Size: size, Stride: 1, Dilation: dilation,
			Pad: (size-1)*dilation + (first-start)/a.Stride,
		}
	}
	return p
}

func (s *Shape) phaseCount() int {
	total := 1
	for i := range s.Axes {
		count, _ := s.Axes[i].phaseCount()
		total *= count
	}
	return total
}

// phases lists the phases in an order that depends only on the sizes, strides and dilations of the filter.
func (s *Shape) phases() iter.Seq2[int, phase] {
	return func(yield func(int, phase) bool) {
		y, _ := s.Axes[1].phaseCount()
		x, _ := s.Axes[2].phaseCount()
		for i := range s.phaseCount() {
			if !yield(i, s.phaseAt([3]int{i / x / y, i / x % y, i % x})) {
				return
			}
		}
	}
}

// A flip writes the filter of a phase. An item is one group of one tap.
type flip[T gemm.Number] struct {
	whole Shape
	phase
	dst, src []T
}

// Run implements par.Task.
func (f *flip[T]) Run(_, lo, hi int) {
	s := &f.whole
	in, out := s.InChannels/s.Groups, s.OutChannels/s.Groups
	for item := lo; item < hi; item++ {
		group, tap := item%s.Groups, item/s.Groups
		source, scale := 0, 1
		for i, rest := 2, tap; i >= 0; i, rest = i-1, rest/f.Axes[i].Size {
			size := f.Axes[i].Size
			source += (f.firstTap[i] + (size-1-rest%size)*f.tapStep[i]) * scale
			scale *= s.Axes[i].Size
		}
		dst, src := f.dst[tap*out*s.InChannels+group*in:], f.src[source*in*s.OutChannels+group*out:]
		if isFloat32[T]() {
			vec.Transpose(asFloats(dst), s.InChannels, asFloats(src), s.OutChannels, in, out)
			continue
		}
		for o := range out {
			for i := range in {
				dst[o*s.InChannels+i] = src[i*s.OutChannels+o]
			}
		}
	}
}

func (j *denseJob[T]) phaseFilter(s *Shape, p *phase, filter []T) (Filter[T], error) {
	dst, err := reserve[T](&j.flipped, p.depth()*p.OutChannels)
	if err != nil {
		return Filter[T]{}, err
	}
	j.flip = flip[T]{*s, *p, dst, filter}
	items := p.taps() * s.Groups
	return Filter[T]{Data: dst}, j.team.For(items, len(dst)/items/4+20, &j.flip)
}

// A scatter copies a phase to its place. An item is a row.
type scatter[T gemm.Number] struct {
	whole Shape
	phase
	dst, src []T
}

// Run implements par.Task.
func (s *scatter[T]) Run(_, lo, hi int) {
	z, y, x := &s.whole.Axes[0], &s.whole.Axes[1], &s.whole.Axes[2]
	planes, rows, cols, c := s.Axes[0].Out, s.Axes[1].Out, s.Axes[2].Out, s.OutChannels
	for item := lo; item < hi; item++ {
		image, plane, row := item/rows/planes, s.start[0]+item/rows%planes*z.Stride, s.start[1]+item%rows*y.Stride
		dst, src := s.dst[(((image*z.In+plane)*y.In+row)*x.In+s.start[2])*c:], s.src[item*cols*c:]
		for col := range cols {
			copy(dst[col*x.Stride*c:][:c], src[col*c:])
		}
	}
}

// A GradFilter holds the weights of InputGrad: as Forward takes them, or packed.
type GradFilter[T gemm.Number] struct {
	Data   []T
	phases []Filter[T]
}

// Packed returns a copy of f in a form that is faster to use. It suits every shape that differs from s only in its batch and in
// the In, Out and Pad of its axes.
func (f GradFilter[T]) Packed(team *par.Team, s *Shape) (GradFilter[T], error) {
	var packed GradFilter[T]
	const maxPhases = 256 // beyond which each holds too little to be worth a record
	if len(f.Data) == 0 || s.phaseCount() > maxPhases {
		return GradFilter[T]{Data: slices.Clone(f.Data)}, nil
	}
	j := newDenseJob[T](team)
	defer j.release()
	for _, p := range s.phases() {
		filter, err := j.phaseFilter(s, &p, f.Data)
		if err != nil {
			return packed, err
		}
		if filter, err = filter.Packed(team, &p.Shape); err != nil {
			return packed, err
		}
		packed.phases = append(packed.phases, filter)
	}
	return packed, nil
}

// InputGrad sets dx to the gradient of Forward with respect to its input, which is the transposed convolution of dy.
func InputGrad[T gemm.Number](team *par.Team, s *Shape, dx, dy []T, f GradFilter[T]) error {
	if len(dx) == 0 || len(dy) == 0 || s.depth() == 0 {
		clear(dx)
		return nil
	}
	for i := range s.Axes {
		if count, _ := s.Axes[i].phaseCount(); count < s.Axes[i].Stride {
			clear(dx) // some inputs meet no tap
			break
		}
	}
	j := newDenseJob[T](team)
	defer j.release()
	for i, p := range s.phases() {
		if err := team.Err(); err != nil {
			return err
		}
		if p.outPixels() == 0 {
			continue
		}
		if err := j.inputPhase(s, &p, dx, dy, f, i); err != nil {
			return err
		}
	}
	return nil
}

func (j *denseJob[T]) inputPhase(s *Shape, p *phase, dx, dy []T, f GradFilter[T], index int) (err error) {
	var filter Filter[T]
	if f.phases != nil {
		filter = f.phases[index]
	} else if filter, err = j.phaseFilter(s, p, f.Data); err != nil {
		return err
	}
	if p.outPixels() == s.inPixels() {
		return j.forward(&p.Shape, dx, dy, filter, gemm.Epilogue[T]{})
	}
	part, err := reserve[T](&j.phase, p.Batch*p.outPixels()*p.OutChannels)
	if err != nil {
		return err
	}
	if err := j.forward(&p.Shape, part, dy, filter, gemm.Epilogue[T]{}); err != nil {
		return err
	}
	j.scatter = scatter[T]{*s, *p, dx, part}
	cols := p.Axes[2].Out
	return j.team.For(p.Batch*p.outPixels()/cols, cols*(p.OutChannels/8+3), &j.scatter)
}
