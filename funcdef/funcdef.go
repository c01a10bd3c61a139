// Package funcdef turns part of a graph into a function, and a function back into a graph.
//
// A function is its wire message, a [tfpb.FunctionDef]. [graph.Graph.AddFunction] copies one into a graph, whose
// operations can then call it by name or through an attribute.
package funcdef

import (
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// Unmarshal reads a serialized function. A damaged one is InvalidArgument.
func Unmarshal(data []byte) (*tfpb.FunctionDef, error) {
	fn := new(tfpb.FunctionDef)
	if err := wire.Unmarshal(data, fn); err != nil {
		return nil, err
	}
	return fn, nil
}

// Marshal serializes a function. Equal functions give equal bytes.
func Marshal(fn *tfpb.FunctionDef) ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(fn)
	if err != nil {
		return nil, invalid("serializing function %q: %w", fn.GetSignature().GetName(), err)
	}
	return data, nil
}

// SetAttr sets an attribute of the function itself, such as _noinline, to one of the values that [opdef.Value] takes.
func SetAttr(fn *tfpb.FunctionDef, name string, value any) error {
	if fn == nil {
		return invalid("the function is nil")
	}
	v, err := opdef.Value(value)
	if err != nil {
		return status.Wrapf(err, "attribute %q", name)
	}
	if fn.Attr == nil {
		fn.Attr = opdef.Attrs{}
	}
	fn.Attr[name] = v
	return nil
}

// Attr returns an attribute of the function itself, as the Go value that [opdef.GoValue] describes. As in TensorFlow,
// one that is not set is InvalidArgument.
func Attr(fn *tfpb.FunctionDef, name string) (any, error) {
	v := fn.GetAttr()[name]
	if v == nil {
		return nil, invalid("function %q has no attribute %q%s",
			fn.GetSignature().GetName(), name, suggest.Hint(name, maps.Keys(fn.GetAttr())))
	}
	return opdef.GoValue(v, "")
}

// Ref returns the value of a func attribute that names fn, with values for the attributes of its signature.
func Ref(fn *tfpb.FunctionDef, attrs opdef.Attrs) *tfpb.NameAttrList {
	return &tfpb.NameAttrList{Name: fn.GetSignature().GetName(), Attr: attrs}
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
