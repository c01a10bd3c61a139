package array

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// equatable is the element types for which == is the equality of ops.
type equatable interface{ num.Number | string }

// keysOf returns an integer for each element of some tensors of one dtype, in turn. Two are equal when their elements
// are, so each NaN has its own. A real number has key 0 if it is zero, and otherwise its value as an integer or
// the bits of its float64.
func keysOf(c *kernel.Call, tensors ...*tensor.Dense) ([]int, error) {
	n := 0
	for _, t := range tensors {
		n += t.Len()
	}
	keys, err := kernel.Scratch[int](c, n)
	if err != nil {
		return nil, err
	}
	switch tensors[0].DType() {
	case tensor.String:
		return keys, numberElements[string](c, keys, tensors)
	case tensor.Complex64:
		return keys, numberElements[complex64](c, keys, tensors)
	case tensor.Complex128:
		return keys, numberElements[complex128](c, keys, tensors)
	}
	keys = keys[:0]
	for _, t := range tensors {
		switch dtype := t.DType(); {
		case dtype == tensor.Float64:
			keys = appendFloatKeys(keys, tensor.MustData[float64](t))
		case dtype == tensor.Float32:
			keys = appendFloatKeys(keys, tensor.MustData[float32](t))
		case table.IsHalf(dtype):
			wide, err := kernel.Scratch[float32](c, t.Len())
			if err != nil {
				return nil, err
			}
			table.FromHalf(wide, t)
			keys = appendFloatKeys(keys, wide)
		case dtype == tensor.Bool:
			for _, b := range t.Bytes() {
				keys = append(keys, int(b))
			}
		case dtype.IsPlain() && !dtype.IsFloat():
			keys = args.AppendInts(keys, t)
		default:
			return nil, args.Invalid("elements of dtype %v cannot be compared", dtype)
		}
	}
	return keys, nil
}

func appendFloatKeys[T num.Float](keys []int, values []T) []int {
	const quietNaN = 0x7ff8 << 48
	for _, v := range values {
		switch {
		case v == 0:
			keys = append(keys, 0)
		case v != v:
			keys = append(keys, quietNaN+len(keys))
		default:
			keys = append(keys, int(math.Float64bits(float64(v))))
		}
	}
	return keys
}

func numberElements[T equatable](c *kernel.Call, ids []int, tensors []*tensor.Dense) error {
	seen := map[T]int{}
	for _, t := range tensors {
		if err := number(c, seen, ids, tensor.MustData[T](t)); err != nil {
			return err
		}
		ids = ids[t.Len():]
	}
	return nil
}

// number sets ids[i] to the number of values[i] in seen, which counts distinct values in order of appearance.
func number[K comparable](c *kernel.Call, seen map[K]int, ids []int, values []K) error {
	const batch, entryBytes = 1 << 14, 64
	for i, v := range values {
		if i%batch == batch-1 {
			if err := cmp.Or(c.Err(), budget.Admit(batch, entryBytes)); err != nil {
				return err
			}
		}
		id, ok := seen[v]
		if !ok {
			id = len(seen)
			seen[v] = id
		}
		ids[i] = id
	}
	return nil
}

// numberSlices numbers the distinct slices of t along an axis, in order of appearance.
func numberSlices(c *kernel.Call, t *tensor.Dense, axis int) ([]int, error) {
	keys, err := keysOf(c, t)
	if err != nil {
		return nil, err
	}
	outer, size, inner := shapes.Split(t.Dims(), axis)
	if outer*inner == 1 {
		if t.DType() == tensor.String {
			return keys, nil
		}
		return keys, number(c, map[int]int{}, keys, keys)
	}
	ids, err := kernel.Scratch[int](c, size)
	if clear(ids); err != nil || len(keys) == 0 {
		return ids, err
	}
	text, errText := kernel.Scratch[byte](c, len(keys), 8)
	names, errNames := c.Temp(tensor.String, size)
	if err := cmp.Or(errText, errNames); err != nil {
		return nil, err
	}
	// A slice's keys, end to end, are a string that names it.
	for i := range size {
		name := text[i*outer*inner*8:][:0]
		for o := range outer {
			for _, key := range keys[(o*size+i)*inner:][:inner] {
				name = binary.LittleEndian.AppendUint64(name, uint64(key))
			}
		}
		tensor.MustData[string](names)[i] = unsafe.String(&name[0], len(name))
	}
	return ids, numberElements[string](c, ids, []*tensor.Dense{names})
}

// unique outputs the distinct slices along an axis in order of appearance, the number of each slice among those, and
// for some ops how often each appears.
func unique(c *kernel.Call) error {
	x := c.In(0)
	axis, err := uniqueAxis(c)
	if err != nil {
		return err
	}
	ids, err := numberSlices(c, x, axis)
	if err != nil {
		return err
	}
	scratch, err := kernel.Scratch[int](c, 2, len(ids))
	if err != nil {
		return err
	}
	firsts, counts := scratch[:0], scratch[len(ids):len(ids)]
	for i, id := range ids {
		if id == len(firsts) {
			firsts, counts = append(firsts, i), append(counts, 0)
		}
		counts[id]++
	}
	dims := slices.Clone(x.Dims())
	dims[axis] = len(firsts)
	out, err := c.Out(0, dims...)
	if err == nil && out.Len() > 0 {
		outer, size, inner := shapes.Split(x.Dims(), axis)
		err = gatherRows(c, gatherTask{
			dst: out, src: x, rows: firsts, perBatch: len(firsts), repeats: outer, size: size, width: inner,
		})
	}
	if err == nil && c.NumOut() > 2 {
		err = args.SetInts(c, 2, counts, len(counts))
	}
	return cmp.Or(err, args.SetInts(c, 1, ids, len(ids)))
}

func uniqueAxis(c *kernel.Call) (int, error) {
	if c.NumIn() > 1 {
		if err := args.Rank(c.In(1), "axis", 1); err != nil {
			return 0, err
		}
		if c.In(1).Len() > 0 {
			return axisFrom(c.In(1), c.In(0).Rank())
		}
	}
	return 0, args.Rank(c.In(0), "x", 1)
}

// listDiff outputs the elements of x that are not in y, and their indices.
func listDiff(c *kernel.Call) error {
	x, y := c.In(0), c.In(1)
	if err := cmp.Or(args.Rank(x, "x", 1), args.Rank(y, "y", 1)); err != nil {
		return err
	}
	ids, err := keysOf(c, y, x)
	if err == nil {
		err = number(c, map[int]int{}, ids, ids)
	}
	if err != nil {
		return err
	}
	inY := 0
	if y.Len() > 0 {
		inY = slices.Max(ids[:y.Len()]) + 1
	}
	kept := ids[:0]
	for i, id := range ids[y.Len():] {
		if id >= inY {
			kept = append(kept, i)
		}
	}
	out, err := c.Out(0, len(kept))
	if err != nil {
		return err
	}
	return cmp.Or(take(c, out, x, kept, 1), args.SetInts(c, 1, kept, len(kept)))
}
