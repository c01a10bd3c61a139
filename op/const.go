package op

import (
	"reflect"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// Const adds a constant. The value is a *tensor.Dense, which the graph shares and so must not be changed afterwards; or
// a bool, number or string, or evenly nested slices or arrays of one, which are copied.
//
// The dtype follows the Go type, so 0.5 is float64 and float32(0.5) is float32. An int is int32, as the axes and shapes
// of ops are by default.
func Const(s *Scope, value any) graph.Tensor {
	t, err := toDense(value)
	if err != nil {
		s.failAt("Const", err)
		return graph.Tensor{}
	}
	return build(s, "Const", attr{"dtype", t.DType()}, attr{"value", t}).one()
}

func toDense(value any) (*tensor.Dense, error) {
	if t, ok := value.(*tensor.Dense); ok && t != nil {
		return t, nil
	}
	if value == nil {
		return nil, invalid("the value is nil")
	}
	v := reflect.ValueOf(value)
	var dims []int
	element := v.Type()
	for first := v; element.Kind() == reflect.Slice || element.Kind() == reflect.Array; element = element.Elem() {
		if len(dims) == tensor.MaxRank {
			return nil, invalid("the value is nested more than %d deep", tensor.MaxRank)
		}
		if dims = append(dims, 0); first.IsValid() && first.Len() > 0 {
			dims[len(dims)-1], first = first.Len(), first.Index(0)
		} else {
			first = reflect.Value{}
		}
	}
	t, flat, err := allocate(element, dims)
	if err != nil {
		return nil, err
	}
	if _, err := flatten(flat, v, dims); err != nil {
		return nil, err
	}
	return t, nil
}

// allocate returns a tensor for elements of a Go type, and its elements as a slice.
func allocate(element reflect.Type, dims []int) (*tensor.Dense, reflect.Value, error) {
	switch element {
	case reflect.TypeFor[tensor.F16]():
		return allocateOf[tensor.F16](dims)
	case reflect.TypeFor[tensor.BF16]():
		return allocateOf[tensor.BF16](dims)
	}
	byKind := [...]func([]int) (*tensor.Dense, reflect.Value, error){
		reflect.Bool: allocateOf[bool], reflect.String: allocateOf[string], reflect.Int: allocateOf[int32],
		reflect.Int8: allocateOf[int8], reflect.Int16: allocateOf[int16],
		reflect.Int32: allocateOf[int32], reflect.Int64: allocateOf[int64],
		reflect.Uint8: allocateOf[uint8], reflect.Uint16: allocateOf[uint16],
		reflect.Uint32: allocateOf[uint32], reflect.Uint64: allocateOf[uint64],
		reflect.Float32: allocateOf[float32], reflect.Float64: allocateOf[float64],
		reflect.Complex64: allocateOf[complex64], reflect.Complex128: allocateOf[complex128],
	}
	if kind := int(element.Kind()); kind < len(byKind) && byKind[kind] != nil {
		return byKind[kind](dims)
	}
	return nil, reflect.Value{}, invalid("a tensor cannot hold a Go %v", element)
}

func allocateOf[T tensor.Element](dims []int) (*tensor.Dense, reflect.Value, error) {
	t, err := tensor.New(tensor.DTypeOf[T](), dims...)
	if err != nil {
		return nil, reflect.Value{}, err
	}
	return t, reflect.ValueOf(tensor.MustData[T](t)), nil
}

// flatten copies the elements of v, which must have the given sizes, to the start of flat, and returns the rest of flat.
func flatten(flat, v reflect.Value, dims []int) (rest reflect.Value, err error) {
	element := flat.Type().Elem()
	switch {
	case len(dims) == 0:
		if v.Kind() == reflect.Int && element.OverflowInt(v.Int()) {
			return flat, invalid("%d does not fit in an int32; give an int64", v.Int())
		}
		flat.Index(0).Set(v.Convert(element))
		return flat.Slice(1, flat.Len()), nil
	case v.Len() != dims[0]:
		return flat, invalid("the slices are uneven: one has %d elements, and another %d", dims[0], v.Len())
	case v.Type().Elem() == element:
		return flat.Slice(reflect.Copy(flat, v), flat.Len()), nil
	}
	for i := 0; i < v.Len() && err == nil; i++ {
		flat, err = flatten(flat, v.Index(i), dims[1:])
	}
	return flat, err
}
