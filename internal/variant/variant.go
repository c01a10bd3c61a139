// Package variant holds the containers that variant tensors carry: lists, maps and optionals. All are immutable, and
// a changed copy shares what did not change. The tensors put in them must be immutable too.
package variant

import (
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// TensorFlow's names for the containers.
const (
	listName     = "tensorflow::TensorList"
	mapName      = "tensorflow::TensorMap"
	optionalName = "tensorflow::data::Optional"
)

// An Adder returns the immutable sum of two tensors of one dtype and shape that are not variants.
type Adder = func(a, b *tensor.Dense) (*tensor.Dense, error)

// A Summand is a variant's value that gradients can flow through.
type Summand interface {
	// ZerosLike returns the value that adds nothing to this one.
	ZerosLike() (tensor.Boxed, error)
	// Add returns the sum with a value of the same type.
	Add(other tensor.Boxed, add Adder) (tensor.Boxed, error)
}

func invalid(format string, a ...any) error {
	return status.Errorf(status.InvalidArgument, format, a...)
}

// Decode returns the container that a [tensor.Encoded] holds, and any other value as it is.
func Decode(value tensor.Boxed) (tensor.Boxed, error) {
	encoded, ok := value.(tensor.Encoded)
	if !ok {
		return value, nil
	}
	var decode func([]byte, []*tensor.Dense) (tensor.Boxed, error)
	switch encoded.TypeName() {
	case listName:
		decode = decodeList
	case mapName:
		decode = decodeMap
	case optionalName:
		decode = decodeOptional
	default:
		return value, nil
	}
	tensors := make([]*tensor.Dense, len(encoded.Proto.GetTensors()))
	for i, p := range encoded.Proto.GetTensors() {
		var err error
		if tensors[i], err = tensor.FromProto(p); err != nil {
			return nil, status.Wrapf(err, "encoded %s", encoded.TypeName())
		}
	}
	return decode(encoded.Proto.GetMetadata(), tensors)
}

// As returns value, decoded if need be, or InvalidArgument if it is not a T.
func As[T tensor.Boxed](value tensor.Boxed) (T, error) {
	if found, ok := value.(T); ok {
		return found, nil
	}
	var none T
	if value == nil {
		return none, invalid("the variant is empty, but must hold a %s", none.TypeName())
	}
	decoded, err := Decode(value)
	found, ok := decoded.(T)
	if err == nil && !ok {
		err = invalid("the variant holds a %s, but must hold a %s", value.TypeName(), none.TypeName())
	}
	return found, err
}

func encode(name string, metadata []byte, tensors []*tensor.Dense) *tfpb.VariantTensorDataProto {
	p := &tfpb.VariantTensorDataProto{TypeName: name, Metadata: metadata, Tensors: make([]*tfpb.TensorProto, len(tensors))}
	for i, t := range tensors {
		p.Tensors[i] = t.Proto()
	}
	return p
}

// maxDepth bounds the nesting of containers, and so the recursion of whatever walks them.
const maxDepth = 256

// bytesPerValue is about what one value inside a container costs once it is summed or encoded.
const bytesPerValue = 256

// nesting describes the containers inside one.
type nesting struct {
	levels int
	// values counts what they hold, and counts a shared container each time it occurs, as a walk meets it. Sharing
	// can double that with every level, at no cost in memory. Removals do not lower it.
	values int
}

func (n *nesting) inside() nesting { return *n }

// admit accounts for a tensor that is put in the container.
func (n *nesting) admit(t *tensor.Dense) error {
	if t.DType() != tensor.Variant {
		return nil
	}
	for _, box := range tensor.MustData[tensor.Box](t) {
		if inner, ok := box.Value.(interface {
			inside() nesting
			Len() int
		}); ok {
			n.levels = max(n.levels, inner.inside().levels+1)
			n.values += inner.inside().values + inner.Len()
		}
		if n.values > 1<<16 && int64(n.values) > budget.Limit()/bytesPerValue {
			return status.Errorf(status.ResourceExhausted,
				"the containers in a list, map or optional hold %d values, more than the memory budget allows", n.values)
		}
	}
	if n.levels > maxDepth {
		return invalid("lists, maps and optionals may be nested at most %d deep", maxDepth)
	}
	return nil
}

func asSummand(value tensor.Boxed) (Summand, error) {
	decoded, err := Decode(value)
	s, ok := decoded.(Summand)
	if err == nil && !ok {
		err = status.Errorf(status.Internal, "a variant that holds a %s has no zero and no sum", value.TypeName())
	}
	return s, err
}

// ZerosLike returns zeros of t's dtype and shape. For variants, each is the zero of the value that t holds there.
func ZerosLike(t *tensor.Dense) (*tensor.Dense, error) {
	out, err := tensor.New(t.DType(), t.Dims()...)
	if err != nil || t.DType() != tensor.Variant {
		return out, err
	}
	zeros := tensor.MustData[tensor.Box](out)
	for i, box := range tensor.MustData[tensor.Box](t) {
		if box.Value == nil {
			continue
		}
		s, err := asSummand(box.Value)
		if err != nil {
			return nil, err
		}
		if zeros[i].Value, err = s.ZerosLike(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Add returns a+b. Variants are summed by their values' own rules, and an empty one counts as zero.
func Add(a, b *tensor.Dense, add Adder) (*tensor.Dense, error) {
	if a.DType() != b.DType() || !a.Shape().Accepts(b.Dims()) {
		return nil, invalid("cannot add %v and %v", a.Spec(), b.Spec())
	}
	if a.DType() != tensor.Variant {
		return add(a, b)
	}
	out, err := a.Clone()
	if err != nil {
		return nil, err
	}
	sums := tensor.MustData[tensor.Box](out)
	for i, box := range tensor.MustData[tensor.Box](b) {
		if sums[i].Value == nil {
			sums[i] = box
		} else if box.Value != nil {
			s, err := asSummand(sums[i].Value)
			if err != nil {
				return nil, err
			}
			if sums[i].Value, err = s.Add(box.Value, add); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}
