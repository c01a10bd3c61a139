package opdef

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// Equal reports whether two attribute values mean the same. Tensors are compared by their elements, however they are
// encoded.
func Equal(a, b *tfpb.AttrValue) bool { return equal(a, b, 0) }

func equal(a, b *tfpb.AttrValue, depth int) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	kind := Kind(a)
	if kind != Kind(b) || depth > maxNesting {
		return false
	}
	equalFunc := func(f, g *tfpb.NameAttrList) bool {
		return f.GetName() == g.GetName() &&
			maps.EqualFunc(f.GetAttr(), g.GetAttr(), func(a, b *tfpb.AttrValue) bool { return equal(a, b, depth+1) })
	}
	switch kind {
	case "list":
		return true
	case "tensor":
		return equalTensor(a.GetTensor(), b.GetTensor())
	case "list(tensor)":
		return slices.EqualFunc(a.GetList().Tensor, b.GetList().Tensor, equalTensor)
	case "func":
		return equalFunc(a.GetFunc(), b.GetFunc())
	case "list(func)":
		return slices.EqualFunc(a.GetList().Func, b.GetList().Func, equalFunc)
	}
	return proto.Equal(a, b)
}

func equalTensor(a, b *tfpb.TensorProto) bool {
	sameSize := func(x, y *tfpb.TensorShapeProto_Dim) bool { return x.GetSize() == y.GetSize() }
	if a.GetDtype() != b.GetDtype() ||
		!slices.EqualFunc(a.GetTensorShape().GetDim(), b.GetTensorShape().GetDim(), sameSize) {
		return false
	}
	x, errA := tensor.FromProto(a)
	y, errB := tensor.FromProto(b)
	if errA != nil || errB != nil {
		return proto.Equal(a, b)
	}
	return x.Equal(y)
}

// Key returns a string that differs whenever the attributes do, for use in caches.
func Key(attrs Attrs) string {
	// Marshalling fails only over a name that is not UTF-8, and still writes all of it.
	key, _ := proto.MarshalOptions{Deterministic: true}.Marshal(&tfpb.NameAttrList{Attr: attrs})
	return string(key)
}
