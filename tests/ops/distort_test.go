package ops_test

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/tensor"
)

// A vandal makes hostile values out of valid ones. The same seed makes the same ones.
type vandal struct{ *rand.Rand }

func pick[T any](v vandal, choices ...T) T { return choices[v.IntN(len(choices))] }

// integer returns a number near old, or one at the edge of some type's range.
func (v vandal) integer(old int64) int64 {
	if v.IntN(2) == 0 {
		return pick(v, 0, 1, -1, -2, 2, old+1, old-1, -old, 2*old, int64(v.IntN(9)), 255, 256)
	}
	return pick[int64](v, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64, math.MaxInt64-1, math.MinInt64+1,
		1<<30, 1<<31, 1<<32, 1<<32+1, 1<<40, 1<<62, -1<<40)
}

func (v vandal) float() float64 {
	return pick(v, 0, -1, 0.5, 1e-40, 1e9, -1e9, 1e19, 3e38, -3e38, math.Inf(1), math.Inf(-1), math.NaN())
}

// bytes returns data cut short, or with a few bytes changed, dropped or repeated.
func (v vandal) bytes(data []byte) []byte {
	data = slices.Clone(data)
	for n := 1 + v.IntN(3); n > 0 && len(data) > 0; n-- {
		switch at := v.IntN(len(data)); v.IntN(8) {
		case 0:
			return data[:at]
		case 1:
			data = slices.Delete(data, at, at+1)
		case 2:
			data = slices.Insert(data, at, slices.Clone(data[at:min(at+4, len(data))])...)
		case 3, 4:
			data[at] = pick[byte](v, 0, 1, 0x7f, 0x80, 0xff, '-', '9')
		default:
			data[at] ^= 1 << v.IntN(8)
		}
	}
	return data
}

// resized returns a tensor of the given sizes that repeats t's elements, or t if that would be large.
func resized(t *tensor.Dense, dims []int) *tensor.Dense {
	if n, err := tensor.Count(dims); err != nil || n > max(1<<12, t.Len()) {
		return t
	}
	out, _ := tensor.New(t.DType(), dims...)
	for at := 0; at < out.Len() && t.Len() > 0; at += t.Len() {
		move.Copy(out, at, t, 0, min(t.Len(), out.Len()-at))
	}
	return out
}

// tensor returns t's elements under other sizes, or with some of them replaced.
func (v vandal) tensor(t *tensor.Dense) *tensor.Dense {
	dims := slices.Clone(t.Dims())
	switch axis, choice := v.IntN(max(len(dims), 1)), v.IntN(12); {
	case choice == 0:
		dims = slices.Insert(dims, v.IntN(len(dims)+1), v.IntN(3))
	case choice > 5 || len(dims) == 0:
		out := resized(t, dims)
		for range min(out.Len(), pick(v, 1, 1, 2, 8)) {
			v.setElement(out, v.IntN(out.Len()))
		}
		return out
	case choice == 1:
		dims = slices.Delete(dims, axis, pick(v, axis+1, len(dims)))
	case choice == 2:
		dims[axis] = pick(v, 1<<31, 1<<40, 1<<62)
		dims[v.IntN(len(dims))] = 0
	default:
		dims[axis] = pick(v, 0, 1, 2, 3, dims[axis]+1)
	}
	return resized(t, dims)
}

// tensors damages one of list, or else changes a size in all that have it, which gets past checks that they agree.
func (v vandal) tensors(list []*tensor.Dense) {
	victim := v.IntN(len(list))
	if list[victim].Rank() == 0 || v.IntN(4) > 0 {
		list[victim] = v.tensor(list[victim])
		return
	}
	sizes := map[int]int{pick(v, list[victim].Dims()...): pick(v, 0, 0, 1, 2, 17)}
	if v.IntN(3) == 0 {
		sizes = map[int]int{pick(v, list[victim].Dims()...): 1 << 40}
		sizes[pick(v, list[victim].Dims()...)] = 0
	}
	for i, t := range list {
		dims := slices.Clone(t.Dims())
		for axis, size := range dims {
			if other, ok := sizes[size]; ok {
				dims[axis] = other
			}
		}
		list[i] = resized(t, dims)
	}
}

func (v vandal) setElement(t *tensor.Dense, i int) {
	switch old := t.At(i).(type) {
	case float32:
		tensor.MustData[float32](t)[i] = float32(v.float())
	case float64:
		tensor.MustData[float64](t)[i] = v.float()
	case tensor.F16:
		tensor.MustData[tensor.F16](t)[i] = tensor.NewF16(float32(v.float()))
	case complex64:
		tensor.MustData[complex64](t)[i] = complex64(complex(v.float(), 1))
	case complex128:
		tensor.MustData[complex128](t)[i] = complex(v.float(), 1)
	case int32:
		tensor.MustData[int32](t)[i] = int32(max(math.MinInt32, min(v.integer(int64(old)), math.MaxInt32)))
	case int64:
		tensor.MustData[int64](t)[i] = v.integer(old)
	case bool:
		tensor.MustData[bool](t)[i] = !old
	case string:
		tensor.MustData[string](t)[i] = string(v.bytes([]byte(old)))
	case tensor.Box:
		tensor.MustData[tensor.Box](t)[i] = tensor.Box{}
	case *tensor.Handle:
		tensor.MustData[*tensor.Handle](t)[i] = nil
	default:
		size := t.DType().Size()
		t.Bytes()[i*size+size-1] = pick[byte](v, 0, 0x7f, 0x80, 0xff)
	}
}
