package conv

import (
	"iter"

	"github.com/weft/weft/internal/gemm"
)

// slabElements is how much padded input is written out at a time, if a row of outputs allows.
const slabElements = 512 << 10

// A slab is a run of output pixels, described as a convolution of its own.
type slab struct {
	Shape
	in, out int // where its first image and its first output start, in elements
}

// sparse reports whether the taps skip so many positions that listing each tap of each output takes less room.
func (a *WindowAxis) sparse() bool { return a.span() > a.Out*a.Size }

func (a *WindowAxis) stagedSize() int { return min(a.span(), a.Out*a.Size) }

// source returns the input position, which may be outside, of a staged one.
func (a *WindowAxis) source(p int) int {
	if a.sparse() {
		return p/a.Size*a.Stride + p%a.Size*a.Dilation - a.Pad
	}
	return p - a.Pad
}

func (s *Shape) padded() bool { return s.Axes[0].padded() || s.Axes[1].padded() || s.Axes[2].padded() }

// slabs cuts a convolution into several images, one image's planes, or one plane's rows: the largest that fit.
func (s *Shape) slabs() iter.Seq[slab] {
	return func(yield func(slab) bool) {
		images, planes, rows := s.slabSize()
		z, y := &s.Axes[0], &s.Axes[1]
		for image := 0; image < s.Batch; image += images {
			for plane := 0; plane < z.Out; plane += planes {
				for row := 0; row < y.Out; row += rows {
					part := slab{Shape: *s, in: image * s.inPixels() * s.InChannels}
					part.out = ((image*z.Out+plane)*y.Out + row) * s.Axes[2].Out * s.OutChannels
					part.Batch = min(images, s.Batch-image)
					part.Axes[0].Out, part.Axes[0].Pad = min(planes, z.Out-plane), z.Pad-plane*z.Stride
					part.Axes[1].Out, part.Axes[1].Pad = min(rows, y.Out-row), y.Pad-row*y.Stride
					if !yield(part) {
						return
					}
				}
			}
		}
	}
}

func (s *Shape) slabSize() (images, planes, rows int) {
	z, y := s.Axes[0], s.Axes[1]
	if !s.padded() {
		return s.Batch, z.Out, y.Out
	}
	// Every slab reads the whole filter, so a slab should not be the smaller of the two.
	limit := max(slabElements, s.depth()*s.OutChannels)
	size := func() int { return product(z.stagedSize(), y.stagedSize(), s.Axes[2].stagedSize(), s.InChannels) }
	if size() <= limit {
		return ceilDiv(s.Batch, ceilDiv(s.Batch, limit/size())), z.Out, y.Out
	}
	for z.Out > 1 && size() > limit {
		z.Out = ceilDiv(z.Out, 2)
	}
	for y.Out > 1 && size() > limit {
		y.Out = ceilDiv(y.Out, 2)
	}
	return 1, z.Out, y.Out
}

// A stage writes out the input of a slab with its padding. An item is a row.
type stage[T gemm.Number] struct {
	Shape
	dst, src []T
}

// Run implements par.Task.
func (s *stage[T]) Run(_, lo, hi int) {
	z, y, x := &s.Axes[0], &s.Axes[1], &s.Axes[2]
	planes, rows, width := z.stagedSize(), y.stagedSize(), x.stagedSize()*s.InChannels
	for item := lo; item < hi; item++ {
		dst := s.dst[item*width:][:width]
		image, plane, row := item/rows/planes, z.source(item/rows%planes), y.source(item%rows)
		if plane < 0 || plane >= z.In || row < 0 || row >= y.In {
			clear(dst)
			continue
		}
		s.copyRow(dst, s.src[((image*z.In+plane)*y.In+row)*x.In*s.InChannels:][:x.In*s.InChannels])
	}
}

func (s *stage[T]) copyRow(dst, src []T) {
	x, c := &s.Axes[2], s.InChannels
	if !x.sparse() {
		before := min(max(x.Pad, 0), x.span()) * c
		clear(dst[:before])
		clear(dst[before+copy(dst[before:], src[min(max(-x.Pad, 0), x.In)*c:]):])
		return
	}
	for p := range x.stagedSize() {
		if at := x.source(p); at >= 0 && at < x.In {
			copy(dst[p*c:][:c], src[at*c:])
		} else {
			clear(dst[p*c:][:c])
		}
	}
}

// unpadded returns an input that holds every tap of s, and changes s to describe it.
func (j *denseJob[T]) unpadded(s *Shape, x []T) ([]T, error) {
	if !s.padded() {
		return x, nil
	}
	rows, width := product(s.Batch, s.Axes[0].stagedSize(), s.Axes[1].stagedSize()), s.Axes[2].stagedSize()
	dst, err := reserve[T](&j.staged, product(rows, width, s.InChannels))
	if err != nil {
		return nil, err
	}
	j.stage = stage[T]{*s, dst, x}
	for i := range s.Axes {
		a := &s.Axes[i]
		a.In, a.Pad = a.stagedSize(), 0
		if a.sparse() {
			a.Stride, a.Dilation = a.Size, 1
		}
	}
	return dst, j.team.For(rows, width*s.InChannels/8+10, &j.stage)
}

// patches lays the output pixels of a slab, and the terms of each, over the first group of its input.
func (j *denseJob[T]) patches(part *slab, x []T) (data []T, pixels, terms []gemm.Dim, err error) {
	if x, err = j.unpadded(&part.Shape, x[part.in:]); err != nil {
		return nil, nil, nil, err
	}
	start, stride := 0, part.InChannels
	j.cols[3] = gemm.Dim{Size: part.InChannels / part.Groups, Stride: 1}
	for i := 2; i >= 0; i-- {
		a := &part.Axes[i]
		j.rows[i+1] = gemm.Dim{Size: a.Out, Stride: a.Stride * stride}
		j.cols[i] = gemm.Dim{Size: a.Size, Stride: a.Dilation * stride}
		start, stride = start-a.Pad*stride, stride*a.In
	}
	j.rows[0] = gemm.Dim{Size: part.Batch, Stride: stride}
	return x[start:], merge(j.rows[:]), merge(j.cols[:]), nil
}

// merge drops, in place, the digits that have one value, and joins those that continue each other.
func merge(dims []gemm.Dim) []gemm.Dim {
	merged := dims[:0]
	for _, d := range dims {
		switch last := len(merged) - 1; {
		case d.Size == 1:
		case last >= 0 && merged[last].Stride == d.Size*d.Stride:
			merged[last] = gemm.Dim{Size: merged[last].Size * d.Size, Stride: d.Stride}
		default:
			merged = append(merged, d)
		}
	}
	if len(merged) == 0 {
		return append(merged, gemm.Dim{Size: 1, Stride: 1})
	}
	return merged
}
