package eager

import (
	"context"
	"encoding/binary"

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

func (op *Op) usesFunctions() bool {
	for _, v := range op.Attrs {
		if v.GetFunc() != nil || len(v.GetList().GetFunc()) > 0 {
			return true
		}
	}
	return opdef.Lookup(op.Type) == nil
}

func (c *Context) appendKey(key []byte, op *Op, inputs []*tensor.Dense) []byte {
	revision := 0
	if op.usesFunctions() {
		c.mu.Lock()
		revision = c.revision
		c.mu.Unlock()
	}
	key = binary.AppendUvarint(key, uint64(revision))
	for _, part := range [...]string{op.Type, op.Device, opdef.Key(op.Attrs)} {
		key = append(binary.AppendUvarint(key, uint64(len(part))), part...)
	}
	for _, input := range inputs {
		key = append(key, byte(input.DType()))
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
