package tensor

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/status"
)

// Dense is an array of elements of one dtype, in row-major order.
type Dense struct {
	// h also records who owns the elements: the caller, a run's arena, a variable or a device.
	h mem.Header
}

// small lets a header and its dimensions share one allocation.
type small struct {
	Dense
	dims [4]int
}

func newHeader(dtype DType, ptr unsafe.Pointer, n int, dims []int) *Dense {
	s := new(small)
	s.h = mem.Header{DType: int32(dtype), Ptr: ptr, Len: n, Dims: append(s.dims[:0], dims...)}
	return &s.Dense
}

// alignFrom is the size in bytes above which elements start on a cache line.
const alignFrom = 4 << 10

// New returns a tensor of zeros. It returns ResourceExhausted if that would pass the memory budget.
func New(dtype DType, dims ...int) (*Dense, error) {
	if !dtype.IsValid() {
		return nil, status.Errorf(status.InvalidArgument, "cannot make a tensor of dtype %v", dtype)
	}
	n, err := Count(dims)
	if err != nil {
		return nil, err
	}
	if err := budget.Admit(n, dtype.Size()); err != nil {
		return nil, status.Wrapf(err, "tensor %v%v", dtype, ShapeOf(dims...))
	}
	var ptr unsafe.Pointer
	switch dtype.Storage() {
	case String:
		ptr = start(make([]string, n))
	case Resource:
		ptr = start(make([]*Handle, n))
	case Variant:
		ptr = start(make([]Box, n))
	default:
		if size := n * dtype.Size(); size > alignFrom {
			ptr = start(mem.Bytes(size))
		} else {
			ptr = start(make([]uint64, (size+7)/8))
		}
	}
	return newHeader(dtype, ptr, n, dims), nil
}

func start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// FromSlice returns a tensor that shares data. With no dims, data must have one element and the tensor is a scalar.
func FromSlice[T Element](data []T, dims ...int) (*Dense, error) {
	n, err := Count(dims)
	if err != nil {
		return nil, err
	}
	if n != len(data) {
		return nil, status.Errorf(status.InvalidArgument, "shape %v holds %d elements, not %d", ShapeOf(dims...), n, len(data))
	}
	return newHeader(DTypeOf[T](), start(data), n, dims), nil
}

// FromBytes returns a tensor of a plain dtype from its little-endian elements. It shares data unless data is not
// aligned for the dtype.
func FromBytes(dtype DType, data []byte, dims ...int) (*Dense, error) {
	if !dtype.IsPlain() {
		return nil, status.Errorf(status.InvalidArgument, "a tensor of dtype %v cannot be made from raw bytes", dtype)
	}
	n, err := Count(dims)
	if err != nil {
		return nil, err
	}
	if size := dtype.Size(); len(data)/size != n || len(data)%size != 0 {
		return nil, status.Errorf(status.InvalidArgument, "%v%v holds %d elements of %d bytes, but there are %d bytes",
			dtype, ShapeOf(dims...), n, size, len(data))
	}
	t := newHeader(dtype, start(data), n, dims)
	switch {
	case dtype == Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }):
		// Go's bool operators assume 0 or 1.
		if t, err = t.Clone(); err == nil {
			for i, b := range data {
				t.Bytes()[i] = min(b, 1)
			}
		}
		return t, err
	case uintptr(t.h.Ptr)%uintptr(min(dtype.Size(), 8)) != 0:
		return t.Clone()
	}
	return t, nil
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](value T) *Dense {
	return newHeader(DTypeOf[T](), unsafe.Pointer(&value), 1, nil)
}

// Vector returns a tensor of rank 1 that shares values.
func Vector[T Element](values ...T) *Dense {
	return newHeader(DTypeOf[T](), start(values), len(values), []int{len(values)})
}

// Data returns t's elements without copying them. T must be the Go type of t's [DType.Storage].
func Data[T Element](t *Dense) ([]T, error) {
	if t == nil {
		return nil, status.Errorf(status.InvalidArgument, "the tensor is nil")
	}
	if want := DTypeOf[T](); t.DType().Storage() != want {
		return nil, status.Errorf(status.InvalidArgument, "the tensor holds %v, not %v", t.DType(), want)
	}
	return elements[T](t), nil
}

// MustData is [Data] for callers that know the dtype. It panics on another.
func MustData[T Element](t *Dense) []T {
	if t.DType().Storage() != DTypeOf[T]() {
		panic("tensor: MustData of " + DTypeOf[T]().String() + " on a tensor of " + t.DType().String())
	}
	return elements[T](t)
}

func elements[T any](t *Dense) []T { return unsafe.Slice((*T)(t.h.Ptr), t.h.Len) }

// DType returns the type of the elements.
func (t *Dense) DType() DType { return DType(t.h.DType) }

// Rank returns the number of dimensions.
func (t *Dense) Rank() int { return len(t.h.Dims) }

// Dims returns the sizes of the dimensions. The caller must not change them.
func (t *Dense) Dims() []int { return t.h.Dims[:len(t.h.Dims):len(t.h.Dims)] }

// Dim returns the size of axis i, counted from the end if i is negative. It panics if there is no such axis.
func (t *Dense) Dim(i int) int {
	if i < 0 {
		i += len(t.h.Dims)
	}
	return t.h.Dims[i]
}

// Shape returns a copy of the dimensions as a fully known [Shape].
func (t *Dense) Shape() Shape { return ShapeOf(t.h.Dims...) }

// Spec returns the dtype and shape.
func (t *Dense) Spec() Spec { return Spec{t.DType(), t.Shape()} }

// Len returns the number of elements.
func (t *Dense) Len() int { return t.h.Len }

// Bytes returns the memory of a tensor of a plain dtype without copying it, and nil for other dtypes.
func (t *Dense) Bytes() []byte {
	if !t.DType().IsPlain() {
		return nil
	}
	return unsafe.Slice((*byte)(t.h.Ptr), t.h.Len*t.DType().Size())
}

func (t *Dense) view(dtype DType, offset, n int, dims []int) *Dense {
	ptr := t.h.Ptr
	if n > 0 { // An empty view at the end would point outside the allocation.
		ptr = unsafe.Add(ptr, offset*t.DType().Size())
	}
	v := newHeader(dtype, ptr, n, dims)
	v.h.Buf = t.h.Buf
	return v
}

// Reshape returns a tensor that shares t's elements and has the given sizes. One of them may be -1, to be inferred.
func (t *Dense) Reshape(dims ...int) (*Dense, error) {
	v := t.view(t.DType(), 0, t.Len(), dims)
	if open := slices.Index(dims, -1); open >= 0 {
		v.h.Dims[open] = 1
		if rest, ok := product(v.h.Dims); ok && rest > 0 {
			v.h.Dims[open] = t.Len() / rest
		}
	}
	if n, err := Count(v.h.Dims); err != nil || n != t.Len() {
		return nil, status.Errorf(status.InvalidArgument, "cannot reshape %v to %v", t.Shape(), slices.Clone(dims))
	}
	return v, nil
}

// Slice returns rows lo to hi-1 of the first axis, sharing t's elements.
func (t *Dense) Slice(lo, hi int) (*Dense, error) {
	if t.Rank() == 0 || lo < 0 || hi < lo || hi > t.Dim(0) {
		return nil, status.Errorf(status.InvalidArgument, "rows [%d,%d) are not within shape %v", lo, hi, t.Shape())
	}
	row := t.Len() / max(t.Dim(0), 1)
	v := t.view(t.DType(), lo*row, (hi-lo)*row, t.h.Dims)
	v.h.Dims[0] = hi - lo
	return v, nil
}

// Bitcast returns a tensor that reads t's memory as another plain dtype of the same size. It is also the way from
// integers to a quantized dtype.
func (t *Dense) Bitcast(dtype DType) (*Dense, error) {
	if !dtype.IsPlain() || !t.DType().IsPlain() || dtype.Size() != t.DType().Size() {
		return nil, status.Errorf(status.InvalidArgument, "cannot read %v as %v: both must be plain and of one size",
			t.DType(), dtype)
	}
	return t.view(dtype, 0, t.Len(), t.h.Dims), nil
}

// Clone returns a copy of t that shares no elements with it.
func (t *Dense) Clone() (*Dense, error) {
	if t.DType().IsPlain() && t.Len()*t.DType().Size() > 1<<10 {
		if err := budget.Admit(t.Len(), t.DType().Size()); err != nil {
			return nil, status.Wrapf(err, "copying tensor %v", t.Spec())
		}
		// Unlike make, Clone does not zero the memory first. Blocks this large are aligned for any dtype.
		return newHeader(t.DType(), start(bytes.Clone(t.Bytes())), t.Len(), t.h.Dims), nil
	}
	c, err := New(t.DType(), t.h.Dims...)
	if err != nil {
		return nil, err
	}
	return c, c.CopyFrom(t)
}

// CopyFrom overwrites t's elements with those of src, which must have the same dtype and sizes.
func (t *Dense) CopyFrom(src *Dense) error {
	if t.DType() != src.DType() || !slices.Equal(t.h.Dims, src.h.Dims) {
		return status.Errorf(status.InvalidArgument, "cannot copy %v into %v", src.Spec(), t.Spec())
	}
	switch t.DType().Storage() {
	case String:
		copy(elements[string](t), elements[string](src))
	case Resource:
		copy(elements[*Handle](t), elements[*Handle](src))
	case Variant:
		copy(elements[Box](t), elements[Box](src))
	default:
		copy(t.Bytes(), src.Bytes())
	}
	return nil
}

// Equal reports whether t and u have the same dtype, sizes and elements. Numbers are compared by their bits, so a
// NaN equals itself.
func (t *Dense) Equal(u *Dense) bool {
	if t == nil || u == nil {
		return t == u
	}
	if t.DType() != u.DType() || !slices.Equal(t.h.Dims, u.h.Dims) {
		return false
	}
	switch t.DType().Storage() {
	case String:
		return slices.Equal(elements[string](t), elements[string](u))
	case Resource:
		return slices.EqualFunc(elements[*Handle](t), elements[*Handle](u), func(a, b *Handle) bool {
			return reflect.DeepEqual(a, b)
		})
	case Variant:
		return slices.EqualFunc(elements[Box](t), elements[Box](u), Box.equal)
	}
	return bytes.Equal(t.Bytes(), u.Bytes())
}
