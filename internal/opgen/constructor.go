package main

import (
	"cmp"
	"fmt"
	"go/token"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

type generator struct {
	dialect
	taken map[string]bool // exported names
}

// claim returns an exported name, with a suffix in the few cases where an op or an earlier option has it.
func (g *generator) claim(name string) string {
	for g.taken[name] {
		name += "Option"
	}
	g.taken[name] = true
	return name
}

// constructorName leaves the plain names of control flow to the builders that take closures.
func constructorName(op string) string {
	if slices.Contains([]string{"If", "Case", "While", "For"}, op) {
		return op + "Op"
	}
	return op
}

// splitAttrs leaves out the attributes that follow from the inputs.
func splitAttrs(def *tfpb.OpDef) (required, optional []*tfpb.OpDef_AttrDef) {
	for _, attr := range def.Attr {
		inferred := slices.ContainsFunc(def.InputArg, func(arg *tfpb.OpDef_ArgDef) bool {
			return attr.Name == arg.TypeAttr || attr.Name == arg.TypeListAttr || attr.Name == arg.NumberAttr
		})
		switch {
		case inferred:
		case attr.DefaultValue == nil:
			required = append(required, attr)
		default:
			optional = append(optional, attr)
		}
	}
	return required, optional
}

func (g *generator) writeOp(w io.Writer, def *tfpb.OpDef) {
	name := constructorName(def.Name)
	required, optional := splitAttrs(def)
	locals := locals{
		"s": true, "r": true, "optional": true, "attr": true, "build": true, "graph": true, "tensor": true, "tf": true,
	}
	params := []string{"s *Scope"}
	call, args := "build", []string{"s", fmt.Sprintf("%q", def.Name)}
	var optionType string
	if len(optional) > 0 {
		optionType = g.claim(name + "Attr")
		call, args = "buildWith", append(args, "optional")
	}
	for _, arg := range def.InputArg {
		local := locals.claim(arg.Name)
		params, args = append(params, local+" "+g.argType(arg)), append(args, local)
	}
	for _, attr := range required {
		local := locals.claim(attr.Name)
		params, args = append(params, local+" "+g.goType(attr.Type)), append(args, fmt.Sprintf("attr{%q, %s}", attr.Name, local))
	}
	if optionType != "" {
		params = append(params, "optional ..."+optionType)
	}
	var results, values []string
	for _, arg := range def.OutputArg {
		results = append(results, locals.claim(arg.Name)+" "+g.argType(arg))
		if opdef.IsList(arg) {
			values = append(values, "r.list()")
		} else {
			values = append(values, "r.one()")
		}
	}
	built := call + "(" + strings.Join(args, ", ") + ")"
	body := "r := " + built + "\nreturn " + strings.Join(values, ", ")
	switch len(results) {
	case 0:
		results, body = []string{g.operation}, "return "+built+".op"
	case 1:
		body = "return " + built + strings.TrimPrefix(values[0], "r")
	}
	writeDoc(w, name, def, required)
	fmt.Fprintf(w, "func %s(%s) (%s) {\n%s\n}\n", name, strings.Join(params, ", "), strings.Join(results, ", "), body)
	if optionType != "" {
		fmt.Fprintf(w, "\n// %s is an optional attribute of [%s].\ntype %[1]s %[3]s\n", optionType, name, g.optionType)
	}
	for _, attr := range optional {
		option := g.claim(name + camel(cmp.Or(g.renamed[def.Name+"."+attr.Name], attr.Name)))
		fmt.Fprintf(w, "\n// %s sets %s, which is %s by default.\n", option, attr.Name, opdef.Format(attr.DefaultValue))
		if limits := constraint(attr); limits != "" {
			fmt.Fprintf(w, "// It is %s.\n", limits)
		}
		value := fmt.Sprintf(g.optionValue, optionType, attr.Name)
		fmt.Fprintf(w, "func %s(value %s) %s {\nreturn %s\n}\n", option, g.goType(attr.Type), optionType, value)
	}
}

// writeDoc states the signature, which is all that the table knows of an op.
func writeDoc(w io.Writer, name string, def *tfpb.OpDef, required []*tfpb.OpDef_AttrDef) {
	fmt.Fprintf(w, "\n// %s adds an operation of type %s.\n//\n//\t(%s) → (%s)\n",
		name, def.Name, describeArgs(def.InputArg), describeArgs(def.OutputArg))
	for _, attr := range def.Attr {
		if limits := constraint(attr); limits != "" && (attr.Type == "type" || slices.Contains(required, attr)) {
			fmt.Fprintf(w, "//\t%s is %s\n", attr.Name, limits)
		}
	}
	if def.Deprecation != nil {
		fmt.Fprintf(w, "//\n// Deprecated: only graphs older than version %d may use it.\n", def.Deprecation.Version)
	}
}

func describeArgs(args []*tfpb.OpDef_ArgDef) string {
	var parts []string
	for _, arg := range args {
		kind := arg.TypeAttr + arg.TypeListAttr
		if kind == "" {
			kind = tensor.DType(arg.Type).String()
		}
		if arg.IsRef {
			kind = "ref " + kind
		}
		if arg.NumberAttr != "" {
			kind = arg.NumberAttr + " × " + kind
		}
		parts = append(parts, arg.Name+": "+kind)
	}
	return strings.Join(parts, ", ")
}

func constraint(attr *tfpb.OpDef_AttrDef) string {
	var allowed []string
	for _, t := range attr.GetAllowedValues().GetList().GetType() {
		allowed = append(allowed, tensor.DType(t).String())
	}
	for _, s := range attr.GetAllowedValues().GetList().GetS() {
		allowed = append(allowed, fmt.Sprintf("%q", s))
	}
	switch {
	case len(allowed) > 0:
		return "among " + strings.Join(allowed, ", ")
	case attr.HasMinimum && attr.Type == "int":
		return fmt.Sprintf("at least %d", attr.Minimum)
	case attr.Minimum > 0:
		return fmt.Sprintf("of length %d or more", attr.Minimum)
	}
	return ""
}

func (d dialect) argType(arg *tfpb.OpDef_ArgDef) string {
	if opdef.IsList(arg) {
		return "[]" + d.edge
	}
	return d.edge
}

func (d dialect) goType(kind string) string {
	if element, ok := strings.CutPrefix(kind, "list("); ok {
		return "[]" + d.goType(strings.TrimSuffix(element, ")"))
	}
	return map[string]string{
		"string": "string", "int": "int64", "float": "float32", "bool": "bool", "type": d.dtype,
		"shape": d.shape, "tensor": d.value, "func": "*tfpb.NameAttrList",
	}[kind]
}

// camel turns transpose_a into TransposeA.
func camel(name string) string {
	var words []string
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' }) {
		words = append(words, strings.ToUpper(word[:1])+word[1:])
	}
	return strings.Join(words, "")
}

// locals is the names in use within one constructor.
type locals map[string]bool

func (taken locals) claim(name string) string {
	name = camel(name)
	name = strings.ToLower(name[:1]) + name[1:]
	for taken[name] || token.IsKeyword(name) {
		name += "_"
	}
	taken[name] = true
	return name
}
