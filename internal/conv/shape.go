// Package conv convolves and pools channels-last images.
//
// A dense convolution is a matrix product whose left operand is laid over the input (see gemm.Patches), so no patch
// is ever copied. Padding is written out a slab at a time. Large float32 3×3 convolutions use Winograd's algorithm,
// whose rounding errors are a few times larger and which spreads an infinity or NaN over a 4×4 tile of outputs.
// Packing merges groups that are narrower than a vector, and so spreads one over the merged groups.
//
// Results never depend on the number of workers. Working memory is recycled, so a warm call allocates nothing.
package conv

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/internal/par"
)

// A Shape describes a dense convolution over three spatial axes, outermost first; unused ones are Flat. The input is
// [Batch, In of each axis..., InChannels], the filter [Size of each axis..., InChannels/Groups, OutChannels] and the
// output [Batch, Out of each axis..., OutChannels].
//
// Callers check that sizes are not negative, that Groups divides both numbers of channels, that strides and dilations
// are positive, and that positions fit in an int.
type Shape struct {
	Batch                           int
	InChannels, OutChannels, Groups int
	Axes                            [3]WindowAxis
}

// Flat returns an axis that a convolution does not have.
func Flat() WindowAxis { return WindowAxis{In: 1, Out: 1, Size: 1, Stride: 1, Dilation: 1} }

func (s *Shape) taps() int { return s.Axes[0].Size * s.Axes[1].Size * s.Axes[2].Size }

func (s *Shape) inPixels() int { return s.Axes[0].In * s.Axes[1].In * s.Axes[2].In }

func (s *Shape) outPixels() int { return s.Axes[0].Out * s.Axes[1].Out * s.Axes[2].Out }

// depth returns the number of terms in each output.
func (s *Shape) depth() int { return s.taps() * (s.InChannels / s.Groups) }

// span returns the number of positions from the first tap of the first output to the last tap of the last.
func (a *WindowAxis) span() int { return (a.Out-1)*a.Stride + (a.Size-1)*a.Dilation + 1 }

// padded reports whether any tap falls outside the input.
func (a *WindowAxis) padded() bool { return a.Pad > 0 || a.span()-a.Pad > a.In }

// A Filter holds weights: as they are, or packed.
type Filter[T gemm.Number] struct {
	Data   []T
	Scale  []T // multiplies each output channel, or nil
	packed *gemm.Packed
	groups int // of packed, which may have merged some
}

// Packed returns a copy of f, scale included, in the form that is fastest to convolve with. It suits every shape that differs
// from s only in its batch and in the In, Out, Stride, Dilation and Pad of its axes.
func (f Filter[T]) Packed(team *par.Team, s *Shape) (packed Filter[T], err error) {
	if len(f.Data) == 0 || isDepthwise[T](s) {
		return Filter[T]{Data: slices.Clone(f.Data), Scale: slices.Clone(f.Scale)}, nil
	}
	merged := mergedGroups[T](s)
	if merged > 1 {
		if f.Data, err = blockDiagonal(s, f.Data, merged); err != nil {
			return f, err
		}
	}
	packed.groups = s.Groups / merged
	n, weights := s.OutChannels/packed.groups, gemm.Matrix[T]{Data: f.Data, Stride: s.OutChannels}
	packed.packed, err = gemm.Pack(team, s.depth()*merged, n, weights, f.Scale, gemm.Axis{Size: packed.groups, B: n, Bias: n})
	return packed, err
}

// A buffer is recycled working memory, aligned to a cache line.
type buffer struct{ bytes []byte }

// reserve returns b as n elements with arbitrary values.
func reserve[T gemm.Number](b *buffer, n int) ([]T, error) {
	size := int(unsafe.Sizeof(*new(T)))
	if n > len(b.bytes)/size {
		if err := budget.Admit(n, size); err != nil {
			return nil, err
		}
		b.bytes = mem.Bytes(n * size)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b.bytes))), n), nil
}

// product multiplies sizes, and saturates where no memory could hold the result.
func product(sizes ...int) int {
	p := 1.0
	for _, size := range sizes {
		p *= float64(size)
	}
	return int(min(p, math.MaxInt>>1))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// A denseJob is the state of one dense convolution or gradient.
type denseJob[T gemm.Number] struct {
	team       *par.Team
	stage      stage[T]
	scatter    scatter[T]
	flip       flip[T]
	rows, cols [4]gemm.Dim
	groups     [1]gemm.Axis

	staged, phase, flipped buffer
}

// denseJobs holds jobs of any element type. A program that mixes types just recycles less.
var denseJobs sync.Pool

func newDenseJob[T gemm.Number](team *par.Team) *denseJob[T] {
	j, ok := denseJobs.Get().(*denseJob[T])
	if !ok {
		j = new(denseJob[T])
	}
	j.team = team
	return j
}

func (j *denseJob[T]) release() {
	j.team, j.stage.src, j.scatter.dst, j.flip.src, j.flip.dst = nil, nil, nil, nil, nil
	denseJobs.Put(j)
}
