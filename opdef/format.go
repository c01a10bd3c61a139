package opdef

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

const (
	shownElements = 12
	shownBytes    = 80
	shownNesting  = 4
)

// Format writes a value on one short line, for messages. Long strings, lists and tensors are cut short.
func Format(v *tfpb.AttrValue) string { return format(v, shownElements, 0) }

func format(v *tfpb.AttrValue, elements, depth int) string {
	formatFunc := func(f *tfpb.NameAttrList) string {
		if len(f.GetAttr()) == 0 || depth >= shownNesting {
			return f.GetName()
		}
		return f.Name + formatList(slices.Sorted(maps.Keys(f.Attr)), elements, func(name string) string {
			return name + "=" + format(f.Attr[name], elements, depth+1)
		})
	}
	list := v.GetList()
	switch Kind(v) {
	case "string":
		return formatBytes(v.GetS())
	case "shape":
		return formatShape(v.GetShape())
	case "tensor":
		return formatTensor(v.GetTensor())
	case "func":
		return formatFunc(v.GetFunc())
	case "placeholder":
		return "$" + v.GetPlaceholder()
	case "list(string)":
		return formatList(list.S, elements, formatBytes)
	case "list(int)":
		return formatList(list.I, elements, sprint)
	case "list(float)":
		return formatList(list.F, elements, sprint)
	case "list(bool)":
		return formatList(list.B, elements, sprint)
	case "list(type)":
		return formatList(convertList[tensor.DType](list.Type), elements, sprint)
	case "list(shape)":
		return formatList(list.Shape, elements, formatShape)
	case "list(tensor)":
		return formatList(list.Tensor, elements, formatTensor)
	case "list(func)":
		return formatList(list.Func, elements, formatFunc)
	}
	value, err := GoValue(v, "")
	if err != nil {
		return "[...]"
	}
	return fmt.Sprint(value)
}

func sprint[T any](v T) string { return fmt.Sprint(v) }

func formatList[T any](values []T, shown int, f func(T) string) string {
	parts := mapList(values[:min(len(values), shown)], f)
	if len(values) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(values)-shown))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func formatBytes(s []byte) string {
	if len(s) > shownBytes {
		return strconv.Quote(string(s[:shownBytes])) + "..."
	}
	return strconv.Quote(string(s))
}

func formatShape(p *tfpb.TensorShapeProto) string { return shapeOrUnknown(p).String() }

func formatTensor(p *tfpb.TensorProto) string {
	spec := tensor.Spec{DType: tensor.DType(p.GetDtype()), Shape: shapeOrUnknown(p.GetTensorShape())}
	if n := spec.Shape.Len(); n >= 0 && n <= shownElements {
		if t, err := tensor.FromProto(p); err == nil {
			return strings.Join(strings.Fields(t.String()), " ")
		}
	}
	return spec.String()
}
