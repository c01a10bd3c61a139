package opdef

import (
	"maps"
	"slices"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// maxNesting bounds how deep function values may lie within the attributes of other function values.
const maxNesting = 64

// Substitute returns attrs with every placeholder replaced by the value of that name, inside function values too.
// It does not change attrs, and returns it as it is when it has no placeholders.
func Substitute(attrs, values Attrs) (Attrs, error) {
	result, _, err := substituteAll(attrs, values, 0)
	return result, err
}

func substituteAll(attrs, values Attrs, depth int) (result Attrs, changed bool, err error) {
	if depth > maxNesting {
		return nil, false, status.Errorf(status.InvalidArgument, "function values are nested more than %d deep", maxNesting)
	}
	result = attrs
	for name, v := range attrs {
		w, err := substitute(v, values, depth)
		if err != nil {
			return nil, false, err
		}
		if w == v {
			continue
		}
		if !changed {
			result, changed = maps.Clone(attrs), true
		}
		result[name] = w
	}
	return result, changed, nil
}

func substitute(v *tfpb.AttrValue, values Attrs, depth int) (*tfpb.AttrValue, error) {
	switch x := v.GetValue().(type) {
	case *tfpb.AttrValue_Placeholder:
		if w := values[x.Placeholder]; w != nil {
			return w, nil
		}
		return nil, status.Errorf(status.InvalidArgument, "no value is given for the placeholder $%s", x.Placeholder)
	case *tfpb.AttrValue_Func:
		f, err := substituteFunc(x.Func, values, depth)
		if f == x.Func || err != nil {
			return v, err
		}
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_Func{Func: f}}, nil
	case *tfpb.AttrValue_List:
		funcs, err := mapSlice(x.List.GetFunc(), func(f *tfpb.NameAttrList) (*tfpb.NameAttrList, error) {
			return substituteFunc(f, values, depth)
		})
		if err != nil || slices.Equal(funcs, x.List.GetFunc()) {
			return v, err
		}
		return listValue(&tfpb.AttrValue_ListValue{Func: funcs}), nil
	}
	return v, nil
}

func substituteFunc(f *tfpb.NameAttrList, values Attrs, depth int) (*tfpb.NameAttrList, error) {
	attrs, changed, err := substituteAll(f.GetAttr(), values, depth+1)
	if !changed {
		return f, err
	}
	return &tfpb.NameAttrList{Name: f.Name, Attr: attrs}, nil
}
