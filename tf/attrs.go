package tf

import (
	"slices"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// nativeAttr converts a value of [OpSpec.Attrs] to one of graph.OpSpec's.
func nativeAttr(value any) (any, error) {
	switch v := value.(type) {
	case string, []string, int64, []int64, float32, []float32, bool, []bool:
		return v, nil
	case DataType:
		return v.native(), nil
	case []DataType:
		return each(v, DataType.native), nil
	case Shape:
		return v.Native(), nil
	case []Shape:
		return each(v, Shape.Native), nil
	case Tensor:
		return nativeAttr(&v)
	case *Tensor:
		if d := v.Native(); d != nil {
			return d, nil
		}
	case []*Tensor:
		if list := each(v, (*Tensor).Native); !slices.Contains(list, nil) {
			return list, nil
		}
	default:
		return nil, invalid("the type %T is not valid for operation attributes", value)
	}
	return nil, invalid("a tensor is nil")
}

// Attr returns an attribute as one of the types of [OpSpec.Attrs]; an empty list is a nil slice. An attribute that
// names a function is Unimplemented.
func (op *Operation) Attr(name string) (any, error) {
	value, err := op.native.Attr(name)
	if err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case string, int64, float32, bool:
		return v, nil
	case []string:
		return copyList(v), nil
	case []int64:
		return copyList(v), nil
	case []float32:
		return copyList(v), nil
	case []bool:
		return copyList(v), nil
	case tensor.DType:
		return wrapDataType(v), nil
	case []tensor.DType:
		return each(v, wrapDataType), nil
	case tensor.Shape:
		return WrapShape(v), nil
	case []tensor.Shape:
		return each(v, WrapShape), nil
	case *tensor.Dense:
		return WrapTensor(v), nil
	case []*tensor.Dense:
		return each(v, WrapTensor), nil
	}
	return nil, status.Errorf(status.Unimplemented,
		"attribute %q of %q is a %T, which only the native operation can return", name, op.Name(), value)
}

func copyList[T any](list []T) []T { return append([]T(nil), list...) }
