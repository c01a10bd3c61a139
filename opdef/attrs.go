package opdef

import (
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Attrs holds a node's attributes by name. Validation has checked their kinds and filled in defaults, so the getters
// return no errors: an attribute that is absent or of another kind reads as the zero value.
type Attrs map[string]*tfpb.AttrValue

// Has reports whether the attribute is present.
func (a Attrs) Has(name string) bool { return a[name] != nil }

// Int returns an int attribute.
func (a Attrs) Int(name string) int { return int(a[name].GetI()) }

// Ints returns a list(int) attribute.
func (a Attrs) Ints(name string) []int {
	return mapList(a[name].GetList().GetI(), func(v int64) int { return int(v) })
}

// Float returns a float attribute.
func (a Attrs) Float(name string) float32 { return a[name].GetF() }

// Floats returns a list(float) attribute, which the caller must not change.
func (a Attrs) Floats(name string) []float32 { return a[name].GetList().GetF() }

// Bool returns a bool attribute.
func (a Attrs) Bool(name string) bool { return a[name].GetB() }

// Bools returns a list(bool) attribute, which the caller must not change.
func (a Attrs) Bools(name string) []bool { return a[name].GetList().GetB() }

// String returns a string attribute.
func (a Attrs) String(name string) string { return string(a[name].GetS()) }

// Strings returns a list(string) attribute.
func (a Attrs) Strings(name string) []string {
	return mapList(a[name].GetList().GetS(), func(v []byte) string { return string(v) })
}

// Type returns a type attribute.
func (a Attrs) Type(name string) tensor.DType { return tensor.DType(a[name].GetType()) }

// Types returns a list(type) attribute.
func (a Attrs) Types(name string) []tensor.DType {
	return mapList(a[name].GetList().GetType(), func(v tfpb.DataType) tensor.DType { return tensor.DType(v) })
}

// Shape returns a shape attribute.
func (a Attrs) Shape(name string) tensor.Shape {
	if v, ok := a[name].GetValue().(*tfpb.AttrValue_Shape); ok {
		return shapeOrUnknown(v.Shape)
	}
	return tensor.Shape{}
}

// Shapes returns a list(shape) attribute.
func (a Attrs) Shapes(name string) []tensor.Shape {
	return mapList(a[name].GetList().GetShape(), shapeOrUnknown)
}

// Func returns a func attribute, which the caller must not change.
func (a Attrs) Func(name string) *tfpb.NameAttrList { return a[name].GetFunc() }

// Funcs returns a list(func) attribute, which the caller must not change.
func (a Attrs) Funcs(name string) []*tfpb.NameAttrList { return a[name].GetList().GetFunc() }

// Tensor decodes a tensor attribute. The caller must not change the result's elements.
func (a Attrs) Tensor(name string) (*tensor.Dense, error) {
	t, err := tensor.FromProto(a[name].GetTensor())
	return t, status.Wrapf(err, "attribute %q", name)
}

func shapeOrUnknown(p *tfpb.TensorShapeProto) tensor.Shape {
	shape, _ := tensor.ShapeFromProto(p) // A malformed shape states nothing.
	return shape
}

func mapList[T, V any](values []T, f func(T) V) []V {
	if len(values) == 0 {
		return nil
	}
	mapped := make([]V, len(values))
	for i, v := range values {
		mapped[i] = f(v)
	}
	return mapped
}
