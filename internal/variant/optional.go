package variant

import (
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// An Optional holds a tuple of tensors, or nothing. The zero value holds nothing.
type Optional struct {
	nesting
	values  []*tensor.Dense
	present bool
}

// Some returns an optional that holds values.
func Some(values []*tensor.Dense) (*Optional, error) {
	o := &Optional{values: values, present: true}
	for _, t := range values {
		if err := o.admit(t); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// Get returns the tuple, which is read-only, and whether there is one.
func (o *Optional) Get() ([]*tensor.Dense, bool) { return o.values, o.present }

// TypeName implements [tensor.Boxed].
func (*Optional) TypeName() string { return optionalName }

// Encode implements [tensor.Boxed]. The metadata is one byte that says whether there is a value.
func (o *Optional) Encode() *tfpb.VariantTensorDataProto {
	if o.present {
		return encode(optionalName, []byte{1}, o.values)
	}
	return encode(optionalName, []byte{0}, nil)
}

func decodeOptional(metadata []byte, tensors []*tensor.Dense) (tensor.Boxed, error) {
	if len(metadata) != 1 {
		return nil, invalid("an encoded optional has %d bytes of metadata, not 1", len(metadata))
	}
	if metadata[0] == 0 {
		return new(Optional), nil
	}
	return Some(tensors)
}

// Len returns the number of tensors.
func (o *Optional) Len() int { return len(o.values) }

// mapped returns an optional like o whose tensors come from f.
func (o *Optional) mapped(f func(i int) (*tensor.Dense, error)) (tensor.Boxed, error) {
	if !o.present {
		return o, nil
	}
	values := make([]*tensor.Dense, len(o.values))
	for i := range values {
		var err error
		if values[i], err = f(i); err != nil {
			return nil, err
		}
	}
	return Some(values)
}

// ZerosLike implements [Summand].
func (o *Optional) ZerosLike() (tensor.Boxed, error) {
	return o.mapped(func(i int) (*tensor.Dense, error) { return ZerosLike(o.values[i]) })
}

// Add implements [Summand].
func (o *Optional) Add(other tensor.Boxed, add Adder) (tensor.Boxed, error) {
	p, err := As[*Optional](other)
	if err != nil {
		return nil, err
	}
	if o.present != p.present || len(o.values) != len(p.values) {
		return nil, invalid("cannot add optionals that hold %d and %d tensors", len(o.values), len(p.values))
	}
	return o.mapped(func(i int) (*tensor.Dense, error) { return Add(o.values[i], p.values[i], add) })
}
