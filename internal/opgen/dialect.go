package main

import (
	"slices"
	"strings"

	"github.com/weft/weft/proto/tfpb"
)

// A dialect is how one package spells its constructors.
type dialect struct {
	dir string // within the module
	// The Go types of an edge, an operation, and the attributes that are not of a basic type.
	edge, operation, dtype, shape, value string
	// optionType underlies each op's type of options. optionValue formats one from that type and an attribute's name.
	optionType, optionValue string
	omits                   func(*tfpb.OpDef) bool
	// renamed has the attributes, as "Op.attr", whose options go by another name.
	renamed map[string]string
}

// native is the dialect of package op.
func native() dialect {
	return dialect{
		dir:  "op",
		edge: "graph.Tensor", operation: "*graph.Operation",
		dtype: "tensor.DType", shape: "tensor.Shape", value: "*tensor.Dense",
		optionType: "attr", optionValue: "%s{%q, value}",
		omits: func(*tfpb.OpDef) bool { return false },
	}
}

// binding is the dialect of package tf/op, which TensorFlow's Go binding fixes.
func binding() dialect {
	return dialect{
		dir:  "tf/op",
		edge: "tf.Output", operation: "*tf.Operation",
		dtype: "tf.DataType", shape: "tf.Shape", value: "tf.Tensor",
		optionType: "func(optionalAttr)", optionValue: "set(%[2]q, value)",
		omits: func(def *tfpb.OpDef) bool {
			isRef := (*tfpb.OpDef_ArgDef).GetIsRef
			isFunc := func(attr *tfpb.OpDef_AttrDef) bool { return strings.Contains(attr.Type, "func") }
			return slices.ContainsFunc(slices.Concat(def.InputArg, def.OutputArg), isRef) || slices.ContainsFunc(def.Attr, isFunc)
		},
		renamed: map[string]string{"Squeeze.squeeze_dims": "axis"},
	}
}
