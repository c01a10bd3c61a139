package opdef

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// ValidateSignature checks that the signature of an op or a function is consistent: names are unique, kinds are known,
// defaults are allowed, and each argument takes its type and length from attributes of the right kind.
func ValidateSignature(def *tfpb.OpDef) error {
	if err := validateSignature(def); err != nil {
		return status.Errorf(status.InvalidArgument, "signature of %q: %w", def.GetName(), err)
	}
	return nil
}

func validateSignature(def *tfpb.OpDef) error {
	kinds := map[string]string{}
	for _, attr := range def.GetAttr() {
		if _, taken := kinds[attr.GetName()]; taken || attr.GetName() == "" {
			return fmt.Errorf("attribute name %q is empty or repeated", attr.GetName())
		}
		kinds[attr.Name] = attr.Type
		if err := validateAttrDef(attr); err != nil {
			return fmt.Errorf("attribute %q: %w", attr.Name, err)
		}
	}
	for _, args := range [][]*tfpb.OpDef_ArgDef{def.GetInputArg(), def.GetOutputArg()} {
		names := map[string]bool{}
		for _, arg := range args {
			if names[arg.GetName()] || arg.GetName() == "" {
				return fmt.Errorf("argument name %q is empty or repeated", arg.GetName())
			}
			names[arg.Name] = true
			if err := validateArgDef(arg, kinds); err != nil {
				return fmt.Errorf("argument %q: %w", arg.Name, err)
			}
		}
	}
	return nil
}

// elementKind returns "int" for both "int" and "list(int)".
func elementKind(kind string) (element string, isList bool) {
	if inner, ok := strings.CutPrefix(kind, "list("); ok && strings.HasSuffix(inner, ")") {
		return inner[:len(inner)-1], true
	}
	return kind, false
}

func validateAttrDef(attr *tfpb.OpDef_AttrDef) error {
	element, isList := elementKind(attr.Type)
	switch element {
	case "string", "int", "float", "bool", "type", "shape", "tensor", "func":
	default:
		return fmt.Errorf("unknown kind %q", attr.Type)
	}
	if attr.HasMinimum && attr.Type != "int" && (!isList || attr.Minimum < 0) {
		return errors.New("only an int, or the length of a list, can have a minimum")
	}
	if attr.AllowedValues != nil {
		if err := CheckKind(attr.AllowedValues, "list("+element+")"); err != nil {
			return fmt.Errorf("allowed values: %w", err)
		}
	}
	if attr.DefaultValue != nil {
		if err := ValidateAttr(attr, attr.DefaultValue); err != nil {
			return fmt.Errorf("default: %w", err)
		}
	}
	return nil
}

func validateArgDef(arg *tfpb.OpDef_ArgDef, kinds map[string]string) error {
	sources := 0
	for _, set := range []bool{arg.Type != tfpb.DataType_DT_INVALID, arg.TypeAttr != "", arg.TypeListAttr != ""} {
		if set {
			sources++
		}
	}
	if sources != 1 || arg.NumberAttr != "" && arg.TypeListAttr != "" {
		return errors.New("it needs exactly one of a type, a type attribute and a type list attribute")
	}
	for _, use := range [][2]string{{arg.TypeAttr, "type"}, {arg.TypeListAttr, "list(type)"}, {arg.NumberAttr, "int"}} {
		if name, kind := use[0], use[1]; name != "" && kinds[name] != kind {
			return fmt.Errorf("it needs an attribute %q of kind %s", name, kind)
		}
	}
	return nil
}

// validOpName reports whether name is CamelCase, perhaps with underscores, or is several such joined by '>'.
func validOpName(name string) bool {
	for part := range strings.SplitSeq(strings.TrimLeft(name, "_"), ">") {
		if part == "" || part[0] < 'A' || part[0] > 'Z' || strings.ContainsFunc(part, notWordRune) {
			return false
		}
	}
	return true
}

func notWordRune(r rune) bool {
	return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}
