package checkpoint

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Slice is a box within a tensor, with an extent for each of its axes. The empty Slice is all of any tensor.
type Slice []Extent

// An Extent is Length indices from Start on, along an axis of Size. A Length of -1 is the whole axis.
type Extent struct{ Start, Length, Size int }

// ParseSlice reads TensorFlow's spelling of a slice: the tensor's sizes, and then a start and length or a dash for
// each axis, as in "10 4 2,3:-". The empty string is the empty Slice.
func ParseSlice(spec string) (Slice, error) {
	if spec == "" {
		return nil, nil
	}
	malformed := status.Errorf(status.InvalidArgument, `the slice %q must be like "10 4 2,3:-"`, spec)
	fields := strings.Fields(spec)
	if len(fields) < 2 || len(fields) > tensor.MaxRank+1 {
		return nil, malformed
	}
	extents := strings.Split(fields[len(fields)-1], ":")
	if len(extents) != len(fields)-1 {
		return nil, malformed
	}
	ok := true
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		ok = ok && err == nil && n >= 0
		return n
	}
	s := make(Slice, len(extents))
	for i, extent := range extents {
		if s[i] = (Extent{0, -1, number(fields[i])}); extent != "-" {
			start, length, _ := strings.Cut(extent, ",")
			s[i].Start, s[i].Length = number(start), number(length)
		}
	}
	if !ok {
		return nil, malformed
	}
	return s, s.check()
}

func (e Extent) length() int {
	if e.Length == -1 {
		return e.Size
	}
	return e.Length
}

func (s Slice) check() error {
	for i, e := range s {
		if e.Start < 0 || e.Start > e.Size || e.length() < 0 || e.length() > e.Size-e.Start {
			return status.Errorf(status.InvalidArgument, "axis %d has size %d, so it has no %d indices from %d on",
				i, e.Size, e.length(), e.Start)
		}
	}
	_, err := tensor.Count(s.sizes())
	return err
}

func whole(dims []int) Slice {
	s := make(Slice, len(dims))
	for i, size := range dims {
		s[i] = Extent{0, -1, size}
	}
	return s
}

func (s Slice) isWhole() bool {
	return !slices.ContainsFunc(s, func(e Extent) bool { return e.Length != -1 })
}

func (s Slice) each(f func(Extent) int) []int {
	values := make([]int, len(s))
	for i, e := range s {
		values[i] = f(e)
	}
	return values
}

// Dims returns the sizes of the box.
func (s Slice) Dims() []int { return s.each(Extent.length) }

// sizes returns those of the whole tensor.
func (s Slice) sizes() []int { return s.each(func(e Extent) int { return e.Size }) }

func (s Slice) count() int { return shapes.Product(s.Dims()) }

func (s Slice) intersect(t Slice) Slice {
	both := make(Slice, len(s))
	for i, e := range s {
		start := max(e.Start, t[i].Start)
		both[i] = Extent{start, max(min(e.Start+e.length(), t[i].Start+t[i].length())-start, 0), e.Size}
	}
	return both
}

// copyOverlap copies the elements that two boxes of one tensor share.
func copyOverlap(dst *tensor.Dense, dstBox Slice, src *tensor.Dense, srcBox Slice) {
	both, to, from := dstBox.intersect(srcBox), 0, 0
	toStrides, fromStrides := shapes.Strides(nil, dst.Dims()), shapes.Strides(nil, src.Dims())
	for i, e := range both {
		to += (e.Start - dstBox[i].Start) * toStrides[i]
		from += (e.Start - srcBox[i].Start) * fromStrides[i]
	}
	move.Strided(dst, to, toStrides, src, from, fromStrides, both.Dims())
}

func (s Slice) proto() *tfpb.TensorSliceProto {
	p := new(tfpb.TensorSliceProto)
	for _, e := range s {
		extent := &tfpb.TensorSliceProto_Extent{Start: int64(e.Start)}
		if e.Length != -1 {
			extent.HasLength = &tfpb.TensorSliceProto_Extent_Length{Length: int64(e.Length)}
		}
		p.Extent = append(p.Extent, extent)
	}
	return p
}

func sliceFromProto(p *tfpb.TensorSliceProto, dims []int) (Slice, error) {
	s := whole(dims)
	if len(p.GetExtent()) != len(s) {
		return nil, damaged("a slice has %d axes, but its tensor has %d", len(p.GetExtent()), len(s))
	}
	for i, extent := range p.GetExtent() {
		if s[i].Start = int(extent.GetStart()); extent.GetHasLength() != nil {
			s[i].Length = int(extent.GetLength())
		}
	}
	if err := s.check(); err != nil {
		return nil, damaged("%s", err.Error())
	}
	return s, nil
}

// slicePrefix starts the key of every slice, and no tensor's name.
const slicePrefix = "\x00"

// key returns the table key of a slice of the named tensor, in an encoding that sorts as its fields do.
func (s Slice) key(name string) string {
	key := []byte(slicePrefix)
	for _, b := range []byte(name) {
		if key = append(key, b); b == 0 || b == 0xff {
			key = append(key, ^b)
		}
	}
	// The name's terminator, and then the rank after its length in bytes.
	if key = append(key, 0, 1, byte(min(len(s), 1))); len(s) > 0 {
		key = append(key, byte(len(s)))
	}
	for _, e := range s {
		key = appendOrdered(appendOrdered(key, int64(e.Start)), int64(e.Length))
	}
	return string(key)
}

// appendOrdered appends x in n big-endian bytes, of which the first n bits are flipped to state n.
func appendOrdered(dst []byte, x int64) []byte {
	n := bits.Len64(uint64(x^x>>63))/7 + 1
	encoded := binary.BigEndian.AppendUint64([]byte{byte(x >> 63), byte(x >> 63)}, uint64(x))[10-n:]
	for bit := range n {
		encoded[bit/8] ^= 0x80 >> (bit % 8)
	}
	return append(dst, encoded...)
}
