package opdef

import (
	"slices"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Placeholder is a value that stands for the attribute of that name of the function around the operation.
type Placeholder string

// Value converts a Go value to an attribute's. It takes, alone or in a slice:
//
//	string, []byte                          string
//	int, int32, int64                       int
//	float32, float64                        float
//	bool                                    bool
//	tensor.DType                            type
//	tensor.Shape, *tfpb.TensorShapeProto    shape
//	*tensor.Dense, *tfpb.TensorProto        tensor
//	*tfpb.NameAttrList                      func
//
// It also takes a [Placeholder], and an *tfpb.AttrValue, which it returns as it is. The result shares the memory of
// messages and tensors, which must not be changed afterwards.
func Value(value any) (*tfpb.AttrValue, error) {
	v := new(tfpb.AttrValue)
	switch x := value.(type) {
	case *tfpb.AttrValue:
		if x == nil {
			return nil, status.Errorf(status.InvalidArgument, "the value is nil")
		}
		return x, nil
	case Placeholder:
		v.Value = &tfpb.AttrValue_Placeholder{Placeholder: string(x)}
	case string:
		v.Value = &tfpb.AttrValue_S{S: []byte(x)}
	case []byte:
		v.Value = &tfpb.AttrValue_S{S: slices.Clone(x)}
	case int:
		v.Value = &tfpb.AttrValue_I{I: int64(x)}
	case int32:
		v.Value = &tfpb.AttrValue_I{I: int64(x)}
	case int64:
		v.Value = &tfpb.AttrValue_I{I: x}
	case float32:
		v.Value = &tfpb.AttrValue_F{F: x}
	case float64:
		v.Value = &tfpb.AttrValue_F{F: float32(x)}
	case bool:
		v.Value = &tfpb.AttrValue_B{B: x}
	case tensor.DType:
		v.Value = &tfpb.AttrValue_Type{Type: tfpb.DataType(x)}
	case tensor.Shape:
		v.Value = &tfpb.AttrValue_Shape{Shape: x.Proto()}
	case *tfpb.TensorShapeProto:
		v.Value = &tfpb.AttrValue_Shape{Shape: x}
	case *tensor.Dense:
		p, err := tensorProto(x)
		if err != nil {
			return nil, err
		}
		v.Value = &tfpb.AttrValue_Tensor{Tensor: p}
	case *tfpb.TensorProto:
		v.Value = &tfpb.AttrValue_Tensor{Tensor: x}
	case *tfpb.NameAttrList:
		v.Value = &tfpb.AttrValue_Func{Func: x}
	default:
		return sliceValue(value)
	}
	return v, nil
}

func sliceValue(value any) (_ *tfpb.AttrValue, err error) {
	list := new(tfpb.AttrValue_ListValue)
	switch x := value.(type) {
	case []string:
		list.S = mapList(x, func(s string) []byte { return []byte(s) })
	case [][]byte:
		list.S = mapList(x, slices.Clone)
	case []int:
		list.I = convertList[int64](x)
	case []int32:
		list.I = convertList[int64](x)
	case []int64:
		list.I = slices.Clone(x)
	case []float32:
		list.F = slices.Clone(x)
	case []float64:
		list.F = convertList[float32](x)
	case []bool:
		list.B = slices.Clone(x)
	case []tensor.DType:
		list.Type = convertList[tfpb.DataType](x)
	case []tensor.Shape:
		list.Shape = mapList(x, tensor.Shape.Proto)
	case []*tfpb.TensorShapeProto:
		list.Shape = slices.Clone(x)
	case []*tensor.Dense:
		list.Tensor, err = mapSlice(x, tensorProto)
	case []*tfpb.TensorProto:
		list.Tensor = slices.Clone(x)
	case []*tfpb.NameAttrList:
		list.Func = slices.Clone(x)
	default:
		err = status.Errorf(status.InvalidArgument, "an attribute cannot hold a Go %T", value)
	}
	if err != nil {
		return nil, err
	}
	return listValue(list), nil
}

// tensorProto writes a tensor as TensorFlow does in an attribute: packed only if it has several elements.
func tensorProto(t *tensor.Dense) (*tfpb.TensorProto, error) {
	switch {
	case t == nil:
		return nil, status.Errorf(status.InvalidArgument, "the tensor is nil")
	case t.Len() <= 1:
		return t.ListProto(), nil
	}
	return t.Proto(), nil
}

// Values converts each Go value of a map with [Value].
func Values(values map[string]any) (Attrs, error) {
	attrs := make(Attrs, len(values))
	for name, value := range values {
		v, err := Value(value)
		if err != nil {
			return nil, status.Wrapf(err, "attribute %q", name)
		}
		attrs[name] = v
	}
	return attrs, nil
}

// GoValue converts an attribute's value to a string, int64, float32, bool, tensor.DType, tensor.Shape, *tensor.Dense,
// *tfpb.NameAttrList or [Placeholder], or a slice of one of them. An empty list does not say what it is a list of: it
// takes its type from kind, such as "list(int)", and is a nil []any if kind is empty.
func GoValue(v *tfpb.AttrValue, kind string) (any, error) {
	if have := Kind(v); have != "list" {
		kind = have
	}
	list := v.GetList()
	switch kind {
	case "string":
		return string(v.GetS()), nil
	case "int":
		return v.GetI(), nil
	case "float":
		return v.GetF(), nil
	case "bool":
		return v.GetB(), nil
	case "type":
		return tensor.DType(v.GetType()), nil
	case "shape":
		return tensor.ShapeFromProto(v.GetShape())
	case "tensor":
		return tensor.FromProto(v.GetTensor())
	case "func":
		return v.GetFunc(), nil
	case "placeholder":
		return Placeholder(v.GetPlaceholder()), nil
	case "list(string)":
		return mapList(list.GetS(), func(s []byte) string { return string(s) }), nil
	case "list(int)":
		return slices.Clone(list.GetI()), nil
	case "list(float)":
		return slices.Clone(list.GetF()), nil
	case "list(bool)":
		return slices.Clone(list.GetB()), nil
	case "list(type)":
		return convertList[tensor.DType](list.GetType()), nil
	case "list(shape)":
		return mapSlice(list.GetShape(), tensor.ShapeFromProto)
	case "list(tensor)":
		return mapSlice(list.GetTensor(), tensor.FromProto)
	case "list(func)":
		return slices.Clone(list.GetFunc()), nil
	case "":
		return []any(nil), nil
	}
	return nil, status.Errorf(status.InvalidArgument, "no Go value stands for a %s", kind)
}

func listValue(list *tfpb.AttrValue_ListValue) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: list}}
}

type number interface {
	~int | ~int32 | ~int64 | ~float32 | ~float64
}

func convertList[V, T number](values []T) []V { return mapList(values, func(v T) V { return V(v) }) }

// mapSlice is mapList for a function that can fail.
func mapSlice[T, V any](values []T, f func(T) (V, error)) ([]V, error) {
	var mapped []V
	for _, v := range values {
		m, err := f(v)
		if err != nil {
			return nil, err
		}
		mapped = append(mapped, m)
	}
	return mapped, nil
}
