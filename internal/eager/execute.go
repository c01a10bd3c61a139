package eager

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An Op says what to execute.
type Op struct {
	// Type is an op, or a function of the context.
	Type string
	// Device is a full or partial name, or empty.
	Device string
	// Attrs needs every attribute that has no default. The context may keep the values, which must not change.
	Attrs opdef.Attrs
}

// CheckAttrs returns NotFound, as eager TensorFlow does, if op lacks one of the attributes that has no default.
func (op *Op) CheckAttrs(attrs ...*tfpb.OpDef_AttrDef) error {
	for _, attr := range attrs {
		if attr != nil && attr.GetDefaultValue() == nil && !op.Attrs.Has(attr.GetName()) {
			return status.Errorf(status.NotFound, "attribute %q of %s is not set", attr.GetName(), op.Type)
		}
	}
	return nil
}

func appendText[Text string | []byte](key []byte, text Text) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// appendValue spares the commonest kinds the cost of marshalling, which is more than that of a small op.
func appendValue(key []byte, v *tfpb.AttrValue) []byte {
	switch value := v.GetValue().(type) {
	case *tfpb.AttrValue_Type:
		return binary.AppendVarint(append(key, 't'), int64(value.Type))
	case *tfpb.AttrValue_I:
		return binary.AppendVarint(append(key, 'i'), value.I)
	case *tfpb.AttrValue_B:
		return strconv.AppendBool(append(key, 'b'), value.B)
	case *tfpb.AttrValue_S:
		return appendText(append(key, 's'), value.S)
	default:
		encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(v) // A name that is not UTF-8 is still written.
		return appendText(append(key, 'p'), encoded)
	}
}

// appendKey identifies a prepared op. One that may call a function is stale once the functions change.
func (c *Context) appendKey(key []byte, op *Op, inputs []*tensor.Dense) []byte {
	key = binary.AppendUvarint(appendText(appendText(key, op.Type), op.Device), uint64(len(inputs)))
	for _, input := range inputs {
		key = append(key, byte(input.DType()))
	}
	names, calls := make([]string, 0, 16), opdef.Lookup(op.Type) == nil
	for name, v := range op.Attrs {
		names, calls = append(names, name), calls || v.GetFunc() != nil || len(v.GetList().GetFunc()) > 0
	}
	slices.Sort(names)
	key = binary.AppendUvarint(key, uint64(len(names)))
	for _, name := range names {
		key = appendValue(appendText(key, name), op.Attrs[name])
	}
	if calls {
		key = binary.AppendUvarint(key, c.revision.Load())
	}
	return key
}

// Execute runs op on inputs, which has an entry for each tensor of each argument and is not kept. Before the op runs,
// it calls open with the number of outputs and the full name of their device, to get the sink for them.
func (c *Context) Execute(
	ctx context.Context, op *Op, inputs []*tensor.Dense,
	open func(outputs int, device string) (session.Sink, error), options ...session.RunOption,
) error {
	for i, input := range inputs {
		if input == nil {
			return status.Errorf(status.InvalidArgument, "input %d of %s is nil", i, op.Type)
		}
	}
	var key [256]byte
	entry, err := c.prepared.Acquire(c.appendKey(key[:0], op, inputs), func() (*prepared, error) {
		return c.prepare(ctx, op, inputs)
	})
	if err != nil {
		return err
	}
	defer entry.Release()
	sink, err := open(entry.Value.outputs, entry.Value.device)
	if err != nil {
		return err
	}
	return entry.Value.RunTo(ctx, inputs, sink, options...)
}
