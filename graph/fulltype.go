package graph

import (
	"slices"
	"strings"

	"github.com/weft/weft/proto/tfpb"
)

// fullType returns the product of the full types that n's signature gives its outputs, with attributes in place of the
// type variables. It is nil for the many signatures that give none.
func fullType(n *Node) *tfpb.FullTypeDef {
	outputs := n.Def.GetOutputArg()
	typed := func(arg *tfpb.OpDef_ArgDef) bool { return arg.GetExperimentalFullType() != nil }
	if !slices.ContainsFunc(outputs, typed) || n.Op.graph.library.Function(n.Type) != nil {
		return nil
	}
	product := &tfpb.FullTypeDef{TypeId: tfpb.FullTypeId_TFT_PRODUCT}
	for _, arg := range outputs {
		product.Args = append(product.Args, specialize(arg.GetExperimentalFullType(), func(name string) []tfpb.DataType {
			if v := n.Attrs[name]; v.GetList() != nil {
				return v.GetList().GetType()
			}
			return []tfpb.DataType{n.Attrs[name].GetType()}
		}))
	}
	return product
}

// specialize copies t, replacing each variable with its one type and expanding each TFT_FOR_EACH(constructor, template,
// variable) over the variable's types.
func specialize(t *tfpb.FullTypeDef, types func(variable string) []tfpb.DataType) *tfpb.FullTypeDef {
	switch args := t.GetArgs(); {
	case t.GetTypeId() == tfpb.FullTypeId_TFT_VAR:
		name := strings.TrimPrefix(at(types(t.GetS()), 0).String(), "DT_")
		return &tfpb.FullTypeDef{TypeId: elementType(name)}
	case t.GetTypeId() == tfpb.FullTypeId_TFT_FOR_EACH && len(args) == 3:
		result := &tfpb.FullTypeDef{TypeId: args[0].GetTypeId()}
		for _, each := range types(args[2].GetS()) {
			result.Args = append(result.Args, specialize(args[1], func(name string) []tfpb.DataType {
				if name == args[2].GetS() {
					return []tfpb.DataType{each}
				}
				return types(name)
			}))
		}
		return result
	}
	result := &tfpb.FullTypeDef{TypeId: t.GetTypeId()}
	if t != nil {
		result.Attr = t.Attr
	}
	for _, arg := range t.GetArgs() {
		special := specialize(arg, types)
		if t.TypeId == tfpb.FullTypeId_TFT_TENSOR && special.TypeId == tfpb.FullTypeId_TFT_LEGACY_VARIANT {
			return special // a tensor of variants is just a variant
		}
		result.Args = append(result.Args, special)
	}
	return result
}

func elementType(dtype string) tfpb.FullTypeId {
	if dtype == "VARIANT" {
		return tfpb.FullTypeId_TFT_LEGACY_VARIANT
	}
	return tfpb.FullTypeId(tfpb.FullTypeId_value["TFT_"+dtype])
}
