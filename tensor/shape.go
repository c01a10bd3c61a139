package tensor

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// MaxRank is the most dimensions that a tensor or shape can have, as in TensorFlow.
const MaxRank = 254

// A Shape is what is known of a tensor's dimensions before it exists. A size of -1 is unknown, and the zero Shape
// has unknown rank. Shapes are immutable.
type Shape struct {
	dims   []int
	ranked bool
}

// ShapeOf returns the shape with the given sizes, of which negative ones are unknown. ShapeOf() is a scalar's.
func ShapeOf(dims ...int) Shape {
	s := Shape{make([]int, len(dims)), true}
	for i, d := range dims {
		s.dims[i] = max(d, -1)
	}
	return s
}

// ShapeOfRank returns the shape with that many unknown sizes. A rank outside [0, MaxRank] gives unknown rank.
func ShapeOfRank(rank int) Shape {
	if rank < 0 || rank > MaxRank {
		return Shape{}
	}
	return Shape{slices.Repeat([]int{-1}, rank), true}
}

// Rank returns the number of dimensions, or -1 if that is unknown.
func (s Shape) Rank() int {
	if !s.ranked {
		return -1
	}
	return len(s.dims)
}

// Dim returns the size of axis i, counted from the end if i is negative. It is -1 if the size or the rank is unknown,
// or there is no such axis.
func (s Shape) Dim(i int) int {
	if i < 0 {
		i += len(s.dims)
	}
	if i < 0 || i >= len(s.dims) {
		return -1
	}
	return s.dims[i]
}

// Dims returns a copy of the sizes, nil if the rank is unknown.
func (s Shape) Dims() []int { return slices.Clone(s.dims) }

// IsKnown reports whether the rank and every size are known.
func (s Shape) IsKnown() bool { return s.ranked && !slices.Contains(s.dims, -1) }

// Len returns the number of elements, or -1 if a size is unknown or the product overflows.
func (s Shape) Len() int {
	if n, ok := product(s.dims); ok && s.ranked {
		return n
	}
	return -1
}

// Equal reports whether s and t state the same.
func (s Shape) Equal(t Shape) bool { return s.ranked == t.ranked && slices.Equal(s.dims, t.dims) }

// Accepts reports whether a tensor with the given sizes could have shape s. Negative sizes match any.
func (s Shape) Accepts(dims []int) bool {
	return !s.ranked || slices.EqualFunc(s.dims, dims, func(a, b int) bool { return a == b || a < 0 || b < 0 })
}

// Compatible reports whether one tensor could have both shapes.
func (s Shape) Compatible(t Shape) bool { return !t.ranked || s.Accepts(t.dims) }

// Merge returns all that s and t state together, or InvalidArgument if they contradict each other.
func (s Shape) Merge(t Shape) (Shape, error) {
	switch {
	case !s.Compatible(t):
		return Shape{}, status.Errorf(status.InvalidArgument, "shapes %v and %v differ", s, t)
	case !t.ranked || s.IsKnown():
		return s, nil
	case !s.ranked:
		return t, nil
	}
	dims := s.Dims()
	for i, d := range t.dims {
		dims[i] = max(dims[i], d)
	}
	return Shape{dims, true}, nil
}

// Relax returns what s and t both state: the shape of a tensor that has either.
func (s Shape) Relax(t Shape) Shape {
	if s.Rank() != t.Rank() || !s.ranked {
		return Shape{}
	}
	dims := s.Dims()
	for i, d := range t.dims {
		if dims[i] != d {
			dims[i] = -1
		}
	}
	return Shape{dims, true}
}

// String formats the shape as [?,784], or as [...] if the rank is unknown.
func (s Shape) String() string {
	if !s.ranked {
		return "[...]"
	}
	text := []byte{'['}
	for i, d := range s.dims {
		if i > 0 {
			text = append(text, ',')
		}
		if d < 0 {
			text = append(text, '?')
		} else {
			text = strconv.AppendInt(text, int64(d), 10)
		}
	}
	return string(append(text, ']'))
}

// Proto returns the shape's wire form.
func (s Shape) Proto() *tfpb.TensorShapeProto {
	p := &tfpb.TensorShapeProto{UnknownRank: !s.ranked}
	for _, d := range s.dims {
		p.Dim = append(p.Dim, &tfpb.TensorShapeProto_Dim{Size: int64(d)})
	}
	return p
}

// ShapeFromProto reads a shape's wire form, in which nil is a scalar's.
func ShapeFromProto(p *tfpb.TensorShapeProto) (Shape, error) {
	rank := len(p.GetDim())
	switch {
	case p.GetUnknownRank() && rank > 0:
		return Shape{}, status.Errorf(status.InvalidArgument, "a shape of unknown rank lists %d dimensions", rank)
	case p.GetUnknownRank():
		return Shape{}, nil
	case rank > MaxRank:
		return Shape{}, errRank(rank)
	}
	dims := make([]int, rank)
	for i, d := range p.GetDim() {
		if dims[i] = int(d.GetSize()); dims[i] < -1 {
			return Shape{}, status.Errorf(status.InvalidArgument, "size %d of axis %d is below -1", dims[i], i)
		}
	}
	return Shape{dims, true}, nil
}

// Count returns the number of elements in a tensor with the given sizes. It returns InvalidArgument for a negative
// size, too many of them, or a product that overflows.
func Count(dims []int) (int, error) {
	n, ok := product(dims)
	if ok && len(dims) <= MaxRank {
		return n, nil
	}
	return 0, errCount(dims)
}

// product multiplies from the left, and fails on overflow even if a later size is zero, as TensorFlow does.
func product(dims []int) (int, bool) {
	n := uint64(1)
	for _, d := range dims {
		high, low := bits.Mul64(n, uint64(d))
		if n = low; d < 0 || high != 0 || low > math.MaxInt {
			return 0, false
		}
	}
	return int(n), true
}

func errCount(dims []int) error {
	switch {
	case len(dims) > MaxRank:
		return errRank(len(dims))
	case slices.Min(dims) < 0:
		return status.Errorf(status.InvalidArgument, "shape %v has a negative size", slices.Clone(dims))
	}
	return status.Errorf(status.InvalidArgument, "shape %v has more elements than an int64 counts", ShapeOf(dims...))
}

func errRank(rank int) error {
	return status.Errorf(status.InvalidArgument, "rank %d is above the limit of %d", rank, MaxRank)
}
