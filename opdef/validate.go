package opdef

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// FindAttr returns the declaration of the named attribute, or nil.
func FindAttr(def *tfpb.OpDef, name string) *tfpb.OpDef_AttrDef {
	for _, attr := range def.GetAttr() {
		if attr.GetName() == name {
			return attr
		}
	}
	return nil
}

// WithDefaults returns attrs together with the default of every attribute that it lacks. It does not change attrs, and
// returns it as it is when nothing is lacking.
func WithDefaults(def *tfpb.OpDef, attrs Attrs) Attrs {
	copied := false
	for _, attr := range def.GetAttr() {
		if attr.GetDefaultValue() == nil || attrs[attr.Name] != nil {
			continue
		}
		if !copied {
			all := make(Attrs, max(len(attrs), len(def.Attr)))
			maps.Copy(all, attrs)
			attrs, copied = all, true
		}
		attrs[attr.Name] = attr.DefaultValue
	}
	return attrs
}

// WithoutDefaults returns a copy of attrs that lacks the attributes that have their default value.
func WithoutDefaults(def *tfpb.OpDef, attrs Attrs) Attrs {
	attrs = maps.Clone(attrs)
	for _, attr := range def.GetAttr() {
		if attr.GetDefaultValue() != nil && Equal(attrs[attr.Name], attr.DefaultValue) {
			delete(attrs, attr.Name)
		}
	}
	return attrs
}

// Validate checks that attrs holds an allowed value for every attribute that def declares. As in TensorFlow, it accepts
// placeholders, and ignores attributes that def does not declare, so that graphs from newer producers load.
func Validate(def *tfpb.OpDef, attrs Attrs) error {
	for _, attr := range def.GetAttr() {
		v := attrs[attr.GetName()]
		if v == nil {
			return status.Errorf(status.InvalidArgument, "attribute %q (%s) is missing", attr.GetName(), attr.GetType())
		}
		if v.GetPlaceholder() != "" {
			continue
		}
		if err := ValidateAttr(attr, v); err != nil {
			return err
		}
	}
	return nil
}

// ValidateAttr checks a value against an attribute's kind, minimum and allowed values.
func ValidateAttr(attr *tfpb.OpDef_AttrDef, v *tfpb.AttrValue) error {
	if err := CheckKind(v, attr.GetType()); err != nil {
		return status.Wrapf(err, "attribute %q", attr.GetName())
	}
	if attr.HasMinimum {
		if attr.Type == "int" && v.GetI() < attr.Minimum {
			return status.Errorf(status.InvalidArgument,
				"attribute %q is %d, but must be at least %d", attr.Name, v.GetI(), attr.Minimum)
		}
		if _, n := listKind(v.GetList()); attr.Type != "int" && int64(n) < attr.Minimum {
			return status.Errorf(status.InvalidArgument,
				"attribute %q has length %d, but needs at least %d", attr.Name, n, attr.Minimum)
		}
	}
	if attr.AllowedValues != nil && !allowed(v, attr.AllowedValues.GetList()) {
		return status.Errorf(status.InvalidArgument,
			"attribute %q is %s, but must be among %s", attr.Name, Format(v), format(attr.AllowedValues, 64, 0))
	}
	return nil
}

func allowed(v *tfpb.AttrValue, set *tfpb.AttrValue_ListValue) bool {
	badType := func(t tfpb.DataType) bool { return !slices.Contains(set.GetType(), t) }
	badString := func(s []byte) bool {
		return !slices.ContainsFunc(set.GetS(), func(t []byte) bool { return bytes.Equal(s, t) })
	}
	switch x := v.GetValue().(type) {
	case *tfpb.AttrValue_Type:
		return !badType(x.Type)
	case *tfpb.AttrValue_S:
		return !badString(x.S)
	}
	list := v.GetList()
	return !slices.ContainsFunc(list.GetType(), badType) && !slices.ContainsFunc(list.GetS(), badString)
}

// Kind returns the kind of a value as signatures spell it: "string", "int", "float", "bool", "type", "shape", "tensor",
// "func", "list(int)" and so on, or "placeholder". An empty list, which suits every list attribute, is "list".
func Kind(v *tfpb.AttrValue) string {
	switch v.GetValue().(type) {
	case *tfpb.AttrValue_S:
		return "string"
	case *tfpb.AttrValue_I:
		return "int"
	case *tfpb.AttrValue_F:
		return "float"
	case *tfpb.AttrValue_B:
		return "bool"
	case *tfpb.AttrValue_Type:
		return "type"
	case *tfpb.AttrValue_Shape:
		return "shape"
	case *tfpb.AttrValue_Tensor:
		return "tensor"
	case *tfpb.AttrValue_Func:
		return "func"
	case *tfpb.AttrValue_Placeholder:
		return "placeholder"
	}
	kind, _ := listKind(v.GetList()) // the oldest producers wrote an empty list as no value at all
	return kind
}

func listKind(list *tfpb.AttrValue_ListValue) (kind string, length int) {
	kind = "list"
	for _, field := range [...]struct {
		kind   string
		length int
	}{
		{"list(string)", len(list.GetS())}, {"list(int)", len(list.GetI())}, {"list(float)", len(list.GetF())},
		{"list(bool)", len(list.GetB())}, {"list(type)", len(list.GetType())}, {"list(shape)", len(list.GetShape())},
		{"list(tensor)", len(list.GetTensor())}, {"list(func)", len(list.GetFunc())},
	} {
		if field.length == 0 {
			continue
		}
		if length > 0 {
			return "list(mixed)", length
		}
		kind, length = field.kind, field.length
	}
	return kind, length
}

// CheckKind checks that v is a value of the given [Kind], and that any types in it are valid and not references.
func CheckKind(v *tfpb.AttrValue, kind string) error {
	if have := Kind(v); have != kind && (have != "list" || !strings.HasPrefix(kind, "list(")) {
		return status.Errorf(status.InvalidArgument, "the value is %s (%s), but must be of kind %s", Format(v), have, kind)
	}
	types := v.GetList().GetType()
	if kind == "type" {
		types = []tfpb.DataType{v.GetType()}
	}
	for _, t := range types {
		if !validDataType(t) || tensor.DType(t).IsRef() {
			return status.Errorf(status.InvalidArgument, "%v is not an element type", t)
		}
	}
	return nil
}

func validDataType(t tfpb.DataType) bool {
	_, ok := tfpb.DataType_name[int32(t)]
	return ok && t != tfpb.DataType_DT_INVALID
}

// CheckDeprecation returns Unimplemented if the op was removed in or before the given producer version.
func CheckDeprecation(def *tfpb.OpDef, producer int) error {
	if d := def.GetDeprecation(); d != nil && producer >= int(d.Version) {
		return status.Errorf(status.Unimplemented,
			"op type %s was removed in GraphDef version %d, and this graph has version %d", def.Name, d.Version, producer)
	}
	return nil
}
