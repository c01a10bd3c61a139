package opdef

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// Spec describes a signature in the notation of TensorFlow's op registrations.
type Spec struct {
	Name string
	// Inputs and Outputs read "name: float", "name: T", "name: N * T", "name: Tlist" or "name: Ref(T)".
	Inputs, Outputs []string
	// Attrs read "name: kind", then perhaps ">= minimum", then perhaps "= default". A kind is string, int, float, bool,
	// type, shape, tensor or func; a set, as in {float, int32} or {'SAME', 'VALID'}; or list(kind). Defaults are in
	// protobuf's text format: 1, true, 'SAME', DT_FLOAT, [1, 1].
	Attrs []string
	// Stateful marks an op whose results depend on more than its inputs, or that has effects.
	Stateful bool
}

// OpDef parses and validates the signature.
func (s Spec) OpDef() (*tfpb.OpDef, error) {
	def := &tfpb.OpDef{Name: s.Name, IsStateful: s.Stateful}
	for _, text := range s.Attrs {
		attr, err := parseAttr(text)
		if err != nil {
			return nil, status.Errorf(status.InvalidArgument, "signature of %q: attribute %q: %w", s.Name, text, err)
		}
		def.Attr = append(def.Attr, attr)
	}
	for i, text := range append(append([]string(nil), s.Inputs...), s.Outputs...) {
		arg, err := parseArg(def, text)
		if err != nil {
			return nil, status.Errorf(status.InvalidArgument, "signature of %q: argument %q: %w", s.Name, text, err)
		}
		if i < len(s.Inputs) {
			def.InputArg = append(def.InputArg, arg)
		} else {
			def.OutputArg = append(def.OutputArg, arg)
		}
		def.IsStateful = def.IsStateful || arg.Type == tfpb.DataType_DT_RESOURCE
	}
	if err := ValidateSignature(def); err != nil {
		return nil, err
	}
	return def, nil
}

var (
	attrSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(\w+)\s*:\s*((?:[^>={]|\{[^}]*\})+?)\s*(?:>=\s*(-?\d+)\s*)?(?:=\s*(.+?)\s*)?$`)
	})
	argSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(\w+)\s*:\s*(Ref\(\s*)?(?:(\w+)\s*\*\s*)?(\w+)\s*(\))?\s*$`)
	})
)

func parseAttr(text string) (*tfpb.OpDef_AttrDef, error) {
	m := attrSyntax().FindStringSubmatch(text)
	if m == nil {
		return nil, errors.New(`want "name: kind [>= minimum] [= default]"`)
	}
	attr := &tfpb.OpDef_AttrDef{Name: m[1], HasMinimum: m[3] != ""}
	element, isList := elementKind(m[2])
	var err error
	if strings.HasPrefix(element, "{") {
		if attr.AllowedValues, element, err = parseSet(element); err != nil {
			return nil, err
		}
	}
	attr.Type = element
	if isList {
		attr.Type = "list(" + element + ")"
	}
	if attr.HasMinimum {
		if attr.Minimum, err = strconv.ParseInt(m[3], 10, 64); err != nil {
			return nil, err
		}
	}
	if m[4] != "" {
		attr.DefaultValue, err = parseValue(element, isList, m[4])
	}
	return attr, err
}

func parseSet(text string) (set *tfpb.AttrValue, kind string, err error) {
	text = strings.Trim(text, "{} ")
	if strings.ContainsAny(text, `'"`) {
		set, err = parseValue("string", true, "["+text+"]")
		return set, "string", err
	}
	list := new(tfpb.AttrValue_ListValue)
	for name := range strings.SplitSeq(text, ",") {
		t, err := parseDataType(strings.TrimSpace(name))
		if err != nil {
			return nil, "", err
		}
		list.Type = append(list.Type, t)
	}
	return listValue(list), "type", nil
}

func parseValue(kind string, isList bool, text string) (*tfpb.AttrValue, error) {
	field := kind
	switch kind {
	case "string", "int", "float", "bool":
		field = kind[:1]
	}
	text = field + ": " + text
	if isList {
		text = "list {" + text + "}"
	}
	v := new(tfpb.AttrValue)
	return v, prototext.Unmarshal([]byte(text), v)
}

func parseDataType(name string) (tfpb.DataType, error) {
	switch name {
	case "float16":
		name = "half"
	case "float32":
		name = "float"
	case "float64":
		name = "double"
	}
	if t := tfpb.DataType_value["DT_"+strings.ToUpper(name)]; t != 0 {
		return tfpb.DataType(t), nil
	}
	return 0, fmt.Errorf("unknown type %q", name)
}

func parseArg(def *tfpb.OpDef, text string) (*tfpb.OpDef_ArgDef, error) {
	m := argSyntax().FindStringSubmatch(text)
	if m == nil || (m[2] == "") != (m[5] == "") {
		return nil, errors.New(`want "name: type", "name: N * type" or "name: Ref(type)"`)
	}
	arg := &tfpb.OpDef_ArgDef{Name: m[1], IsRef: m[2] != "", NumberAttr: m[3]}
	length := FindAttr(def, arg.NumberAttr)
	var err error
	switch attr := FindAttr(def, m[4]); {
	case attr == nil:
		arg.Type, err = parseDataType(m[4])
	case attr.Type == "list(type)":
		arg.TypeListAttr, length = attr.Name, attr
	default:
		arg.TypeAttr = attr.Name
	}
	if length != nil && !length.HasMinimum { // a list argument is not empty unless its attribute says that it may be
		length.HasMinimum, length.Minimum = true, 1
	}
	return arg, err
}
