package tf

import (
	"reflect"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/tensor"
)

// sliceHeader is the layout of a slice of any type. Reflection would allocate for each row; headers allocate nothing.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// A level is one slice or array type in a nest of them.
type level struct {
	isSlice bool
	size    int // of the first one at this depth, which all others must match
	stride  int // bytes from one of its elements to the next
}

// open returns the elements of the slice or array at p.
func (l level) open(p unsafe.Pointer) (first unsafe.Pointer, n int) {
	if l.isSlice {
		header := (*sliceHeader)(p)
		return header.data, header.len
	}
	return p, l.size
}

// NewTensor copies a number of a fixed size, a bool or a string, or slices and arrays of them nested to any depth. All
// slices at one depth must have the same length.
func NewTensor(value any) (*Tensor, error) {
	if value == nil {
		return nil, invalid("unsupported type: the value is nil")
	}
	root := reflect.New(reflect.TypeOf(value))
	root.Elem().Set(reflect.ValueOf(value))
	var few [8]level
	levels, element := appendLevels(few[:0], root.Type().Elem(), root.UnsafePointer())
	dataType, ok := dataTypeOf(element)
	if !ok {
		return nil, invalid("unsupported type %v: elements must be strings, bools or numbers of a fixed size", element)
	}
	d, err := tensor.New(dataType.native(), each(levels, func(l level) int { return l.size })...)
	if err != nil {
		return nil, err
	}
	if dataType == String {
		_, err = flatten(tensor.MustData[string](d), root.UnsafePointer(), levels, 1)
	} else {
		_, err = flatten(d.Bytes(), root.UnsafePointer(), levels, d.DType().Size())
	}
	if err != nil {
		return nil, err
	}
	return WrapTensor(d), nil
}

// appendLevels follows the first elements of the value of type t at p, and also returns the innermost type. It stops
// past the largest rank, because a slice type can contain itself.
func appendLevels(levels []level, t reflect.Type, p unsafe.Pointer) ([]level, reflect.Type) {
	for ; (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && len(levels) <= tensor.MaxRank; t = t.Elem() {
		l := level{isSlice: t.Kind() == reflect.Slice, stride: int(t.Elem().Size())}
		if !l.isSlice {
			l.size = t.Len()
		}
		if p != nil {
			p, l.size = l.open(p)
		}
		if l.size == 0 {
			p = nil
		}
		levels = append(levels, l)
	}
	return levels, t
}

// flatten copies the nest at p, each of whose elements is width values of type T, and returns the rest of dst.
func flatten[T byte | string](dst []T, p unsafe.Pointer, levels []level, width int) (_ []T, err error) {
	n := 1
	if len(levels) > 0 {
		if p, n = levels[0].open(p); n != levels[0].size {
			return nil, invalid("mismatched slice lengths: %d and %d", n, levels[0].size)
		}
	}
	if len(levels) <= 1 {
		return dst[copy(dst, unsafe.Slice((*T)(p), n*width)):], nil
	}
	for i := 0; i < n && err == nil; i++ {
		dst, err = flatten(dst, unsafe.Add(p, i*levels[0].stride), levels[1:], width)
	}
	return dst, err
}

// Value returns a copy of the elements as a scalar, or as slices nested to the tensor's rank. See [TypeOf].
//
// Having no error to return, it panics with ResourceExhausted if the copy would pass the memory budget.
func (t *Tensor) Value() any {
	d := t.Native()
	if d.Rank() == 0 {
		return d.At(0)
	}
	nest := newSlice(TypeOf(t.dataType, nil), d.Len())
	switch {
	case t.opaque != nil:
		for i := range d.Len() {
			nest.Index(i).Set(reflect.ValueOf(d.At(i)))
		}
	case t.dataType == String:
		copy(unsafe.Slice((*string)(nest.UnsafePointer()), d.Len()), t.strings)
	default:
		copy(unsafe.Slice((*byte)(nest.UnsafePointer()), len(t.bytes)), t.bytes)
	}
	for axis := d.Rank() - 1; axis > 0; axis-- {
		count, err := tensor.Count(d.Dims()[:axis])
		if err != nil {
			panic(err)
		}
		nest = splitRows(nest, count, d.Dim(axis))
	}
	return nest.Interface()
}

// splitRows returns a slice of count rows of the given size, which share the elements of flat.
func splitRows(flat reflect.Value, count, size int) reflect.Value {
	rows := newSlice(flat.Type(), count)
	first, stride := flat.UnsafePointer(), size*int(flat.Type().Elem().Size())
	headers := unsafe.Slice((*sliceHeader)(rows.UnsafePointer()), count)
	for i := range headers {
		headers[i] = sliceHeader{unsafe.Add(first, i*stride), size, size}
	}
	return rows
}

func newSlice(element reflect.Type, n int) reflect.Value {
	if err := budget.Admit(n, int(element.Size())); err != nil {
		panic(err)
	}
	return reflect.MakeSlice(reflect.SliceOf(element), n, n)
}
