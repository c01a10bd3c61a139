package structures

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// compositeName is the type of the variant that carries the tensors of one of Python's extension types.
const compositeName = "CompositeTensorVariant"

// compositeSpec parses a composite's metadata, a message whose one field describes the type.
func compositeSpec(metadata []byte) (*tfpb.TypeSpecProto, error) {
	spec := new(tfpb.TypeSpecProto)
	if len(metadata) == 0 {
		return spec, nil
	}
	field, n := protowire.ConsumeBytes(metadata[1:])
	if uint64(metadata[0]) != protowire.EncodeTag(1, protowire.BytesType) || n < 0 || wire.Decode(field, spec) != nil {
		return nil, args.Invalid("the metadata of a composite tensor cannot be parsed")
	}
	return spec, nil
}

func newCompositeFromComponents(n *kernel.Node) (kernel.Func, error) {
	metadata := []byte(n.String("metadata"))
	_, err := compositeSpec(metadata)
	return func(c *kernel.Call) error {
		values, err := keepAll(c, 0)
		if err != nil {
			return err
		}
		p := &tfpb.VariantTensorDataProto{TypeName: compositeName, Metadata: metadata}
		for _, value := range values {
			p.Tensors = append(p.Tensors, value.Proto())
		}
		return setBox(c, tensor.Encoded{Proto: p})
	}, err
}

func newCompositeToComponents(n *kernel.Node) (kernel.Func, error) {
	want, err := compositeSpec([]byte(n.String("metadata")))
	return func(c *kernel.Call) error {
		boxes := kernel.In[tensor.Box](c, 0)
		if len(boxes) == 0 || boxes[0].Value == nil || boxes[0].Value.TypeName() != compositeName {
			return args.Invalid("encoded must come from CompositeTensorVariantFromComponents")
		}
		p := boxes[0].Value.Encode()
		if got, err := compositeSpec(p.GetMetadata()); err != nil || !proto.Equal(got, want) {
			return args.Invalid("the variant holds a composite tensor of another type than metadata describes")
		}
		values := make([]*tensor.Dense, len(p.GetTensors()))
		for i, component := range p.GetTensors() {
			var err error
			if values[i], err = tensor.FromProto(component); err != nil {
				return err
			}
		}
		return setAll(c, 0, values)
	}, err
}
