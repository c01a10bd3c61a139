// Package catalog describes the ops that Weft knows: their signatures, kernels and gradients.
package catalog

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// An Op describes one op.
type Op struct {
	Name     string  `json:"name"`
	Inputs   []Field `json:"inputs"`
	Outputs  []Field `json:"outputs"`
	Attrs    []Field `json:"attrs"`
	Stateful bool    `json:"stateful"`
	// Deprecated says what replaces the op.
	Deprecated string `json:"deprecated,omitempty"`
	Kernel     bool   `json:"kernel"`
	// DTypes lists, for each type attribute that is limited, the dtypes that have a kernel.
	DTypes   []Constraint `json:"dtypes"`
	Gradient bool         `json:"gradient"`
}

// A Field is an input, output or attribute.
type Field struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Default string `json:"default,omitempty"`
	Allowed string `json:"allowed,omitempty"`
}

// A Constraint is the dtypes that one attribute may have.
type Constraint struct {
	Attr   string   `json:"attr"`
	DTypes []string `json:"dtypes"`
}

// All describes every op, sorted by name.
func All() []*Op {
	kernels := map[string][]*tfpb.KernelDef{}
	for _, k := range session.Kernels().GetKernel() {
		kernels[k.GetOp()] = append(kernels[k.GetOp()], k)
	}
	var ops []*Op
	for _, name := range slices.Sorted(slices.Values(opdef.Names())) {
		ops = append(ops, describe(opdef.Lookup(name), kernels[name]))
	}
	return ops
}

func describe(def *tfpb.OpDef, kernels []*tfpb.KernelDef) *Op {
	o := &Op{
		Name: def.GetName(), Inputs: arguments(def.GetInputArg()), Outputs: arguments(def.GetOutputArg()),
		Attrs: []Field{}, DTypes: []Constraint{},
		Stateful: def.GetIsStateful(), Deprecated: def.GetDeprecation().GetExplanation(),
		Kernel: len(kernels) > 0, Gradient: grad.Has(def.GetName()),
	}
	for _, attr := range def.GetAttr() {
		f := Field{Name: attr.GetName(), Type: attr.GetType()}
		if attr.GetDefaultValue() != nil {
			f.Default = opdef.Format(attr.GetDefaultValue())
		}
		if allowed := attr.GetAllowedValues().GetList(); len(allowed.GetType()) > 0 {
			f.Allowed = Abbreviate(dtypeNames(allowed.GetType()))
		} else if allowed != nil {
			f.Allowed = fmt.Sprintf("%q", allowed.GetS())
		} else if attr.GetHasMinimum() {
			f.Allowed = fmt.Sprintf("at least %d", attr.GetMinimum())
		}
		o.Attrs = append(o.Attrs, f)
		if dtypes := runnable(attr, kernels); len(dtypes) > 0 {
			o.DTypes = append(o.DTypes, Constraint{attr.GetName(), dtypeNames(dtypes)})
		}
	}
	return o
}

// runnable returns the dtypes of an attribute that its signature and some kernel both allow, or nil for any.
func runnable(attr *tfpb.OpDef_AttrDef, kernels []*tfpb.KernelDef) []tfpb.DataType {
	declared := attr.GetAllowedValues().GetList().GetType()
	var dtypes []tfpb.DataType
	for _, k := range kernels {
		i := slices.IndexFunc(k.GetConstraint(), func(c *tfpb.KernelDef_AttrConstraint) bool {
			return c.GetName() == attr.GetName()
		})
		if i < 0 {
			return declared
		}
		for _, d := range k.GetConstraint()[i].GetAllowedValues().GetList().GetType() {
			if len(declared) == 0 || slices.Contains(declared, d) {
				dtypes = append(dtypes, d)
			}
		}
	}
	return dtypes
}

func dtypeNames(dtypes []tfpb.DataType) []string {
	var names []string
	for _, d := range slices.Compact(slices.Sorted(slices.Values(dtypes))) {
		names = append(names, tensor.DType(d).String())
	}
	return names
}

func arguments(args []*tfpb.OpDef_ArgDef) []Field {
	fields := []Field{}
	for _, arg := range args {
		kind := arg.GetTypeAttr() + arg.GetTypeListAttr()
		if kind == "" {
			kind = tensor.DType(arg.GetType()).String()
		}
		if arg.GetIsRef() {
			kind = "ref " + kind
		}
		if arg.GetNumberAttr() != "" {
			kind = arg.GetNumberAttr() + " × " + kind
		}
		fields = append(fields, Field{Name: arg.GetName(), Type: kind})
	}
	return fields
}

// A family is a word for several dtypes.
type family struct{ name, members string }

// families lists the families, each before those that it contains.
func families() []family {
	return []family{
		{"floats", "float16 bfloat16 float32 float64"},
		{"complex", "complex64 complex128"},
		{"integers", "int8 int16 int32 int64 uint8 uint16 uint32 uint64"},
		{"signed", "int8 int16 int32 int64"},
		{"unsigned", "uint8 uint16 uint32 uint64"},
		{"index", "int32 int64"},
		{"quantized", "qint8 quint8 qint16 quint16 qint32"},
	}
}

// Abbreviate lists dtypes, with one word for each whole family.
func Abbreviate(dtypes []string) string {
	var words []string
	rest := slices.Clone(dtypes)
	for _, f := range families() {
		members := strings.Fields(f.members)
		if !slices.ContainsFunc(members, func(d string) bool { return !slices.Contains(rest, d) }) {
			words = append(words, f.name)
			rest = slices.DeleteFunc(rest, func(d string) bool { return slices.Contains(members, d) })
		}
	}
	return strings.Join(append(words, rest...), " ")
}

// Summary returns the dtypes that have a kernel, on one line.
func (o *Op) Summary() string {
	var parts []string
	for _, c := range o.DTypes {
		parts = append(parts, c.Attr+": "+Abbreviate(c.DTypes))
	}
	return strings.TrimPrefix(strings.Join(parts, "; "), "T: ")
}

// WriteMarkdown writes the manual's page on the ops that have a kernel.
func WriteMarkdown(w io.Writer, ops []*Op) error {
	var rows strings.Builder
	kernels, gradients := 0, 0
	for _, o := range ops {
		if !o.Kernel {
			continue
		}
		kernels++
		mark := ""
		if o.Gradient {
			mark, gradients = "yes", gradients+1
		}
		fmt.Fprintf(&rows, "| %s | %s | %s |\n", o.Name, o.Summary(), mark)
	}
	var legend strings.Builder
	for _, f := range families() {
		fmt.Fprintf(&legend, "| %s | %s |\n", f.name, f.members)
	}
	_, err := fmt.Fprintf(w, `<!-- Generated by "go generate ./cmd/weft". DO NOT EDIT. -->

# Ops

Weft knows the signatures of %d ops, and has kernels for the %d below, of which %d have a gradient or are known
to need none. The others import and export, and a run that needs one fails before it starts.
%s shows an op's signature, and %s lists the ops without a kernel.

Dtypes are those of the attribute T unless another is named. A type attribute that is not listed takes any dtype.

| word | dtypes |
| --- | --- |
%s
| op | dtypes | gradient |
| --- | --- | --- |
%s`, len(ops), kernels, gradients, "`weft ops NAME`", "`weft ops --missing`", &legend, &rows)
	return err
}
